// The probes of runtime/planner/probe.h. A block's tile of D is one run of memory, and its threads
// share that in any way that suits them.
#include "cuda/kernels/common/probes.h"
#include "cuda/kernels/ptx/basics.cuh"
#ifdef PROBE_WGMMA
#include "cuda/kernels/ptx/wgmma.cuh"
#endif

// The `index`th of a thread's `count` values of that type.
template <typename T> TG_DEVICE T &value_of(uint64_t matrix, uint32_t count, uint32_t index)
{
    const uint64_t row = uint64_t(blockIdx.x) * count + index;
    return ptx::global<T>(matrix + (row * TG_PROBE_THREADS + threadIdx.x) * sizeof(T));
}

#ifdef PROBE_WGMMA

TG_KERNEL(TG_PROBE_THREADS, 1)(const __grid_constant__ tg_cuda_arguments call)
{
    using namespace ptx::wgmma;
    constexpr uint32_t ACCUMULATORS = TG_PROBE_WGMMA_VALUES;
    constexpr uint32_t COLUMNS = ACCUMULATORS * TG_WARPGROUP_THREADS / TG_WGMMA_ROWS;
    constexpr uint32_t SLICES = TG_PROBE_STEP * sizeof(uint16_t) / DEPTH_BYTES;
    declare_accumulators<ACCUMULATORS>();

    extern __shared__ __align__(TG_TMA_ALIGNMENT) uint32_t pairs[];
    for (uint32_t i = threadIdx.x; i < TG_PROBE_WGMMA_BYTES / sizeof *pairs;
         i += TG_PROBE_THREADS) {
        pairs[i] = ptx::pack<TG_TYPE_F16>(call.alpha, call.alpha);
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); // wgmma reads through that proxy.
    __syncthreads();

    const SharedTile<COLUMNS, true> ones(ptx::shared_address(pairs));
    for_each_constant<ACCUMULATORS>([](auto i) { write_accumulator<i>(0); });
    uint32_t k = 0;
    do {
        begin_group();
        for_each_constant<SLICES>([&](auto slice) {
            const uint64_t both = ones.descriptor(0, slice);
            multiply<0, COLUMNS, TG_TYPE_F16, TG_TYPE_F16, true, true>(both, both, true);
        });
        end_group();
        wait<1>();
        k += TG_PROBE_STEP;
    } while (k < call.k);
    wait<0>();

    ptx::await_previous_kernel();
    for_each_constant<ACCUMULATORS>([&](auto i) {
        value_of<float>(call.d.address, ACCUMULATORS, i) += __uint_as_float(read_accumulator<i>());
    });
}

#else

enum { COPY, FMA, MMA }; // The build defines PROBE as one of these.

// Adds TG_PROBE_STEP to each of a thread's values.
template <uint32_t COUNT> TG_DEVICE void step(float4 (&accumulators)[COUNT], float one)
{
    constexpr uint32_t DEPTH = PROBE == MMA ? 16 : 1;
    const uint32_t ones = ptx::pack<TG_TYPE_F16>(one, one);
#pragma unroll 16
    for (uint32_t k = 0; k < TG_PROBE_STEP; k += DEPTH) {
#pragma unroll
        for (float4 &sum : accumulators) {
            if constexpr (PROBE == MMA) {
                asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
                             "{%4, %4, %4, %4}, {%4, %4}, {%0, %1, %2, %3};"
                             : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
                             : "r"(ones));
            } else {
                sum = {fmaf(sum.x, one, one), fmaf(sum.y, one, one), fmaf(sum.z, one, one),
                       fmaf(sum.w, one, one)};
            }
        }
    }
}

TG_KERNEL(TG_PROBE_THREADS, 2)(const __grid_constant__ tg_cuda_arguments call)
{
    constexpr bool COPIES = PROBE == COPY;
    constexpr uint32_t VECTORS = TG_PROBE_VALUES * sizeof(float) / sizeof(float4);
    float4 values[VECTORS];
    ptx::await_previous_kernel();
    for_each_constant<VECTORS>([&](auto i) {
        values[i] = value_of<float4>(COPIES ? call.a.address : call.d.address, VECTORS, i);
    });
    for (uint32_t k = COPIES ? call.k : 0; k < call.k; k += TG_PROBE_STEP) {
        step(values, call.alpha);
    }
    for_each_constant<VECTORS>(
        [&](auto i) { value_of<float4>(call.d.address, VECTORS, i) = values[i]; });
}

#endif
