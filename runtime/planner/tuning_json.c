/* Tunings to and from JSON. docs/tuning.md describes the format. */
#include "base/arithmetic.h"
#include "base/json.h"
#include "planner/tuning.h"

#include <string.h>

enum { FORMAT_VERSION = 1, MAX_JSON_BYTES = 4 << 20, MAX_ENTRIES = 8192 };

static const char *const layout_names[] = {"row-major", "column-major"};

static const tg_json_field entry_fields[] = {
    TG_JSON_TEXT(tg_tuning_entry, backend),
    TG_JSON_TEXT(tg_tuning_entry, device),
    TG_JSON_TEXT(tg_tuning_entry, driver),
    TG_JSON_TEXT(tg_tuning_entry, revision),
    TG_JSON_U32(tg_tuning_entry, m, 1, TG_MAX_SIZE),
    TG_JSON_U32(tg_tuning_entry, n, 1, TG_MAX_SIZE),
    TG_JSON_U32(tg_tuning_entry, k, 1, TG_MAX_SIZE),
    TG_JSON_U32(tg_tuning_entry, batch_count, 1, TG_MAX_SIZE),
    TG_JSON_TYPE(tg_tuning_entry, a_type),
    TG_JSON_TYPE(tg_tuning_entry, b_type),
    TG_JSON_TYPE(tg_tuning_entry, d_type),
    TG_JSON_CHOICE(tg_tuning_entry, a_layout, layout_names),
    TG_JSON_CHOICE(tg_tuning_entry, b_layout, layout_names),
    TG_JSON_FLAG(tg_tuning_entry, aligned),
    TG_JSON_TEXT(tg_tuning_entry, kernel),
    {0},
};

/* ---- The form: the part of an entry's key that is left out where it is zero, and may grow ---- */

static json_t *add_scaling(json_t *form, const char *key, const tg_scaling *scaling)
{
    if (scaling->scale_type == TG_TYPE_NONE) {
        return form;
    }
    json_t *object =
        tg_json_set(json_object(), "scale_type", json_string(tg_type_name(scaling->scale_type)));
    if (scaling->zero_type != TG_TYPE_NONE) {
        object = tg_json_set(object, "zero_type", json_string(tg_type_name(scaling->zero_type)));
    }
    object = tg_json_set(object, "lines", json_integer(scaling->lines));
    return tg_json_set(form, key, tg_json_set(object, "depth", json_integer(scaling->depth)));
}

static json_t *write_form(const tg_tuning_entry *entry)
{
    if (entry->foreign_form[0] != '\0') {
        json_t *form = NULL;
        tg_json_from_text(entry->foreign_form, strlen(entry->foreign_form), &form, NULL);
        return form;
    }
    json_t *form = add_scaling(json_object(), "a_scaling", &entry->a_scaling);
    form = add_scaling(form, "b_scaling", &entry->b_scaling);
    if (entry->group_count > 0) {
        form = tg_json_set(form, "group_count", json_integer(entry->group_count));
    }
    return entry->batch_invariant ? tg_json_set(form, "batch_invariant", json_true()) : form;
}

static tg_scaling read_scaling(const json_t *object)
{
    return (tg_scaling){tg_type_from_name(json_string_value(json_object_get(object, "scale_type"))),
                        tg_type_from_name(json_string_value(json_object_get(object, "zero_type"))),
                        (uint32_t)json_integer_value(json_object_get(object, "lines")),
                        (uint32_t)json_integer_value(json_object_get(object, "depth"))};
}

/* A form is understood if writing what was read gives it back. */
static tg_status read_form(const json_t *form, tg_tuning_entry *entry, tg_error *error)
{
    const json_t *flag = json_object_get(form, "batch_invariant");
    entry->a_scaling = read_scaling(json_object_get(form, "a_scaling"));
    entry->b_scaling = read_scaling(json_object_get(form, "b_scaling"));
    entry->group_count = (uint32_t)json_integer_value(json_object_get(form, "group_count"));
    entry->batch_invariant = json_is_true(flag);
    json_t *understood = write_form(entry);
    if (understood == NULL) {
        return TG_FAIL_MEMORY(error, "a tuning");
    }
    const bool is_foreign = !json_equal(understood, form);
    json_decref(understood);
    if (!is_foreign) {
        return TG_OK;
    }
    const size_t room = sizeof entry->foreign_form - 1;
    const size_t size = json_dumpb(form, entry->foreign_form, room, JSON_COMPACT | JSON_SORT_KEYS);
    if (!json_is_object(form) || size > room) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "form", size, room,
                             "\"form\" must be an object of at most %zu bytes", room);
    }
    return size > 0 ? TG_OK : TG_FAIL_MEMORY(error, "a tuning");
}

