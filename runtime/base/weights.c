/* The packed layout of weights. Within a word, a mask of 0x000F000F picks out two values that are
 * adjacent along K, which is how every kernel turns nibbles into pairs of 16-bit floats. */
#include "base/arithmetic.h"
#include "base/error.h"
#include "base/types.h"

#include <string.h>

enum { NIBBLE_BITS = 4, NIBBLE_MASK = 0xF, WORD_NIBBLES = 8, S4_BIAS = 8 };

static tg_status check_shape(tg_type type, int64_t k, int64_t n, tg_error *error)
{
    if (!tg_type_is_integer(type) || type == TG_TYPE_S32) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "type", type, 0,
                             "the type of weights must be s8, u8, s4 or u4");
    }
    TG_TRY(tg_check_range("k", k, 0, TG_MAX_SIZE, error));
    return tg_check_range("n", n, 0, TG_MAX_SIZE, error);
}

uint64_t tg_weights_size(tg_type type, int64_t k, int64_t n)
{
    if (check_shape(type, k, n, NULL) != TG_OK) {
        return 0;
    }
    return tg_divide_up((uint64_t)k, tg_weights_per_vector(type)) * TG_FAST_ALIGNMENT * (uint64_t)n;
}

static tg_status check_nibbles(tg_type type, const uint8_t *values, size_t count, tg_error *error)
{
    const int least = type == TG_TYPE_S4 ? -S4_BIAS : 0;
    for (size_t i = 0; i < count; i++) {
        if ((uint8_t)(values[i] - least) > NIBBLE_MASK) {
            return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "values", i, 0,
                                 "element %zu is %d, but %s holds %d to %d", i,
                                 type == TG_TYPE_S4 ? (int8_t)values[i] : values[i],
                                 tg_type_name(type), least, least + NIBBLE_MASK);
        }
    }
    return TG_OK;
}

/* Into a column that starts as zeros. */
static void put_nibble(uint8_t *column, size_t k, uint8_t value)
{
    const size_t in_word = k % WORD_NIBBLES;
    const size_t nibble = k - in_word + (in_word / 2) + (in_word % 2 * (WORD_NIBBLES / 2));
    column[nibble / 2] |= (uint8_t)((value & NIBBLE_MASK) << (nibble % 2 * NIBBLE_BITS));
}

tg_status tg_weights_pack(tg_type type, int64_t k, int64_t n, tg_layout values_layout,
                          const void *values, void *packed, tg_error *error)
{
    TG_TRY(check_shape(type, k, n, error));
    TG_TRY(tg_check_range("values_layout", values_layout, 0, TG_COLUMN_MAJOR, error));
    if (k == 0 || n == 0) {
        return TG_OK;
    }
    TG_REQUIRE(values, error);
    TG_REQUIRE(packed, error);
    const bool nibbles = tg_type_bits(type) == NIBBLE_BITS;
    if (nibbles) {
        TG_TRY(check_nibbles(type, values, (size_t)(k * n), error));
    }
    const size_t column_bytes = tg_weights_size(type, k, 1);
    const size_t k_step = values_layout == TG_ROW_MAJOR ? (size_t)n : 1;
    const size_t n_step = values_layout == TG_ROW_MAJOR ? 1 : (size_t)k;
    for (size_t j = 0; j < (size_t)n; j++) {
        const uint8_t *from = (const uint8_t *)values + (j * n_step);
        uint8_t *column = memset((uint8_t *)packed + (j * column_bytes), 0, column_bytes);
        for (size_t i = 0; i < (size_t)k; i++) {
            if (nibbles) {
                put_nibble(column, i, from[i * k_step]);
            } else {
                column[i] = from[i * k_step];
            }
        }
    }
    return TG_OK;
}
