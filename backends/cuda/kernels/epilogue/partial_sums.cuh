// What the second passes share: adding partial sums in a fixed order, and then the epilogue.
#pragma once

#include "cuda/kernels/common/rasterisation.cuh"
#include "cuda/kernels/epilogue/epilogue.cuh"

using Quad = Patch<1, 0, 1, TG_REDUCE_COLUMNS / TG_WARP_THREADS, 0>;

// `load(part, bits)` reads the thread's sums of each part, which are of `type`.
template <typename Load>
TG_DEVICE void add_and_store(const tg_cuda_arguments &call, Quad &sums, tg_type type,
                             uint32_t parts, Load load)
{
    constexpr uint32_t UNROLLED_PARTS = 4; // Loads that are in flight together.
    int64_t integers[Quad::COUNT] = {};    // No part has wrapped, unless D is meant to.
    for (uint32_t first = 0; first < parts; first += UNROLLED_PARTS) {
        uint32_t bits[UNROLLED_PARTS][Quad::COUNT] = {};
#pragma unroll
        for (uint32_t i = 0; i < UNROLLED_PARTS; i++) {
            if (first + i < parts) {
                load(first + i, bits[i]);
            }
        }
#pragma unroll
        for (const auto &part : bits) {
            add_bits(sums, part, type, 1);
#pragma unroll
            for (uint32_t i = 0; i < Quad::COUNT; i++) {
                integers[i] += int32_t(part[i]);
            }
        }
    }
    if (type == TG_TYPE_S32 && !call.integer_sums) {
        assign(sums, [&](uint32_t i) { return float(integers[i]); });
    }
    finish_and_store(call, sums, [](const Quad &) {});
}
