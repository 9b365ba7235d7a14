// Stages an f16 A and packed weights as signed bytes, for integer dot products. Each block of a row
// of A is rounded to multiples of a power of two, so small integers stay exact. Weights always do.
//
// In place of a scale, each line has a header for each span. Its high half is the scale: a bf16 for
// A, and an f16 for B. Its low half is a signed integer: the sum of A's bytes, or B's zero point.

#extension GL_EXT_integer_dot_product : require

const uint BLOCK_VECTORS = BLOCK_K * HALF_BITS / VECTOR_BITS;
const uint VECTOR_HALVES = VECTOR_BITS / HALF_BITS;

// Floats within 2^22 of this are integers, and its last place counts 1. So adding it rounds, and
// leaves the integer in the low bits.
const float INTEGER_BIAS = 1.5 * float(1 << F32_FRACTION_BITS);

uint header_of(const uint scale, const int integer)
{
    return bitfieldInsert(scale << HALF_BITS, uint(integer), 0, int(HALF_BITS));
}

// As a float, since GPUs multiply those faster.
float integer_in(const uint header)
{
    return float(bitfieldExtract(int(header), 0, int(HALF_BITS)));
}

// ---- Weights

// Word `index` of those that a vector of weights fills. Of 4-bit ones, a stored word's low nibbles
// come first and then its high ones. That is not the order of K, so A's bytes follow it.
uint weight_bytes(const uint type, const uvec4 vector, const uint index)
{
    const uint LOW_NIBBLES = 0x0F0F0F0F;
    return stored_bits(type) == BYTE_BITS
               ? vector[index] ^ sign_bits(type) ^ sign_bits(TG_TYPE_S8)
               : (vector[index / 2] ^ sign_bits(type)) >> (index % 2 * NIBBLE_BITS) & LOW_NIBBLES;
}

// Which of eight adjacent k a staged byte has.
uint k_of_byte(const uint word, const uint place)
{
    return stored_bits(B_TYPE) == BYTE_BITS ? word * WORD_BYTES + place
                                            : word * 2 + place % 2 * WORD_BYTES + place / 2;
}

// A span beyond the end of K sums to zero, which an infinite scale would spoil.
void stage_blocks_of_weights(const Operand b, const uint stage, const uint k_left)
{
    const uint F16_ONE = F16_BIAS << F16_FRACTION_BITS;
    const int offset = stored_bits(b.type) == BYTE_BITS ? 1 << (BYTE_BITS - 1) : 0;
    [[unroll]] for (uint i = 0; i < scale_turns(b); i++) {
        const uvec2 at = locate_scale(i);
        const uint k = b.k + at.y * SPAN_K;
        const uint scale = has_block_scales(b) ? load_scale(b, at.x, k) : F16_ONE;
        const int zero = int(unsigned_zero(b.type, load_zero(b, at.x, k))) - offset;
        if (is_staged_scale(b, i)) {
            scratch[to_write(stage + staged_scale(b, at.y) + at.x)] =
                header_of(at.y * SPAN_K < k_left ? scale : 0, zero);
        }
    }
}

// ---- A

// What lies beyond the end of K is zero.
uvec4 gather_halves(const Operand a, const uint line, const uint first_k, const uint k_left)
{
    const Address row = add(a.start, offset_in(a, line, 0));
    uvec4 vector = uvec4(0);
    [[unroll]] for (uint i = 0; i < VECTOR_HALVES; i++) {
        const uint element = load_element(a, row, min(first_k + i, k_left - 1));
        vector[i / 2] |= (first_k + i < k_left ? element : 0) << (i % 2 * HALF_BITS);
    }
    return vector;
}

// The biased exponent of the least power of two that brings the block below 127.5. If it is not all
// finite, that of an infinity, which makes its totals NaN.
uint scale_exponent(const uvec4 block[BLOCK_VECTORS])
{
    const uint BYTE_LOG2 = 6; // Of the largest element, once it is scaled.
    const uint HALF_A_BYTE_STEP = 1 << (F32_FRACTION_BITS - BYTE_LOG2 - 1);
    const uint LEAST_F16_EXPONENT = F32_BIAS - F16_BIAS - F16_FRACTION_BITS + 1;

    uint largest = 0; // In the high half. The bits of magnitudes are ordered as they are.
    [[unroll]] for (uint i = 0; i < BLOCK_K / 2; i++) {
        const uint magnitudes = block[i / WORD_BYTES][i % WORD_BYTES] & ~HALF_SIGNS;
        largest = max(largest, max(magnitudes, magnitudes << HALF_BITS));
    }
    const uint bits = floatBitsToUint(unpackHalf2x16(largest).y);
    return bits >= F32_INFINITY
               ? F32_INFINITY >> F32_FRACTION_BITS
               : max((bits + HALF_A_BYTE_STEP) >> F32_FRACTION_BITS, LEAST_F16_EXPONENT) -
                     BYTE_LOG2;
}

