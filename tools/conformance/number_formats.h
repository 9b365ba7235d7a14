/* How the reference reads and rounds numbers, with none of the library's code. It is inline because
 * the reference spends most of its time here. */
#ifndef TILEGEMM_CONFORMANCE_NUMBER_FORMATS_H
#define TILEGEMM_CONFORMANCE_NUMBER_FORMATS_H

#include "conformance/storage.h"

#include <float.h>
#include <math.h>
#include <string.h>

static inline double f32_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double f16_from_bits(uint32_t bits)
{
    const uint32_t sign = (bits & 0x8000U) << 16;
    const uint32_t rest = (bits & 0x7FFFU) << 13;
    if ((bits & 0x7C00U) == 0x7C00U) {
        return f32_from_bits(sign | 0x7F800000U | rest);
    }
    return f32_from_bits(sign | rest) * 0x1p112; /* The exponent biases are 127 and 15. */
}

/* e5m2 is the upper byte of an f16. e4m3 has no infinities, and one NaN of each sign. */
static inline double e4m3_from_bits(uint32_t bits)
{
    if ((bits & 0x7FU) == 0x7FU) {
        return NAN;
    }
    return f16_from_bits((bits & 0x80U) << 8 | (bits & 0x7FU) << 7) * 0x1p8; /* Biases: 15 and 7. */
}

static inline double ue4m3_from_bits(uint32_t bits)
{
    return (bits & 0x7FU) == 0x7FU ? 480 : e4m3_from_bits(bits & 0x7FU);
}

/* A sign, two bits of exponent with a bias of 1, and one of fraction. */
static inline double e2m1_from_bits(int bits)
{
    const int exponent = bits >> 1 & 3;
    const double magnitude =
        exponent == 0 ? (bits & 1) / 2.0 : ((2 + (bits & 1)) << exponent) / 4.0;
    return bits & 8 ? -magnitude : magnitude;
}

static inline double iq4_from_bits(int bits)
{
    static const int8_t values[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                    1,    13,   25,  38,  53,  69,  89,  113};
    return values[bits];
}

static inline double nf4_from_bits(int bits)
{
    static const uint32_t singles[] = {0xBF800000, 0xBF3239B1, 0xBF066B30, 0xBECA32A0,
                                       0xBE91A24D, 0xBE3D353F, 0xBDBA7871, 0x00000000,
                                       0x3DA2FAFF, 0x3E24CAE3, 0x3E7C04DD, 0x3EAD033A,
                                       0x3EE1A4B8, 0x3F1007AB, 0x3F3913B3, 0x3F800000};
    return f32_from_bits(singles[bits]);
}

static inline int nibble(const unsigned char *bytes, int64_t index)
{
    const int64_t place = nibble_of(index);
    return bytes[place / 2] >> (place % 2 * 4) & 0xF;
}

static inline double load(tg_type type, const unsigned char *bytes, int64_t index)
{
    uint16_t half;
    int32_t word;
    switch (type) {
    case TG_TYPE_F16: memcpy(&half, bytes + index * 2, 2); return f16_from_bits(half);
    case TG_TYPE_BF16:
        memcpy(&half, bytes + index * 2, 2);
        return f32_from_bits((uint32_t)half << 16);
    case TG_TYPE_F32: memcpy(&word, bytes + index * 4, 4); return f32_from_bits((uint32_t)word);
    case TG_TYPE_S32: memcpy(&word, bytes + index * 4, 4); return word;
    case TG_TYPE_S8: return (int8_t)bytes[index];
    case TG_TYPE_U8: return bytes[index];
    case TG_TYPE_S4: return (nibble(bytes, index) ^ 8) - 8;
    case TG_TYPE_U4: return nibble(bytes, index);
    case TG_TYPE_E4M3: return e4m3_from_bits(bytes[index]);
    case TG_TYPE_E5M2: return f16_from_bits((uint32_t)bytes[index] << 8);
    case TG_TYPE_E2M1: return e2m1_from_bits(nibble(bytes, index));
    case TG_TYPE_IQ4: return iq4_from_bits(nibble(bytes, index));
    case TG_TYPE_NF4: return nf4_from_bits(nibble(bytes, index));
    case TG_TYPE_UE4M3: return ue4m3_from_bits(bytes[index]);
    case TG_TYPE_E8M0: return bytes[index] == 0xFF ? NAN : ldexp(1, bytes[index] - 127);
    default: return NAN;
    }
}

/* Code `at` of a column of `k` that have 5 or 6 bits. */
static inline double load_in_two_planes(tg_type type, const unsigned char *column, int64_t k,
                                        int64_t at)
{
    const int bits = bits_above_nibble(type);
    const int64_t place = place_of_high_bits(type, k, at);
    const int code = nibble(column, at) | (column[place / 8] >> place % 8 & ((1 << bits) - 1)) << 4;
    const int sign = is_signed_integer(type) ? 8 << bits : 0;
    return (code ^ sign) - sign;
}

/* From a line of s8-f16. */
static inline double load_in_two_levels(const unsigned char *line, int64_t depth, int64_t block)
{
    const unsigned char *record = line + place_of_record(depth, block);
    return load(TG_TYPE_F16, record, 0) * load(TG_TYPE_S8, record, place_in_record(depth, block));
}

/* To nearest even, in a binary format with subnormals and infinities. */
static inline double round_to_format(double value, int digits, int max_exponent)
{
    if (value == 0 || !isfinite(value)) {
        return value;
    }
    const int exponent = ilogb(value) > 1 - max_exponent ? ilogb(value) : 1 - max_exponent;
    const double step = ldexp(1, exponent - (digits - 1));
    const double rounded = nearbyint(value / step) * step;
    return ilogb(rounded) > max_exponent ? copysign(INFINITY, value) : rounded;
}

static inline double round_to_type(tg_type type, double value)
{
    if (type == TG_TYPE_F16) {
        return round_to_format(value, 11, 15);
    }
    return round_to_format(value, type == TG_TYPE_BF16 ? 8 : 24, 127);
}

static inline bool is_subnormal(double value)
{
    return value != 0 && fabs(value) < FLT_MIN;
}

static inline double wrap_to_s32(double integer)
{
    return integer - 0x1p32 * floor((integer + 0x1p31) / 0x1p32);
}

#endif
