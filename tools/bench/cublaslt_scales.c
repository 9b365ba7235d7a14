#include "bench/cublaslt_scales.h"

#include "bench/cublaslt_api.h"

#include <stdlib.h>

enum {
    BLOCK = 128,
    BLOCK_ROW_MULTIPLE = 4 /* Scales of 128x128 blocks lie along K, padded to a multiple of this. */
};

bool lt_scales_fit(const tg_problem *problem)
{
    return scale_depth(problem) % BLOCK == 0;
}

/* Both inputs may not have 128x128 blocks, so A's are always one row high. */
static int32_t choose_mode(const tg_problem *problem, tg_operand operand)
{
    const tg_scaling *a = &problem->a_scaling;
    const tg_scaling *b = &problem->b_scaling;
    if (a->depth != TG_WHOLE || b->depth != TG_WHOLE) {
        return operand == TG_OPERAND_A || b->lines % BLOCK != 0 ? LT_1X128_SCALES
                                                                : LT_128X128_SCALES;
    }
    return a->lines != TG_WHOLE || b->lines != TG_WHOLE ? LT_LINE_SCALES : LT_ONE_SCALE;
}

cli_exit lt_scales_make(const workload *work, tg_operand operand, lt_scales *scales)
{
    static const tg_scaling blocks[] = {
        [LT_ONE_SCALE] = {.lines = TG_WHOLE, .depth = TG_WHOLE},
        [LT_LINE_SCALES] = {.lines = 1, .depth = TG_WHOLE},
        [LT_1X128_SCALES] = {.lines = 1, .depth = BLOCK},
        [LT_128X128_SCALES] = {.lines = BLOCK, .depth = BLOCK},
    };
    const tg_operand ours = operand == TG_OPERAND_A ? TG_OPERAND_A_SCALES : TG_OPERAND_B_SCALES;
    const int32_t mode = choose_mode(&work->problem, operand);
    const tg_scaling block = blocks[mode];
    const int64_t rows =
        block_count(operand == TG_OPERAND_A ? work->shape.m : work->shape.n, block.lines);
    const int64_t columns = block_count(work->shape.k, block.depth);
    const bool along_k = mode == LT_128X128_SCALES;
    const int64_t padded = along_k ? round_up(columns, BLOCK_ROW_MULTIPLE) : columns;
    const size_t count = (size_t)(rows * padded);
    *scales = (lt_scales){mode, calloc(count, sizeof(float)), count * sizeof(float)};
    if (scales->values == NULL) {
        return CLI_REFUSE("out of host memory for the peer's scales");
    }
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns; column++) {
            scales->values[along_k ? (row * padded) + column : (column * rows) + row] =
                (float)workload_block_value(work, ours, row * block.lines, column * block.depth);
        }
    }
    return CLI_SUCCESS;
}
