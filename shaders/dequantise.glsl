// Dequantisation of packed weights and of narrower floats, which is exact unless weights are
// prescaled. Modules for fp8 matrices need it only in scaled_results.glsl.

// What a run of weights needs besides its codes.
struct Decoding {
    // The byte of a zero point. Codes of 5 and 6 bits have none, and have their word of high bits
    // here, shifted so that the run's are the lowest of each half.
    uint extra;
    uint scale, offset; // As load_scale gives them. Only if PRESCALES are they part of a value.
};
const Decoding AS_STORED = Decoding(0, 0, 0);

uint high_bits(const uint type)
{
    return type == TG_TYPE_S5 || type == TG_TYPE_U5   ? 1
           : type == TG_TYPE_S6 || type == TG_TYPE_U6 ? 2
                                                      : 0;
}

#if (defined(DEQUANTISES) && !defined(NETWORK)) || defined(QUANTISES) || defined(INPUT_E4M3) ||    \
    defined(INPUT_E5M2)
#define HAS_DEQUANTISERS
#endif

#ifndef HAS_DEQUANTISERS
#define is_weights(type) false
#ifdef DEQUANTISES // A network's 16-bit floats. Each copy of the rest would only slow compilers.
#define stored_bits(type) ((type) == TG_TYPE_F32 ? WORD_BITS : HALF_BITS)
#define word_elements(type) (WORD_BITS / stored_bits(type))
#define decoded_value(type, word, index, how) decode(type, (word) >> ((index) % 2 * HALF_BITS))
#else
#define stored_bits(type) ELEMENT_BITS
#endif
#else

const uint NIBBLE_BITS = 4;
const uint LOW_BYTE = 0xFF;
const uint EACH_HALF = 0x00010001; // Times a 16-bit value, puts it in both halves of a word.

// Sets of types. A pipeline asks about these hundreds of times, so asking takes no call or branch.
const uint FP8_TYPES = 1u << TG_TYPE_E4M3 | 1u << TG_TYPE_E5M2;
const uint TABLE_TYPES = 1u << TG_TYPE_E2M1 | 1u << TG_TYPE_IQ4 | 1u << TG_TYPE_NF4;
const uint NIBBLE_TYPES = (2u << TG_TYPE_NF4) - (1u << TG_TYPE_S4); // And all between those.
const uint WEIGHT_TYPES = NIBBLE_TYPES | 1u << TG_TYPE_S8 | 1u << TG_TYPE_U8;
#define is_among(types, type) (((types) >> (type) & 1) != 0)
#define is_fp8(type) is_among(FP8_TYPES, type)
#define has_table(type) is_among(TABLE_TYPES, type)
#define has_nibbles(type) is_among(NIBBLE_TYPES, type)
#define is_weights(type) is_among(WEIGHT_TYPES, type)

// Not counting high bits.
uint stored_bits(const uint type)
{
    const uint of_code = has_nibbles(type) ? NIBBLE_BITS : BYTE_BITS;
    const uint of_float = type == TG_TYPE_F32 ? WORD_BITS : HALF_BITS;
    return is_among(WEIGHT_TYPES | FP8_TYPES, type) ? of_code : of_float;
}

uint word_elements(const uint type)
{
    return WORD_BITS / stored_bits(type);
}

#include "tables.glsl"

// ---- Integer weights
//
// GPUs convert integers to floats slowly. Instead, a weight's bits stay where they are and become
// part of the fraction of a float whose exponent makes the lowest of them count 1. Subtracting the
// float's leading bit, along with the zero point, leaves the weight.

// The sign bit of every weight in a word, if it is there. Flipping it makes them unsigned.
uint sign_bits(const uint type)
{
    const uint NIBBLE_SIGNS = 0x88888888u;
    const uint BYTE_SIGNS = 0x80808080u;
    return type == TG_TYPE_S4 ? NIBBLE_SIGNS : type == TG_TYPE_S8 ? BYTE_SIGNS : 0;
}

uint weight_mask(const uint type)
{
    return (1u << stored_bits(type)) - 1;
}

uint unsigned_high_bits(const uint type, const uint extra)
{
    const uint EVERY_SECOND_BIT = 0xAAAAAAAAu;
    return extra ^ (type == TG_TYPE_S5 ? ~0u : type == TG_TYPE_S6 ? EVERY_SECOND_BIT : 0);
}

// The bits under `mask` from bit `from` up, at bit `to`. It takes one shift.
uint moved_bits(const uint word, const uint from, const uint to, const uint mask)
{
    return (from > to ? word >> (from - to) : word << (to - from)) & mask << to;
}

uint high_mask(const uint type)
{
    return (1u << high_bits(type)) - 1;
}

// What stands for 0 among the weights once they are unsigned.
float unsigned_zero(const uint type, const uint extra)
{
    if (high_bits(type) != 0) {
        const bool is_signed = type == TG_TYPE_S5 || type == TG_TYPE_S6;
        return is_signed ? float(1u << (NIBBLE_BITS + high_bits(type) - 1)) : 0.0;
    }
    const uint sign = sign_bits(type) & weight_mask(type);
    return sign != 0 ? float(bitfieldExtract(int(extra), 0, int(BYTE_BITS)) + int(sign))
                     : float(extra);
}

