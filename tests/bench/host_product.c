#include "bench/host_product.h"

#include "conformance/reference.h"
#include "support/testing.h"

workload filled_workload(cli_shape shape, tg_type in_type, tg_type out_type)
{
    workload work;
    assert_int_equal(workload_init(&work, shape, in_type, out_type), CLI_SUCCESS);
    assert_int_equal(workload_fill(&work), CLI_SUCCESS);
    return work;
}

void store_element(const workload *work, void *d, int64_t index, double value)
{
    char *element = (char *)d + index * (tg_type_bits(work->out_type) / 8);
    assert_int_equal(tg_convert(TG_TYPE_F64, &value, work->out_type, element, 1, NULL), TG_OK);
}

static double element(const workload *work, int64_t row, int64_t column, int64_t terms)
{
    const bool integers = work->in_type == TG_TYPE_S8 || work->in_type == TG_TYPE_U8;
    float sum = 0;
    uint32_t wrapping_sum = 0;
    for (int64_t i = 0; i < terms; i++) {
        const double term = reference_load(work->in_type, work->a, row * work->shape.k + i) *
                            reference_load(work->in_type, work->b, column * work->shape.k + i);
        sum += (float)term;
        wrapping_sum += (uint32_t)(int32_t)term;
    }
    if (work->out_type == TG_TYPE_S32) {
        return (int32_t)wrapping_sum;
    }
    return work->alpha * (integers ? (float)(int32_t)wrapping_sum : sum);
}

void host_product(const workload *work, int64_t first_row, int64_t rows, int64_t terms, void *d)
{
    for (int64_t row = first_row; row < first_row + rows; row++) {
        for (int64_t column = 0; column < work->shape.n; column++) {
            store_element(work, d, row * work->shape.n + column, element(work, row, column, terms));
        }
    }
}
