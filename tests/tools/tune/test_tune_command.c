/* tune and --tuning through the built command, on the best device. No time is judged. */
#include "tools/bench/command_output.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* One that the planner does not choose, and that a driver compiles quickly. */
#define KERNEL "portable:tile=32x32x8,thread=4x4,stages=1,split-k=1"
#define TUNE "tune --device vulkan --kernel " KERNEL " "

static char **built_in_files; /* Ends with the command's path. */

static size_t count_entries(const char *path)
{
    json_t *document = json_load_file(path, 0, NULL);
    assert_non_null(document);
    const size_t count = count_of(document, "entries");
    json_decref(document);
    return count;
}

static void assert_runs_kernel(const char *arguments, bool expected)
{
    json_t *report = json_from(arguments);
    const json_t *result = count_of(report, "results") ? entry_of(report, "results", 0) : report;
    assert_int_equal(strcmp(member_text(result, "kernel"), KERNEL) == 0, expected);
    json_decref(report);
}

static void every_command_that_plans_uses_the_winner(void **state)
{
    (void)state;
    assert_runs_kernel(TUNE "--json --shape 8x16x24 -o t.json", true);
    assert_runs_kernel("plan --device vulkan --json --shape 8x16x24", false);
    assert_runs_kernel("plan --device vulkan --json --shape 8x16x24 --tuning t.json", true);
    assert_runs_kernel(
        "bench --device vulkan --json --rounds 1 --no-ceilings --shape 8x16x24 --tuning t.json",
        true);
    write_npy("a.npy", "<f2", 'C', "(8, 24)", NULL, sizeof(uint16_t[8][24]));
    write_npy("b.npy", "<f2", 'C', "(16, 24)", NULL, sizeof(uint16_t[16][24]));
    assert_runs_kernel(
        "matmul a.npy b.npy --transpose-b -o d.npy --device vulkan --json --tuning t.json", true);

    begin_capture();
    assert_runs_kernel("plan --json --shape 8x16x24 --tuning t.json --profile radv-rdna3", false);
    assert_contains(end_capture(), "skipped 1 of 1 entries as stale");
}

static void a_search_verifies_and_times_several_kernels(void **state)
{
    (void)state;
    json_t *report = json_from("tune --device vulkan --json --shape 4x32x512 --in-type s8 "
                               "--kernel skinny --budget 600 -o t.json");
    const json_t *result = entry_of(report, "results", 0);
    assert_true(count_of(result, "trials") > 1);
    for (size_t i = 0; i < count_of(result, "trials"); i++) {
        assert_string_equal(member_text(entry_of(result, "trials", i), "outcome"), "timed");
    }
    assert_contains(read_file("t.json"), member_text(result, "kernel"));
    json_decref(report);
}

static void runs_merge_and_resume(void **state)
{
    (void)state;
    write_file("t.json", "", 0);
    assert_int_equal(run_command(TUNE "--shape 8x16x24 --shape 8x24x24 -o t.json"), 0);
    assert_int_equal(run_command(TUNE "--shape 8x16x24 --shape 8x32x24 -o t.json"), 0);
    assert_int_equal(count_entries("t.json"), 3);
    json_t *report = json_from(TUNE "--json --shape 8x16x24 --shape 8x40x24 --tuning t.json "
                                    "-o t.json");
    assert_int_equal(count_of(report, "results"), 1);
    assert_int_equal(count_entries("t.json"), 4);
    json_decref(report);
}

static json_t *only_entry(json_t *document)
{
    assert_int_equal(count_of(document, "entries"), 1);
    return json_array_get(json_object_get(document, "entries"), 0);
}

/* Whatever the file says of its time, its kernel is timed again, and the faster one stays. */
static void assert_the_faster_stays(const char *options, double claimed_seconds)
{
    json_t *before = json_load_file("t.json", 0, NULL);
    json_object_set_new(only_entry(before), "seconds", json_real(claimed_seconds));
    assert_int_equal(json_dump_file(before, "t.json", 0), 0);
    char line[200];
    snprintf(line, sizeof line, "tune --device vulkan --json -o t.json %s", options);
    json_t *report = json_from(line);
    const json_t *result = entry_of(report, "results", 0);
    assert_int_equal(count_of(result, "trials"), 2);
    const json_t *challenger = entry_of(result, "trials", 0);
    const json_t *holder = entry_of(result, "trials", 1);
    assert_string_equal(member_text(holder, "kernel"), member_text(only_entry(before), "kernel"));

    const bool is_beaten =
        member_number(challenger, "seconds") * 1.02 < member_number(holder, "seconds");
    const char *faster = member_text(is_beaten ? challenger : holder, "kernel");
    json_t *after = json_load_file("t.json", 0, NULL);
    const json_t *last = entry_of(after, "entries", count_of(after, "entries") - 1);
    assert_string_equal(member_text(result, "kernel"), faster);
    assert_string_equal(member_text(last, "kernel"), faster);
    json_decref(after);
    json_decref(report);
    json_decref(before);
}

