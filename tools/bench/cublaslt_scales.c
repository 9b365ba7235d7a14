#include "bench/cublaslt_scales.h"

#include "bench/cublaslt_api.h"
#include "conformance/reference.h"

#include <stdlib.h>

enum {
    BLOCK = 128,
    BLOCK_ROW_MULTIPLE = 4 /* Scales of 128x128 blocks lie along K, padded to a multiple of this. */
};

/* Both inputs may not have 128x128 blocks, so A's are always one row high. */
static int32_t choose_mode(const tg_problem *problem, input_id id)
{
    const tg_scaling *a = &problem->a_scaling;
    const tg_scaling *b = &problem->b_scaling;
    if (a->depth != TG_WHOLE || b->depth != TG_WHOLE) {
        return id == INPUT_A || b->lines == 1 ? LT_1X128_SCALES : LT_128X128_SCALES;
    }
    return a->lines != TG_WHOLE || b->lines != TG_WHOLE ? LT_LINE_SCALES : LT_ONE_SCALE;
}

static float scale_at(const workload *work, input_id id, int64_t line, int64_t k)
{
    const tg_scaling *scaling = id == INPUT_A ? &work->problem.a_scaling : &work->problem.b_scaling;
    const input_id scales = id == INPUT_A ? INPUT_A_SCALES : INPUT_B_SCALES;
    if (scaling->scale_type == TG_TYPE_NONE) {
        return 1;
    }
    const int64_t at = (block_index(line, scaling->lines) * workload_input(work, scales).length) +
                       block_index(k, scaling->depth);
    return (float)reference_load(scaling->scale_type, work->inputs[scales], at);
}

cli_exit lt_scales_make(const workload *work, input_id id, lt_scales *scales)
{
    static const tg_scaling blocks[] = {
        [LT_ONE_SCALE] = {.lines = TG_WHOLE, .depth = TG_WHOLE},
        [LT_LINE_SCALES] = {.lines = 1, .depth = TG_WHOLE},
        [LT_1X128_SCALES] = {.lines = 1, .depth = BLOCK},
        [LT_128X128_SCALES] = {.lines = BLOCK, .depth = BLOCK},
    };
    const int32_t mode = choose_mode(&work->problem, id);
    const tg_scaling block = blocks[mode];
    const int64_t rows = block_count(workload_input(work, id).lines, block.lines);
    const int64_t columns = block_count(work->shape.k, block.depth);
    const bool along_k = mode == LT_128X128_SCALES;
    const int64_t padded =
        along_k ? block_count(columns, BLOCK_ROW_MULTIPLE) * BLOCK_ROW_MULTIPLE : columns;
    const size_t count = (size_t)(rows * padded);
    *scales = (lt_scales){mode, calloc(count, sizeof(float)), count * sizeof(float)};
    if (scales->values == NULL) {
        return CLI_REFUSE("out of host memory for the peer's scales");
    }
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns; column++) {
            scales->values[along_k ? (row * padded) + column : (column * rows) + row] =
                scale_at(work, id, row * block.lines, column * block.depth);
        }
    }
    return CLI_SUCCESS;
}
