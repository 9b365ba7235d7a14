#include "matmul/product.h"

#include "cli/host.h"
#include "inspect/cached_device.h"
#include "inspect/description.h"
#include "inspect/packed.h"
#include "inspect/profile.h"
#include "inspect/tuning_file.h"
#include "matmul/range.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct device_objects {
    tg_device *device;
    tg_tuning *tuning;
    tg_plan *plan;
    tg_problem problem; /* The plan's. */
    tg_buffer *operands[TG_OPERAND_COUNT];
} device_objects;

static tg_operand_shape shape_of(const device_objects *objects, tg_operand id)
{
    const tg_problem *problem = &objects->problem;
    tg_operand_shape shape = TG_OPERAND_SHAPE_INIT;
    tg_plan_operand(objects->plan, id, problem->max_m, problem->max_batch_count, &shape, NULL);
    return shape;
}

static cli_exit create_buffer(device_objects *objects, tg_operand id, const char *name,
                              uint64_t size)
{
    tg_error error = TG_ERROR_INIT;
    tg_buffer_destroy(objects->operands[id]);
    const tg_status status =
        tg_buffer_create(objects->device, size, NULL, &objects->operands[id], &error);
    if (status != TG_OK) {
        cli_say("%s: cannot be put on the device", name);
    }
    return cli_check(status, &error);
}

/* The operand whose matrices these go with. */
static tg_operand owner_of(tg_operand id)
{
    return scaled_input_of(id) != TG_OPERAND_COUNT ? scaled_input_of(id) : id;
}

/* The buffer comes first, so that an operand too large for the device is never converted. */
static cli_exit upload(const product_request *request, tg_operand id, device_objects *objects)
{
    const tg_operand owner = owner_of(id);
    const tg_operand_shape shape = shape_of(objects, id);
    /* The file may have one matrix for all batches, or those of several dispatches. */
    const bool is_one =
        request->geometry.is_unbatched ||
        (request->geometry.is_folded && owner != TG_OPERAND_B && id != TG_OPERAND_BIAS);
    const int64_t matrices = is_one ? 1 : view_matrices(&request->geometry.views[owner]);
    const size_t size =
        shape_bytes(&(array_shape){1, {matrices}}, shape.size / (uint64_t)shape.matrices);
    const file_array *file = request->arrays[id]; /* GGUF's scales have none of their own. */
    CLI_TRY(create_buffer(objects, id, file != NULL ? file->name : tg_operand_name(id), size));
    return staging_upload(request, id, objects->operands[id]);
}

static tg_problem problem_for(const product_request *request, int64_t m, int64_t batch_count)
{
    const product_geometry *geometry = &request->geometry;
    const matrix_view *views = geometry->views;
    const type_choice *types = request->types;
    const bool is_gated = request_is_gated(request);
    tg_problem problem = request->problem;
    problem.max_batch_count = batch_count > 1 ? batch_count : 1;
    problem.a_type = types[TG_OPERAND_A].device;
    problem.b_type = types[TG_OPERAND_B].device;
    problem.c_type = types[TG_OPERAND_C].device;
    problem.bias_type = types[TG_OPERAND_BIAS].device;
    problem.d_type = types[TG_OPERAND_D].device;
    problem.group_count = geometry->group_count;
    problem.experts_per_token = (uint32_t)geometry->choices;
    problem.expert_weight_type = types[TG_OPERAND_EXPERT_WEIGHTS].device;
    problem.flags |= (request->batch_invariant ? TG_BATCH_INVARIANT : 0U) |
                     (is_gated ? TG_GATED : 0U) |
                     (views[TG_OPERAND_BIAS].batch.size > 1 ? TG_BIAS_PER_GROUP : 0U) |
                     (geometry->has_row_per_choice ? TG_ROW_PER_CHOICE : 0U);
    /* Alignment depends on the rows of A, but a routed problem counts tokens. */
    const cli_shape shape = {geometry->has_row_per_choice ? m * geometry->choices : m,
                             geometry->shape.n * (is_gated ? 2 : 1), geometry->shape.k};
    problem = packed_problem(problem, shape,
                             (cli_layout){views[TG_OPERAND_A].layout, views[TG_OPERAND_B].layout});
    problem.min_m = problem.max_m = m;
    return problem;
}

static tg_problem problem_to_plan(const product_request *request)
{
    const product_geometry *geometry = &request->geometry;
    const int64_t count = geometry_batch_count(geometry);
    if (geometry->is_folded) {
        return problem_for(request, geometry->shape.m * count, 1);
    }
    tg_problem problem = problem_for(request, geometry->shape.m, count);
    if (geometry->group_count > 0) {
        problem.max_batch_count = 1; /* Each batch is a dispatch of its own. */
    }
    return problem;
}

