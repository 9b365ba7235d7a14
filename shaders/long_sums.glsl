// Exact sums of integers over a K that could wrap an s32. K is taken in legs that cannot. After
// each, all but the low 16 bits of a sum are carried into a second word. No total reaches 2^47, so
// that word is enough for any K.

// 255 * 255 * LEG_K leaves an s32 room for the low bits. With zero points, a slice's share of a
// leg may be twice that of its terms.
const uint LEG_K = A_HAS_ZEROS ? 1 << 13 : 1 << 15;

Sum carried(const Sum high, const Sum sum)
{
    return sum_from_bits(sum_to_bits(high) + uint(int(sum_to_bits(sum)) >> HALF_BITS));
}

Sum uncarried(const Sum sum)
{
    return sum_from_bits(sum_to_bits(sum) & LOW_HALF);
}

// The f32 nearest to high * 2^16 + low, where low is unsigned. Each half of that converts exactly,
// so only their sum rounds.
Sum round_total(const Sum high, const Sum low)
{
    const uint HALF_TOTAL_BITS = 24;
    const uint upper = sum_to_bits(high) + (sum_to_bits(low) >> HALF_BITS);
    const uint bottom =
        bitfieldExtract(upper << HALF_BITS | sum_to_bits(uncarried(low)), 0, int(HALF_TOTAL_BITS));
    const int top = int(upper) >> (HALF_TOTAL_BITS - HALF_BITS);
    precise const float total = float(top) * float(1 << HALF_TOTAL_BITS) + float(bottom);
    return scaled_sum(total);
}

// Where the leg that starts at `k` ends. Without LONG_SUMS there is only one.
uint end_of_leg(const uint k, const uint k_end)
{
    return LONG_SUMS ? min(k + LEG_K, k_end) : k_end;
}
