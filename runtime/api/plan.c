/* A plan is a schedule with every kernel built. */
#include "api/backend.h"
#include "api/submit.h"
#include "api/vetting.h"
#include "planner/kernel_name.h"
#include "product/operands.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct tg_plan {
    tg_device *device;
    tg_owned owned;
    tg_schedule schedule;
    tg_dropped dropped;
    /* One of each for every interval. */
    tg_executable *executables[TG_MAX_INTERVALS];
    char names[TG_MAX_INTERVALS][TG_KERNEL_NAME_SIZE];
    tg_pace paces[TG_MAX_INTERVALS]; /* All that changes in a plan, and no result depends on it. */
};

enum { MAX_TIMED_DISPATCHES = 1 << 12, MAX_REPEATS = 1 << 20 };

static tg_status build(tg_plan *plan, const tg_order *order, const tg_lent_queue *lent,
                       tg_error *error)
{
    tg_device *device = plan->device;
    const tg_backend *backend = device->backend;
    tg_schedule *schedule = &plan->schedule;
    TG_TRY(tg_schedule_vetted(schedule, &plan->dropped, device, lent, order, error));
    for (uint32_t i = 0; i < schedule->interval_count; i++) {
        const tg_kernel *kernel = &schedule->intervals[i].kernel;
        tg_kernel_name(kernel, plan->names[i]);
        tg_pace_init(&plan->paces[i]);
        TG_TRY(backend->build(device, &schedule->product, kernel, &plan->executables[i], error));
    }
    return TG_OK;
}

static void destroy_plan(void *plan)
{
    tg_plan_destroy(plan);
}

tg_status tg_plan_build(tg_device *device, const tg_order *order, const tg_lent_queue *lent,
                        tg_plan **plan, tg_error *error)
{
    tg_plan *created = calloc(1, sizeof *created);
    if (created == NULL) {
        return TG_FAIL_MEMORY(error, "a plan");
    }
    created->device = device;
    tg_own(&device->owned, &created->owned, created, destroy_plan);
    const tg_status status = build(created, order, lent, error);
    if (status != TG_OK) {
        tg_plan_destroy(created);
        return status;
    }
    *plan = created;
    return TG_OK;
}

tg_status tg_plan_create(tg_device *device, const tg_problem *problem, tg_plan **plan,
                         tg_error *error)
{
    TG_CLEAR_RESULT(plan, error);
    TG_REQUIRE(device, error);
    tg_order order;
    TG_TRY(tg_problem_lower(problem, &order, error));
    return tg_plan_build(device, &order, NULL, plan, error);
}

tg_status tg_plan_create_on(tg_device *device, const tg_backend *backend, const tg_problem *problem,
                            const tg_lent_queue *lent, tg_plan **plan, tg_error *error)
{
    TG_CLEAR_RESULT(plan, error);
    TG_REQUIRE(device, error);
    if (device->backend != backend || !device->imported) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "device", 0, 0,
                             "the device is an %s %s one, which this call cannot use",
                             device->imported ? "imported" : "opened",
                             tg_backend_name(device->profile.backend));
    }
    const uint64_t address = lent->scratch.address;
    if (address == 0 || address % TG_FAST_ALIGNMENT != 0) {
        return TG_FAIL_FIELD(
            error, TG_INVALID_ARGUMENT, "scratch.address", address, TG_FAST_ALIGNMENT,
            "scratch.address is 0x%" PRIx64 ", but must be memory at a multiple of %d", address,
            TG_FAST_ALIGNMENT);
    }
    tg_order order;
    TG_TRY(tg_problem_lower(problem, &order, error));
    return tg_plan_build(device, &order, lent, plan, error);
}

void tg_plan_destroy(tg_plan *plan)
{
    if (plan != NULL) {
        for (uint32_t i = 0; i < TG_MAX_INTERVALS && plan->executables[i] != NULL; i++) {
            plan->device->backend->release(plan->executables[i]);
        }
        tg_disown(&plan->owned);
        tg_schedule_release(&plan->schedule);
        free(plan);
    }
}

const tg_schedule *tg_plan_schedule(const tg_plan *plan)
{
    return plan ? &plan->schedule : NULL;
}

uint64_t tg_plan_workspace_size(const tg_plan *plan, int64_t m, int64_t batch_count)
{
    if (plan == NULL || batch_count < 0 || batch_count > plan->schedule.product.max_batch_count) {
        return 0;
    }
    return tg_schedule_workspace(&plan->schedule, m, m, batch_count);
}

tg_status tg_plan_operand(const tg_plan *plan, tg_operand operand, int64_t m, int64_t batch_count,
                          tg_operand_shape *shape, tg_error *error)
{
    TG_REQUIRE(plan, error);
    return tg_operand_describe(&plan->schedule.product, operand, m, batch_count,
                               tg_plan_workspace_size(plan, m, batch_count), shape, error);
}

