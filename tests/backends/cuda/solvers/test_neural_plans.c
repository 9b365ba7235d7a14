/* What is offered for networks, convolutions and the epilogues of training. No device is needed. */
#include "cuda/solvers/program.h"
#include "support/invented.h"
#include "support/lowered.h"
#include "support/testing.h"

#include <string.h>

static const char *const profile_names[] = {"h100", "a100", "rtx-5090", "rtx-4090"};

static tg_kernel choice(const char *profile_name, tg_problem problem)
{
    const tg_profile profile = profile_named(profile_name);
    tg_schedule *schedule = schedule_for(&profile, &problem);
    const tg_kernel kernel =
        *schedule->intervals[tg_schedule_find(schedule, problem.max_m, true)].kernel;
    tg_schedule_destroy(schedule);
    return kernel;
}

static void assert_refused(tg_problem problem, const char *kernel, const char *reason)
{
    const tg_profile h100 = profile_named("h100");
    problem.kernel = kernel;
    const tg_error error = refusal_of(&h100, &problem, TG_UNSUPPORTED);
    if (strstr(error.message, reason) == NULL) {
        fail_msg("\"%s\" lacks \"%s\"", error.message, reason);
    }
}

static tg_problem layer(int64_t m, int64_t n, int64_t k)
{
    tg_problem problem = problem_of_shape(m, n, k);
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.d_type = TG_TYPE_F16;
    problem.input_alignment = TG_FAST_ALIGNMENT;
    return problem;
}

static tg_problem network(int64_t inputs, uint32_t hidden_count, uint32_t width, int64_t outputs)
{
    tg_problem problem = layer(INT64_C(1920) * 1080, outputs, inputs);
    problem.hidden_count = hidden_count;
    for (uint32_t i = 0; i < hidden_count; i++) {
        problem.hidden[i] = (tg_hidden_layer){width, TG_ACTIVATION_RELU};
    }
    return problem;
}

/* Of 3x3, on 32 images whose output is 56x56. */
static tg_problem convolution(int64_t channels, uint32_t stride, uint32_t dilation)
{
    tg_problem problem = layer(INT64_C(32) * 56 * 56, 64, 9 * channels);
    problem.convolution = (tg_convolution){{56 * stride, 56 * stride},
                                           {3, 3},
                                           {stride, stride},
                                           {dilation, dilation},
                                           {dilation, dilation}};
    return problem;
}

static void every_problem_has_a_kernel_on_every_device(void **state)
{
    (void)state;
    random_source random = {1};
    for (size_t i = 0; i < 200; i++) {
        const tg_profile profile = profile_named(profile_names[i % COUNT_OF(profile_names)]);
        tg_problem problem = random_neural_problem(&random);
        if (problem.flags & TG_BIAS_GRADIENT) { /* Or its workspace might pass 2^63 bytes. */
            problem.max_batch_count = TG_MIN(problem.max_batch_count, 2);
        }
        tg_schedule *schedule = schedule_for(&profile, &problem);
        for (uint32_t j = 0; j < schedule->interval_count; j++) {
            assert_true(schedule->intervals[j].kernel->shared_bytes <= profile.shared_bytes);
        }
        tg_schedule_destroy(schedule);
    }
}

static void layers_stream_only_where_they_do_not_fit(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(profile_names); i++) {
        assert_named(choice(profile_names[i], network(32, 3, 64, 4)), "x64x64,stream=0");
        assert_named(choice(profile_names[i], network(128, 7, 128, 128)), "x128x128,stream=1");
    }
    assert_refused(network(128, 7, 128, 128), "network:stream=0", "bytes of shared memory");
    assert_refused(layer(128, 64, 64), "network", "only networks");
}

static void hopper_takes_the_convolutions_that_im2col_can(void **state)
{
    (void)state;
    assert_named(choice("h100", convolution(64, 1, 1)), "tma-specialized");
    assert_named(choice("h100", convolution(64, 8, 127)), "tma-specialized");
    assert_named(choice("a100", convolution(64, 1, 1)), "mma:tile=128x64x64");
    const struct {
        tg_problem problem;
        const char *reason;
    } others[] = {{convolution(32, 1, 1), "multiple of 64"},
                  {convolution(64, 9, 1), "steps"},
                  {convolution(64, 1, 128), "offsets"},
                  {convolution(64, 1, 129), "corner"}};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_named(choice("h100", others[i].problem), "mma");
        assert_refused(others[i].problem, "tma-specialized", others[i].reason);
    }
}

static void hopper_trains_with_tma(void **state)
{
    (void)state;
    tg_problem problem = layer(8192, 4096, 4096);
    problem.activation = TG_ACTIVATION_GELU;
    problem.pre_activation_type = TG_TYPE_F16;
    assert_named(choice("h100", problem), "tma-specialized");
    assert_refused(problem, "tma-specialized:tile=128x192x64", "64, 128 or 256");
    problem.flags = TG_ACTIVATION_GRADIENT | TG_BIAS_GRADIENT;
    assert_named(choice("h100", problem), "swap=1");
    assert_refused(problem, "tma-specialized:tile=128x128x64,swap=0", "needs swap=1");
}

static void a_square_tile_is_turned_for_a_column_major_d(void **state)
{
    (void)state;
    tg_problem problem = layer(4096, 4096, 4096);
    problem.kernel = "mma:tile=128x128x64";
    for (problem.d_layout = 0; problem.d_layout <= TG_COLUMN_MAJOR; problem.d_layout++) {
        const tg_kernel kernel = choice("a100", problem);
        assert_int_equal(tg_cuda_program_of(LOWERED(&problem), &kernel).swapped,
                         problem.d_layout == TG_COLUMN_MAJOR);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_problem_has_a_kernel_on_every_device),
        cmocka_unit_test(layers_stream_only_where_they_do_not_fit),
        cmocka_unit_test(hopper_takes_the_convolutions_that_im2col_can),
        cmocka_unit_test(hopper_trains_with_tma),
        cmocka_unit_test(a_square_tile_is_turned_for_a_column_major_d),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
