#include "verify/known_inputs.h"

#include "planner/problem.h"

#include <string.h>

typedef struct storage {
    uint64_t leading_dimension; /* Elements. */
    uint64_t pitch;             /* The same in bytes. */
    uint64_t pitches;           /* In one matrix. */
    uint64_t part_offsets[TG_BLOCK_PART_COUNT];
    uint64_t bytes;
} storage;

/* Of one matrix's scales or zeros. */
static uint64_t block_rows(const tg_input *input)
{
    return tg_scale_blocks((int64_t)input->lines, input->scaling.lines);
}

static storage storage_of(const tg_problem *problem, tg_side side)
{
    const tg_input input = tg_input_of(problem, side);
    const uint64_t k = (uint64_t)problem->k;
    const uint64_t bits = tg_type_bits(input.type);
    const uint64_t alignment =
        side == TG_SIDE_B && tg_has_weights(problem) ? TG_FAST_ALIGNMENT : problem->input_alignment;

    storage stored = {.pitches = input.k_is_contiguous ? input.lines : k};
    stored.leading_dimension =
        tg_round_up(input.k_is_contiguous ? k : input.lines, TG_MAX(alignment * 8 / bits, 1));
    stored.pitch = stored.leading_dimension * bits / 8;
    stored.bytes = tg_round_up(
        tg_saturating_multiply(stored.pitches * input.matrices, stored.pitch), TG_KNOWN_ALIGNMENT);
    const uint64_t blocks = block_rows(&input) * tg_scale_blocks(problem->k, input.scaling.depth);
    for (tg_block_part part = 0; part < TG_BLOCK_PART_COUNT; part++) {
        const uint64_t bytes =
            tg_saturating_multiply(blocks, input.matrices * tg_type_bytes(input.part_types[part]));
        stored.part_offsets[part] = stored.bytes;
        stored.bytes = tg_saturating_add(stored.bytes, tg_round_up(bytes, TG_KNOWN_ALIGNMENT));
    }
    return stored;
}

uint64_t tg_known_input_bytes(const tg_problem *problem, tg_side side)
{
    return storage_of(problem, side).bytes;
}

uint32_t tg_known_input_alignment(const tg_problem *problem, tg_side side)
{
    const storage stored = storage_of(problem, side);
    const bool has_strides = stored.pitches * tg_input_of(problem, side).matrices > 1;
    return (uint32_t)tg_greatest_common_divisor(has_strides ? stored.pitch : 0, TG_FAST_ALIGNMENT);
}

static void copy_element(char *to, const char *from, size_t bytes)
{
    switch (bytes) { /* Constant sizes become single moves. */
    case 1: *to = *from; break;
    case 2: memcpy(to, from, 2); break;
    default: memcpy(to, from, 4); break;
    }
}

static void write_matrices(const tg_known_product *known, tg_side side, const storage *stored,
                           char *to)
{
    const tg_input input = tg_input_of(&known->problem, side);
    const char *lines = known->lines[side];
    const size_t bytes = tg_type_bytes(input.type);
    for (uint64_t outer = 0; outer < input.matrices * stored->pitches; outer++) {
        char *start = to + (outer * stored->pitch);
        if (input.k_is_contiguous) {
            memcpy(start, lines + (known->picks[side][outer] * input.line_bytes), input.line_bytes);
            continue;
        }
        const char *at_k = lines + (outer % stored->pitches * bytes);
        const uint8_t *picks = known->picks[side] + (outer / stored->pitches * input.lines);
        for (uint64_t i = 0; i < input.lines; i++) {
            copy_element(start + (i * bytes), at_k + (picks[i] * input.line_bytes), bytes);
        }
    }
}

static void write_blocks(const tg_known_product *known, tg_side side, tg_block_part part, char *to)
{
    const tg_problem *problem = &known->problem;
    const tg_input input = tg_input_of(problem, side);
    const tg_type type = input.part_types[part];
    const uint64_t rows = block_rows(&input);
    const uint64_t columns = tg_scale_blocks(problem->k, input.scaling.depth);
    for (uint64_t row = 0; type != TG_TYPE_NONE && row < rows * input.matrices; row++) {
        const uint64_t first = (row / rows * input.lines) + (row % rows * input.scaling.lines);
        for (uint64_t block = 0; block < columns; block++, to += tg_type_bytes(type)) {
            const double value =
                tg_known_block_value(problem, side, part, known->picks[side][first], block);
            tg_convert(TG_TYPE_F64, &value, type, to, 1, NULL);
        }
    }
}

void tg_known_input_write(const tg_known_product *known, tg_side side, char *to)
{
    const storage stored = storage_of(&known->problem, side);
    memset(to, TG_POISON, stored.bytes);
    write_matrices(known, side, &stored, to);
    for (tg_block_part part = 0; part < TG_BLOCK_PART_COUNT; part++) {
        write_blocks(known, side, part, to + stored.part_offsets[part]);
    }
}

void tg_known_input_place(const tg_problem *problem, tg_side side, uint64_t address,
                          tg_dispatch *dispatch)
{
    const storage stored = storage_of(problem, side);
    tg_span parts[TG_BLOCK_PART_COUNT];
    for (tg_block_part part = 0; part < TG_BLOCK_PART_COUNT; part++) {
        const uint64_t offset = stored.part_offsets[part];
        parts[part] = (tg_span){address + offset, stored.bytes - offset};
    }
    const tg_matrix matrix = {{address, stored.bytes},
                              (int64_t)stored.leading_dimension,
                              (int64_t)(stored.pitches * stored.leading_dimension)};
    if (side == TG_SIDE_A) {
        dispatch->a = matrix;
        dispatch->a_scales = parts[TG_BLOCK_SCALE];
    } else {
        dispatch->b = matrix;
        dispatch->b_scales = parts[TG_BLOCK_SCALE];
        dispatch->b_zeros = parts[TG_BLOCK_ZERO];
    }
}
