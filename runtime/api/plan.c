/* A plan is a schedule with every kernel built. */
#include "api/backend.h"
#include "api/submit.h"
#include "api/vetting.h"
#include "api/workspace.h"
#include "planner/kernel_name.h"
#include "product/operands.h"
#include "product/routing.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct built_kernel {
    tg_executable *executable;
    char name[TG_KERNEL_NAME_SIZE];
    tg_pace pace; /* All that changes in a plan, and no result depends on it. */
} built_kernel;

typedef struct built_schedule {
    tg_schedule schedule;
    built_kernel *kernels; /* One for each of the schedule's. */
} built_schedule;

struct tg_plan {
    tg_device *device;
    tg_owned owned;
    tg_dropped dropped;
    built_schedule usual;
    /* If `usual` has the device's workspace, this serves an application's streams. Or NULL. */
    built_schedule *without_workspace;
};

enum { MAX_TIMED_DISPATCHES = 1 << 12, MAX_REPEATS = 1 << 20 };

static tg_status build_schedule(tg_plan *plan, built_schedule *built, const tg_order *order,
                                const tg_lent_queue *lent, tg_error *error)
{
    tg_device *device = plan->device;
    tg_schedule *schedule = &built->schedule;
    TG_TRY(tg_schedule_vetted(schedule, &plan->dropped, device, lent, order, error));
    built->kernels = calloc(schedule->kernel_count, sizeof *built->kernels);
    if (built->kernels == NULL) {
        return TG_FAIL_MEMORY(error, "a plan");
    }
    for (uint32_t i = 0; i < schedule->kernel_count; i++) {
        built_kernel *kernel = &built->kernels[i];
        tg_kernel_name(&schedule->kernels[i], kernel->name);
        tg_pace_init(&kernel->pace);
        TG_TRY(device->backend->build(device, &schedule->product, &schedule->kernels[i],
                                      order->compiling, &kernel->executable, error));
    }
    return TG_OK;
}

static void release_schedule(const tg_plan *plan, built_schedule *built)
{
    for (uint32_t i = 0; built->kernels != NULL && i < built->schedule.kernel_count; i++) {
        if (built->kernels[i].executable != NULL) {
            plan->device->backend->release(built->kernels[i].executable);
        }
    }
    free(built->kernels);
    tg_schedule_release(&built->schedule);
}

static tg_status build(tg_plan *plan, const tg_order *order, const tg_lent_queue *lent,
                       tg_error *error)
{
    const uint64_t offered = tg_device_workspace_offer(plan->device, order);
    tg_order roomy = *order;
    roomy.product.workspace_limit += offered;
    TG_TRY(build_schedule(plan, &plan->usual, &roomy, lent, error));
    tg_schedule *usual = &plan->usual.schedule;
    if (offered == 0 || tg_plan_max_workspace_size(plan) == 0) {
        return TG_OK;
    }
    TG_TRY(tg_device_workspace(plan->device, &usual->device_workspace, error));
    if (!plan->device->backend->shares_opened_devices) {
        return TG_OK;
    }
    plan->without_workspace = calloc(1, sizeof *plan->without_workspace);
    if (plan->without_workspace == NULL) {
        return TG_FAIL_MEMORY(error, "a plan");
    }
    usual->without_workspace = &plan->without_workspace->schedule;
    return build_schedule(plan, plan->without_workspace, order, lent, error);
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
        release_schedule(plan, &plan->usual);
        if (plan->without_workspace != NULL) {
            release_schedule(plan, plan->without_workspace);
            free(plan->without_workspace);
        }
        tg_disown(&plan->owned);
        free(plan);
    }
}

const tg_schedule *tg_plan_schedule(const tg_plan *plan)
{
    return plan ? &plan->usual.schedule : NULL;
}

uint64_t tg_plan_workspace_size(const tg_plan *plan, int64_t m, int64_t batch_count)
{
    if (plan == NULL || batch_count < 0 ||
        batch_count > plan->usual.schedule.product.max_batch_count) {
        return 0;
    }
    const int64_t rows = tg_rows_of(&plan->usual.schedule.product, m);
    return tg_schedule_workspace(&plan->usual.schedule, rows, rows, batch_count);
}

