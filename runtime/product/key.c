#include "product/key.h"

#include "base/error.h"
#include "base/json.h"
#include "product/shortcuts.h"

#include <string.h>

static tg_scaling scaling_of(const tg_product *product, tg_operand input)
{
    const tg_format *blocks = tg_blocks_of(product, input);
    return (tg_scaling){tg_scales_of(product, input)->type, tg_zeros_of(product, input)->type,
                        blocks->block[tg_line_axis(input)], blocks->block[TG_AXIS_K]};
}

tg_product_key tg_key_of(const tg_product *product)
{
    tg_product_key key = {
        .m = (uint32_t)product->max_m,
        .n = (uint32_t)product->n,
        .k = (uint32_t)product->k,
        .batch_count = (uint32_t)product->max_batch_count,
        .a_type = product->a.type,
        .b_type = product->b.type,
        .d_type = product->d.type,
        .a_layout = tg_is_k_contiguous(&product->a) ? TG_ROW_MAJOR : TG_COLUMN_MAJOR,
        .b_layout = tg_is_k_contiguous(&product->b) ? TG_COLUMN_MAJOR : TG_ROW_MAJOR,
        .a_scaling = scaling_of(product, TG_OPERAND_A),
        .b_scaling = scaling_of(product, TG_OPERAND_B),
        .b_offset_type = product->b_offsets.type,
        .group_count = (uint32_t)product->group_count,
        .batch_invariant = product->is_batch_invariant != 0,
        .shortcuts = product->shortcuts,
        .trains = tg_trains(product),
        .convolution = product->convolution,
    };
    for (uint32_t layer = 0; layer < product->network.hidden_count; layer++) {
        key.hidden_widths[layer] = product->network.hidden[layer].width;
    }
    return key;
}

tg_problem tg_key_problem(const tg_product_key *key)
{
    tg_problem problem = {
        .struct_size = sizeof(tg_problem),
        .n = key->n,
        .k = key->k,
        .min_m = key->m,
        .max_m = key->m,
        .max_batch_count = key->batch_count,
        .a_type = key->a_type,
        .b_type = key->b_type,
        .d_type = key->d_type,
        .a_layout = key->a_layout,
        .b_layout = key->b_layout,
        .workspace_limit = TG_NO_WORKSPACE_LIMIT,
        .a_scaling = key->a_scaling,
        .b_scaling = key->b_scaling,
        .b_offset_type = key->b_offset_type,
        .group_count = key->group_count,
        .flags = (key->batch_invariant ? TG_BATCH_INVARIANT : 0U) | key->shortcuts,
        .d_layout = key->trains ? TG_COLUMN_MAJOR : TG_ROW_MAJOR, /* It stands for them all. */
        .convolution = key->convolution,
    };
    for (uint32_t layer = 0; layer < TG_MAX_LAYERS - 1 && key->hidden_widths[layer] != 0; layer++) {
        problem.hidden[problem.hidden_count++].width = key->hidden_widths[layer];
    }
    return problem;
}

int tg_keys_compare(const tg_product_key *a, const tg_product_key *b)
{
    return memcmp(a, b, sizeof *a);
}

bool tg_products_equal(const tg_product *a, const tg_product *b)
{
    /* NOLINTNEXTLINE(*-suspicious-memory-comparison,cert-*): its floats are never NaN. */
    return memcmp(a, b, sizeof *a) == 0;
}

/* ---- JSON ---------------------------------------------------------------------------------- */

static const char *const layout_names[] = {"row-major", "column-major"};

static const tg_json_field fields[] = {
    TG_JSON_U32(tg_product_key, m, 1, TG_MAX_SIZE),
    TG_JSON_U32(tg_product_key, n, 1, TG_MAX_SIZE),
    TG_JSON_U32(tg_product_key, k, 1, TG_MAX_SIZE),
    TG_JSON_U32(tg_product_key, batch_count, 1, TG_MAX_SIZE),
    TG_JSON_TYPE(tg_product_key, a_type),
    TG_JSON_TYPE(tg_product_key, b_type),
    TG_JSON_TYPE(tg_product_key, d_type),
    TG_JSON_CHOICE(tg_product_key, a_layout, layout_names),
    TG_JSON_CHOICE(tg_product_key, b_layout, layout_names),
    {0},
};

static json_t *add_scaling(json_t *form, const char *name, const tg_scaling *scaling)
{
    if (scaling->scale_type == TG_TYPE_NONE && scaling->zero_type == TG_TYPE_NONE) {
        return form;
    }
    json_t *object =
        tg_json_set(json_object(), "scale_type", json_string(tg_type_name(scaling->scale_type)));
    if (scaling->zero_type != TG_TYPE_NONE) {
        object = tg_json_set(object, "zero_type", json_string(tg_type_name(scaling->zero_type)));
    }
    object = tg_json_set(object, "lines", json_integer(scaling->lines));
    return tg_json_set(form, name, tg_json_set(object, "depth", json_integer(scaling->depth)));
}

/* The members of a convolution, as it has them: each a pair. */
static const char *const pair_names[] = {"image", "window", "stride", "padding", "dilation"};
typedef uint32_t pair[2];
static_assert(sizeof(tg_convolution) == TG_COUNT_OF(pair_names) * sizeof(pair), "each has a name");

static json_t *write_numbers(const uint32_t *numbers, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        array = tg_json_append(array, json_integer(numbers[i]));
    }
    return array;
}

