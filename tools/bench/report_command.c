/* tilegemm report: the saved output of several benchmarks, as one. */
#include "bench/page.h"
#include "bench/summary.h"
#include "bench/table.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "files/input.h"
#include "files/output.h"
#include "inspect/description.h"
#include "inspect/profile.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_FILE_BYTES = 16 << 20 };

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

static bool is_sound(const json_t *document)
{
    FOR_EACH_IN (result, document, "results") {
        if (!is_sound_result(result)) {
            return false;
        }
    }
    return json_array_size(json_object_get(document, "results")) > 0 &&
           json_object_get(document, "device") != NULL;
}

/* Results are sorted into runs by hashing, so that the time stays linear in the file's size. Each
 * run first keeps them in "timings", by product, with the number of the document they are from. */
typedef struct grouping {
    json_t *runs;
    json_t *index; /* By device, form and peer. The peer null leads to the form's first run. */
} grouping;

/* The object that `table` holds for a JSON value, which this takes over; empty if it is new. */
static json_t *slot_for(json_t *table, json_t *key)
{
    char *name = json_dumps(key, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    if (json_object_get(table, name) == NULL) {
        json_object_set_new(table, name, json_object());
    }
    json_t *slot = json_object_get(table, name);
    free(name);
    json_decref(key);
    return slot;
}

/* A run with no peer joins the first of its form, and the first peer joins a run that has none. */
static json_t *find_run(grouping *groups, json_t *by_peer, const json_t *document,
                        const json_t *result)
{
    json_t *other = json_object_get(document, "peer");
    json_t *first = slot_for(by_peer, json_null());
    json_t *own = other != NULL ? slot_for(by_peer, json_incref(other)) : first;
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
        slot_for(json_object_get(run, "timings"),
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
    json_t *by_form = slot_for(groups->index, json_pack("[ss]", member_text(device, "name"),
                                                        member_text(device, "driver")));
    FOR_EACH_IN (result, document, "results") {
        json_t *by_peer = slot_for(by_form, json_incref(json_object_get(result, "form")));
        json_t *run = find_run(groups, by_peer, document, result);
        raise_ceilings(run, document, result);
        add_timing(run, result, number);
    }
}

static cli_exit add_documents(const char *path, text rest, grouping *groups)
{
    for (int number = 1;; number++) {
        text_skip(&rest, " \t\r\n");
        text_take(&rest, BYTE_ORDER_MARK);
        if (text_size(rest) == 0) {
            return number > 1 ? CLI_SUCCESS : CLI_REFUSE("%s: holds no benchmark", path);
        }
        json_error_t error;
        json_auto_t *document =
            json_loadb(rest.begin, text_size(rest), JSON_DISABLE_EOF_CHECK, &error);
        if (document == NULL) {
            return CLI_REFUSE("%s: document %d is not UTF-8 JSON: %s", path, number, error.text);
        }
        if (!is_sound(document)) {
            return CLI_REFUSE("%s: document %d is not what 'bench --json' prints", path, number);
        }
        add_document(groups, document, number);
        rest.begin += error.position;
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

static cli_exit report(const char *input, const char *page, grouping *groups)
{
    char *bytes = NULL;
    size_t size = 0;
    CLI_TRY(output_check_apart(page, input));
    CLI_TRY(page ? output_check(page, NULL) : CLI_SUCCESS);
    CLI_TRY(input_read(input, "a file of benchmarks", MAX_FILE_BYTES, &bytes, &size));
    const cli_exit status = add_documents(input, (text){bytes, bytes + size}, groups);
    free(bytes);
    CLI_TRY(status);
    const bool prints_table = !output_is_stdout(page);
    for (size_t i = 0; i < json_array_size(groups->runs); i++) {
        json_t *run = json_array_get(groups->runs, i);
        CLI_TRY(sum_up(run));
        if (prints_table) {
            table_print_heading(run, i == 0);
            table_print_results(json_object_get(run, "results"));
            table_print_summary(run);
        }
    }
    return page ? page_write(page, groups->runs) : CLI_SUCCESS;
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
    grouping groups = {json_array(), json_object()};
    const cli_exit status = report(path, page, &groups);
    json_decref(groups.runs);
    json_decref(groups.index);
    return status;
}
