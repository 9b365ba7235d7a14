#include "planner/schedule.h"
#include "product/routing.h"

#include "base/arithmetic.h"
#include "base/text.h"
#include "planner/cost.h"
#include "planner/tuning.h"
#include "product/dispatch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

/* Rows that go to a tuning's kernel, or else to the cost model. */
typedef struct tract {
    int64_t min_m, max_m;
    tg_kernel tuned; /* Its solver is NULL if there is none. */
} tract;

/* The inputs of one alignment. */
typedef struct input_kind {
    const tg_survey *survey;
    bool aligned;
    size_t tract_count;
    tract tracts[TG_STEP_COUNT]; /* From the largest M down. */
} input_kind;

/* A schedule in the making. */
typedef struct draft {
    tg_schedule *schedule;
    tg_planner planner;
    tg_order order;
    tg_tuning *built_in; /* NULL, as is the order's tuning, if a family is forced. */
    tg_survey unaligned;
    input_kind kinds[2];
    size_t kind_count;
    tg_demand *demands;
    size_t demand_count;
    tg_shortlist shortlist;
} draft;

/* Room for one more in a list that only ever grows by one. NULL if there is none. */
static void *grown(void *list, size_t count, size_t size)
{
    enum { FIRST_CAPACITY = 16 };
    const bool is_full = count == 0 || (count >= FIRST_CAPACITY && tg_is_power_of_two(count));
    return is_full ? realloc(list, TG_MAX(2 * count, FIRST_CAPACITY) * size) : list;
}

/* ---- Tunings ------------------------------------------------------------------------------- */

/* Leaves kernel->solver NULL unless a tuning has a usable kernel for the step that ends at `top`.
 */
static tg_status find_tuned(const draft *self, int64_t top, bool aligned, tg_kernel *kernel,
                            tg_error *error)
{
    const tg_tuning *const tunings[] = {self->order.tuning, self->built_in};
    tg_product step = self->order.product;
    step.min_m = step_below(top) + 1;
    step.max_m = top;
    const int64_t step_end =
        top > (INT64_C(1) << TG_LAST_STEP_LOG2) ? TG_MAX_SIZE : TG_MAX(1, 2 * step_below(top));
    *kernel = (tg_kernel){0};
    for (size_t i = 0; i < TG_COUNT_OF(tunings) && kernel->solver == NULL; i++) {
        const tg_tuning_entry *entry =
            tg_tuning_find(tunings[i], self->planner.profile, &step, step_end, aligned);
        if (entry != NULL) {
            TG_TRY(tg_tuning_kernel(entry, self->planner.solvers, self->planner.profile, &step,
                                    kernel, error));
        }
    }
    return TG_OK;
}

static tg_status divide_into_tracts(const draft *self, input_kind *kind, tg_error *error)
{
    const tg_product *product = &self->order.product;
    for (int64_t top = product->max_m; top >= product->min_m; top = step_below(top)) {
        tract step = {.max_m = top};
        TG_TRY(find_tuned(self, top, kind->aligned, &step.tuned, error));
        if (step.tuned.solver != NULL && tg_survey_objection(kind->survey, product, &step.tuned)) {
            step.tuned.solver = NULL;
        }
        if (kind->tract_count == 0 || step.tuned.solver != NULL ||
            kind->tracts[kind->tract_count - 1].tuned.solver != NULL) {
            kind->tracts[kind->tract_count++] = step;
        }
        kind->tracts[kind->tract_count - 1].min_m = TG_MAX(product->min_m, step_below(top) + 1);
    }
    return TG_OK;
}

/* ---- What the plan could have -------------------------------------------------------------- */

static tg_status add_demands_of(draft *self, tg_envelope *envelope, const tract *rows,
                                tg_error *error)
{
    for (int64_t m = rows->min_m; m <= rows->max_m;) {
        const tg_stretch stretch = tg_envelope_next(envelope, m, rows->max_m);
        if (stretch.kernel == NULL) {
            return refuse_all_declined(envelope->survey, self->planner.profile, error);
        }
        tg_demand *demands = grown(self->demands, self->demand_count, sizeof *demands);
        if (demands == NULL) {
            return TG_FAIL_MEMORY(error, "the choice of kernels");
        }
        self->demands = demands;
        demands[self->demand_count++] = (tg_demand){envelope->survey, stretch};
        m = stretch.max_m + 1;
    }
    return TG_OK;
}

