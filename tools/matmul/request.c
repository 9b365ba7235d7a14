#include "matmul/request.h"

#include "matmul/blocks.h"
#include "matmul/gate.h"
#include "matmul/groups.h"

#include <math.h>

static cli_exit check_blocks(const file_array *const arrays[TG_OPERAND_COUNT])
{
    const file_array *b = arrays[TG_OPERAND_B];
    for (tg_operand id = 0; id < TG_OPERAND_COUNT; id++) {
        const file_array *array = id != TG_OPERAND_B ? arrays[id] : NULL;
        if (array != NULL && array->block_format != NULL) {
            return CLI_REFUSE("%s: is %s, but only B and its gate may be quantised", array->name,
                              array->block_format);
        }
        if (array != NULL && b->block_format != NULL && scaled_input_of(id) == TG_OPERAND_B) {
            return CLI_REFUSE("%s: cannot go with %s, whose %s blocks have their own scales",
                              array->name, b->name, b->block_format);
        }
    }
    return CLI_SUCCESS;
}

/* The library's weights have zeros or offsets only beside scales. */
static void add_unit_scale(product_request *request)
{
    static const float one = 1;
    static file_array unit;
    const file_array **arrays = request->arrays;
    if (types_have_weights(request->types) && arrays[TG_OPERAND_B_SCALES] == NULL &&
        (arrays[TG_OPERAND_B_ZEROS] != NULL || arrays[TG_OPERAND_B_OFFSETS] != NULL)) {
        unit = (file_array){
            .name = "the scale",
            .elements = {element_type_of(TG_TYPE_F32), false, (const unsigned char *)&one, 1}};
        arrays[TG_OPERAND_B_SCALES] = &unit;
        request->gate_arrays[TG_OPERAND_B_SCALES] = request_is_gated(request) ? &unit : NULL;
        request->types[TG_OPERAND_B_SCALES] = (type_choice){TG_TYPE_F32, TG_TYPE_F32, false};
    }
}

/* Two 8-bit inputs have one depth of block, and their zeros one value for each line at most. */
static cli_exit match_scalings(product_request *request)
{
    tg_scaling *const scalings[] = {&request->problem.a_scaling, &request->problem.b_scaling};
    const file_array *const zeros[] = {request->arrays[TG_OPERAND_A_ZEROS],
                                       request->arrays[TG_OPERAND_B_ZEROS]};
    for (tg_operand id = TG_OPERAND_A; id <= TG_OPERAND_B; id++) {
        tg_scaling *own = scalings[id];
        const uint32_t other = scalings[1 - id]->depth;
        if (zeros[id] != NULL && (own->depth != TG_WHOLE || other != TG_WHOLE)) {
            return CLI_REFUSE("%s: 8-bit inputs have zeros only for the tensor or for each row or "
                              "column, and only if no scales cut K into blocks",
                              zeros[id]->name);
        }
        scales_refine(id, zeros[id] != NULL && own->lines > 1 ? 1 : own->lines,
                      other != TG_WHOLE && other < own->depth ? other : own->depth,
                      &request->geometry, own);
    }
    return CLI_SUCCESS;
}

/* Kernels take scales of one byte only for blocks of K. f32 holds them exactly. */
static void widen_byte_scales(product_request *request)
{
    tg_problem *problem = &request->problem;
    type_choice *types = request->types;
    for (tg_operand id = 0; id < TG_OPERAND_COUNT; id++) {
        const tg_operand input = scaled_input_of(id);
        const tg_scaling *scaling =
            input == TG_OPERAND_A ? &problem->a_scaling : &problem->b_scaling;
        if (input != TG_OPERAND_COUNT && holds_values(id) && scaling->depth == TG_WHOLE &&
            tg_type_bits(types[id].device) == 8) {
            types[id].device = TG_TYPE_F32;
        }
    }
    problem->a_scaling.scale_type = types[TG_OPERAND_A_SCALES].device;
    problem->b_scaling.scale_type = types[TG_OPERAND_B_SCALES].device;
    problem->b_offset_type = types[TG_OPERAND_B_OFFSETS].device;
}

static cli_exit resolve_scalings(product_request *request, request_wishes wishes)
{
    tg_problem *problem = &request->problem;
    product_geometry *geometry = &request->geometry;
    add_unit_scale(request);
    CLI_TRY(scales_resolve(request->arrays, request->types, TG_OPERAND_A, wishes.scales, geometry,
                           &problem->a_scaling));
    CLI_TRY(scales_resolve(request->arrays, request->types, TG_OPERAND_B, wishes.scales, geometry,
                           &problem->b_scaling));
    CLI_TRY(types_have_weights(request->types) ? CLI_SUCCESS : match_scalings(request));
    CLI_TRY(request_is_gated(request) ? gate_resolve(request, wishes) : CLI_SUCCESS);
    widen_byte_scales(request);
    return CLI_SUCCESS;
}

cli_exit request_settle_slope(float *slope, tg_activation *activations, int count)
{
    if (isnan(*slope)) {
        *slope = 0;
        return CLI_SUCCESS;
    }
    bool is_used = false;
    for (int i = 0; i < count; i++) {
        if (activations[i] == TG_ACTIVATION_LEAKY_RELU) {
            is_used = true;
            /* The library would take 0 for its default. */
            activations[i] = *slope == 0 ? TG_ACTIVATION_RELU : activations[i];
        }
    }
    return is_used ? CLI_SUCCESS : CLI_REFUSE("--slope is only for --activation leaky-relu");
}

cli_exit request_resolve(product_request *request, request_wishes wishes)
{
    const file_array **arrays = request->arrays;
    product_geometry *geometry = &request->geometry;
    CLI_TRY(check_blocks(arrays));
    CLI_TRY(request_is_gated(request) ? check_blocks(request->gate_arrays) : CLI_SUCCESS);
    CLI_TRY(geometry_resolve(arrays, wishes.transpose_a, wishes.transpose_b, geometry));
    CLI_TRY(groups_check_values(arrays, geometry));
    if (request->beta == 0) {
        arrays[TG_OPERAND_C] = NULL; /* Only its shape counts. */
    }
    wishes.types.is_gated = request_is_gated(request);
    CLI_TRY(types_choose(arrays, wishes.types, request->types));
    if (types_have_weights(request->types)) {
        geometry->views[TG_OPERAND_B].layout = TG_COLUMN_MAJOR;
    }
    CLI_TRY(resolve_scalings(request, wishes));
    if (arrays[TG_OPERAND_B]->block_format != NULL) {
        const tg_problem stored = blocks_problem(arrays[TG_OPERAND_B]);
        request->problem.b_scaling = stored.b_scaling;
        request->problem.b_offset_type = stored.b_offset_type;
    }
    return CLI_SUCCESS;
}
