#include "inspect/tuning_file.h"

#include "cli/host.h"
#include "cli/host_files.h"
#include "files/input.h"
#include "files/output.h"
#include "inspect/packed.h"
#include "inspect/profile.h"

#include <string.h>

enum { TUNING_FORMAT = 1 };

static cli_exit read_tuning(const char *path, tg_tuning **tuning)
{
    char *json = NULL;
    size_t size = 0;
    CLI_TRY(input_read(path, "a tuning", TUNING_MAX_BYTES, &json, &size));
    tg_error error = TG_ERROR_INIT;
    const tg_status status = tg_tuning_from_json(json, size, tuning, &error);
    free(json);
    return status == TG_OK ? CLI_SUCCESS : CLI_REFUSE("%s: %s", path, error.message);
}

cli_exit tuning_file_load(const char *path, const tg_profile *profile, tg_tuning **tuning)
{
    *tuning = NULL;
    if (path == NULL) {
        return CLI_SUCCESS;
    }
    CLI_TRY(read_tuning(path, tuning));
    uint32_t usable = 0;
    uint32_t stale = 0;
    CLI_TRY_TG(tg_tuning_count(*tuning, profile, &usable, &stale, &error));
    if (stale > 0) {
        cli_say("%s: skipped %u of %u entries as stale: they are for another device, driver or "
                "revision of the kernels, or in a later version's form",
                path, stale, usable + stale);
    }
    return CLI_SUCCESS;
}

/* An empty file, as mktemp leaves, has no entries to lose. */
static cli_exit read_if_there(const char *path, tg_tuning **tuning)
{
    return host_file_at(path).size > 0 ? read_tuning(path, tuning) : CLI_SUCCESS;
}

/* Reading it then refuses all that is no tuning. */
static bool is_json(file_format format, text contents)
{
    (void)contents;
    return format == FORMAT_JSON;
}

cli_exit tuning_file_check(const char *path, tg_tuning **saved)
{
    if (output_is_stream(path)) {
        return CLI_REFUSE("%s: a tuning is merged into a file, so this cannot be a stream", path);
    }
    CLI_TRY(output_check(path, is_json));
    return read_if_there(path, saved);
}

static cli_exit write_tuning(const char *path, const tg_tuning *tuning)
{
    tg_error error = TG_ERROR_INIT;
    char *json = NULL;
    if (tg_tuning_to_json(tuning, &json, &error) != TG_OK) {
        return CLI_REFUSE("%s: %s", path, error.message);
    }
    const cli_exit status = output_write(path, (const text[]){text_of(json), text_of("\n")}, 2);
    tg_free(json);
    return status;
}

/* Runs on several devices may share a file. It is replaced at each write, so they lock its folder.
 */
cli_exit tuning_file_update(const char *path, tuning_edit *edit, void *context, tg_tuning **tuning)
{
    tg_tuning_destroy(*tuning);
    *tuning = NULL;
    const intptr_t lock = host_lock_folder_of(path);
    cli_exit status = read_if_there(path, tuning);
    status = status ? status : edit(context, tuning);
    status = status ? status : write_tuning(path, *tuning);
    host_unlock_folder(lock);
    return status;
}

cli_exit tuning_add(void *found, tg_tuning **tuning)
{
    tg_error error = TG_ERROR_INIT;
    tg_tuning *older = *tuning;
    const tg_status status = tg_tuning_merge(older, found, tuning, &error);
    tg_tuning_destroy(older);
    return cli_check(status, &error);
}

tg_status tuning_as_json(const tg_tuning *tuning, json_t **document, tg_error *error)
{
    char *json = NULL;
    const tg_status status = tg_tuning_to_json(tuning, &json, error);
    *document = status == TG_OK ? library_document(json) : NULL;
    return status;
}

tg_status tuning_of_entries(json_t *entries, tg_tuning **tuning, tg_error *error)
{
    json_auto_t *document = json_pack("{si so}", "format", TUNING_FORMAT, "entries", entries);
    char *json = host_require(json_dumps(document, JSON_COMPACT));
    const tg_status status = tg_tuning_from_json(json, strlen(json), tuning, error);
    free(json);
    return status;
}

tg_status tuning_of_usable_entry(json_t *entry, const tg_profile *profile, tg_tuning **tuning,
                                 tg_error *error)
{
    uint32_t usable = 0;
    uint32_t stale = 0;
    tg_status status = tuning_of_entries(json_pack("[O]", entry), tuning, error);
    status = status ? status : tg_tuning_count(*tuning, profile, &usable, &stale, error);
    if (usable == 0) {
        tg_tuning_destroy(*tuning);
        *tuning = NULL;
    }
    return status;
}

cli_exit tuning_kernel_for(const tg_tuning *tuning, const tg_profile *profile, tg_problem problem,
                           char kernel[TUNING_KERNEL_SIZE])
{
    problem.tuning = tuning;
    problem.kernel = NULL;
    json_auto_t *explanation = NULL;
    CLI_TRY_TG(profile_schedule(profile, &problem, &explanation, &error));
    const json_t *chosen = packed_interval(explanation, &problem);
    snprintf(kernel, TUNING_KERNEL_SIZE, "%s",
             member_flag(chosen, "tuned") ? member_text(chosen, "kernel") : "");
    return CLI_SUCCESS;
}
