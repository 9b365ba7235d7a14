#include "bench/kernel_contender.h"

#include "inspect/packed.h"
#include "inspect/profile.h"

#include <stdlib.h>

/* ---- Operands ------------------------------------------------------------------------------ */

static cli_exit reserve(const device_operands *operands, const char *name, size_t size,
                        tg_buffer **buffer)
{
    tg_error error = TG_ERROR_INIT;
    if (*buffer != NULL ||
        tg_buffer_create(operands->device, size, NULL, buffer, &error) == TG_OK) {
        return CLI_SUCCESS;
    }
    const cli_shape shape = operands->work->shape;
    cli_say("cannot allocate %s of " SHAPE_FORMAT " on the device", name, shape.m, shape.n,
            shape.k);
    return cli_check(error.status, &error);
}

static tg_layout slot_of(input_id id, cli_layout layout)
{
    const tg_layout slots[INPUT_COUNT] = {layout.a, layout.b};
    return slots[id];
}

static size_t offsets_bytes(const workload *work)
{
    return (size_t)(work->problem.group_count + 1) * sizeof(int32_t);
}

cli_exit device_operands_reserve(device_operands *operands, cli_layout layout)
{
    static const char *const names[INPUT_COUNT] = {"A", "B", "A's scales", "B's scales",
                                                   "B's zeros"};
    const workload *work = operands->work;
    for (input_id id = 0; id < INPUT_COUNT; id++) {
        const size_t size = work->copies * workload_copy_stride(work, id);
        if (size > 0) {
            CLI_TRY(reserve(operands, names[id], size, &operands->inputs[id][slot_of(id, layout)]));
        }
    }
    CLI_TRY(reserve(operands, "the groups", offsets_bytes(work), &operands->group_offsets));
    return reserve(operands, "D", workload_d_bytes(work), &operands->d);
}

typedef struct destination {
    tg_buffer *buffer;
    size_t copy_stride;
} destination;

/* Fills every copy that the buffer has room for. */
static cli_exit upload(void *context, const void *bytes, size_t size)
{
    const destination *to = context;
    tg_error error = TG_ERROR_INIT;
    for (uint64_t at = 0; at < tg_buffer_span(to->buffer).size; at += to->copy_stride) {
        CLI_TRY(cli_check(tg_buffer_write(to->buffer, at, bytes, size, &error), &error));
    }
    return CLI_SUCCESS;
}

static cli_exit upload_inputs(const device_operands *operands, const workload *work)
{
    for (input_id id = 0; id < INPUT_COUNT; id++) {
        for (tg_layout slot = 0; slot < 2; slot++) {
            destination to = {operands->inputs[id][slot], workload_copy_stride(work, id)};
            if (to.buffer != NULL) {
                CLI_TRY(workload_export(work, id, (cli_layout){slot, slot}, upload, &to));
            }
        }
    }
    return CLI_SUCCESS;
}

cli_exit device_operands_upload(const device_operands *operands)
{
    return upload_inputs(operands, operands->work);
}

/* A band of rows holds its own part of each group. */
static cli_exit upload_groups(const device_operands *operands, int64_t first_row, int64_t rows)
{
    const workload *work = operands->work;
    int32_t offsets[TG_MAX_GROUP_COUNT + 1];
    for (int64_t group = 0; group <= work->problem.group_count; group++) {
        const int64_t offset = work->group_offsets[group] - first_row;
        const int64_t from_zero = offset > 0 ? offset : 0;
        offsets[group] = (int32_t)(from_zero < rows ? from_zero : rows);
    }
    const size_t size = offsets_bytes(work);
    return upload(&(destination){operands->group_offsets, size}, offsets, size);
}

void device_operands_release(device_operands *operands)
{
    for (input_id id = 0; id < INPUT_COUNT; id++) {
        tg_buffer_destroy(operands->inputs[id][0]);
        tg_buffer_destroy(operands->inputs[id][1]);
    }
    tg_buffer_destroy(operands->group_offsets);
    tg_buffer_destroy(operands->d);
}

/* ---- The contender ------------------------------------------------------------------------- */

typedef struct planned {
    tg_plan *plan;
    tg_buffer *workspace;
} planned;

typedef struct kernel_contender {
    contender base;
    device_operands *operands;
    planned whole;
    planned bands; /* The same kernel for any number of rows. Made when first needed. */
    uint32_t products_run;
} kernel_contender;

tg_problem kernel_contender_problem(const workload *work, cli_layout layout, const char *kernel)
{
    tg_problem problem = recipe_problem(work->recipe, work->shape, layout);
    problem.kernel = kernel;
    return problem;
}

static cli_exit plan(tg_device *device, const tg_problem *problem, planned *result)
{
    tg_error error = TG_ERROR_INIT;
    CLI_TRY(cli_check(tg_plan_create(device, problem, &result->plan, &error), &error));
    const uint64_t size = tg_plan_max_workspace_size(result->plan);
    return cli_check(tg_buffer_create(device, size, NULL, &result->workspace, &error), &error);
}

static tg_span span_from(const tg_buffer *buffer, uint64_t offset)
{
    const tg_span span = tg_buffer_span(buffer);
    return (tg_span){span.address + offset, span.size - offset};
}

static tg_span input_span(const kernel_contender *self, input_id id, uint32_t copy,
                          int64_t first_element)
{
    const workload *work = self->base.work;
    return span_from(self->operands->inputs[id][slot_of(id, self->base.layout)],
                     (copy * workload_copy_stride(work, id)) +
                         ((size_t)first_element * type_bytes(workload_input(work, id).type)));
}

