/* bench, plan and devices through the built command, on the best device. No time is judged. */
#include "tools/bench/command_output.h"

#include <math.h>
#include <stdio.h>

/* Small, so that a driver that compiles slowly has little to do. */
#define QUICK "--no-ceilings --json --rounds 1 --kernel portable:tile=32x32x8,thread=4x4"

static void assert_counts(const json_t *timed, double operations)
{
    assert_true(member_flag(timed, "verified"));
    assert_true(
        fabs((member_number(timed, "gflops") * member_number(timed, "seconds") * 1e9 / operations) -
             1) < 1e-6);
}

static void assert_result(const json_t *result, int m, int n, int k, const char *layout)
{
    assert_int_equal(member_number(result, "m"), m);
    assert_int_equal(member_number(result, "n"), n);
    assert_int_equal(member_number(result, "k"), k);
    assert_string_equal(member_text(result, "layout"), layout);
    assert_counts(result, 2.0 * m * n * k);

    const double seconds = member_number(result, "seconds");
    assert_true(member_number(result, "min_seconds") <= seconds);
    assert_true(member_number(result, "max_seconds") >= seconds);
}

static void bench_times_the_kernel_that_plan_names(void **state)
{
    (void)state;
    begin_capture();
    const int status = run_command("bench --json --rounds 3 --shape 40x24x16 --shape 3x17x33");
    const char *progress = end_capture();
    assert_int_equal(status, 0);
    json_t *report = json_load_file("stdout", 0, NULL);
    assert_contains(progress, "3x17x33 (2 of 2)");
    assert_int_equal(strstr(progress, "is a CPU") != NULL,
                     profile_is_cpu(json_object_get(report, "device")));
    assert_int_equal(count_of(report, "results"), 2);
    assert_result(entry_of(report, "results", 0), 40, 24, 16, "nt");
    assert_result(entry_of(report, "results", 1), 3, 17, 33, "nt");

    const char *const plans[] = {"plan --json --shape 40x24x16", "plan --json --shape 3x17x33"};
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        json_t *plan = json_from(plans[i]);
        const json_t *result = entry_of(report, "results", i);
        assert_string_equal(member_text(result, "kernel"), member_text(plan, "kernel"));
        assert_string_equal(member_text(result, "clock"), "device");
        assert_true(member_number(result, "roofline") > 0);
        assert_int_equal(member_number(result, "bands"), 1);
        json_decref(plan);
    }
    json_decref(report);
}

static void slices_make_up_the_whole_product_in_every_layout(void **state)
{
    (void)state;
    json_t *report = json_from("bench " QUICK " --shape 200x72x40 --submission-limit 1e-12 "
                               "--layout nn --layout nt --layout tn --layout tt");
    const char *const layouts[] = {"nn", "nt", "tn", "tt"};
    assert_int_equal(count_of(report, "results"), COUNT_OF(layouts));
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        const json_t *result = entry_of(report, "results", i);
        assert_result(result, 200, 72, 40, layouts[i]);
        assert_true(member_number(result, "bands") > 1);
    }
    json_decref(report);
}

static void kernels_run_side_by_side_on_integers(void **state)
{
    (void)state;
    json_t *report = json_from("bench " QUICK " --kernel skinny:split-k=2 --shape 4x32x512 "
                               "--in-type s8");
    const char *const families[] = {"portable:", "skinny:"};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const json_t *result = entry_of(report, "results", i);
        assert_result(result, 4, 32, 512, "nt");
        assert_contains(member_text(result, "kernel"), families[i]);
        assert_string_equal(member_text(result, "out_type"), "s32");
    }
    json_decref(report);
}

