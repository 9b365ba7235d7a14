#include "linear.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static tg_weights_source read_tensor(const gguf_file *file, int block, const char *name)
{
    char tensor[128];
    if (block == NO_BLOCK) {
        snprintf(tensor, sizeof tensor, "%s.weight", name);
    } else {
        snprintf(tensor, sizeof tensor, "blk.%d.%s.weight", block, name);
    }
    return gguf_read(file, tensor);
}

linear_layer linear_load(const gguf_file *file, int block, const char *name, const char *gate)
{
    tg_weights_source source = read_tensor(file, block, name);
    tg_weights_source gates = TG_WEIGHTS_SOURCE_INIT;
    if (gate != NULL) {
        gates = read_tensor(file, block, gate);
        source.gate = &gates;
    }
    linear_layer layer = {.format = source.format, .problem = tg_problem_of(TG_TYPE_F32, 0, 0)};
    CHECK_TG(tg_weights_describe(&source, &layer.problem, &error));

    const tg_operand parts[] = {TG_OPERAND_B, TG_OPERAND_B_SCALES, TG_OPERAND_B_OFFSETS};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        tg_operand_shape shape = TG_OPERAND_SHAPE_INIT;
        CHECK_TG(tg_problem_operand(&layer.problem, parts[i], 1, 1, &shape, &error));
        layer.sizes[parts[i]] = shape.size;
        layer.parameters[parts[i]] = shape.size > 0 ? allocate(shape.size, 1) : NULL;
        CHECK_TG(tg_weights_import(&source, parts[i], layer.parameters[parts[i]], &error));
    }
    free((void *)source.codes.start);
    free((void *)gates.codes.start);
    return layer;
}

void linear_destroy(const linear_layer *layer)
{
    for (tg_operand i = 0; i < TG_OPERAND_COUNT; i++) {
        free(layer->parameters[i]);
    }
}

/* ---- Decoding, by the layouts that tilegemm.h gives ------------------------------------------ */

static const uint8_t *column_of(const linear_layer *layer, tg_operand operand, int64_t column)
{
    const uint64_t bytes = layer->sizes[operand] / (uint64_t)layer->problem.n;
    return (const uint8_t *)layer->parameters[operand] + ((uint64_t)column * bytes);
}

/* A word has the fields of even k in its low half, and those of odd k in its high half. */
static uint32_t field_at(const uint8_t *words, uint32_t bits, size_t k)
{
    const size_t in_word = 32 / bits;
    uint32_t word = 0;
    memcpy(&word, words + (k / in_word * sizeof word), sizeof word);
    return (word >> ((k % 2 * 16) + (k % in_word / 2 * bits))) % (1U << bits);
}

static uint32_t code_at(const tg_problem *problem, const uint8_t *column, size_t k)
{
    const uint32_t bits = tg_type_bits(problem->b_type);
    if (bits == 8) {
        return column[k];
    }
    const uint8_t *high_bits = column + tg_weights_size(TG_TYPE_U4, problem->k, 1);
    return field_at(column, 4, k) | (bits > 4 ? field_at(high_bits, bits - 4, k) << 4 : 0);
}

static float float_at(tg_type type, const uint8_t *from)
{
    float value = 0;
    CHECK_TG(tg_convert(type, from, TG_TYPE_F32, &value, 1, &error));
    return value;
}

/* A scale or an offset. */
static float block_value(tg_type type, const uint8_t *column, size_t depth, size_t block)
{
    const size_t in_record = TG_SUPERBLOCK / depth;
    switch (type) {
    case TG_TYPE_E8M0: return ldexpf(1, column[block] - 127);
    case TG_TYPE_UE4M3: {
        const uint8_t magnitude = column[block] & 0x7F;
        return magnitude == 0x7F ? 480 : float_at(TG_TYPE_E4M3, &magnitude);
    }
    case TG_TYPE_S8_F16: {
        const uint8_t *record = column + (block / in_record * (2 + in_record));
        return float_at(TG_TYPE_F16, record) *
               float_at(TG_TYPE_S8, record + 2 + (block % in_record));
    }
    default: return float_at(type, column + (block * tg_type_bits(type) / 8));
    }
}

void linear_decode(const linear_layer *layer, int64_t column, float *to)
{
    const tg_problem *problem = &layer->problem;
    const size_t depth = problem->b_scaling.depth;
    const uint8_t *codes = column_of(layer, TG_OPERAND_B, column);
    if (depth == TG_WHOLE) { /* GGUF's floats have no blocks. */
        CHECK_TG(tg_convert(problem->b_type, codes, TG_TYPE_F32, to, (size_t)problem->k, &error));
        return;
    }
    for (size_t block = 0; block < (size_t)problem->k / depth; block++) {
        const float scale =
            block_value(problem->b_scaling.scale_type,
                        column_of(layer, TG_OPERAND_B_SCALES, column), depth, block);
        const float offset =
            problem->b_offset_type == TG_TYPE_NONE
                ? 0
                : block_value(problem->b_offset_type,
                              column_of(layer, TG_OPERAND_B_OFFSETS, column), depth, block);
        for (size_t k = block * depth; k < (block + 1) * depth; k++) {
            to[k] = (tg_code_value(problem->b_type, code_at(problem, codes, k)) * scale) + offset;
        }
    }
}