static void a_narrowed_search_never_replaces_a_faster_kernel(void **state)
{
    (void)state;
    json_t *plan = json_from("plan --device vulkan --json --shape 4x256x256 --kernel skinny");
    char skinny[200];
    snprintf(skinny, sizeof skinny, "--shape 4x256x256 --kernel %s", member_text(plan, "kernel"));
    json_decref(plan);
    assert_int_equal(run_command(TUNE "--shape 4x256x256 -o t.json"), 0);
    assert_the_faster_stays(skinny, 1e-12);

    char line[300];
    snprintf(line, sizeof line, "tune --device vulkan -o skinny.json %s", skinny);
    assert_int_equal(run_command(line), 0);
    const char *const rivals[] = {"--shape 4x256x256 --kernel " KERNEL,
                                  "--shape 3x256x256 --kernel " KERNEL}; /* It serves this M too. */
    for (size_t i = 0; i < COUNT_OF(rivals); i++) {
        write_contents("t.json", text_of(read_file("skinny.json")));
        assert_the_faster_stays(rivals[i], 1000);
    }
}

static void a_winner_that_plans_pass_over_is_said_to_need_forcing(void **state)
{
    (void)state;
    json_t *plan = json_from("plan --device vulkan --json --shape 4x256x256 --batch-invariant");
    const char *const kernels[] = {KERNEL, member_text(plan, "kernel")};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        char line[300];
        snprintf(line, sizeof line,
                 "tune --device vulkan --shape 4x256x256 --batch-invariant --kernel %s -o t.json",
                 kernels[i]);
        begin_capture();
        const int status = run_command(line);
        const bool needs_forcing = strstr(end_capture(), "forced with --kernel") != NULL;
        assert_int_equal(status, 0);
        json_t *tuned = json_from(
            "plan --device vulkan --json --shape 4x256x256 --batch-invariant --tuning t.json");
        assert_int_equal(needs_forcing, !member_flag(tuned, "tuned"));
        json_decref(tuned);
        unlink("t.json");
    }
    json_decref(plan);
}

/* Beside the file's one entry, as many for other devices as make `count`. */
static void fill_with_others(size_t count, const char *device)
{
    json_t *document = json_load_file("one.json", 0, NULL);
    json_t *other = json_deep_copy(only_entry(document));
    json_object_update_new(other,
                           json_pack("{ss ss ss}", "device", device, "driver", "", "kernel", "k"));
    for (size_t i = 1; i < count; i++) {
        json_object_set_new(other, "k", json_integer((json_int_t)i));
        json_array_append_new(json_object_get(document, "entries"), json_copy(other));
    }
    assert_int_equal(json_dump_file(document, "t.json", JSON_COMPACT), 0);
    json_decref(other);
    json_decref(document);
}

static void assert_refused_unsearched(const char *arguments, const char *cause)
{
    begin_capture();
    const int status = run_command(arguments);
    const char *said = end_capture();
    assert_contains(said, cause);
    assert_null(strstr(said, "(1 of"));
    assert_int_equal(status, 2);
}

static void a_full_file_is_refused_before_the_search(void **state)
{
    (void)state;
    assert_int_equal(run_command(TUNE "--shape 8x16x24 -o one.json"), 0);
    fill_with_others(8191, "other");
    assert_refused_unsearched(TUNE "--shape 8x24x24 --shape 8x32x24 -o t.json",
                              "no room for 8x32x24");
    assert_int_equal(run_command(TUNE "--shape 8x24x24 --shape 8x16x24 --shape 8x24x24 -o t.json"),
                     0);
    assert_int_equal(count_entries("t.json"), 8192);
    assert_refused_unsearched(TUNE "--shape 7x16x24 -o t.json", "at most 8192 entries");
    assert_refused_unsearched(TUNE "--shape 8x16x24 --layout nn -o t.json", "at most 8192 entries");

    char long_name[200];
    snprintf(long_name, sizeof long_name, "%199s", "");
    fill_with_others(8000, long_name); /* It passes 4 MiB once it is indented. */
    assert_refused_unsearched(TUNE "--shape 8x24x24 -o t.json", "t.json: is full");
}

static void a_search_takes_an_epilogue_and_integers_have_their_own_unit(void **state)
{
    (void)state;
    assert_int_equal(run_command("tune --kernel skinny --budget 0.001 --shape 8x16x24 --in-type s8 "
                                 "--c-type s32 --bias-type s32 "
                                 "--activation relu -o t.json"),
                     0);
    assert_contains(read_file("stdout"), " GOP/s, skinny:");
    assert_command_refused(TUNE "--shape 8x16x24 --in-type s8 --activation gelu -o t.json",
                           "activation");
    assert_command_refused(TUNE "--shape 8x16x24 --in-type s8 --in-type f16 -o t.json",
                           "only once");
}

