/* The report command, on invented benchmarks. */
#include "tools/bench/command_output.h"

#include <sys/resource.h>
#include <unistd.h>

#define RESULT(m, gflops, verified, peers)                                                         \
    "{\"m\": " #m ", \"n\": 100, \"k\": 100, \"layout\": \"nt\", \"bytes\": 80000, "               \
    "\"form\": \"<u>\", \"kernel\": \"<i>k</i>\", \"request\": \"auto\", \"seconds\": 1, "         \
    "\"gflops\": " #gflops ", \"verified\": " #verified ", \"peers\": [" peers "]}"
#define PATH(ratio) "{\"peer\": \"<u>\", \"seconds\": 1, \"gflops\": 5, \"ratio\": " #ratio "}"
#define RUN(name, more, results)                                                                   \
    "{\"device\": {\"name\": \"" name "\", \"driver\": \"1 & '2'\"}, " more                        \
    "\"results\": [" results "]}\r\n"
#define PEER "\"peer\": {\"name\": \"other\", \"version\": \"\\\"1\\\"\"}, "
#define SCRIPT "</title><script>alert(1)</script>"

/* clang-format off */
static const char runs[] =
    "\xEF\xBB\xBF"
    RUN(SCRIPT, "", RESULT(1, 1, true, ""))
    RUN("Second", "", RESULT(1, 7, true, ""))
    RUN(SCRIPT, PEER, RESULT(2, 4, true, PATH(9) "," PATH(8) "," PATH(null)))
    RUN(SCRIPT, PEER, RESULT(3, 16, true, PATH(0.5)) "," RESULT(4, 1000, false, PATH(null)));
/* clang-format on */

static void runs_are_grouped_and_only_verified_results_count(void **state)
{
    (void)state;
    write_file("runs.json", runs, strlen(runs));
    assert_int_equal(run_command("report runs.json"), 0);
    const char *table = read_file("stdout");
    assert_contains(table, "auto: 3 verified, with a geometric mean of 4.00 GFLOP/s, and 1 WRONG");
    assert_contains(table, "the 2 compared with other: 2.00x its speed, and 0.50x at worst, on "
                           "3x100x100 nt");
    assert_contains(table, "Measured with Tilegemm before 1.1, undated.");
    assert_contains(table, "auto: 1 verified, with a geometric mean of 7.00 GFLOP/s.");
}

static void text_in_the_page_stays_text(void **state)
{
    (void)state;
    write_file("runs.json", runs, strlen(runs));
    assert_int_equal(run_command("report runs.json -o page.html"), 0);
    const char *page = read_page();
    assert_contains(page, "</html>");
    assert_contains(page, "&#60;script&#62;alert(1)");
    assert_contains(page, "1 &#38; &#39;2&#39;");
    assert_contains(page, "<title>3×100×100: 16.00 GFLOP/s");
    assert_contains(page, "WRONG");
    const char *const absent[] = {"<script", "<i>", "<u>", "\"", "http", "nan", "inf", "1000.00 "};
    for (size_t i = 0; i < COUNT_OF(absent); i++) {
        assert_null(strstr(page, absent[i]));
    }
}

#define CEILINGS(gflops, bandwidth)                                                                \
    "\"ceilings\": {\"gflops\": " #gflops ", \"gigabytes_per_second\": " #bandwidth "}, "

/* With M = 100 a product does 25 operations for each byte, and with M = 10,000 far more. */
static void a_share_is_of_the_lower_of_the_best_ceilings(void **state)
{
    (void)state;
    const char two[] = RUN("a", CEILINGS(60, 1), RESULT(100, 10, true, ""))
        RUN("a", CEILINGS(55, 2), RESULT(10000, 45, true, ""));
    write_file("runs.json", two, strlen(two));
    assert_int_equal(run_command("report runs.json"), 0);
    assert_contains(read_file("stdout"), "60.0 GFLOP/s and 2.0 GB/s");
    assert_contains(read_file("stdout"), " 10.00      20% ");
    assert_contains(read_file("stdout"), " 45.00      75% ");
}

