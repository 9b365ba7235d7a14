// PTX that every architecture from sm_80 has. Shared memory is named by 32-bit addresses, and
// global memory by 64-bit ones.
#pragma once

#include "cuda/kernels/common/arguments.h"

#include <utility>

#define TG_DEVICE __device__ __forceinline__

// The head of a module's one kernel. The build defines its name.
#define TG_KERNEL(threads, blocks_on_a_unit)                                                       \
    extern "C" __global__ void __launch_bounds__(threads, blocks_on_a_unit) KERNEL_NAME

template <uint32_t VALUE> struct Constant {
    TG_DEVICE constexpr operator uint32_t() const
    {
        return VALUE;
    }
};

template <typename Visit, uint32_t... VALUES>
TG_DEVICE void for_each_constant(Visit visit, std::integer_sequence<uint32_t, VALUES...>)
{
    (visit(Constant<VALUES>{}), ...);
}

// Calls `visit` with each number below END, as a constant that can be a template's argument.
template <uint32_t END, typename Visit> TG_DEVICE void for_each_constant(Visit visit)
{
    for_each_constant(visit, std::make_integer_sequence<uint32_t, END>{});
}

// Calls `visit` with `value`, which is below END, as such a constant. It branches by halves.
template <uint32_t END, uint32_t FIRST = 0, typename Visit>
TG_DEVICE void with_constant(uint32_t value, Visit visit)
{
    constexpr uint32_t MIDDLE = (FIRST + END) / 2;
    if constexpr (MIDDLE == FIRST) {
        visit(Constant<FIRST>{});
    } else if (value < MIDDLE) {
        with_constant<MIDDLE, FIRST>(value, visit);
    } else {
        with_constant<END, MIDDLE>(value, visit);
    }
}

namespace ptx
{

constexpr uint32_t ALL_LANES = 0xFFFFFFFF;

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

TG_DEVICE uint32_t block_afresh()
{
    uint32_t block;
    asm volatile("mov.u32 %0, %%ctaid.x;" : "=r"(block));
    return block;
}

// The shuffle shows the compiler that the whole warp agrees, which frees it to use uniform
// registers and branches.
TG_DEVICE uint32_t warp()
{
    return __shfl_sync(ALL_LANES, threadIdx.x / TG_WARP_THREADS, 0);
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
// before it touches global memory.
TG_DEVICE void await_previous_kernel()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Both round to nearest even, and put `low` in the lower half.
TG_DEVICE uint32_t pack_f16(float low, float high)
{
    uint32_t pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

TG_DEVICE uint32_t pack_bf16(float low, float high)
{
    uint32_t pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

TG_DEVICE float widen_f16(uint16_t bits)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

TG_DEVICE float widen_bf16(uint16_t bits)
{
    constexpr int DROPPED_BITS = 16;
    return __uint_as_float(uint32_t(bits) << DROPPED_BITS);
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
