// Dequantisation of packed weights and of fp8, which is exact unless weights are prescaled. Modules
// for fp8 matrices need it only in scaled_results.glsl.

#if defined(DEQUANTISES) || defined(QUANTISES) || defined(INPUT_E4M3) || defined(INPUT_E5M2)
#define HAS_DEQUANTISERS
#endif

#ifndef HAS_DEQUANTISERS
#define is_weights(type) false
#define stored_bits(type) ELEMENT_BITS
#else

const uint NIBBLE_BITS = 4;
const uint LOW_BYTE = 0xFF;
const uint EACH_HALF = 0x00010001; // Times a 16-bit value, puts it in both halves of a word.

bool is_fp8(uint type)
{
    return type == TG_TYPE_E4M3 || type == TG_TYPE_E5M2;
}

bool is_weights(uint type)
{
    return type != TG_TYPE_F16 && type != TG_TYPE_BF16 && !is_fp8(type);
}

uint stored_bits(uint type)
{
    return type == TG_TYPE_S4 || type == TG_TYPE_U4 ? NIBBLE_BITS
           : is_weights(type) || is_fp8(type)       ? BYTE_BITS
                                                    : HALF_BITS;
}

// ---- Weights
//
// GPUs convert integers to floats slowly. Instead, a weight's bits stay where they are and become
// part of the fraction of a float whose exponent makes the lowest of them count 1. Subtracting the
// float's leading bit, along with the zero point, leaves the weight.

// The sign bit of every weight in a word, if they have one. Flipping it makes them unsigned.
uint sign_bits(uint type)
{
    const uint NIBBLE_SIGNS = 0x88888888u;
    const uint BYTE_SIGNS = 0x80808080u;
    return type == TG_TYPE_S4 ? NIBBLE_SIGNS : type == TG_TYPE_S8 ? BYTE_SIGNS : 0;
}

uint weight_mask(uint type)
{
    return (1u << stored_bits(type)) - 1;
}

// What stands for 0 among the weights once they are unsigned. `zero` is the byte of a zero point.
float unsigned_zero(uint type, uint zero)
{
    const uint sign = sign_bits(type) & weight_mask(type);
    return sign != 0 ? float(bitfieldExtract(int(zero), 0, int(BYTE_BITS)) + int(sign))
                     : float(zero);
}

float weight_of(uint type, uint word, uint k, uint zero)
{
    const uint bit =
        stored_bits(type) == BYTE_BITS ? k * BYTE_BITS : k / 2 * NIBBLE_BITS + k % 2 * HALF_BITS;
    const uint half_word = (word ^ sign_bits(type)) >> (bit / HALF_BITS * HALF_BITS);
    const uint lowest = bit % HALF_BITS;
    const uint exponent = (F32_BIAS + F32_FRACTION_BITS - lowest) << F32_FRACTION_BITS;
    return uintBitsToFloat(half_word & (weight_mask(type) << lowest) | exponent) -
           (uintBitsToFloat(exponent) + unsigned_zero(type, zero));
}

// Two adjacent bytes of a word, each at the bottom of a half.
uint spread_bytes(uint word, uint pair)
{
    const uint bytes = word >> (pair * HALF_BITS);
    return (bytes & LOW_BYTE) | (bytes << BYTE_BITS & LOW_BYTE << HALF_BITS);
}

#if defined(HAS_F16_ARITHMETIC)
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

// The same for two weights at once. The order of a word's nibbles is made for this.
uint f16_weight_pair(uint type, uint word, uint pair, uint zero)
{
    const bool are_bytes = stored_bits(type) == BYTE_BITS;
    const uint flipped = word ^ sign_bits(type);
    const uint halves = are_bytes ? spread_bytes(flipped, pair) : flipped >> (pair / 2 * BYTE_BITS);
    const uint lowest = are_bytes ? 0 : pair % 2 * NIBBLE_BITS;
    const uint exponents =
        ((F16_BIAS + F16_FRACTION_BITS - lowest) << F16_FRACTION_BITS) * EACH_HALF;
    return packFloat2x16(
        unpackFloat2x16(halves & (weight_mask(type) << lowest) * EACH_HALF | exponents) -
        (unpackFloat2x16(exponents) + float16_t(unsigned_zero(type, zero))));
}
#endif

