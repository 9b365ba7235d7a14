/* tilegemm report: the saved output of several benchmarks as one, or of two side by side. */
#include "bench/comparison.h"
#include "bench/page.h"
#include "bench/saved.h"
#include "bench/summary.h"
#include "bench/table.h"
#include "cli/commands.h"
#include "cli/host.h"
#include "cli/options.h"
#include "files/output.h"
#include "inspect/description.h"
#include "inspect/profile.h"

#include <stdlib.h>

/* Results are sorted into runs by hashing, so that the time stays linear in the file's size. Each
 * run first keeps them in "timings", by product, with the number of the document they are from. */
typedef struct grouping {
    json_t *runs;
    json_t *index; /* By device, form and peer. The peer null leads to the form's first run. */
} grouping;

/* A run with no peer joins the first of its form, and the first peer joins a run that has none. */
static json_t *find_run(grouping *groups, json_t *by_peer, const json_t *document,
                        const json_t *result)
{
    json_t *other = json_object_get(document, "peer");
    json_t *first = saved_slot(by_peer, json_null());
    json_t *own = other != NULL ? saved_slot(by_peer, json_incref(other)) : first;
    json_t *run = json_object_get(own, "run");
    if (run == NULL && json_object_get(json_object_get(first, "run"), "peer") == NULL) {
        run = json_object_get(first, "run");
    }
    if (run == NULL) {
        const tg_type type = tg_type_from_name(member_text(result, "in_type"));
        run = json_pack("{sO sO ss s{} s{} s[]}", "device", json_object_get(document, "device"),
                        "form", json_object_get(result, "form"), "unit", describe_speed_unit(type),
                        "ceilings", "timings", "results");
        json_array_append_new(groups->runs, run);
    }
    json_object_set(own, "run", run);
    json_object_update_missing(first, own);
    json_object_set(run, "peer", other);
    return run;
}

/* A ceiling is the best that was seen in any document. */
static void raise_ceilings(json_t *run, const json_t *document, const json_t *result)
{
    const json_t *seen = json_object_get(document, "ceilings");
    const json_t *by_type = json_object_get(seen, "by_type");
    const char *const keys[] = {"gflops", "gigabytes_per_second"};
    const double values[] = {by_type ? member_number(by_type, member_text(result, "in_type"))
                                     : member_number(seen, keys[0]),
                             member_number(seen, keys[1])};
    json_t *ceilings = json_object_get(run, "ceilings");
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        if (values[i] > member_number(ceilings, keys[i])) {
            json_object_set_new(ceilings, keys[i], json_real(values[i]));
        }
    }
}

/* A later document's timings of a product replace the earlier, which may be of older kernels. */
static void add_timing(json_t *run, json_t *result, int number)
{
    json_t *latest =
        saved_slot(json_object_get(run, "timings"),
                   json_pack("[fffss]", member_number(result, "m"), member_number(result, "n"),
                             member_number(result, "k"), member_text(result, "layout"),
                             member_text(result, "request")));
    if (member_number(latest, "document") != number) {
        json_object_update_new(latest, json_pack("{si s[]}", "document", number, "results"));
    }
    json_array_append(json_object_get(latest, "results"), result);
}

static void add_document(grouping *groups, const json_t *document, int number)
{
    const json_t *device = json_object_get(document, "device");
    json_t *by_form = saved_slot(groups->index, json_pack("[ssf]", member_text(device, "name"),
                                                          member_text(device, "driver"),
                                                          member_number(document, "twin")));
    FOR_EACH_IN (result, document, "results") {
        json_t *by_peer = saved_slot(by_form, json_incref(json_object_get(result, "form")));
        json_t *run = find_run(groups, by_peer, document, result);
        raise_ceilings(run, document, result);
        add_timing(run, result, number);
    }
}

static cli_exit sum_up(json_t *run)
{
    json_t *timings = json_object_get(run, "timings");
    FOR_EACH_KEY (product, timings) {
        summary_take_results(run, json_object_get(json_object_get(timings, product), "results"));
    }
    return summary_add(run);
}

typedef struct report_request {
    const char **paths;
    int path_count;
    const char *page;
    bool compares, json;
    float most_percent; /* Of a slowdown. Below 0: there is no limit. */
} report_request;

