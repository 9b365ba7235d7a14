/* report --compare, on invented benchmarks. */
#include "tools/bench/command_output.h"

#define TIMED(m, seconds, range, rounds, verified, more)                                           \
    "{\"m\": " #m ", \"n\": 9, \"k\": 9, \"layout\": \"nt\", \"bytes\": 9, \"form\": \"<u>\", "    \
    "\"kernel\": \"<i>\", \"request\": \"<u>\", \"gflops\": 1, \"seconds\": " #seconds ", "        \
    "\"min_seconds\": 0, \"max_seconds\": " #range ", \"rounds\": " #rounds ", " more              \
    "\"verified\": " #verified "}"
#define STEADY(m, seconds) TIMED(m, seconds, 0.1, 9, true, "")
#define RUN(name, driver, results)                                                                 \
    "{\"device\": {\"name\": \"" name "\", \"driver\": \"" driver "\"}, \"results\": [" results "]}"
#define DATED "\"version\": \"<i>2\", \"date\": \"2030-02-03T04:05:06Z\", "

static void write_runs(const char *older, const char *newer)
{
    write_file("old.json", older, strlen(older));
    write_file("new.json", newer, strlen(newer));
}

static int run_with_limit(const char *percent)
{
    begin_capture();
    const int status = run_command(
        cli_format("report --compare old.json new.json --fail-on-regression %s", percent).string);
    end_capture();
    return status;
}

static void only_a_change_beyond_both_spreads_is_called_one(void **state)
{
    (void)state;
    /* clang-format off */
    write_runs(RUN("<script>", "1",
                   STEADY(1, 4) "," STEADY(2, 4) "," STEADY(3, 4) "," TIMED(4, 4, 3, 9, true, "") ","
                   STEADY(5, 4) "," STEADY(6, 4) "," TIMED(7, 4, 0, 9, false, "") "," STEADY(8, 4)),
               RUN("<script>", "2", STEADY(1, 100))
               RUN("<script>", "2",
                   TIMED(1, 2, 0.1, 9, true, DATED) "," STEADY(2, 5) "," TIMED(3, 8, 5, 9, true, "") ","
                   STEADY(4, 2) "," TIMED(5, 1, 0, 1, true, "") "," TIMED(6, 1, 0, 9, false, "") ","
                   STEADY(7, 4) "," STEADY(9, 4)));
    /* clang-format on */
    const struct {
        const char *verdict;
        double ratio;
    } expected[] = {{"faster", 2},        {"slower", 0.8},       {"within spread", 0.5},
                    {"within spread", 2}, {"too few rounds", 4}, {"WRONG now", 0},
                    {"was WRONG", 0},     {"only in old", 0},    {"only in new", 0}};
    json_auto_t *comparison = json_from("report --compare old.json new.json --json -o page.html");
    const json_t *group = entry_of(comparison, "groups", 0);
    assert_int_equal(count_of(group, "products"), COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_string_equal(member_text(entry_of(group, "products", i), "verdict"),
                            expected[i].verdict);
        assert_true(member_number(entry_of(group, "products", i), "ratio") == expected[i].ratio);
    }

    assert_int_equal(run_command("report --compare old.json new.json"), 0);
    const char *const said[] = {
        "Old: old.json, from Tilegemm before 1.1, undated\n",
        "<i>2, 2030-02-03 04:05 UTC\n",
        "0.80x  slower\n",
        "Of 5 compared: 1 faster, 1 slower, 2 within spread. Geometric mean: 1.45x.",
        "Only in the old run: 1. Only in the new: 1.",
        "WRONG in the new run: 1.",
        "different drivers"};
    for (size_t i = 0; i < COUNT_OF(said); i++) {
        assert_contains(read_file("stdout"), said[i]);
    }

    const char *page = read_page();
    assert_contains(page, "&#60;script&#62;");
    assert_contains(page, "0.80×");
    assert_contains(page, "</html>");
    assert_true(!strstr(page, "<script") && !strstr(page, "<i>") && !strstr(page, "<u>"));
}

