#include "backends/vulkan/product.h"

int expect_no_messages(void **state)
{
    (void)state;
    return validation_take_message_count() == 0 ? 0 : -1;
}

tg_problem plain_problem(const char *kernel, tg_type input, int64_t m, int64_t n, int64_t k)
{
    tg_problem problem = TG_PROBLEM_INIT;
    problem.kernel = kernel;
    problem.a_type = problem.b_type = input;
    problem.min_m = problem.max_m = m;
    problem.n = n;
    problem.k = k;
    problem.input_alignment = 16;
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    return problem;
}

host_product product_create(const vulkan_app *app, const tg_problem *problem, const tg_plan *plan,
                            uint64_t seed)
{
    product_subcase subcase = {.problem = *problem,
                               .dispatch = TG_DISPATCH_INIT,
                               .data = DATA_ALL_BITS,
                               .data_seed = seed * TG_OPERAND_COUNT};
    subcase.dispatch.m = problem->max_m;
    subcase.dispatch.beta = problem->c_type == TG_TYPE_NONE ? 0.0F : 1.0F;
    host_product product = {.app = app, .problem = *problem, .dispatch = subcase.dispatch};
    for (tg_operand role = 0; role < TG_OPERAND_COUNT; role++) {
        const uint64_t workspace = plan ? tg_plan_max_workspace_size(plan) : 0;
        const uint64_t size =
            role == TG_OPERAND_WORKSPACE ? workspace : subcase_operand(&subcase, role).bytes;
        if (size > 0) {
            product.memory[role] = guarded_create(app, (size + 15) / 16 * 16);
            *dispatch_span(&product.dispatch, role) =
                (tg_span){product.memory[role].span.address, size};
        }
        if (operand_is_input(role)) {
            subcase_fill(&subcase, role, product.memory[role].bytes);
        }
    }
    return product;
}

void product_destroy(host_product *product)
{
    for (tg_operand role = 0; role < TG_OPERAND_COUNT; role++) {
        guarded_destroy(product->app, &product->memory[role]);
    }
}

void product_set(host_product *product, tg_operand role, int64_t index, double value)
{
    const tg_type type = role == TG_OPERAND_A ? product->problem.a_type : product->problem.b_type;
    unsigned char *element = product->memory[role].bytes + index * tg_type_bits(type) / 8;
    assert_int_equal(tg_convert(TG_TYPE_F64, &value, type, element, 1, NULL), TG_OK);
}

double product_result(const host_product *product, int64_t index)
{
    return reference_load(product->problem.d_type, product->memory[TG_OPERAND_D].bytes, index);
}

reference_product product_inputs(const host_product *product)
{
    const guarded_memory *memory = product->memory;
    return (reference_product){&product->problem,
                               &product->dispatch,
                               memory[TG_OPERAND_A].bytes,
                               memory[TG_OPERAND_B].bytes,
                               memory[TG_OPERAND_C].bytes,
                               memory[TG_OPERAND_BIAS].bytes,
                               memory[TG_OPERAND_A_SCALES].bytes,
                               memory[TG_OPERAND_B_SCALES].bytes,
                               memory[TG_OPERAND_B_ZEROS].bytes,
                               {0},
                               memory[TG_OPERAND_A_ZEROS].bytes,
                               memory[TG_OPERAND_B_OFFSETS].bytes,
                               memory[TG_OPERAND_EXPERT_IDS].bytes,
                               memory[TG_OPERAND_EXPERT_WEIGHTS].bytes,
                               memory[TG_OPERAND_PRE_ACTIVATION].bytes};
}

void product_verify(const host_product *product)
{
    const reference_product inputs = product_inputs(product);
    const int64_t n = product->problem.n;
    for (int64_t i = 0; i < product->dispatch.m * n; i++) {
        const reference_value expected = reference_element(&inputs, 0, i / n, i % n);
        if (!reference_accepts(expected, product_result(product, i))) {
            fail_msg("%s, activation %u, alpha %g: element %lld is %.10g, not %.10g to %.10g",
                     product->problem.kernel ? product->problem.kernel : "planner",
                     product->problem.activation, (double)product->dispatch.alpha, (long long)i,
                     product_result(product, i), expected.least, expected.most);
        }
    }
}

tg_plan *plan_of(const vulkan_app *app, const tg_problem *problem)
{
    tg_error error = TG_ERROR_INIT;
    tg_plan *plan = NULL;
    assert_tg_ok(tg_plan_create(app->device, problem, &plan, &error), error);
    return plan;
}

void product_run(const host_product *product, const tg_plan *plan)
{
    tg_error error = TG_ERROR_INIT;
    assert_tg_ok(app_run(product->app, plan, &product->dispatch, &error), error);
}

void assert_computes(const vulkan_app *app, const tg_problem *problem)
{
    tg_plan *plan = plan_of(app, problem);
    host_product product = product_create(app, problem, plan, 0);
    product_run(&product, plan);
    product_verify(&product);
    product_destroy(&product);
    tg_plan_destroy(plan);
}

void assert_positions_kept(const vulkan_app *app, const char *kernel, tg_type bias)
{
    enum { SIZE = 64, K = 16 };
    tg_problem problem = plain_problem(kernel, TG_TYPE_F16, SIZE, SIZE, K);
    problem.bias_type = bias;
    tg_plan *plan = plan_of(app, &problem);
    host_product product = product_create(app, &problem, plan, 0);
    if (bias != TG_TYPE_NONE) {
        memset(product.memory[TG_OPERAND_BIAS].bytes, 0, product.dispatch.bias.size);
    }
    for (int64_t line = 0; line < SIZE; line++) {
        for (int64_t k = 0; k < K; k++) {
            product_set(&product, TG_OPERAND_A, line * K + k, (double)(line + 1) / 64);
            product_set(&product, TG_OPERAND_B, k * SIZE + line, (double)(line + 1) / 64);
        }
    }
    product_run(&product, plan);
    for (int64_t m = 0; m < SIZE; m++) {
        for (int64_t n = 0; n < SIZE; n++) {
            assert_true(product_result(&product, m * SIZE + n) ==
                        (double)(K * (m + 1) * (n + 1)) / 4096);
        }
    }
    product_destroy(&product);
    tg_plan_destroy(plan);
}

void assert_repeats(const vulkan_app *app, const char *kernel)
{
    static float first[32][32];
    const tg_problem problem = plain_problem(kernel, TG_TYPE_F16, 32, 32, 64);
    tg_plan *plan = plan_of(app, &problem);
    host_product product = product_create(app, &problem, plan, 0);
    product_run(&product, plan);
    product_verify(&product);
    memcpy(first, product.memory[TG_OPERAND_D].bytes, sizeof first);
    for (int i = 1; i < 100; i++) {
        memset(product.memory[TG_OPERAND_D].bytes, i, sizeof first);
        product_run(&product, plan);
        assert_memory_equal(product.memory[TG_OPERAND_D].bytes, first, sizeof first);
    }
    product_destroy(&product);
    tg_plan_destroy(plan);
}
