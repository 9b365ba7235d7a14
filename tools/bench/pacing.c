#include "bench/pacing.h"

#include <math.h>

static const double slowest_flops_per_second = 1e9;

/* Long enough to drown a submission's fixed cost and the clock's steps. */
static const double ample_seconds = 0.05;

/* A probe that is mostly fixed cost, or that the clock missed, says little about far larger work.
 */
static const double most_growth = 8;

static submission band_of(const pacing *pace, double affordable_rows)
{
    if (affordable_rows >= (double)pace->m || pace->row_granule >= pace->m) {
        return (submission){pace->m, 1};
    }
    const int64_t granules = (int64_t)affordable_rows / pace->row_granule;
    return (submission){(granules > 1 ? granules : 1) * pace->row_granule, 1};
}

submission pacing_first(const pacing *pace)
{
    return band_of(pace, pace->limit_seconds * slowest_flops_per_second / pace->row_flops);
}

static double growth_to(double wanted_seconds, double seconds)
{
    return seconds * most_growth > wanted_seconds ? wanted_seconds / seconds : most_growth;
}

submission pacing_next(const pacing *pace, submission probe, double seconds)
{
    const double rows = (double)probe.rows * probe.repeats;
    const double affordable_rows = rows * growth_to(pace->limit_seconds, seconds);
    if (probe.rows < pace->m || affordable_rows < (double)pace->m) {
        return band_of(pace, affordable_rows);
    }
    const double repeats =
        probe.repeats * growth_to(fmin(ample_seconds, pace->limit_seconds), seconds);
    return (submission){pace->m, (uint32_t)fmax(1, fmin(repeats, PACING_MAX_REPEATS))};
}

bool pacing_grew(submission probe, submission next)
{
    return (double)next.rows * next.repeats >= 1.5 * (double)probe.rows * probe.repeats;
}

int pacing_rounds(double round_seconds)
{
    enum { FEWEST = 3, MOST = 9, BUDGET_SECONDS = 20 };
    int rounds = MOST;
    while (rounds > FEWEST && rounds * round_seconds > BUDGET_SECONDS) {
        rounds -= 2;
    }
    return rounds;
}