static void the_exit_status_shows_a_regression(void **state)
{
    (void)state;
    const struct {
        const char *newer, *percent;
        int status;
    } cases[] = {
        {RUN("a", "1", STEADY(1, 5)), "24", CLI_FAILED},
        {RUN("a", "1", STEADY(1, 5)), "26", CLI_SUCCESS},
        {RUN("a", "1", STEADY(1, 1)), "0", CLI_SUCCESS},
        {RUN("a", "1", TIMED(1, 5, 2, 9, true, "")), "0", CLI_SUCCESS},
        {RUN("a", "1", TIMED(1, 5, 0, 1, true, "")), "24", CLI_FAILED},
        {RUN("a", "1", STEADY(1, 4) "," TIMED(2, 1, 0, 9, false, "")), "24", CLI_FAILED},
        {RUN("a", "1", STEADY(2, 4)), "24", CLI_REFUSED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_runs(RUN("a", "1", STEADY(1, 4)), cases[i].newer);
        assert_int_equal(run_with_limit(cases[i].percent), cases[i].status);
    }
}

static void devices_are_matched_by_name_unless_each_file_has_one(void **state)
{
    (void)state;
    write_runs(RUN("a", "1", STEADY(1, 4)), RUN("b", "1", STEADY(1, 2)));
    assert_int_equal(run_with_limit("0"), CLI_SUCCESS);
    assert_contains(read_file("stdout"), "2.00x  faster");
    assert_contains(read_file("stdout"), "The runs are of different devices.");

    /* Two cards that are alike, of which only the first has slowed. */
    write_runs("{\"devices\": [" RUN("a", "1", STEADY(1, 4)) "," RUN("a", "1", STEADY(1, 8)) "]}",
               "{\"devices\": [" RUN("b", "1", STEADY(1, 1)) "," RUN(
                   "a", "1", STEADY(1, 8)) "," RUN("a", "1", STEADY(1, 8)) "]}");
    assert_int_equal(run_with_limit("50"), CLI_FAILED);
    assert_contains(read_file("stdout"), "0 faster, 1 slower, 1 within spread");
    assert_contains(read_file("stdout"), "Only in the new: 1.");
}

static const char *saved_by_1_0;

static void a_file_of_version_1_0_opens(void **state)
{
    (void)state;
    json_auto_t *saved = json_load_file(saved_by_1_0, 0, NULL);
    assert_int_equal(json_dump_file(saved, "old.json", 0), 0);
    assert_int_equal(run_command("report old.json"), 0);
    assert_contains(read_file("stdout"), "auto: 1 verified");
    assert_int_equal(run_command("report --compare old.json old.json --fail-on-regression 0"), 0);
    assert_contains(read_file("stdout"), "1.00x  within spread");
}

static void bad_requests_name_the_cause(void **state)
{
    (void)state;
    write_runs(RUN("a", "1", STEADY(1, 4)), "{}");
    const char *const cases[][2] = {
        {"report old.json old.json", "use --compare"},
        {"report --compare old.json", "needs two files"},
        {"report old.json --fail-on-regression 5", "needs --compare"},
        {"report --compare old.json old.json --fail-on-regression -5", "0 or more"},
        {"report --compare old.json new.json", "new.json: document 1 is not"},
        {"report --compare old.json new.json -o new.json", "new.json"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_command_refused(cases[i][0], cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    command_path = argv[argc - 1];
    saved_by_1_0 = argv[1];
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_file_of_version_1_0_opens),
        SCRATCH_TEST(only_a_change_beyond_both_spreads_is_called_one),
        SCRATCH_TEST(the_exit_status_shows_a_regression),
        SCRATCH_TEST(devices_are_matched_by_name_unless_each_file_has_one),
        SCRATCH_TEST(bad_requests_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
