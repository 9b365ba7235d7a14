/* Random weights in GGUF's quantised formats, which ggml takes as they are and we import. */
#ifndef TILEGEMM_BENCH_GGUF_WEIGHTS_H
#define TILEGEMM_BENCH_GGUF_WEIGHTS_H

#include "cli/random.h"

#include <tilegemm/tilegemm.h>

/* Some little-endian 16-bit words of a block, which keep only these random bits and gain those. */
typedef struct gguf_patch {
    uint16_t first_byte, bytes, kept, set;
} gguf_patch;

typedef struct gguf_format {
    const char *name;
    int ggml_type;
    uint32_t codes, bytes; /* In a block. */
    gguf_patch patches[2];
} gguf_format;

/* The one that tg_weights_describe turns into this problem's B, or NULL. */
const gguf_format *gguf_format_of(const tg_problem *problem);

/* No scale is above 1, and every weight is exact in f16, to which ggml may decode it. */
void gguf_draw_blocks(const gguf_format *format, uint64_t count, uint8_t *to,
                      random_source *source);

#endif