static void layers_and_training_are_tuned(void **state)
{
    (void)state;
    const char *const products[] = {"--mlp 8,8,4 --rows 64", "--conv 1x8x8x8,8x3x3x8 --padding 1",
                                    "--shape 32x16x16 --bias-gradient"};
    for (size_t i = 0; i < COUNT_OF(products); i++) {
        json_auto_t *search = json_from(
            cli_format("tune --device vulkan --json --budget 0.001 -o t.json %s", products[i])
                .string);
        json_auto_t *plan = json_from(
            cli_format("plan --device vulkan --json --tuning t.json %s", products[i]).string);
        assert_true(member_flag(plan, "tuned"));
        assert_string_equal(member_text(plan, "kernel"),
                            member_text(entry_of(search, "results", 0), "kernel"));
    }
    assert_int_equal(count_entries("t.json"), COUNT_OF(products));
}

/* It cannot finish before the signal is sent, because its progress would overfill the pipe. */
static void an_interrupted_run_keeps_what_it_found(void **state)
{
    (void)state;
    enum { SHAPES = 2000 };
    FILE *table = fopen("shapes.csv", "w");
    assert_non_null(table);
    fputs("m,n,k\n", table);
    for (int m = 1; m <= SHAPES; m++) {
        fprintf(table, "%d,8,8\n", m);
    }
    fclose(table);

    int progress[2];
    assert_int_equal(pipe(progress), 0);
    const pid_t child = fork();
    if (child == 0) {
        signal(SIGTERM, SIG_DFL);
        dup2(progress[1], STDERR_FILENO);
        execl(command_path, "tilegemm", "tune", "--device", "vulkan", "--kernel", KERNEL,
              "--shapes", "shapes.csv", "-o", "t.json", (char *)NULL);
        _exit(1);
    }
    close(progress[1]);
    FILE *lines = fdopen(progress[0], "r");
    assert_non_null(lines);
    for (char line[512]; fgets(line, sizeof line, lines) != NULL;) {
        if (strstr(line, "(2 of") != NULL) {
            kill(child, SIGTERM);
        }
    }
    fclose(lines);
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    assert_true(count_entries("t.json") >= 2 && count_entries("t.json") < SHAPES);
    assert_int_equal(count_scratch_files(), 2);
}

static void bad_requests_are_refused_and_lose_nothing(void **state)
{
    (void)state;
    const char precious[] = "{\"format\": 1, \"entries\": [{\"m\": 1}]}";
    write_file("bad.json", precious, strlen(precious));
    const char *const cases[][2] = {
        {TUNE "--shape 8x8x8 -o bad.json", "bad.json: entry 1"},
        {"plan --shape 8x8x8 --tuning bad.json", "bad.json: entry 1"},
        {"bench --device vulkan --shape 8x8x8 --tuning missing.json", "missing.json: No such"},
        {"plan --shape 8x8x8 --tuning /dev/zero", "at most 4194304 bytes"},
        {TUNE "--shape 8x8x8", "-o is missing"},
        {TUNE "-o t.json", "--shape"},
        {TUNE "--suite cubes -o t.json", "must be squares"},
        {TUNE "--shape 8x8x8 -o nowhere/t.json", "cannot be written"},
        {TUNE "--shape 8x8x8 -o /dev/null", "stream"},
        {TUNE "--shape 8x8x8 --budget 0 -o t.json", "above 0"},
        {TUNE "--shape 8x8x8 --shape 0x8x8 -o t.json", "empty"},
        {TUNE "--shape 8x8x8 --shape 2000000000x2000000000x8 -o t.json", "too large"},
        {"tune --shape 8x8x8 --kernel nonesuch -o t.json", "nonesuch"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_command_refused(cases[i][0], cases[i][1]);
    }
    assert_string_equal(read_file("bad.json"), precious);
    assert_int_not_equal(access("t.json", F_OK), 0);
}

static void files_from_editors_and_the_built_in_ones_load(void **state)
{
    (void)state;
    const char saved[] = "\xEF\xBB\xBF{\r\n\t\"entries\": [],\r\n\t\"format\": 1\r\n}";
    write_file("t.json", saved, strlen(saved));
    assert_int_equal(run_command("plan --shape 8x8x8 --tuning t.json"), 0);
    for (char **path = built_in_files; *path != command_path; path++) {
        assert_int_equal(symlink(*path, "built-in.json"), 0);
        assert_int_equal(run_command("plan --shape 8x8x8 --tuning built-in.json"), 0);
        unlink("built-in.json");
    }
}

int main(int argc, char **argv)
{
    built_in_files = argv + 1;
    command_path = argv[argc - 1];
    if (!has_vulkan_device()) {
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_command_that_plans_uses_the_winner),
        SCRATCH_TEST(a_search_verifies_and_times_several_kernels),
        SCRATCH_TEST(runs_merge_and_resume),
        SCRATCH_TEST(a_narrowed_search_never_replaces_a_faster_kernel),
        SCRATCH_TEST(a_winner_that_plans_pass_over_is_said_to_need_forcing),
        SCRATCH_TEST(a_full_file_is_refused_before_the_search),
        SCRATCH_TEST(a_search_takes_an_epilogue_and_integers_have_their_own_unit),
        SCRATCH_TEST(layers_and_training_are_tuned),
        SCRATCH_TEST(an_interrupted_run_keeps_what_it_found),
        SCRATCH_TEST(bad_requests_are_refused_and_lose_nothing),
        SCRATCH_TEST(files_from_editors_and_the_built_in_ones_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
