#include "bench/race.h"

#include "bench/freivalds.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int compare_doubles(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

timing timing_of(double *samples, int count)
{
    qsort(samples, (size_t)count, sizeof *samples, compare_doubles);
    const double median = (samples[(count - 1) / 2] + samples[count / 2]) / 2;
    return (timing){median, samples[0], samples[count - 1]};
}

/* ---- Timing -------------------------------------------------------------------------------- */

/* Gives the time of one product. */
static cli_exit time_product(contender *entrant, bool host_clock, double *seconds)
{
    const double start = host_seconds();
    CLI_TRY(entrant->functions->run(entrant, entrant->repeats, seconds));
    *seconds = (host_clock ? host_seconds() - start : *seconds) / entrant->repeats;
    return CLI_SUCCESS;
}

cli_exit race_probe(const race *event, contender *entrant)
{
    /* Long enough to drown a submission's fixed cost and the clock's steps. */
    const double ample_seconds = fmin(0.05, event->limit_seconds);
    /* A probe that is mostly fixed cost, or that the clock missed, says little of a far longer
     * one. One that is nearly long enough needs no other after it. */
    const double most_growth = 8;
    const double least_growth = 1.5;
    const bool host_clock = !entrant->functions->has_device_clock;

    /* Not counted: a driver may generate code at the first dispatch. */
    entrant->repeats = 1;
    CLI_TRY(time_product(entrant, host_clock, &entrant->probe_seconds));
    for (double probed = 0; entrant->repeats >= least_growth * probed;) {
        CLI_TRY(time_product(entrant, host_clock, &entrant->probe_seconds));
        probed = entrant->repeats;
        const double wanted = fmin(ample_seconds / entrant->probe_seconds, most_growth * probed);
        entrant->repeats = (uint32_t)fmax(1, fmin(wanted, CONTENDER_MAX_REPEATS));
    }
    return CLI_SUCCESS;
}

int race_default_rounds(double round_seconds)
{
    enum { FEWEST = 3, MOST = 9, BUDGET_SECONDS = 20 };
    int rounds = MOST;
    while (rounds > FEWEST && rounds * round_seconds > BUDGET_SECONDS) {
        rounds -= 2;
    }
    return rounds;
}

static cli_exit time_round(const race *event, contender *entrant, int round)
{
    double *seconds = &entrant->samples[round];
    CLI_TRY(time_product(entrant, event->host_clock, seconds));
    return *seconds > 0 ? CLI_SUCCESS : CLI_FAIL("the clock did not advance during a product");
}

/* ---- Verifying ----------------------------------------------------------------------------- */

/* Sets `verified` by what the contender has just left in D, which `d` has room for. */
static cli_exit judge(contender *entrant, void *d)
{
    const workload *work = entrant->work;
    CLI_TRY(entrant->functions->read_d(entrant, d));
    tg_error wrong = TG_ERROR_INIT;
    tg_status verdict = work->known != NULL
                            ? tg_known_product_check(work->known, entrant->plan, d, &wrong)
                            : freivalds_check(work, d, entrant->precision, STANDARD_STRICT, &wrong);
    if (verdict != TG_OK && entrant->may_round_a) {
        verdict = freivalds_check(work, d, entrant->precision, STANDARD_ROUNDED_A, &wrong);
        entrant->rounded_a = verdict == TG_OK;
    }
    if (verdict == TG_OUT_OF_HOST_MEMORY) {
        return CLI_REFUSE("out of host memory for verifying the result");
    }
    entrant->verified = verdict == TG_OK;
    if (!entrant->verified) {
        cli_say("wrong result from %s %s (%s): %s", entrant->peer ? entrant->peer : "kernel",
                entrant->name, entrant->detail, wrong.message);
    }
    return CLI_SUCCESS;
}

