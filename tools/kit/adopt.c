/* tilegemm-adopt: takes a kit's summary into the repository, as profiles, tunings and tables. It
 * writes nothing until all of it has been read. */
#include "cli/host.h"
#include "cli/options.h"
#include "files/input.h"
#include "files/output.h"
#include "inspect/profile.h"
#include "inspect/tuning_file.h"
#include "kit/summary.h"
#include "kit/table.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_DEVICES = 32, STEM_SIZE = 96, MAX_PAGE_BYTES = 4 << 20 };

typedef struct adopted_device {
    measured_device measured;
    char stem[STEM_SIZE]; /* Of its files' names. */
    char *profile_json;
    tg_tuning *tuning; /* NULL if it has no entry to keep. */
    tg_tuning *merged; /* With those of the checkout. */
} adopted_device;

typedef struct adoption {
    const char *path, *root;
    json_t *summary;
    adopted_device devices[MAX_DEVICES];
    int count;
    char *page;
} adoption;

/* ---- Reading ------------------------------------------------------------------------------- */

/* Such as "cuda-nvidia-h100-80gb-hbm3". */
static void name_files(const json_t *profile, char stem[STEM_SIZE])
{
    char words[STEM_SIZE];
    snprintf(words, sizeof words, "%s %s", member_text(profile, "backend"),
             member_text(profile, "name"));
    size_t length = 0;
    for (const char *at = words; *at != '\0'; at++) {
        if (isalnum((unsigned char)*at)) {
            if (length > 0 && !isalnum((unsigned char)at[-1])) {
                stem[length++] = '-';
            }
            stem[length++] = (char)tolower((unsigned char)*at);
        }
    }
    stem[length] = '\0';
}

static cli_exit add_record(adoption *work, const json_t *run, const json_t *record)
{
    const json_t *profile = json_object_get(record, "profile");
    /* It is a GPU only if nothing in the summary says otherwise. */
    const char *measured_on =
        summary_measured_on(member_flag(run, "mock"), profile, member_text(record, "measured_on"));
    char stem[STEM_SIZE];
    name_files(profile, stem);
    adopted_device *device = work->devices;
    while (device < work->devices + work->count &&
           (strcmp(device->stem, stem) != 0 ||
            strcmp(device->measured.measured_on, measured_on) != 0)) {
        device++;
    }
    if (device == work->devices + MAX_DEVICES) {
        return CLI_REFUSE("%s: has more than %d devices", work->path, MAX_DEVICES);
    }
    if (device == work->devices + work->count) {
        work->count++;
        memcpy(device->stem, stem, sizeof stem);
        device->measured = (measured_device){
            .measured_on = measured_on, .rows = json_object(), .left_out = json_object()};
    } else if (!member_is(run, "version", member_text(device->measured.run, "version"))) {
        return CLI_REFUSE("%s: its runs are of different versions; run the kit into a new folder",
                          work->path);
    }
    device->measured.run = run;
    device->measured.profile = profile;
    table_add_rows(&device->measured, record);
    if (json_object_get(record, "variant") == NULL) {
        json_object_update(device->measured.left_out, json_object_get(record, "left_out"));
    }
    return CLI_SUCCESS;
}

static cli_exit add_runs(adoption *work)
{
    int number = 0;
    FOR_EACH_IN (run, work->summary, "runs") {
        number++;
        if (member_flag(run, "rebuilt")) {
            cli_say("run %d is left out: its kernels had been rebuilt, so they are not ours",
                    number);
            continue;
        }
        FOR_EACH_IN (record, run, "devices") {
            CLI_TRY(add_record(work, run, record));
        }
    }
    return CLI_SUCCESS;
}

static bool is_gpu(const adopted_device *device)
{
    return strcmp(device->measured.measured_on, MEASURED_ON_GPU) == 0;
}

/* The library reads it, and so keeps only the members that it knows. */
static cli_exit read_profile(const adoption *work, adopted_device *device, tg_profile **profile)
{
    json_auto_t *copy = json_deep_copy(device->measured.profile);
    json_object_set_new(
        copy, "origin",
        json_sprintf("read from the driver by the GPU kit, on %.10s; the rates are assumed",
                     member_text(device->measured.run, "date")));
    char *json = json_dumps(copy, 0);
    tg_error error = TG_ERROR_INIT;
    const bool is_read = json &&
                         tg_profile_from_json(json, strlen(json), profile, &error) == TG_OK &&
                         tg_profile_to_json(*profile, &device->profile_json, &error) == TG_OK;
    free(json);
    return is_read
               ? CLI_SUCCESS
               : CLI_REFUSE("%s: a device's profile is malformed: %s", work->path, error.message);
}

