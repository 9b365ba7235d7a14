/* A linear layer's parameters, as the device wants them and as the CPU checks them. */
#ifndef FEED_FORWARD_LINEAR_H
#define FEED_FORWARD_LINEAR_H

#include "support.h"

enum { GROUP_SIZE = 64 }; /* This many 4-bit weights share a scale and a zero. */

typedef struct linear_layer {
    size_t outputs, inputs;
    tg_type weight_type; /* f16, which has no scales or zeros; or u4. */

    void *parameters[TG_OPERAND_COUNT]; /* NULL for the operands that are none. */

    float *file_weights; /* [outputs][inputs], as PyTorch stores them. */
    float *weights;      /* What is left of them in weight_type. */
    float *bias;
} linear_layer;

/* Reads the tensors NAME.weight and NAME.bias. */
linear_layer linear_load(const char *path, const char *name, tg_type weight_type);
void linear_destroy(const linear_layer *layer);

#endif
