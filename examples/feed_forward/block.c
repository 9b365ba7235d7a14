#include "block.h"

enum { WORKSPACE_LIMIT = 4 << 20 };

static tg_problem problem_of(const linear_layer *layer)
{
    tg_problem problem =
        tg_problem_of(TG_TYPE_F16, (int64_t)layer->outputs, (int64_t)layer->inputs);
    problem.max_m = MAX_TOKENS;
    problem.b_type = layer->weight_type;
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.d_type = TG_TYPE_F16;
    problem.bias_type = TG_TYPE_F32;
    if (layer->weight_type == TG_TYPE_U4) {
        problem.b_scaling = (tg_scaling){
            .scale_type = TG_TYPE_F16, .zero_type = TG_TYPE_U8, .lines = 1, .depth = GROUP_SIZE};
    }
    if (layer->inputs * sizeof(uint16_t) % TG_FAST_ALIGNMENT == 0) {
        problem.input_alignment = TG_FAST_ALIGNMENT;
    }
    problem.workspace_limit = WORKSPACE_LIMIT; /* A few tokens fill a GPU only if K is split. */
    return problem;
}

planned_block block_plan(const block_runner *runner, const linear_layer layers[LAYER_COUNT])
{
    tg_problem problems[LAYER_COUNT] = {problem_of(&layers[UP]), problem_of(&layers[DOWN])};
    problems[UP].activation = TG_ACTIVATION_GELU;
    problems[DOWN].c_type = TG_TYPE_F16; /* The residual. */

    planned_block block = {.token_size = layers[UP].inputs * sizeof(uint16_t)};
    block.sizes[INPUT] = block.sizes[OUTPUT] = MAX_TOKENS * block.token_size;
    block.sizes[HIDDEN] = MAX_TOKENS * layers[UP].outputs * sizeof(uint16_t);
    for (int layer = 0; layer < LAYER_COUNT; layer++) {
        block.plans[layer] = runner_plan(runner, &problems[layer]);

        /* The products run one after the other, so they can share a workspace. */
        const uint64_t workspace = tg_plan_max_workspace_size(block.plans[layer]);
        if (workspace > block.sizes[WORKSPACE]) {
            block.sizes[WORKSPACE] = workspace;
        }
        for (int i = 0; i < PARAMETER_COUNT; i++) {
            const int operand = PARAMETERS + (layer * PARAMETER_COUNT) + i;
            block.sizes[operand] = layers[layer].sizes[i];
            block.contents[operand] = layers[layer].parameters[i];
        }
    }
    return block;
}

void block_destroy(const planned_block *block)
{
    tg_plan_destroy(block->plans[UP]);
    tg_plan_destroy(block->plans[DOWN]);
}

tg_dispatch block_dispatch(const planned_block *block, int layer, int64_t tokens)
{
    const tg_span *operands = block->operands;
    const tg_span *parameters = &operands[PARAMETERS + (layer * PARAMETER_COUNT)];
    tg_dispatch dispatch =
        tg_dispatch_of(tokens, operands[layer == UP ? INPUT : HIDDEN], parameters[WEIGHTS],
                       operands[layer == UP ? HIDDEN : OUTPUT]);
    dispatch.b_scales = parameters[SCALES];
    dispatch.b_zeros = parameters[ZEROS];
    dispatch.bias = parameters[BIAS];
    dispatch.workspace = operands[WORKSPACE];
    if (layer == DOWN) {
        dispatch.c.memory = operands[INPUT];
        dispatch.beta = 1;
    }
    return dispatch;
}
