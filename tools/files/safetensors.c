/* A file is the 64-bit length of a header, the header, and the tensors' bytes. The header is a JSON
 * object that gives each tensor's dtype, shape and data_offsets, counted from the header's end.
 * The index of a sharded checkpoint is JSON whose weight_map gives each tensor's file. */
#include "files/safetensors.h"

#include "files/near_names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define METADATA_KEY "__metadata__"

enum { LENGTH_SIZE = 8 };

typedef struct byte_range {
    json_int_t begin, end;
} byte_range;

static excerpt printable(const char *string)
{
    return text_excerpt(text_of(string));
}

static bool read_offsets(json_t *entry, byte_range *range)
{
    return json_unpack(entry, "{s:[II!]}", "data_offsets", &range->begin, &range->end) == 0 &&
           range->begin >= 0 && range->begin <= range->end;
}

/* Looks at every tensor, so that an unfinished download is noticed whichever one is asked for.
 * None may share the bytes `own` of `chosen`. */
static cli_exit check_offsets(const char *name, json_t *tensors, size_t data_size,
                              const json_t *chosen, byte_range own)
{
    uint64_t needed = 0;
    FOR_EACH_KEY (key, tensors) {
        json_t *entry = json_object_get(tensors, key);
        byte_range range;
        if (!read_offsets(entry, &range)) {
            return CLI_REFUSE("%s: damaged header: the data_offsets of '%s' are not two ascending "
                              "numbers",
                              name, printable(key).string);
        }
        if (entry != chosen && range.begin < own.end && own.begin < range.end) {
            return CLI_REFUSE("%s: damaged header: the tensor's bytes overlap those of '%s'", name,
                              printable(key).string);
        }
        needed = (uint64_t)range.end > needed ? (uint64_t)range.end : needed;
    }
    if (needed != data_size) {
        return CLI_REFUSE("%s: %s: the file's tensors take %" PRIu64 " bytes, but it has %zu", name,
                          needed > data_size ? "truncated" : "too much data", needed, data_size);
    }
    return CLI_SUCCESS;
}

static cli_exit read_type_and_shape(json_t *entry, file_array *array)
{
    const char *dtype = NULL;
    json_t *sizes = NULL;
    if (json_unpack(entry, "{s:s,s:o}", "dtype", &dtype, "shape", &sizes) != 0 ||
        !json_is_array(sizes)) {
        return CLI_REFUSE("%s: damaged header: the tensor needs a dtype and a shape", array->name);
    }
    array->elements.type = element_type_named(text_of(dtype), false);
    if (array->elements.type == NULL) {
        return CLI_REFUSE(
            "%s: its dtype is '%s', but must be F16, BF16, F32, F64, F8_E4M3, F8_E5M2, "
            "F8_E8M0, an integer type or BOOL",
            array->name, printable(dtype).string);
    }
    for (size_t axis = 0; axis < json_array_size(sizes); axis++) {
        const json_t *size = json_array_get(sizes, axis);
        if (!json_is_integer(size) || json_integer_value(size) < 0) {
            return CLI_REFUSE("%s: damaged header: axis %zu of the shape is no size", array->name,
                              axis);
        }
        CLI_TRY(array_add_axis(array, (uint64_t)json_integer_value(size)));
    }
    return CLI_SUCCESS;
}

static cli_exit find_tensor(json_t *tensors, const char *tensor, text data, file_array *array)
{
    json_t *entry = json_object_get(tensors, tensor);
    if (tensor == NULL && json_object_size(tensors) == 1) {
        entry = json_object_iter_value(json_object_iter(tensors));
    }
    byte_range range = {0, 0};
    const bool is_found = read_offsets(entry, &range);
    CLI_TRY(check_offsets(array->name, tensors, text_size(data), entry, range));
    if (!is_found) {
        return near_names_refuse_tensor(array->name, tensors, tensor);
    }
    CLI_TRY(read_type_and_shape(entry, array));
    return array_attach(array, data.begin + range.begin, (size_t)(range.end - range.begin));
}

