/* Push constants: that every product fits what Vulkan promises, and that one with many operands is
 * right both in a device's larger room and a batch at a time. */
#include "api/backend.h"
#include "conformance/storage.h"
#include "support/invented.h"
#include "support/lowered.h"
#include "vulkan/solvers/program.h"

#include <stdio.h>

static uint32_t bytes_of(const tg_program *program)
{
    return (uint32_t)offsetof(tg_vulkan_arguments, operands) +
           (4 * program->constants[TG_ID_OPERAND_WORDS]);
}

/* A device that has only 128 bytes may refuse these, as docs/internals/vulkan-kernels.md says. */
static bool may_need_more(const tg_problem *problem)
{
    const bool is_crowded = problem->pre_activation_type != TG_TYPE_NONE &&
                            (problem->flags & TG_BIAS_GRADIENT || problem->group_count > 0);
    const bool has_more_inputs =
        has_images(problem) || has_scales(problem) || has_integer_zeros(problem);
    return (problem->group_count > 0 && problem->a_scaling.zero_type != TG_TYPE_NONE) ||
           (is_crowded && has_more_inputs);
}

static void every_product_fits_128_bytes(void **state)
{
    (void)state;
    const tg_profile gpu = invented_gpu(32, 16, 16, 16);
    random_source random = {3};
    int sliced = 0;
    for (int i = 0; i < 3000; i++) {
        const tg_problem problem = random_problem_of_any_kind(&random);
        if (may_need_more(&problem)) {
            continue;
        }
        const bool splits = tg_may_split_k(LOWERED(&problem));
        const bool has_pass[] = {true, splits, splits, problem.flags & TG_BIAS_GRADIENT};
        for (tg_pass pass = TG_PASS_WHOLE; pass <= TG_PASS_SUM_COLUMNS; pass++) {
            if (!has_pass[pass]) {
                continue;
            }
            tg_program program = {0};
            program.arguments =
                tg_lay_out_arguments(&gpu, LOWERED(&problem), pass, program.constants);
            assert_true(bytes_of(&program) <= TG_LEAST_PUSH_CONSTANT_BYTES);
            sliced += !program.arguments.has_batch_strides && problem.group_count == 0;
        }
    }
    assert_true(sliced > 0);
}

static void run_known_product(tg_device *device, const tg_problem *problem, bool is_one_command)
{
    tg_error error = TG_ERROR_INIT;
    tg_plan *plan = NULL;
    tg_known_product *known = NULL;
    assert_int_equal(tg_plan_create(device, problem, &plan, &error), TG_OK);
    assert_int_equal(tg_known_product_create(problem, NULL, &known, &error), TG_OK);
    tg_program programs[TG_MAX_PASSES];
    tg_kernel_programs(&device->profile, LOWERED(problem),
                       tg_plan_schedule(plan)->intervals[0].kernel, programs);
    assert_int_equal(programs[0].arguments.has_batch_strides, is_one_command);
    assert_int_equal(bytes_of(&programs[0]) > TG_LEAST_PUSH_CONSTANT_BYTES, is_one_command);

    static char bytes[1 << 16];
    tg_buffer *buffers[TG_OPERAND_COUNT];
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    tg_known_product_dispatch(known, &dispatch);
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        tg_operand_shape shape = TG_OPERAND_SHAPE_INIT;
        assert_int_equal(
            tg_plan_operand(plan, operand, dispatch.m, dispatch.batch_count, &shape, NULL), TG_OK);
        assert_true(shape.size <= sizeof bytes);
        tg_known_product_write(known, operand, bytes);
        assert_int_equal(tg_buffer_create(device, shape.size, bytes, &buffers[operand], NULL),
                         TG_OK);
        tg_dispatch_bind(&dispatch, operand, tg_buffer_span(buffers[operand]), &shape);
    }
    assert_int_equal(tg_plan_run(plan, &dispatch, &error), TG_OK);
    assert_int_equal(tg_buffer_read(buffers[TG_OPERAND_D], 0, bytes, dispatch.d.memory.size, NULL),
                     TG_OK);
    if (tg_known_product_check(known, plan, bytes, &error) != TG_OK) {
        fail_msg("%s", error.message);
    }
    bytes[dispatch.d.memory.size - 1] ^= 1;
    assert_int_equal(tg_known_product_check(known, plan, bytes, &error), TG_DRIVER_ERROR);
    assert_contains(error.message, "D[14][18]");
    tg_known_product_destroy(known);
}

static void a_scaled_batch_is_right_with_either_room(void **state)
{
    tg_device *device = *state;
    tg_problem problem = tg_problem_of(TG_TYPE_S8, 19, 300);
    problem.min_m = problem.max_m = 5;
    problem.max_batch_count = 3;
    problem.a_scaling = problem.b_scaling = (tg_scaling){TG_TYPE_F32, TG_TYPE_NONE, 1, 128};
    problem.c_type = problem.bias_type = TG_TYPE_F32;
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.input_alignment = 4;
    problem.kernel = "portable";
    problem.flags = TG_SKIP_SELF_CHECK;
    run_known_product(device, &problem, device->profile.push_constant_bytes >= 256);
    device->profile.push_constant_bytes = TG_LEAST_PUSH_CONSTANT_BYTES;
    run_known_product(device, &problem, false);
}

int main(void)
{
    tg_error error = TG_ERROR_INIT;
    tg_device *device = NULL;
    if (tg_device_open("vulkan", &device, &error) != TG_OK) {
        printf("skipped: %s\n", error.message);
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_product_fits_128_bytes),
        cmocka_unit_test_prestate(a_scaled_batch_is_right_with_either_room, device),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tg_device_destroy(device);
    return failures;
}