/* ---- Entries and documents ----------------------------------------------------------------- */

static json_t *write_entry(const tg_tuning_entry *entry)
{
    json_t *object = tg_json_write(entry_fields, entry);
    json_t *form = write_form(entry);
    if (form != NULL && json_object_size(form) == 0) {
        json_decref(form);
    } else {
        object = tg_json_set(object, "form", form);
    }
    return tg_json_set(object, "seconds", json_real(entry->seconds));
}

static tg_status read_entry(const json_t *object, tg_tuning_entry *entry, tg_error *error)
{
    const json_t *form = json_object_get(object, "form");
    entry->seconds = json_number_value(json_object_get(object, "seconds"));
    TG_TRY(tg_json_read(entry_fields, object, "it", entry, error));
    return form != NULL ? read_form(form, entry, error) : TG_OK;
}

static tg_status check_limits(size_t entries, size_t bytes, tg_error *error)
{
    TG_TRY(tg_check_range("the tuning's size", (int64_t)TG_MIN(bytes, INT64_MAX), 0, MAX_JSON_BYTES,
                          error));
    return tg_check_range("the number of entries", (int64_t)entries, 0, MAX_ENTRIES, error);
}

tg_status tg_tuning_to_json(const tg_tuning *tuning, char **json, tg_error *error)
{
    TG_CLEAR_RESULT(json, error);
    TG_REQUIRE(tuning, error);
    json_t *entries = json_array();
    for (size_t i = 0; i < tuning->count; i++) {
        entries = tg_json_append(entries, write_entry(&tuning->entries[i]));
    }
    json_t *document = tg_json_set(json_object(), "format", json_integer(FORMAT_VERSION));
    TG_TRY(tg_json_to_text(tg_json_set(document, "entries", entries), json, error));

    /* Nothing is written that could not be read back, even with a newline after it. */
    const tg_status status = check_limits(tuning->count, strlen(*json) + 1, error);
    if (status != TG_OK) {
        tg_free(*json);
        *json = NULL;
    }
    return status;
}

static tg_status read_entries(const json_t *entries, tg_tuning *tuning, tg_error *error)
{
    for (size_t i = 0; i < tuning->count; i++) {
        tg_error fault = TG_ERROR_INIT;
        const tg_status status =
            read_entry(json_array_get(entries, i), &tuning->entries[i], &fault);
        if (status != TG_OK) {
            return TG_FAIL_FIELD(error, status, fault.field, fault.value, fault.limit,
                                 "entry %zu: %s", i + 1, fault.message);
        }
    }
    return TG_OK;
}

static tg_status read_document(const json_t *document, tg_tuning **tuning, tg_error *error)
{
    const json_int_t format = json_integer_value(json_object_get(document, "format"));
    if (format > FORMAT_VERSION) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "format", format, FORMAT_VERSION,
                             "the tuning has format %lld, and this version reads up to %d", format,
                             FORMAT_VERSION);
    }
    const json_t *entries = json_object_get(document, "entries");
    if (format < 1 || !json_is_array(entries)) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, format < 1 ? "format" : "entries", 0, 0,
                             "a tuning must have a \"format\" and an array of \"entries\"");
    }
    TG_TRY(check_limits(json_array_size(entries), 0, error));
    *tuning = tg_tuning_allocate(json_array_size(entries));
    return *tuning ? read_entries(entries, *tuning, error) : TG_FAIL_MEMORY(error, "a tuning");
}

tg_status tg_tuning_read(const char *json, size_t size, tg_tuning **tuning, tg_error *error)
{
    *tuning = NULL;
    TG_TRY(check_limits(0, size, error));
    json_t *document = NULL;
    TG_TRY(tg_json_from_text(json, size, &document, error));
    const tg_status status = read_document(document, tuning, error);
    json_decref(document);
    if (status != TG_OK) {
        tg_tuning_destroy(*tuning);
        *tuning = NULL;
    }
    return status;
}