uint64_t tg_plan_operand_size(const tg_plan *plan, tg_operand operand, int64_t m,
                              int64_t batch_count)
{
    tg_operand_shape shape = TG_OPERAND_SHAPE_INIT;
    (void)tg_plan_operand(plan, operand, m, batch_count, &shape, NULL);
    return shape.size;
}

uint64_t tg_plan_max_workspace_size(const tg_plan *plan)
{
    return plan ? tg_schedule_workspace(&plan->schedule, 0, TG_MAX_SIZE,
                                        plan->schedule.product.max_batch_count)
                : 0;
}

tg_status tg_plan_prepare(const tg_plan *plan, const tg_backend *backend,
                          const tg_dispatch *dispatch, tg_launch *launch, tg_error *error)
{
    TG_REQUIRE(plan, error);
    if (plan->device->backend != backend) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "plan", 0, 0,
                             "the plan is for a %s device, which this call cannot use",
                             tg_backend_name(plan->device->profile.backend));
    }
    uint32_t interval = 0;
    TG_TRY(tg_schedule_launch(&plan->schedule, dispatch, launch, &interval, error));
    launch->executable = plan->executables[interval];
    launch->pace = (tg_pace *)&plan->paces[interval];
    return TG_OK;
}

tg_status tg_plan_check(const tg_plan *plan, const tg_dispatch *dispatch, const char **kernel,
                        tg_error *error)
{
    if (kernel != NULL) {
        *kernel = NULL;
    }
    TG_REQUIRE(plan, error);
    tg_launch launch;
    uint32_t interval = 0;
    TG_TRY(tg_schedule_launch(&plan->schedule, dispatch, &launch, &interval, error));
    if (kernel != NULL) {
        *kernel = plan->names[interval];
    }
    return TG_OK;
}

static tg_status check_has_queue(const tg_plan *plan, tg_error *error)
{
    TG_REQUIRE(plan, error);
    if (plan->device->imported) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "plan", 0, 0,
                             "an imported device has no queue; record the plan and submit it");
    }
    return TG_OK;
}

tg_status tg_plan_run_observed(const tg_plan *plan, const tg_dispatch *dispatch,
                               tg_progress_observer *observer, void *context, tg_error *error)
{
    TG_TRY(check_has_queue(plan, error));
    tg_launch launch;
    TG_TRY(tg_plan_prepare(plan, plan->device->backend, dispatch, &launch, error));
    const tg_submission how = {plan->device, TG_USUAL_LIMIT_SECONDS, .observer = observer,
                               .context = context};
    return tg_submit(&how, tg_sequence_of(&launch), error);
}

tg_status tg_plan_run(const tg_plan *plan, const tg_dispatch *dispatch, tg_error *error)
{
    return tg_plan_run_observed(plan, dispatch, NULL, NULL, error);
}

tg_status tg_plan_time(const tg_plan *plan, const tg_dispatch *const *dispatches,
                       uint32_t dispatch_count, uint32_t repeats, double *seconds, tg_error *error)
{
    return tg_plan_time_limited(plan, dispatches, dispatch_count, repeats, TG_USUAL_LIMIT_SECONDS,
                                seconds, &(uint64_t){0}, error);
}

tg_status tg_plan_time_limited(const tg_plan *plan, const tg_dispatch *const *dispatches,
                               uint32_t dispatch_count, uint32_t repeats, double limit_seconds,
                               double *seconds, uint64_t *submissions, tg_error *error)
{
    TG_TRY(check_has_queue(plan, error));
    TG_REQUIRE(dispatches, error);
    TG_REQUIRE(seconds, error);
    TG_REQUIRE(submissions, error);
    if (!isfinite(limit_seconds) || limit_seconds <= 0) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "limit_seconds", 0, 0,
                             "limit_seconds is %g, but must be finite and above 0", limit_seconds);
    }
    TG_TRY(tg_check_range("dispatch_count", dispatch_count, 1, MAX_TIMED_DISPATCHES, error));
    TG_TRY(tg_check_range("repeats", repeats, 1, MAX_REPEATS, error));
    tg_launch *launches = calloc(dispatch_count, sizeof *launches);
    if (launches == NULL) {
        return TG_FAIL_MEMORY(error, "the dispatches");
    }
    const tg_backend *backend = plan->device->backend;
    tg_status status = TG_OK;
    for (uint32_t i = 0; i < dispatch_count && status == TG_OK; i++) {
        status = tg_plan_prepare(plan, backend, dispatches[i], &launches[i], error);
    }
    if (status == TG_OK) {
        status = tg_submit(
            &(tg_submission){plan->device, limit_seconds, .seconds = seconds, .count = submissions},
            (tg_sequence){launches, dispatch_count, .count = repeats}, error);
    }
    free(launches);
    return status;
}
