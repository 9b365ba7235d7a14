/* A file is its magic and version, the counts of its tensors and of its metadata, the metadata, a
 * description of each tensor, padding, and the tensors' bytes. Nothing gives the header's length,
 * so all of it has to be walked. */
#include "files/gguf.h"

#include "files/near_names.h"

#include <inttypes.h>

enum { FIRST_VERSION = 2, LAST_VERSION = 3, USUAL_ALIGNMENT = 32, MAX_RANK = 4 };
enum { WORD = 4, LONG_WORD = 8 }; /* Bytes. */

enum { VALUE_U16 = 2, VALUE_U32 = 4, VALUE_STRING = 8, VALUE_ARRAY = 9 };
static const uint8_t value_bytes[] = {1, 1, 2, 2, 4, 4, 4, 1, [10] = 8, 8, 8};

typedef struct tensor_type {
    const char *name;      /* Those that are not quantised have safetensors' names. */
    uint32_t codes, bytes; /* In a block, for the quantised types that the library imports. */
} tensor_type;

/* By ggml's number. */
/* clang-format off */
static const tensor_type tensor_types[] = {
    [0] = {.name = "F32"}, {.name = "F16"}, {"Q4_0", 32, 18}, {"Q4_1", 32, 20},
    [6] = {"Q5_0", 32, 22}, {"Q5_1", 32, 24}, {"Q8_0", 32, 34}, {.name = "Q8_1"},
    [10] = {"Q2_K", 256, 84}, {"Q3_K", 256, 110}, {"Q4_K", 256, 144}, {"Q5_K", 256, 176},
    [14] = {"Q6_K", 256, 210}, {.name = "Q8_K"}, {.name = "IQ2_XXS"}, {.name = "IQ2_XS"},
    [18] = {.name = "IQ3_XXS"}, {.name = "IQ1_S"}, {"IQ4_NL", 32, 18}, {.name = "IQ3_S"},
    [22] = {.name = "IQ2_S"}, {"IQ4_XS", 256, 136}, {.name = "I8"}, {.name = "I16"},
    [26] = {.name = "I32"}, {.name = "I64"}, {.name = "F64"}, {.name = "IQ1_M"}, {.name = "BF16"},
    [34] = {.name = "TQ1_0"}, {.name = "TQ2_0"},
    [39] = {"MXFP4", 32, 17}, {"NVFP4", 64, 36}, {.name = "Q1_0"},
};
/* clang-format on */
enum { TYPE_COUNT = sizeof tensor_types / sizeof *tensor_types };

/* Once it has run out of bytes, it gives only zeros. */
typedef struct reader {
    const char *name;
    text rest;
    bool is_big_endian, has_run_out;
} reader;

typedef struct header {
    uint64_t tensor_count, alignment;
    uint64_t part_count; /* Of a model that is split among files; 0 if it does not say. */
} header;

typedef struct description {
    text name;
    uint64_t rank, sizes[MAX_RANK]; /* Innermost first. */
    uint64_t type, offset;
} description;

/* ---- Values -------------------------------------------------------------------------------- */

static text take_bytes(reader *from, uint64_t count, size_t each)
{
    const char *begin = from->rest.begin;
    from->has_run_out |= count > text_size(from->rest) / each;
    from->rest.begin += from->has_run_out ? 0 : count * each;
    return (text){begin, from->rest.begin};
}

static uint64_t take_number(reader *from, size_t size)
{
    text bytes = take_bytes(from, 1, size);
    uint64_t value = 0;
    text_take_little_endian(&bytes, size, &value);
    return from->is_big_endian ? __builtin_bswap64(value) >> (8 * (LONG_WORD - size)) : value;
}

static text take_string(reader *from)
{
    return take_bytes(from, take_number(from, LONG_WORD), 1);
}

