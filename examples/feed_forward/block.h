/* A transformer's feed-forward block as two products, the same on both backends:
 *
 *     hidden = gelu(input * up + bias)
 *     output = hidden * down + bias + input
 */
#ifndef FEED_FORWARD_BLOCK_H
#define FEED_FORWARD_BLOCK_H

#include "linear.h"

enum { MAX_TOKENS = 64 };
enum { UP, DOWN, LAYER_COUNT };

/* The block's device memory. Each layer's parameters follow the rest. */
enum { INPUT, HIDDEN, OUTPUT, WORKSPACE, PARAMETERS };
enum { OPERAND_COUNT = PARAMETERS + (LAYER_COUNT * PARAMETER_COUNT) };

typedef struct planned_block {
    tg_plan *plans[LAYER_COUNT];
    uint64_t token_size; /* Bytes in a row of the input or the output, which are f16. */

    uint64_t sizes[OPERAND_COUNT];       /* What the application must allocate. Some are 0. */
    const void *contents[OPERAND_COUNT]; /* What it must upload, or NULL. */
    tg_span operands[OPERAND_COUNT];     /* Where it has put them. */
} planned_block;

typedef struct block_runner block_runner;

/* Plans for every count of tokens up to MAX_TOKENS. */
planned_block block_plan(const block_runner *runner, const linear_layer layers[LAYER_COUNT]);
void block_destroy(const planned_block *block);

tg_dispatch block_dispatch(const planned_block *block, int layer, int64_t tokens);

/* ---- Each backend's file defines these ----------------------------------------------------- */

block_runner *runner_create(const linear_layer layers[LAYER_COUNT]);
tg_plan *runner_plan(const block_runner *runner, const tg_problem *problem);
void runner_run(const block_runner *runner, int64_t tokens, const uint16_t *input,
                uint16_t *output);
void runner_destroy(block_runner *runner);

#endif
