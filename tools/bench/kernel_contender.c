#include "bench/kernel_contender.h"

#include "inspect/packed.h"
#include "inspect/profile.h"

#include <stdlib.h>

/* ---- Operands ------------------------------------------------------------------------------ */

static tg_layout slot_of(tg_operand operand, cli_layout layout)
{
    const tg_layout slots[TG_OPERAND_COUNT] = {[TG_OPERAND_A] = layout.a,
                                               [TG_OPERAND_B] = layout.b};
    return slots[operand];
}

cli_exit device_operands_reserve(device_operands *operands, cli_layout layout)
{
    const workload *work = operands->work;
    tg_error error = TG_ERROR_INIT;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        tg_buffer **buffer = &operands->buffers[operand][slot_of(operand, layout)];
        const size_t size = workload_has_input(work, operand)
                                ? work->copies * workload_copy_stride(work, operand)
                                : work->shapes[operand].size;
        if (size > 0 && *buffer == NULL &&
            tg_buffer_create(operands->device, size, NULL, buffer, &error) != TG_OK) {
            cli_say("cannot allocate the operand %s of " SHAPE_FORMAT " on the device",
                    tg_operand_name(operand), work->shape.m, work->shape.n, work->shape.k);
            return cli_check(error.status, &error);
        }
    }
    return CLI_SUCCESS;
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
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        for (tg_layout slot = 0; slot < 2; slot++) {
            destination to = {operands->buffers[operand][slot],
                              workload_copy_stride(work, operand)};
            if (to.buffer != NULL && workload_has_input(work, operand)) {
                CLI_TRY(workload_export(work, operand, (cli_layout){slot, slot}, upload, &to));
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
    const size_t size = work->shapes[TG_OPERAND_GROUP_OFFSETS].size;
    return upload(&(destination){operands->buffers[TG_OPERAND_GROUP_OFFSETS][0], size}, offsets,
                  size);
}

void device_operands_release(device_operands *operands)
{
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        tg_buffer_destroy(operands->buffers[operand][0]);
        tg_buffer_destroy(operands->buffers[operand][1]);
    }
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

/* Of a band that starts at `first_row`, on one copy of the inputs. */
static tg_dispatch dispatch_of(const kernel_contender *self, const planned *with, uint32_t copy,
                               int64_t first_row, int64_t rows)
{
    const workload *work = self->base.work;
    const bool a_by_rows = self->base.layout.a == TG_ROW_MAJOR;
    const int64_t first_elements[TG_OPERAND_COUNT] = {
        [TG_OPERAND_A] = a_by_rows ? first_row * work->shape.k : first_row,
        [TG_OPERAND_A_SCALES] = block_index(first_row, work->problem.a_scaling.lines) *
                                work->shapes[TG_OPERAND_A_SCALES].columns,
        [TG_OPERAND_D] = first_row * work->shape.n};
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        const tg_span all =
            tg_buffer_span(self->operands->buffers[operand][slot_of(operand, self->base.layout)]);
        const size_t skipped =
            (workload_has_input(work, operand) ? copy * workload_copy_stride(work, operand) : 0) +
            ((size_t)first_elements[operand] * type_bytes(work->shapes[operand].type));
        tg_dispatch_bind(&dispatch, operand, (tg_span){all.address + skipped, all.size - skipped},
                         NULL);
    }
    dispatch.m = rows;
    dispatch.alpha = work->alpha;
    dispatch.a.leading_dimension = a_by_rows ? work->shape.k : work->shape.m;
    dispatch.workspace = tg_buffer_span(with->workspace);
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
    const size_t size = operands->work->shapes[TG_OPERAND_D].size;
    return upload(&(destination){operands->buffers[TG_OPERAND_D][0], size}, d, size);
}

static cli_exit read_d(contender *base, void *d)
{
    const tg_buffer *buffer = ((kernel_contender *)base)->operands->buffers[TG_OPERAND_D][0];
    tg_error error = TG_ERROR_INIT;
    return cli_check(tg_buffer_read(buffer, 0, d, tg_buffer_span(buffer).size, &error), &error);
}

static cli_exit write_inputs(contender *base)
{
    device_operands *operands = ((kernel_contender *)base)->operands;
    if (operands->holds_twin) {
        return CLI_SUCCESS;
    }
    operands->holds_twin = true;
    return upload_inputs(operands, base->work);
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
    json_t *explanation = schedule_as_json(tg_plan_schedule(self->whole.plan));
    const json_t *kernel = packed_interval(explanation, problem);
    const int64_t tile_m = json_integer_value(json_array_get(json_object_get(kernel, "tile"), 0));
    self->base.tuned = member_flag(kernel, "tuned");
    self->base.accumulator = kernel_accumulator(kernel);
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
    self->base.plan = self->whole.plan;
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