static cli_exit skip_value(reader *from, uint64_t type)
{
    struct {
        uint64_t type, left;
    } open[1 + GGUF_MAX_NESTING] = {{type, 1}};
    for (int depth = 0; depth >= 0 && !from->has_run_out;) {
        type = open[depth].type;
        if (type >= sizeof value_bytes) {
            return CLI_REFUSE("%s: damaged header: there is no type of value %" PRIu64, from->name,
                              type);
        }
        if (value_bytes[type] != 0 || open[depth].left == 0) {
            take_bytes(from, open[depth--].left, value_bytes[type] ? value_bytes[type] : 1);
            continue;
        }
        open[depth].left--;
        if (type == VALUE_STRING) {
            take_string(from);
        } else if (depth == GGUF_MAX_NESTING) {
            return CLI_REFUSE("%s: its metadata nests arrays deeper than the limit of %d",
                              from->name, GGUF_MAX_NESTING);
        } else {
            open[++depth].type = take_number(from, WORD);
            open[depth].left = take_number(from, LONG_WORD);
        }
    }
    return CLI_SUCCESS;
}

/* ---- The header ---------------------------------------------------------------------------- */

static cli_exit read_version(reader *from)
{
    if (!text_take(&from->rest, "GGUF")) {
        return CLI_REFUSE("%s: is not a GGUF file", from->name);
    }
    const uint32_t stored = (uint32_t)take_number(from, WORD);
    from->is_big_endian = stored > UINT16_MAX; /* Nothing else tells. */
    const uint32_t version = from->is_big_endian ? __builtin_bswap32(stored) : stored;
    return from->has_run_out || (version >= FIRST_VERSION && version <= LAST_VERSION)
               ? CLI_SUCCESS
               : CLI_REFUSE("%s: has version %" PRIu32 " of GGUF, but must have %d or %d",
                            from->name, version, FIRST_VERSION, LAST_VERSION);
}

static cli_exit read_metadata(reader *from, header *found)
{
    *found = (header){take_number(from, LONG_WORD), USUAL_ALIGNMENT, 0};
    if (found->tensor_count > GGUF_MAX_TENSORS) {
        return CLI_REFUSE("%s: it has more tensors than the limit of %d", from->name,
                          GGUF_MAX_TENSORS);
    }
    for (uint64_t left = take_number(from, LONG_WORD); left > 0 && !from->has_run_out; left--) {
        const text key = take_string(from);
        const uint64_t type = take_number(from, WORD);
        if (text_equals(key, "general.alignment")) {
            found->alignment = type == VALUE_U32 ? take_number(from, WORD) : 0;
            if (found->alignment == 0 && !from->has_run_out) {
                return CLI_REFUSE("%s: damaged header: general.alignment is no uint32 above 0",
                                  from->name);
            }
        } else if (text_equals(key, "split.count") && type == VALUE_U16) {
            found->part_count = take_number(from, value_bytes[type]);
        } else {
            CLI_TRY(skip_value(from, type));
        }
    }
    return CLI_SUCCESS;
}

static cli_exit read_description(reader *from, description *tensor)
{
    tensor->name = take_string(from);
    tensor->rank = take_number(from, WORD);
    if (tensor->rank > MAX_RANK) {
        return CLI_REFUSE("%s: damaged header: '%s' has %" PRIu64 " axes", from->name,
                          text_excerpt(tensor->name).string, tensor->rank);
    }
    for (uint64_t axis = 0; axis < tensor->rank; axis++) {
        tensor->sizes[axis] = take_number(from, LONG_WORD);
    }
    tensor->type = take_number(from, WORD);
    tensor->offset = take_number(from, LONG_WORD);
    return CLI_SUCCESS;
}

/* `from` is at the first of the descriptions, which have been read once without fault. */
static cli_exit refuse_tensor_name(reader from, const header *file, const char *tensor)
{
    if (file->part_count > 1) {
        cli_say("note: this is one of a model's %" PRIu64
                " files, and the others have other tensors",
                file->part_count);
    }
    json_auto_t *names = json_object();
    for (uint64_t i = 0; i < file->tensor_count; i++) {
        description next = {0};
        read_description(&from, &next);
        json_object_set_new_nocheck(names, text_excerpt(next.name).string, json_null());
    }
    return near_names_refuse_tensor(from.name, names, tensor);
}

/* ---- A tensor ------------------------------------------------------------------------------ */

static cli_exit refuse_type(const char *name, const char *type)
{
    cli_text known = {""};
    for (const tensor_type *each = tensor_types; each < tensor_types + TYPE_COUNT; each++) {
        if (each->codes > 0) {
            CLI_APPEND(known.string, "%s, ", each->name);
        }
    }
    return CLI_REFUSE("%s: its type is %s, but must be %sF32, F16, BF16, F64 or an integer type",
                      name, type, known.string);
}

