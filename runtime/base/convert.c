/* Host conversions. Every format fits a double exactly, so going through one rounds only once. The
 * rounding is done in integers and does not depend on the caller's floating-point mode. */
#include "base/error.h"
#include "base/types.h"

#include <math.h>
#include <string.h>

enum { F64_FRACTION_BITS = 52, F64_BIAS = 1023, F64_SIGN_SHIFT = 63 };

/* The bits of one element, of any format. */
typedef union element {
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    double f64;
} element;

static uint64_t low_bits(uint32_t count)
{
    return (UINT64_C(1) << count) - 1;
}

static int exponent_bias(const tg_type_traits *format)
{
    return (int)low_bits(format->bits - format->fraction_bits - 2);
}

/* The smallest magnitude that is not finite: infinity, or NaN in a format that has no infinity. */
static uint64_t first_non_finite(const tg_type_traits *format)
{
    const uint64_t all_ones = low_bits(format->bits - 1);
    return format->has_infinity ? all_ones & ~low_bits(format->fraction_bits) : all_ones;
}

static double decode_float(const tg_type_traits *format, uint64_t bits)
{
    const uint64_t magnitude = bits & low_bits(format->bits - 1);
    double value = NAN;
    if (magnitude < first_non_finite(format)) {
        const int exponent = (int)(magnitude >> format->fraction_bits);
        const uint64_t implicit_one = (uint64_t)(exponent != 0) << format->fraction_bits;
        const uint64_t significand = (magnitude & low_bits(format->fraction_bits)) | implicit_one;
        const int scale =
            (exponent != 0 ? exponent : 1) - exponent_bias(format) - (int)format->fraction_bits;
        value = (double)significand *
                (element){.u64 = (uint64_t)(scale + F64_BIAS) << F64_FRACTION_BITS}.f64;
    } else if (format->has_infinity && magnitude == first_non_finite(format)) {
        value = INFINITY;
    }
    return magnitude == bits ? value : -value;
}

static uint64_t shift_right_to_nearest_even(uint64_t value, uint32_t shift)
{
    if (shift > F64_FRACTION_BITS + 1) {
        return 0;
    }
    return (value + low_bits(shift - 1) + ((value >> shift) & 1)) >> shift;
}

static uint64_t encode_float(const tg_type_traits *format, double value)
{
    const uint64_t bits = (element){.f64 = value}.u64;
    const uint64_t sign = (bits >> F64_SIGN_SHIFT) << (format->bits - 1);
    const uint64_t non_finite = first_non_finite(format);
    if (isnan(value)) {
        return sign | non_finite | (UINT64_C(1) << (format->fraction_bits - 1));
    }
    const int exponent = (int)((bits & low_bits(F64_SIGN_SHIFT)) >> F64_FRACTION_BITS) - F64_BIAS +
                         exponent_bias(format);
    const uint64_t significand =
        (bits & low_bits(F64_FRACTION_BITS)) | (UINT64_C(1) << F64_FRACTION_BITS);
    const uint32_t subnormal_shift = exponent < 1 ? (uint32_t)(1 - exponent) : 0;
    const uint64_t rounded = shift_right_to_nearest_even(
        significand, F64_FRACTION_BITS - format->fraction_bits + subnormal_shift);
    /* The implicit one, and any carry out of the rounding, add themselves to the exponent. */
    const uint64_t magnitude =
        rounded + (exponent < 1 ? 0 : (uint64_t)(exponent - 1) << format->fraction_bits);
    return sign | (magnitude < non_finite ? magnitude : non_finite);
}

static double decode(const tg_type_traits *format, uint64_t bits)
{
    if (format->fraction_bits == F64_FRACTION_BITS) {
        return (element){.u64 = bits}.f64;
    }
    if (format->fraction_bits != 0) {
        return decode_float(format, bits);
    }
    const bool negative = format->is_signed && bits > low_bits(format->bits - 1);
    return (double)((int64_t)bits - (negative ? INT64_C(1) << format->bits : 0));
}

/* False when an integer format cannot hold the value. */
static bool encode(const tg_type_traits *format, double value, uint64_t *bits)
{
    if (format->fraction_bits != 0) {
        *bits = format->fraction_bits == F64_FRACTION_BITS ? (element){.f64 = value}.u64
                                                           : encode_float(format, value);
        return true;
    }
    const double whole = value - remainder(value, 1.0); /* Exact, and ties go to even. */
    const double most = (double)low_bits(format->bits - format->is_signed);
    if (isnan(whole) || whole > most || whole < (format->is_signed ? -most - 1 : 0)) {
        return false;
    }
    *bits = (uint64_t)(int64_t)whole;
    return true;
}

static uint64_t load(const unsigned char *from, uint32_t bits)
{
    element value = {0};
    switch (bits) {
    case 8: return *from;
    case 16: memcpy(&value, from, sizeof value.u16); return value.u16;
    case 32: memcpy(&value, from, sizeof value.u32); return value.u32;
    default: memcpy(&value, from, sizeof value.u64); return value.u64;
    }
}

static void store(unsigned char *to, uint32_t bits, uint64_t value)
{
    switch (bits) {
    case 8: *to = (uint8_t)value; break;
    case 16: memcpy(to, &(uint16_t){(uint16_t)value}, sizeof(uint16_t)); break;
    case 32: memcpy(to, &(uint32_t){(uint32_t)value}, sizeof(uint32_t)); break;
    default: memcpy(to, &value, sizeof value); break;
    }
}

static tg_status check_type(const char *field, tg_type type, tg_error *error)
{
    if (tg_type_bits(type) == 0) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, field, type, 0,
                             "%s is %u, which is no number format", field, type);
    }
    if (type > TG_TYPE_F64) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, field, type, 0,
                             "%s is %s, which only tg_weights_pack makes", field,
                             tg_type_name(type));
    }
    return TG_OK;
}

tg_status tg_convert(tg_type from_type, const void *from, tg_type to_type, void *to, size_t count,
                     tg_error *error)
{
    TG_TRY(check_type("from_type", from_type, error));
    TG_TRY(check_type("to_type", to_type, error));
    if (count == 0) {
        return TG_OK;
    }
    TG_REQUIRE(from, error);
    TG_REQUIRE(to, error);
    const size_t from_bytes = tg_type_bytes(from_type);
    const size_t to_bytes = tg_type_bytes(to_type);
    if (from_type == to_type) {
        memcpy(to, from, count * from_bytes);
        return TG_OK;
    }
    const tg_type_traits source = *tg_traits_of(from_type);
    const tg_type_traits target = *tg_traits_of(to_type);
    for (size_t i = 0; i < count; i++) {
        const double value =
            decode(&source, load((const unsigned char *)from + (i * from_bytes), source.bits));
        uint64_t bits = 0;
        if (!encode(&target, value, &bits)) {
            return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "from", i, 0,
                                 "element %zu is %g, which %s cannot hold", i, value, target.name);
        }
        store((unsigned char *)to + (i * to_bytes), target.bits, bits);
    }
    return TG_OK;
}
