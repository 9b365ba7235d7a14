/* What a workload's stored inputs stand for. */
#include "bench/workload.h"

#include "conformance/reference.h"

#include <float.h>
#include <math.h>

enum { NIBBLE_BITS = 4, HALF_BITS = 16 };

int64_t workload_group_of(const workload *work, int64_t row)
{
    const int32_t *ids = work->values[TG_OPERAND_EXPERT_IDS];
    if (ids != NULL) {
        return ids[row];
    }
    int64_t low = 0;
    for (int64_t high = work->shapes[TG_OPERAND_B].matrices; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        *(work->group_offsets[middle] <= row ? &low : &high) = middle;
    }
    return low;
}

static double load_block(tg_type type, const uint8_t *row, uint32_t depth, int64_t block)
{
    if (type == TG_TYPE_S8_F16) {
        const int64_t blocks = block_count(TG_SUPERBLOCK, depth);
        const uint8_t *record = row + (block / blocks * (blocks + (int64_t)sizeof(uint16_t)));
        return reference_load(TG_TYPE_F16, record, 0) *
               reference_load(TG_TYPE_S8, record + sizeof(uint16_t), block % blocks);
    }
    if (type == TG_TYPE_E8M0) {
        return ldexp(1, row[block] - (FLT_MAX_EXP - 1));
    }
    return type == TG_TYPE_UE4M3 ? fabs(reference_load(TG_TYPE_E4M3, row, block))
                                 : reference_load(type, row, block);
}

double workload_block_value(const workload *work, tg_operand operand, int64_t line, int64_t i)
{
    const tg_operand_shape *shape = &work->shapes[operand];
    if (shape->size == 0) {
        return operand == TG_OPERAND_A_SCALES || operand == TG_OPERAND_B_SCALES ? 1 : 0;
    }
    const bool of_a = operand == TG_OPERAND_A_SCALES || operand == TG_OPERAND_A_ZEROS;
    const tg_scaling *scaling = of_a ? &work->problem.a_scaling : &work->problem.b_scaling;
    const int64_t lines = of_a ? work->shapes[TG_OPERAND_A].rows : work->shape.n;
    const int64_t row = (line / lines * shape->rows) + block_index(line % lines, scaling->lines);
    const size_t start = (size_t)(row * shape->leading_dimension) * type_bytes(shape->type);
    return load_block(shape->type, (const uint8_t *)work->values[operand] + start, scaling->depth,
                      block_index(i, scaling->depth));
}

/* Of codes narrower than a byte, as tg_weights_pack lays them out. */
static void load_codes(tg_type type, const uint8_t *column, int64_t k, double *values)
{
    const int64_t high_bits = tg_type_bits(type) - NIBBLE_BITS;
    const uint32_t *words = (const void *)(column + tg_weights_size(TG_TYPE_U4, k, 1));
    for (int64_t i = 0; i < k; i++) {
        const int64_t place = nibble_of(i);
        uint32_t code = column[place / 2] >> (place % 2 * NIBBLE_BITS) & 0xFU;
        if (high_bits > 0) {
            const int64_t bit = i / 2 * high_bits;
            const uint32_t half = words[bit / HALF_BITS] >> (i % 2 * HALF_BITS);
            code |= (half >> bit % HALF_BITS & ((1U << high_bits) - 1)) << NIBBLE_BITS;
        }
        values[i] = tg_code_value(type, code);
    }
}

static void load_window(const workload *work, int64_t row, double *values)
{
    const tg_convolution *its = &work->problem.convolution;
    const int64_t channels = layers_line_length(&work->problem);
    const int64_t pixels = layers_image_rows(&work->problem);
    const int64_t width = tg_convolution_output(its, 1);
    for (int64_t tap = 0; tap < work->shape.k / channels; tap++) {
        const int64_t output[] = {row % pixels / width, row % width};
        const int64_t within[] = {tap / its->window[1], tap % its->window[1]};
        int64_t pixel = row / pixels;
        bool is_inside = true;
        for (int axis = 0; axis < 2; axis++) {
            const int64_t at = (output[axis] * (its->stride[axis] ? its->stride[axis] : 1)) +
                               (within[axis] * (its->dilation[axis] ? its->dilation[axis] : 1)) -
                               its->padding[axis];
            is_inside &= at >= 0 && at < its->image[axis];
            pixel = (pixel * its->image[axis]) + at;
        }
        for (int64_t i = 0; i < channels; i++) {
            *values++ = is_inside ? reference_load(work->problem.a_type, work->values[TG_OPERAND_A],
                                                   (pixel * channels) + i)
                                  : 0;
        }
    }
}

void workload_load_line(const workload *work, tg_operand operand, int64_t line, double *values)
{
    if (operand == TG_OPERAND_A && layers_has_images(&work->problem)) {
        load_window(work, line, values);
        return;
    }
    const int64_t k = work->shape.k;
    const tg_operand_shape *input = &work->shapes[operand];
    const int64_t start = line * input->leading_dimension;
    if (tg_type_bits(input->type) < CHAR_BIT) {
        load_codes(input->type, (const uint8_t *)work->values[operand] + (start / 2), k, values);
    } else {
        for (int64_t i = 0; i < k; i++) {
            values[i] = reference_load(input->type, work->values[operand], start + i);
        }
    }
    const bool is_a = operand == TG_OPERAND_A;
    const int64_t depth = scale_depth(&work->problem) == TG_WHOLE ? k : scale_depth(&work->problem);
    for (int64_t first = 0; first < k; first += depth) {
        const double scale = workload_block_value(
            work, is_a ? TG_OPERAND_A_SCALES : TG_OPERAND_B_SCALES, line, first);
        const double zero =
            workload_block_value(work, is_a ? TG_OPERAND_A_ZEROS : TG_OPERAND_B_ZEROS, line, first);
        const double offset =
            is_a ? 0 : workload_block_value(work, TG_OPERAND_B_OFFSETS, line, first);
        for (int64_t i = first; i < k && i < first + depth; i++) {
            values[i] = ((values[i] - zero) * scale) + offset;
        }
    }
}
