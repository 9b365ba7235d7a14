#include "inspect/profile.h"

#include "cli/host.h"
#include "cli/host_files.h"
#include "cli/options.h"
#include "files/input.h"

#include <string.h>

enum { MAX_PROFILE_BYTES = 1 << 20 };

const char *member_text(const json_t *object, const char *key)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : "";
}

double member_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

int64_t member_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool member_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

bool member_is(const json_t *object, const char *key, const char *value)
{
    return strcmp(member_text(object, key), value) == 0;
}

json_t *library_document(char *json)
{
    json_error_t error;
    json_t *document = json_loads(host_require(json), 0, &error);
    tg_free(json);
    if (document == NULL) {
        exit(CLI_FAIL("cannot read the library's JSON: %s", error.text));
    }
    return document;
}

json_t *profile_list_devices(void)
{
    char *json = NULL;
    tg_device_list(&json, NULL);
    return library_document(json);
}

json_t *profile_as_json(const tg_profile *profile)
{
    char *json = NULL;
    tg_profile_to_json(profile, &json, NULL);
    return library_document(json);
}

json_t *profile_of_device(const tg_device *device, const char *selector)
{
    json_t *profile = profile_as_json(tg_device_profile(device));
    const bool is_exact = selector != NULL && strchr(selector, ':') != NULL;
    json_object_set_new(profile, "selector", json_string(is_exact ? selector : ""));
    json_auto_t *list = is_exact ? NULL : profile_list_devices();
    FOR_EACH_IN (listed, list, "devices") {
        if (member_is(listed, "name", member_text(profile, "name")) &&
            member_is(listed, "driver", member_text(profile, "driver"))) {
            json_object_set(profile, "selector", json_object_get(listed, "selector"));
            break; /* Among devices that are alike, the library opens the first. */
        }
    }
    return profile;
}

json_t *schedule_as_json(const tg_schedule *schedule)
{
    char *json = NULL;
    tg_schedule_explain(schedule, &json, NULL);
    json_t *explanation = library_document(json);
    FOR_EACH_IN (entry, explanation, "dropped") {
        cli_say("%s is dropped, as it failed its self-check on this driver: %s",
                member_text(entry, "kernel"), member_text(entry, "reason"));
    }
    return explanation;
}

tg_flags member_shortcuts(const json_t *object)
{
    tg_flags shortcuts = 0;
    FOR_EACH_IN (name, object, "shortcuts") {
        shortcuts |= cli_shortcut_named(json_string_value(name));
    }
    return shortcuts;
}

kernel_precision precision_of_kernel(const json_t *kernel)
{
    const json_t *stated = json_object_get(kernel, "fp8_accumulator");
    return (kernel_precision){(int)member_integer(stated, "fraction_bits"),
                              member_integer(stated, "instruction_depth"),
                              member_integer(stated, "promotion_depth"), member_shortcuts(kernel)};
}

tg_status profile_schedule(const tg_profile *profile, const tg_problem *problem,
                           json_t **explanation, tg_error *error)
{
    tg_schedule *schedule = NULL;
    const tg_status status = tg_schedule_create(profile, problem, &schedule, error);
    if (explanation != NULL) {
        *explanation = status == TG_OK ? schedule_as_json(schedule) : NULL;
    }
    tg_schedule_destroy(schedule);
    return status;
}

tg_status profile_candidates(const tg_profile *profile, const tg_problem *problem, json_t **list,
                             tg_error *error)
{
    char *json = NULL;
    const tg_status status = tg_profile_list_candidates(profile, problem, &json, error);
    *list = status == TG_OK ? library_document(json) : NULL;
    return status;
}

cli_exit profile_load(const char *name_or_path, tg_profile **profile)
{
    if (tg_profile_from_name(name_or_path, profile, NULL) == TG_OK) {
        return CLI_SUCCESS;
    }
    const host_file file = host_file_at(name_or_path);
    if (file.kind == HOST_ABSENT) {
        return CLI_REFUSE("'%s' is not a built-in profile (see --list-profiles), and cannot be "
                          "opened as a file: %s",
                          name_or_path, strerror(file.error));
    }
    char *json = NULL;
    size_t size = 0;
    CLI_TRY(input_read(name_or_path, "a profile", MAX_PROFILE_BYTES, &json, &size));
    tg_error error = TG_ERROR_INIT;
    const tg_status status = tg_profile_from_json(json, size, profile, &error);
    free(json);
    return status == TG_OK ? CLI_SUCCESS : CLI_REFUSE("%s: %s", name_or_path, error.message);
}