tg_status tg_plan_operand(const tg_plan *plan, tg_operand operand, int64_t m, int64_t batch_count,
                          tg_operand_shape *shape, tg_error *error)
{
    TG_REQUIRE(plan, error);
    return tg_operand_describe(&plan->usual.schedule.product, operand, m, batch_count,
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
    return plan ? tg_schedule_workspace(&plan->usual.schedule, 0, TG_MAX_SIZE,
                                        plan->usual.schedule.product.max_batch_count)
                : 0;
}

static built_kernel *built_for(const built_schedule *built, const tg_launch *launch)
{
    return &built->kernels[launch->kernel - built->schedule.kernels];
}

static tg_status prepare(const built_schedule *built, const tg_dispatch *dispatch,
                         tg_launch *launch, tg_error *error)
{
    TG_TRY(tg_schedule_launch(&built->schedule, dispatch, launch, error));
    built_kernel *kernel = built_for(built, launch);
    launch->executable = kernel->executable;
    launch->pace = &kernel->pace;
    return TG_OK;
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
    if (plan->usual.schedule.device_workspace.size == 0) {
        return prepare(&plan->usual, dispatch, launch, error);
    }
    if (plan->without_workspace == NULL) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "plan", 0, 0,
                             "the plan is for an opened device's own queue; to record it, plan on "
                             "an imported device");
    }
    return prepare(plan->without_workspace, dispatch, launch, error);
}

tg_status tg_plan_check(const tg_plan *plan, const tg_dispatch *dispatch, const char **kernel,
                        tg_error *error)
{
    if (kernel != NULL) {
        *kernel = NULL;
    }
    TG_REQUIRE(plan, error);
    tg_launch launch;
    TG_TRY(prepare(&plan->usual, dispatch, &launch, error));
    if (kernel != NULL) {
        *kernel = built_for(&plan->usual, &launch)->name;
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
    TG_TRY(prepare(&plan->usual, dispatch, &launch, error));
    const tg_submission how = {plan->device, TG_USUAL_LIMIT_SECONDS, .observer = observer,
                               .context = context};
    return tg_submit(&how, tg_sequence_of(&launch), error);
}

tg_status tg_plan_run(const tg_plan *plan, const tg_dispatch *dispatch, tg_error *error)
{
    return tg_plan_run_observed(plan, dispatch, NULL, NULL, error);
}

static tg_status prepare_call(const tg_device *device, const tg_call *call, tg_launch *launch,
                              tg_error *error)
{
    TG_TRY(check_has_queue(call->plan, error));
    if (call->plan->device != device) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "plan", 0, 0,
                             "the plan is another device's");
    }
    return prepare(&call->plan->usual, call->dispatch, launch, error);
}

static tg_status prepare_calls(const tg_device *device, const tg_call *calls, uint32_t count,
                               tg_launch *launches, tg_error *error)
{
    tg_error caught = TG_ERROR_INIT;
    for (uint32_t i = 0; i < count; i++) {
        if (prepare_call(device, &calls[i], &launches[i], &caught) != TG_OK) {
            const tg_error cause = caught;
            snprintf(caught.message, sizeof caught.message, "call %" PRIu32 ": %.*s", i,
                     (int)(sizeof cause.message - sizeof "call 4294967295: "), cause.message);
            return tg_error_forward(error, &caught);
        }
    }
    return TG_OK;
}

tg_status tg_device_run(tg_device *device, const tg_call *calls, uint32_t count, tg_error *error)
{
    TG_REQUIRE(device, error);
    if (count == 0) {
        return TG_OK;
    }
    TG_REQUIRE(calls, error);
    tg_launch *launches = calloc(count, sizeof *launches);
    if (launches == NULL) {
        return TG_FAIL_MEMORY(error, "the calls");
    }
    tg_status status = prepare_calls(device, calls, count, launches, error);
    if (status == TG_OK) {
        status = tg_submit(&(tg_submission){device, .limit_seconds = TG_USUAL_LIMIT_SECONDS},
                           (tg_sequence){launches, count, .count = count}, error);
    }
    free(launches);
    return status;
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
    tg_status status = TG_OK;
    for (uint32_t i = 0; i < dispatch_count && status == TG_OK; i++) {
        status = prepare(&plan->usual, dispatches[i], &launches[i], error);
    }
    if (status == TG_OK) {
        status = tg_submit(
            &(tg_submission){plan->device, limit_seconds, .seconds = seconds, .count = submissions},
            (tg_sequence){launches, dispatch_count, .count = repeats}, error);
    }
    free(launches);
    return status;
}
