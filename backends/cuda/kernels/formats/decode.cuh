// From any stored format to f32, with its scales, zeros and offsets. Types are told apart at run
// time, once for each run of elements.
#pragma once

#include "base/code_tables.h"
#include "cuda/kernels/formats/dequantise.cuh"
#include "cuda/kernels/formats/scales.cuh"

// A word of nibbles. No block is shorter.
constexpr uint32_t DECODED_RUN = 8;
using DecodedRun = float[DECODED_RUN];

template <tg_type TYPE> TG_DEVICE float widen_fp8(uint32_t byte)
{
    return ptx::widen<TG_TYPE_F16>(dequantise_fp8<TYPE>(byte, 0));
}

// The bits of a scale or an offset of any type. An s8-f16 has its byte above its f16.
TG_DEVICE uint32_t load_block_bits(const tg_cuda_scaling &blocks, uint32_t batch, uint32_t line,
                                   uint32_t k)
{
    if (blocks.scale_type == TG_TYPE_S8_F16) {
        const uint32_t shift = TG_SUPERBLOCK_SHIFT - blocks.depth_shift;
        const uint64_t record = blocks.scales + tg_block_index(&blocks, batch, line, 0) +
                                (k >> TG_SUPERBLOCK_SHIFT) * (sizeof(uint16_t) + (1U << shift));
        const uint32_t block = k >> blocks.depth_shift & ((1U << shift) - 1);
        return ptx::load_ahead<uint16_t>(record) |
               ptx::load_ahead<uint8_t>(record + sizeof(uint16_t) + block) << 16;
    }
    const uint64_t index = tg_block_index(&blocks, batch, line, k);
    return tg_is_among(blocks.scale_type, TG_SCALE_TYPES)
               ? load_scale_bits(blocks, index)
               : ptx::load_ahead<uint8_t>(blocks.scales + index);
}

TG_DEVICE float widen_block_bits(const tg_cuda_scaling &blocks, uint32_t bits)
{
    constexpr uint32_t F32_FRACTION_BITS = 23, E8M0_NAN = 0xFF;
    if (blocks.scale_type == TG_TYPE_S8_F16) {
        return ptx::widen<TG_TYPE_F16>(bits) * float(int8_t(bits >> 16));
    }
    if (blocks.scale_type == TG_TYPE_UE4M3) { // In an f16's places, it is 1/256 of its value.
        constexpr uint32_t MAGNITUDE = 0x7F, TO_F16 = 7;
        return ptx::widen<TG_TYPE_F16>((bits & MAGNITUDE) << TO_F16) * 256;
    }
    if (blocks.scale_type == TG_TYPE_E8M0) { // The least is a subnormal f32.
        return bits == E8M0_NAN
                   ? NAN
                   : __uint_as_float(max(bits << F32_FRACTION_BITS, 1U << (F32_FRACTION_BITS - 1)));
    }
    return blocks.scale_type == TG_TYPE_E4M3 ? widen_fp8<TG_TYPE_E4M3>(bits)
                                             : widen_scale(blocks, bits);
}

TG_DEVICE float block_value(const tg_cuda_scaling &blocks, uint32_t batch, uint32_t line,
                            uint32_t k, float if_absent)
{
    return blocks.scale_type == TG_TYPE_NONE
               ? if_absent
               : widen_block_bits(blocks, load_block_bits(blocks, batch, line, k));
}

TG_DEVICE int32_t load_zero(const tg_cuda_scaling &scaling, uint32_t batch, uint32_t line,
                            uint32_t k)
{
    if (scaling.zero_type == TG_TYPE_NONE) {
        return 0;
    }
    const uint32_t byte =
        ptx::global<uint8_t>(scaling.zeros + tg_block_index(&scaling, batch, line, k));
    return scaling.zero_type == TG_TYPE_S8 ? int8_t(byte) : int32_t(byte);
}

// Of each code, that lie apart from its nibble.
TG_DEVICE uint32_t high_bits(tg_type type)
{
    return tg_is_among(type, TG_FIVE_BITS) ? 1 : tg_is_among(type, TG_SIX_BITS) ? 2 : 0;
}

TG_DEVICE uint64_t column_of_nibbles(const tg_cuda_input &weights, uint32_t batch, uint32_t line)
{
    return weights.address + batch * weights.batch_stride +
           uint64_t(line) * (weights.leading_dimension / 2);
}

// The word that has those of `k`. `depth` is the product's K.
TG_DEVICE uint32_t load_high_word(const tg_cuda_input &weights, uint32_t batch, uint32_t line,
                                  uint32_t k, uint32_t depth)
{
    constexpr uint32_t VECTOR_BYTES = 16, VECTOR_NIBBLES = 2 * VECTOR_BYTES, WORD_SHIFT = 5;
    const uint32_t plane = (depth + VECTOR_NIBBLES - 1) / VECTOR_NIBBLES * VECTOR_BYTES;
    const uint32_t word = k * high_bits(weights.type) >> WORD_SHIFT;
    return ptx::load_ahead<uint32_t>(column_of_nibbles(weights, batch, line) + plane +
                                     word * sizeof(uint32_t));
}

// The value of the code that has this lane's number, modulo the table's length.
TG_DEVICE float table_entry(tg_type type)
{
    constexpr float E2M1[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6};
    constexpr float IQ4[] = {TG_IQ4_VALUES}, NF4[] = {TG_NF4_VALUES};
    float entry = 0;
#pragma unroll
    for (uint32_t code = 0; code < TG_TABLE_VALUES; code++) {
        const float value = type == TG_TYPE_E2M1  ? E2M1[code]
                            : type == TG_TYPE_IQ4 ? IQ4[code]
                                                  : NF4[code];
        entry = ptx::lane() % TG_TABLE_VALUES == code ? value : entry;
    }
    return entry;
}

