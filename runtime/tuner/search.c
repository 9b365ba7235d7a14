/* The search: verify and time each candidate, try other splits of the leaders, and then let the
 * leaders take turns, so that a drifting clock does not pick the winner. */
#include "api/ceilings.h"
#include "api/self_check.h"
#include "api/tuning.h"
#include "base/arithmetic.h"
#include "base/platform.h"
#include "tuner/candidates.h"
#include "tuner/exam.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEADERS = 3, TRIAL_SAMPLES = 3, FINAL_ROUNDS = 7, MAX_REPEATS = 512 };

static const double sample_seconds = 0.01;
static const double least_seconds = 1e-9; /* For a product that the clock missed. */

/* A kernel that is this many times slower than the best is not worth more of the budget. */
static const double hopeless_ratio = 2;
/* Nor is one whose cost is this many times higher, if it might also run into a driver's watchdog.
 */
static const double hopeless_cost_ratio = 4;
static const double watchdog_seconds = 0.5;
/* The present choice is kept unless another kernel beats it by more than timings wander. */
static const double noise_ratio = 1.02;

typedef struct search {
    tg_device *device;
    tg_order asked;     /* Its product is what is self-checked. */
    tg_product product; /* What is measured: one M, and no epilogue. */
    tg_trial_observer *observer;
    void *context;
    double deadline;
    double trial_seconds; /* Spent on all trials so far. */
    bool stopped;

    tg_exam exam;
    tg_schedule present; /* What a plan would run without this search. */
    tg_candidates candidates;
    size_t tried;
    tg_tuning *entry; /* Of the kernel being tried, and in the end of the winner. */
} search;

/* ---- Standings ----------------------------------------------------------------------------- */

/* Gives the fastest few, fastest first, leaving out the hopeless. Returns how many there are. */
static size_t find_leaders(search *s, tg_candidate *leaders[LEADERS])
{
    size_t count = 0;
    for (size_t i = 0; i < s->tried; i++) {
        tg_candidate *next = &s->candidates.all[i];
        if (next->plan == NULL) {
            continue;
        }
        for (size_t place = 0; place < count; place++) {
            if (next->seconds < leaders[place]->seconds) {
                tg_candidate *displaced = leaders[place];
                leaders[place] = next;
                next = displaced;
            }
        }
        if (count < LEADERS) {
            leaders[count++] = next;
        }
    }
    while (count > 1 && leaders[count - 1]->seconds > hopeless_ratio * leaders[0]->seconds) {
        count--;
    }
    return count;
}

/* NULL until a kernel has been timed. */
static tg_candidate *find_best(search *s)
{
    tg_candidate *leaders[LEADERS];
    return find_leaders(s, leaders) > 0 ? leaders[0] : NULL;
}

static double final_round_seconds(search *s)
{
    const tg_candidate *best = find_best(s);
    return best ? (LEADERS + 1) * fmax(sample_seconds, best->seconds) : 0;
}

static bool has_time_for(const search *s, double seconds)
{
    return !s->stopped && tg_clock_seconds() + seconds <= s->deadline;
}

/* ---- One trial ----------------------------------------------------------------------------- */

static int compare_seconds(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, compare_seconds);
    return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}

/* Repeats a product that is thought to take `estimate` for as long as a sample should last. */
static tg_status sample(search *s, const tg_plan *plan, double estimate, double *seconds,
                        tg_error *error)
{
    const double repeats = fmax(1, fmin(sample_seconds / estimate, MAX_REPEATS));
    TG_TRY(tg_exam_time(&s->exam, plan, (uint32_t)repeats, seconds, error));
    *seconds = fmax(*seconds, least_seconds);
    return TG_OK;
}

