// PTX that every architecture from sm_80 has. Shared memory is named by 32-bit addresses, and
// global memory by 64-bit ones.
#pragma once

#include "cuda/kernels/common/kernel.cuh"

namespace ptx
{

constexpr uint32_t ALL_LANES = 0xFFFFFFFF;

// How an instruction spells a type.
// clang-format off
template <tg_type> struct Type;
template <> struct Type<TG_TYPE_F16> { static constexpr char TEXT[] = "f16"; };
template <> struct Type<TG_TYPE_BF16> { static constexpr char TEXT[] = "bf16"; };
template <> struct Type<TG_TYPE_E4M3> { static constexpr char TEXT[] = "e4m3"; };
template <> struct Type<TG_TYPE_E5M2> { static constexpr char TEXT[] = "e5m2"; };
template <> struct Type<TG_TYPE_S8> { static constexpr char TEXT[] = "s8"; };
template <> struct Type<TG_TYPE_U8> { static constexpr char TEXT[] = "u8"; };
template <> struct Type<TG_TYPE_F32> { static constexpr char TEXT[] = "f32"; };
template <> struct Type<TG_TYPE_S32> { static constexpr char TEXT[] = "s32"; };
// clang-format on

TG_DEVICE uint32_t lane()
{
    return threadIdx.x % TG_WARP_THREADS;
}

// threadIdx.x, for a path that a loop seldom takes. What is computed from it stays on that path,
// where it would otherwise be computed once and hold registers throughout.
TG_DEVICE uint32_t thread_afresh()
{
    uint32_t thread;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
    return thread;
}

// The same value, which the compiler must now work out here, and cannot take apart again.
TG_DEVICE uint32_t settled(uint32_t value)
{
    asm volatile("" : "+r"(value));
    return value;
}

TG_DEVICE uint32_t block_afresh()
{
    uint32_t block;
    asm volatile("mov.u32 %0, %%ctaid.x;" : "=r"(block));
    return block;
}

// A value that the whole warp agrees on. The shuffle shows the compiler so, which frees it to use
// uniform registers and branches.
TG_DEVICE uint32_t uniform(uint32_t value)
{
    return __shfl_sync(ALL_LANES, value, 0);
}

TG_DEVICE uint32_t warp()
{
    return uniform(threadIdx.x / TG_WARP_THREADS);
}

TG_DEVICE uint32_t shared_address(const void *pointer)
{
    return uint32_t(__cvta_generic_to_shared(pointer));
}

template <typename T> TG_DEVICE T &global(uint64_t address)
{
    return *static_cast<T *>(__cvta_global_to_generic(address));
}

template <typename T> TG_DEVICE T &shared(uint32_t address)
{
    return *static_cast<T *>(__cvta_shared_to_generic(address));
}

// An unsigned T, widened. L2 also fetches the bytes around it, for the loads that will follow.
template <typename T> TG_DEVICE uint32_t load_ahead(uint64_t address)
{
    uint32_t bits;
    asm volatile("ld.global.L2::128B.u%2 %0, [%1];"
                 : "=r"(bits)
                 : "l"(address), "n"(8 * sizeof(T)));
    return bits;
}

TG_DEVICE void prefetch_into_l1(uint64_t address)
{
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

TG_DEVICE void prefetch_into_l2(uint64_t address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// From sm_90 a kernel is launched while the one before it still runs. Every thread calls this
// before it touches global memory which that one may still use.
TG_DEVICE void await_previous_kernel()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// A pair of f16 or bf16. It rounds to nearest even, and puts `low` in the lower half.
template <tg_type TYPE> TG_DEVICE uint32_t pack(float low, float high)
{
    uint32_t pair;
    asm("cvt.rn.%3x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low), "C"(Type<TYPE>::TEXT));
    return pair;
}

// The same with ReLU, which keeps a NaN.
template <tg_type TYPE> TG_DEVICE uint32_t pack_rectified(float low, float high)
{
    uint32_t pair;
    asm("cvt.rn.relu.%3x2.f32 %0, %1, %2;"
        : "=r"(pair)
        : "f"(high), "f"(low), "C"(Type<TYPE>::TEXT));
    return pair;
}

// x * y + z, for such pairs.
template <tg_type TYPE> TG_DEVICE uint32_t fma_pairs(uint32_t x, uint32_t y, uint32_t z)
{
    uint32_t result;
    asm("fma.rn.%4x2 %0, %1, %2, %3;"
        : "=r"(result)
        : "r"(x), "r"(y), "r"(z), "C"(Type<TYPE>::TEXT));
    return result;
}

template <tg_type TYPE> TG_DEVICE float widen(uint32_t bits)
{
    static_assert(tg_is_among(TYPE, TG_HALVES) || TYPE == TG_TYPE_F32);
    constexpr int BF16_DROPPED_BITS = 16;
    float value = __uint_as_float(TYPE == TG_TYPE_BF16 ? bits << BF16_DROPPED_BITS : bits);
    if constexpr (TYPE == TG_TYPE_F16) {
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(uint16_t(bits)));
    }
    return value;
}

// (x & mask) ^ flips. Left to itself, the compiler may make two instructions of it.
TG_DEVICE uint32_t mask_and_flip(uint32_t x, uint32_t mask, uint32_t flips)
{
    constexpr uint32_t X = 0xF0, MASK = 0xCC, FLIPS = 0xAA; // The columns of a truth table.
    uint32_t result;
    asm("lop3.b32 %0, %1, %2, %3, %4;"
        : "=r"(result)
        : "r"(x), "r"(mask), "r"(flips), "n"((X & MASK) ^ FLIPS));
    return result;
}

// Within 2 ulp. Results below 2^-126 become zero.
TG_DEVICE float exp2(float x)
{
    float y;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
}

// Within 1 ulp.
TG_DEVICE float reciprocal(float x)
{
    float y;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
}

// Unlike fmaxf, keeps a NaN.
TG_DEVICE float max_or_nan(float a, float b)
{
    float y;
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(y) : "f"(a), "f"(b));
    return y;
}

} // namespace ptx