/* A built-in entry applies whatever its revision, so one of other kernels must not get in. */
static cli_exit read_tuning(const adoption *work, adopted_device *device, const tg_profile *profile)
{
    const measured_device *measured = &device->measured;
    int stale = 0;
    FOR_EACH_IN (entry, json_object_get(work->summary, "tuning"), "entries") {
        const char *kernel = member_text(entry, "kernel");
        if (!member_is(entry, "device", tg_profile_name(profile)) ||
            !member_is(entry, "backend", member_text(measured->profile, "backend")) ||
            json_object_getn(measured->left_out, kernel, strcspn(kernel, ":")) != NULL) {
            continue;
        }
        tg_error error = TG_ERROR_INIT;
        tg_tuning *usable = NULL;
        if (tuning_of_usable_entry(entry, profile, &usable, &error) != TG_OK) {
            return CLI_REFUSE("%s: its tuning is malformed: %s", work->path, error.message);
        }
        stale += usable == NULL;
        const cli_exit status = usable ? tuning_add(usable, &device->tuning) : CLI_SUCCESS;
        tg_tuning_destroy(usable);
        CLI_TRY(status);
    }
    if (stale > 0) {
        cli_say(
            "%s: left out %d tuned entries, which are of other kernels than this checkout's, or of "
            "another driver",
            device->stem, stale);
    }
    return CLI_SUCCESS;
}

static cli_exit prepare(adoption *work, adopted_device *device)
{
    tg_profile *profile = NULL;
    cli_exit status = read_profile(work, device, &profile);
    status = status ? status : read_tuning(work, device, profile);
    tg_profile_destroy(profile);
    CLI_TRY(status);
    return json_object_size(device->measured.rows) > 0 ? table_place(&work->page, &device->measured)
                                                       : CLI_SUCCESS;
}

/* ---- Writing ------------------------------------------------------------------------------- */

static cli_exit write_file(cli_text path, const char *contents, const char *ending)
{
    CLI_TRY(output_write(path.string, (const text[]){text_of(contents), text_of(ending)}, 2));
    printf("Wrote %s\n", path.string);
    return CLI_SUCCESS;
}

static cli_exit write_device(const adoption *work, adopted_device *device)
{
    CLI_TRY(write_file(cli_format("%s/profiles/%s.json", work->root, device->stem),
                       device->profile_json, "\n"));
    if (device->tuning != NULL) {
        const cli_text path = cli_format("%s/tunings/%s.json", work->root, device->stem);
        mkdir(cli_format("%s/tunings", work->root).string, 0777); /* The merge reports a failure. */
        CLI_TRY(tuning_file_update(path.string, tuning_add, device->tuning, &device->merged));
        printf("Wrote %s\n", path.string);
    }
    return CLI_SUCCESS;
}

/* A mock's tuned entries could not be told from a GPU's, so one mock spoils the summary. */
static cli_exit adopt(adoption *work)
{
    CLI_TRY(summary_read(work->path, &work->summary));
    CLI_TRY(add_runs(work));
    adopted_device *end = work->devices + work->count;
    bool has_gpu = false;
    bool has_mock = false;
    for (const adopted_device *device = work->devices; device < end; device++) {
        has_gpu |= is_gpu(device);
        has_mock |= strcmp(device->measured.measured_on, "mock") == 0;
        if (!is_gpu(device)) {
            table_write(stdout, &device->measured);
        }
    }
    if (has_mock || !has_gpu) {
        return CLI_REFUSE("%s: %s, so nothing was written", work->path,
                          has_mock ? "a mock stood in for the command" : "no GPU was measured");
    }
    const cli_text page = cli_format("%s/docs/performance.md", work->root);
    CLI_TRY(input_read(page.string, "a page", MAX_PAGE_BYTES, &work->page, &(size_t){0}));
    for (adopted_device *device = work->devices; device < end; device++) {
        CLI_TRY(is_gpu(device) ? prepare(work, device) : CLI_SUCCESS);
    }
    for (adopted_device *device = work->devices; device < end; device++) {
        CLI_TRY(is_gpu(device) ? write_device(work, device) : CLI_SUCCESS);
    }
    return write_file(page, work->page, "");
}

int main(int argc, char **argv)
{
    static adoption work = {.root = "."}; /* What it holds lasts as long as the process. */
    const cli_option options[] = {{"root", "DIR",
                                   "the checkout to write into (default: this folder)",
                                   cli_parse_text, (void *)&work.root, 0},
                                  {0}};
    const cli_syntax syntax = {
        "adopt SUMMARY.json",
        "Writes a profile, a tuning and a table for each GPU in a kit's summary.", options, 1};
    host_require_json_memory();
    CLI_TRY(cli_parse(&syntax, argc, argv, &work.path));
    return (int)adopt(&work);
}