/* Takes a dispatch that has the strides of one packed batch. */
static void arrange_batch(const matrix_view views[TG_OPERAND_COUNT], tg_dispatch *dispatch)
{
    tg_matrix *const matrices[] = {&dispatch->a, &dispatch->b, &dispatch->c, &dispatch->d};
    tg_outer_batch *outer = &dispatch->outer;
    int64_t *const outer_strides[] = {&outer->a_stride, &outer->b_stride, &outer->c_stride,
                                      &outer->d_stride};
    for (tg_operand id = TG_OPERAND_A; id <= TG_OPERAND_D; id++) {
        int64_t *stride = &matrices[id]->batch_stride;
        *outer_strides[id] = views[id].outer.size > 1 ? *stride * views[id].batch.size : 0;
        *stride = views[id].batch.size > 1 ? *stride : 0;
    }
    const matrix_view *b = &views[TG_OPERAND_B];
    dispatch->batch_count = views[TG_OPERAND_D].batch.size;
    outer->count = views[TG_OPERAND_D].outer.size;
    dispatch->b_repeats = b->batch.size > 1 ? dispatch->batch_count / b->batch.size : 1;
    dispatch->b_outer_repeats = b->outer.size > 1 ? outer->count / b->outer.size : 1;
}

/* Where each batch is a dispatch of its own, that of `batch`. */
static tg_dispatch dispatch_of(const product_request *request, const device_objects *objects,
                               int64_t batch)
{
    const product_geometry *geometry = &request->geometry;
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.alpha = request->alpha;
    dispatch.beta = request->beta;
    dispatch.m = objects->problem.max_m;
    dispatch.batch_count = geometry_batch_count(geometry) > 0;
    for (tg_operand id = 0; id < TG_OPERAND_COUNT; id++) {
        const tg_operand_shape shape = shape_of(objects, id);
        const tg_span span = tg_buffer_span(objects->operands[id]);
        const uint64_t offset =
            span.size > shape.size
                ? shape.size * (uint64_t)geometry_matrix_of(geometry, owner_of(id), batch)
                : 0;
        tg_dispatch_bind(&dispatch, id, (tg_span){span.address + offset, span.size - offset},
                         &shape);
    }
    if (objects->problem.max_batch_count > 1) {
        arrange_batch(geometry->views, &dispatch);
    }
    return dispatch;
}

static int64_t count_dispatches(const product_geometry *geometry)
{
    const bool is_empty = shape_bytes(&geometry->result, 1) == 0;
    return geometry->group_count > 0 && !is_empty ? geometry_batch_count(geometry) : 1;
}

static size_t result_bytes(const product_request *request)
{
    return shape_bytes(&request->geometry.result, type_bytes(request->types[TG_OPERAND_D].device));
}

/* Makes the plan, with its result and workspace. */
static cli_exit plan(const product_request *request, device_objects *objects)
{
    CLI_TRY(create_buffer(objects, TG_OPERAND_D, "the result", result_bytes(request)));
    objects->problem = problem_to_plan(request);
    objects->problem.tuning = objects->tuning;
    CLI_TRY_TG(tg_plan_create(objects->device, &objects->problem, &objects->plan, &error));
    return create_buffer(objects, TG_OPERAND_WORKSPACE, "the workspace",
                         shape_of(objects, TG_OPERAND_WORKSPACE).size);
}

typedef struct progress_line {
    int64_t dispatch, dispatch_count; /* They take about equally long. */
    int width;                        /* Of what the terminal shows. */
} progress_line;

static void show_progress(void *context, double fraction)
{
    progress_line *line = context;
    if (host_messages_reach_terminal()) {
        const double done = ((double)line->dispatch + fraction) / (double)line->dispatch_count;
        line->width = fprintf(stderr, "\rtilegemm: multiplying: %3d%%", (int)(100 * done)) - 1;
    }
}

static cli_exit dispatch_all(const product_request *request, const device_objects *objects,
                             int64_t dispatch_count)
{
    progress_line line = {.dispatch_count = dispatch_count};
    tg_error error = TG_ERROR_INIT;
    tg_status status = TG_OK;
    for (; line.dispatch < dispatch_count && status == TG_OK; line.dispatch++) {
        const tg_dispatch dispatch = dispatch_of(request, objects, line.dispatch);
        status = tg_plan_run_observed(objects->plan, &dispatch, show_progress, &line, &error);
        if (dispatch_count > 1) {
            show_progress(&line, 1);
        }
    }
    if (line.width > 0) {
        fprintf(stderr, "\r%*s\r", line.width, "");
    }
    return cli_check(status, &error);
}