static tg_status time_plan(search *s, const tg_plan *plan, double *seconds, tg_error *error)
{
    const tg_candidate *best = find_best(s);
    TG_TRY(sample(s, plan, INFINITY, seconds, error));
    double samples[TRIAL_SAMPLES];
    size_t count = 0;
    while (count < TRIAL_SAMPLES && has_time_for(s, *seconds)) {
        const bool hopeless = best != NULL && *seconds > hopeless_ratio * best->seconds;
        if (hopeless && (count > 0 || *seconds > sample_seconds)) {
            break;
        }
        TG_TRY(sample(s, plan, *seconds, &samples[count++], error));
        *seconds = median(samples, count);
    }
    return TG_OK;
}

static void set_entry(search *s, const tg_candidate *candidate)
{
    tg_tuning_entry *entry = &s->entry->entries[0];
    *entry = tg_tuning_entry_for(&s->device->profile, &s->product, candidate->kernel.aligned);
    tg_kernel_name(&candidate->kernel, entry->kernel);
}

/* The kernel is planned through a tuning, so that what is measured is what its entry will give. But
 * no tuning may change how a batch-invariant product sums, as a forced family can. */
static tg_status build(search *s, tg_plan **plan, tg_error *error)
{
    /* A wrong kernel is to be reported, not replaced. */
    tg_order order = {s->product, .tuning = s->entry, .skips_self_check = true};
    order.product.workspace_limit = TG_MAX(s->product.workspace_limit, TG_NO_DEVICE_WORKSPACE);
    if (s->product.is_batch_invariant && s->present.survey.request.solver != NULL) {
        order.kernel = s->entry->entries[0].kernel;
    }
    TG_TRY(tg_plan_build(s->device, &order, NULL, plan, error));
    TG_TRY(tg_exam_reserve(&s->exam, tg_plan_max_workspace_size(*plan), error));
    const char *planned = NULL;
    TG_TRY(tg_plan_check(*plan, &s->exam.dispatches[0], &planned, error));
    return strcmp(planned, s->entry->entries[0].kernel) == 0
               ? TG_OK
               : TG_FAIL(error, TG_UNSUPPORTED, "its family does not offer it by that name");
}

static bool is_too_slow_to_try(search *s, const tg_candidate *candidate)
{
    const tg_candidate *best = find_best(s);
    if (best == NULL || s->device->profile.kind == TG_KIND_CPU) {
        return false;
    }
    const double ratio = candidate->cost / best->cost;
    return ratio > hopeless_cost_ratio && ratio * best->seconds > watchdog_seconds;
}

/* Says in `why` what kept the kernel from being timed, or what failed. */
static tg_status examine(search *s, tg_candidate *candidate, tg_plan **plan,
                         tg_trial_outcome *outcome, tg_error *why)
{
    *outcome = TG_TRIAL_SKIPPED;
    if (is_too_slow_to_try(s, candidate)) {
        snprintf(why->message, sizeof why->message, "its cost is far above the best one's");
        return TG_OK;
    }
    const tg_status built = build(s, plan, why);
    if (built != TG_OK) {
        const bool fatal = built == TG_DEVICE_LOST || built == TG_OUT_OF_HOST_MEMORY;
        return fatal || s->tried == 0 ? built : TG_OK;
    }
    TG_TRY(tg_exam_verify(&s->exam, *plan, candidate->kernel.solver, why->message,
                          sizeof why->message, why));
    if (why->message[0] == '\0') {
        TG_TRY(tg_self_check(s->device, NULL, &s->asked.product, &candidate->kernel, TG_MAY_COMPILE,
                             why->message, why));
    }
    *outcome = why->message[0] == '\0' ? TG_TRIAL_TIMED : TG_TRIAL_WRONG;
    return *outcome == TG_TRIAL_TIMED ? time_plan(s, *plan, &candidate->seconds, why) : TG_OK;
}

static double mean_trial_seconds(const search *s)
{
    return s->trial_seconds / (double)s->tried;
}

/* After a fault the device can time nothing more, but what it has timed still stands. */
static bool is_fault(tg_status status)
{
    return status == TG_DEVICE_LOST || status == TG_DRIVER_ERROR;
}

