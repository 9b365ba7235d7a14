/* bench, plan and devices through the built command, as far as they need no device. */
#include "tools/bench/command_output.h"

#include "tools/files/products.h"

#include <stdio.h>
#include <stdlib.h>

static json_t *plan_for(const char *profile, const char *options)
{
    char line[400];
    snprintf(line, sizeof line, "plan --json --profile %s %s", profile, options);
    return json_from(line);
}

static void every_listed_profile_plans_and_its_kernel_can_be_forced(void **state)
{
    (void)state;
    json_t *list = json_from("plan --list-profiles --json");
    assert_true(count_of(list, "profiles") > 0);
    char lines[1024] = "";
    for (size_t i = 0; i < count_of(list, "profiles"); i++) {
        const char *name = json_string_value(entry_of(list, "profiles", i));
        snprintf(lines + strlen(lines), sizeof lines - strlen(lines), "%s\n", name);

        json_t *chosen = plan_for(name, "--shape 300x200x1001");
        char options[200];
        snprintf(options, sizeof options, "--shape 300x200x1001 --kernel %s",
                 member_text(chosen, "kernel"));
        json_t *forced = plan_for(name, options);
        assert_contains(member_text(chosen, "kernel"), ":tile=");
        assert_string_equal(member_text(forced, "kernel"), member_text(chosen, "kernel"));
        json_decref(chosen);
        json_decref(forced);
    }
    assert_int_equal(run_command("plan --list-profiles"), 0);
    assert_string_equal(read_file("stdout"), lines);
    json_decref(list);
}

