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

// From an array of scales or zeros, the bits for a line of the tile and a k of the matrix. Beyond
// an edge it rereads the last block, so no load needs a condition.
uint load_for_block(const Operand x, Address array, uint bytes, uint line, uint k)
{
    const uint row = block_of(x.line + min(line, x.lines_left - 1), x.blocks.lines);
    const Address start = add(array, offset_of(row, 0, blocks_along_k(x.blocks.depth), bytes));
    return load_input(add(start, block_of(min(k, call.k - 1), x.blocks.depth) * bytes), bytes).x;
}

// As bits, so that nothing waits for the load until scale_of.
uint load_scale(const Operand x, uint line, uint k)
{
    return load_for_block(x, x.blocks.scales, type_bytes(x.blocks.scale_type), line, k);
}

float scale_of(const Operand x, uint bits)
{
    return decode(x.blocks.scale_type, bits);
}

uint load_zero(const Operand x, uint line, uint k)
{
    return x.blocks.has_zeros ? load_for_block(x, x.blocks.zeros, 1, line, k) : 0;
}

// The scale of an operand that has no block scales is ignored.
Sum add_block(Sum total, Sum sum, float a_scale, float b_scale)
{
    precise const float scale =
        (A_BLOCK_K != WHOLE ? a_scale : 1.0) * (B_BLOCK_K != WHOLE ? b_scale : 1.0);
    return scaled_sum(multiply_add(value_of(sum), scale, scaled_value(total)));
}

// Adds what two slices of K came to.
Sum add_slices(Sum x, Sum y)
{
    return BLOCK_K != WHOLE ? scaled_sum(scaled_value(x) + scaled_value(y)) : x + y;
}

// Only the modules that take 8-bit inputs or weights can have scales.
#ifdef HAS_8_BIT_ACCESS
#include "scaled_results.glsl"
#else
#define scale_results(tile, row, column, width, count, sums) (sums)
#endif
