/* The commands that measure, where the only device is simulated. */
#include "tools/bench/command_output.h"

static void nothing_is_measured(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"peak", "is simulated"},
        {"peak --json --device cuda:0", "is simulated"},
        {"peak --json --device all", "no device to measure"},
        {"bench", "is simulated"},
        {"bench --json --device all", "cuda:0 is left out"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin_capture();
        const int status = run_command(cases[i][0]);
        assert_contains(end_capture(), cases[i][1]);
        assert_int_equal(status, CLI_REFUSED);
        assert_string_equal(read_file("stdout"), "");
    }
}

int main(int argc, char **argv)
{
    command_path = argv[argc - 1];
    const struct CMUnitTest tests[] = {SCRATCH_TEST(nothing_is_measured)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