static void the_kernel_is_that_of_packed_operands(void **state)
{
    (void)state;
    const struct {
        const char *options;
        bool aligned;
    } cases[] = {
        {"--shape 33x33x64", true},
        {"--shape 64x64x36", false},
        {"--shape 64x64x36 --in-type f32", true},
        {"--shape 64x64x33 --layout tn", true},
        {"--shape 33x64x64 --layout tn", false},
        {"--shape 1x64x33 --layout nn", true},
        {"--shape 0x33x33", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *report = plan_for("lavapipe", cases[i].options);
        assert_int_equal(member_flag(report, "aligned"), cases[i].aligned);
        json_decref(report);
    }
}

static void plan_explains_workspace_candidates_and_refusals(void **state)
{
    (void)state;
    const char *profile = "lavapipe";
    json_t *report = plan_for(profile, "--shape 64x32x4096 --kernel portable:split-k=4");
    assert_int_equal(member_number(report, "workspace_bytes"), 4 * 64 * 32 * 4);
    json_decref(report);

    report = plan_for(profile, "--shape 512x512x512 --in-type f32 --candidates");
    assert_true(count_of(report, "candidates") > count_of(report, "alternatives"));
    assert_string_equal(member_text(entry_of(report, "candidates", 0), "kernel"),
                        member_text(report, "kernel"));
    assert_string_not_equal(member_text(entry_of(report, "declined", 0), "reason"), "");

    char line[200];
    snprintf(line, sizeof line, "plan --profile %s --shape 512x512x512 --in-type f32", profile);
    assert_int_equal(run_command(line), 0);
    assert_contains(read_file("stdout"), member_text(report, "kernel"));
    assert_contains(read_file("stdout"), member_text(entry_of(report, "declined", 0), "reason"));
    json_decref(report);
}

static double planned_number(const json_t *report, const char *key)
{
    return member_number(json_object_get(report, "planned"), key);
}

static void plan_shows_what_the_defaults_of_the_api_give(void **state)
{
    (void)state;
    tg_profile *profile = NULL;
    assert_int_equal(tg_profile_from_name("a100", &profile, NULL), TG_OK);
    tg_problem problem = tg_problem_of(TG_TYPE_F16, 256, 7168);
    problem.b_layout = TG_COLUMN_MAJOR;
    tg_schedule *schedule = NULL;
    char *json = NULL;
    assert_int_equal(tg_schedule_create(profile, &problem, &schedule, NULL), TG_OK);
    assert_int_equal(tg_schedule_explain(schedule, &json, NULL), TG_OK);
    json_auto_t *explanation = json_loads(json, 0, NULL);
    tg_free(json);
    tg_schedule_destroy(schedule);
    tg_profile_destroy(profile);

    json_auto_t *usual = plan_for("a100", "--shape 33x256x7168");
    assert_int_equal(count_of(usual, "intervals"), count_of(explanation, "intervals"));
    FOR_EACH_IN (interval, explanation, "intervals") {
        if (member_flag(interval, "aligned") && member_number(interval, "min_m") <= 33 &&
            member_number(interval, "max_m") >= 33) {
            assert_string_equal(member_text(usual, "kernel"), member_text(interval, "kernel"));
        }
    }
    assert_int_equal(planned_number(usual, "max_m"), TG_MAX_SIZE);
    assert_int_equal(member_number(usual, "workspace_bytes"), 0);

    json_auto_t *roomy =
        plan_for("a100", "--shape 33x256x7168 --max-m 512 --workspace-limit 4000000");
    assert_int_equal(planned_number(roomy, "min_m"), 0);
    assert_int_equal(planned_number(roomy, "max_m"), 512);
    assert_int_equal(planned_number(roomy, "workspace_limit"), 4000000);
    assert_true(member_number(roomy, "cost") < member_number(usual, "cost"));
    assert_int_equal(member_number(roomy, "workspace_bytes"),
                     member_number(roomy, "split_k") * 33 * 256 * 4);

    assert_command_refused("plan --profile a100 --shape 33x8x8 --max-m 32", "--max-m is 32");
    assert_command_refused("plan --profile a100 --shape 8x8x8 --workspace-limit -1",
                           "whole number");
    assert_command_refused(
        "plan --profile a100 --shape 8x8x512 --kernel mma:split-k=2 --workspace-limit 0",
        "workspace_limit is 0");
}

static void options_describe_scaled_and_grouped_products(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"--b-type u4 --scale-block 64 --b-zeros --in-type bf16",
         "bf16 by u4 in, bf16 scales and zeros for each 64x1 of B, f32 out"},
        {"--b-type s8 --b-scales column --scale-type f32 --groups 3,0,5",
         "f16 by s8 in, f32 scales for each column of B, f32 out, 3 groups"},
        {"--in-type e4m3 --scale-block 128",
         "e4m3 in, f32 scales for each 1x128 of A, f32 scales for each 128x128 of B, f32 out"},
        {"--in-type s8 --a-scales tensor --b-scales 128xN --batch-invariant",
         "s8 in, one f32 scale for A, f32 scales for each 128xN of B, f32 out, batch-invariant"},
        {"--in-type f32 --b-type q4_k --gated",
         "q4_k: f32 by u4 in, s8-f16 scales and offsets for each 32x1 of B, f32 out, gated"},
        {"--b-type gptq", "gptq: f16 by u4 in, f16 scales and zeros for each 128x1 of B, f32 out"},
        {"--in-type bf16 --b-type mlx --bits 6 --scale-block 32",
         "mlx: bf16 by u6 in, bf16 scales and offsets for each 32x1 of B, f32 out"},
        {"--b-type nf4", "f16 by nf4 in, f32 scales for each 64x1 of B, f32 out"},
        {"--b-type e4m3 --scale-block 16 --scale-type e8m0 --allow f16-sums",
         "f16 by e4m3 in, e8m0 scales for each 16x1 of B, f32 out"},
        {"--in-type u8 --a-zeros --b-zeros --b-scales tensor",
         "u8 in, zeros for each row of A, one f32 scale and zero for B, f32 out"},
        {"--in-type f32 --b-type bf16 --groups 8 --experts-per-token 2 --expert-weights",
         "f32 by bf16 in, f32 out, 2 of 8 experts, weighted sum"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char options[200];
        snprintf(options, sizeof options, "--shape 8x256x256 %s", cases[i][0]);
        json_t *report = plan_for("lavapipe", options);
        assert_string_equal(member_text(report, "form"), cases[i][1]);
        json_decref(report);
    }
}

