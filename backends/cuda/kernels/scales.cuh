// Reading scales, and applying those that span all of K.
#pragma once

#include "cuda/kernels/epilogue.cuh"

TG_DEVICE bool has_whole_scales(const tg_cuda_scaling &scaling)
{
    return scaling.scale_type != TG_TYPE_NONE && scaling.depth_shift == TG_WHOLE_SHIFT;
}

// Apart from `widen_scale`, so that a kernel can work while the load is in flight.
TG_DEVICE uint32_t load_scale_bits(const tg_cuda_scaling &scaling, uint64_t index)
{
    return scaling.scale_type == TG_TYPE_F32
               ? ptx::load_ahead<uint32_t>(scaling.scales + index * sizeof(uint32_t))
               : ptx::load_ahead<uint16_t>(scaling.scales + index * sizeof(uint16_t));
}

TG_DEVICE float widen_scale(const tg_cuda_scaling &scaling, uint32_t bits)
{
    const float from_f16 = ptx::widen_f16(bits), from_bf16 = ptx::widen_bf16(bits);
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
    const uint32_t bytes = is_16_bit(scaling.scale_type) ? sizeof(uint16_t) : sizeof(float);
    if (has_whole_scales(scaling)) {
        const uint32_t line = min(first + ptx::lane() * STEP, end - 1);
        ptx::prefetch_into_l1(scaling.scales + tg_block_index(&scaling, batch, line, 0) * bytes);
    }
}

// The factors of COUNT lines, where `line(i)` may be past `end`. They are 1 if the input has no
// scales that span all of K.
template <uint32_t COUNT, typename Line>
TG_DEVICE void load_whole_scales(float (&factors)[COUNT], const tg_cuda_scaling &scaling,
                                 uint32_t batch, uint32_t end, Line line)
{
    uint32_t bits[COUNT] = {};
    if (has_whole_scales(scaling)) {
#pragma unroll
        for (uint32_t i = 0; i < COUNT; i++) {
            bits[i] =
                load_scale_bits(scaling, tg_block_index(&scaling, batch, min(line(i), end - 1), 0));
        }
    }
#pragma unroll
    for (uint32_t i = 0; i < COUNT; i++) {
        factors[i] = has_whole_scales(scaling) ? widen_scale(scaling, bits[i]) : 1;
    }
}

// Multiplies a patch of f32 sums by the scales that span all of K. Adding zero gives every zero
// the same sign, however many empty blocks a tile has summed past the end of K.
template <bool A_MAY_BE_SCALED = true, typename P>
TG_DEVICE void scale_whole(const tg_cuda_arguments &call, uint32_t batch, P &patch)
{
    constexpr uint32_t RUN = P::RUN, ROWS = P::ROWS;
    float rows[ROWS] = {}, columns[P::RUNS * RUN];
    if constexpr (A_MAY_BE_SCALED) {
        load_whole_scales(rows, call.a.scaling, batch, patch.end_row,
                          [&](uint32_t i) { return patch.row + P::down(i * RUN); });
    }
    load_whole_scales(columns, call.b.scaling, batch, patch.end_column, [&](uint32_t i) {
        return patch.column + P::right(i / RUN * RUN * ROWS + i % RUN);
    });
    assign(patch, [&](uint32_t i) {
        const float row = A_MAY_BE_SCALED ? rows[i / RUN % ROWS] : 1;
        return fmaf(patch.real(i), row * columns[i / (RUN * ROWS) * RUN + i % RUN], 0);
    });
}