static void each_type_runs_in_its_own_unit_and_under_its_own_ceiling(void **state)
{
    (void)state;
    json_t *report = json_from(
        "bench --json --rounds 1 --kernel portable:tile=32x32x8,thread=4x4 --shape 8x16x24 "
        "--in-type f16,s8 --in-type f16 --report page.html");
    const char *const types[][2] = {{"f16", "GFLOP/s"}, {"s8", "GOP/s"}};
    assert_int_equal(count_of(report, "results"), COUNT_OF(types));
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const json_t *result = entry_of(report, "results", i);
        assert_result(result, 8, 16, 24, "nt");
        assert_string_equal(member_text(result, "in_type"), types[i][0]);
        assert_string_equal(member_text(result, "unit"), types[i][1]);
        assert_string_equal(member_text(entry_of(report, "summary", i), "unit"), types[i][1]);
        assert_true(member_number(result, "roofline") > 0);
    }
    json_decref(report);

    assert_int_equal(rename("stdout", "both.json") | run_command("report both.json"), 0);
    const char *table = read_file("stdout");
    assert_contains(table, "Its ceilings are");
    assert_contains(table, "GFLOP/s.\n\n");
    const char *integers = strstr(table, "GFLOP/s.\n\n") + strlen("GFLOP/s");
    assert_contains(integers, "s8 in, s32 out");
    assert_contains(integers, "GOP/s.\n");
    assert_null(strstr(integers, "GFLOP"));
}

static void scaled_and_grouped_products_are_verified_in_slices_beside_a_baseline(void **state)
{
    (void)state;
    const char *const commands[] = {
        "bench " QUICK " --shape 72x600x160 --submission-limit 1e-12 --b-type u4 --scale-block 32 "
        "--b-zeros --groups 40,0,32 --baseline f16",
        "bench " QUICK " --shape 72x600x160 --submission-limit 1e-12 --in-type e4m3 --scale-block "
        "128 --groups 3 --baseline dense",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        json_t *report = json_from(commands[i]);
        const json_t *result = entry_of(report, "results", 0);
        const json_t *baseline = json_object_get(result, "baseline");
        assert_int_equal(count_of(report, "results"), 1);
        assert_result(result, 72, 600, 160, "nt");
        assert_true(member_number(result, "bands") > 1);
        assert_true(member_flag(baseline, "verified"));
        assert_true(fabs(member_number(baseline, "ratio") * member_number(result, "seconds") /
                             member_number(baseline, "seconds") -
                         1) < 1e-6);
        json_decref(report);
    }
}

/* Each has several features, since a pipeline takes seconds to compile. */
static void general_formats_gates_and_experts_are_verified(void **state)
{
    (void)state;
    const char *const forms[] = {
        "--in-type f32 --b-type q5_k --gated --out-type f16",
        "--b-type e2m1 --scale-block 16 --scale-type e8m0 --b-offsets --row-per-choice",
        "--in-type u8 --a-zeros --b-zeros --a-scales row --expert-weights --baseline dense",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        json_auto_t *report = json_from(
            cli_format("bench " QUICK " --shape 9x40x512 --groups 5 --experts-per-token 3 %s",
                       forms[i])
                .string);
        const json_t *result = entry_of(report, "results", 0);
        const json_t *const timed[] = {result, json_object_get(result, "baseline")};
        for (size_t j = 0; j < (strstr(forms[i], "--baseline") ? 2U : 1U); j++) {
            assert_counts(timed[j], 2 * 9 * 3 * 40 * 512);
        }
    }
}

static void a_network_and_a_convolution_are_verified_beside_their_baselines(void **state)
{
    (void)state;
    const struct {
        const char *options, *baseline;
        int m, weights;
    } cases[] = {
        {"--mlp 7,16,3 --rows 70", "layers", 70, (7 * 16) + (16 * 3)},
        {"--conv 2x9x8x5,6x3x2x5 --stride 2x1 --padding 1x2 --dilation 1x3 --baseline plain",
         "plain", 2 * 5 * 9, 6 * 3 * 2 * 5},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_auto_t *report = json_from(
            cli_format("bench --no-ceilings --json --rounds 1 %s", cases[i].options).string);
        const json_t *result = entry_of(report, "results", 0);
        const json_t *baseline = json_object_get(result, "baseline");
        assert_int_equal(member_number(result, "m"), cases[i].m);
        assert_string_equal(member_text(baseline, "name"), cases[i].baseline);
        assert_counts(result, 2.0 * cases[i].m * cases[i].weights);
        assert_counts(baseline, 2.0 * cases[i].m * cases[i].weights);
    }
}

