// From a scaled product's sums or totals to alpha times the product. f32 serves unless a value on
// the way nears an end of its range. Such elements are worked out again in wide numbers.

#include "wide_floats.glsl"

float whole_scale(const Operand x, const uint line)
{
    return has_whole_scales(x) ? scale_of(x, load_scale(x, line, 0)) : 1.0;
}

Wide block_scale(const Operand x, const uint k)
{
    return widen(has_block_scales(x) ? scale_of(x, load_scale(x, 0, k)) : 1.0);
}

Wide block_offset(const Operand b, const uint k)
{
    return SUMS_ROWS ? block_scale(offsets_of(b), k) : widen(0.0);
}

// An element of the first line, less any zero point.
float stored_value(const Operand x, const uint k)
{
    const uint skipped = is_weights(x.type) ? k % (WORD_BITS / stored_bits(x.type)) : 0;
    const uint bits = load_input(add(x.start, offset_along_k(x, k - skipped)),
                                 is_weights(x.type) ? WORD_BYTES : stored_bytes(x))
                          .x;
#ifdef HAS_DEQUANTISERS
    return stored_bits(x.type) < HALF_BITS
               ? dequantised_value(x.type, bits, skipped, load_extra(x, 0, k - skipped))
               : decode(x.type, bits);
#else
    return float(x.type == TG_TYPE_S8 ? bitfieldExtract(int(bits), 0, int(BYTE_BITS)) : int(bits));
#endif
}

// A block of 8-bit inputs sums to between 2^-32 and 2^39 unless to 0, and K has under 2^24 blocks.
// So while the products of their scales have exponents between these, every total is a normal f32.
bool has_extreme_blocks(const Operand a, const Operand b, const Tile tile)
{
    const int LEAST_EXPONENT = -94, MOST_EXPONENT = 63, LEAST_NORMAL_EXPONENT = 1 - int(F32_BIAS);
    bool found = false;
    uint k = tile.k_begin;
    [[dont_unroll]] do {
        const Wide of_a = block_scale(a, k), of_b = block_scale(b, k);
        const int exponent = of_a.exponent + of_b.exponent;
        const Wide offset = block_offset(b, k);
        found = found || (!is_zero_or_not_finite(offset.fraction) &&
                          (offset.exponent < LEAST_EXPONENT || offset.exponent >= MOST_EXPONENT));
        found = found || (!is_zero_or_not_finite(of_a.fraction * of_b.fraction) &&
                          (exponent < LEAST_EXPONENT || exponent >= MOST_EXPONENT ||
                           min(of_a.exponent, of_b.exponent) < LEAST_NORMAL_EXPONENT));
        k += BLOCK_K;
    } while (k < tile.k_end);
    return found;
}

// The main loop's work for one element, a k at a time.
Wide total_again(const Operand a, const Operand b, const Tile tile)
{
    Wide total = widen(0.0);
    uint k = tile.k_begin;
    [[dont_unroll]] do {
        const Wide scale = times(block_scale(a, k), block_scale(b, k));
        const uint block_end = min(k + BLOCK_K, tile.k_end);
        const Wide offset = block_offset(b, k);
        float sum = 0.0, sum_of_a = 0.0;
        [[dont_unroll]] do {
            sum = multiply_add(stored_value(a, k), stored_value(b, k), sum);
            sum_of_a += stored_value(a, k);
        } while (++k < block_end);
        total = plus(total, times(widen(sum), scale));
        if (SUMS_ROWS) {
            total = plus(total, times(widen(sum_of_a), offset));
        }
    } while (k < tile.k_end);
    return total;
}

// It has the bits that f32 gives wherever that is sound, and depends on the element's own row and
// column alone, as batch invariance needs.
float scale_widely(Tile tile, uint row, uint column, const float sum)
{
    tile.row += row;
    tile.column += column;
    const Operand a = operand_a(tile);
    const Operand b = operand_b(tile);
    Wide total = widen(sum);
    if (BLOCK_K != WHOLE && !is_sound(sum) && has_extreme_blocks(a, b, tile)) {
        total = total_again(a, b, tile);
    }
    const Wide scale = times(widen(whole_scale(a, 0)), widen(whole_scale(b, 0)));
    return narrow(times(widen(call.alpha), times(total, scale)));
}

// For `width` adjacent columns of a tile, of which the first `count` are inside D.
Sum4 scale_results(const Tile tile, const uint row, const uint column, const uint width,
                   const uint count, Sum4 sums)
{
    const Operand a = operand_a(tile);
    const Operand b = operand_b(tile);
    const float a_scale = whole_scale(a, row);
    vec4 values = vec4(0.0);
    bool all_sound = true;
    [[unroll]] for (uint i = 0; i < width; i++) {
        values[i] = BLOCK_K != WHOLE || LONG_SUMS ? scaled_value(sums[i]) : value_of(sums[i]);
        precise const float scale = a_scale * whole_scale(b, column + i);
        precise const float scaled = values[i] * scale;
        precise const float result = call.alpha * scaled;
        sums[i] = scaled_sum(result);
        all_sound = all_sound && (i >= count || (is_sound(values[i]) && is_sound(scale) &&
                                                 is_sound(scaled) && is_sound(result)));
    }
    if (!all_sound) {
        uint i = 0;
        [[dont_unroll]] do {
            sums[i] = scaled_sum(scale_widely(tile, row, column + i, values[i]));
        } while (++i < count);
    }
    return sums;
}
