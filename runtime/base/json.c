#include "base/json.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

json_t *tg_json_append(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) != 0) {
        json_decref(array);
        return NULL;
    }
    return array;
}

json_t *tg_json_set(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) != 0) {
        json_decref(object);
        return NULL;
    }
    return object;
}

tg_status tg_json_to_text(json_t *document, char **text, tg_error *error)
{
    /* Not json_dumps: the application may have given Jansson an allocator that tg_free lacks. */
    const size_t flags = JSON_INDENT(2) | JSON_REAL_PRECISION(15);
    const size_t size = document ? json_dumpb(document, NULL, 0, flags) : 0;
    *text = size ? calloc(size + 1, 1) : NULL;
    if (*text != NULL && json_dumpb(document, *text, size, flags) != size) {
        free(*text);
        *text = NULL;
    }
    json_decref(document);
    return *text ? TG_OK : TG_FAIL_MEMORY(error, "a JSON document");
}

tg_status tg_json_from_text(const char *text, size_t size, json_t **document, tg_error *error)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF"; /* Windows editors add one. */
    const size_t mark_size = sizeof byte_order_mark - 1;
    const size_t skip =
        size >= mark_size && memcmp(text, byte_order_mark, mark_size) == 0 ? mark_size : 0;

    /* Jansson reports a failed allocation as bad syntax, or drops the byte that did not fit. */
    errno = 0;
    json_error_t problem;
    *document = json_loadb(text + skip, size - skip, JSON_REJECT_DUPLICATES, &problem);
    if (errno == ENOMEM || (*document == NULL && problem.text[0] == '\0')) {
        json_decref(*document);
        *document = NULL;
        return TG_FAIL_MEMORY(error, "a JSON document");
    }
    if (*document == NULL) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "json", problem.line, 0,
                             "not UTF-8 JSON: line %d: %s", problem.line, problem.text);
    }
    return TG_OK;
}

uint32_t tg_json_choice(const json_t *value, const char *const *names, uint32_t count)
{
    const char *text = json_string_value(value);
    uint32_t index = 0;
    while (index < count && (text == NULL || strcmp(text, names[index]) != 0)) {
        index++;
    }
    return index;
}

static json_t *write_field(const tg_json_field *field, const void *member)
{
    switch (field->kind) {
    case TG_JSON_KIND_TEXT: return json_string(member);
    case TG_JSON_KIND_FLAG: return json_boolean(*(const bool *)member);
    case TG_JSON_KIND_U32: return json_integer(*(const uint32_t *)member);
    case TG_JSON_KIND_U64:
        return json_integer((json_int_t)TG_MIN(*(const uint64_t *)member, INT64_MAX));
    case TG_JSON_KIND_RATE: return json_real(*(const double *)member);
    case TG_JSON_KIND_CHOICE: return json_string(field->names[*(const unsigned *)member]);
    case TG_JSON_KIND_TYPE: return json_string(tg_type_name(*(const tg_type *)member));
    }
    return NULL;
}

json_t *tg_json_write_to(json_t *object, const tg_json_field *fields, const void *record)
{
    for (const tg_json_field *field = fields; field->key != NULL; field++) {
        const void *member = (const char *)record + field->offset;
        object = tg_json_set(object, field->key, write_field(field, member));
    }
    return object;
}

static tg_status expect(bool holds, const tg_json_field *field, const char *kind, tg_error *error)
{
    return holds ? TG_OK
                 : TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, field->key, 0, 0, "\"%s\" must be %s",
                                 field->key, kind);
}

static tg_status read_integer(const tg_json_field *field, const json_t *value, void *member,
                              tg_error *error)
{
    TG_TRY(expect(json_is_integer(value), field, "a whole number", error));
    const json_int_t number = json_integer_value(value);
    TG_TRY(tg_check_range(field->key, number, field->least, field->most, error));
    if (field->kind == TG_JSON_KIND_U32) {
        *(uint32_t *)member = (uint32_t)number;
    } else {
        *(uint64_t *)member = (uint64_t)number;
    }
    return TG_OK;
}

static tg_status read_text(const tg_json_field *field, const json_t *value, char *member,
                           tg_error *error)
{
    TG_TRY(expect(json_is_string(value), field, "a string", error));
    const size_t length = json_string_length(value);
    if (length >= (size_t)field->most) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, field->key, length, field->most - 1,
                             "\"%s\" has %zu bytes, but may have only %d", field->key, length,
                             (int)field->most - 1);
    }
    memcpy(member, json_string_value(value), length + 1);
    return TG_OK;
}

static tg_status read_choice(const tg_json_field *field, const json_t *value, unsigned *member,
                             tg_error *error)
{
    *member = tg_json_choice(value, field->names, (uint32_t)field->most);
    if (*member < field->most) {
        return TG_OK;
    }
    char choices[sizeof error->message / 2] = "one of";
    for (int64_t i = 0; i < field->most; i++) {
        tg_append(choices, sizeof choices, "%s \"%s\"", i > 0 ? "," : "", field->names[i]);
    }
    return expect(false, field, choices, error);
}

static tg_status read_field(const tg_json_field *field, const json_t *value, void *member,
                            tg_error *error)
{
    static const double least_rate = 1e-6; /* Bounded so that no cost overflows. */
    static const double most_rate = 1e12;

    switch (field->kind) {
    case TG_JSON_KIND_TEXT: return read_text(field, value, member, error);
    case TG_JSON_KIND_FLAG:
        *(bool *)member = json_is_true(value);
        return expect(json_is_boolean(value), field, "true or false", error);
    case TG_JSON_KIND_RATE:
        *(double *)member = json_number_value(value);
        return expect(*(double *)member >= least_rate && *(double *)member <= most_rate, field,
                      "a number from 1e-6 to 1e12", error);
    case TG_JSON_KIND_CHOICE: return read_choice(field, value, member, error);
    case TG_JSON_KIND_TYPE:
        *(tg_type *)member = tg_type_from_name(json_string_value(value));
        return expect(*(tg_type *)member != TG_TYPE_NONE, field, "a type such as \"f16\"", error);
    default: return read_integer(field, value, member, error);
    }
}

tg_status tg_json_read(const tg_json_field *fields, const json_t *object, const char *what,
                       void *record, tg_error *error)
{
    if (!json_is_object(object)) {
        return TG_FAIL(error, TG_INVALID_ARGUMENT, "%s must be a JSON object", what);
    }
    for (const tg_json_field *field = fields; field->key != NULL; field++) {
        const json_t *value = json_object_get(object, field->key);
        if (value == NULL) {
            return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, field->key, 0, 0,
                                 "%s must have \"%s\"", what, field->key);
        }
        TG_TRY(read_field(field, value, (char *)record + field->offset, error));
    }
    return TG_OK;
}