static void epilogues_and_batches_are_verified(void **state)
{
    (void)state;
    const struct {
        const char *options, *form;
        int batches;
    } cases[] = {
        {"--batches 3 --layout tn --submission-limit 1e-12", "f16 in, f32 out, 3 batches", 3},
        {"--batches 2 --bias-type f16 --activation gelu --beta -2 --b-type s4 --scale-block 32 "
         "--baseline f16",
         "f32 out, f32 C, f16 bias, gelu, 2 batches", 2},
        {"--in-type s8 --c-type s32 --bias-type s32", "s8 in, s32 out, s32 C, s32 bias", 1},
        {"--batches 2 --activation silu --activation-gradient --column-major-d --bias-per-row",
         "f32 bias for each row, gradient of silu at f32 values, column-major D, 2 batches", 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_auto_t *report =
            json_from(cli_format("bench " QUICK " --shape 70x40x64 %s", cases[i].options).string);
        const json_t *result = entry_of(report, "results", 0);
        const json_t *baseline = json_object_get(result, "baseline");
        assert_contains(member_text(result, "form"), cases[i].form);
        assert_int_equal(member_number(result, "batches"), cases[i].batches);
        assert_counts(result, 2.0 * 70 * 40 * 64 * cases[i].batches);
        if (strstr(cases[i].options, "--baseline") != NULL) {
            assert_counts(baseline, 2.0 * 70 * 40 * 64 * cases[i].batches);
        }
    }
}

static void every_device_runs_every_form_and_its_results_are_dated(void **state)
{
    (void)state;
    json_auto_t *report =
        json_from("bench " QUICK " --shape 8x16x32 --device all --b-type f16,q4_0");
    assert_true(json_equal(json_object_get(report, "results"),
                           json_object_get(entry_of(report, "devices", 0), "results")));
    FOR_EACH_IN (document, report, "devices") {
        assert_int_equal(count_of(document, "results"), 2);
        assert_string_equal(member_text(entry_of(document, "results", 0), "b_type"), "f16");
        assert_string_equal(member_text(entry_of(document, "results", 1), "b_format"), "q4_0");
        const json_t *const dated[] = {document, entry_of(document, "results", 1)};
        for (size_t i = 0; i < COUNT_OF(dated); i++) {
            assert_string_equal(member_text(dated[i], "version"), tg_version());
            assert_int_equal(strlen(member_text(dated[i], "date")), strlen("2000-01-01T00:00:00Z"));
        }
    }
    assert_int_equal(rename("stdout", "run.json"), 0);
    json_auto_t *comparison =
        json_from("report --compare run.json run.json --json --fail-on-regression 0");
    assert_int_equal(member_number(comparison, "compared"), 2 * count_of(report, "devices"));
}

static void a_table_gives_shapes_and_layouts(void **state)
{
    (void)state;
    const char table[] = "m,n,k,trans_a,trans_b\n8,16,24,1,0\n";
    write_file("shapes.csv", table, strlen(table));
    json_t *report = json_from("bench " QUICK " --shapes shapes.csv");
    assert_result(entry_of(report, "results", 0), 8, 16, 24, "tn");
    json_decref(report);

    report = json_from("bench " QUICK " --shapes shapes.csv --column-major");
    assert_result(entry_of(report, "results", 0), 16, 8, 24, "nt");
    json_decref(report);
}

static void the_table_for_people_shows_each_result(void **state)
{
    (void)state;
    assert_int_equal(
        run_command("bench --no-ceilings --rounds 1 --shape 40x24x16 --report page.html"), 0);
    assert_contains(read_file("stdout"), "auto: 1 verified");
    assert_contains(read_file("page.html"), "<title>40×24×16: ");
    assert_contains(read_file("stdout"), "GFLOP/s");
    assert_contains(read_file("stdout"), "\n40x24x16 ");
    assert_contains(read_file("stdout"), " verified ");
}

static void suites_are_listed_once_each(void **state)
{
    (void)state;
    assert_int_equal(run_command("bench --list --shape 512x512x512 --suite squares --suite all"),
                     0);
    const char *lines = read_file("stdout");
    assert_contains(lines, "512x512x512\n256x256x256\n1024x1024x1024\n");
    assert_contains(lines, "\n8x4096x14336\n");
    assert_contains(lines, "\n921600x3x32\n");
    assert_contains(lines, "\n1023x1025x1027\n");
}

static void nothing_is_timed_if_any_of_the_request_is_refused(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"bench --shape 8x8x8 --shape 2000000000x2000000000x8", "too large"},
        {"bench --shape 8x8x8 --report nowhere/page.html", "cannot be written"},
        {"bench --shape 8x8x8 --shape 0x8x8", "empty"},
        {"bench --shape 8x8x8 --kernel auto --kernel nonesuch", "nonesuch"},
        {"bench --shape 8x8x8 --in-type f16 --out-type s32", "s32"},
        {"bench --shape 8x8x8 --peer ggml --peer-path nowhere", "nowhere/libggml-vulkan.so"},
        {"bench --shape 8x8x8 --in-type s8 --in-type f16 --out-type s32", "s32"},
        {"bench --shape 8x8x8 --peer ggml --in-type s8", "not s8"},
        {"bench --shape 8x8x128 --peer ggml --b-type awq", "not f16 by u4"},
        {"bench --shape 8x8x32 --peer ggml --b-type q4_0 --gated", "no gate or groups"},
        {"bench --shape 8x8x8 --peer ggml --activation relu", "which has: relu"},
        {"bench --shape 8x8x8 --peer cublaslt --batches 2", "which has: 2 batches"},
        {"bench --shape 8x8x8 --batches 2000000000", "too large"},
        {"bench --mlp 8,8,8 --peer ggml", "not f16 in, f32 out, network 8-8-8"},
        {"bench --conv 1x4x4x8,8x3x3x8 --peer cublaslt",
         "no zeros, gate, groups, layers or windows"},
        {"bench --shape 8x8x32 --peer cublaslt --in-type s8 --b-zeros", "no zeros"},
        {"bench --shape 8x8x32 --peer cublaslt --in-type e4m3 --scale-block 32", "at least 128"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_command_refused(cases[i][0], cases[i][1]);
    }
}

