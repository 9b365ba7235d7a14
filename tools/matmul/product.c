#include "matmul/product.h"

#include "cli/progress.h"
#include "inspect/packed.h"
#include "inspect/tuning_file.h"
#include "matmul/range.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct device_objects {
    tg_device *device;
    tg_tuning *tuning;
    tg_plan *plan;
    tg_buffer *operands[OPERAND_COUNT];
    tg_buffer *result, *workspace;
} device_objects;

static cli_exit create_buffer(const char *name, tg_device *device, uint64_t size,
                              tg_buffer **buffer)
{
    tg_error error = TG_ERROR_INIT;
    const tg_status status = tg_buffer_create(device, size, NULL, buffer, &error);
    if (status != TG_OK) {
        cli_say("%s: cannot be put on the device", name);
    }
    return cli_check(status, &error);
}

static bool is_weights(const product_request *request, operand_id id)
{
    return id == OPERAND_B && types_have_weights(&request->types);
}

static cli_exit stage(const product_request *request, operand_id id, staged_elements *staged)
{
    const matrix_view *view = &request->geometry.views[id];
    const type_choice type = request->types.operands[id];
    const bool is_unread = request->alpha == 0 && id != OPERAND_C && id != OPERAND_BIAS;
    CLI_TRY(staging_convert(staged, type.host, type.was_asked_for || is_unread));
    CLI_TRY(staging_convert(staged, type_unpacked(type.device), false));
    CLI_TRY(view->needs_copy ? staging_pack(staged, view) : CLI_SUCCESS);
    return is_weights(request, id) ? staging_pack_weights(staged, type.device, view) : CLI_SUCCESS;
}

/* The buffer comes first, so that an operand too large for the device is never converted. */
static cli_exit upload(const product_request *request, operand_id id, device_objects *objects)
{
    const file_array *array = request->arrays[id];
    const matrix_view *view = &request->geometry.views[id];
    const tg_type type = request->types.operands[id].device;
    const size_t size = is_weights(request, id) ? staging_weights_bytes(view, type)
                                                : view_bytes(view, type_bytes(type));
    CLI_TRY(create_buffer(array->name, objects->device, size, &objects->operands[id]));
    staged_elements staged = {array->name, array->elements, NULL};
    cli_exit status = stage(request, id, &staged);
    if (status == CLI_SUCCESS) {
        tg_error error = TG_ERROR_INIT;
        status = cli_check(
            tg_buffer_write(objects->operands[id], 0, staged.span.bytes, size, &error), &error);
    }
    free(staged.owned);
    return status;
}

/* No kernel writes them. */
static void clear_ungrouped_rows(const product_request *request, char *elements)
{
    const cli_shape shape = request->geometry.shape;
    const row_range grouped = request->grouped_rows;
    const size_t row = (size_t)shape.n * type_bytes(request->types.result.device);
    for (int64_t batch = 0; batch < request->geometry.batch_count; batch++) {
        char *matrix = elements + ((size_t)(batch * shape.m) * row);
        memset(matrix, 0, (size_t)grouped.first * row);
        memset(matrix + ((size_t)grouped.end * row), 0, (size_t)(shape.m - grouped.end) * row);
    }
}

static cli_exit download(const product_request *request, const tg_buffer *buffer,
                         staged_elements *d)
{
    const element_type *type = element_type_of(request->types.result.device);
    const size_t count = shape_bytes(&request->geometry.result, 1);
    d->name = "the result";
    CLI_TRY(staging_allocate(d->name, count * type->size, &d->owned));
    d->span = (element_span){type, false, d->owned, count};
    tg_error error = TG_ERROR_INIT;
    CLI_TRY(cli_check(tg_buffer_read(buffer, 0, d->owned, count * type->size, &error), &error));
    if (request->geometry.group_count > 0 && count != 0) {
        clear_ungrouped_rows(request, d->owned);
    }
    return CLI_SUCCESS;
}

