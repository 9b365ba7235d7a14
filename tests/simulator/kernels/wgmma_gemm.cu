// A persistent f16 GEMM. One producer and two consumer warpgroups share a ring of stages. The two
// blocks of a cluster take tiles one above the other, and each multicasts half of their B.
#include "gemm_shapes.h"
#include "wrappers.cuh"

struct Layout {
    uint32_t base;
    __device__ uint32_t a(int stage) const
    {
        return base + stage * WGMMA_STAGE_BYTES;
    }
    __device__ uint32_t b(int stage) const
    {
        return a(stage) + WGMMA_A_BYTES;
    }
    __device__ uint32_t c() const
    {
        return a(WGMMA_STAGES);
    }
    __device__ uint32_t full(int stage) const
    {
        return c() + WGMMA_C_BYTES + 16 * stage;
    }
    __device__ uint32_t empty(int stage) const
    {
        return full(stage) + 8;
    }
};

__device__ void produce(Layout s, const CUtensorMap *a, const CUtensorMap *b, int row, int column,
                        int steps, int &count)
{
    const uint32_t rank = cluster_rank();
    for (int step = 0; step < steps; step++, count++) {
        const int stage = count % WGMMA_STAGES;
        BARRIER_WAIT("/*empty*/", s.empty(stage), count / WGMMA_STAGES % 2 ^ 1);
        arrive_expecting(s.full(stage), WGMMA_STAGE_BYTES);
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0 /*a*/], [%1, {%3, %4}], [%2];" ::"r"(s.a(stage)),
                     "l"(a), "r"(s.full(stage)), "r"(step * WGMMA_K), "r"(row)
                     : "memory");
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes."
                     "multicast::cluster [%0], [%1, {%3, %4}], [%2], /*mask*/ %5;" ::"r"(
                         s.b(stage) + rank * WGMMA_B_BYTES / 2),
                     "l"(b), "r"(s.full(stage)), "r"(step * WGMMA_K),
                     "r"(column + rank * WGMMA_N / 2), "h"(uint16_t(3))
                     : "memory");
    }
}

// K-major, with the 128-byte swizzle.
__device__ uint64_t descriptor(uint32_t address)
{
    uint64_t bits;
    asm("or.b64 %0, %1, 0x4000004000010000;" : "=l"(bits) : "l"(uint64_t(address & 0x3FFFF) >> 4));
    return bits;
}

// One thread of the warpgroup tells each block of the cluster.
__device__ void release(Layout s, int stage)
{
    if (threadIdx.x % 128 < 2) {
        asm volatile("/*release*/ { .reg .b32 peer; mapa.shared::cluster.u32 peer, %0, %1; "
                     "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [peer]; }" ::"r"(
                         s.empty(stage)),
                     "r"(threadIdx.x % 128)
                     : "memory");
    }
}

__device__ void consume(Layout s, int consumer, int steps, int &count, float (&sums)[32])
{
#pragma unroll 1
    for (int step = 0; step < steps; step++, count++) {
        const int stage = count % WGMMA_STAGES;
        BARRIER_WAIT("/*full*/", s.full(stage), count / WGMMA_STAGES % 2);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        for (int j = 0; j < WGMMA_K / 16; j++) {
            asm volatile("{ .reg .pred p; setp.ne.b32 p, %34, 0; "
                         "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {" FIRST_32
                         "}, %32, %33, p, 1, 1, 0, 0; }"
                         : SIXTEEN("+f", sums, 0), SIXTEEN("+f", sums, 16)
                         : "l"(descriptor(s.a(stage) + consumer * WGMMA_A_BYTES / 2 + 32 * j)),
                           "l"(descriptor(s.b(stage) + 32 * j)), "r"(step + j));
        }
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::
                         : "memory");
        if (step > 0) {
            release(s, (count - 1) % WGMMA_STAGES);
        }
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;"
                 : SIXTEEN("+f", sums, 0), SIXTEEN("+f", sums, 16)::"memory");
    release(s, (count - 1) % WGMMA_STAGES);
}

__device__ void store(Layout s, const CUtensorMap *c, int consumer, int row, int column,
                      const float (&sums)[32])
{
    const uint32_t buffer = s.c() + consumer * WGMMA_C_BYTES / 2;
    const int thread = threadIdx.x % 128;
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
    asm volatile("bar.sync %0, 128;" ::"r"(1 + consumer) : "memory");
    for (int j = 0; j < WGMMA_N / 16; j++) {
        const int line = thread / 32 * 16 + thread % 16;
        const int unit = 2 * j + thread % 32 / 16;
        const float *v = sums + 8 * j;
        asm volatile(
            "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0 /*row*/], {%1, %2, %3, %4};" ::"r"(
                buffer + line * 128 + (unit ^ line % 8) * 16),
            "r"(pack_halves(v[0], v[1])), "r"(pack_halves(v[2], v[3])),
            "r"(pack_halves(v[4], v[5])), "r"(pack_halves(v[6], v[7]))
            : "memory");
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    asm volatile("/*written*/ bar.sync %0, 128;" ::"r"(1 + consumer) : "memory");
    if (thread == 0) {
        asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%2, %3}], [%1]; "
                     "cp.async.bulk.commit_group;" ::"l"(c),
                     "r"(buffer), "r"(column), "r"(row + consumer * 64)
                     : "memory");
    }
}

extern "C" __global__ __cluster_dims__(2)
    __launch_bounds__(WGMMA_THREADS, 1) void wgmma_gemm(const __grid_constant__ CUtensorMap a,
                                                        const __grid_constant__ CUtensorMap b,
                                                        const __grid_constant__ CUtensorMap c,
                                                        int m, int n, int k)
{
    extern __shared__ __align__(1024) uint8_t memory[];
    const Layout s{shared_address(memory)};
    if (threadIdx.x < WGMMA_STAGES) {
        BARRIER_INIT("/*init-full*/", s.full(threadIdx.x), 1);
        BARRIER_INIT("/*init-empty*/", s.empty(threadIdx.x), 4);
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    CLUSTER_SYNC("/*start*/");

    const int columns = (n + WGMMA_N - 1) / WGMMA_N;
    const int pairs = (m + 2 * WGMMA_M - 1) / (2 * WGMMA_M) * columns;
    const int steps = (k + WGMMA_K - 1) / WGMMA_K;
    const auto row_of = [&](int pair) {
        return (pair / columns * 2 + int(cluster_rank())) * WGMMA_M;
    };
    int count = 0;
    if (threadIdx.x < 128) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        for (int pair = blockIdx.x / 2; pair < pairs && threadIdx.x == 0; pair += gridDim.x / 2) {
            produce(s, &a, &b, row_of(pair), pair % columns * WGMMA_N, steps, count);
        }
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        const int consumer = threadIdx.x / 128 - 1;
        float sums[32] = {};
        for (int pair = blockIdx.x / 2; pair < pairs; pair += gridDim.x / 2) {
            consume(s, consumer, steps, count, sums);
            store(s, &c, consumer, row_of(pair), pair % columns * WGMMA_N, sums);
        }
        asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
    }
    CLUSTER_SYNC("/*end*/");
}
