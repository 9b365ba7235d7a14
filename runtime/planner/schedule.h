/* Which kernel serves each M: a pure function of the problem, the profile and the tunings. */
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
    tg_problem problem; /* With no kernel text or tuning: the caller's may be gone. */
    tg_survey survey;   /* Of aligned inputs; kept to explain the choice. */
    bool self_checked;  /* Every kernel has given a known product on the device. */

    /* Those for aligned inputs come first, and then any fallbacks. Each kind covers the whole range
     * of M, in ascending order. */
    uint32_t interval_count;
    tg_interval intervals[TG_MAX_INTERVALS];
};

/* `dropped` may be NULL, and otherwise outlives the schedule. Release the schedule whether or not
 * this succeeds. */
tg_status tg_schedule_make_without(tg_schedule *schedule, const tg_solver *const *solvers,
                                   const tg_profile *profile, const tg_problem *problem,
                                   const tg_dropped *dropped, tg_error *error);

static inline tg_status tg_schedule_make(tg_schedule *schedule, const tg_solver *const *solvers,
                                         const tg_profile *profile, const tg_problem *problem,
                                         tg_error *error)
{
    return tg_schedule_make_without(schedule, solvers, profile, problem, NULL, error);
}

void tg_schedule_release(tg_schedule *schedule);

/* The index of the interval for an M in the planned range, and an alignment that was planned. */
uint32_t tg_schedule_find(const tg_schedule *schedule, int64_t m, bool aligned);

/* The most workspace that any M from `min_m` to `max_m` needs. */
uint64_t tg_schedule_workspace(const tg_schedule *schedule, int64_t min_m, int64_t max_m,
                               int64_t batch_count);

#endif
