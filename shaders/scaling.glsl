// Scales multiply sums, unless PRESCALES. Where blocks divide K, a kernel adds each block's scaled
// sums to totals, which take the sums' place at the end. A scale for all of K waits for the
// epilogue.

bool has_block_scales(const Operand x)
{
    return x.blocks.depth != WHOLE && !PRESCALES;
}

bool has_whole_scales(const Operand x)
{
    return x.blocks.scale_type != TG_TYPE_NONE && x.blocks.depth == WHOLE;
}

// In an array of scales or zeros, the record for a line of the tile and a k of the matrix. Beyond
// the last line it gives that one's, so no load needs a condition.
Address record_of(const Operand x, const Address array, const uint type, const uint line,
                  const uint k)
{
    const uint row = block_of(x.line + min(line, x.lines_left - 1), x.blocks.lines);
    const Address start = add(array, multiply(row, block_row_bytes(type, x.blocks.depth)));
    return add(start, record_at(type, x.blocks.depth, k));
}

// Its bits. Beyond the end of K it rereads the last block.
uint load_for_block(const Operand x, const Address array, const uint type, const uint line,
                    const uint k)
{
    const uint inside = min(k, call.k - 1);
    const Address record = record_of(x, array, type, line, inside);
    if (HAS_TWO_LEVELS && type == TG_TYPE_S8_F16) {
        const Address byte = add(record, 2 + block_of(inside % SUPERBLOCK, x.blocks.depth));
        return load_input(record, 2).x | load_input(byte, 1).x << HALF_BITS;
    }
    return load_input(record, block_bytes(type)).x;
}

// As bits, so that nothing waits for the load until scale_of.
uint load_scale(const Operand x, const uint line, const uint k)
{
    return HAS_SCALES ? load_for_block(x, x.blocks.scales, x.blocks.scale_type, line, k) : 0;
}

float scale_of(const Operand x, const uint bits)
{
    return decode_scale(x.blocks.scale_type, bits);
}

uint load_zero(const Operand x, const uint line, const uint k)
{
    return (A_HAS_ZEROS || B_HAS_ZEROS) && x.blocks.has_zeros
               ? load_for_block(x, x.blocks.zeros, TG_TYPE_U8, line, k)
               : 0;
}

// As Decoding has them, for a run that starts at a multiple of its length `run`. That `k` is inside
// the matrix, and `nibbles` is where its line has `nibbles_k`.
uint load_high_bits(const uint type, const Address nibbles, const uint nibbles_k, const uint k,
                    const uint run)
{
    const uint VECTOR_NIBBLES = 2 * VECTOR_BYTES;
    const uint bits = max(high_bits(type), 1), word_codes = WORD_BITS / bits;
    const uint plane = (call.k + VECTOR_NIBBLES - 1) / VECTOR_NIBBLES * VECTOR_BYTES;
    const uint ahead = plane - nibbles_k / 2 + k / word_codes * WORD_BYTES;
    const uint word = load_input(add(nibbles, ahead), WORD_BYTES).x;
    return run < word_codes ? word >> (k % word_codes / 2 * bits) : word;
}

// For a run that starts at a line of the tile and a k of the matrix, either of which may be
// outside.
uint load_extra(const Operand x, const uint line, const uint k)
{
    const uint WORD_NIBBLES = 2 * WORD_BYTES;
    if (!HAS_HIGH_BITS || high_bits(x.type) == 0) {
        return load_zero(x, line, k);
    }
    const Address nibbles = add(x.start, offset_in(x, min(line, x.lines_left - 1), 0));
    return load_high_bits(x.type, nibbles, x.k, min(k, call.k - 1), WORD_NIBBLES);
}

// With the operand's scale and offset, if it has those and they are `wanted`.
Decoding with_scales(const uint extra, const Operand x, const uint line, const uint k,
                     const bool wanted)
{
    const bool has_scale = wanted && x.blocks.scale_type != TG_TYPE_NONE;
    return Decoding(extra, has_scale ? load_scale(x, line, k) : 0,
                    B_OFFSET_TYPE != TG_TYPE_NONE && has_scale ? load_scale(offsets_of(x), line, k)
                                                               : 0);
}

// The scale of an operand that has no block scales is ignored.
Sum add_block(const Sum total, const Sum sum, const float a_scale, const float b_scale)
{
    precise const float scale =
        (A_BLOCK_K != WHOLE ? a_scale : 1.0) * (B_BLOCK_K != WHOLE ? b_scale : 1.0);
    return scaled_sum(multiply_add(value_of(sum), scale, scaled_value(total)));
}

// Adds what two slices of K came to.
Sum add_slices(const Sum x, const Sum y)
{
    return BLOCK_K != WHOLE ? scaled_sum(scaled_value(x) + scaled_value(y)) : x + y;
}

// Only the modules that take 8-bit inputs or weights can have scales.
#ifdef HAS_8_BIT_ACCESS
#include "scaled_results.glsl"
#else
#define scale_results(tile, row, column, width, count, sums) (sums)
#endif