static tg_problem problem_for(const product_request *request, int64_t m, int64_t batch_count)
{
    const product_geometry *geometry = &request->geometry;
    const type_choice *types = request->types.operands;
    tg_problem problem = TG_PROBLEM_INIT;
    problem.activation = request->activation;
    problem.max_batch_count = batch_count > 1 ? batch_count : 1;
    problem.a_type = types[OPERAND_A].device;
    problem.b_type = types[OPERAND_B].device;
    problem.c_type = types[OPERAND_C].device;
    problem.bias_type = types[OPERAND_BIAS].device;
    problem.d_type = request->types.result.device;
    problem.a_scaling = request->a_scaling;
    problem.b_scaling = request->b_scaling;
    problem.group_count = geometry->group_count;
    problem.flags = request->batch_invariant ? TG_BATCH_INVARIANT : 0;
    problem.kernel = request->kernel;
    const cli_layout layout = {
        geometry->views[OPERAND_A].layout,
        types_have_weights(&request->types) ? TG_COLUMN_MAJOR : geometry->views[OPERAND_B].layout};
    return packed_problem(problem, (cli_shape){m, geometry->shape.n, geometry->shape.k}, layout);
}

tg_problem product_problem(const product_request *request)
{
    return problem_for(request, request->geometry.shape.m, request->geometry.batch_count);
}

static tg_problem problem_to_plan(const product_request *request)
{
    const product_geometry *geometry = &request->geometry;
    if (geometry->is_folded) {
        return problem_for(request, geometry->shape.m * geometry->batch_count, 1);
    }
    tg_problem problem = product_problem(request);
    if (geometry->group_count > 0) {
        problem.max_batch_count = 1; /* Each batch is a dispatch of its own. */
    }
    return problem;
}

/* Of an operand from its matrix `batch` on, if it has several. */
static tg_span span_of(const product_request *request, const device_objects *objects, operand_id id,
                       int64_t batch)
{
    const tg_span span = tg_buffer_span(objects->operands[id]);
    const int64_t count = request->geometry.views[id].batch.size;
    const uint64_t offset = count > 1 ? span.size / (uint64_t)count * (uint64_t)batch : 0;
    return (tg_span){span.address + offset, span.size - offset};
}

static tg_dispatch dispatch_from(const product_request *request, const tg_problem *problem,
                                 const device_objects *objects, int64_t batch)
{
    const matrix_view *views = request->geometry.views;
    const int64_t d_stride = problem->max_m * problem->n;
    const uint64_t d_offset = (uint64_t)(batch * d_stride) * type_bytes(problem->d_type);
    const tg_span d = tg_buffer_span(objects->result);
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.alpha = request->alpha;
    dispatch.beta = request->beta;
    dispatch.m = problem->max_m;
    dispatch.batch_count = request->geometry.batch_count > 0 ? problem->max_batch_count : 0;
    dispatch.a = (tg_matrix){span_of(request, objects, OPERAND_A, batch), 0,
                             view_batch_stride(&views[OPERAND_A])};
    dispatch.b = (tg_matrix){span_of(request, objects, OPERAND_B, 0), 0,
                             views[OPERAND_B].batch.size > 1 ? packed_b_stride(problem) : 0};
    dispatch.c = (tg_matrix){span_of(request, objects, OPERAND_C, batch), 0,
                             view_batch_stride(&views[OPERAND_C])};
    dispatch.d = (tg_matrix){{d.address + d_offset, d.size - d_offset}, 0, d_stride};
    dispatch.bias = span_of(request, objects, OPERAND_BIAS, 0);
    dispatch.a_scales = span_of(request, objects, OPERAND_A_SCALES, batch);
    dispatch.b_scales = span_of(request, objects, OPERAND_B_SCALES, 0);
    dispatch.b_zeros = span_of(request, objects, OPERAND_B_ZEROS, 0);
    dispatch.group_offsets = span_of(request, objects, OPERAND_GROUPS, 0);
    dispatch.workspace = tg_buffer_span(objects->workspace);
    return dispatch;
}

static size_t result_bytes(const product_request *request)
{
    return shape_bytes(&request->geometry.result, type_bytes(request->types.result.device));
}

/* Makes the plan, with its result and workspace. */
static cli_exit plan(const product_request *request, device_objects *objects)
{
    CLI_TRY(create_buffer("the result", objects->device, result_bytes(request), &objects->result));
    tg_problem problem = problem_to_plan(request);
    problem.tuning = objects->tuning;
    tg_error error = TG_ERROR_INIT;
    CLI_TRY(cli_check(tg_plan_create(objects->device, &problem, &objects->plan, &error), &error));
    return create_buffer("the workspace", objects->device,
                         tg_plan_max_workspace_size(objects->plan), &objects->workspace);
}

