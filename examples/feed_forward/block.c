#include "block.h"

enum { WORKSPACE_LIMIT = 4 << 20 };

static tg_problem problem_of(const linear_layer *layer)
{
    tg_problem problem = layer->problem;
    problem.a_type = problem.d_type = TG_TYPE_F16;
    problem.max_m = MAX_TOKENS;
    if ((size_t)problem.k * sizeof(uint16_t) % TG_FAST_ALIGNMENT == 0) {
        problem.input_alignment = TG_FAST_ALIGNMENT;
    }
    problem.workspace_limit = WORKSPACE_LIMIT; /* A few tokens fill a GPU only if K is split. */
    return problem;
}

/* The products run one after the other, so they can share a workspace. */
static int slot_of(int layer, tg_operand operand)
{
    switch (operand) {
    case TG_OPERAND_A: return layer == UP ? INPUT : HIDDEN;
    case TG_OPERAND_C: return INPUT;
    case TG_OPERAND_D: return layer == UP ? HIDDEN : OUTPUT;
    case TG_OPERAND_WORKSPACE: return WORKSPACE;
    default: return PARAMETERS + (layer * TG_OPERAND_COUNT) + (int)operand;
    }
}

planned_block block_plan(const block_runner *runner, const linear_layer layers[LAYER_COUNT])
{
    tg_problem problems[LAYER_COUNT] = {problem_of(&layers[UP]), problem_of(&layers[DOWN])};
    problems[UP].activation = TG_ACTIVATION_SILU; /* Of the gate, since the layer has one. */
    problems[DOWN].c_type = TG_TYPE_F16;          /* The residual. */

    planned_block block = {0};
    for (int layer = 0; layer < LAYER_COUNT; layer++) {
        block.plans[layer] = runner_plan(runner, &problems[layer]);
        for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
            /* Fewer tokens can need more workspace. */
            const uint64_t size =
                operand == TG_OPERAND_WORKSPACE
                    ? tg_plan_max_workspace_size(block.plans[layer])
                    : tg_plan_operand_size(block.plans[layer], operand, MAX_TOKENS, 1);
            const int slot = slot_of(layer, operand);
            block.sizes[slot] = size > block.sizes[slot] ? size : block.sizes[slot];
            block.contents[slot] = layers[layer].parameters[operand];
        }
    }
    return block;
}

void block_destroy(const planned_block *block)
{
    tg_plan_destroy(block->plans[UP]);
    tg_plan_destroy(block->plans[DOWN]);
}

uint64_t block_token_bytes(const planned_block *block, int64_t tokens)
{
    if (tokens < 1 || tokens > MAX_TOKENS) {
        fail("a call takes 1 to %d tokens", MAX_TOKENS);
    }
    return tg_plan_operand_size(block->plans[UP], TG_OPERAND_A, tokens, 1);
}

tg_dispatch block_dispatch(const planned_block *block, int layer, int64_t tokens)
{
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = tokens;
    dispatch.beta = layer == DOWN ? 1 : 0; /* With 0, C is not looked at. */
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        tg_dispatch_bind(&dispatch, operand, block->slots[slot_of(layer, operand)], NULL);
    }
    return dispatch;
}
