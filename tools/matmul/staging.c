#include "matmul/staging.h"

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

static cli_exit pack_rows(staged_elements *staged, const matrix_view *view)
{
    const element_type *type = staged->span.type;
    void *packed = NULL;
    CLI_TRY(staging_allocate(staged->name, view_bytes(view, type->size), &packed));
    view_copy(view, type->size, staged->span.bytes, packed);
    replace(staged, type->type, packed, view_bytes(view, 1));
    return CLI_SUCCESS;
}

/* The view is of bytes, and lies in its layout. */
static cli_exit pack_weights(staged_elements *staged, tg_type type, const matrix_view *view)
{
    const int64_t k = view->rows.size;
    const int64_t n = view->columns.size;
    const unsigned char *values = staged->span.bytes;
    const size_t matrix_size = tg_weights_size(type, k, n);
    const size_t size = matrix_size * (size_t)view->batch.size;
    void *packed = NULL;
    CLI_TRY(staging_allocate(staged->name, size, &packed));
    tg_error error = TG_ERROR_INIT;
    tg_status status = TG_OK;
    for (int64_t i = 0; i < view->batch.size && status == TG_OK; i++) {
        status = tg_weights_pack(type, k, n, view->layout, values + (i * k * n),
                                 (char *)packed + ((size_t)i * matrix_size), &error);
    }
    replace(staged, TG_TYPE_U8, packed, size);
    return cli_check(status, &error);
}

cli_exit staging_upload(const product_request *request, tg_operand id, staged_elements *staged,
                        tg_buffer *buffer)
{
    const matrix_view *view = &request->geometry.views[id];
    const type_choice type = request->types[id];
    const bool is_unread = request->alpha == 0 && id != TG_OPERAND_C && id != TG_OPERAND_BIAS;
    const bool is_weights = id == TG_OPERAND_B && types_have_weights(request->types);
    CLI_TRY(staging_convert(staged, type.host, type.was_asked_for || is_unread));
    CLI_TRY(staging_convert(staged, type_unpacked(type.device), false));
    CLI_TRY(view_lies_in(view, view->layout) ? CLI_SUCCESS : pack_rows(staged, view));
    CLI_TRY(is_weights ? pack_weights(staged, type.device, view) : CLI_SUCCESS);
    CLI_TRY_TG(tg_buffer_write(buffer, 0, staged->span.bytes, tg_buffer_span(buffer).size, &error));
    return CLI_SUCCESS;
}
