/* A Llama's feed-forward block as two products, the same on both backends:
 *
 *     hidden = silu(input * gate) times input * up, element by element
 *     output = hidden * down + input
 */
#ifndef FEED_FORWARD_BLOCK_H
#define FEED_FORWARD_BLOCK_H

#include "linear.h"

enum { MAX_TOKENS = 64 };
enum { UP, DOWN, LAYER_COUNT };

/* The block's device memory. Each layer's parameters follow the rest, by tg_operand. */
enum { INPUT, HIDDEN, OUTPUT, WORKSPACE, PARAMETERS };
enum { SLOT_COUNT = PARAMETERS + (LAYER_COUNT * TG_OPERAND_COUNT) };

typedef struct planned_block {
    tg_plan *plans[LAYER_COUNT];

    uint64_t sizes[SLOT_COUNT];       /* What the application must allocate. Some are 0. */
    const void *contents[SLOT_COUNT]; /* What it must upload, or NULL. */
    tg_span slots[SLOT_COUNT];        /* Where it has put them. */
} planned_block;

typedef struct block_runner block_runner;

/* Plans for every count of tokens up to MAX_TOKENS. */
planned_block block_plan(const block_runner *runner, const linear_layer layers[LAYER_COUNT]);
void block_destroy(const planned_block *block);

/* Bytes of input, and of output. It refuses a count that was not planned for. */
uint64_t block_token_bytes(const planned_block *block, int64_t tokens);

tg_dispatch block_dispatch(const planned_block *block, int layer, int64_t tokens);

/* ---- Each backend's file defines these ----------------------------------------------------- */

block_runner *runner_create(const linear_layer layers[LAYER_COUNT]);
tg_plan *runner_plan(const block_runner *runner, const tg_problem *problem);
void runner_run(const block_runner *runner, int64_t tokens, const uint16_t *input,
                uint16_t *output);
void runner_destroy(block_runner *runner);

#endif
