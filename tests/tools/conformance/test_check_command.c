/* tilegemm check: its report and its exit status, with results that are right and that are not. */
#include "cli/commands.h"
#include "inspect/tuning_file.h"
#include "support/wrapped.h"
#include "tools/files/fixtures.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 16 };

typedef enum mishap { NO_MISHAP, WRONG_BYTES, LOST_DEVICE } mishap;

static mishap current_mishap;

WRAPPED(tg_status, tg_buffer_read,
        (const tg_buffer *buffer, uint64_t offset, void *to, uint64_t size, tg_error *error))
{
    const tg_status status = __real_tg_buffer_read(buffer, offset, to, size, error);
    if (current_mishap == WRONG_BYTES) {
        memset(to, 0x47, size);
    }
    return current_mishap == LOST_DEVICE ? TG_DEVICE_LOST : status;
}

/* Runs the command with these words, in a child, and returns its JSON; NULL if it printed none. */
static json_t *run_check(const char *words, mishap injected, cli_exit expected)
{
    FILE *output = tmpfile();
    assert_non_null(output);
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        char line[256];
        char *argv[MAX_ARGUMENTS] = {NULL};
        int argc = 0;
        snprintf(line, sizeof line, "%s --json", words);
        for (char *word = strtok(line, " '"); word != NULL; word = strtok(NULL, " '")) {
            argv[argc++] = word;
        }
        current_mishap = injected;
        dup2(fileno(output), STDOUT_FILENO);
        const cli_exit status = check_command(argc, argv);
        fflush(stdout);
        _exit((int)status);
    }
    int status = 0;
    assert_true(waitpid(child, &status, 0) == child && WIFEXITED(status));
    assert_int_equal(fseek(output, 0, SEEK_SET), 0);
    json_t *report = json_loadf(output, 0, NULL);
    fclose(output);
    assert_int_equal(WEXITSTATUS(status), expected);
    return report;
}

static void a_right_case_passes(void **state)
{
    (void)state;
    json_t *report = run_check("check --feature plain --case 2", NO_MISHAP, CLI_SUCCESS);
    const char *name = NULL;
    int passed = 0;
    int products = 0;
    int number = 0;
    assert_int_equal(json_unpack(report, "{s:{s:s}, s:b, s:i, s:[{s:i}!]}", "device", "name", &name,
                                 "passed", &passed, "products", &products, "results", "case",
                                 &number),
                     0);
    assert_true(passed && products > 1 && number == 2);
    json_decref(report);
}

static void a_wrong_case_fails_and_its_rerun_repeats_it(void **state)
{
    (void)state;
    json_t *report = run_check("check --kernel portable --feature plain --seed 7 --case 3",
                               WRONG_BYTES, CLI_FAILED);
    int passed = 1;
    const char *finding = NULL;
    const char *rerun = NULL;
    assert_int_equal(json_unpack(report, "{s:b, s:[{s:{s:s, s:s}}]}", "passed", &passed, "results",
                                 "failure", "finding", &finding, "rerun", &rerun),
                     0);
    assert_false(passed);
    assert_contains(finding, "row 0, column 0 of D");
    json_t *again = run_check(rerun + strlen("tilegemm "), WRONG_BYTES, CLI_FAILED);
    assert_true(json_equal(report, again));
    json_decref(again);
    json_decref(report);
}

static void listed_cases_run_in_the_order_given(void **state)
{
    (void)state;
    json_t *list = run_check("check --feature plain --list", NO_MISHAP, CLI_SUCCESS);
    json_t *report = run_check("check --feature plain --case 3,2", NO_MISHAP, CLI_SUCCESS);
    const json_t *results = json_object_get(report, "results");
    assert_int_equal(json_array_size(results), 2);
    for (size_t i = 0; i < 2; i++) {
        const json_t *listed = json_array_get(json_object_get(list, "cases"), 2 - i);
        assert_true(json_equal(json_object_get(json_array_get(results, i), "description"),
                               json_object_get(listed, "description")));
    }
    json_decref(report);
    json_decref(list);
}

static void a_shape_gives_the_case_of_its_kernel_and_form(void **state)
{
    (void)state;
    json_t *list = run_check("check --shape 1x512x512 --in-type bf16 --out-type f16 --layout nn "
                             "--kernel auto:without=skinny,without=coopmat --list",
                             NO_MISHAP, CLI_SUCCESS);
    const char *description = NULL;
    assert_int_equal(json_unpack(list, "{s:[{s:s}!]}", "cases", "description", &description), 0);
    assert_contains(description, "portable:");
    assert_contains(description, "bf16*bf16->f16 nn c=none bias=none activation=none aligned");
    json_decref(list);
}

static void a_lost_device_ends_the_run(void **state)
{
    (void)state;
    json_t *report = run_check("check --feature plain", LOST_DEVICE, CLI_FAILED);
    assert_int_equal(json_array_size(json_object_get(report, "results")), 1);
    json_decref(report);
}

