// A sound kernel, and one for each thing that the build must refuse. FAULT chooses.
#include <stdio.h>

enum { NONE, SPILL, STACK_FRAME, UNBOUNDED, SERIALISED, NO_WAIT, NO_FENCE };

constexpr int WARPGROUP_THREADS = 128, MOST_THREADS = 1024, LIVE_VALUES = 96;

#if HAS_WARNING
#warning "Something is amiss."
#endif

__device__ __forceinline__ void multiply(float (&sums)[4], unsigned long long descriptor)
{
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, "
        "1, 0, 0;"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "l"(descriptor));
}

extern "C" __global__ void __launch_bounds__(FAULT == SPILL ? MOST_THREADS : WARPGROUP_THREADS)
    spoiled(volatile float *data, unsigned long long descriptor)
{
    if (FAULT == SPILL || FAULT == STACK_FRAME) {
        float values[LIVE_VALUES];
#pragma unroll
        for (int i = 0; i < LIVE_VALUES; i++) {
            values[i] = data[i];
        }
#pragma unroll
        for (int i = 0; i < LIVE_VALUES; i++) {
            data[i] = values[FAULT == SPILL ? i : threadIdx.x % LIVE_VALUES];
        }
        return;
    }
    if (FAULT == UNBOUNDED) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    }
    float sums[4] = {data[0], data[1], data[2], data[3]};
    if (FAULT != NO_FENCE) {
        asm volatile("wgmma.fence.sync.aligned;"
                     : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]));
    }
    multiply(sums, descriptor);
    asm volatile("wgmma.commit_group.sync.aligned;");
    if (FAULT != NO_WAIT) {
        asm volatile("wgmma.wait_group.sync.aligned 0;"
                     : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]));
    }
    if (FAULT == SERIALISED) {
        printf("ptxas cannot see into this call.");
    }
    data[threadIdx.x] = sums[0] + sums[1] + sums[2] + sums[3];
}
