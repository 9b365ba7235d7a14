/* What tells one product from another in a tuning: its sizes, types, layouts and form, but not its
 * usual epilogue or a promise of constant weights, which change no kernel's rank. A key may
 * describe a product that this version cannot run, since a later one may have written it. */
#ifndef TG_PRODUCT_KEY_H
#define TG_PRODUCT_KEY_H

#include "product/product.h"

#include <jansson.h>

enum { TG_FORM_SIZE = 400 };

/* It has no padding, and its text is padded with zeros. */
typedef struct tg_product_key {
    uint32_t m, n, k, batch_count;
    tg_type a_type, b_type, d_type;
    tg_layout a_layout, b_layout;

    /* The form: the part that JSON leaves out where it is zero, and that may grow. */
    tg_scaling a_scaling, b_scaling;
    tg_type b_offset_type;
    uint32_t group_count, batch_invariant, shortcuts;
    uint32_t trains; /* It has any of TG_TRAINING_STEPS. */
    tg_convolution convolution;
    uint32_t hidden_widths[TG_MAX_LAYERS - 1]; /* Then zeros. */
    char foreign_form[TG_FORM_SIZE]; /* The JSON of one that is not understood here, or "". */
} tg_product_key;

/* Of the product at its max_m and max_batch_count. */
tg_product_key tg_key_of(const tg_product *product);

/* The reverse, with no workspace limit. It comes from outside, so it has yet to be lowered. */
tg_problem tg_key_problem(const tg_product_key *key);

/* An order for sorting, in which 0 means equal. */
int tg_keys_compare(const tg_product_key *a, const tg_product_key *b);

/* Whether two products are the same in everything, epilogue and ranges too. */
bool tg_products_equal(const tg_product *a, const tg_product *b);

/* Adds the key's members to a JSON object, as tg_json_set adds one. */
json_t *tg_key_write(json_t *object, const tg_product_key *key);

/* Into a key that starts as zeros. */
tg_status tg_key_read(const json_t *object, tg_product_key *key, tg_error *error);

#endif
