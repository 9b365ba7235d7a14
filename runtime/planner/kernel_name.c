#include "planner/kernel_name.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static const tg_key tile_key = {"tile", TG_TILE_M, 3, 1};
static const tg_key split_key = {"split-k", 0, 1, 1};

static bool spells(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncmp(text, word, length) == 0;
}

static tg_status find_solver(const char *text, size_t length, const tg_solver *const *solvers,
                             uint32_t *index, tg_error *error)
{
    char known[TG_KERNEL_NAME_SIZE] = "";
    for (*index = 0; solvers[*index] != NULL; (*index)++) {
        if (spells(text, length, solvers[*index]->family)) {
            return TG_OK;
        }
        tg_append(known, sizeof known, "%s%s", *index == 0 ? "" : ", ", solvers[*index]->family);
    }
    return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "kernel", 0, 0,
                         "this backend has no kernel family '%.*s'; it has %s", (int)length, text,
                         known);
}

static tg_status find_key(const char *text, size_t length, const tg_solver *solver,
                          const tg_key **found, tg_error *error)
{
    *found = spells(text, length, tile_key.name) ? &tile_key : NULL;
    *found = spells(text, length, split_key.name) ? &split_key : *found;
    char known[TG_KERNEL_NAME_SIZE] = "";
    for (const tg_key *key = solver->keys; key->name != NULL; key++) {
        *found = spells(text, length, key->name) ? key : *found;
        tg_append(known, sizeof known, "%s, ", key->name);
    }
    if (*found == NULL) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "kernel", 0, 0,
                             "%s has no key '%.*s'; it has tile, %sand split-k", solver->family,
                             (int)length, text, known);
    }
    return TG_OK;
}

/* Reads "=1x2x3", which must end at `end`. */
static bool read_values(const char *text, const char *end, const tg_key *key, uint32_t *values)
{
    for (uint32_t i = 0; i < key->count; i++) {
        if (text[0] != (i == 0 ? '=' : 'x') || text[1] < '0' || text[1] > '9') {
            return false;
        }
        char *rest = NULL;
        const unsigned long value = strtoul(text + 1, &rest, 10);
        if (value < key->least || value > TG_MAX_KEY_VALUE) {
            return false;
        }
        values[i] = (uint32_t)value;
        text = rest;
    }
    return text == end;
}

static tg_status read_setting(const char *text, size_t length, tg_request *request, tg_error *error)
{
    static const char *const forms[] = {[1] = "a number", "MxN, each", "MxNxK, each"};
    const size_t key_length = strcspn(text, "=,");
    const tg_key *key = NULL;
    TG_TRY(find_key(text, key_length, request->solver, &key, error));
    const bool is_split = key == &split_key;
    if (is_split ? request->split_k != 0 : tg_is_requested(request, key->first)) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "kernel", 0, 0,
                             "the kernel's %s is given twice", key->name);
    }
    uint32_t values[TG_MAX_VALUES] = {0};
    if (!read_values(text + key_length, text + length, key, values)) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "kernel", 0, TG_MAX_KEY_VALUE,
                             "the kernel has '%.*s', but %s must be %s from %u to %d", (int)length,
                             text, key->name, forms[key->count], key->least, TG_MAX_KEY_VALUE);
    }
    if (is_split) {
        request->split_k = values[0];
    } else {
        memcpy(&request->values[key->first], values, key->count * sizeof *values);
        request->given |= ((1U << key->count) - 1) << key->first;
    }
    return TG_OK;
}

static tg_status read_exclusion(const char *text, size_t length, const tg_solver *const *solvers,
                                tg_request *request, tg_error *error)
{
    static const char key[] = "without=";
    const size_t key_length = strlen(key);
    if (strncmp(text, key, key_length) != 0) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "kernel", 0, 0,
                             "the kernel has '%.*s', but auto takes only without=FAMILY",
                             (int)length, text);
    }
    uint32_t index = 0;
    TG_TRY(find_solver(text + key_length, length - key_length, solvers, &index, error));
    request->without |= 1U << index;
    return TG_OK;
}

tg_status tg_request_parse(const char *text, const tg_solver *const *solvers, tg_request *request,
                           tg_error *error)
{
    *request = (tg_request){0};
    if (text == NULL) {
        return TG_OK;
    }
    TG_TRY(tg_check_range("the kernel's length", (int64_t)strnlen(text, TG_KERNEL_NAME_SIZE), 1,
                          TG_KERNEL_NAME_SIZE - 1, error));
    size_t length = strcspn(text, ":");
    if (!spells(text, length, "auto")) {
        uint32_t index = 0;
        TG_TRY(find_solver(text, length, solvers, &index, error));
        request->solver = solvers[index];
    }
    while (text[length] != '\0') {
        text += length + 1;
        length = strcspn(text, ",");
        TG_TRY(request->solver ? read_setting(text, length, request, error)
                               : read_exclusion(text, length, solvers, request, error));
    }
    return TG_OK;
}

uint32_t tg_kernel_stages(const tg_kernel *kernel)
{
    for (const tg_key *key = kernel->solver->keys; key->name != NULL; key++) {
        if (strcmp(key->name, "stages") == 0) {
            return kernel->values[key->first];
        }
    }
    return 0;
}

static void append_setting(char *name, const tg_key *key, const uint32_t *values, const char *after)
{
    tg_append(name, TG_KERNEL_NAME_SIZE, "%s", key->name);
    for (uint32_t i = 0; i < key->count; i++) {
        tg_append(name, TG_KERNEL_NAME_SIZE, "%c%u", i == 0 ? '=' : 'x', values[key->first + i]);
    }
    tg_append(name, TG_KERNEL_NAME_SIZE, "%s", after);
}

void tg_kernel_name(const tg_kernel *kernel, char name[TG_KERNEL_NAME_SIZE])
{
    name[0] = '\0';
    tg_append(name, TG_KERNEL_NAME_SIZE, "%s:", kernel->solver->family);
    append_setting(name, &tile_key, kernel->values, ",");
    for (const tg_key *key = kernel->solver->keys; key->name != NULL; key++) {
        append_setting(name, key, kernel->values, ",");
    }
    append_setting(name, &split_key, &kernel->split_k, "");
}
