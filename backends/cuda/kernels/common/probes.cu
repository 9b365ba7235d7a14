// The probes of runtime/planner/probe.h. The build defines PROBE as one of the kinds below, and the
// type of the call's A says what is multiplied.
#include "cuda/kernels/common/probes.h"
#include "cuda/kernels/ptx/mma.cuh"
#ifdef PROBE_WGMMA
#include "cuda/kernels/ptx/wgmma.cuh"
#endif

enum { MEMORY, VECTOR, MMA, MMA_FP8 };

// A word of ones. Alpha is 1 too, which keeps the compiler from knowing them.
template <tg_type TYPE> TG_DEVICE uint32_t ones_of(float alpha)
{
    constexpr uint32_t BITS = TYPE == TG_TYPE_F16    ? 0x3C003C00
                              : TYPE == TG_TYPE_BF16 ? 0x3F803F80
                              : TYPE == TG_TYPE_E4M3 ? 0x38383838
                              : TYPE == TG_TYPE_E5M2 ? 0x3C3C3C3C
                                                     : 0x01010101;
    return BITS * uint32_t(alpha);
}

template <tg_type TYPE> constexpr uint32_t ELEMENT_BYTES = tg_is_among(TYPE, TG_HALVES) ? 2 : 1;

template <tg_type TYPE> TG_DEVICE float value_of(uint32_t sum)
{
    return tg_is_among(TYPE, TG_BYTES) ? float(int32_t(sum)) : __uint_as_float(sum);
}

// Calls `count` with whichever of the types this is.
template <tg_type... TYPES, typename Count> TG_DEVICE float count_as(tg_type type, Count count)
{
    float result = 0;
    ((result = type == TYPES ? count(Constant<TYPES>{}) : result), ...);
    return result;
}

#ifdef PROBE_WGMMA

template <tg_type TYPE> TG_DEVICE float count_by_wgmma(const tg_cuda_arguments &call)
{
    using namespace ptx::wgmma;
    constexpr uint32_t SUMS = TG_PROBE_WGMMA_SUMS;
    constexpr uint32_t COLUMNS = SUMS * TG_WARPGROUP_THREADS / TG_WGMMA_ROWS;
    constexpr uint32_t ROW_SLICES = TG_TMA_STEP_BYTES / DEPTH_BYTES;

    extern __shared__ __align__(TG_TMA_ALIGNMENT) uint32_t words[];
    for (uint32_t i = threadIdx.x; i < TG_PROBE_WGMMA_BYTES / sizeof *words;
         i += TG_PROBE_THREADS) {
        words[i] = ones_of<TYPE>(call.alpha);
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); // wgmma reads through that proxy.
    __syncthreads();

    const SharedTile<COLUMNS, true> ones(ptx::shared_address(words));
    for_each_constant<SUMS>([](auto i) { write_accumulator<i>(0); });
    uint32_t k = 0;
    do {
        begin_group();
        for_each_constant<TG_PROBE_STEP * ELEMENT_BYTES<TYPE> / DEPTH_BYTES>([&](auto slice) {
            const uint64_t both = ones.descriptor(0, slice % ROW_SLICES);
            multiply<0, COLUMNS, TYPE, TYPE, true, true>(both, both, true);
        });
        end_group();
        wait<1>();
        k += TG_PROBE_STEP;
    } while (k < call.k);
    wait<0>();

    float mean = 0;
    for_each_constant<SUMS>([&](auto i) { mean += value_of<TYPE>(read_accumulator<i>()) / SUMS; });
    return mean;
}

TG_DEVICE float count_k(const tg_cuda_arguments &call)
{
    ptx::wgmma::declare_accumulators<TG_PROBE_WGMMA_SUMS>();
    return count_as<TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_S8, TG_TYPE_U8, TG_TYPE_E4M3, TG_TYPE_E5M2>(
        call.a.type, [&](auto type) { return count_by_wgmma<type>(call); });
}

#else

TG_DEVICE float count_by_reading(const tg_cuda_arguments &call)
{
    float sum = 0;
    for (uint32_t k = 0; k < call.k; k += TG_PROBE_MEMORY_STEP) {
#pragma unroll
        for (uint32_t i = 0; i < TG_PROBE_MEMORY_STEP; i++) {
            const uint64_t vector =
                (uint64_t(blockIdx.x) * call.k + k + i) * TG_PROBE_THREADS + threadIdx.x;
            const float4 floats = ptx::global<float4>(call.a.address + vector * sizeof(float4));
            sum += floats.x + floats.y + floats.z + floats.w;
        }
    }
    return sum;
}