// Weight `k` of a run, which is in that word of it.
float weight_of(const uint type, const uint word, const uint k, const uint extra)
{
    const uint place = k % word_elements(type);
    const uint bit = stored_bits(type) == BYTE_BITS
                         ? place * BYTE_BITS
                         : place / 2 * NIBBLE_BITS + place % 2 * HALF_BITS;
    if (has_table(B_TYPE) && has_table(type)) {
        return table_value(type, word >> bit & weight_mask(type));
    }
    const uint half_word = (word ^ sign_bits(type)) >> (bit / HALF_BITS * HALF_BITS);
    const uint lowest = bit % HALF_BITS;
    const uint exponent = (F32_BIAS + F32_FRACTION_BITS - lowest) << F32_FRACTION_BITS;
    const uint high =
        moved_bits(unsigned_high_bits(type, extra), k / 2 * high_bits(type) + k % 2 * HALF_BITS,
                   lowest + NIBBLE_BITS, high_mask(type));
    return uintBitsToFloat(half_word & (weight_mask(type) << lowest) | high | exponent) -
           (uintBitsToFloat(exponent) + unsigned_zero(type, extra));
}

// Two adjacent bytes of a word, each at the bottom of a half.
uint spread_bytes(const uint word, const uint pair)
{
    const uint bytes = word >> (pair * HALF_BITS);
    return (bytes & LOW_BYTE) | (bytes << BYTE_BITS & LOW_BYTE << HALF_BITS);
}

// The same way to the run's `pair`th two weights at once, as f16. The order of a word's nibbles is
// made for this. Gives those f16, and two of their leading bit.
uvec2 based_pair(const uint type, const uint word, const uint pair, const uint extra)
{
    const bool are_bytes = stored_bits(type) == BYTE_BITS;
    const uint place = pair % (word_elements(type) / 2);
    const uint flipped = word ^ sign_bits(type);
    const uint halves =
        are_bytes ? spread_bytes(flipped, place) : flipped >> (place / 2 * BYTE_BITS);
    const uint lowest = are_bytes ? 0 : place % 2 * NIBBLE_BITS;
    const uint exponents =
        ((F16_BIAS + F16_FRACTION_BITS - lowest) << F16_FRACTION_BITS) * EACH_HALF;
    const uint high = moved_bits(unsigned_high_bits(type, extra), pair * high_bits(type),
                                 lowest + NIBBLE_BITS, high_mask(type) * EACH_HALF);
    return uvec2(halves & (weight_mask(type) << lowest) * EACH_HALF | (high | exponents),
                 exponents);
}

#if defined(HAS_F16_ARITHMETIC)
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

uint f16_weight_pair(const uint type, const uint word, const uint pair, const uint extra)
{
    const uvec2 based = based_pair(type, word, pair, extra);
    return packFloat2x16(unpackFloat2x16(based.x) -
                         (unpackFloat2x16(based.y) + float16_t(unsigned_zero(type, extra))));
}
#endif

// On a GPU, which widens an f16 or converts a byte as part of another instruction, or in one.
float weight_on_gpu(const uint type, const uint word, const uint k, const uint extra)
{
    if (high_bits(type) != 0) {
        const uvec2 based = based_pair(type, word, k / 2, extra);
        return unpackHalf2x16(based.x)[k % 2] -
               (unpackHalf2x16(based.y).x + unsigned_zero(type, extra));
    }
    if (type == TG_TYPE_U4 && !B_HAS_ZEROS) {
        const uint LOW_NIBBLES = 0x0F0F0F0F;
        const uint bytes = word >> (k / 2 % 2 * NIBBLE_BITS) & LOW_NIBBLES;
        return float(bytes >> ((k / 4 % 2 + k % 2 * 2) * BYTE_BITS) & LOW_BYTE);
    }
    return weight_of(type, word, k, extra);
}

// ---- fp8

// An e5m2 is the top half of an f16.
uint e5m2_pair(const uint word, const uint pair)
{
    return spread_bytes(word, pair) << BYTE_BITS;
}

const uint HALF_SIGNS = 0x8000 * EACH_HALF;
const float LEAST_NORMAL_E4M3 = 1.0 / 64;

// The magnitudes of two e4m3 as f16, read as if none were subnormal. Their NaN is the one magnitude
// that carries out of the exponent when 1 is added.
uint rebiased_e4m3(const uint bytes)
{
    const uint E4M3_BIAS = 7;
    const uint REBIAS = ((F16_BIAS - E4M3_BIAS) << F16_FRACTION_BITS) * EACH_HALF;
    const uint LOWEST_BITS = 0x0080 * EACH_HALF;
    const uint CARRIES = 0x4000 * EACH_HALF;

    const uint magnitudes = (bytes & ~HALF_SIGNS) >> 1;
    return (magnitudes + REBIAS) | ((magnitudes + LOWEST_BITS) & CARRIES) >> 1;
}

