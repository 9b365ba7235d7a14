/* The commands on a driver whose cooperative matrices have become wrong since they were tuned. */
#include "tools/bench/command_output.h"
#include "tools/files/products.h"

#include <stdlib.h>

#define SHAPE_ON_DEVICE " --device vulkan --shape 16x16x32 "
#define PRODUCT "matmul a a --transpose-b -o d.npy --device vulkan --json "

/* Returns its JSON, which the caller releases. */
static json_t *assert_says_dropped(const char *arguments)
{
    begin_capture();
    const int status = run_command(arguments);
    const char *said = end_capture();
    assert_contains(said, "tilegemm: coopmat:");
    assert_contains(said, " is dropped, as it failed its self-check on this driver: ");
    assert_int_equal(status, 0);
    return json_load_file("stdout", 0, NULL);
}

static void a_wrong_kernel_is_named_and_never_gives_a_result(void **state)
{
    (void)state;
    if (run_command("plan --kernel coopmat" SHAPE_ON_DEVICE) == CLI_REFUSED) {
        print_message("Skipped: the device has no cooperative matrices to spoil.\n");
        skip();
    }
    assert_int_equal(run_command("tune --kernel coopmat --budget 0.001 -o t.json" SHAPE_ON_DEVICE),
                     0);
    write_array("a", TG_TYPE_F16, SHAPE(16, 32), VALUES(1));
    json_t *report = json_from(PRODUCT "--tuning t.json");
    assert_true(member_flag(report, "self_checked") &&
                json_array_size(json_object_get(report, "dropped")) == 0);
    json_decref(report);

    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_TILEGEMM_faulty", 1);
    const char *const commands[] = {PRODUCT "--tuning t.json",
                                    "plan --json --tuning t.json" SHAPE_ON_DEVICE};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        report = assert_says_dropped(commands[i]);
        assert_contains(member_text(entry_of(report, "dropped", 0), "kernel"), "coopmat:");
        assert_string_not_equal(member_text(entry_of(report, "dropped", 0), "reason"), "");
        assert_null(strstr(member_text(report, "kernel"), "coopmat"));
        json_decref(report);
    }
    double expected[16 * 16];
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        expected[i] = 32;
    }
    assert_values("d.npy", TG_TYPE_F32, "(16, 16)", expected, COUNT_OF(expected));
    report = assert_says_dropped(
        "bench --json --no-ceilings --rounds 1 --tuning t.json" SHAPE_ON_DEVICE);
    assert_true(member_flag(entry_of(report, "results", 0), "verified"));
    json_decref(report);

    assert_int_equal(run_command(PRODUCT "--kernel coopmat"), CLI_FAILED);
    assert_int_equal(run_command("plan --kernel coopmat" SHAPE_ON_DEVICE), CLI_FAILED);
    assert_int_equal(run_command("bench --no-ceilings --kernel coopmat" SHAPE_ON_DEVICE),
                     CLI_FAILED);

    /* However fast it was, it gives way in the file. */
    assert_int_equal(run_command("tune --kernel portable --budget 0.001 -o t.json" SHAPE_ON_DEVICE),
                     CLI_FAILED);
    assert_contains(read_file("t.json"), "portable:");
    assert_null(strstr(read_file("t.json"), "coopmat"));
}

int main(int argc, char **argv)
{
    command_path = argv[argc - 1];
    if (!has_vulkan_device()) {
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_wrong_kernel_is_named_and_never_gives_a_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
