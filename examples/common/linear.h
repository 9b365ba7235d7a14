/* A linear layer's weights from a GGUF file, repacked as the device takes them. */
#ifndef EXAMPLES_LINEAR_H
#define EXAMPLES_LINEAR_H

#include "gguf.h"

typedef struct linear_layer {
    const char *format; /* The file's. */
    tg_problem problem; /* With N, K and all about B; f32 otherwise. */

    /* B, its scales and its offsets, by tg_operand. The others are NULL and 0. */
    void *parameters[TG_OPERAND_COUNT];
    uint64_t sizes[TG_OPERAND_COUNT];
} linear_layer;

#define NO_BLOCK (-1)

/* Reads "blk.BLOCK.NAME.weight", or "NAME.weight". If `gate` is not NULL, that tensor's rows become
 * B's even columns. */
linear_layer linear_load(const gguf_file *file, int block, const char *name, const char *gate);
void linear_destroy(const linear_layer *layer);

/* Writes the K values of a column of B, for work that the CPU does. */
void linear_decode(const linear_layer *layer, int64_t column, float *to);

#endif
