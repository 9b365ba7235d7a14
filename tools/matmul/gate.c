#include "matmul/gate.h"

#include <string.h>

static cli_exit check_shape(const file_array *own, const file_array *gates)
{
    if (own->shape.rank != gates->shape.rank ||
        memcmp(own->shape.sizes, gates->shape.sizes, sizeof own->shape.sizes) != 0) {
        return CLI_REFUSE("%s: has shape %s, but must have that of %s, %s", gates->name,
                          shape_to_text(&gates->shape).string, own->name,
                          shape_to_text(&own->shape).string);
    }
    return CLI_SUCCESS;
}

/* Gives one of B's files and its twin one type, which has been chosen for B's alone. */
static cli_exit join_types(const file_array *own, const file_array *gates, tg_operand id,
                           type_choice types[TG_OPERAND_COUNT])
{
    type_choice *choice = &types[id];
    if (own->block_format != gates->block_format) {
        return CLI_REFUSE("%s: is %s, but a gate must be stored as B is, and %s is %s", gates->name,
                          gates->block_format ? gates->block_format : gates->elements.type->name,
                          own->name,
                          own->block_format ? own->block_format : own->elements.type->name);
    }
    if (own->block_format != NULL) {
        return CLI_SUCCESS;
    }
    if (type_is_code(choice->device)) {
        if (type_has_table(choice->device) && gates->elements.type->kind == ELEMENT_FLOAT) {
            return CLI_REFUSE("%s: is %s, but must hold integers, as %s does", gates->name,
                              gates->elements.type->name, own->name);
        }
        return types_check_codes(gates, choice->device,
                                 holds_values(id) ? "values, like B's," : "zeros");
    }
    if (gates->elements.type != own->elements.type && !choice->was_asked_for) {
        if (id == TG_OPERAND_B && !type_is_wide_float(choice->device)) {
            return CLI_REFUSE("%s: is %s, but a gate must have B's type, and %s is %s", gates->name,
                              gates->elements.type->name, own->name, own->elements.type->name);
        }
        *choice =
            (type_choice){TG_TYPE_F32, TG_TYPE_F32, false}; /* It holds every narrower float. */
    }
    types_note_change(gates, *choice);
    return CLI_SUCCESS;
}

cli_exit gate_resolve(product_request *request, request_wishes wishes)
{
    const file_array *arrays[TG_OPERAND_COUNT];
    for (tg_operand id = 0; id < TG_OPERAND_COUNT; id++) {
        const file_array *twin = request->gate_arrays[id];
        arrays[id] = twin != NULL ? twin : request->arrays[id];
        if (twin != NULL) {
            CLI_TRY(id != TG_OPERAND_BIAS ? check_shape(request->arrays[id], twin) : CLI_SUCCESS);
            CLI_TRY(join_types(request->arrays[id], twin, id, request->types));
        }
    }
    product_geometry *own = &request->geometry;
    product_geometry *gates = &request->gate_geometry;
    tg_scaling *own_scaling = &request->problem.b_scaling;
    tg_scaling scaling;
    CLI_TRY(geometry_resolve(arrays, wishes.transpose_a, wishes.transpose_b, gates));
    CLI_TRY(scales_resolve(arrays, request->types, TG_OPERAND_B, wishes.scales, gates, &scaling));
    if (scaling.scale_type != TG_TYPE_NONE || scaling.zero_type != TG_TYPE_NONE) {
        scales_refine(TG_OPERAND_B, 1, own_scaling->depth, gates, &scaling);
        scales_refine(TG_OPERAND_B, 1, own_scaling->depth, own, own_scaling);
    }
    own->views[TG_OPERAND_B].layout = gates->views[TG_OPERAND_B].layout = TG_COLUMN_MAJOR;
    view_stretch(&own->views[TG_OPERAND_BIAS].batch, gates->views[TG_OPERAND_BIAS].batch.size);
    view_stretch(&gates->views[TG_OPERAND_BIAS].batch, own->views[TG_OPERAND_BIAS].batch.size);
    return CLI_SUCCESS;
}

void gate_interleave(const void *gates, const void *own, size_t unit, size_t size, void *to)
{
    for (size_t at = 0; at < size; at += unit) {
        memcpy((char *)to + (2 * at), (const char *)gates + at, unit);
        memcpy((char *)to + (2 * at) + unit, (const char *)own + at, unit);
    }
}
