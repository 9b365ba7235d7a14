#include "matmul/staging.h"

#include "matmul/blocks.h"
#include "matmul/gate.h"

#include <stdlib.h>

cli_exit staging_allocate(const char *name, size_t size, void **memory)
{
    *memory = calloc(size != 0 ? size : 1, 1);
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

static cli_exit judge_losses(const staged_elements *staged, tg_type type, conversion_losses losses,
                             bool may_lose)
{
    const char *name = tg_type_name(type);
    const size_t count = staged->span.count;
    if (!may_lose && losses.overflowed + losses.vanished + losses.faded != 0) {
        return CLI_REFUSE(
            "%s: %s runs as %s, in which %zu of its %zu values would overflow and %zu "
            "vanish; rescale it, or round it yourself",
            staged->name, staged->span.type->name, name, losses.overflowed, count,
            losses.vanished + losses.faded);
    }
    if (losses.overflowed != 0) {
        cli_say("note: %s: %zu of %zu values overflow %s and are no longer finite", staged->name,
                losses.overflowed, count, name);
    }
    if (losses.vanished != 0) {
        cli_say("note: %s: %zu of %zu values vanish in %s and are now zero", staged->name,
                losses.vanished, count, name);
    }
    if (losses.faded != 0) {
        cli_say("note: %s: %zu of %zu values are subnormal in %s, and may vanish on the device",
                staged->name, losses.faded, count, name);
    }
    return CLI_SUCCESS;
}

cli_exit staging_convert(staged_elements *staged, tg_type type, bool may_lose)
{
    if (staged->span.type->type == type && !staged->span.is_big_endian) {
        return CLI_SUCCESS;
    }
    void *converted = NULL;
    conversion_losses losses;
    CLI_TRY(staging_allocate(staged->name, staged->span.count * type_bytes(type), &converted));
    cli_exit status = elements_convert(staged->name, &staged->span, type, converted, &losses);
    status = status ? status : judge_losses(staged, type, losses, may_lose);
    replace(staged, type, converted, staged->span.count);
    return status;
}

cli_exit staging_lay_out(staged_elements *staged, const matrix_view *view)
{
    if (view_lies_in(view, view->layout)) {
        return CLI_SUCCESS;
    }
    const element_type *type = staged->span.type;
    void *packed = NULL;
    CLI_TRY(staging_allocate(staged->name, view_bytes(view, type->size), &packed));
    view_copy(view, type->size, staged->span.bytes, packed);
    replace(staged, type->type, packed, view_bytes(view, 1));
    return CLI_SUCCESS;
}

static cli_exit pack_codes(staged_elements *staged, tg_type type, int64_t k, size_t size)
{
    const size_t column_size = tg_weights_size(type, k, 1);
    const unsigned char *values = staged->span.bytes;
    void *packed = NULL;
    CLI_TRY(staging_allocate(staged->name, size, &packed));
    tg_error error = TG_ERROR_INIT;
    tg_status status = TG_OK;
    for (size_t at = 0; at < size && status == TG_OK; at += column_size, values += k) {
        status = tg_weights_pack(type, k, 1, TG_COLUMN_MAJOR, values, (char *)packed + at, &error);
    }
    replace(staged, TG_TYPE_U8, packed, size);
    return cli_check(status, &error);
}

static cli_exit stage_file(const product_request *request, tg_operand id, const file_array *array,
                           const matrix_view *view, staged_elements *staged)
{
    const type_choice type = request->types[id];
    const bool is_unread =
        request->alpha == 0 && (id <= TG_OPERAND_B || scaled_input_of(id) <= TG_OPERAND_B);
    const bool is_packed = id == TG_OPERAND_B && types_have_codes(request->types);
    *staged = (staged_elements){array->name, array->elements, NULL};
    CLI_TRY(staging_convert(staged, type.host, type.was_asked_for || is_unread));
    CLI_TRY(is_packed ? CLI_SUCCESS : staging_convert(staged, type.device, false));
    return staging_lay_out(staged, view);
}

static cli_exit add_gate(const product_request *request, tg_operand id, staged_elements *staged)
{
    const matrix_view *view = &request->gate_geometry.views[id];
    const element_type *type = staged->span.type;
    const size_t size = view_bytes(view, type->size);
    const int64_t for_column =
        (view->layout == TG_ROW_MAJOR && id != TG_OPERAND_BIAS ? view->columns : view->rows).size;
    staged_elements gates;
    void *both = NULL;
    cli_exit status = stage_file(request, id, request->gate_arrays[id], view, &gates);
    status = status ? status : staging_allocate(staged->name, 2 * size, &both);
    if (status == CLI_SUCCESS) {
        gate_interleave(gates.span.bytes, staged->span.bytes, (size_t)for_column * type->size, size,
                        both);
        replace(staged, type->type, both, 2 * size / type->size);
    }
    free(gates.owned);
    return status;
}

static cli_exit stage(const product_request *request, tg_operand id, size_t size,
                      staged_elements *staged)
{
    const file_array *b = request->arrays[TG_OPERAND_B];
    const matrix_view *views = request->geometry.views;
    if (b->block_format != NULL && (id == TG_OPERAND_B || scaled_input_of(id) == TG_OPERAND_B)) {
        CLI_TRY(staging_allocate(b->name, size, &staged->owned));
        staged->span.bytes = staged->owned;
        return blocks_import(b, request->gate_arrays[TG_OPERAND_B], id,
                             size / (size_t)view_matrices(&views[TG_OPERAND_B]), staged->owned);
    }
    CLI_TRY(stage_file(request, id, request->arrays[id], &views[id], staged));
    CLI_TRY(request->gate_arrays[id] != NULL ? add_gate(request, id, staged) : CLI_SUCCESS);
    return id == TG_OPERAND_B && types_have_codes(request->types)
               ? pack_codes(staged, request->types[id].device, request->geometry.shape.k, size)
               : CLI_SUCCESS;
}

cli_exit staging_upload(const product_request *request, tg_operand id, tg_buffer *buffer)
{
    const uint64_t size = tg_buffer_span(buffer).size;
    staged_elements staged = {.owned = NULL};
    tg_error error = TG_ERROR_INIT;
    cli_exit status = stage(request, id, size, &staged);
    status = status
                 ? status
                 : cli_check(tg_buffer_write(buffer, 0, staged.span.bytes, size, &error), &error);
    free(staged.owned);
    return status;
}
