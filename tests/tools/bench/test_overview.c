/* The default run, on the best device. */
#include "tools/bench/command_output.h"

static void it_fits_one_screen(void **state)
{
    (void)state;
    enum { COLUMNS = 80, LINES = 24, PROMPTS = 2, MORE_SHAPES_ON_A_GPU = 3 };
    begin_capture();
    const int status = run_command("--rounds 1");
    assert_string_equal(end_capture(), "");
    assert_int_equal(status, 0);
    const char *screen = read_file("stdout");
    assert_contains(screen, " GFLOP/s, and ");
    assert_contains(screen, "\n1024x1024x1024 ");
    assert_contains(screen, "% of the limit of its arithmetic, on ");
    assert_contains(screen, "% of the limit of its memory, on ");
    assert_contains(screen, " results are verified. ");
    size_t lines = PROMPTS + (strstr(screen, "is a CPU") != NULL ? MORE_SHAPES_ON_A_GPU : 0);
    for (const char *line = screen; *line != '\0'; line += strcspn(line, "\n") + 1) {
        lines += 1 + (strcspn(line, "\n") / (COLUMNS + 1));
    }
    assert_true(lines <= LINES);
}

int main(int argc, char **argv)
{
    command_path = argv[argc - 1];
    if (!has_vulkan_device()) {
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {SCRATCH_TEST(it_fits_one_screen)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
