#include "matmul/product.h"

#include "inspect/packed.h"
#include "inspect/tuning_file.h"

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

/* Elements on their way through conversions, each of which replaces them. */
typedef struct staged_elements {
    const char *name;
    element_span span;
    void *owned; /* NULL while they still lie in their file. */
} staged_elements;

static cli_exit allocate(const char *name, size_t size, void **memory)
{
    *memory = malloc(size != 0 ? size : 1);
    if (*memory == NULL) {
        return CLI_REFUSE("%s: the host has no room for %zu bytes", name, size);
    }
    return CLI_SUCCESS;
}

static void replace(staged_elements *staged, tg_type type, void *elements, size_t count)
{
    free(staged->owned);
    staged->owned = elements;
    staged->span = (element_span){element_type_of(type), false, elements, count};
}

static cli_exit convert(staged_elements *staged, tg_type type)
{
    if (staged->span.type->type == type && !staged->span.is_big_endian) {
        return CLI_SUCCESS;
    }
    void *converted = NULL;
    CLI_TRY(allocate(staged->name, staged->span.count * type_bytes(type), &converted));
    const cli_exit status = elements_convert(staged->name, &staged->span, type, converted);
    replace(staged, type, converted, staged->span.count);
    return status;
}

static cli_exit stage(staged_elements *staged, type_choice type, const matrix_view *view)
{
    CLI_TRY(convert(staged, type.host));
    type.device = type_unpacked(type.device);
    CLI_TRY(convert(staged, type.device));
    if (view->needs_copy) {
        void *packed = NULL;
        CLI_TRY(allocate(staged->name, view_bytes(view, type_bytes(type.device)), &packed));
        view_copy(view, type_bytes(type.device), staged->span.bytes, packed);
        replace(staged, type.device, packed, view_bytes(view, 1));
    }
    return CLI_SUCCESS;
}

static size_t weights_bytes(const matrix_view *view, tg_type type)
{
    const array_shape columns = {2, {view->batch.size, view->columns.size}};
    return shape_bytes(&columns, tg_weights_size(type, view->rows.size, 1));
}

static cli_exit pack_weights(staged_elements *staged, tg_type type, const matrix_view *view)
{
    const int64_t k = view->rows.size;
    const int64_t n = view->columns.size;
    const unsigned char *values = staged->span.bytes;
    void *packed = NULL;
    CLI_TRY(allocate(staged->name, weights_bytes(view, type), &packed));
    tg_error error = TG_ERROR_INIT;
    tg_status status = TG_OK;
    for (int64_t i = 0; i < view->batch.size && status == TG_OK; i++) {
        status =
            tg_weights_pack(type, k, n, view->layout, values + (i * k * n),
                            (char *)packed + ((size_t)i * tg_weights_size(type, k, n)), &error);
    }
    replace(staged, TG_TYPE_U8, packed, weights_bytes(view, type));
    return cli_check(status, &error);
}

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

/* The buffer comes first, so that an operand too large for the device is never converted. */
static cli_exit upload(const product_request *request, operand_id id, device_objects *objects)
{
    const file_array *array = request->arrays[id];
    const matrix_view *view = &request->geometry.views[id];
    const type_choice type = request->types.operands[id];
    const bool is_weights = id == OPERAND_B && types_have_weights(&request->types);
    const size_t size =
        is_weights ? weights_bytes(view, type.device) : view_bytes(view, type_bytes(type.device));
    CLI_TRY(create_buffer(array->name, objects->device, size, &objects->operands[id]));
    staged_elements staged = {array->name, array->elements, NULL};
    cli_exit status = stage(&staged, type, view);
    if (status == CLI_SUCCESS && is_weights) {
        status = pack_weights(&staged, type.device, view);
    }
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

static cli_exit download(const product_request *request, const tg_buffer *buffer, void **elements)
{
    const type_choice type = request->types.result;
    const size_t count = shape_bytes(&request->geometry.result, 1);
    const size_t size = count * type_bytes(type.device);
    CLI_TRY(allocate("the result", size, elements));
    tg_error error = TG_ERROR_INIT;
    CLI_TRY(cli_check(tg_buffer_read(buffer, 0, *elements, size, &error), &error));
    if (request->geometry.group_count > 0 && size != 0) {
        clear_ungrouped_rows(request, *elements);
    }
    staged_elements staged = {
        "the result", {element_type_of(type.device), false, *elements, count}, *elements};
    const cli_exit status = convert(&staged, type.host);
    *elements = staged.owned;
    return status;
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

static cli_exit run(const product_request *request, device_objects *objects, product_result *result)
{
    const product_geometry *geometry = &request->geometry;
    const size_t result_size = result_bytes(request);
    tg_error error = TG_ERROR_INIT;
    CLI_TRY(cli_check(tg_device_open(request->device, &objects->device, &error), &error));
    CLI_TRY(create_buffer("the result", objects->device, result_size, &objects->result));
    CLI_TRY(tuning_file_load(request->tuning_path, tg_device_profile(objects->device),
                             &objects->tuning));
    tg_problem problem = problem_to_plan(request);
    problem.tuning = objects->tuning;
    CLI_TRY(cli_check(tg_plan_create(objects->device, &problem, &objects->plan, &error), &error));
    CLI_TRY(create_buffer("the workspace", objects->device,
                          tg_plan_max_workspace_size(objects->plan), &objects->workspace));
    for (operand_id id = OPERAND_A; id < OPERAND_COUNT && result_size != 0; id++) {
        const bool is_blocks = id >= OPERAND_A_SCALES && id <= OPERAND_B_ZEROS;
        if (request->arrays[id] != NULL && (geometry->shape.k > 0 || !is_blocks)) {
            CLI_TRY(upload(request, id, objects));
        }
    }

    tg_dispatch dispatch = dispatch_from(request, &problem, objects, 0);
    const char *kernel = NULL;
    CLI_TRY(cli_check(tg_plan_check(objects->plan, &dispatch, &kernel, &error), &error));
    snprintf(result->kernel, sizeof result->kernel, "%s", kernel);
    snprintf(result->device, sizeof result->device, "%s",
             tg_profile_name(tg_device_profile(objects->device)));
    const int64_t dispatch_count =
        geometry->group_count > 0 && result_size != 0 ? geometry->batch_count : 1;
    for (int64_t batch = 0; batch < dispatch_count; batch++) {
        dispatch = dispatch_from(request, &problem, objects, batch);
        CLI_TRY(cli_check(tg_plan_run(objects->plan, &dispatch, &error), &error));
    }
    return download(request, objects->result, &result->elements);
}

cli_exit product_run(const product_request *request, product_result *result)
{
    *result = (product_result){.elements = NULL};
    if (result_bytes(request) == SIZE_MAX) {
        return CLI_REFUSE("the result, of shape %s, is too large for any memory",
                          shape_to_text(&request->geometry.result).string);
    }
    device_objects objects = {.device = NULL};
    const cli_exit status = run(request, &objects, result);
    for (operand_id id = OPERAND_A; id < OPERAND_COUNT; id++) {
        tg_buffer_destroy(objects.operands[id]);
    }
    tg_buffer_destroy(objects.result);
    tg_buffer_destroy(objects.workspace);
    tg_plan_destroy(objects.plan);
    tg_tuning_destroy(objects.tuning);
    tg_device_destroy(objects.device);
    return status;
}
