#include "bench/kernel_contender.h"

#include "cli/host.h"
#include "inspect/packed.h"
#include "inspect/profile.h"

#include <math.h>
#include <string.h>

/* ---- Operands ------------------------------------------------------------------------------ */

static tg_layout slot_of(tg_operand operand, cli_layout layout)
{
    const tg_layout slots[TG_OPERAND_COUNT] = {[TG_OPERAND_A] = layout.a,
                                               [TG_OPERAND_B] = layout.b};
    return slots[operand];
}

cli_exit device_operands_reserve(device_operands *operands, cli_layout layout)
{
    const workload *work = &operands->work;
    tg_error error = TG_ERROR_INIT;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        tg_buffer **buffer = &operands->buffers[operand][slot_of(operand, layout)];
        const size_t size = workload_copies(work, operand) * workload_copy_stride(work, operand);
        if (size > 0 && *buffer == NULL &&
            tg_buffer_create(operands->device, size, NULL, buffer, &error) != TG_OK) {
            cli_say("cannot allocate the operand %s of " SHAPE_FORMAT " on the device",
                    tg_operand_name(operand), work->shape.m, work->shape.n, work->shape.k);
            return cli_check(error.status, &error);
        }
    }
    return CLI_SUCCESS;
}

void device_operands_release(device_operands *operands)
{
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        tg_buffer_destroy(operands->buffers[operand][0]);
        tg_buffer_destroy(operands->buffers[operand][1]);
    }
    workload_release(&operands->work);
}

/* ---- The contender ------------------------------------------------------------------------- */

/* The whole product, or one of the layers that run singly. */
typedef struct product_stage {
    tg_plan *plan;
    tg_buffer *workspace;
    tg_layer_place place; /* Of a layer. */
    tg_buffer *hidden;    /* Its D, unless it is the last. */
} product_stage;

typedef struct kernel_contender {
    contender base;
    const device_operands *operands;
    product_stage stages[TG_MAX_LAYERS];
    uint32_t stage_count;
    cli_text names; /* Of their kernels, each once. */
    uint32_t products_run;
} kernel_contender;

static tg_buffer *buffer_of(const contender *base, tg_operand operand)
{
    const kernel_contender *self = (const kernel_contender *)base;
    return self->operands->buffers[operand][slot_of(operand, base->layout)];
}

static void skip_elements(tg_span *span, int64_t count, tg_type type)
{
    span->address += (uint64_t)count * type_bytes(type);
    span->size -= (uint64_t)count * type_bytes(type);
}

/* Takes the network's dispatch. */
static void narrow_to_layer(const kernel_contender *self, uint32_t layer, tg_dispatch *dispatch)
{
    const workload *work = self->base.work;
    const product_stage *stage = &self->stages[layer];
    skip_elements(&dispatch->b.memory, stage->place.weights, work->problem.b_type);
    skip_elements(&dispatch->bias, stage->place.bias, work->problem.bias_type);
    dispatch->b.leading_dimension = stage->place.leading_dimension;
    dispatch->b.batch_stride = work->shapes[TG_OPERAND_B].batch_stride;
    if (layer > 0) {
        dispatch->a.memory = tg_buffer_span(self->stages[layer - 1].hidden);
    }
    if (stage->hidden != NULL) {
        dispatch->d.memory = tg_buffer_span(stage->hidden);
    }
}

/* Each turn takes the next copy of the inputs. */
static tg_dispatch dispatch_of(const kernel_contender *self, uint32_t stage, uint32_t turn)
{
    const workload *work = self->base.work;
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        const size_t stride = workload_copy_stride(work, operand);
        const uint64_t address = tg_buffer_span(buffer_of(&self->base, operand)).address +
                                 (turn % workload_copies(work, operand) * stride);
        tg_dispatch_bind(&dispatch, operand, (tg_span){address, stride}, NULL);
    }
    workload_describe_call(work, &dispatch);
    dispatch.workspace = tg_buffer_span(self->stages[stage].workspace);
    if (self->stage_count > 1) {
        narrow_to_layer(self, stage, &dispatch);
    }
    return dispatch;
}

/* Each stage does all its repeats in turn, and their times add up. */
static cli_exit run(contender *base, uint32_t repeats, double *seconds)
{
    kernel_contender *self = (kernel_contender *)base;
    tg_dispatch dispatches[WORKLOAD_MAX_COPIES];
    const tg_dispatch *turns[WORKLOAD_MAX_COPIES];
    const uint32_t count = repeats < base->work->copies ? repeats : base->work->copies;
    uint64_t submissions = 0;
    *seconds = 0;
    for (uint32_t stage = 0; stage < self->stage_count; stage++) {
        for (uint32_t i = 0; i < count; i++) {
            dispatches[i] = dispatch_of(self, stage, self->products_run + i);
            turns[i] = &dispatches[i];
        }
        double own_seconds = 0;
        CLI_TRY_TG(tg_plan_time_limited(self->stages[stage].plan, turns, count, repeats,
                                        self->operands->limit_seconds, &own_seconds, &submissions,
                                        &error));
        *seconds += own_seconds;
    }
    self->products_run += repeats;
    base->slices = (uint64_t)ceil((double)submissions / repeats);
    return CLI_SUCCESS;
}

