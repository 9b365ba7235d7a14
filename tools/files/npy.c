/* A file is the magic, two bytes of version, the length of the header, the header, and the
 * elements. The header is the source of a Python dictionary, of which only plain values are read.
 */
#include "files/npy.h"

#include <stdio.h>
#include <string.h>

#define BLANKS " \t\r\n"

static bool take_token(text *rest, const char *token)
{
    text_skip(rest, BLANKS);
    return text_take(rest, token);
}

static bool take_string(text *rest, text *string)
{
    const bool is_single = take_token(rest, "'");
    if (!is_single && !text_take(rest, "\"")) {
        return false;
    }
    const char *quote = is_single ? "'" : "\"";
    *string = text_take_until(rest, quote);
    return text_take(rest, quote);
}

/* A number above TG_MAX_SIZE is read as some other number above it. */
static bool take_number(text *rest, uint64_t *number)
{
    text_skip(rest, BLANKS);
    const text digits = text_skip(rest, "0123456789");
    *number = 0;
    for (const char *digit = digits.begin; digit < digits.end && *number <= TG_MAX_SIZE; digit++) {
        *number = (*number * 10) + (uint64_t)(*digit - '0');
    }
    text_take(rest, "L"); /* Python 2 marked its long integers. */
    return text_size(digits) != 0;
}

/* Takes the comma after an item, which the last one before `closer` need not have. */
static bool take_separator(text *rest, const char *closer)
{
    text ahead = *rest;
    return take_token(&ahead, closer) || take_token(rest, ",");
}

static cli_exit expect(bool found, const char *what, const file_array *array)
{
    return found ? CLI_SUCCESS
                 : CLI_REFUSE("%s: damaged .npy header: expected %s", array->name, what);
}

static cli_exit take_descr(text *rest, file_array *array)
{
    if (take_token(rest, "[")) {
        return CLI_REFUSE("%s: holds a structured array; save one of its fields", array->name);
    }
    text descr = *rest;
    CLI_TRY(expect(take_string(rest, &descr), "a string for descr", array));
    text code = descr;
    array->elements.is_big_endian = text_take(&code, ">");
    text_skip(&code, "<=|");
    array->elements.type = element_type_named(code, true);
    if (array->elements.type != NULL) {
        return CLI_SUCCESS;
    }
    if (text_equals(code, "V2") || text_equals(code, "V1") || text_equals(code, "f1")) {
        return CLI_REFUSE("%s: its dtype '%s' names no number format; save bf16 and fp8 arrays as "
                          "safetensors",
                          array->name, text_excerpt(descr).string);
    }
    return CLI_REFUSE("%s: its dtype is '%s', but must be float16, float32, float64, an integer "
                      "type or bool",
                      array->name, text_excerpt(descr).string);
}

static cli_exit take_order(text *rest, file_array *array)
{
    array->is_fortran_order = take_token(rest, "True");
    return expect(array->is_fortran_order || take_token(rest, "False"),
                  "True or False for fortran_order", array);
}

static cli_exit take_shape(text *rest, file_array *array)
{
    static const char what[] = "a tuple of sizes for shape";
    CLI_TRY(expect(take_token(rest, "("), what, array));
    while (!take_token(rest, ")")) {
        uint64_t size = 0;
        CLI_TRY(expect(take_number(rest, &size) && take_separator(rest, ")"), what, array));
        CLI_TRY(array_add_axis(array, size));
    }
    return CLI_SUCCESS;
}

static cli_exit parse_dictionary(text rest, file_array *array)
{
    static const char all_keys[] = "descr, fortran_order and shape, once each";
    static const struct {
        const char *key;
        cli_exit (*take)(text *rest, file_array *array);
    } members[] = {{"descr", take_descr}, {"fortran_order", take_order}, {"shape", take_shape}};
    enum { MEMBER_COUNT = sizeof members / sizeof members[0] };

    bool seen[MEMBER_COUNT] = {false};
    CLI_TRY(expect(take_token(&rest, "{"), "a dictionary", array));
    for (int taken = 0; taken < MEMBER_COUNT; taken++) {
        text key = rest;
        CLI_TRY(expect(take_string(&rest, &key) && take_token(&rest, ":"), all_keys, array));
        size_t member = 0;
        while (member < MEMBER_COUNT && !text_equals(key, members[member].key)) {
            member++;
        }
        CLI_TRY(expect(member < MEMBER_COUNT && !seen[member], all_keys, array));
        seen[member] = true;
        CLI_TRY(members[member].take(&rest, array));
        CLI_TRY(expect(take_separator(&rest, "}"), "a comma", array));
    }
    CLI_TRY(expect(take_token(&rest, "}"), all_keys, array));
    text_skip(&rest, BLANKS);
    return expect(text_size(rest) == 0, "only padding after the dictionary", array);
}

cli_exit npy_parse(const char *name, text contents, file_array *array)
{
    *array = (file_array){.name = name};
    if (!text_take(&contents, NPY_MAGIC)) {
        return CLI_REFUSE("%s: is not a .npy file; numpy.save writes those", name);
    }
    uint64_t major = 0;
    uint64_t minor = 0;
    const bool has_version = text_take_little_endian(&contents, 1, &major) &&
                             text_take_little_endian(&contents, 1, &minor);
    if (has_version && (major < 1 || major > 3 || minor != 0)) {
        return CLI_REFUSE("%s: its .npy version is %d.%d, but must be 1.0, 2.0 or 3.0", name,
                          (int)major, (int)minor);
    }
    uint64_t header_size = 0;
    if (!text_take_little_endian(&contents, major == 1 ? 2 : 4, &header_size) ||
        header_size > text_size(contents)) {
        return CLI_REFUSE("%s: truncated: it ends inside its header", name);
    }
    const char *elements = contents.begin + header_size;
    CLI_TRY(parse_dictionary((text){contents.begin, elements}, array));
    return array_attach(array, elements, text_size(contents) - header_size);
}

/* The first may be of a type that npy_parse refuses, so this looks for the second's magic. */
bool npy_holds_several(text contents)
{
    for (const char *at = contents.begin; at != NULL;) {
        at = memchr(at + 1, NPY_MAGIC[0], (size_t)(contents.end - at) - 1);
        if (at != NULL && text_take(&(text){at, contents.end}, NPY_MAGIC)) {
            return true;
        }
    }
    return false;
}

void npy_format_header(const element_type *type, const array_shape *shape,
                       char header[NPY_HEADER_SIZE])
{
    enum { TEXT_OFFSET = 10 }; /* After the magic, version 1.0 and a 16-bit length. */
    const int used =
        snprintf(header, NPY_HEADER_SIZE,
                 NPY_MAGIC "%c%c%c%c{'descr': '%c%s', 'fortran_order': False, 'shape': %s, }", 1, 0,
                 NPY_HEADER_SIZE - TEXT_OFFSET, 0, type->size == 1 ? '|' : '<', type->npy_name,
                 shape_to_text(shape).string);
    memset(header + used, ' ', (size_t)(NPY_HEADER_SIZE - used));
    header[NPY_HEADER_SIZE - 1] = '\n';
}
