/* Device profiles, and the rest of the library's JSON, as the commands read them. */
#ifndef TILEGEMM_INSPECT_PROFILE_H
#define TILEGEMM_INSPECT_PROFILE_H

#include "cli/report.h"

#include <stdbool.h>

/* An object's member; "", 0 or false where it is missing or of another kind. */
const char *member_text(const json_t *object, const char *key);
double member_number(const json_t *object, const char *key);
bool member_flag(const json_t *object, const char *key);

/* The caller releases what these three return. */
cli_exit profile_list_devices(json_t **list);
cli_exit profile_as_json(const tg_profile *profile, json_t **document);

/* The profile of a device that `selector` opened, with the "selector" that names it alone. */
cli_exit profile_of_device(const tg_device *device, const char *selector, json_t **document);

/* Loads the built-in profile of that name, or else the file at that path. */
cli_exit profile_load(const char *name_or_path, tg_profile **profile);

bool profile_is_cpu(const json_t *profile);

#endif