/* In a child, as is all that uses the driver here. */
static void tune_into(const char *path, const char *kernel, int64_t m)
{
    const pid_t child = fork();
    if (child == 0) {
        tg_problem problem = tg_problem_of(TG_TYPE_F32, 16, 24);
        problem.max_m = m;
        problem.kernel = kernel;
        tg_device *device = NULL;
        tg_tuning *tuning = NULL;
        _exit(tg_device_open(NULL, &device, NULL) ||
              tg_tune(device, &problem, 1, NULL, NULL, &tuning, NULL) ||
              tuning_file_update(path, tuning_add, tuning, &(tg_tuning *){NULL}));
    }
    int status = 0;
    assert_true(waitpid(child, &status, 0) == child && status == 0);
}

static void a_tuning_adds_its_kernels_for_this_device(void **state)
{
    (void)state;
    static const char unoffered[] = "portable:tile=16x16x8,thread=2x2,stages=1";
    tune_into("t.json", "portable:tile=16x16x8,thread=2x2,stages=1,split-k=1", 8);
    tune_into("t.json", "portable:tile=16x16x8,thread=2x2,stages=1,split-k=1", 9);
    json_t *report = run_check("check --tuning t.json --feature tuned", NO_MISHAP, CLI_SUCCESS);
    const char *kernels[2] = {NULL};
    assert_int_equal(json_unpack(report, "{s:[{s:s}{s:s}!]}", "results", "kernel", &kernels[0],
                                 "kernel", &kernels[1]),
                     0);
    assert_string_equal(kernels[0], unoffered);
    assert_string_equal(kernels[1], unoffered);
    json_decref(report);

    assert_int_equal(rename("t.json", "$t.json"), 0);
    report = run_check("check --tuning $t.json --feature tuned --kernel portable:stages=1 --case 2",
                       WRONG_BYTES, CLI_FAILED);
    const char *rerun = NULL;
    assert_int_equal(json_unpack(report, "{s:[{s:{s:s}}]}", "results", "failure", "rerun", &rerun),
                     0);
    assert_contains(rerun, "--tuning '$t.json' --feature tuned");
    json_decref(report);
    assert_null(run_check("check --tuning $t.json --feature tuned --kernel portable:stages=2",
                          NO_MISHAP, CLI_REFUSED));

    json_t *tuning = json_load_file("$t.json", 0, NULL);
    for (size_t i = 0; i < 2; i++) {
        json_object_set_new(json_array_get(json_object_get(tuning, "entries"), i), "device",
                            json_string("another"));
    }
    assert_int_equal(json_dump_file(tuning, "stale.json", 0), 0);
    json_decref(tuning);
    assert_null(run_check("check --tuning stale.json --feature tuned", NO_MISHAP, CLI_REFUSED));
}

static void bad_requests_are_refused(void **state)
{
    (void)state;
    static const char *const requests[] = {"check --kernel absent",
                                           "check --kernel portable:tile=4096x4096x4096,thread=1x1",
                                           "check --feature plain --case 0",
                                           "check --feature plain --case 100000",
                                           "check --feature plain --case 1,",
                                           "check --feature plain --case 1,100000",
                                           "check --feature assumptions",
                                           "check --in-type bf16",
                                           "check --shape 8x8x8 --feature plain",
                                           "check --progress",
                                           "check --feature absent",
                                           "check --feature tuned",
                                           "check --tuning absent.json",
                                           "check --feature groups --kernel portable:split-k=2",
                                           "check --seed x",
                                           "check --device vulkan:99"};
    for (size_t i = 0; i < sizeof requests / sizeof requests[0]; i++) {
        assert_null(run_check(requests[i], NO_MISHAP, CLI_REFUSED));
    }
}

/* Asked in a child, because a child cannot use a driver that its parent has started. */
static bool has_a_device(void)
{
    const pid_t child = fork();
    if (child == 0) {
        tg_device *device = NULL;
        _exit(tg_device_open(NULL, &device, NULL));
    }
    int status = 0;
    return waitpid(child, &status, 0) != child || WEXITSTATUS(status) != TG_NO_DEVICE;
}

int main(void)
{
    if (!has_a_device()) {
        puts("skipped: no device is usable; 'tilegemm devices' says why");
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_right_case_passes),
        cmocka_unit_test(a_wrong_case_fails_and_its_rerun_repeats_it),
        cmocka_unit_test(listed_cases_run_in_the_order_given),
        cmocka_unit_test(a_shape_gives_the_case_of_its_kernel_and_form),
        cmocka_unit_test(a_lost_device_ends_the_run),
        SCRATCH_TEST(a_tuning_adds_its_kernels_for_this_device),
        cmocka_unit_test(bad_requests_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
