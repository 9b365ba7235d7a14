/* The sizes of probes.cu. Compiled as C for the host and as CUDA for the device. */
#ifndef TG_CUDA_KERNELS_COMMON_PROBES_H
#define TG_CUDA_KERNELS_COMMON_PROBES_H

enum {
    TG_PROBE_THREADS = 256,
    TG_PROBE_STEP = 64, /* Elements of K in one turn of a loop. */

    /* Elements of D for each thread. */
    TG_PROBE_VALUES = 32,
    TG_PROBE_WGMMA_VALUES = 128,

    /* One step of B's 256 columns in f16. A reads the same bytes. */
    TG_PROBE_WGMMA_BYTES = 256 * TG_PROBE_STEP * 2
};

#endif
