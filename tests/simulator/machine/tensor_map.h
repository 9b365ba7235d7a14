/* What the simulator keeps in a CUtensorMap's 128 opaque bytes. It is not the hardware's layout. */
#ifndef TG_SIMULATOR_TENSOR_MAP_H
#define TG_SIMULATOR_TENSOR_MAP_H

#include <stdbool.h>
#include <stdint.h>

enum { TENSOR_MAP_MAGIC = 0x50414D54, TENSOR_MAP_BYTES = 128, MOST_DIMENSIONS = 5 };

/* Dimensions run innermost first. */
typedef struct tensor_map {
    uint32_t magic;
    uint8_t rank, element_bytes;
    uint8_t swizzle_span; /* In bytes; 16 for none. */
    uint8_t interleave;   /* In bytes; 0 for none. */
    uint64_t address;
    uint64_t strides[MOST_DIMENSIONS]; /* In bytes. */
    uint32_t last[MOST_DIMENSIONS];    /* The size less 1, so that 2^32 fits. */
    uint16_t box[MOST_DIMENSIONS];     /* For im2col: channels, then pixels. */
    int16_t lower[MOST_DIMENSIONS - 2], upper[MOST_DIMENSIONS - 2];
    uint8_t steps[MOST_DIMENSIONS];
    bool is_im2col, fills_with_nan;
    bool converts; /* A tf32 or flush-to-zero type. */
} tensor_map;

_Static_assert(sizeof(tensor_map) <= TENSOR_MAP_BYTES, "it must fit a CUtensorMap");

#endif
