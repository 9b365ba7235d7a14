#include "kit/record.h"

#include "bench/summary.h"
#include "conformance/case.h"
#include "files/output.h"
#include "inspect/profile.h"
#include "kit/summary.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum {
    LINE_SIZE = 2048,
    MOST_NOTED_FAILURES = 3 /* Of one family. summary.json has them all. */
};

/* ---- Lines --------------------------------------------------------------------------------- */

cli_text record_path(const kit_run *run, const char *name)
{
    return cli_format("%s/%s", run->setup.results, name);
}

json_t *without_paths(const char *words)
{
    char clean[LINE_SIZE] = "";
    while (*words != '\0') {
        const size_t length = strcspn(words, " '\"\n");
        const bool is_path = memchr(words, '/', length) != NULL;
        CLI_APPEND(clean, "%.*s%.1s", is_path ? 4 : (int)length, is_path ? "PATH" : words,
                   words + length);
        words += length + (words[length] != '\0');
    }
    for (char *at = clean; *at != '\0'; at++) {
        *at = isprint((unsigned char)*at) ? *at : '?';
    }
    return json_string(clean);
}

void record_line(const kit_run *run, bool is_problem, const char *line)
{
    const char *prefix = is_problem ? "PROBLEM: " : "";
    printf("%s%s\n", prefix, line);
    fprintf(run->notes, "%s%s\n", prefix, line);
    fflush(NULL);
    if (is_problem) {
        json_array_append_new(json_object_get(run->record, "problems"), without_paths(line));
        record_save(run);
    }
}

/* ---- What was found ------------------------------------------------------------------------ */

void record_failure(const kit_run *run, target *on, const char *kernel, outcome what,
                    standing penalty, const char *detail)
{
    family *own = family_of(on, kernel);
    own->hangs += what == OUTCOME_HUNG;
    own->faults += what == OUTCOME_FAULTED;
    json_array_append_new(json_object_get(on->record, "failures"),
                          json_pack("{ss ss ss so}", "step", run->step, "kernel", kernel, "outcome",
                                    outcome_name(what), "detail", without_paths(detail)));
    const bool is_of_kernels =
        strcmp(own->name, PLANNER_NAME) != 0 && strcmp(own->name, TRANSFER_NAME) != 0;
    if (is_of_kernels && penalty > own->standing) {
        own->standing = penalty;
        json_object_set_new(json_object_get(on->record, "left_out"), own->name,
                            json_string(outcome_name(what)));
    }
    if (what == OUTCOME_REFUSED && on->may_be_refused) {
        RECORD_NOTE(run, "%s: %s was refused, in %s", on->label, kernel, detail);
    } else if (own->failures++ < MOST_NOTED_FAILURES) {
        RECORD_PROBLEM(run, "%s: %s: %s, in %s", on->label, kernel, outcome_name(what), detail);
    }
}

void record_count(const target *on, const char *about, outcome what)
{
    json_t *counts = about ? json_object_get(json_object_get(on->record, "assumptions"), about)
                           : json_object_get(on->record, "cases");
    const char *name = outcome_name(what);
    json_object_set_new(counts, name, json_integer(member_integer(counts, name) + 1));
}

static void note_figure(const kit_run *run, const json_t *device, const json_t *figure)
{
    const json_t *rival = result_rival(figure);
    const json_t *other = rival ? rival : json_object_get(figure, "baseline");
    char ratio[NAME_SIZE] = "";
    if (member_number(other, "ratio") > 0) {
        CLI_APPEND(ratio, ", %.3fx %s%s", member_number(other, "ratio"), rival ? "" : "our ",
                   member_text(other, rival ? "peer" : "name"));
    }
    RECORD_NOTE(run, "[%s] %s %s, %s: %.4g TFLOP/s%s%s, %s", member_text(device, "measured_on"),
                member_text(device, "label"), result_shape(figure, "x").string,
                member_text(figure, "form"), member_number(figure, "gflops") * 1e-3, ratio,
                member_flag(figure, "verified") ? "" : ", WRONG", member_text(figure, "kernel"));
}

void record_figure(const kit_run *run, const target *on, json_t *result, json_t *peer)
{
    json_object_update_new(result,
                           json_pack("{ss ss sf sO*}", "measured_on", on->measured_on, "step",
                                     run->step, "at_seconds", jobs_clock(), "peer", peer));
    json_array_append(json_object_get(on->record, "figures"), result);
    note_figure(run, on->record, result);
    record_save(run);
}

/* ---- The files ----------------------------------------------------------------------------- */