/* Contenders may share a D, so one that wrote nothing would otherwise pass on another's result. */
static cli_exit poison_d(contender *entrant, void *d)
{
    memset(d, 0xFF, entrant->work->shapes[TG_OPERAND_D].size); /* NaN in every float type. */
    return entrant->functions->write(entrant, TG_OPERAND_D, d);
}

static cli_exit run_last_round(const race *event, contender *entrant, void *d)
{
    CLI_TRY(poison_d(entrant, d));
    CLI_TRY(time_round(event, entrant, event->rounds - 1));
    entrant->seconds = timing_of(entrant->samples, event->rounds);
    return judge(entrant, d);
}

static cli_exit run_exact_round(contender *entrant, void *d)
{
    CLI_TRY(contender_upload(entrant));
    CLI_TRY(poison_d(entrant, d));
    CLI_TRY(entrant->functions->run(entrant, entrant->repeats, &(double){0}));
    return judge(entrant, d);
}

/* Of the contenders that have passed on this workload, and that do or do not take GGUF. */
static cli_exit run_exact_rounds(const race *event, const workload *work, bool takes_gguf, void *d)
{
    workload twin = {0};
    cli_exit status = CLI_SUCCESS;
    for (contender *entrant = event->contenders; entrant != NULL && status == CLI_SUCCESS;
         entrant = entrant->next) {
        if (entrant->work != work || !entrant->verified || entrant->takes_gguf != takes_gguf) {
            continue;
        }
        if (twin.recipe == NULL) {
            status = (takes_gguf ? workload_twin_of_signs : workload_exact_twin)(work, &twin);
        }
        const uint64_t timed_slices = entrant->slices;
        entrant->work = &twin;
        status = status ? status : run_exact_round(entrant, d);
        entrant->work = work;
        entrant->slices = timed_slices;
    }
    workload_release(&twin);
    return status;
}

/* Runs both verified rounds of the contenders that have this workload. They may share its inputs,
 * so none gets a twin's until all have been timed. */
static cli_exit verify(const race *event, const workload *work, void *d)
{
    for (contender *entrant = event->contenders; entrant != NULL; entrant = entrant->next) {
        CLI_TRY(entrant->work == work ? run_last_round(event, entrant, d) : CLI_SUCCESS);
    }
    CLI_TRY(run_exact_rounds(event, work, false, d));
    return run_exact_rounds(event, work, true, d);
}

static cli_exit finish_workload(const race *event, const workload *work)
{
    void *d = malloc(work->shapes[TG_OPERAND_D].size);
    if (d == NULL) {
        return CLI_REFUSE("out of host memory for verifying the result");
    }
    const cli_exit status = verify(event, work, d);
    free(d);
    return status;
}

/* ---- The race ------------------------------------------------------------------------------ */

cli_exit race_run(race *event)
{
    double round_seconds = 0;
    for (const contender *entrant = event->contenders; entrant != NULL; entrant = entrant->next) {
        round_seconds += entrant->probe_seconds * entrant->repeats;
        event->host_clock |= !entrant->functions->has_device_clock;
    }
    if (event->rounds == 0) {
        event->rounds = race_default_rounds(round_seconds);
    }

    /* A long race speaks now and then, so that neither a person nor the kit takes it for hung. */
    enum { QUIET_SECONDS = 5 };
    double spoke_at = host_seconds();
    for (int round = 1; round <= event->rounds; round++) {
        if (!event->is_quiet && host_seconds() + round_seconds - spoke_at >= QUIET_SECONDS) {
            cli_say("round %d of %d, with about %.0f s to go", round, event->rounds,
                    (event->rounds - round + 1) * round_seconds);
            spoke_at = host_seconds();
        }
        for (contender *entrant = event->contenders; entrant != NULL; entrant = entrant->next) {
            if (round < event->rounds) {
                CLI_TRY(time_round(event, entrant, round - 1));
            } else if (entrant->next == NULL || entrant->next->work != entrant->work) {
                CLI_TRY(finish_workload(event, entrant->work));
            }
        }
    }
    return CLI_SUCCESS;
}
