/* A model of Llama's architecture on an opened device. Loading makes every plan and buffer. */
#ifndef GENERATE_MODEL_H
#define GENERATE_MODEL_H

#include "linear.h"

enum { MAX_LENGTH = 512 }; /* Tokens. */

/* A layer on the device. Its dispatch lacks only A, C and D. */
typedef struct projection {
    tg_plan *plan;
    tg_dispatch dispatch;
} projection;

typedef struct model_block {
    float *attention_norm, *feed_forward_norm;
    projection query, key, value, output, up, down;
    tg_buffer *keys, *values; /* [position][key head][head width] */
} model_block;

typedef struct llama {
    tg_device *device; /* It owns the plans and the buffers. */
    int64_t width, hidden_width, vocabulary;
    int64_t heads, key_heads, head_width;
    double norm_epsilon, rope_base;

    linear_layer embedding; /* It stays on the host, where a token picks one of its columns. */
    int block_count;
    model_block *blocks;
    float *final_norm;
    projection logits;

    tg_plan *score_plan, *mix_plan; /* Attention's two products, at any length. */

    tg_buffer *residual;       /* The token's state, which each block adds to. */
    tg_buffer *first, *second; /* What one product leaves for the next. */
    float *scratch;            /* On the host, and as large as either of those. */
} llama;

llama model_load(tg_device *device, const char *path);
void model_destroy(const llama *model);

/* Takes in the token at the next position. Returns the logits of the one after it, which last until
 * the next call. */
const float *model_step(const llama *model, int64_t token, int64_t position);

#endif
