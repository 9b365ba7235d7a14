/* The checker catches what it claims to: a harness spoils a correct run, one way at a time. */
#include "backends/vulkan/guarded.h"
#include "support/testing.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { M = 5, N = 6, K = 7, D_LEADING = 8, OFFSET = 16 };

static vulkan_app app;

typedef struct saboteur {
    guarded_harness guarded;
    device_harness honest;
    int runs;
    /* What to spoil: bits of one byte, counted from the start of an operand, after one run. */
    tg_operand role;
    int64_t byte;
    int on_run;
    bool skip_run;
} saboteur;

static tg_status run_and_spoil(device_harness *harness, const tg_plan *plan,
                               const tg_dispatch *dispatch, tg_error *error)
{
    saboteur *spoiler = (saboteur *)harness;
    const tg_status status =
        spoiler->skip_run ? TG_OK : spoiler->honest.run(harness, plan, dispatch, error);
    if (++spoiler->runs == spoiler->on_run) {
        tg_dispatch copy = *dispatch;
        const guarded_memory *image = &spoiler->guarded.images[spoiler->role];
        const uint64_t start = dispatch_span(&copy, spoiler->role)->address - image->span.address;
        image->bytes[(int64_t)start + spoiler->byte] ^= 1;
    }
    return status;
}

/* What the checker finds; NULL if the subcase passes. */
static const char *finding_of(saboteur spoiler, subcase_data data)
{
    product_subcase subcase = {
        .problem = TG_PROBLEM_INIT,
        .kernel = "portable:split-k=2",
        .dispatch = TG_DISPATCH_INIT,
        .offsets = {[TG_OPERAND_A] = OFFSET, [TG_OPERAND_B] = OFFSET, [TG_OPERAND_D] = OFFSET},
        .data = data};
    subcase.problem.a_type = subcase.problem.b_type = TG_TYPE_F32;
    subcase.problem.min_m = subcase.problem.max_m = subcase.dispatch.m = M;
    subcase.problem.n = N;
    subcase.problem.k = K;
    subcase.problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    subcase.dispatch.d.leading_dimension = D_LEADING;

    spoiler.guarded = guarded_harness_create(&app);
    spoiler.honest = spoiler.guarded.base;
    spoiler.guarded.base.run = run_and_spoil;
    static subcase_finding finding;
    const bool passed = subcase_run(&spoiler.guarded.base, &subcase, &finding);
    guarded_harness_destroy(&spoiler.guarded);
    assert_int_equal(finding.status, TG_OK);
    return passed ? NULL : finding.text;
}

static void assert_finds(saboteur spoiler, subcase_data data, const char *expected)
{
    const char *finding = finding_of(spoiler, data);
    assert_non_null(finding);
    assert_contains(finding, expected);
}

static void an_honest_run_passes(void **state)
{
    (void)state;
    for (subcase_data data = 0; data < DATA_REPEATING_ROWS; data++) {
        assert_null(finding_of((saboteur){.on_run = 0}, data));
    }
}

static void every_element_is_judged(void **state)
{
    (void)state;
    for (int64_t i = 0; i < (int64_t)M * N; i++) {
        char place[64];
        snprintf(place, sizeof place, "row %d, column %d of D", (int)(i / N), (int)(i % N));
        const int64_t last_bit = 4 * (i / N * D_LEADING + i % N);
        assert_finds((saboteur){.role = TG_OPERAND_D, .byte = last_bit, .on_run = 1},
                     DATA_SMALL_INTEGERS, place);
        assert_finds((saboteur){.role = TG_OPERAND_D, .byte = last_bit + 2, .on_run = 1},
                     DATA_ALL_BITS, place);
    }
}

static void an_unwritten_result_is_found(void **state)
{
    (void)state;
    assert_finds((saboteur){.skip_run = true}, DATA_SMALL_INTEGERS, "of D is nan");
}