static void a_routed_product_runs_the_kernel_for_all_its_choices(void **state)
{
    (void)state;
    json_auto_t *routed = plan_for("a100", "--shape 4x256x256 --groups 64 --experts-per-token 64");
    FOR_EACH_IN (interval, routed, "intervals") {
        if (member_flag(interval, "aligned") && member_number(interval, "min_m") <= 256 &&
            member_number(interval, "max_m") >= 256) {
            assert_string_equal(member_text(routed, "kernel"), member_text(interval, "kernel"));
        }
    }
    assert_true(member_number(routed, "workspace_bytes") > 256 * 256 * (2 + 4));
}

static void a_profile_saved_with_a_byte_order_mark_plans_the_same(void **state)
{
    (void)state;
    json_t *built_in = plan_for("lavapipe", "--shape 100x200x304");
    FILE *file = fopen("saved.json", "wb");
    assert_non_null(file);
    fputs("\xEF\xBB\xBF", file);
    json_dumpf(json_object_get(built_in, "device"), file, 0);
    fputs("\r\n", file);
    fclose(file);

    json_t *saved = plan_for("saved.json", "--shape 100x200x304");
    assert_true(json_equal(saved, built_in));
    json_decref(saved);
    json_decref(built_in);
}

static void spirv_goes_into_a_new_folder(void **state)
{
    (void)state;
    json_t *report = plan_for(
        "lavapipe", "--shape 64x64x4096 --kernel portable:split-k=2 --emit-spirv new/deep");
    assert_int_equal(count_of(report, "spirv"), 2);
    for (size_t i = 0; i < count_of(report, "spirv"); i++) {
        char path[300];
        snprintf(path, sizeof path, "new/deep/%s", json_string_value(entry_of(report, "spirv", i)));
        const uint32_t magic = 0x07230203;
        assert_contains(path, ".spv");
        assert_memory_equal(read_file(path), &magic, sizeof magic);
        assert_int_equal(remove(path), 0);
    }
    assert_true(remove("new/deep") == 0 && remove("new") == 0);
    json_decref(report);
}