uint quantised_word(const uvec4 vector, const uint word, const float reciprocal)
{
    uint bytes = 0;
    [[unroll]] for (uint place = 0; place < WORD_BYTES; place++) {
        const uint k = k_of_byte(word, place);
        const float biased = fma(unpackHalf2x16(vector[k / 2])[k % 2], reciprocal, INTEGER_BIAS);
        bytes |= (floatBitsToUint(biased) & LOW_BYTE) << (place * BYTE_BITS);
    }
    return bytes;
}

void stage_block(const Operand a, const uint stage, const uint line, const uint span,
                 const uvec4 block[BLOCK_VECTORS])
{
    const int ONE_IN_EACH_BYTE = 0x01010101;
    const uint BF16_FRACTION_BITS = F32_FRACTION_BITS - HALF_BITS;
    const uint exponent = scale_exponent(block);
    const float reciprocal = uintBitsToFloat((2 * F32_BIAS - exponent) << F32_FRACTION_BITS);
    const uint first = stage + staged_word(a, line, span * SPAN_K);
    int sum = 0;
    [[unroll]] for (uint word = 0; word < BLOCK_K / WORD_BYTES; word++) {
        const uint bytes = quantised_word(block[word / 2], word % 2, reciprocal);
        scratch[to_write(first + word)] = bytes;
        sum += dotPacked4x8EXT(int(bytes), ONE_IN_EACH_BYTE);
    }
    scratch[to_write(stage + staged_scale(a, span) + line)] =
        header_of(exponent << BF16_FRACTION_BITS, sum);
}

// A thread takes whole blocks. They are not fetched ahead, because totals leave no registers for
// them. Rows beyond the edge reread the last one.
void stage_quantised(const Operand a, const uint stage, const uint k_left)
{
    [[unroll]] for (uint i = 0; i < scale_turns(a); i++) {
        const uvec2 at = locate_scale(i);
        const uint line = min(at.x, a.lines_left - 1);
        const uint k = at.y * SPAN_K;
        uvec4 block[BLOCK_VECTORS];
        if (ALIGNED && k_left >= TILE_K) {
            const Address from = add(a.start, offset_in(a, line, k));
            [[unroll]] for (uint j = 0; j < BLOCK_VECTORS; j++) {
                block[j] = load_input(add(from, j * VECTOR_BYTES), VECTOR_BYTES);
            }
        } else {
            [[dont_unroll]] for (uint j = 0; j < BLOCK_VECTORS; j++) {
                // Registers cannot be indexed, so the vectors move down to make room.
                [[unroll]] for (uint moved = 1; moved < BLOCK_VECTORS; moved++) {
                    block[moved - 1] = j == 0 ? uvec4(0) : block[moved];
                }
                block[BLOCK_VECTORS - 1] = gather_halves(a, line, k + j * VECTOR_HALVES, k_left);
            }
        }
        if (is_staged_scale(a, i)) {
            stage_block(a, stage, at.x, at.y, block);
        }
    }
}

// ---- Sums

// What a block's sum starts from. It takes off the zero point's share, and ends as the bits of a
// float, since no block of bytes times weights reaches 2^22.
Sum start_of_block(const uint a_header, const uint b_header)
{
    return floatBitsToUint(fma(-integer_in(a_header), integer_in(b_header), INTEGER_BIAS));
}

// Only the last step rounds.
Sum add_quantised_block(const Sum total, const Sum sum, const uint a_header, const uint b_header)
{
    const float a_scale = uintBitsToFloat(a_header & ~LOW_HALF);
    precise const float value = fma(scaled_value(sum), a_scale, -INTEGER_BIAS * a_scale);
    return scaled_sum(fma(value, unpackHalf2x16(b_header).y, scaled_value(total)));
}