void record_save(const kit_run *run)
{
    json_object_set_new(run->record, "seconds", json_real(jobs_clock()));
    json_t *tuning = json_load_file(record_path(run, "tuning.json").string, 0, NULL);
    if (tuning != NULL) {
        json_object_set_new(run->summary, "tuning", tuning);
    }
    char *json = json_dumps(run->summary, JSON_INDENT(1) | JSON_REAL_PRECISION(9));
    if (json == NULL || output_write(record_path(run, "summary.json").string,
                                     (const text[]){text_of(json), text_of("\n")}, 2) != 0) {
        json_array_append_new(json_object_get(run->record, "problems"),
                              json_string("summary.json could not always be written"));
    }
    free(json);
}

static cli_exit open_to_append(const kit_run *run, const char *name, FILE **file)
{
    const cli_text path = record_path(run, name);
    *file = fopen(path.string, "a");
    return *file ? CLI_SUCCESS : CLI_REFUSE("cannot write %s: %s", path.string, strerror(errno));
}

cli_exit record_begin(kit_run *run)
{
    const kit_setup *setup = &run->setup;
    const cli_text path = record_path(run, "summary.json");
    if (access(path.string, F_OK) == 0) {
        CLI_TRY(summary_read(path.string, &run->summary));
    } else {
        run->summary = json_pack("{si s[]}", "kit_summary", SUMMARY_FORMAT, "runs");
    }
    FILE *log = NULL;
    CLI_TRY(open_to_append(run, "log.txt", &log));
    jobs_begin(log);
    CLI_TRY(open_to_append(run, "summary.txt", &run->notes));
    CLI_TRY(open_to_append(run, "bench.jsonl", &run->benchmarks));

    char date[NAME_SIZE];
    struct tm parts;
    strftime(date, sizeof date, "%F", gmtime_r(&(time_t){time(NULL)}, &parts));
    struct utsname system;
    uname(&system);
    run->record =
        json_pack("{so ss so sI sb sb sb s[] s[] s[]}", "version", without_paths(setup->version),
                  "date", date, "linux",
                  json_sprintf("%.*s", (int)strspn(system.release, "0123456789."), system.release),
                  "cores", (json_int_t)setup->cores, "mock", setup->is_mock, "rebuilt",
                  setup->is_rebuilt, "finished", false, "problems", "unusable", "devices");
    json_array_append_new(json_object_get(run->summary, "runs"), run->record);
    RECORD_NOTE(run, "Tilegemm %s, %s", setup->version, date);
    if (setup->is_mock) {
        RECORD_NOTE(run, "The kit's command has been replaced, so every figure is a mock's.");
    }
    return CLI_SUCCESS;
}

static void note_counts(const kit_run *run, const char *title, json_t *counts)
{
    char line[LINE_SIZE] = "";
    for (outcome what = OUTCOME_COUNT; what-- > 0;) {
        const int64_t count = member_integer(counts, outcome_name(what));
        if (count > 0) {
            CLI_APPEND(line, "%s%" PRId64 " %s", line[0] ? ", " : "", count, outcome_name(what));
        }
    }
    RECORD_NOTE(run, "  %s: %s", title, line[0] ? line : "none tried");
}

static void note_device(const kit_run *run, const json_t *device)
{
    RECORD_NOTE(run, "%s, %s [%s]", member_text(device, "label"),
                member_text(json_object_get(device, "profile"), "name"),
                member_text(device, "measured_on"));
    note_counts(run, "cases", json_object_get(device, "cases"));
    json_t *left_out = json_object_get(device, "left_out");
    FOR_EACH_KEY (key, left_out) {
        RECORD_NOTE(run, "  left out %s: %s", key, member_text(left_out, key));
    }
    json_t *assumptions = json_object_get(device, "assumptions");
    FOR_EACH_KEY (key, assumptions) {
        note_counts(run, key, json_object_get(assumptions, key));
    }
    FOR_EACH_IN (figure, device, "figures") {
        if (!member_is(figure, "step", "bench") && !member_is(figure, "step", "inference")) {
            note_figure(run, device, figure);
        }
    }
}

cli_exit record_end(kit_run *run)
{
    RECORD_NOTE(run, "== In short");
    for (int i = 0; i < run->target_count; i++) {
        note_device(run, run->targets[i].record);
    }
    json_object_set_new(run->record, "finished", json_boolean(host_interruption() == 0));
    record_save(run);
    const size_t problems = json_array_size(json_object_get(run->record, "problems"));
    RECORD_NOTE(run, "%s after %.0f s, with %zu problems. summary.json is the file to send.",
                host_interruption() ? "Interrupted" : "Finished", jobs_clock(), problems);
    fclose(run->notes);
    fclose(run->benchmarks);
    json_decref(run->summary);
    return problems > 0 || host_interruption() ? CLI_FAILED : CLI_SUCCESS;
}