static void release_plan(device_objects *objects)
{
    tg_buffer_destroy(objects->result);
    tg_buffer_destroy(objects->workspace);
    tg_plan_destroy(objects->plan);
    objects->result = objects->workspace = NULL;
    objects->plan = NULL;
}

static cli_exit compute(const product_request *request, const device_objects *objects,
                        staged_elements *d)
{
    const product_geometry *geometry = &request->geometry;
    const tg_problem problem = problem_to_plan(request);
    const int64_t dispatch_count =
        geometry->group_count > 0 && result_bytes(request) != 0 ? geometry->batch_count : 1;
    progress_line line = {.verb = "multiplying", .part_count = dispatch_count};
    tg_error error = TG_ERROR_INIT;
    tg_status status = TG_OK;
    for (; line.part < dispatch_count && status == TG_OK; line.part++) {
        const tg_dispatch dispatch = dispatch_from(request, &problem, objects, line.part);
        status = tg_plan_run_observed(objects->plan, &dispatch, progress_show, &line, &error);
        if (dispatch_count > 1) {
            progress_show(&line, 1);
        }
    }
    progress_erase(&line);
    CLI_TRY(cli_check(status, &error));
    return download(request, objects->result, d);
}

/* Checks the range of an f32 result, and rounds it to the type that was asked for. */
static cli_exit finish_f32(const product_request *request, staged_elements *d)
{
    CLI_TRY(range_check_floats(request, &d->span));
    return staging_convert(d, request->types.result.host, true);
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
    wide.types.result.device = TG_TYPE_F32;
    release_plan(objects);
    CLI_TRY(plan(&wide, objects));
    staged_elements sums = {.owned = NULL};
    cli_exit status = compute(&wide, objects, &sums);
    if (status == CLI_SUCCESS) {
        status = finish_f32(&wide, &sums);
    }
    free(sums.owned);
    return status;
}

static cli_exit describe_run(const product_request *request, const device_objects *objects,
                             product_result *result)
{
    const tg_problem problem = problem_to_plan(request);
    const tg_dispatch dispatch = dispatch_from(request, &problem, objects, 0);
    const char *kernel = NULL;
    tg_error error = TG_ERROR_INIT;
    CLI_TRY(cli_check(tg_plan_check(objects->plan, &dispatch, &kernel, &error), &error));
    snprintf(result->kernel, sizeof result->kernel, "%s", kernel);
    snprintf(result->device, sizeof result->device, "%s",
             tg_profile_name(tg_device_profile(objects->device)));
    json_t *interval = NULL;
    return packed_explain(tg_plan_schedule(objects->plan), &problem, &result->explanation,
                          &interval);
}

static cli_exit run(const product_request *request, device_objects *objects, product_result *result)
{
    tg_error error = TG_ERROR_INIT;
    CLI_TRY(cli_check(tg_device_open(request->device, &objects->device, &error), &error));
    CLI_TRY(tuning_file_load(request->tuning_path, tg_device_profile(objects->device),
                             &objects->tuning));
    CLI_TRY(plan(request, objects));
    for (operand_id id = OPERAND_A; id < OPERAND_COUNT && result_bytes(request) != 0; id++) {
        const bool is_blocks = id >= OPERAND_A_SCALES && id <= OPERAND_B_ZEROS;
        if (request->arrays[id] != NULL && (request->geometry.shape.k > 0 || !is_blocks)) {
            CLI_TRY(upload(request, id, objects));
        }
    }
    CLI_TRY(describe_run(request, objects, result));
    const tg_type type = request->types.result.device;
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
    *result = (product_result){.d.owned = NULL};
    if (result_bytes(request) == SIZE_MAX) {
        return CLI_REFUSE("the result, of shape %s, is too large for any memory",
                          shape_to_text(&request->geometry.result).string);
    }
    device_objects objects = {.device = NULL};
    const cli_exit status = run(request, &objects, result);
    for (operand_id id = OPERAND_A; id < OPERAND_COUNT; id++) {
        tg_buffer_destroy(objects.operands[id]);
    }
    release_plan(&objects);
    tg_tuning_destroy(objects.tuning);
    tg_device_destroy(objects.device);
    return status;
}

void product_result_release(product_result *result)
{
    free(result->d.owned);
    json_decref(result->explanation);
}
