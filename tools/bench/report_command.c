/* tilegemm report: the saved output of several benchmarks, as one. */
#include "bench/page.h"
#include "bench/results.h"
#include "bench/summary.h"
#include "cli/commands.h"
#include "files/input.h"
#include "files/output.h"
#include "inspect/profile.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_FILE_BYTES = 16 << 20 };

static const json_t *first_result(const json_t *run)
{
    return json_array_get(json_object_get(run, "results"), 0);
}

static bool is_sound_result(const json_t *result)
{
    const char *const numbers[] = {"m", "n", "k", "bytes", "seconds", "gflops"};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        const double value = member_number(result, numbers[i]);
        if (value < 1e-12 || value > 1e12) {
            return false;
        }
    }
    return member_text(result, "form")[0] != '\0' && member_text(result, "request")[0] != '\0';
}

static bool is_sound_run(const json_t *run)
{
    const json_t *results = json_object_get(run, "results");
    bool sound = json_array_size(results) > 0 && json_object_get(run, "device") != NULL;
    for (size_t i = 0; i < json_array_size(results); i++) {
        sound &= is_sound_result(json_array_get(results, i));
    }
    return sound;
}

static bool agree(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

static bool belong_together(const json_t *a, const json_t *b)
{
    const json_t *a_device = json_object_get(a, "device");
    const json_t *b_device = json_object_get(b, "device");
    const bool both_have_peers = json_object_get(a, "peer") && json_object_get(b, "peer");
    return agree(a_device, b_device, "name") && agree(a_device, b_device, "driver") &&
           agree(first_result(a), first_result(b), "form") &&
           (!both_have_peers || agree(a, b, "peer"));
}

/* A ceiling is the best that was seen in any run. */
static void raise_ceilings(json_t *group, const json_t *run)
{
    json_t *ceilings = json_object_get(group, "ceilings");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(run, "ceilings"), key, value)
    {
        if (json_number_value(value) > member_number(ceilings, key)) {
            json_object_set(ceilings, key, value);
        }
    }
}

/* A later timing of a product replaces an earlier one, which may be of older kernels. */
static bool add_results(json_t *results, const json_t *later)
{
    static const char *const keys[] = {"m", "n", "k", "layout", "request"};
    for (size_t i = json_array_size(results); i-- > 0;) {
        bool is_replaced = false;
        for (size_t j = 0; j < json_array_size(later) && !is_replaced; j++) {
            is_replaced = true;
            for (size_t key = 0; key < sizeof keys / sizeof *keys && is_replaced; key++) {
                is_replaced =
                    agree(json_array_get(results, i), json_array_get(later, j), keys[key]);
            }
        }
        if (is_replaced) {
            json_array_remove(results, i);
        }
    }
    return json_array_extend(results, (json_t *)later) == 0;
}

static cli_exit add_run(json_t *runs, json_t *run)
{
    size_t index = 0;
    while (index < json_array_size(runs) && !belong_together(json_array_get(runs, index), run)) {
        index++;
    }
    json_t *group = json_array_get(runs, index);
    raise_ceilings(group, run);
    const bool failed = group == NULL ? json_array_append(runs, run)
                                      : !add_results(json_object_get(group, "results"),
                                                     json_object_get(run, "results")) ||
                                            json_object_update_missing(group, run);
    return failed ? CLI_REFUSE("out of host memory") : CLI_SUCCESS;
}

static cli_exit add_runs(const char *path, text rest, json_t *runs)
{
    for (int number = 1;; number++) {
        text_skip(&rest, " \t\r\n");
        text_take(&rest, "\xEF\xBB\xBF"); /* The byte-order mark that some editors add. */
        if (text_size(rest) == 0) {
            return number > 1 ? CLI_SUCCESS : CLI_REFUSE("%s: holds no benchmark", path);
        }
        json_error_t error;
        json_t *run = json_loadb(rest.begin, text_size(rest), JSON_DISABLE_EOF_CHECK, &error);
        if (run == NULL) {
            return CLI_REFUSE("%s: document %d is not UTF-8 JSON: %s", path, number, error.text);
        }
        cli_exit status;
        if (is_sound_run(run)) {
            status = add_run(runs, run);
        } else {
            status = CLI_REFUSE("%s: document %d is not what 'bench --json' prints", path, number);
        }
        json_decref(run);
        CLI_TRY(status);
        rest.begin += error.position;
    }
}

static cli_exit report(const char *path, const char *page, json_t *runs)
{
    char *bytes = NULL;
    size_t size = 0;
    CLI_TRY(page ? output_check(page) : CLI_SUCCESS);
    CLI_TRY(input_read(path, "a file of benchmarks", MAX_FILE_BYTES, &bytes, &size));
    const cli_exit status = add_runs(path, (text){bytes, bytes + size}, runs);
    free(bytes);
    CLI_TRY(status);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        json_t *run = json_array_get(runs, i);
        if (!summary_add_shares(run, json_object_get(run, "results"))) {
            return CLI_REFUSE("out of host memory");
        }
        CLI_TRY(summary_add(run));
        printf("%s", i > 0 ? "\n" : "");
        results_print_heading(run, member_text(first_result(run), "form"));
        results_print(json_object_get(run, "results"));
        summary_print(run);
    }
    return page ? page_write(page, runs) : CLI_SUCCESS;
}

cli_exit report_command(int argc, char **argv)
{
    const char *path = NULL;
    const char *page = NULL;
    const cli_option options[] = {
        {"output", "FILE.html", "also write them as a page", cli_parse_text, (void *)&page, 'o'},
        {0},
    };
    const cli_syntax syntax = {
        "report FILE [-o FILE.html]",
        "Prints the benchmarks in FILE, which holds the output of one or more runs of\n"
        "'bench --json'. Those with the same device, form and peer are summed up together.",
        options, 1};
    CLI_TRY(cli_parse(&syntax, argc, argv, &path));
    json_t *runs = json_array();
    const cli_exit status = report(path, page, runs);
    json_decref(runs);
    return status;
}
