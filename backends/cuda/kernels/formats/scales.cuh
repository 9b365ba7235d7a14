// Reading scales, and applying those that span all of K.
#pragma once

#include "cuda/kernels/epilogue/epilogue.cuh"

TG_DEVICE bool has_whole_scales(const tg_cuda_scaling &scaling)
{
    return scaling.scale_type != TG_TYPE_NONE && scaling.depth_shift == TG_WHOLE_SHIFT;
}

TG_DEVICE bool has_block_scales(const tg_cuda_scaling &scaling)
{
    return scaling.depth_shift != TG_WHOLE_SHIFT;
}

// A block of 8-bit inputs sums to between 2^-32 and 2^39 unless to 0, and K has under 2^24 blocks.
// So with two scales between these, no product or total leaves the normal range of f32.
constexpr float LEAST_SCALE = 0x1p-47F, MOST_SCALE = 0x1p32F;

// Whether a scale, times a power of two, needs extreme_scales.cuh.
TG_DEVICE bool is_extreme(float scale, float power = 1)
{
    const float size = fabsf(scale * power);
    return (scale != 0) & (fabsf(scale) < INFINITY) & ((size < LEAST_SCALE) | (size > MOST_SCALE));
}

TG_DEVICE uint32_t scale_bytes(const tg_cuda_scaling &scaling)
{
    return scaling.scale_type == TG_TYPE_F32 ? sizeof(float) : sizeof(uint16_t);
}

// Apart from `widen_scale`, so that a kernel can work while the load is in flight.
TG_DEVICE uint32_t load_scale_at(const tg_cuda_scaling &scaling, uint64_t address)
{
    return scaling.scale_type == TG_TYPE_F32 ? ptx::load_ahead<uint32_t>(address)
                                             : ptx::load_ahead<uint16_t>(address);
}

TG_DEVICE uint32_t load_scale_bits(const tg_cuda_scaling &scaling, uint64_t index)
{
    return load_scale_at(scaling, scaling.scales + index * scale_bytes(scaling));
}

TG_DEVICE float widen_scale(const tg_cuda_scaling &scaling, uint32_t bits)
{
    const float from_f16 = ptx::widen<TG_TYPE_F16>(bits),
                from_bf16 = ptx::widen<TG_TYPE_BF16>(bits);
    const float from_16_bits = scaling.scale_type == TG_TYPE_F16 ? from_f16 : from_bf16;
    return scaling.scale_type == TG_TYPE_F32 ? __uint_as_float(bits) : from_16_bits;
}

TG_DEVICE void add_scaled(uint32_t &total, float sum, float scale)
{
    total = __float_as_uint(fmaf(sum, scale, __uint_as_float(total)));
}

// So that the epilogue finds them in L1. A warp calls it for its own lines.
template <uint32_t LINES>
TG_DEVICE void prefetch_whole_scales(const tg_cuda_scaling &scaling, uint32_t batch, uint32_t first,
                                     uint32_t end)
{
    constexpr uint32_t STEP = (LINES + TG_WARP_THREADS - 1) / TG_WARP_THREADS;
    if (has_whole_scales(scaling)) {
        const uint32_t line = min(first + ptx::lane() * STEP, end - 1);
        ptx::prefetch_into_l1(scaling.scales +
                              tg_block_index(&scaling, batch, line, 0) * scale_bytes(scaling));
    }
}

// The factors of COUNT lines, where `line(i)` may be past `end`: `power` times their scales that
// span all of K, if they have those. Returns whether any is extreme.
template <uint32_t COUNT, typename Line>
TG_DEVICE bool load_whole_scales(float (&factors)[COUNT], const tg_cuda_scaling &scaling,
                                 float power, uint32_t batch, uint32_t end, Line line)
{
    uint32_t bits[COUNT] = {};
    if (has_whole_scales(scaling)) {
#pragma unroll
        for (uint32_t i = 0; i < COUNT; i++) {
            bits[i] =
                load_scale_bits(scaling, tg_block_index(&scaling, batch, min(line(i), end - 1), 0));
        }
    }
    bool any_is_extreme = false;
#pragma unroll
    for (uint32_t i = 0; i < COUNT; i++) {
        const float scale = has_whole_scales(scaling) ? widen_scale(scaling, bits[i]) : 1;
        any_is_extreme |= is_extreme(scale, power);
        factors[i] = scale * power;
    }
    return any_is_extreme;
}

// Multiplies a patch of f32 sums by the scales that span all of K, or returns false if they are
// extreme. Adding zero gives every zero the same sign, however many empty blocks a tile has summed
// past the end of K.
template <bool A_MAY_BE_SCALED, typename P>
TG_DEVICE bool scale_whole(const tg_cuda_arguments &call, uint32_t batch, P &patch)
{
    constexpr uint32_t RUN = P::RUN, ROWS = P::ROWS;
    float rows[ROWS] = {}, columns[P::RUNS * RUN];
    bool any_is_extreme = false;
    if constexpr (A_MAY_BE_SCALED) {
        any_is_extreme =
            load_whole_scales(rows, call.a.scaling, 1, batch, patch.end_row,
                              [&](uint32_t i) { return patch.row + P::down(i * RUN); });
    }
    any_is_extreme |= load_whole_scales(
        columns, call.b.scaling, call.alpha_power, batch, patch.end_column,
        [&](uint32_t i) { return patch.column + P::right(i / RUN * RUN * ROWS + i % RUN); });
    if (any_is_extreme) {
        return false;
    }
    assign(patch, [&](uint32_t i) {
        const float row = A_MAY_BE_SCALED ? rows[i / RUN % ROWS] : 1;
        return fmaf(patch.real(i), row * columns[i / (RUN * ROWS) * RUN + i % RUN], 0);
    });
    return true;
}
