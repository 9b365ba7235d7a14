#include "files/elements.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { CHUNK = 2048 }; /* Elements widened at a time; few enough to stay in the cache. */

static const element_type types[] = {
    {"f16", "f2", "F16", 2, ELEMENT_FLOAT, TG_TYPE_F16},
    {"bf16", NULL, "BF16", 2, ELEMENT_FLOAT, TG_TYPE_BF16},
    {"f32", "f4", "F32", 4, ELEMENT_FLOAT, TG_TYPE_F32},
    {"f64", "f8", "F64", 8, ELEMENT_FLOAT, TG_TYPE_F64},
    {"e4m3", NULL, "F8_E4M3", 1, ELEMENT_FLOAT, TG_TYPE_E4M3},
    {"e5m2", NULL, "F8_E5M2", 1, ELEMENT_FLOAT, TG_TYPE_E5M2},
    {"e8m0", NULL, "F8_E8M0", 1, ELEMENT_FLOAT, TG_TYPE_E8M0},
    {"s8", "i1", "I8", 1, ELEMENT_SIGNED, TG_TYPE_S8},
    {"s16", "i2", "I16", 2, ELEMENT_SIGNED, TG_TYPE_NONE},
    {"s32", "i4", "I32", 4, ELEMENT_SIGNED, TG_TYPE_S32},
    {"s64", "i8", "I64", 8, ELEMENT_SIGNED, TG_TYPE_NONE},
    {"u8", "u1", "U8", 1, ELEMENT_UNSIGNED, TG_TYPE_U8},
    {"u16", "u2", "U16", 2, ELEMENT_UNSIGNED, TG_TYPE_NONE},
    {"u32", "u4", "U32", 4, ELEMENT_UNSIGNED, TG_TYPE_NONE},
    {"u64", "u8", "U64", 8, ELEMENT_UNSIGNED, TG_TYPE_NONE},
    {"bool", "b1", "BOOL", 1, ELEMENT_BOOL, TG_TYPE_NONE},
};
static const element_type *const types_end = types + (sizeof types / sizeof types[0]);

const element_type *element_type_of(tg_type type)
{
    for (const element_type *row = types; row < types_end; row++) {
        if (type != TG_TYPE_NONE && row->type == type) {
            return row;
        }
    }
    return NULL;
}

const element_type *element_type_named(text name, bool as_npy)
{
    for (const element_type *row = types; row < types_end; row++) {
        const char *spelling = as_npy ? row->npy_name : row->safetensors_name;
        if (spelling != NULL && text_equals(name, spelling)) {
            return row;
        }
    }
    return NULL;
}

/* An element's bits, extended to 64 with the sign of a signed integer. */
static uint64_t load_bits(const element_span *elements, size_t index)
{
    const size_t size = elements->type->size;
    const unsigned char *bytes = elements->bytes + (index * size);
    const bool is_negative = elements->type->kind == ELEMENT_SIGNED &&
                             bytes[elements->is_big_endian ? 0 : size - 1] > INT8_MAX;
    uint64_t bits = is_negative ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++) {
        bits = (bits << 8) | bytes[elements->is_big_endian ? i : size - 1 - i];
    }
    return bits;
}

/* Exact up to 2^53. Beyond that it rounds to odd, so that rounding the result to a narrower type
 * gives what rounding the integer itself would. */
static double widen_integer(element_kind kind, uint64_t bits)
{
    if (kind == ELEMENT_BOOL) {
        return bits != 0;
    }
    const bool is_negative = kind == ELEMENT_SIGNED && bits > INT64_MAX;
    uint64_t magnitude = is_negative ? 0 - bits : bits;
    if (magnitude >> DBL_MANT_DIG != 0) {
        const uint64_t dropped = UINT64_MAX >> DBL_MANT_DIG;
        magnitude = (magnitude | ((magnitude & dropped) + dropped)) & ~dropped;
    }
    return is_negative ? -(double)magnitude : (double)magnitude;
}

double element_at(const element_span *elements, size_t index)
{
    enum { E8M0_BIAS = 127, E8M0_NAN = 0xFF };
    const element_type *type = elements->type;
    const uint64_t bits = load_bits(elements, index);
    if (type->kind != ELEMENT_FLOAT) {
        return widen_integer(type->kind, bits);
    }
    if (type->type == TG_TYPE_E8M0) {
        return bits == E8M0_NAN ? NAN : ldexp(1, (int)bits - E8M0_BIAS);
    }
    double value = 0;
    tg_convert(type->type, &bits, TG_TYPE_F64, &value, 1, NULL); /* Widening cannot fail. */
    return value;
}