cli_exit safetensors_parse(const char *name, text contents, const char *tensor, file_array *array)
{
    *array = (file_array){.name = name};
    uint64_t header_size = 0;
    const bool has_length = text_take_little_endian(&contents, LENGTH_SIZE, &header_size);
    if (has_length && text_size(contents) != 0 && *contents.begin != '{') {
        return CLI_REFUSE("%s: is not a safetensors file", name);
    }
    if (!has_length || header_size > text_size(contents)) {
        return CLI_REFUSE("%s: truncated: it ends inside its header", name);
    }
    if (header_size > SAFETENSORS_MAX_HEADER_BYTES) {
        return CLI_REFUSE("%s: its header is larger than the limit of %d MiB", name,
                          SAFETENSORS_MAX_HEADER_BYTES >> 20);
    }
    json_error_t error;
    json_auto_t *tensors =
        json_loadb(contents.begin, header_size, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (tensors == NULL) {
        return CLI_REFUSE("%s: damaged header: %s", name, printable(error.text).string);
    }
    json_object_del(tensors, METADATA_KEY);
    contents.begin += header_size;
    return find_tensor(tensors, tensor, contents, array);
}

cli_exit safetensors_find_shard(const char *name, text index, const char *tensor, char *shard,
                                size_t size)
{
    if (text_size(index) > SAFETENSORS_MAX_HEADER_BYTES) {
        return CLI_REFUSE("%s: is larger than %d MiB, the limit for an index", name,
                          SAFETENSORS_MAX_HEADER_BYTES >> 20);
    }
    text_take(&index, BYTE_ORDER_MARK);
    json_error_t error;
    json_auto_t *document =
        json_loadb(index.begin, text_size(index), JSON_REJECT_DUPLICATES, &error);
    if (document == NULL) {
        return CLI_REFUSE("%s: damaged index: line %d: %s", name, error.line,
                          printable(error.text).string);
    }
    json_t *shards = json_object_get(document, "weight_map");
    if (!json_is_object(shards)) {
        return CLI_REFUSE("%s: is JSON, but has no \"weight_map\" as a checkpoint's index does",
                          name);
    }
    const json_t *entry = json_object_get(shards, tensor);
    if (entry == NULL) {
        return near_names_refuse_tensor(name, shards, tensor);
    }
    const char *path = json_is_string(entry) ? json_string_value(entry) : "";
    /* On Windows a backslash separates folders too, and a colon follows a drive. */
    if (path[0] == '\0' || path[0] == '/' || strstr(path, "../") != NULL ||
        strpbrk(path, "\\:") != NULL || (size_t)snprintf(shard, size, "%s", path) >= size) {
        return CLI_REFUSE("%s: damaged index: the shard '%s' is no file in the index's folder",
                          name, printable(path).string);
    }
    return CLI_SUCCESS;
}

bool safetensors_holds_only_output(text contents)
{
    uint64_t header_size = 0;
    if (!text_take_little_endian(&contents, LENGTH_SIZE, &header_size) ||
        header_size > text_size(contents) || header_size > SAFETENSORS_MAX_HEADER_BYTES) {
        return false;
    }
    json_auto_t *tensors = json_loadb(contents.begin, header_size, JSON_ALLOW_NUL, NULL);
    json_object_del(tensors, METADATA_KEY);
    json_object_del(tensors, SAFETENSORS_OUTPUT_TENSOR);
    return json_is_object(tensors) && json_object_size(tensors) == 0;
}

void safetensors_format_header(const element_type *type, const array_shape *shape,
                               char header[SAFETENSORS_HEADER_SIZE])
{
    const uint64_t room = SAFETENSORS_HEADER_SIZE - LENGTH_SIZE;
    memcpy(header, &room, LENGTH_SIZE);
    memset(header + LENGTH_SIZE, ' ', room);
    json_auto_t *tensors = json_pack("{s:{s:s,s:o,s:[iI]}}", SAFETENSORS_OUTPUT_TENSOR, "dtype",
                                     type->safetensors_name, "shape", shape_to_json(shape),
                                     "data_offsets", 0, (json_int_t)shape_bytes(shape, type->size));
    json_dumpb(tensors, header + LENGTH_SIZE, room, JSON_COMPACT); /* The longest fills half. */
}