// An f32, or a pair of f16.
template <tg_type TYPE> TG_DEVICE float count_by_fma(const tg_cuda_arguments &call)
{
    constexpr bool IS_PAIR = TYPE == TG_TYPE_F16;
    constexpr uint32_t HALF_BITS = 16;
    const uint32_t one = IS_PAIR ? ones_of<TYPE>(call.alpha) : __float_as_uint(call.alpha);
    uint32_t sums[TG_PROBE_SUMS];
#pragma unroll
    for (uint32_t i = 0; i < TG_PROBE_SUMS; i++) { // Apart, or the assembler would keep only one.
        sums[i] = IS_PAIR ? ptx::pack<TG_TYPE_F16>(i, i) : __float_as_uint(i);
    }
#pragma unroll 16
    for (uint32_t k = 0; k < call.k; k++) {
#pragma unroll
        for (uint32_t &sum : sums) {
            if constexpr (IS_PAIR) {
                sum = ptx::fma_pairs<TYPE>(sum, one, one);
            } else {
                sum = __float_as_uint(
                    fmaf(__uint_as_float(sum), __uint_as_float(one), __uint_as_float(one)));
            }
        }
    }
    float mean = 0;
#pragma unroll
    for (uint32_t i = 0; i < TG_PROBE_SUMS; i++) {
        float value = __uint_as_float(sums[i]);
        if constexpr (IS_PAIR) {
            value = (ptx::widen<TYPE>(sums[i]) + ptx::widen<TYPE>(sums[i] >> HALF_BITS)) / 2;
        }
        mean += (value - i) / TG_PROBE_SUMS;
    }
    return mean;
}

template <tg_type TYPE> TG_DEVICE float count_by_mma(const tg_cuda_arguments &call)
{
    constexpr uint32_t FRAGMENT_SUMS = 4, FRAGMENT_BYTES = 32,
                       DEPTH = FRAGMENT_BYTES / ELEMENT_BYTES<TYPE>;
    const uint32_t one = ones_of<TYPE>(call.alpha);
    const FragmentBits ones = {one, one, one, one};
    uint32_t sums[TG_PROBE_SUMS];
#pragma unroll
    for (uint32_t i = 0; i < TG_PROBE_SUMS; i++) {
        sums[i] = tg_is_among(TYPE, TG_BYTES) ? i : __float_as_uint(i);
    }
#pragma unroll 4
    for (uint32_t k = 0; k < call.k; k += DEPTH) {
#pragma unroll
        for (uint32_t i = 0; i < TG_PROBE_SUMS; i += FRAGMENT_SUMS) {
            ptx::mma<TYPE, TYPE>(sums[i], sums[i + 1], sums[i + 2], sums[i + 3], ones, one, one);
        }
    }
    float mean = 0;
#pragma unroll
    for (uint32_t i = 0; i < TG_PROBE_SUMS; i++) {
        mean += (value_of<TYPE>(sums[i]) - i) / TG_PROBE_SUMS;
    }
    return mean;
}

template <int KIND = PROBE> TG_DEVICE float count_k(const tg_cuda_arguments &call)
{
    const auto by_mma = [&](auto type) { return count_by_mma<type>(call); };
    if constexpr (KIND == MEMORY) {
        return count_by_reading(call);
    } else if constexpr (KIND == VECTOR) {
        return call.a.type == TG_TYPE_F32 ? count_by_fma<TG_TYPE_F32>(call)
                                          : count_by_fma<TG_TYPE_F16>(call);
    } else if constexpr (KIND == MMA) {
        return count_as<TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_S8, TG_TYPE_U8>(call.a.type, by_mma);
    } else {
        return count_as<TG_TYPE_E4M3, TG_TYPE_E5M2>(call.a.type, by_mma);
    }
}

#endif

TG_KERNEL(TG_PROBE_THREADS, 1)(const __grid_constant__ tg_cuda_arguments call)
{
    ptx::await_previous_kernel();
    const uint64_t own = uint64_t(blockIdx.x) * TG_PROBE_THREADS + threadIdx.x;
    ptx::global<float>(call.d.address + own * sizeof(float)) += count_k(call);
}
