/* A file that is written whole after each step of a run would take quadratic time. This puts a
 * rewrite off until the work since the last one has taken as long as that did. */
#ifndef TILEGEMM_FILES_REWRITE_TIMER_H
#define TILEGEMM_FILES_REWRITE_TIMER_H

#include <stdbool.h>
#include <time.h>

/* Zeroed, it is due. */
typedef struct rewrite_timer {
    double started, due; /* Seconds. */
} rewrite_timer;

static inline double rewrite_timer_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (1e-9 * (double)now.tv_nsec);
}

/* Whether to rewrite now. If so, stop the timer afterwards. */
static inline bool rewrite_timer_start(rewrite_timer *timer)
{
    timer->started = rewrite_timer_now();
    return timer->started >= timer->due;
}

static inline void rewrite_timer_stop(rewrite_timer *timer)
{
    const double now = rewrite_timer_now();
    timer->due = now + (now - timer->started);
}

#endif
