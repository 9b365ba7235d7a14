/* A file that is written whole after each step of a run would take quadratic time. This puts a
 * rewrite off until the work since the last one has taken as long as that did. */
#ifndef TILEGEMM_FILES_REWRITE_TIMER_H
#define TILEGEMM_FILES_REWRITE_TIMER_H

#include "cli/host.h"

/* Zeroed, it is due. */
typedef struct rewrite_timer {
    double started, due; /* Seconds. */
} rewrite_timer;

/* Whether to rewrite now. If so, stop the timer afterwards. */
static inline bool rewrite_timer_start(rewrite_timer *timer)
{
    timer->started = host_seconds();
    return timer->started >= timer->due;
}

static inline void rewrite_timer_stop(rewrite_timer *timer)
{
    const double now = host_seconds();
    timer->due = now + (now - timer->started);
}

#endif
