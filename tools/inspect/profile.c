#include "inspect/profile.h"

#include "files/input.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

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

bool member_flag(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    return json_is_true(member);
}

cli_exit profile_list_devices(json_t **list)
{
    tg_error error = TG_ERROR_INIT;
    char *json = NULL;
    CLI_TRY(cli_check(tg_device_list(&json, &error), &error));
    return cli_adopt_json(json, list);
}

cli_exit profile_as_json(const tg_profile *profile, json_t **document)
{
    tg_error error = TG_ERROR_INIT;
    char *json = NULL;
    CLI_TRY(cli_check(tg_profile_to_json(profile, &json, &error), &error));
    return cli_adopt_json(json, document);
}

/* Among devices that are alike, the library opens the first. */
static const char *find_selector(const json_t *list, const json_t *profile)
{
    const json_t *devices = json_object_get(list, "devices");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *listed = json_array_get(devices, i);
        if (strcmp(member_text(listed, "name"), member_text(profile, "name")) == 0 &&
            strcmp(member_text(listed, "driver"), member_text(profile, "driver")) == 0) {
            return member_text(listed, "selector");
        }
    }
    return "";
}

cli_exit profile_of_device(const tg_device *device, const char *selector, json_t **document)
{
    CLI_TRY(profile_as_json(tg_device_profile(device), document));
    json_t *list = NULL;
    if (selector == NULL || strchr(selector, ':') == NULL) {
        CLI_TRY(profile_list_devices(&list));
        selector = find_selector(list, *document);
    }
    const int failed = json_object_set_new(*document, "selector", json_string(selector));
    json_decref(list);
    return failed ? CLI_REFUSE("out of host memory") : CLI_SUCCESS;
}

static tg_status parse_profile(const char *json, size_t size, void *profile, tg_error *error)
{
    return tg_profile_from_json(json, size, profile, error);
}

cli_exit profile_load(const char *name_or_path, tg_profile **profile)
{
    if (tg_profile_from_name(name_or_path, profile, NULL) == TG_OK) {
        return CLI_SUCCESS;
    }
    if (access(name_or_path, F_OK) != 0) {
        return CLI_REFUSE("'%s' is not a built-in profile (see --list-profiles), and cannot be "
                          "opened as a file: %s",
                          name_or_path, strerror(errno));
    }
    return input_parse(name_or_path, "a profile", MAX_PROFILE_BYTES, parse_profile,
                       (void *)profile);
}

bool profile_is_cpu(const json_t *profile)
{
    return strcmp(member_text(profile, "kind"), "cpu") == 0;
}
