#include "files/array.h"

#include <inttypes.h>

cli_exit array_add_axis(file_array *array, uint64_t size)
{
    if (array->shape.rank == ARRAY_MAX_RANK) {
        return CLI_REFUSE("%s: its rank is above the limit of %d; reshape it", array->name,
                          ARRAY_MAX_RANK);
    }
    if (size > TG_MAX_SIZE) {
        return CLI_REFUSE("%s: axis %d is longer than the limit of %d", array->name,
                          array->shape.rank, TG_MAX_SIZE);
    }
    array->shape.sizes[array->shape.rank++] = (int64_t)size;
    return CLI_SUCCESS;
}

cli_exit array_attach(file_array *array, const char *bytes, size_t size)
{
    const element_type *type = array->elements.type;
    const size_t needed = shape_bytes(&array->shape, type->size);
    if (needed != size) {
        return CLI_REFUSE("%s: %s: shape %s of %s takes %s%zu bytes, but it has %zu", array->name,
                          needed > size ? "truncated" : "too much data",
                          shape_to_text(&array->shape).string, type->name,
                          needed == SIZE_MAX ? "over " : "", needed, size);
    }
    array->elements.bytes = (const unsigned char *)bytes;
    array->elements.count = size / type->size;
    return CLI_SUCCESS;
}

size_t shape_bytes(const array_shape *shape, size_t element_size)
{
    size_t bytes = element_size;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (__builtin_mul_overflow(bytes, shape->sizes[axis], &bytes)) {
            bytes = SIZE_MAX; /* A later axis of size 0 still makes it 0. */
        }
    }
    return bytes;
}

cli_text shape_to_text(const array_shape *shape)
{
    cli_text result = {"("};
    for (int axis = 0; axis < shape->rank; axis++) {
        CLI_APPEND(result.string, "%s%" PRId64, axis != 0 ? ", " : "", shape->sizes[axis]);
    }
    CLI_APPEND(result.string, shape->rank == 1 ? ",)" : ")");
    return result;
}

json_t *shape_to_json(const array_shape *shape)
{
    json_t *sizes = json_array();
    for (int axis = 0; axis < shape->rank; axis++) {
        json_array_append_new(sizes, json_integer(shape->sizes[axis]));
    }
    return sizes;
}