// Doubling such a value and taking away the leading bit corrects a subnormal, and makes no other
// one smaller. No f16 on the way is subnormal, so it is no matter if the device flushes those.
#define with_subnormals(x, Type) min(x, (x) * Type(2) - Type(LEAST_NORMAL_E4M3))

float e4m3_value(const uint word, const uint index)
{
    const uint bytes = e5m2_pair(word, index / 2);
    const float magnitude = with_subnormals(unpackHalf2x16(rebiased_e4m3(bytes))[index % 2], float);
    const uint sign = (index % 2 == 0 ? bytes << HALF_BITS : bytes) & F32_SIGN;
    return uintBitsToFloat(floatBitsToUint(magnitude) | sign);
}

// ---- Any type

// Element `index` of a run, which is in that word of it.
float dequantised_value(const uint type, const uint word, const uint index, const uint extra)
{
    const uint place = index % word_elements(type);
    if (is_weights(type)) {
        return weight_of(type, word, index, extra);
    }
    if (is_fp8(type)) {
        return type == TG_TYPE_E4M3 ? e4m3_value(word, place)
                                    : unpackHalf2x16(e5m2_pair(word, place / 2))[place % 2];
    }
    return decode(type, word >> (place * HALF_BITS));
}

// The same with its scale and offset, rounded once to f32. `precise` stops a compiler from scaling
// before it has subtracted the leading bit.
float decoded_value(const uint type, const uint word, const uint index, const Decoding how)
{
#ifdef DECODES_TO_F32
    const float value = has_nibbles(type) && !GATHERS_LONG_WORDS
                            ? weight_on_gpu(type, word, index, how.extra)
                            : dequantised_value(type, word, index, how.extra);
#else
    const float value = dequantised_value(type, word, index, how.extra);
#endif
    if (!PRESCALES || stored_bits(type) > BYTE_BITS) {
        return value;
    }
    const float scale = decode_scale(B_SCALE_TYPE, how.scale);
    precise const float decoded = B_OFFSET_TYPE != TG_TYPE_NONE
                                      ? fma(value, scale, decode_scale(B_OFFSET_TYPE, how.offset))
                                      : value * scale;
    return decoded;
}

// Elements 2 * `pair` and the next, as a word of the type that is multiplied. Nothing is rounded.
uint dequantised_pair(const uint type, const uint word, const uint pair, const uint extra)
{
#ifndef INPUT_BF16
    if (type == TG_TYPE_E5M2) {
        return e5m2_pair(word, pair % 2);
    }
#endif
#ifdef HAS_F16_ARITHMETIC
    if (type == TG_TYPE_E4M3) {
        const uint bytes = e5m2_pair(word, pair % 2);
        return packFloat2x16(with_subnormals(unpackFloat2x16(rebiased_e4m3(bytes)), f16vec2)) |
               (bytes & HALF_SIGNS);
    }
    if (!has_table(type)) {
        return f16_weight_pair(type, word, pair, extra);
    }
#endif
    const vec2 values = vec2(dequantised_value(type, word, 2 * pair, extra),
                             dequantised_value(type, word, 2 * pair + 1, extra));
#ifdef INPUT_BF16
    return floatBitsToUint(values.x) >> HALF_BITS | floatBitsToUint(values.y) & ~LOW_HALF;
#else
    return packHalf2x16(values);
#endif
}

// The same for weights, times a scale of that type, and rounded to it.
uint prescaled_pair(const uint type, const uint word, const uint pair, const Decoding how)
{
#ifdef HAS_F16_ARITHMETIC
    precise const f16vec2 weights = unpackFloat2x16(f16_weight_pair(type, word, pair, how.extra)) *
                                    unpackFloat2x16(how.scale).x;
    return packFloat2x16(weights);
#else
    precise const vec2 weights = vec2(weight_of(type, word, 2 * pair, how.extra),
                                      weight_of(type, word, 2 * pair + 1, how.extra)) *
                                 decode(A_TYPE, how.scale);
    return encode(A_TYPE, weights.x) | encode(A_TYPE, weights.y) << HALF_BITS;
#endif
}

#endif

bool is_dequantised(const uint type)
{
    return stored_bits(type) < ELEMENT_BITS;
}

// Word `index` of those that a stored vector makes in the type that is multiplied.
uint multiplied_word(const uint type, const uvec4 vector, const uint index, const Decoding how)
{
#ifdef DEQUANTISES
    if (is_dequantised(type)) {
        const uint word = vector[index / (ELEMENT_BITS / stored_bits(type))];
#ifdef INPUT_F32
        return floatBitsToUint(decoded_value(type, word, index, how));
#else
        return PRESCALES ? prescaled_pair(type, word, index, how)
                         : dequantised_pair(type, word, index, how.extra);
#endif
    }
#endif
    return vector[index];
}
