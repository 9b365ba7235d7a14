/* The packed layout of weights. Within a word, one mask picks out two values that are adjacent
 * along K, one in each half, which is how every kernel turns codes into pairs of 16-bit floats. */
#include "base/arithmetic.h"
#include "base/error.h"
#include "base/types.h"

#include <limits.h>
#include <string.h>

enum { HALF_BITS = 16, WORD_BITS = 32 };

static tg_status check_shape(tg_type type, int64_t k, int64_t n, tg_error *error)
{
    if (!tg_type_is_code(type)) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "type", type, 0,
                             "the type of weights must be s8, u8, s4 or u4, or a code such as u5");
    }
    TG_TRY(tg_check_range("k", k, 0, TG_MAX_SIZE, error));
    return tg_check_range("n", n, 0, TG_MAX_SIZE, error);
}

uint64_t tg_weights_width(tg_type type, uint64_t k)
{
    const uint32_t vector = tg_weights_per_vector(type);
    const uint64_t high_nibbles = tg_divide_up(k * tg_high_bits(type), TG_NIBBLE_BITS);
    return tg_round_up(k, vector) + tg_round_up(high_nibbles, vector);
}

uint64_t tg_weights_size(tg_type type, int64_t k, int64_t n)
{
    if (check_shape(type, k, n, NULL) != TG_OK) {
        return 0;
    }
    return tg_weights_width(type, (uint64_t)k) * tg_strided_bits(type) / CHAR_BIT * (uint64_t)n;
}

static tg_status check_codes(tg_type type, const uint8_t *values, size_t count, tg_error *error)
{
    const tg_type_traits *traits = tg_traits_of(type);
    const int codes = 1 << traits->bits;
    const int least = traits->is_signed ? -codes / 2 : 0;
    for (size_t i = 0; traits->bits < CHAR_BIT && i < count; i++) {
        if ((uint8_t)(values[i] - least) >= codes) {
            return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "values", i, 0,
                                 "element %zu is %d, but %s holds %d to %d", i,
                                 traits->is_signed ? (int8_t)values[i] : values[i], traits->name,
                                 least, least + codes - 1);
        }
    }
    return TG_OK;
}

/* A column's codes, before they are packed. */
typedef struct column {
    const uint8_t *first;
    size_t length, step;
} column;

/* Packs `bits` bits of each code, from bit `lowest` up, into words. */
static void pack_plane(column from, uint32_t lowest, uint32_t bits, uint8_t *to)
{
    const uint32_t word_codes = WORD_BITS / bits;
    for (size_t first = 0; first < from.length; first += word_codes) {
        const uint32_t count = (uint32_t)TG_MIN(word_codes, from.length - first);
        uint32_t word = 0;
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t code = from.first[(first + i) * from.step];
            word |= (code >> lowest & ((1U << bits) - 1)) << ((i / 2 * bits) + (i % 2 * HALF_BITS));
        }
        memcpy(to, &word, sizeof word);
        to += sizeof word;
    }
}

static void pack_column(tg_type type, column from, uint8_t *to)
{
    if (tg_type_bits(type) == CHAR_BIT) {
        for (size_t i = 0; i < from.length; i++) {
            to[i] = from.first[i * from.step];
        }
        return;
    }
    pack_plane(from, 0, TG_NIBBLE_BITS, to);
    if (tg_high_bits(type) > 0) {
        pack_plane(from, TG_NIBBLE_BITS, tg_high_bits(type),
                   to + tg_weights_size(TG_TYPE_U4, (int64_t)from.length, 1));
    }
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
    TG_TRY(check_codes(type, values, (size_t)(k * n), error));
    const size_t column_bytes = tg_weights_size(type, k, 1);
    const size_t k_step = values_layout == TG_ROW_MAJOR ? (size_t)n : 1;
    const size_t n_step = values_layout == TG_ROW_MAJOR ? 1 : (size_t)k;
    for (size_t j = 0; j < (size_t)n; j++) {
        pack_column(type, (column){(const uint8_t *)values + (j * n_step), (size_t)k, k_step},
                    memset((uint8_t *)packed + (j * column_bytes), 0, column_bytes));
    }
    return TG_OK;
}