static tg_status add_demands(draft *self, const input_kind *kind, tg_error *error)
{
    const tg_survey *survey = kind->survey;
    tg_envelope envelope = {survey,
                            {self->planner.profile, &self->order.product, 0},
                            survey->kernels,
                            survey->count,
                            .rise = TG_DEMAND_RISE,
                            .floors = calloc(survey->count + 1, sizeof(double))};
    tg_status status = envelope.floors ? TG_OK : TG_FAIL_MEMORY(error, "the choice of kernels");
    for (size_t i = kind->tract_count; status == TG_OK && i-- > 0;) {
        if (kind->tracts[i].tuned.solver == NULL) {
            status = add_demands_of(self, &envelope, &kind->tracts[i], error);
        }
    }
    free(envelope.floors);
    return status;
}

/* ---- What it gets -------------------------------------------------------------------------- */

static const tg_kernel *enlist(tg_schedule *schedule, const tg_kernel *kernel)
{
    for (uint32_t i = 0; i < schedule->kernel_count; i++) {
        if (tg_kernels_equal(&schedule->kernels[i], kernel)) {
            return &schedule->kernels[i];
        }
    }
    schedule->kernels[schedule->kernel_count] = *kernel;
    return &schedule->kernels[schedule->kernel_count++];
}

/* Joins it to the last one if they have the same kernel for the same reason. */
static tg_status add_interval(tg_schedule *schedule, tg_interval interval, tg_error *error)
{
    const uint32_t count = schedule->interval_count;
    tg_interval *last = count > 0 ? &schedule->intervals[count - 1] : NULL;
    if (last != NULL && tg_kernels_equal(last->kernel, interval.kernel) &&
        last->tuned == interval.tuned) {
        last->max_m = interval.max_m;
        return TG_OK;
    }
    tg_interval *intervals = grown(schedule->intervals, count, sizeof *intervals);
    if (intervals == NULL) {
        return TG_FAIL_MEMORY(error, "the intervals of M");
    }
    interval.kernel = enlist(schedule, interval.kernel);
    schedule->intervals = intervals;
    intervals[schedule->interval_count++] = interval;
    return TG_OK;
}

static tg_status add_intervals(const draft *self, const input_kind *kind, tg_error *error)
{
    double floors[TG_MAX_SHORTLISTED];
    for (size_t i = 0; i < self->shortlist.count; i++) {
        floors[i] = self->shortlist.kernels[i].aligned == kind->aligned ? 0 : INFINITY;
    }
    tg_envelope envelope = {kind->survey,
                            {self->planner.profile, &self->order.product, 0},
                            self->shortlist.kernels,
                            self->shortlist.count,
                            .rise = TG_COST_SLACK,
                            .keeps_splits = true,
                            .floors = floors};
    for (size_t i = kind->tract_count; i-- > 0;) {
        const tract *rows = &kind->tracts[i];
        for (int64_t m = rows->min_m; m <= rows->max_m;) {
            tg_interval interval = {m, rows->max_m, &rows->tuned, true};
            if (rows->tuned.solver == NULL) {
                const tg_stretch stretch = tg_envelope_next(&envelope, m, rows->max_m);
                interval = (tg_interval){m, stretch.max_m, stretch.kernel, false};
            }
            if (interval.kernel == NULL) {
                return refuse_all_declined(kind->survey, self->planner.profile, error);
            }
            TG_TRY(add_interval(self->schedule, interval, error));
            m = interval.max_m + 1;
        }
    }
    return TG_OK;
}

static tg_status add_kind(draft *self, tg_survey *survey, bool aligned, tg_error *error)
{
    TG_TRY(tg_survey_take(survey, self->planner, &self->order, aligned, error));
    if (survey->request.solver != NULL) {
        self->order.tuning = NULL;
    } else if (self->kind_count == 0) {
        TG_TRY(tg_tuning_built_in(self->planner.profile, &self->built_in, error));
    }
    input_kind *kind = &self->kinds[self->kind_count++];
    kind->survey = survey;
    kind->aligned = aligned;
    TG_TRY(divide_into_tracts(self, kind, error));
    return add_demands(self, kind, error);
}

