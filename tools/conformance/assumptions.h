/* What the CUDA backend assumes of a GPU, and has seen hold only on our own simulator. No other
 * project's kernel has borne these out there, so a case that fails on a GPU may mean that the
 * simulator and the kernels share one misreading. */
#ifndef TILEGEMM_CONFORMANCE_ASSUMPTIONS_H
#define TILEGEMM_CONFORMANCE_ASSUMPTIONS_H

typedef enum assumption {
    ASSUMPTION_NONE,
    ASSUMPTION_UNSIGNED_WGMMA,
    ASSUMPTION_UNSIGNED_MMA,
    ASSUMPTION_E5M2_AS_A,
    ASSUMPTION_WGMMA_WIDTHS,
    ASSUMPTION_MN_MAJOR_MULTICAST,
    ASSUMPTION_LARGE_CLUSTERS,
    ASSUMPTION_PARTIAL_COPIES,
    ASSUMPTION_CLUSTER_COUNT,
    ASSUMPTION_OVERLAP_IN_STREAMS,
    ASSUMPTION_OVERLAP_IN_GRAPHS,
    ASSUMPTION_COMPRESSED_PTX, /* It has no case: the GPU kit links a library to try it. */
    ASSUMPTION_FP8_SUMS,
    ASSUMPTION_APPROXIMATIONS,
    ASSUMPTION_MMA_INVARIANCE,
    ASSUMPTION_NAN_FILL,
    ASSUMPTION_RAGGED_STORES,
    ASSUMPTION_IM2COL,
    ASSUMPTION_COUNT
} assumption;

/* NULL for ASSUMPTION_NONE. */
static inline const char *assumption_name(assumption which)
{
    static const char *const names[ASSUMPTION_COUNT] = {
        [ASSUMPTION_UNSIGNED_WGMMA] = "u8 and mixed signs in wgmma",
        [ASSUMPTION_UNSIGNED_MMA] = "u8 and mixed signs in mma.sync",
        [ASSUMPTION_E5M2_AS_A] = "e5m2 as wgmma's A",
        [ASSUMPTION_WGMMA_WIDTHS] = "wgmma with N of 96, 160, 192 and 224",
        [ASSUMPTION_MN_MAJOR_MULTICAST] = "multicast of MN-major boxes",
        [ASSUMPTION_LARGE_CLUSTERS] = "clusters of more than 2 blocks",
        [ASSUMPTION_PARTIAL_COPIES] = "cp.async with a partial source size",
        [ASSUMPTION_CLUSTER_COUNT] = "%nclusterid with no cluster launch",
        [ASSUMPTION_OVERLAP_IN_STREAMS] = "programmatic dependent launch in a stream",
        [ASSUMPTION_OVERLAP_IN_GRAPHS] = "programmatic dependent launch in a graph",
        [ASSUMPTION_COMPRESSED_PTX] = "loading a compressed fatbin of PTX",
        [ASSUMPTION_FP8_SUMS] = "13 bits in wgmma's fp8 sums",
        [ASSUMPTION_APPROXIMATIONS] = "the accuracy of ex2 and rcp",
        [ASSUMPTION_MMA_INVARIANCE] = "batch invariance of mma.sync",
        [ASSUMPTION_NAN_FILL] = "TMA's tiled loads, with NaN fill",
        [ASSUMPTION_RAGGED_STORES] = "TMA's ragged stores",
        [ASSUMPTION_IM2COL] = "TMA's im2col"};
    return names[which];
}

#endif
