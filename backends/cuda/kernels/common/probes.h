/* The sizes of probes.cu. Compiled as C for the host and as CUDA for the device. */
#ifndef TG_CUDA_KERNELS_COMMON_PROBES_H
#define TG_CUDA_KERNELS_COMMON_PROBES_H

enum {
    TG_PROBE_THREADS = 256,
    TG_PROBE_MEMORY_STEP = 16, /* Elements of K in one turn of a loop. */
    TG_PROBE_STEP = 128,

    /* Registers of sums in each thread. */
    TG_PROBE_SUMS = 32,
    TG_PROBE_WGMMA_SUMS = 128,

    /* One swizzled row for each of B's 256 columns. A reads the same bytes. */
    TG_PROBE_WGMMA_BYTES = 256 * 128
};

#endif