static tg_dispatch dispatch_of(const kernel_contender *self, const planned *with, uint32_t copy,
                               int64_t first_row, int64_t rows)
{
    const workload *work = self->base.work;
    const tg_problem *problem = &work->problem;
    const cli_shape shape = work->shape;
    const bool a_by_rows = self->base.layout.a == TG_ROW_MAJOR;
    const int64_t first_scale = block_index(first_row, problem->a_scaling.lines) *
                                workload_input(work, INPUT_A_SCALES).length;

    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = rows;
    dispatch.alpha = work->alpha;
    dispatch.a.leading_dimension = a_by_rows ? shape.k : shape.m;
    dispatch.a.memory =
        input_span(self, INPUT_A, copy, a_by_rows ? first_row * shape.k : first_row);
    dispatch.b.memory = input_span(self, INPUT_B, copy, 0);
    dispatch.a_scales = input_span(self, INPUT_A_SCALES, copy, first_scale);
    dispatch.b_scales = input_span(self, INPUT_B_SCALES, copy, 0);
    dispatch.b_zeros = input_span(self, INPUT_B_ZEROS, copy, 0);
    dispatch.d.memory =
        span_from(self->operands->d, (size_t)(first_row * shape.n) * type_bytes(problem->d_type));
    dispatch.workspace = tg_buffer_span(with->workspace);
    dispatch.group_offsets = tg_buffer_span(self->operands->group_offsets);
    return dispatch;
}

static cli_exit submit(contender *base, int64_t first_row, submission size, double *seconds)
{
    kernel_contender *self = (kernel_contender *)base;
    const workload *work = self->operands->work;
    planned *with = size.rows == work->shape.m ? &self->whole : &self->bands;
    if (with->plan == NULL) {
        tg_problem problem = kernel_contender_problem(work, base->layout, base->name);
        problem.min_m = 1;
        CLI_TRY(plan(self->operands->device, &problem, with));
    }
    if (work->problem.group_count > 0) {
        CLI_TRY(upload_groups(self->operands, first_row, size.rows));
    }
    tg_dispatch dispatches[WORKLOAD_MAX_COPIES];
    const tg_dispatch *turns[WORKLOAD_MAX_COPIES];
    const uint32_t count = size.repeats < work->copies ? size.repeats : work->copies;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t copy = (self->products_run + i) % work->copies;
        dispatches[i] = dispatch_of(self, with, copy, first_row, size.rows);
        turns[i] = &dispatches[i];
    }
    self->products_run += size.repeats;
    tg_error error = TG_ERROR_INIT;
    return cli_check(tg_plan_time(with->plan, turns, count, size.repeats, seconds, &error), &error);
}

static cli_exit write_d(contender *base, const void *d)
{
    const device_operands *operands = ((kernel_contender *)base)->operands;
    const size_t size = workload_d_bytes(operands->work);
    return upload(&(destination){operands->d, size}, d, size);
}

static cli_exit read_d(contender *base, void *d)
{
    const tg_buffer *buffer = ((kernel_contender *)base)->operands->d;
    tg_error error = TG_ERROR_INIT;
    return cli_check(tg_buffer_read(buffer, 0, d, tg_buffer_span(buffer).size, &error), &error);
}

static cli_exit write_inputs(contender *base, const workload *twin)
{
    device_operands *operands = ((kernel_contender *)base)->operands;
    if (operands->holds_twin) {
        return CLI_SUCCESS;
    }
    operands->holds_twin = true;
    return upload_inputs(operands, twin);
}

static void destroy(contender *base)
{
    kernel_contender *self = (kernel_contender *)base;
    tg_plan_destroy(self->whole.plan);
    tg_plan_destroy(self->bands.plan);
    tg_buffer_destroy(self->whole.workspace);
    tg_buffer_destroy(self->bands.workspace);
    free(self);
}

static const contender_functions functions = {submit, write_d, read_d, write_inputs, destroy, true};

/* Bands are whole tiles, so that they do the work of the product and no more, and multiples of 16
 * rows, so that they keep its alignment. */
static cli_exit read_choice(kernel_contender *self, const tg_problem *problem)
{
    json_t *explanation = NULL;
    json_t *kernel = NULL;
    CLI_TRY(packed_explain(tg_plan_schedule(self->whole.plan), problem, &explanation, &kernel));
    const int64_t tile_m = json_integer_value(json_array_get(json_object_get(kernel, "tile"), 0));
    self->base.tuned = member_flag(kernel, "tuned");
    json_decref(explanation);
    int64_t granule = tile_m > 0 ? tile_m : 1;
    while (granule % 16 != 0) {
        granule *= 2;
    }
    self->base.row_granule = granule;
    return CLI_SUCCESS;
}

static cli_exit set_up(kernel_contender *self)
{
    const workload *work = self->operands->work;
    tg_problem problem = kernel_contender_problem(work, self->base.layout, self->base.detail);
    problem.tuning = self->operands->tuning;
    CLI_TRY(plan(self->operands->device, &problem, &self->whole));
    const tg_dispatch dispatch = dispatch_of(self, &self->whole, 0, 0, work->shape.m);
    tg_error error = TG_ERROR_INIT;
    CLI_TRY(
        cli_check(tg_plan_check(self->whole.plan, &dispatch, &self->base.name, &error), &error));
    return read_choice(self, &problem);
}

cli_exit kernel_contender_create(device_operands *operands, cli_layout layout, const char *kernel,
                                 contender **entrant)
{
    kernel_contender *self = malloc(sizeof *self);
    if (self == NULL) {
        return CLI_REFUSE("out of host memory");
    }
    *self = (kernel_contender){
        .base = {.functions = &functions,
                 .work = operands->work,
                 .detail = kernel,
                 .layout = layout},
        .operands = operands,
    };
    const cli_exit status = set_up(self);
    if (status == CLI_SUCCESS) {
        *entrant = &self->base;
    } else {
        destroy(&self->base);
    }
    return status;
}
