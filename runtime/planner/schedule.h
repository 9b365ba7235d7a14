/* Which kernel serves each M: a pure function of the product, the profile and the tunings. */
#ifndef TG_PLANNER_SCHEDULE_H
#define TG_PLANNER_SCHEDULE_H

#include "planner/survey.h"

/* M is planned in doubling steps up to this. Beyond it, more rows change no choice. */
enum { TG_LAST_STEP_LOG2 = 14, TG_MAX_INTERVALS = 2 * (TG_LAST_STEP_LOG2 + 2) };

typedef struct tg_interval {
    int64_t min_m, max_m;
    tg_kernel kernel;
    bool tuned; /* A tuning chose it, rather than the cost model. */
} tg_interval;

struct tg_schedule {
    tg_profile profile;
    tg_product product;
    tg_survey survey;  /* Of aligned inputs; kept to explain the choice. */
    bool self_checked; /* Every kernel has given a known product on the device. */

    /* Those for aligned inputs come first, and then any fallbacks. Each kind covers the whole range
     * of M, in ascending order. */
    uint32_t interval_count;
    tg_interval intervals[TG_MAX_INTERVALS];
};

/* Release the schedule whether or not this succeeds. */
tg_status tg_schedule_make(tg_schedule *schedule, tg_planner planner, const tg_order *order,
                           tg_error *error);

void tg_schedule_release(tg_schedule *schedule);

/* The index of the interval for an M in the planned range, and an alignment that was planned. */
uint32_t tg_schedule_find(const tg_schedule *schedule, int64_t m, bool aligned);

/* Checks a dispatch, and fills all of its launch but the executable and the pace. Gives the
 * interval that serves it, which is a fallback unless the inputs suit the aligned kernel. */
tg_status tg_schedule_launch(const tg_schedule *schedule, const tg_dispatch *dispatch,
                             tg_launch *launch, uint32_t *interval, tg_error *error);

/* The most workspace that any M from `min_m` to `max_m` needs. */
uint64_t tg_schedule_workspace(const tg_schedule *schedule, int64_t min_m, int64_t max_m,
                               int64_t batch_count);

#endif