static cli_exit write_operand(contender *base, tg_operand operand, const void *bytes)
{
    const workload *work = base->work;
    for (uint32_t copy = 0; copy < workload_copies(work, operand); copy++) {
        CLI_TRY_TG(tg_buffer_write(buffer_of(base, operand),
                                   copy * workload_copy_stride(work, operand), bytes,
                                   work->shapes[operand].size, &error));
    }
    return CLI_SUCCESS;
}

static cli_exit read_d(contender *base, void *d)
{
    const size_t size = base->work->shapes[TG_OPERAND_D].size;
    CLI_TRY_TG(tg_buffer_read(buffer_of(base, TG_OPERAND_D), 0, d, size, &error));
    return CLI_SUCCESS;
}

static void destroy(contender *base)
{
    kernel_contender *self = (kernel_contender *)base;
    for (uint32_t i = 0; i < self->stage_count; i++) {
        tg_plan_destroy(self->stages[i].plan);
        tg_buffer_destroy(self->stages[i].workspace);
        tg_buffer_destroy(self->stages[i].hidden);
    }
    free(self);
}

static kernel_contender *begin(const device_operands *operands, cli_layout layout,
                               const char *kernel, uint32_t stage_count, contender **entrant)
{
    static const contender_functions functions = {run, write_operand, read_d, destroy, true};
    kernel_contender *self = host_allocate(1, sizeof *self);
    self->base = (contender){&functions, .work = &operands->work, .name = self->names.string,
                             .detail = kernel, .layout = layout};
    self->operands = operands;
    self->stage_count = stage_count;
    *entrant = &self->base;
    return self;
}

/* Stages are planned in order. */
static cli_exit plan_stage(kernel_contender *self, uint32_t index, tg_problem problem)
{
    const device_operands *operands = self->operands;
    contender *base = &self->base;
    product_stage *stage = &self->stages[index];
    problem.kernel = base->detail;
    problem.tuning = operands->tuning;
    base->planned =
        planning_problem(&operands->planning, tg_device_profile(operands->device), &problem);
    json_auto_t *explanation = NULL;
    CLI_TRY_TG(planning_create(operands->device, &base->planned, &problem, &stage->plan,
                               &explanation, &error));
    CLI_TRY_TG(tg_buffer_create(
        operands->device,
        tg_plan_workspace_size(stage->plan, problem.max_m, problem.max_batch_count), NULL,
        &stage->workspace, &error));
    const tg_dispatch dispatch = dispatch_of(self, index, 0);
    const char *name = NULL;
    CLI_TRY_TG(tg_plan_check(stage->plan, &dispatch, &name, &error));
    if (strstr(base->name, name) == NULL) {
        CLI_APPEND(self->names.string, "%s%s", index > 0 ? " and " : "", name);
    }

    const json_t *chosen = packed_interval(explanation, &problem);
    base->plan = stage->plan;
    base->tuned |= member_flag(chosen, "tuned");
    base->precision = precision_of_kernel(chosen);
    return CLI_SUCCESS;
}

cli_exit kernel_contender_create(device_operands *operands, cli_layout layout, const char *kernel,
                                 contender **entrant)
{
    const workload *work = &operands->work;
    return plan_stage(begin(operands, layout, kernel, 1, entrant), 0,
                      recipe_problem(work->recipe, work->shape, layout));
}

/* It takes no shortcut, as the network's bound allows for none. */
static tg_problem problem_of_layer(const tg_problem *network, uint32_t layer,
                                   const tg_layer_place *place)
{
    tg_problem problem = *network;
    problem.hidden_count = 0;
    problem.input_alignment = 0;
    memset(problem.hidden, 0, sizeof problem.hidden);
    if (layer < network->hidden_count) {
        problem.activation = network->hidden[layer].activation;
        problem.d_type = network->a_type;
    }
    problem = packed_problem(problem, (cli_shape){network->max_m, place->outputs, place->inputs},
                             cli_layout_of(network));
    problem.flags &= ~tg_problem_shortcuts(&problem);
    return problem;
}

cli_exit kernel_contender_of_layers(device_operands *operands, contender **entrant)
{
    const tg_problem *network = &operands->work.problem;
    kernel_contender *self =
        begin(operands, cli_layout_of(network), "auto", network->hidden_count + 1, entrant);
    for (uint32_t layer = 0; layer < self->stage_count; layer++) {
        product_stage *stage = &self->stages[layer];
        CLI_TRY_TG(tg_problem_layer(network, layer, &stage->place, &error));
        if (layer < network->hidden_count) {
            const uint64_t size =
                (uint64_t)(network->max_m * stage->place.outputs) * type_bytes(network->a_type);
            CLI_TRY_TG(tg_buffer_create(operands->device, size, NULL, &stage->hidden, &error));
        }
        CLI_TRY(plan_stage(self, layer, problem_of_layer(network, layer, &stage->place)));
    }
    return CLI_SUCCESS;
}