static cli_exit report(const report_request *asked)
{
    json_auto_t *saved = NULL;
    json_auto_t *runs = json_array();
    json_auto_t *index = json_object();
    CLI_TRY(saved_load(asked->paths[0], &saved));
    int number = 0;
    FOR_EACH_IN (document, saved, "documents") {
        add_document(&(grouping){runs, index}, document, ++number);
    }
    const bool prints_table = !output_is_stdout(asked->page);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        json_t *run = json_array_get(runs, i);
        CLI_TRY(sum_up(run));
        if (prints_table) {
            table_print_heading(run, i == 0);
            table_print_results(json_object_get(run, "results"));
            table_print_summary(run);
        }
    }
    return asked->page ? page_write(asked->page, runs) : CLI_SUCCESS;
}

static cli_exit compare(const report_request *asked)
{
    json_auto_t *older = NULL;
    json_auto_t *newer = NULL;
    CLI_TRY(saved_load(asked->paths[0], &older));
    CLI_TRY(saved_load(asked->paths[1], &newer));
    json_auto_t *comparison = comparison_make(older, newer, asked->most_percent);
    if (asked->json) {
        CLI_TRY(cli_print_json(json_incref(comparison)));
    } else if (!output_is_stdout(asked->page)) {
        table_print_comparison(comparison);
    }
    CLI_TRY(asked->page ? page_write_comparison(asked->page, comparison) : CLI_SUCCESS);
    if (asked->most_percent < 0) {
        return CLI_SUCCESS;
    }
    const double wrong = member_number(comparison, "wrong");
    const double regressions = member_number(comparison, "regressions");
    if (wrong + regressions > 0) {
        return CLI_FAIL("%s fails: %.0f slower by over %g%%, and %.0f wrong", asked->paths[1],
                        regressions, (double)asked->most_percent, wrong);
    }
    return member_number(comparison, "compared") > 0
               ? CLI_SUCCESS
               : CLI_REFUSE("no product could be compared, so a regression would go unseen");
}

static cli_exit parse_percent(const char *option, const char *word, void *target)
{
    CLI_TRY(cli_parse_float(option, word, target));
    return *(float *)target >= 0 ? CLI_SUCCESS
                                 : CLI_REFUSE("--%s is %s, but must be 0 or more", option, word);
}

static cli_exit check_request(const report_request *asked)
{
    if (asked->compares && asked->path_count != 2) {
        return CLI_REFUSE("--compare needs two files, the old run and then the new");
    }
    if (!asked->compares && asked->path_count > 1) {
        return CLI_REFUSE("report sums up one file, which may hold many runs; to compare two "
                          "files, use --compare");
    }
    if (!asked->compares && (asked->json || asked->most_percent >= 0)) {
        return CLI_REFUSE("--%s needs --compare", asked->json ? "json" : "fail-on-regression");
    }
    if (asked->json && output_is_stdout(asked->page)) {
        return CLI_REFUSE("%s: is stdout, where the JSON goes; write to another file", asked->page);
    }
    for (int i = 0; i < asked->path_count; i++) {
        CLI_TRY(output_check_apart(asked->page, asked->paths[i]));
    }
    return asked->page ? output_check(asked->page, NULL) : CLI_SUCCESS;
}

cli_exit report_command(int argc, char **argv)
{
    report_request asked = {(const char **)host_allocate((size_t)argc, sizeof *asked.paths),
                            .most_percent = -1};
    const cli_option options[] = {
        {"output", "FILE.html", "also write them as a page", cli_parse_text, (void *)&asked.page,
         'o'},
        {"compare", NULL, "compare two files, product by product", cli_parse_flag, &asked.compares,
         0},
        {"fail-on-regression", "PERCENT",
         "exit with 1 if a new result is wrong, or takes over so much longer", parse_percent,
         &asked.most_percent, 0},
        {"json", NULL, "print the comparison as one JSON document", cli_parse_flag, &asked.json, 0},
        {0},
    };
    const cli_syntax syntax = {
        "report FILE | --compare OLD NEW [OPTIONS]",
        "Prints the benchmarks in FILE, which holds the output of one or more runs of\n"
        "'bench --json'. Those with the same device, form and peer are summed up together.",
        options, 1};
    cli_exit status = cli_parse_many(&syntax, argc, argv, asked.paths, &asked.path_count);
    status = status ? status : check_request(&asked);
    status = status ? status : (asked.compares ? compare : report)(&asked);
    free((void *)asked.paths);
    return status;
}