static void a_saved_device_plans_as_the_device_does(void **state)
{
    (void)state;
    json_t *list = json_from("devices --json --device auto");
    assert_int_equal(rename("stdout", "device.json"), 0);
    const json_t *device = entry_of(list, "devices", 0);
    assert_int_equal(json_typeof(json_object_get(device, "simulated")), JSON_FALSE);
    assert_int_equal(run_command("devices"), 0);
    assert_contains(read_file("stdout"), member_text(device, "name"));
    assert_contains(member_text(device, "selector"), ":");

    json_t *live = json_from("plan --json --shape 700x300x200");
    json_t *saved = json_from("plan --json --shape 700x300x200 --profile device.json");
    assert_true(json_equal(live, saved));
    json_decref(saved);
    json_decref(live);
    json_decref(list);
}

int main(int argc, char **argv)
{
    command_path = argv[argc - 1];
    if (!has_vulkan_device()) {
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(bench_times_the_kernel_that_plan_names),
        SCRATCH_TEST(slices_make_up_the_whole_product_in_every_layout),
        SCRATCH_TEST(kernels_run_side_by_side_on_integers),
        SCRATCH_TEST(each_type_runs_in_its_own_unit_and_under_its_own_ceiling),
        SCRATCH_TEST(scaled_and_grouped_products_are_verified_in_slices_beside_a_baseline),
        SCRATCH_TEST(general_formats_gates_and_experts_are_verified),
        SCRATCH_TEST(a_network_and_a_convolution_are_verified_beside_their_baselines),
        SCRATCH_TEST(epilogues_and_batches_are_verified),
        SCRATCH_TEST(every_device_runs_every_form_and_its_results_are_dated),
        SCRATCH_TEST(a_table_gives_shapes_and_layouts),
        SCRATCH_TEST(the_table_for_people_shows_each_result),
        SCRATCH_TEST(suites_are_listed_once_each),
        SCRATCH_TEST(nothing_is_timed_if_any_of_the_request_is_refused),
        SCRATCH_TEST(a_saved_device_plans_as_the_device_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