static cli_exit compute(const product_request *request, const device_objects *objects,
                        staged_elements *d)
{
    const element_type *type = element_type_of(request->types[TG_OPERAND_D].device);
    const size_t size = result_bytes(request);
    const bool has_groups = request->arrays[TG_OPERAND_GROUP_OFFSETS] != NULL && size != 0;
    tg_buffer *buffer = objects->operands[TG_OPERAND_D];
    d->name = "the result";
    CLI_TRY(staging_allocate(d->name, size, &d->owned));
    d->span = (element_span){type, false, d->owned, size / type->size};
    if (has_groups) { /* No kernel writes the rows that are in no group, so they stay zeros. */
        CLI_TRY_TG(tg_buffer_write(buffer, 0, d->owned, size, &error));
    }
    CLI_TRY(dispatch_all(request, objects, count_dispatches(&request->geometry)));
    CLI_TRY_TG(tg_buffer_read(buffer, 0, d->owned, size, &error));
    return CLI_SUCCESS;
}

/* Checks the range of an f32 result, and rounds it to the type that was asked for. */
static cli_exit finish_f32(const product_request *request, staged_elements *d)
{
    CLI_TRY(range_check_floats(request, &d->span));
    return staging_convert(d, request->types[TG_OPERAND_D].host, true);
}

/* A kernel rounds into 16 bits without a trace, so only the same product in f32 can tell which of
 * D's zeros and infinities are its doing. */
static cli_exit count_losses(const product_request *request, device_objects *objects,
                             const element_span *d)
{
    const element_census census = elements_census(d);
    if (census.not_finite + census.zeros == 0) {
        return CLI_SUCCESS;
    }
    product_request wide = *request;
    wide.types[TG_OPERAND_D].device = TG_TYPE_F32;
    CLI_TRY(plan(&wide, objects));
    staged_elements unrounded = {.owned = NULL};
    cli_exit status = compute(&wide, objects, &unrounded);
    status = status ? status : finish_f32(&wide, &unrounded);
    free(unrounded.owned);
    return status;
}

static cli_exit describe_run(const product_request *request, const device_objects *objects,
                             product_result *result)
{
    const tg_dispatch dispatch = dispatch_of(request, objects, 0);
    const char *kernel = NULL;
    CLI_TRY_TG(tg_plan_check(objects->plan, &dispatch, &kernel, &error));
    json_auto_t *explanation = schedule_as_json(tg_plan_schedule(objects->plan));
    const product_geometry *geometry = &request->geometry;
    const tg_problem unfolded =
        problem_for(request, geometry->shape.m, geometry_batch_count(geometry));
    /* clang-format off */
    result->report = describe_as_json(&unfolded, json_pack("{ss ss sI sI sI sb sI sO sO ss so}",
        "kernel", kernel,
        "device_name", tg_profile_name(tg_device_profile(objects->device)),
        "batch_count", (json_int_t)geometry_batch_count(geometry),
        "dispatches", (json_int_t)count_dispatches(geometry),
        "n", (json_int_t)geometry->shape.n,
        "gated", request_is_gated(request),
        "experts_per_token", (json_int_t)geometry->choices,
        "self_checked", json_object_get(explanation, "self_checked"),
        "dropped", json_object_get(explanation, "dropped"),
        "out_type", tg_type_name(request->types[TG_OPERAND_D].host),
        "shape", shape_to_json(&geometry->result)));
    /* clang-format on */
    return CLI_SUCCESS;
}

static cli_exit run(const product_request *request, device_objects *objects, product_result *result)
{
    CLI_TRY(cached_device_open(request->device, &objects->device));
    CLI_TRY(tuning_file_load(request->tuning_path, tg_device_profile(objects->device),
                             &objects->tuning));
    CLI_TRY(plan(request, objects));
    for (tg_operand id = TG_OPERAND_A; id < TG_OPERAND_COUNT && result_bytes(request) != 0; id++) {
        const bool is_given = id != TG_OPERAND_D && id != TG_OPERAND_WORKSPACE;
        const bool is_read = request->geometry.shape.k > 0 || owner_of(id) > TG_OPERAND_B;
        if (is_given && is_read && shape_of(objects, id).type != TG_TYPE_NONE) {
            CLI_TRY(upload(request, id, objects));
        }
    }
    CLI_TRY(describe_run(request, objects, result));
    const tg_type type = request->types[TG_OPERAND_D].device;
    if (type == TG_TYPE_S32) {
        CLI_TRY(range_check_integers(request));
        return compute(request, objects, &result->d);
    }
    CLI_TRY(compute(request, objects, &result->d));
    return type == TG_TYPE_F32 ? finish_f32(request, &result->d)
                               : count_losses(request, objects, &result->d.span);
}

cli_exit product_run(const product_request *request, product_result *result)
{
    if (result_bytes(request) == SIZE_MAX) {
        return CLI_REFUSE("the result, of shape %s, is too large for any memory",
                          shape_to_text(&request->geometry.result).string);
    }
    device_objects objects = {.device = NULL};
    const cli_exit status = run(request, &objects, result);
    tg_tuning_destroy(objects.tuning);
    cached_device_close(objects.device); /* With its plans and buffers. */
    return status;
}
