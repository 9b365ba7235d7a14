#include "planner/schedule.h"

#include "base/arithmetic.h"
#include "base/text.h"
#include "planner/cost.h"
#include "planner/problem.h"
#include "planner/tuning.h"

#include <string.h>

/* Another kernel is another pipeline to build, so it has to save this share of the cost. */
static const double worthwhile_ratio = 1.1;

static tg_status refuse_all_declined(const tg_survey *survey, const tg_profile *profile,
                                     tg_error *error)
{
    char reasons[sizeof error->message] = "";
    for (size_t i = 0; survey->solvers[i] != NULL; i++) {
        const tg_solver *solver = survey->solvers[i];
        if (survey->request.solver == NULL || survey->request.solver == solver) {
            tg_append(reasons, sizeof reasons, "%s%s: %s", reasons[0] ? "; " : "", solver->family,
                      survey->reasons[i][0] ? survey->reasons[i] : "M may be too large for it");
        }
    }
    return TG_FAIL_FIELD(error, TG_UNSUPPORTED, survey->request.solver ? "kernel" : "", 0, 0,
                         "no kernel can run this product on %s: %s", profile->name, reasons);
}

/* The top of the step below the one that holds `m`; -1 if there is none. */
static int64_t step_below(int64_t m)
{
    int64_t top = INT64_C(1) << TG_LAST_STEP_LOG2;
    while (top >= m && top > 0) {
        top /= 2;
    }
    return top > 0 ? top : -1;
}

/* Leaves kernel->solver NULL unless a tuning has a usable kernel for the step that ends at `top`.
 */
static tg_status find_tuned(const tg_schedule *schedule, const tg_tuning *built_in, int64_t top,
                            bool aligned, tg_kernel *kernel, tg_error *error)
{
    const tg_tuning *const tunings[] = {schedule->problem.tuning, built_in};
    tg_problem step = schedule->problem;
    step.min_m = step_below(top) + 1;
    step.max_m = top;
    const int64_t step_end =
        top > (INT64_C(1) << TG_LAST_STEP_LOG2) ? TG_MAX_SIZE : TG_MAX(1, 2 * step_below(top));
    *kernel = (tg_kernel){0};
    for (size_t i = 0; i < TG_COUNT_OF(tunings) && kernel->solver == NULL; i++) {
        const tg_tuning_entry *entry =
            tg_tuning_find(tunings[i], &schedule->profile, &step, step_end, aligned);
        if (entry != NULL) {
            TG_TRY(tg_tuning_kernel(entry, schedule->survey.solvers, &schedule->profile, &step,
                                    kernel, error));
        }
    }
    return TG_OK;
}

/* Whether the interval above can serve this step as well as `step`, which costs `cost`. */
static bool can_extend(const tg_interval *above, const tg_interval *step,
                       const tg_workload *workload, double cost)
{
    if (above->tuned || step->tuned) {
        return above->tuned == step->tuned && tg_kernels_equal(&above->kernel, &step->kernel);
    }
    return tg_cost(workload, &above->kernel, above->kernel.split_k) <= worthwhile_ratio * cost;
}

/* Works downward, so a kernel that is kept for smaller M stays within the workspace limit. */
static tg_status add_intervals(tg_schedule *schedule, const tg_survey *survey,
                               const tg_tuning *built_in, tg_error *error)
{
    const tg_problem *problem = &schedule->problem;
    tg_interval found[TG_MAX_INTERVALS / 2];
    uint32_t count = 0;
    for (int64_t top = problem->max_m; top >= problem->min_m; top = step_below(top)) {
        const tg_workload workload = {&schedule->profile, problem, (uint64_t)top};
        tg_interval step = {.max_m = top};
        const double cost = tg_survey_choose(survey, &workload, &step.kernel);
        if (step.kernel.solver == NULL) {
            return refuse_all_declined(survey, &schedule->profile, error);
        }
        tg_kernel tuned;
        TG_TRY(find_tuned(schedule, built_in, top, step.kernel.aligned, &tuned, error));
        if (tuned.solver != NULL && tg_survey_objection(survey, problem, &tuned) == NULL) {
            step = (tg_interval){.max_m = top, .kernel = tuned, .tuned = true};
        }
        if (count == 0 || !can_extend(&found[count - 1], &step, &workload, cost)) {
            found[count++] = step;
        }
        found[count - 1].min_m = TG_MAX(problem->min_m, step_below(top) + 1);
    }
    while (count > 0) {
        schedule->intervals[schedule->interval_count++] = found[--count];
    }
    return TG_OK;
}

static tg_status add_fallbacks(tg_schedule *schedule, const tg_tuning *built_in, tg_error *error)
{
    tg_survey survey;
    tg_status status =
        tg_survey_take_without(&survey, schedule->survey.solvers, &schedule->profile,
                               &schedule->problem, false, schedule->survey.dropped, error);
    if (status == TG_OK) {
        status = add_intervals(schedule, &survey, built_in, error);
    }
    tg_survey_release(&survey);
    return status;
}

tg_status tg_schedule_make_without(tg_schedule *schedule, const tg_solver *const *solvers,
                                   const tg_profile *profile, const tg_problem *problem,
                                   const tg_dropped *dropped, tg_error *error)
{
    memset(schedule, 0, sizeof *schedule);
    schedule->profile = *profile;
    TG_TRY(tg_problem_read(problem, &schedule->problem, error));
    for (uint32_t i = 0; dropped != NULL && i < dropped->count; i++) {
        if (dropped->all[i].kernel.split_k > 1) {
            schedule->problem.workspace_limit = 0;
        }
    }
    TG_TRY(tg_survey_take_without(&schedule->survey, solvers, profile, &schedule->problem, true,
                                  dropped, error));
    tg_tuning *built_in = NULL;
    if (schedule->survey.request.solver == NULL) {
        TG_TRY(tg_tuning_built_in(profile, &built_in, error));
    } else {
        schedule->problem.tuning = NULL;
    }
    tg_status status = add_intervals(schedule, &schedule->survey, built_in, error);
    if (status == TG_OK && schedule->problem.input_alignment < TG_FAST_ALIGNMENT) {
        status = add_fallbacks(schedule, built_in, error);
    }
    tg_tuning_destroy(built_in);
    schedule->problem.kernel = NULL;
    schedule->problem.tuning = NULL;
    return status;
}

void tg_schedule_release(tg_schedule *schedule)
{
    tg_survey_release(&schedule->survey);
}

uint32_t tg_schedule_find(const tg_schedule *schedule, int64_t m, bool aligned)
{
    uint32_t index = 0;
    while (schedule->intervals[index].kernel.aligned != aligned ||
           schedule->intervals[index].max_m < m) {
        index++;
    }
    return index;
}

uint64_t tg_schedule_workspace(const tg_schedule *schedule, int64_t min_m, int64_t max_m,
                               int64_t batch_count)
{
    uint64_t most = 0;
    for (uint32_t i = 0; i < schedule->interval_count; i++) {
        const tg_interval *interval = &schedule->intervals[i];
        if (interval->min_m <= max_m && interval->max_m >= min_m) {
            const uint64_t bytes =
                tg_workspace_bytes(interval->kernel.split_k, TG_MIN(interval->max_m, max_m),
                                   schedule->problem.n, batch_count);
            most = TG_MAX(most, bytes);
        }
    }
    return most;
}
