/* bench --peer cublaslt, beside the Vulkan device, with mocks for cuBLASLt and the CUDA driver. The
 * only times judged are those that the mocks invent. */
#include "tools/bench/command_output.h"

#include <math.h>
#include <stdlib.h>

#define BENCH                                                                                      \
    "bench --device vulkan --peer cublaslt --rounds 1 --no-ceilings --submission-limit 0.01 "      \
    "--kernel portable:tile=32x32x8,thread=4x4 "

static const json_t *only_peer(const json_t *report, size_t index)
{
    const json_t *result = entry_of(report, "results", index);
    assert_int_equal(count_of(result, "peers"), 1);
    return entry_of(result, "peers", 0);
}

static void assert_fair(const json_t *report, size_t index, const char *layout, double seconds)
{
    const json_t *other = only_peer(report, index);
    assert_true(member_flag(other, "verified"));
    assert_string_equal(member_text(other, "layout"), layout);
    assert_string_equal(member_text(other, "variant"), "number 4, of 2 timed");
    assert_true(fabs(member_number(other, "seconds") / seconds - 1) < 1e-5);
    const double ours = member_number(entry_of(report, "results", index), "seconds");
    assert_true(fabs(member_number(other, "ratio") * ours / seconds - 1) < 1e-5);
}

static void it_computes_our_product_in_each_of_our_layouts(void **state)
{
    (void)state;
    json_t *report = json_from(BENCH "--json --shape 72x24x40 --layout nn --layout nt --layout tn "
                                     "--layout tt");
    const char *const layouts[] = {"nn", "nt", "tn", "tt"};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        assert_fair(report, i, layouts[i], 2e-3);
        assert_string_equal(member_text(entry_of(report, "results", i), "clock"), "device");
    }
    assert_string_equal(member_text(json_object_get(report, "peer"), "version"), "13.1.2");
    json_decref(report);
}

static void it_gets_our_types_and_sums_in_32_bits(void **state)
{
    (void)state;
    const char *const commands[] = {
        BENCH "--json --shape 8x24x48 --out-type f16",
        BENCH "--json --shape 8x24x48 --in-type bf16 --out-type bf16",
        BENCH "--json --shape 8x24x48 --in-type f32",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        json_t *report = json_from(commands[i]);
        assert_fair(report, 0, "nt", 2e-3);
        json_decref(report);
    }
}

/* N and K end in ragged blocks, and K's three are padded to four. */
static void it_gets_our_fp8_and_scales(void **state)
{
    (void)state;
    const char *const scales[] = {"--a-scales tensor --b-type e5m2",
                                  "--a-scales row --b-scales column", "--scale-block 128",
                                  "--a-scales row --b-scales 128x1"};
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        char line[300];
        snprintf(line, sizeof line, BENCH "--json --shape 4x144x272 --in-type e4m3 %s", scales[i]);
        json_t *report = json_from(line);
        assert_fair(report, 0, "nt", 2e-3);
        json_decref(report);
    }
}

static void it_takes_the_shortcut_that_we_are_allowed(void **state)
{
    (void)state;
    static const char *const runs[][3] = {
        {"f32", "MOCK_EXPECTS_TF32", "f32 in, f32 out, tf32 allowed, constant weights"},
        {"e4m3", "MOCK_EXPECTS_FAST_ACCUM", "unpromoted-fp8 allowed"},
        {"e4m3 --scale-block 128", "MOCK_EXPECTS_NEITHER", "f32 out, constant weights"}};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        char line[300];
        snprintf(line, sizeof line,
                 BENCH "--json --shape 4x32x48 --allow tf32 --allow unpromoted-fp8 "
                       "--constant-weights --in-type %s",
                 runs[i][0]);
        setenv(runs[i][1], "1", 1);
        json_t *report = json_from(line);
        unsetenv(runs[i][1]);
        assert_fair(report, 0, "nt", 2e-3);
        assert_contains(member_text(entry_of(report, "results", 0), "form"), runs[i][2]);
        json_decref(report);
    }
    assert_command_refused(BENCH "--allow f8-sums", "must be one of tf32, unpromoted-fp8, ");
}

static void it_reads_from_the_cache_only_if_we_do(void **state)
{
    (void)state;
    json_t *report = json_from(BENCH "--json --shape 8x24x48 --cached");
    assert_fair(report, 0, "nt", 1e-3);
    assert_int_equal(member_number(entry_of(report, "results", 0), "copies"), 1);
    json_decref(report);
}

static void a_layout_that_it_lacks_is_compared_with_one_that_it_has(void **state)
{
    (void)state;
    begin_capture();
    json_t *report =
        json_from(BENCH "--json --shape 16x32x48 --in-type s8 --layout nn --layout nt");
    assert_contains(end_capture(), "cublaslt is left out of layout nn");
    assert_fair(report, 0, "nt", 2e-3);
    assert_fair(report, 1, "nt", 2e-3);
    json_decref(report);
}

static void its_wrong_result_is_marked_and_gives_no_ratio(void **state)
{
    (void)state;
    setenv("MOCK_DROPS_A_TERM", "1", 1);
    json_t *report = json_from(BENCH "--json --shape 8x24x48");
    assert_int_equal(run_command(BENCH "--shape 8x24x48"), 0);
    unsetenv("MOCK_DROPS_A_TERM");
    assert_contains(read_file("stdout"), "WRONG     cublaslt, best heuristic");
    assert_false(member_flag(only_peer(report, 0), "verified"));
    assert_int_equal(json_typeof(json_object_get(only_peer(report, 0), "ratio")), JSON_NULL);
    json_decref(report);
}

/* It renames the device for good, so it comes last. */
static void what_it_cannot_do_is_refused(void **state)
{
    (void)state;
    assert_command_refused(BENCH "--shape 8x8x8 --out-type bf16", "not f16 in, bf16 out");
    assert_command_refused(BENCH "--shape 8x8x8 --peer-path nowhere", "nowhere/libcublasLt.so.13");
    unsetenv("MOCK_DEVICE_NAME");
    assert_command_refused(BENCH "--shape 8x8x8", "has no device called");
}

int main(int argc, char **argv)
{
    command_path = argv[argc - 1];
    if (!has_vulkan_device()) {
        return EXIT_SKIPPED;
    }
    tg_device *device = NULL;
    tg_device_open("vulkan", &device, NULL);
    setenv("MOCK_DEVICE_NAME", tg_profile_name(tg_device_profile(device)), 1);
    tg_device_destroy(device);

    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(it_computes_our_product_in_each_of_our_layouts),
        SCRATCH_TEST(it_gets_our_types_and_sums_in_32_bits),
        SCRATCH_TEST(it_gets_our_fp8_and_scales),
        SCRATCH_TEST(it_takes_the_shortcut_that_we_are_allowed),
        SCRATCH_TEST(it_reads_from_the_cache_only_if_we_do),
        SCRATCH_TEST(a_layout_that_it_lacks_is_compared_with_one_that_it_has),
        SCRATCH_TEST(its_wrong_result_is_marked_and_gives_no_ratio),
        SCRATCH_TEST(what_it_cannot_do_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