static void bad_requests_exit_2_and_name_the_cause(void **state)
{
    (void)state;
    write_file("cut.json", "{\"name\": ", 9);
    write_file("cut.csv", "m,n,k\n1,2\n", 10);
    const char *const cases[][2] = {
        {"plan", "--shape"},
        {"plan --shape 8x8", "MxNxK"},
        {"plan --shape 8x8x8 --profile nowhere", "--list-profiles"},
        {"plan --shape 8x8x8 --profile cut.json", "cut.json"},
        {"plan --shape 8x8x8 --profile .", "cannot read ."},
        {"plan --shape 8x8x8 --profile /dev/zero", "at most"},
        {"plan --shape 8x8x8 --profile cut.json --device auto", "not both"},
        {"bench --shapes cut.csv", "cut.csv"},
        {"bench --shapes cut.csv --shapes other.csv", "only once"},
        {"bench --out-type f16 --out-type f32", "--out-type may be given only once"},
        {"bench --peer ggml --peer cublaslt", "only once"},
        {"bench --device vulkan --device cuda", "only once"},
        {"plan --shape 8x8x8 --shape=9x9x9", "both '8x8x8' and '9x9x9'"},
        {"plan --shape 8x8x8 --layout nn --layout tt", "only once"},
        {"check --kernel skinny --kernel portable", "only once"},
        {"check --feature plain --feature groups --seed 1 --seed 2",
         "--seed may be given only once"},
        {"transfer --tile 8,8 --tile 4,4", "only once"},
        {"bench --column-major", "--shapes"},
        {"bench --rounds 0", "from 1 to"},
        {"bench --submission-limit 0", "above 0"},
        {"bench --peer blas", "must be cublaslt or ggml"},
        {"bench --baseline dense", "use --groups 8"},
        {"bench --baseline s4",
         "must be f16, bf16, f32, dense, non-invariant, layers, plain or none"},
        {"bench --baseline layers", "needs --mlp"},
        {"bench --mlp 4,8,4 --baseline plain", "needs --conv"},
        {"bench --mlp 32,4", "three or more widths"},
        {"bench --mlp 32,129,4", "1 to 128 wide"},
        {"bench --mlp 1,2,3,4,5,6,7,8,9,10", "has 9 layers"},
        {"bench --rows 5", "needs --mlp"},
        {"bench --stride 2", "need --conv"},
        {"bench --conv 1x8x8x4", "as in 8x56x56x64,64x3x3x64"},
        {"bench --conv 1x8x8x4,8x3x3x5", "must be the same"},
        {"bench --conv 1x8x8x4,8x3x3x4 --dilation 1x4", "9 pixels wide"},
        {"bench --conv 1x8x8x4,8x3x3x4 --mlp 4,8,4", "not both"},
        {"plan --profile h100 --mlp 4,8,4 --shape 9x4x5", "needs no other shape"},
        {"plan --profile h100 --mlp 4,8,4 --bias-gradient", "hidden layers cannot have"},
        {"bench --in-type f16,,s8", "--in-type is ''"},
        {"bench --b-type q4_0,nonesuch", "nonesuch"},
        {"bench --beta 0", "C would not be read"},
        {"bench --batches 0", "nothing to time"},
        {"bench --batches 2 --groups 2", "does not go with --groups"},
        {"bench --bias-gradient", "verifies only D"},
        {"bench --activation relu --pre-activation-type f16", "verifies only D"},
        {"bench --device all --peer ggml", "opens one device"},
        {"peak --device metal", "metal"},
        {"bench --peer-path .", "needs --peer"},
        {"bench --device metal", "metal"},
        {"devices --device vulkan:999 --json", "tilegemm: "},
        {"devices extra", "unexpected argument"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_command_refused(cases[i][0], cases[i][1]);
    }

    const char *const with_profile[][2] = {
        {"--kernel nonesuch", "nonesuch"},
        {"--batch", "did you mean --batch-invariant?"},
        {"--bias f32", "unknown option --bias;"},
        {"--groups=0", "from 1 to 16384"},
        {"--groups 0", "from 1 to 16384"},
        {"--groups 4,,4", "must be a count"},
        {"--groups 4,5", "add up to 9, but M is 8"},
        {"--b-scales 32x", "must be none, tensor, column"},
        {"--b-type s4 --b-zeros", "needs scales"},
        {"--b-type s4 --scale-block 96", "a power of two from 16"},
        {"--b-type iq2_xs", "q4_k q5_k"},
        {"--b-type q4_k", "k is 8, but must be a multiple of 256"},
        {"--b-type q8_0 --scale-block 64", "--scale-block does not go with the format q8_0"},
        {"--b-type awq --bits 8", "must be 4 for awq"},
        {"--in-type e8m0", "must be f16"},
        {"--groups 4,4 --experts-per-token 1", "needs a count of experts"},
        {"--scale-block 128", "only 8-bit inputs and weights have scales"},
        {"--in-type s8 --activation gelu", "activation"},
        {"--emit-spirv cut.json", "cannot make the folder cut.json"},
        {"--emit-spirv cut.json/below", "cut.json"},
    };
    for (size_t i = 0; i < COUNT_OF(with_profile); i++) {
        char line[200];
        snprintf(line, sizeof line, "plan --json --shape 8x8x8 --profile %s %s", "lavapipe",
                 with_profile[i][0]);
        assert_command_refused(line, with_profile[i][1]);
    }
}

/* The advice takes the place of the options that it names. */
static void advice_on_forms_gives_a_plan(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"--b-offsets", ""},
        {"--b-offsets --b-type u5", ""},
        {"--a-zeros", ""},
        {"--bits 8", ""},
        {"--expert-weights", ""},
        {"--experts-per-token 2", ""},
        {"--b-type u4", "--in-type s8"},
        {"--b-zeros", ""},
        {"--b-zeros --scale-block 128", "--in-type e4m3"},
        {"--b-zeros --b-type s8", ""},
        {"--scale-type f16 --in-type e4m3", ""},
        {"--in-type e4m3", "--scale-block 96"},
        {"--b-type s4", "--scale-block 8"},
        {"", "--batch"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char line[200];
        snprintf(line, sizeof line, "plan --profile lavapipe --shape 8x8x192 %s %s", cases[i][0],
                 cases[i][1]);
        begin_capture();
        const int status = run_command(line);
        const char *advice = advice_in(end_capture(), cases[i][0][0] ? "; use" : "did you mean");
        assert_int_equal(status, 2);
        snprintf(line, sizeof line, "--shape 8x8x192 %s %.*s", cases[i][0],
                 (int)strcspn(advice, "?"), advice);
        json_decref(plan_for("lavapipe", line));
    }
}