static cli_exit attach_blocks(const tensor_type *type, text data, file_array *array)
{
    array_shape blocks = array->shape;
    const int64_t length = blocks.rank > 0 ? blocks.sizes[blocks.rank - 1] : 1;
    if (blocks.rank < 1 || length % type->codes != 0) {
        return CLI_REFUSE("%s: damaged header: its rows of %" PRId64
                          " are not whole %s blocks of %" PRIu32,
                          array->name, length, type->name, type->codes);
    }
    if (array->elements.is_big_endian) {
        return CLI_REFUSE("%s: is %s in a big-endian file, but blocks must be little-endian",
                          array->name, type->name);
    }
    blocks.sizes[blocks.rank - 1] = length / type->codes;
    const size_t size = shape_bytes(&blocks, type->bytes);
    if (size > text_size(data)) {
        return CLI_REFUSE("%s: truncated: shape %s of %s takes more than the %zu bytes that it has",
                          array->name, shape_to_text(&array->shape).string, type->name,
                          text_size(data));
    }
    array->block_format = type->name;
    array->elements =
        (element_span){element_type_of(TG_TYPE_U8), false, (const unsigned char *)data.begin, size};
    return CLI_SUCCESS;
}

static cli_exit attach(const description *tensor, text data, file_array *array)
{
    if (tensor->type >= TYPE_COUNT || tensor_types[tensor->type].name == NULL) {
        return refuse_type(array->name, cli_format("number %" PRIu64, tensor->type).string);
    }
    const tensor_type *type = &tensor_types[tensor->type];
    for (uint64_t axis = tensor->rank; axis-- > 0;) {
        CLI_TRY(array_add_axis(array, tensor->sizes[axis]));
    }
    data.begin += tensor->offset;
    if (type->codes > 0) {
        return attach_blocks(type, data, array);
    }
    array->elements.type = element_type_named(text_of(type->name), false);
    if (array->elements.type == NULL) {
        return refuse_type(array->name, type->name);
    }
    const size_t needed = shape_bytes(&array->shape, array->elements.type->size);
    return array_attach(array, data.begin, needed < text_size(data) ? needed : text_size(data));
}

cli_exit gguf_parse(const char *name, text contents, const char *tensor, file_array *array)
{
    *array = (file_array){.name = name};
    const bool is_long = text_size(contents) > GGUF_MAX_HEADER_BYTES;
    reader from = {name, .rest = {contents.begin,
                                  is_long ? contents.begin + GGUF_MAX_HEADER_BYTES : contents.end}};
    header file;
    CLI_TRY(read_version(&from));
    CLI_TRY(read_metadata(&from, &file));

    const reader descriptions = from;
    description chosen = {0};
    uint64_t matches = 0;
    uint64_t last_offset = 0;
    for (uint64_t i = 0; i < file.tensor_count && !from.has_run_out; i++) {
        description next = {0};
        CLI_TRY(read_description(&from, &next));
        last_offset = next.offset > last_offset ? next.offset : last_offset;
        if (tensor != NULL ? text_equals(next.name, tensor) : file.tensor_count == 1) {
            chosen = next;
            matches++;
        }
    }
    if (from.has_run_out) {
        return is_long ? CLI_REFUSE("%s: its header is damaged, or larger than the limit of %d MiB",
                                    name, GGUF_MAX_HEADER_BYTES >> 20)
                       : CLI_REFUSE("%s: truncated: it ends inside its header", name);
    }
    if (matches == 0) {
        return refuse_tensor_name(descriptions, &file, tensor);
    }
    if (matches > 1) {
        return CLI_REFUSE("%s: damaged header: several tensors have that name", name);
    }
    /* An unfinished download is noticed whichever tensor is asked for. */
    const uint64_t header_bytes = (uint64_t)(from.rest.begin - contents.begin);
    const uint64_t start = (header_bytes + file.alignment - 1) / file.alignment * file.alignment;
    if (start > text_size(contents) || last_offset > text_size(contents) - start) {
        return CLI_REFUSE("%s: truncated: its last tensor would start beyond its %zu bytes", name,
                          text_size(contents));
    }
    array->elements.is_big_endian = from.is_big_endian;
    return attach(&chosen, (text){contents.begin + start, contents.end}, array);
}
