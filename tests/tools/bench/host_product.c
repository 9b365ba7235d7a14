#include "tools/bench/host_product.h"

#include "conformance/reference.h"
#include "support/testing.h"

workload filled_workload(const product_recipe *recipe, cli_shape shape)
{
    workload work;
    assert_int_equal(workload_init(&work, recipe, shape), CLI_SUCCESS);
    assert_int_equal(workload_fill(&work), CLI_SUCCESS);
    return work;
}

void store_element(const workload *work, void *d, int64_t index, double value)
{
    char *element = (char *)d + index * (tg_type_bits(work->problem.d_type) / 8);
    assert_int_equal(tg_convert(TG_TYPE_F64, &value, work->problem.d_type, element, 1, NULL),
                     TG_OK);
}

/* By the rules of tilegemm.h, apart from the code under test. */
static double value_at(const workload *work, bool of_a, int64_t group, int64_t line, int64_t i)
{
    const tg_problem *problem = &work->problem;
    const tg_scaling scaling = of_a ? problem->a_scaling : problem->b_scaling;
    const int64_t lines = of_a ? work->shape.m : work->shape.n;
    const tg_operand input = of_a ? TG_OPERAND_A : TG_OPERAND_B;
    double value =
        reference_load(of_a ? problem->a_type : problem->b_type, work->values[input],
                       ((group * lines + line) * work->shapes[input].leading_dimension) + i);
    const int64_t row =
        (group * block_count(lines, scaling.lines)) + block_index(line, scaling.lines);
    const int64_t block =
        (row * block_count(work->shape.k, scaling.depth)) + block_index(i, scaling.depth);
    if (scaling.zero_type != TG_TYPE_NONE) {
        value -= reference_load(scaling.zero_type, work->values[TG_OPERAND_B_ZEROS], block);
    }
    if (scaling.scale_type != TG_TYPE_NONE) {
        value *=
            reference_load(scaling.scale_type,
                           work->values[of_a ? TG_OPERAND_A_SCALES : TG_OPERAND_B_SCALES], block);
    }
    return value;
}

static double element(const workload *work, int64_t row, int64_t column, int64_t terms)
{
    const bool integers =
        type_is_small_integer(work->problem.a_type) && !has_scales(&work->problem);
    int64_t group = 0;
    while (work->group_offsets[group + 1] <= row) {
        group++;
    }
    float sum = 0;
    int64_t exact_sum = 0;
    for (int64_t i = 0; i < terms; i++) {
        const double term =
            value_at(work, true, 0, row, i) * value_at(work, false, group, column, i);
        sum += (float)term;
        exact_sum += (int64_t)term;
    }
    if (work->problem.d_type == TG_TYPE_S32) {
        return (int32_t)(uint32_t)exact_sum;
    }
    return work->alpha * (integers ? (float)exact_sum : sum);
}

static double element_of_layers(const workload *work, int64_t row, int64_t column)
{
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = work->shape.m;
    const reference_product product = {&work->problem, &dispatch, work->values[TG_OPERAND_A],
                                       work->values[TG_OPERAND_B],
                                       .bias = work->values[TG_OPERAND_BIAS]};
    return reference_element(&product, 0, row, column).value;
}

void host_product(const workload *work, int64_t first_row, int64_t rows, int64_t terms, void *d)
{
    for (int64_t row = first_row; row < first_row + rows; row++) {
        for (int64_t column = 0; column < work->shape.n; column++) {
            store_element(work, d, row * work->shape.n + column,
                          layers_are_given(&work->recipe->layers)
                              ? element_of_layers(work, row, column)
                              : element(work, row, column, terms));
        }
    }
}