static tg_status try_next(search *s, tg_error *error)
{
    const double start = tg_clock_seconds();
    tg_candidate *candidate = &s->candidates.all[s->tried];
    set_entry(s, candidate);
    tg_error why = TG_ERROR_INIT;
    tg_trial trial = {.struct_size = sizeof trial,
                      .count = (uint32_t)s->candidates.count,
                      .kernel = s->entry->entries[0].kernel,
                      .reason = why.message};
    tg_plan *plan = NULL;
    const tg_status status = examine(s, candidate, &plan, &trial.outcome, &why);
    if (status == TG_OK && trial.outcome == TG_TRIAL_TIMED) {
        candidate->plan = plan;
    } else {
        tg_plan_destroy(plan);
    }
    const bool faulted = is_fault(status);
    if (faulted && find_best(s) != NULL) {
        trial.outcome = TG_TRIAL_WRONG;
        candidate->seconds = 0;
    } else if (status != TG_OK) {
        tg_error_set(error, &(tg_fault){.status = status, .driver_code = why.driver_code}, "%s: %s",
                     trial.kernel, why.message);
        return status;
    }

    const double now = tg_clock_seconds();
    s->trial_seconds += now - start;
    trial.number = (uint32_t)++s->tried;
    trial.seconds = candidate->seconds;
    const double rest = ((trial.count - trial.number) * mean_trial_seconds(s)) +
                        (FINAL_ROUNDS * final_round_seconds(s));
    trial.remaining_seconds = fmax(0, fmin(rest, s->deadline - now));
    s->stopped = (s->observer != NULL && s->observer(s->context, &trial) != 0) || faulted;
    return TG_OK;
}

/* ---- The search ---------------------------------------------------------------------------- */

static tg_status try_candidates(search *s, tg_error *error)
{
    TG_TRY(try_next(s, error));
    while (has_time_for(s, mean_trial_seconds(s) + (TRIAL_SAMPLES * final_round_seconds(s)))) {
        if (s->tried == s->candidates.count && s->present.survey.request.split_k == 0) {
            tg_candidate *leaders[LEADERS];
            const size_t count = find_leaders(s, leaders);
            for (size_t i = 0; i < count; i++) {
                tg_candidates_add_splits(&s->candidates, &leaders[i]->kernel);
            }
        }
        if (s->tried == s->candidates.count) {
            break;
        }
        TG_TRY(try_next(s, error));
    }
    return TG_OK;
}

/* One that faults is reported as one more trial, ends the final, and cannot win it. */
static tg_status sample_finalist(search *s, tg_candidate *finalist, double *seconds,
                                 tg_error *error)
{
    tg_error why = TG_ERROR_INIT;
    const tg_status status = sample(s, finalist->plan, finalist->seconds, seconds, &why);
    if (!is_fault(status)) {
        return status == TG_OK ? TG_OK : tg_error_forward(error, &why);
    }
    finalist->seconds = INFINITY;
    s->stopped = true;
    set_entry(s, finalist);
    const uint32_t number = (uint32_t)s->tried + 1;
    const tg_trial trial = {
        sizeof trial,         TG_TRIAL_WRONG, number, number, .kernel = s->entry->entries[0].kernel,
        .reason = why.message};
    if (s->observer != NULL) {
        s->observer(s->context, &trial);
    }
    return TG_OK;
}

static tg_status hold_final(search *s, const tg_candidate **winner, tg_error *error)
{
    tg_candidate *finalists[LEADERS + 1];
    size_t count = find_leaders(s, finalists);
    if (count == 0) {
        return TG_FAIL(error, TG_DRIVER_ERROR,
                       "none of the %zu kernels tried gave the right result", s->tried);
    }
    tg_candidate *incumbent = &s->candidates.all[0];
    if (incumbent->plan != NULL && incumbent->seconds > finalists[count - 1]->seconds &&
        incumbent->seconds <= hopeless_ratio * finalists[0]->seconds) {
        finalists[count++] = incumbent;
    }

    double samples[LEADERS + 1][FINAL_ROUNDS];
    size_t rounds = 0;
    for (; count > 1 && rounds < FINAL_ROUNDS && has_time_for(s, final_round_seconds(s));
         rounds++) {
        for (size_t i = 0; i < count && !s->stopped; i++) {
            TG_TRY(sample_finalist(s, finalists[i], &samples[i][rounds], error));
        }
    }
    double best = INFINITY;
    for (size_t i = 0; i < count; i++) {
        tg_candidate *finalist = finalists[i];
        finalist->seconds =
            rounds > 0 && !s->stopped ? median(samples[i], rounds) : finalist->seconds;
        const double score =
            finalist == incumbent ? finalist->seconds / noise_ratio : finalist->seconds;
        if (score < best) {
            best = score;
            *winner = finalist;
        }
    }
    return TG_OK;
}

