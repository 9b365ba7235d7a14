/* What the test GEMMs and their host share. Both compute C = A B', with K contiguous in A and B. */
#ifndef TG_SIMULATOR_GEMM_SHAPES_H
#define TG_SIMULATOR_GEMM_SHAPES_H

enum {
    WGMMA_M = 128,
    WGMMA_N = 64,
    WGMMA_K = 64,
    WGMMA_STAGES = 3,
    WGMMA_THREADS = 384,
    WGMMA_A_BYTES = WGMMA_M * WGMMA_K * 2,
    WGMMA_B_BYTES = WGMMA_N * WGMMA_K * 2,
    WGMMA_C_BYTES = WGMMA_M * WGMMA_N * 2,
    WGMMA_STAGE_BYTES = WGMMA_A_BYTES + WGMMA_B_BYTES,
    WGMMA_SHARED_BYTES = WGMMA_STAGES * (WGMMA_STAGE_BYTES + 16) + WGMMA_C_BYTES
};

enum { MMA_M = 64, MMA_N = 32, MMA_K = 32, MMA_THREADS = 128 };

#endif