/* Widens up to CHUNK elements, starting at `first`, and returns how many. */
static size_t widen_chunk(const element_span *elements, size_t first, double values[CHUNK])
{
    const element_type *type = elements->type;
    const size_t count = elements->count - first < CHUNK ? elements->count - first : CHUNK;
    if (type->type != TG_TYPE_NONE && type->type != TG_TYPE_E8M0 && !elements->is_big_endian) {
        tg_convert(type->type, elements->bytes + (first * type->size), TG_TYPE_F64, values, count,
                   NULL);
    } else {
        for (size_t i = 0; i < count; i++) {
            values[i] = element_at(elements, first + i);
        }
    }
    return count;
}

element_census elements_census(const element_span *elements)
{
    element_census census = {.smallest = INFINITY};
    double values[CHUNK];
    for (size_t first = 0; first < elements->count; first += CHUNK) {
        const size_t count = widen_chunk(elements, first, values);
        for (size_t i = 0; i < count; i++) {
            const double size = fabs(values[i]);
            const double finite = isfinite(size) ? values[i] : 0;
            census.range.least = finite < census.range.least ? finite : census.range.least;
            census.range.most = finite > census.range.most ? finite : census.range.most;
            census.not_finite += isfinite(size) ? 0 : 1;
            census.zeros += size == 0;
            census.smallest = size > 0 && size < census.smallest ? size : census.smallest;
        }
    }
    return census;
}

cli_exit elements_check_whole(const char *name, const element_span *elements, value_range allowed,
                              const char *what)
{
    double values[CHUNK];
    for (size_t first = 0; first < elements->count; first += CHUNK) {
        const size_t count = widen_chunk(elements, first, values);
        for (size_t i = 0; i < count; i++) {
            const double value = values[i];
            if (!(value >= allowed.least && value <= allowed.most) ||
                value != (double)(int64_t)value) {
                return CLI_REFUSE(
                    "%s: element %zu is %.15g, but %s must be whole numbers from %.0f to %.0f",
                    name, first + i, value, what, allowed.least, allowed.most);
            }
        }
    }
    return CLI_SUCCESS;
}

static void count_loss(double value, tg_type type, const void *rounded, conversion_losses *losses)
{
    const double least_e4m3 = 0x1p-9; /* Every float type holds the sizes between these two. */
    const double most_e4m3 = 448;
    const double size = fabs(value);
    if (size == 0 || !isfinite(size) || (size >= least_e4m3 && size <= most_e4m3)) {
        return;
    }
    double result = 0;
    tg_convert(type, rounded, TG_TYPE_F64, &result, 1, NULL);
    losses->overflowed += isfinite(result) ? 0 : 1;
    losses->vanished += result == 0;
    losses->faded += result != 0 && result != value && fabs(result) < FLT_MIN;
}

static size_t first_fraction(const double *values, size_t count)
{
    size_t index = 0;
    while (index < count && values[index] == trunc(values[index])) {
        index++;
    }
    return index;
}

cli_exit elements_convert(const char *name, const element_span *elements, tg_type type, void *to,
                          conversion_losses *losses)
{
    const element_type *target = element_type_of(type);
    const bool is_float = target->kind == ELEMENT_FLOAT;
    *losses = (conversion_losses){0};
    double values[CHUNK];
    for (size_t first = 0; first < elements->count; first += CHUNK) {
        const size_t count = widen_chunk(elements, first, values);
        char *rounded = (char *)to + (first * target->size);
        size_t held = is_float ? count : first_fraction(values, count);
        tg_error error = TG_ERROR_INIT;
        if (tg_convert(TG_TYPE_F64, values, type, rounded, held, &error) != TG_OK) {
            held = (size_t)error.value;
        }
        if (held < count) {
            return CLI_REFUSE("%s: element %zu is %.15g, which %s cannot hold", name, first + held,
                              values[held], target->name);
        }
        for (size_t i = 0; i < count && is_float; i++) {
            count_loss(values[i], type, rounded + (i * target->size), losses);
        }
    }
    return CLI_SUCCESS;
}
