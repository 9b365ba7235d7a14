// Exact sums of integers over a K that could wrap an s32.
//
// K is taken in legs that cannot. After each, all but the low 16 bits of a sum are carried into a
// second word. No total reaches 2^47, so that word is enough for any K.
#pragma once

#include "cuda/kernels/common/rasterisation.cuh"

constexpr uint32_t LEG_DEPTH = 1 << 15, LOW_BITS = 16, LOW_MASK = (1 << LOW_BITS) - 1;
static_assert(uint64_t(LEG_DEPTH) * UINT8_MAX * UINT8_MAX + LOW_MASK <= INT32_MAX);

// For integer inputs. Where s32 sums are wanted they are meant to wrap, or known not to.
TG_DEVICE bool takes_legs(const tg_cuda_arguments &call, const Tile &tile)
{
    return !call.integer_sums && tile.depth > LEG_DEPTH;
}

// Returns what is left of the sum.
TG_DEVICE uint32_t carry(uint32_t sum, int32_t &high)
{
    high += int32_t(sum) >> LOW_BITS;
    return sum & LOW_MASK;
}

// These two give the bits of the nearest f32.
TG_DEVICE uint32_t round_sum(uint32_t sum)
{
    return __float_as_uint(float(int32_t(sum)));
}

TG_DEVICE uint32_t round_total(int32_t high, uint32_t low)
{
    return __float_as_uint(float(int64_t(high) * (1 << LOW_BITS) + low));
}

// For a block that stages its own inputs. `add(leg)` adds some of the tile's K to `accumulators`.
// They start from zero, and end as f32 if the tile CARRIES and takes legs.
template <bool CARRIES, uint32_t COUNT, typename Add>
TG_DEVICE void sum_in_legs(const tg_cuda_arguments &call, const Tile &tile,
                           uint32_t (&accumulators)[COUNT], Add add)
{
    if constexpr (!CARRIES) {
        add(tile);
    } else {
        const bool is_long = takes_legs(call, tile);
        int32_t highs[COUNT] = {};
        Tile leg = tile;
        uint32_t left = tile.depth;
#pragma unroll 1
        do {
            leg.depth = is_long ? min(left, LEG_DEPTH) : left;
            add(leg);
            if (!is_long) {
                return;
            }
#pragma unroll
            for (uint32_t i = 0; i < COUNT; i++) {
                accumulators[i] = carry(accumulators[i], highs[i]);
            }
            leg.first_k += leg.depth;
            left -= leg.depth;
            __syncthreads(); // The next leg refills shared memory.
        } while (left > 0);
#pragma unroll
        for (uint32_t i = 0; i < COUNT; i++) {
            accumulators[i] = round_total(highs[i], accumulators[i]);
        }
    }
}