static void a_later_run_replaces_a_product_and_shows_its_baseline(void **state)
{
    (void)state;
    const char two[] = RUN("a", "", RESULT(1, 3, true, ""))
        RUN("a", "",
            RESULT(1, 5, true,
                   "], \"baseline\": {\"name\": \"<i>\", \"seconds\": 4, \"gflops\": 1.25, "
                   "\"ratio\": 4}, \"none\": ["));
    write_file("runs.json", two, strlen(two));
    assert_int_equal(run_command("report runs.json -o page.html"), 0);
    assert_contains(read_file("stdout"), "1 verified, with a geometric mean of 5.00");
    assert_contains(read_file("stdout"), "4.00x the speed of our <i>, and 0.25x its time");
    assert_contains(read_page(), "<td>&#60;i&#62;: 1.25<td>4.00×");
}

/* They differ in turn by size, by request and by device, and the second half replaces the first.
 * The limit on CPU time is no measurement: a quadratic loop would take a hundred times longer. */
static void many_results_take_linear_time(void **state)
{
    (void)state;
    enum { COUNT = 30000, CPU_SECONDS = 60 };
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_CPU, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS, usual.rlim_max}), 0);
    const char *const summaries[] = {"\n0: 30000 verified, with a geometric mean of 2.00",
                                     "\n29999: 1 verified, with a geometric mean of 2.00",
                                     "\n0: 1 verified, with a geometric mean of 2.00"};
    for (int kind = 0; kind < 3; kind++) {
        FILE *file = fopen("runs.json", "w");
        assert_non_null(file);
        for (int i = 0; i < 2 * COUNT; i++) {
            int varied[3] = {0};
            varied[kind] = i % COUNT;
            fprintf(
                file,
                "{\"device\":{\"name\":\"%d\"},\"results\":[{\"m\":%d,\"n\":1,\"k\":1,\"bytes\":1,"
                "\"form\":\"f\",\"request\":\"%d\",\"seconds\":1,\"gflops\":%d,\"verified\":true}]"
                "}",
                varied[2], varied[0] + 1, varied[1], 1 + (i / COUNT));
        }
        fclose(file);
        assert_int_equal(
            run_command(kind < 2 ? "report runs.json -o /dev/null" : "report runs.json"), 0);
        char end[128] = "";
        file = fopen("stdout", "r");
        assert_non_null(file);
        assert_true(fseek(file, 1 - (long)sizeof end, SEEK_END) == 0 &&
                    fread(end, sizeof end - 1, 1, file) == 1);
        fclose(file);
        assert_contains(end, summaries[kind]);
    }
    assert_int_equal(setrlimit(RLIMIT_CPU, &usual), 0);
}

static void other_files_are_refused_and_leave_no_page(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {" \n", "holds no benchmark"},
        {RUN("a", "", RESULT(1, 1, true, "")) "{\"device\": ", "document 2 is not UTF-8 JSON"},
        {RUN("a", "", ""), "document 1 is not what"},
        {RUN("a", "", RESULT(0, 1, true, "")), "document 1 is not what"},
        {RUN("a", "", RESULT(1, 1e300, true, "")), "document 1 is not what"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_file("runs.json", cases[i][0], strlen(cases[i][0]));
        assert_command_refused("report runs.json -o page.html", cases[i][1]);
    }
    assert_command_refused("report /dev/zero", "at most");
    assert_int_not_equal(access("page.html", F_OK), 0);
}

int main(int argc, char **argv)
{
    command_path = argv[argc - 1];
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(runs_are_grouped_and_only_verified_results_count),
        SCRATCH_TEST(text_in_the_page_stays_text),
        SCRATCH_TEST(a_share_is_of_the_lower_of_the_best_ceilings),
        SCRATCH_TEST(a_later_run_replaces_a_product_and_shows_its_baseline),
        SCRATCH_TEST(many_results_take_linear_time),
        SCRATCH_TEST(other_files_are_refused_and_leave_no_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
