// Block 0 of two performs one transfer. The test puts the instruction, as the library spells it, in
// place of the mark.
#include "transfer_job.h"
#include "wrappers.cuh"

extern "C" __global__ __cluster_dims__(2) void transfer(const __grid_constant__ CUtensorMap map,
                                                        transfer_job job)
{
    extern __shared__ __align__(1024) uint4 image[];
    uint4 *saved = reinterpret_cast<uint4 *>(job.images + blockIdx.x * IMAGE_BYTES);
    const uint32_t barrier = shared_address(image) + IMAGE_BYTES;
    const bool receives = job.receivers >> blockIdx.x & 1;
    for (int i = threadIdx.x; i < IMAGE_BYTES / 16; i += blockDim.x) {
        image[i] = saved[i];
    }
    if (threadIdx.x == 0) {
        BARRIER_INIT("", barrier, 1);
        if (receives) {
            arrive_expecting(barrier, job.expected_bytes);
        }
    }
    asm volatile("fence.proxy.async;" ::: "memory");
    CLUSTER_SYNC("");

    if (blockIdx.x == 0 && threadIdx.x == 0) {
        const int32_t *c = job.coordinates;
        asm volatile(
            "{ .reg .b64 %%map, %%policy; .reg .b32 %%buffer, %%barrier, %%c<5>; .reg .b16 %%mask, "
            "%%o<3>;\n"
            "mov.b64 %%map, %0; createpolicy.fractional.L2::evict_first.b64 %%policy;\n"
            "mapa.shared::cluster.u32 %%buffer, %1, %3; mapa.shared::cluster.u32 %%barrier, %2, "
            "%3;\n"
            "mov.b32 %%c0, %4; mov.b32 %%c1, %5; mov.b32 %%c2, %6; mov.b32 %%c3, %7; mov.b32 %%c4, "
            "%8;\n"
            "mov.b16 %%o0, %9; mov.b16 %%o1, %10; mov.b16 %%o2, %11; mov.b16 %%mask, %12;\n"
            "/*transfer*/\n"
            "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; }" ::"l"(&map),
            "r"(shared_address(image) + job.buffer_offset), "r"(barrier), "r"(job.target),
            FOUR("r", c, 0), "r"(c[4]), "h"(job.offsets[0]), "h"(job.offsets[1]),
            "h"(job.offsets[2]), "h"(uint16_t(job.receivers))
            : "memory");
    }
    if (receives) {
        BARRIER_WAIT("/*full*/", barrier, 0);
    }
    for (int i = threadIdx.x; i < IMAGE_BYTES / 16; i += blockDim.x) {
        saved[i] = image[i];
    }
    CLUSTER_SYNC("");
}