// Reads runs of one input. Whole warps use it, since its table is spread over their lanes.
class Decoder
{
  public:
    // `whole_depth` is the product's K.
    TG_DEVICE Decoder(const tg_cuda_input &input, const tg_cuda_scaling *offsets, uint32_t batch,
                      uint32_t whole_depth)
        : input(input), offsets(offsets), batch(batch), whole_depth(whole_depth),
          entry(table_entry(input.type))
    {
    }

    // `k` is a multiple of the run, and inside K. Elements from `end_k` on come out as 0.
    TG_DEVICE void decode(DecodedRun &run, uint32_t line, uint32_t k, uint32_t end_k) const
    {
        if (tg_is_among(input.type, TG_STORED_AS_NIBBLES)) {
            read_codes(run, line, k);
        } else if (input.type == TG_TYPE_F32) {
            read<uint32_t>(run, line, k, [](uint32_t bits) { return __uint_as_float(bits); });
        } else if (is_16_bit(input.type)) {
            read<uint16_t>(run, line, k, [&](uint32_t bits) {
                return input.type == TG_TYPE_F16 ? ptx::widen<TG_TYPE_F16>(bits)
                                                 : ptx::widen<TG_TYPE_BF16>(bits);
            });
        } else if (is_fp8(input.type)) {
            read<uint8_t>(run, line, k, [&](uint32_t bits) {
                return input.type == TG_TYPE_E4M3 ? widen_fp8<TG_TYPE_E4M3>(bits)
                                                  : widen_fp8<TG_TYPE_E5M2>(bits);
            });
        } else {
            read<uint8_t>(run, line, k, [&](uint32_t bits) {
                return float(input.type == TG_TYPE_S8 ? int8_t(bits) : int32_t(bits));
            });
        }
        const float zero = float(load_zero(input.scaling, batch, line, k));
        const float scale = block_value(input.scaling, batch, line, k, 1);
        const float offset = offsets ? block_value(*offsets, batch, line, k, -0.0F) : -0.0F;
#pragma unroll
        for (uint32_t i = 0; i < DECODED_RUN; i++) {
            run[i] = k + i < end_k ? fmaf(run[i] - zero, scale, offset) : 0;
        }
    }

  private:
    const tg_cuda_input &input;
    const tg_cuda_scaling *const offsets; // Null for A.
    const uint32_t batch, whole_depth;
    const float entry;

    // Past the end of K it rereads the last element.
    template <typename Element, typename Widen>
    TG_DEVICE void read(DecodedRun &run, uint32_t line, uint32_t k, Widen widen) const
    {
        const uint64_t line_step = input.k_is_contiguous ? input.leading_dimension : 1;
        const uint64_t k_step = input.k_is_contiguous ? 1 : input.leading_dimension;
        const uint64_t first = input.address + batch * input.batch_stride +
                               (line * line_step + k * k_step) * sizeof(Element);
        uint32_t bits[DECODED_RUN];
        if (input.k_is_contiguous && input.alignment == sizeof(uint4) &&
            whole_depth - k >= DECODED_RUN) {
            constexpr uint32_t TOGETHER = min_of(DECODED_RUN, sizeof(uint4) / sizeof(Element));
#pragma unroll
            for (uint32_t i = 0; i < DECODED_RUN; i += TOGETHER) {
                const auto vector =
                    ptx::global<Run<Element, TOGETHER>>(first + i * sizeof(Element));
                for_each_constant<TOGETHER>([&](auto j) { bits[i + j] = vector.elements[j]; });
            }
        } else {
#pragma unroll
            for (uint32_t i = 0; i < DECODED_RUN; i++) {
                bits[i] = ptx::global<Element>(first + min(i, whole_depth - 1 - k) * k_step *
                                                           sizeof(Element));
            }
        }
        for_each_constant<DECODED_RUN>([&](auto i) { run[i] = widen(bits[i]); });
    }

    TG_DEVICE static constexpr uint32_t min_of(uint32_t x, uint32_t y)
    {
        return x < y ? x : y;
    }

    TG_DEVICE void read_codes(DecodedRun &run, uint32_t line, uint32_t k) const
    {
        constexpr uint32_t NIBBLE_BITS = 4, NIBBLE = 0xF, HALF_BITS = 16, WORD_BITS = 32;
        const uint32_t nibbles =
            ptx::global<uint32_t>(column_of_nibbles(input, batch, line) + k / 2);
        const uint32_t more = high_bits(input.type);
        const uint32_t high = more > 0 ? load_high_word(input, batch, line, k, whole_depth) >>
                                             k * more % WORD_BITS / 2
                                       : 0;
        const int32_t sign =
            tg_is_among(input.type, TG_SIGNED_CODES) ? 1 << (NIBBLE_BITS - 1 + more) : 0;
        const bool has_table = tg_is_among(input.type, TG_TABLES);
#pragma unroll
        for (uint32_t i = 0; i < DECODED_RUN; i++) {
            const uint32_t half = i % 2 * HALF_BITS;
            const int32_t code = (nibbles >> (half + i / 2 * NIBBLE_BITS) & NIBBLE) |
                                 (high >> (half + i / 2 * more) & ((1U << more) - 1))
                                     << NIBBLE_BITS;
            run[i] =
                has_table ? __shfl_sync(ptx::ALL_LANES, entry, code) : float((code ^ sign) - sign);
        }
    }
};
