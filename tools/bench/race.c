#include "bench/race.h"

#include "bench/freivalds.h"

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

static cli_exit time_submission(contender *entrant, int64_t first_row, submission size,
                                bool host_clock, double *seconds)
{
    const double start = host_seconds();
    CLI_TRY(entrant->functions->submit(entrant, first_row, size, seconds));
    if (host_clock) {
        *seconds = host_seconds() - start;
    }
    return CLI_SUCCESS;
}

cli_exit race_probe(const race *event, contender *entrant)
{
    const int64_t m = entrant->work->shape.m;
    const pacing pace = {m, entrant->row_granule, workload_flops(entrant->work) / (double)m,
                         event->limit_seconds};
    const bool host_clock = !entrant->functions->has_device_clock;
    submission probe = pacing_first(&pace);
    double seconds = 0;

    /* Not counted: a driver may generate code at the first dispatch. */
    CLI_TRY(time_submission(entrant, 0, probe, host_clock, &seconds));
    for (;; probe = entrant->size) {
        CLI_TRY(time_submission(entrant, 0, probe, host_clock, &seconds));
        entrant->size = pacing_next(&pace, probe, seconds);
        if (!pacing_grew(probe, entrant->size)) {
            break;
        }
    }
    entrant->probe_seconds = seconds / probe.repeats * (double)m / (double)probe.rows;
    return CLI_SUCCESS;
}

static cli_exit time_product(const race *event, contender *entrant, double *seconds)
{
    const int64_t m = entrant->work->shape.m;
    *seconds = 0;
    for (int64_t row = 0; row < m; row += entrant->size.rows) {
        submission band = entrant->size;
        band.rows = m - row < band.rows ? m - row : band.rows;
        double band_seconds = 0;
        CLI_TRY(time_submission(entrant, row, band, event->host_clock, &band_seconds));
        *seconds += band_seconds / band.repeats;
    }
    return *seconds > 0 ? CLI_SUCCESS : CLI_FAIL("the clock did not advance during a product");
}

/* Sets `verified`. A twin's D is judged exactly, and `check` then serves only a peer that rounds A.
 */
static cli_exit time_and_verify(const race *event, contender *entrant, const freivalds *check,
                                void *d, double *seconds)
{
    const workload *work = entrant->work;
    memset(d, 0xFF, work->shapes[TG_OPERAND_D].size); /* NaN in every float type. */
    CLI_TRY(entrant->functions->write_d(entrant, d));
    CLI_TRY(time_product(event, entrant, seconds));
    CLI_TRY(entrant->functions->read_d(entrant, d));

    tg_error wrong = TG_ERROR_INIT;
    entrant->verified =
        work->known != NULL
            ? tg_known_product_check(work->known, entrant->plan, d, &wrong) == TG_OK
            : freivalds_accepts(check, d, entrant->accumulator, STANDARD_STRICT, &wrong);
    if (!entrant->verified && entrant->may_round_a) {
        entrant->verified = entrant->rounded_a =
            freivalds_accepts(check, d, entrant->accumulator, STANDARD_ROUNDED_A, &wrong);
    }
    if (!entrant->verified) {
        cli_say("wrong result from %s %s (%s): %s", entrant->peer ? entrant->peer : "kernel",
                entrant->name, entrant->detail, wrong.message);
    }
    return CLI_SUCCESS;
}

/* Runs a verified round of the contenders from `first` up to `end`, which share a workload. On its
 * own values that is their last timed round. On its twin's, the times are thrown away. */
static cli_exit verify_round(const race *event, contender *first, const contender *end,
                             const workload *values)
{
    const workload *timed = first->work;
    freivalds *check = freivalds_create(values);
    void *d = malloc(values->shapes[TG_OPERAND_D].size);
    cli_exit status =
        check && d ? CLI_SUCCESS : CLI_REFUSE("out of host memory for verifying the result");
    for (contender *entrant = first; status == CLI_SUCCESS && entrant != end;
         entrant = entrant->next) {
        if (values == timed) {
            status =
                time_and_verify(event, entrant, check, d, &entrant->samples[event->rounds - 1]);
            entrant->seconds = timing_of(entrant->samples, event->rounds);
        } else if (entrant->verified) {
            entrant->work = values;
            status = entrant->functions->write_inputs(entrant);
            status = status ? status : time_and_verify(event, entrant, check, d, &(double){0});
            entrant->work = timed;
        }
    }
    free(d);
    freivalds_destroy(check);
    return status;
}

/* Finishes the contenders from `*next` on that share its workload. */
static cli_exit finish_workload(const race *event, contender **next)
{
    contender *first = *next;
    while (*next != NULL && (*next)->work == first->work) {
        *next = (*next)->next;
    }
    CLI_TRY(verify_round(event, first, *next, first->work));
    workload twin;
    cli_exit status = workload_exact_twin(first->work, &twin);
    if (status == CLI_SUCCESS) {
        status = verify_round(event, first, *next, &twin);
    }
    workload_release(&twin);
    return status;
}

cli_exit race_run(race *event)
{
    double round_seconds = 0;
    for (const contender *entrant = event->contenders; entrant != NULL; entrant = entrant->next) {
        round_seconds += entrant->probe_seconds * entrant->size.repeats;
        event->host_clock |= !entrant->functions->has_device_clock;
    }
    if (event->rounds == 0) {
        event->rounds = pacing_rounds(round_seconds);
    }
    if (event->rounds * round_seconds >= 10) {
        cli_say("%d rounds will take about %.0f s", event->rounds, event->rounds * round_seconds);
    }

    for (int round = 0; round < event->rounds - 1; round++) {
        for (contender *entrant = event->contenders; entrant != NULL; entrant = entrant->next) {
            CLI_TRY(time_product(event, entrant, &entrant->samples[round]));
        }
    }
    for (contender *next = event->contenders; next != NULL;) {
        CLI_TRY(finish_workload(event, &next));
    }
    return CLI_SUCCESS;
}
