/* What the kernel of a network is told. Compiled as C for the host and as CUDA for the device. */
#ifndef TG_CUDA_KERNELS_NETWORK_ARGUMENTS_H
#define TG_CUDA_KERNELS_NETWORK_ARGUMENTS_H

#include "cuda/kernels/common/arguments.h"

enum {
    TG_NETWORK_LAYERS = 8,
    TG_NETWORK_WARP_ROWS = 32,
    TG_NETWORK_GRAIN = 16, /* Of a layer's inputs and outputs in shared memory. */
    TG_NARROW_NETWORK_WIDTH = 64
};

/* As many as a unit has registers for, in the module for layers up to that wide. */
TG_EITHER_SIDE uint32_t tg_network_warps(uint32_t width)
{
    return width <= TG_NARROW_NETWORK_WIDTH ? 12 : 8;
}

/* Of a line of 16-bit elements in shared memory. */
TG_EITHER_SIDE uint32_t tg_network_line_bytes(uint32_t inputs)
{
    return (inputs + TG_NETWORK_GRAIN - 1) / TG_NETWORK_GRAIN * TG_NETWORK_GRAIN *
           (uint32_t)sizeof(uint16_t);
}

typedef struct tg_cuda_layer {
    uint32_t inputs, outputs;
    uint32_t lines; /* That are multiplied: the outputs, up to a power of two from the grain. */
    uint32_t weights, leading_dimension, bias; /* In elements, as in tg_layer_place. */
    uint32_t place;                            /* In shared memory, of its bias and then weights. */
    tg_activation activation;
    float activation_parameter;
} tg_cuda_layer;

/* Shared memory starts with each warp's rows of A, and the layers follow. */
typedef struct tg_cuda_network {
    uint32_t layer_count;
    /* 0 if all the layers stay there. Otherwise they have one place, and take turns at that and at
     * the one so many bytes on. */
    uint32_t turn_bytes;
    tg_cuda_layer layers[TG_NETWORK_LAYERS];
} tg_cuda_network;

typedef struct tg_network_arguments {
    tg_cuda_arguments call;
    tg_cuda_network network;
} tg_network_arguments;

#endif
