// PTX for the test kernels. A comment such as /*full*/ marks a line that a test edits.
#pragma once

#include <cuda.h>
#include <cuda_fp16.h>
#include <stdint.h>

__device__ inline uint32_t shared_address(const void *pointer)
{
    return uint32_t(__cvta_generic_to_shared(pointer));
}

__device__ inline uint32_t cluster_rank()
{
    uint32_t rank;
    asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
    return rank;
}

#define CLUSTER_SYNC(mark)                                                                         \
    asm volatile(mark " barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory")

#define BARRIER_INIT(mark, barrier, count)                                                         \
    asm volatile(mark " mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "n"(count)        \
                 : "memory")

#define BARRIER_WAIT(mark, barrier, parity)                                                        \
    asm volatile(mark " { .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], " \
                      "%1; @!p bra again; }" ::"r"(barrier),                                       \
                 "r"(parity)                                                                       \
                 : "memory")

__device__ inline void arrive_expecting(uint32_t barrier, uint32_t bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], /*bytes*/ %1;" ::"r"(barrier),
                 "r"(bytes)
                 : "memory");
}

__device__ inline uint32_t pack_halves(float low, float high)
{
    uint32_t pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

#define FOUR(c, d, i) c(d[i]), c(d[i + 1]), c(d[i + 2]), c(d[i + 3])
#define SIXTEEN(c, d, i) FOUR(c, d, i), FOUR(c, d, i + 4), FOUR(c, d, i + 8), FOUR(c, d, i + 12)
#define FIRST_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define FIRST_32                                                                                   \
    FIRST_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
