/* Tuning files, as the commands read and write them. */
#ifndef TILEGEMM_INSPECT_TUNING_FILE_H
#define TILEGEMM_INSPECT_TUNING_FILE_H

#include "cli/report.h"

/* Reads the file that --tuning names, and says how many of its entries are stale on that device.
 * With no path, `*tuning` is NULL. The caller destroys it, whatever the outcome. */
cli_exit tuning_file_load(const char *path, const tg_profile *profile, tg_tuning **tuning);

/* Refuses a path that tuning_file_merge would refuse, and changes nothing. The caller destroys what
 * the file holds, which is NULL if there is none. */
cli_exit tuning_file_check(const char *path, tg_tuning **saved);

/* Adds entries to the file as it is now, or creates it. A failure leaves it as it was. */
cli_exit tuning_file_merge(const char *path, const tg_tuning *found);

#endif