static tg_status fill(draft *self, const tg_allowance *allowance, tg_error *error)
{
    const tg_product *product = &self->order.product;
    const bool may_be_aligned =
        tg_alignment_of(&product->a, &(tg_placement){0}) == TG_FAST_ALIGNMENT;
    TG_TRY(add_kind(self, &self->schedule->survey, may_be_aligned, error));
    if (may_be_aligned && product->input_alignment < TG_FAST_ALIGNMENT) {
        TG_TRY(add_kind(self, &self->unaligned, false, error));
    }
    TG_TRY(tg_shortlist_draw(&self->shortlist, allowance,
                             &(tg_costing){self->planner.profile, product, 0}, self->demands,
                             self->demand_count, error));
    for (size_t i = 0; i < self->kind_count; i++) {
        TG_TRY(add_intervals(self, &self->kinds[i], error));
    }
    return TG_OK;
}

tg_status tg_schedule_make(tg_schedule *schedule, tg_planner planner, const tg_allowance *allowance,
                           const tg_order *order, tg_error *error)
{
    draft self = {schedule, planner, .order = *order};
    for (uint32_t i = 0; planner.dropped != NULL && i < planner.dropped->count; i++) {
        if (tg_uses_workspace(&planner.dropped->all[i].kernel)) {
            self.order.product.workspace_limit = 0;
        }
    }
    memset(schedule, 0, sizeof *schedule);
    schedule->profile = *planner.profile;
    schedule->product = self.order.product;
    const tg_status status = fill(&self, allowance, error);
    free(self.demands);
    tg_survey_release(&self.unaligned);
    tg_tuning_destroy(self.built_in);
    return status;
}

void tg_schedule_release(tg_schedule *schedule)
{
    tg_survey_release(&schedule->survey);
    free(schedule->intervals);
    schedule->intervals = NULL;
    schedule->interval_count = 0;
}

/* ---- Calls --------------------------------------------------------------------------------- */

uint32_t tg_schedule_find(const tg_schedule *schedule, int64_t m, bool aligned)
{
    uint32_t first = 0;
    for (uint32_t last = schedule->interval_count - 1; first < last;) {
        const uint32_t middle = (first + last) / 2;
        const tg_interval *interval = &schedule->intervals[middle];
        if (interval->kernel->aligned == aligned ? interval->max_m < m : !aligned) {
            first = middle + 1;
        } else {
            last = middle;
        }
    }
    return first;
}

static const tg_kernel *kernel_for(const tg_schedule *schedule, const tg_launch *launch)
{
    const tg_kernel *fast = schedule->intervals[tg_schedule_find(schedule, launch->m, true)].kernel;
    for (tg_operand input = 0; input < TG_INPUT_COUNT; input++) {
        if (!fast->aligned ||
            tg_alignment_of(&schedule->product.formats[input], &launch->placements[input]) <
                fast->alignments[input]) {
            return schedule->intervals[tg_schedule_find(schedule, launch->m, false)].kernel;
        }
    }
    return fast;
}

tg_status tg_schedule_launch(const tg_schedule *schedule, const tg_dispatch *dispatch,
                             tg_launch *launch, tg_error *error)
{
    tg_footprint footprint;
    TG_TRY(tg_dispatch_lower(&schedule->product, dispatch, launch, &footprint, error));
    launch->kernel = kernel_for(schedule, launch);
    if (schedule->device_workspace.size > 0) {
        footprint.workspace = schedule->device_workspace;
    }
    return tg_launch_place_workspace(launch, tg_launch_workspace(launch), &footprint, error);
}

uint64_t tg_schedule_workspace(const tg_schedule *schedule, int64_t min_m, int64_t max_m,
                               int64_t batch_count)
{
    const tg_product *product = &schedule->product;
    const bool is_planned = min_m <= product->max_m && max_m >= product->min_m && batch_count > 0;
    uint64_t most = is_planned ? tg_routing_workspace(product, TG_MIN(max_m, product->max_m),
                                                      product->n, product->k)
                               : 0;
    for (uint32_t i = 0; i < schedule->interval_count && schedule->device_workspace.size == 0;
         i++) {
        const tg_interval *interval = &schedule->intervals[i];
        if (interval->min_m <= max_m && interval->max_m >= min_m) {
            const uint64_t bytes = tg_kernel_workspace(
                interval->kernel, TG_MIN(interval->max_m, max_m), schedule->product.n, batch_count);
            most = TG_MAX(most, bytes);
        }
    }
    return most;
}
