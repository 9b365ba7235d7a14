/* The peak command on Vulkan's devices. No rate is judged. */
#include "tools/bench/command_output.h"

#include <stdlib.h>

static bool has_matrix_entry(const json_t *document, const char *list, const json_t *matrix)
{
    const cli_text shape = cli_format("%.0fx%.0fx%.0f", member_number(matrix, "m"),
                                      member_number(matrix, "n"), member_number(matrix, "k"));
    FOR_EACH_IN (entry, document, list) {
        if (member_is(entry, "unit", "matrix") && member_is(entry, "shape", shape.string) &&
            member_is(entry, "input", member_text(matrix, "input")) &&
            member_is(entry, "sum", member_text(matrix, "sum"))) {
            return true;
        }
    }
    return false;
}

static void every_matrix_that_a_device_lists_has_a_rate(void **state)
{
    (void)state;
    json_auto_t *all = json_from("peak --device all --json");
    assert_true(json_equal(json_object_get(all, "peaks"),
                           json_object_get(entry_of(all, "devices", 0), "peaks")));
    FOR_EACH_IN (found, all, "devices") {
        assert_string_equal(member_text(found, "version"), tg_version());
        assert_contains(member_text(found, "date"), "Z");
        assert_true(member_number(found, "bytes_per_second") > 0);
        assert_int_equal(count_of(found, "failures"), 0);
        assert_string_equal(member_text(entry_of(found, "peaks", 0), "unit"), "vector");
        FOR_EACH_IN (peak, found, "peaks") {
            assert_true(member_number(peak, "operations_per_second") > 0);
        }
        FOR_EACH_IN (matrix, json_object_get(found, "device"), "matrices") {
            assert_true(has_matrix_entry(found, "peaks", matrix));
        }
    }
}

static void a_wrong_probe_gives_no_rate_and_the_others_still_do(void **state)
{
    (void)state;
    json_auto_t *list = json_from("devices --device vulkan --json");
    if (count_of(entry_of(list, "devices", 0), "matrices") == 0) {
        print_message("Skipped: the device has no cooperative matrices to spoil.\n");
        skip();
    }
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_TILEGEMM_faulty", 1);
    begin_capture();
    const int status = run_command("peak --device vulkan");
    const char *said = end_capture();
    unsetenv("VK_INSTANCE_LAYERS");
    assert_contains(said, "of the probes failed");
    assert_int_equal(status, CLI_FAILED);
    const char *table = read_file("stdout");
    const char *matrices = strstr(table, "\n  matrix ");
    assert_non_null(matrices);
    assert_contains(table, "\n  vector  f32    f32 ");
    assert_contains(table, " GFLOP/s\n");
    assert_contains(matrices, "FAILED: a probe of the peaks gave");
    assert_null(strstr(matrices, "OP/s"));
    assert_contains(matrices, " GB/s\n");
}

int main(int argc, char **argv)
{
    command_path = argv[argc - 1];
    if (!has_vulkan_device()) {
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_matrix_that_a_device_lists_has_a_rate),
        SCRATCH_TEST(a_wrong_probe_gives_no_rate_and_the_others_still_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
