/* Tunings to and from JSON. docs/tuning.md describes the format. */
#include "base/arithmetic.h"
#include "base/json.h"
#include "planner/tuning.h"

#include <string.h>

enum { FORMAT_VERSION = 1, MAX_JSON_BYTES = 4 << 20, MAX_ENTRIES = 8192 };

static const tg_json_field device_fields[] = {
    TG_JSON_TEXT(tg_tuning_entry, backend),
    TG_JSON_TEXT(tg_tuning_entry, device),
    TG_JSON_TEXT(tg_tuning_entry, driver),
    TG_JSON_TEXT(tg_tuning_entry, revision),
    {0},
};

static const tg_json_field kernel_fields[] = {
    TG_JSON_FLAG(tg_tuning_entry, aligned),
    TG_JSON_TEXT(tg_tuning_entry, kernel),
    {0},
};

static json_t *write_entry(const tg_tuning_entry *entry)
{
    json_t *object = tg_key_write(tg_json_write(device_fields, entry), &entry->key);
    object = tg_json_write_to(object, kernel_fields, entry);
    return tg_json_set(object, "seconds", json_real(entry->seconds));
}

static tg_status read_entry(const json_t *object, tg_tuning_entry *entry, tg_error *error)
{
    entry->seconds = json_number_value(json_object_get(object, "seconds"));
    TG_TRY(tg_json_read(device_fields, object, "it", entry, error));
    TG_TRY(tg_key_read(object, &entry->key, error));
    return tg_json_read(kernel_fields, object, "it", entry, error);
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
