// The values of 4-bit codes that are not integers. Each table stays in the instructions' constants,
// because an array that lanes index differently is a trip to memory.

#include "base/code_tables.h"

const int IQ4_VALUES[TG_TABLE_VALUES] = {TG_IQ4_VALUES};
const float NF4_VALUES[TG_TABLE_VALUES] = {TG_NF4_VALUES};

float e2m1_value(const uint code)
{
    const uint DOUBLED_MAGNITUDES = 0xC8643210u; // A nibble for each.
    const uint SIGN = 8;
    const uint doubled =
        bitfieldExtract(DOUBLED_MAGNITUDES, int(code % SIGN * NIBBLE_BITS), int(NIBBLE_BITS));
    return float(doubled) * (code < SIGN ? 0.5 : -0.5);
}

// Four values as bytes.
int iq4_word(const uint first)
{
    int word = 0;
    [[unroll]] for (uint i = 0; i < WORD_BYTES; i++) {
        word = bitfieldInsert(word, IQ4_VALUES[first + i], int(i * BYTE_BITS), int(BYTE_BITS));
    }
    return word;
}

float iq4_value(const uint code)
{
    const bool is_odd_word = (code & WORD_BYTES) != 0;
    const int lower = is_odd_word ? iq4_word(WORD_BYTES) : iq4_word(0);
    const int upper = is_odd_word ? iq4_word(3 * WORD_BYTES) : iq4_word(2 * WORD_BYTES);
    const int word = code < 2 * WORD_BYTES ? lower : upper;
    return float(bitfieldExtract(word, int(code % WORD_BYTES * BYTE_BITS), int(BYTE_BITS)));
}

// Each bit of the code halves the values that are left.
float nf4_value(const uint code)
{
    float values[TG_TABLE_VALUES] = NF4_VALUES;
    [[unroll]] for (uint bit = NIBBLE_BITS; bit > 0; bit--) {
        const uint left = 1u << (bit - 1);
        [[unroll]] for (uint i = 0; i < TG_TABLE_VALUES / 2; i++) {
            values[i] = (code & left) != 0 ? values[i + left] : values[i];
        }
    }
    return values[0];
}

float table_value(const uint type, const uint code)
{
    return type == TG_TYPE_E2M1  ? e2m1_value(code)
           : type == TG_TYPE_IQ4 ? iq4_value(code)
                                 : nf4_value(code);
}