static tg_status run_search(search *s, tg_error *error)
{
    TG_TRY(tg_exam_set(&s->exam, s->device, &s->product, error));
    const uint32_t *alignments = s->exam.alignments;
    if (TG_MIN(alignments[0], alignments[1]) == TG_FAST_ALIGNMENT) {
        s->product.input_alignment = TG_FAST_ALIGNMENT; /* Spares each plan its fallback. */
    }
    const tg_order requested = {s->product, s->asked.kernel, .tuning = s->asked.tuning};
    const tg_planner planner = {s->device->backend->solvers, &s->device->profile, NULL};
    TG_TRY(
        tg_schedule_make(&s->present, planner, s->device->backend->allowance, &requested, error));
    TG_TRY(tg_candidates_list(&s->candidates, &s->present, requested.kernel, alignments, error));
    TG_TRY(try_candidates(s, error));

    const tg_candidate *winner = &s->candidates.all[0];
    TG_TRY(hold_final(s, &winner, error));
    set_entry(s, winner);
    s->entry->entries[0].seconds = winner->seconds;
    tg_kernel_revision(tg_device_modules(s->device), s->entry->entries[0].revision);
    return TG_OK;
}

static tg_status check_arguments(const tg_device *device, const tg_product *product,
                                 double budget_seconds, tg_error *error)
{
    TG_TRY(tg_check_not_empty(product, error));
    if (!(budget_seconds >= 0)) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "budget_seconds", 0, 0,
                             "budget_seconds is %g, but must be 0 or more", budget_seconds);
    }
    return tg_device_check_clock(device, error);
}

tg_status tg_tune(tg_device *device, const tg_problem *problem, double budget_seconds,
                  tg_trial_observer *observer, void *context, tg_tuning **tuning, tg_error *error)
{
    TG_CLEAR_RESULT(tuning, error);
    TG_REQUIRE(device, error);
    tg_order asked;
    TG_TRY(tg_problem_lower(problem, &asked, error));
    asked.product.routing = (tg_routing){0}; /* Those passes are the same for every kernel. */
    asked.product.variable_axes = 0;
    TG_TRY(check_arguments(device, &asked.product, budget_seconds, error));
    search *s = calloc(1, sizeof *s);
    if (s == NULL) {
        return TG_FAIL_MEMORY(error, "a search");
    }
    s->device = device;
    s->asked = asked;
    s->product = tg_trains(&asked.product) ? asked.product : tg_without_epilogue(asked.product);
    s->product.min_m = s->product.max_m;
    s->product.input_alignment = TG_MIN(s->product.input_alignment, TG_FAST_ALIGNMENT);
    s->observer = observer;
    s->context = context;
    s->deadline = tg_clock_seconds() + budget_seconds;
    s->entry = tg_tuning_allocate(1);
    const tg_status status = s->entry ? run_search(s, error) : TG_FAIL_MEMORY(error, "a tuning");
    if (status == TG_OK) {
        *tuning = s->entry;
    } else {
        tg_tuning_destroy(s->entry);
    }
    for (size_t i = 0; i < s->tried; i++) {
        tg_plan_destroy(s->candidates.all[i].plan);
    }
    tg_schedule_release(&s->present);
    tg_exam_release(&s->exam);
    free(s);
    return status;
}