static void stray_writes_are_found(void **state)
{
    (void)state;
    const saboteur spoilers[] = {
        {.role = TG_OPERAND_D, .byte = -1, .on_run = 1},
        {.role = TG_OPERAND_D, .byte = 4L * N, .on_run = 1},
        {.role = TG_OPERAND_D, .byte = 4L * ((M - 1) * D_LEADING + N), .on_run = 2},
        {.role = TG_OPERAND_A, .byte = 0, .on_run = 1},
        {.role = TG_OPERAND_B, .byte = 4L * K * N, .on_run = 1},
        {.role = TG_OPERAND_WORKSPACE, .byte = -1, .on_run = 1},
        {.role = TG_OPERAND_WORKSPACE, .byte = IMAGE_GRANULE - 1, .on_run = 2}};
    for (size_t i = 0; i < sizeof spoilers / sizeof spoilers[0]; i++) {
        assert_finds(spoilers[i], DATA_SMALL_INTEGERS, "a stray write");
    }
}

static void a_rerun_that_differs_within_the_bound_is_found(void **state)
{
    (void)state;
    assert_finds((saboteur){.role = TG_OPERAND_D, .on_run = 2}, DATA_ALL_BITS, "other bits");
}

static void validation_messages_are_counted(void **state)
{
    (void)state;
    print_message("One validation message about a barrier is expected.\n");
    const app_commands commands = app_begin(&app);
    const VkMemoryBarrier mismatched = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                        VK_ACCESS_SHADER_WRITE_BIT, 0};
    app.CmdPipelineBarrier(commands.buffer, VK_PIPELINE_STAGE_TRANSFER_BIT,
                           VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1, &mismatched, 0, NULL, 0, NULL);
    app_finish(&app, commands);
    assert_int_equal(validation_take_message_count(), 1);
}

/* Whether a product faults when its A, of 4 x 4, is moved by `shift` bytes from a guard. */
static bool faults_with_a_shifted(int64_t shift)
{
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        app_start(&app);
        if (app.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU) {
            _exit(EXIT_SKIPPED);
        }
        app_open_extended(&app);
        tg_problem problem = TG_PROBLEM_INIT;
        tg_dispatch dispatch = TG_DISPATCH_INIT;
        problem.a_type = problem.b_type = TG_TYPE_F32;
        problem.n = problem.k = problem.min_m = problem.max_m = dispatch.m = 4;
        dispatch.a.memory = guarded_create(&app, 64).span;
        dispatch.b.memory = guarded_create(&app, 64).span;
        dispatch.d.memory = guarded_create(&app, 64).span;
        dispatch.a.memory.address += (uint64_t)shift;
        tg_plan *plan = NULL;
        app_require(tg_plan_create(app.device, &problem, &plan, NULL) == TG_OK, "planning");
        signal(SIGSEGV, _exit);
        app_require(app_run(&app, plan, &dispatch, NULL) == TG_OK, "running");
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    assert_true(waitpid(child, &status, 0) == child && WIFEXITED(status));
    if (WEXITSTATUS(status) == EXIT_SKIPPED) {
        print_message("Guard pages stop only a CPU device.\n");
        skip();
    }
    return WEXITSTATUS(status) == SIGSEGV;
}

static void guard_pages_stop_a_read_one_element_out(void **state)
{
    (void)state;
    const int64_t to_first_page = 64 - sysconf(_SC_PAGESIZE);
    assert_false(faults_with_a_shifted(0));
    assert_true(faults_with_a_shifted(4));
    assert_false(faults_with_a_shifted(to_first_page));
    assert_true(faults_with_a_shifted(to_first_page - 4));
}

int main(void)
{
    /* First, because a child cannot use a driver that its parent has started. */
    const struct CMUnitTest forking[] = {cmocka_unit_test(guard_pages_stop_a_read_one_element_out)};
    const int failures = cmocka_run_group_tests(forking, NULL, NULL);

    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_honest_run_passes),
        cmocka_unit_test(validation_messages_are_counted),
        cmocka_unit_test(every_element_is_judged),
        cmocka_unit_test(an_unwritten_result_is_found),
        cmocka_unit_test(stray_writes_are_found),
        cmocka_unit_test(a_rerun_that_differs_within_the_bound_is_found),
    };
    app_start(&app);
    app_open_extended(&app);
    return app_stop(&app, failures + cmocka_run_group_tests(tests, NULL, NULL));
}