static void options_describe_layers_and_training(void **state)
{
    (void)state;
    const struct {
        const char *profile, *options, *form;
        int m, k;
        bool is_aligned, has_workspace;
    } cases[] = {
        {"lavapipe", "--mlp 32,64,4", "network 32-64-4", 480 * 270, 32, true, false},
        {"nvidia-hopper", "--mlp 7,64,4", "network 7-64-4", 1920 * 1080, 7, false, false},
        {"nvidia-hopper", "--mlp 8,9,4 --rows 50", "network 8-9-4", 50, 8, true, false},
        {"nvidia-hopper", "--conv 2x20x30x4,16x2x4x4 --stride 2x1 --padding 1",
         "2x4 convolution of 20x30x4, stride 2x1, padding 1", 2 * 11 * 29, 32, false, false},
        {"nvidia-hopper",
         "--shape 64x64x64 --activation-gradient --bias-gradient --activation gelu", "f32 out", 64,
         64, true, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_auto_t *report = plan_for(cases[i].profile, cases[i].options);
        assert_contains(member_text(report, "form"), cases[i].form);
        assert_int_equal(member_integer(report, "m"), cases[i].m);
        assert_int_equal(member_integer(report, "k"), cases[i].k);
        assert_int_equal(member_flag(report, "aligned"), cases[i].is_aligned);
        assert_int_equal(member_integer(report, "workspace_bytes") > 0, cases[i].has_workspace);
    }
}

static void families_can_be_left_out(void **state)
{
    (void)state;
    json_t *usual = plan_for("lavapipe", "--shape 1x512x512");
    json_t *other = plan_for("lavapipe", "--shape 1x512x512 --kernel auto:without=skinny");
    assert_string_equal(member_text(usual, "family"), "skinny");
    assert_string_not_equal(member_text(other, "family"), "skinny");
    json_decref(usual);
    json_decref(other);
}

/* It hides the drivers from this process for good, so it comes last. */
static void a_machine_with_no_driver_is_told_why(void **state)
{
    (void)state;
    setenv("VK_DRIVER_FILES", "no-such-driver.json", 1);
    unsetenv("VK_ADD_DRIVER_FILES");
    json_t *list = json_from("devices --json");
    for (size_t i = 0; i < count_of(list, "devices"); i++) {
        assert_string_not_equal(member_text(entry_of(list, "devices", i), "backend"), "vulkan");
    }
    const char *reason = member_text(entry_of(list, "unusable", 0), "reason");
    assert_string_not_equal(reason, "");
    assert_int_equal(run_command("devices"), 0);
    assert_contains(read_file("stdout"), reason);
    assert_command_refused("bench --device vulkan --json", reason);
    json_decref(list);
}

int main(int argc, char **argv)
{
    command_path = argv[argc - 1];
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_listed_profile_plans_and_its_kernel_can_be_forced),
        SCRATCH_TEST(the_kernel_is_that_of_packed_operands),
        SCRATCH_TEST(plan_explains_workspace_candidates_and_refusals),
        SCRATCH_TEST(plan_shows_what_the_defaults_of_the_api_give),
        SCRATCH_TEST(options_describe_scaled_and_grouped_products),
        SCRATCH_TEST(a_routed_product_runs_the_kernel_for_all_its_choices),
        SCRATCH_TEST(a_profile_saved_with_a_byte_order_mark_plans_the_same),
        SCRATCH_TEST(spirv_goes_into_a_new_folder),
        SCRATCH_TEST(bad_requests_exit_2_and_name_the_cause),
        SCRATCH_TEST(advice_on_forms_gives_a_plan),
        SCRATCH_TEST(options_describe_layers_and_training),
        SCRATCH_TEST(families_can_be_left_out),
        SCRATCH_TEST(a_machine_with_no_driver_is_told_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