// ---- fp8

// An e5m2 is the top half of an f16.
uint e5m2_pair(uint word, uint pair)
{
    return spread_bytes(word, pair) << BYTE_BITS;
}

const uint HALF_SIGNS = 0x8000 * EACH_HALF;
const float LEAST_NORMAL_E4M3 = 1.0 / 64;

// The magnitudes of two e4m3 as f16, read as if none were subnormal. Their NaN is the one magnitude
// that carries out of the exponent when 1 is added.
uint rebiased_e4m3(uint bytes)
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

float e4m3_value(uint word, uint index)
{
    const uint bytes = e5m2_pair(word, index / 2);
    const float magnitude = with_subnormals(unpackHalf2x16(rebiased_e4m3(bytes))[index % 2], float);
    const uint sign = (index % 2 == 0 ? bytes << HALF_BITS : bytes) & F32_SIGN;
    return uintBitsToFloat(floatBitsToUint(magnitude) | sign);
}

// ---- Either

// Element `index` of a stored word.
float dequantised_value(uint type, uint word, uint index, uint zero)
{
    if (is_weights(type)) {
        return weight_of(type, word, index, zero);
    }
    return type == TG_TYPE_E4M3 ? e4m3_value(word, index)
                                : unpackHalf2x16(e5m2_pair(word, index / 2))[index % 2];
}

// Elements 2 * `pair` and the next, as a word of the type that is multiplied. Nothing is rounded.
uint dequantised_pair(uint type, uint word, uint pair, uint zero)
{
    if (type == TG_TYPE_E5M2) {
        return e5m2_pair(word, pair);
    }
#ifdef HAS_F16_ARITHMETIC
    if (is_weights(type)) {
        return f16_weight_pair(type, word, pair, zero);
    }
    const uint bytes = e5m2_pair(word, pair);
    return packFloat2x16(with_subnormals(unpackFloat2x16(rebiased_e4m3(bytes)), f16vec2)) |
           (bytes & HALF_SIGNS);
#else
    const vec2 values = vec2(dequantised_value(type, word, 2 * pair, zero),
                             dequantised_value(type, word, 2 * pair + 1, zero));
#ifdef INPUT_BF16
    return floatBitsToUint(values.x) >> HALF_BITS | floatBitsToUint(values.y);
#else
    return packHalf2x16(values);
#endif
#endif
}

// The same for weights, times a scale of that type, and rounded to it. `precise` stops a compiler
// from scaling before it has subtracted the leading bit.
uint prescaled_pair(uint type, uint word, uint pair, uint zero, uint scale)
{
#ifdef HAS_F16_ARITHMETIC
    precise const f16vec2 weights =
        unpackFloat2x16(f16_weight_pair(type, word, pair, zero)) * unpackFloat2x16(scale).x;
    return packFloat2x16(weights);
#else
    precise const vec2 weights =
        vec2(weight_of(type, word, 2 * pair, zero), weight_of(type, word, 2 * pair + 1, zero)) *
        decode(A_TYPE, scale);
    return encode(A_TYPE, weights.x) | encode(A_TYPE, weights.y) << HALF_BITS;
#endif
}

#endif

bool is_dequantised(uint type)
{
    return stored_bits(type) < ELEMENT_BITS;
}

// Word `index` of those that a stored vector makes in the type that is multiplied. `zero` and
// `scale` are the bits of its block's; the scale counts only if PRESCALES.
uint multiplied_word(uint type, uvec4 vector, uint index, uint zero, uint scale)
{
#ifdef DEQUANTISES
    if (is_dequantised(type)) {
        const uint pairs = ELEMENT_BITS / stored_bits(type); // In a stored word.
        return PRESCALES ? prescaled_pair(type, vector[index / pairs], index % pairs, zero, scale)
                         : dequantised_pair(type, vector[index / pairs], index % pairs, zero);
    }
#endif
    return vector[index];
}
