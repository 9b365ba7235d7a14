/* Tuning files, as the commands read and write them. */
#ifndef TILEGEMM_INSPECT_TUNING_FILE_H
#define TILEGEMM_INSPECT_TUNING_FILE_H

#include "cli/report.h"

enum { TUNING_MAX_BYTES = 4 << 20, TUNING_MAX_ENTRIES = 8192, TUNING_KERNEL_SIZE = 160 };

/* Reads the file that --tuning names, and says how many of its entries are stale on that device.
 * With no path, `*tuning` is NULL. The caller destroys it, whatever the outcome. */
cli_exit tuning_file_load(const char *path, const tg_profile *profile, tg_tuning **tuning);

/* Refuses a path that tuning_file_update would refuse, and changes nothing. The caller destroys
 * what the file holds, which is NULL if there is none. */
cli_exit tuning_file_check(const char *path, tg_tuning **saved);

/* Replaces `*tuning`, which is NULL if the file holds none, with what the file is to hold. */
typedef cli_exit tuning_edit(void *context, tg_tuning **tuning);

/* Edits the file as it is now, or creates it, while other runs wait. A failure leaves it as it was.
 * `*tuning` gives way to what it then holds, which the caller destroys. */
cli_exit tuning_file_update(const char *path, tuning_edit *edit, void *context, tg_tuning **tuning);

/* The edit that adds the entries of another tuning, in place of any with the same keys. */
tuning_edit tuning_add;

tg_status tuning_as_json(const tg_tuning *tuning, json_t **document, tg_error *error);

/* A tuning of these entries alone. It takes over the array. */
tg_status tuning_of_entries(json_t *entries, tg_tuning **tuning, tg_error *error);

/* A tuning of this one entry, or NULL if it is stale on that device. */
tg_status tuning_of_usable_entry(json_t *entry, const tg_profile *profile, tg_tuning **tuning,
                                 tg_error *error);

/* Fills `kernel` with the name of the one that a tuning, or a built-in one, gives packed operands
 * of that problem if none is forced. It is "" where the planner's own choice stands. */
cli_exit tuning_kernel_for(const tg_tuning *tuning, const tg_profile *profile, tg_problem problem,
                           char kernel[TUNING_KERNEL_SIZE]);

#endif