static void read_numbers(const json_t *array, uint32_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        numbers[i] = (uint32_t)json_integer_value(json_array_get(array, i));
    }
}

static json_t *add_neural_parts(json_t *form, const tg_product_key *key)
{
    pair pairs[TG_COUNT_OF(pair_names)];
    memcpy(pairs, &key->convolution, sizeof pairs);
    for (size_t i = 0; i < TG_COUNT_OF(pairs) && key->convolution.window[0] != 0; i++) {
        form = tg_json_set(form, pair_names[i], write_numbers(pairs[i], TG_COUNT_OF(pairs[i])));
    }
    form = key->trains ? tg_json_set(form, "training", json_true()) : form;
    const uint32_t hidden_count = tg_key_problem(key).hidden_count;
    return hidden_count > 0
               ? tg_json_set(form, "hidden", write_numbers(key->hidden_widths, hidden_count))
               : form;
}

static void read_neural_parts(const json_t *form, tg_product_key *key)
{
    pair pairs[TG_COUNT_OF(pair_names)];
    for (size_t i = 0; i < TG_COUNT_OF(pairs); i++) {
        read_numbers(json_object_get(form, pair_names[i]), pairs[i], TG_COUNT_OF(pairs[i]));
    }
    memcpy(&key->convolution, pairs, sizeof pairs);
    key->trains = json_is_true(json_object_get(form, "training"));
    read_numbers(json_object_get(form, "hidden"), key->hidden_widths,
                 TG_COUNT_OF(key->hidden_widths));
}

/* Format 1 has no other types outside the form, so u4 stands in for a later one there. */
static bool is_in_form(tg_type type)
{
    return type > TG_TYPE_U4;
}

static json_t *write_form(const tg_product_key *key)
{
    if (key->foreign_form[0] != '\0') {
        json_t *form = NULL;
        tg_json_from_text(key->foreign_form, strlen(key->foreign_form), &form, NULL);
        return form;
    }
    json_t *form = add_scaling(json_object(), "a_scaling", &key->a_scaling);
    form = add_scaling(form, "b_scaling", &key->b_scaling);
    if (is_in_form(key->b_type)) {
        form = tg_json_set(form, "b_type", json_string(tg_type_name(key->b_type)));
    }
    if (key->b_offset_type != TG_TYPE_NONE) {
        form = tg_json_set(form, "b_offset_type", json_string(tg_type_name(key->b_offset_type)));
    }
    if (key->group_count > 0) {
        form = tg_json_set(form, "group_count", json_integer(key->group_count));
    }
    form = tg_shortcuts_write(add_neural_parts(form, key), key->shortcuts);
    return key->batch_invariant ? tg_json_set(form, "batch_invariant", json_true()) : form;
}

static tg_scaling read_scaling(const json_t *object)
{
    return (tg_scaling){tg_type_from_name(json_string_value(json_object_get(object, "scale_type"))),
                        tg_type_from_name(json_string_value(json_object_get(object, "zero_type"))),
                        (uint32_t)json_integer_value(json_object_get(object, "lines")),
                        (uint32_t)json_integer_value(json_object_get(object, "depth"))};
}

/* A form is understood if writing what was read gives it back. */
static tg_status read_form(const json_t *form, tg_product_key *key, tg_error *error)
{
    const json_t *flag = json_object_get(form, "batch_invariant");
    key->a_scaling = read_scaling(json_object_get(form, "a_scaling"));
    key->b_scaling = read_scaling(json_object_get(form, "b_scaling"));
    const tg_type b_type = tg_type_from_name(json_string_value(json_object_get(form, "b_type")));
    key->b_type = is_in_form(b_type) && key->b_type == TG_TYPE_U4 ? b_type : key->b_type;
    key->b_offset_type =
        tg_type_from_name(json_string_value(json_object_get(form, "b_offset_type")));
    key->group_count = (uint32_t)json_integer_value(json_object_get(form, "group_count"));
    key->batch_invariant = json_is_true(flag);
    key->shortcuts = tg_shortcuts_read(form);
    read_neural_parts(form, key);
    json_t *understood = write_form(key);
    if (understood == NULL) {
        return TG_FAIL_MEMORY(error, "a tuning");
    }
    const bool is_foreign = !json_equal(understood, form);
    json_decref(understood);
    if (!is_foreign) {
        return TG_OK;
    }
    const size_t room = sizeof key->foreign_form - 1;
    const size_t size = json_dumpb(form, key->foreign_form, room, JSON_COMPACT | JSON_SORT_KEYS);
    if (!json_is_object(form) || size > room) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "form", size, room,
                             "\"form\" must be an object of at most %zu bytes", room);
    }
    return size > 0 ? TG_OK : TG_FAIL_MEMORY(error, "a tuning");
}

json_t *tg_key_write(json_t *object, const tg_product_key *key)
{
    tg_product_key outside = *key;
    outside.b_type = is_in_form(key->b_type) ? TG_TYPE_U4 : key->b_type;
    object = tg_json_write_to(object, fields, &outside);
    json_t *form = write_form(key);
    if (form != NULL && json_object_size(form) == 0) {
        json_decref(form);
        return object;
    }
    return tg_json_set(object, "form", form);
}

tg_status tg_key_read(const json_t *object, tg_product_key *key, tg_error *error)
{
    TG_TRY(tg_json_read(fields, object, "it", key, error));
    const json_t *form = json_object_get(object, "form");
    return form != NULL ? read_form(form, key, error) : TG_OK;
}
