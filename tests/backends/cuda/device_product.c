#include "backends/cuda/device_product.h"

#include "conformance/reference.h"

#include <math.h>
#include <stdlib.h>

tg_plan *plan_for_subcase(tg_device *device, const product_subcase *subcase)
{
    tg_problem problem = subcase->problem;
    problem.kernel = subcase->kernel[0] ? subcase->kernel : NULL;
    tg_error error = TG_ERROR_INIT;
    tg_plan *plan = NULL;
    assert_tg_ok(tg_plan_create(device, &problem, &plan, &error), error);
    return plan;
}

static tg_span allocate(uint64_t size)
{
    CUdeviceptr address = 0;
    if (size > 0) {
        assert_cuda_ok(cuMemAlloc(&address, size));
    }
    return (tg_span){address, size};
}

static void *send_input(device_product *product, tg_operand role)
{
    tg_span *span = dispatch_span(&product->dispatch, role);
    *span = allocate(subcase_operand(&product->subcase, role).bytes);
    void *values = test_malloc(span->size);
    subcase_fill(&product->subcase, role, values);
    assert_cuda_ok(cuMemcpyHtoD(span->address, values, span->size));
    return values;
}

device_product device_product_create(const product_subcase *subcase, const tg_plan *plan,
                                     uint64_t seed)
{
    device_product product = {.subcase = *subcase, .dispatch = subcase->dispatch};
    product.subcase.data_seed = seed * TG_OPERAND_COUNT;
    product.a = send_input(&product, TG_OPERAND_A);
    product.b = send_input(&product, TG_OPERAND_B);
    product.dispatch.d.memory = allocate(subcase_operand(subcase, TG_OPERAND_D).bytes);
    product.dispatch.group_offsets =
        allocate(subcase_operand(subcase, TG_OPERAND_GROUP_OFFSETS).bytes);
    product.offsets = test_calloc((size_t)subcase->problem.group_count + 1, sizeof(int32_t));
    product.dispatch.workspace = allocate(tg_plan_max_workspace_size(plan));
    assert_cuda_ok(cuStreamSynchronize(NULL));
    return product;
}

void device_product_destroy(device_product *product)
{
    for (tg_operand role = 0; role < TG_OPERAND_COUNT; role++) {
        const uint64_t address = dispatch_span(&product->dispatch, role)->address;
        if (address != 0) {
            assert_cuda_ok(cuMemFree(address));
        }
    }
    test_free(product->a);
    test_free(product->b);
    test_free(product->offsets);
}

void device_product_regroup(device_product *product, subcase_groups kind)
{
    const tg_span span = product->dispatch.group_offsets;
    product->subcase.groups = kind;
    subcase_fill_offsets(&product->subcase, product->offsets);
    assert_cuda_ok(cuMemcpyHtoD(span.address, product->offsets, span.size));
    assert_cuda_ok(cuStreamSynchronize(NULL));
}

/* Which matrix of B a row takes, or -1 for none. */
static int64_t group_of(const device_product *product, int64_t row)
{
    const int64_t groups = product->subcase.problem.group_count;
    for (int64_t group = 0; group < groups; group++) {
        if (row >= product->offsets[group] && row < product->offsets[group + 1]) {
            return group;
        }
    }
    return groups > 0 ? -1 : 0;
}

bool device_product_take_result(const device_product *product)
{
    const tg_problem *problem = &product->subcase.problem;
    const tg_span d = product->dispatch.d.memory;
    void *result = test_malloc(d.size);
    assert_cuda_ok(cuMemcpyDtoH(result, d.address, d.size));
    assert_cuda_ok(cuMemsetD8(d.address, UINT8_MAX, d.size));
    assert_cuda_ok(cuStreamSynchronize(NULL));

    const reference_product inputs = {problem, &product->dispatch, .a = product->a,
                                      .b = product->b};
    bool is_right = true;
    for (int64_t i = 0; is_right && i < product->dispatch.m * problem->n; i++) {
        const int64_t row = i / problem->n;
        const int64_t group = group_of(product, row);
        const double actual = reference_load(problem->d_type, result, i);
        is_right =
            group < 0
                ? isnan(actual)
                : reference_accepts(reference_element(&inputs, group, row, i % problem->n), actual);
    }
    test_free(result);
    return is_right;
}
