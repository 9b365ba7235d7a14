/* Whether a tuning's file can take a run's winners, known before any search. */
#ifndef TILEGEMM_TUNE_ROOM_H
#define TILEGEMM_TUNE_ROOM_H

#include "cli/report.h"

/* Refuses the first product whose winner might not fit. All have one form. `saved` is what the file
 * holds, or NULL. */
cli_exit room_check(const char *path, const tg_tuning *saved, const tg_profile *profile,
                    const tg_problem *products, size_t count);

#endif
