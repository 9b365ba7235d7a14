/* Whether a tuning's file can take a run's winners, known before any search. */
#ifndef TILEGEMM_TUNE_ROOM_H
#define TILEGEMM_TUNE_ROOM_H

#include "cli/report.h"

typedef struct tuning_room {
    const char *path;
    const tg_profile *profile;
    size_t entries, bytes; /* That the file will have, at most. */
    size_t name_bytes;     /* Of the device and its driver, in each new entry. */
    json_t *by_shape;      /* The saved entries. */
    json_t *reserved;      /* Its keys are the products so far. */
} tuning_room;

/* `saved` may be NULL. The room is to be released whatever the outcome. */
cli_exit room_measure(tuning_room *room, const char *path, const tg_tuning *saved,
                      const tg_profile *profile);

/* Refuses a product whose winner might not fit. All have one form. */
cli_exit room_reserve(tuning_room *room, const tg_problem *problem);

void room_release(tuning_room *room);

#endif
