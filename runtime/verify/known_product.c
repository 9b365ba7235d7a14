#include "verify/known_product.h"

#include "base/error.h"
#include "planner/problem.h"

#include <math.h>
#include <stdlib.h>

enum {
    CHUNK = 32,               /* Elements of K that are drawn at a time; no block is shorter. */
    LARGEST_VALUE = 127,      /* Most input types hold the integers up to this, */
    LARGEST_NARROW_VALUE = 7, /* and fp8 and s4 up to this, 128 squares of which fit an fp8 sum. */
    LARGEST_VALUE_FOR_F16 = 15, /* Sums of these seldom need an alpha to fit an f16 D. */
    LARGEST_SCALE = 3,
    LARGEST_GROUP_SHARE = 16,
    EXACT_F32_LOG2 = 24,
    TOP_BIT_TERMS = 1 << 16 /* At most what two terms gain from the top bit of a u8. */
};

tg_input tg_input_of(const tg_problem *problem, tg_side side)
{
    const bool is_a = side == TG_SIDE_A;
    const tg_type type = is_a ? problem->a_type : problem->b_type;
    const tg_scaling scaling = is_a ? problem->a_scaling : problem->b_scaling;
    const bool is_grouped = !is_a && problem->group_count > 0;
    return (tg_input){
        .type = type,
        .k_is_contiguous =
            is_a ? problem->a_layout == TG_ROW_MAJOR : problem->b_layout == TG_COLUMN_MAJOR,
        .lines = (uint64_t)(is_a ? problem->max_m : problem->n),
        .matrices = (uint64_t)(is_grouped ? problem->group_count : problem->max_batch_count),
        .line_bytes = !is_a && tg_has_weights(problem) ? tg_weights_size(type, problem->k, 1)
                                                       : (uint64_t)problem->k * tg_type_bytes(type),
        .scaling = scaling,
        .part_types = {scaling.scale_type, scaling.zero_type},
    };
}

/* ---- Values -------------------------------------------------------------------------------- */

/* The products of stored values that add up exactly, once zeros and scales have enlarged them. */
static uint64_t sum_budget(const tg_problem *problem)
{
    uint64_t budget = 1U << (tg_has_epilogue(problem) ? TG_KNOWN_SUM_LOG2 : EXACT_F32_LOG2);
    budget /= problem->a_scaling.scale_type != TG_TYPE_NONE ? LARGEST_SCALE : 1;
    budget /= problem->b_scaling.scale_type != TG_TYPE_NONE ? LARGEST_SCALE : 1;
    budget /= problem->b_scaling.zero_type != TG_TYPE_NONE ? 2 : 1;
    return budget - TOP_BIT_TERMS;
}

/* What the elements and zeros of an input may be. */
typedef struct value_range {
    uint64_t radius;
    bool is_signed;
} value_range;

static value_range range_of(const tg_problem *problem, tg_type type)
{
    uint64_t largest = problem->d_type == TG_TYPE_F16 ? LARGEST_VALUE_FOR_F16 : LARGEST_VALUE;
    if (tg_type_is_fp8(type) || tg_type_bits(type) < 8) {
        largest = LARGEST_NARROW_VALUE;
    }
    const uint64_t exact = (uint64_t)sqrt((double)sum_budget(problem) / (double)problem->k);
    return (value_range){TG_MAX(1, TG_MIN(exact, largest)), tg_traits_of(type)->is_signed};
}

/* Never 0, so that every term counts. */
static double value_from(value_range range, uint64_t bits)
{
    const double size = (double)(1 + ((bits >> 1) % range.radius));
    return (bits & 1) && range.is_signed ? -size : size;
}

static uint64_t bits_at(tg_side side, uint64_t line, uint64_t at)
{
    return tg_scramble(1 + side + (TG_SIDE_COUNT * ((at * TG_KNOWN_LINES) + line)));
}

static bool shares_blocks(const tg_input *input)
{
    return input->scaling.scale_type != TG_TYPE_NONE && input->scaling.lines != 1;
}

double tg_known_block_value(const tg_problem *problem, tg_side side, tg_block_part part,
                            uint64_t line, uint64_t block)
{
    const tg_input input = tg_input_of(problem, side);
    if (input.part_types[part] == TG_TYPE_NONE) {
        return part == TG_BLOCK_SCALE;
    }
    const uint64_t owner = shares_blocks(&input) ? line % TG_LINE_CLASSES : line;
    const uint64_t bits = tg_scramble(bits_at(side, owner, block) + part);
    return part == TG_BLOCK_SCALE ? (double)(1 + (bits % LARGEST_SCALE))
                                  : value_from(range_of(problem, input.type), bits);
}

/* ---- Lines --------------------------------------------------------------------------------- */

/* Fewer than TG_KNOWN_LINES if the input has fewer, since K may then be very long. */
static uint32_t count_lines(const tg_input *input)
{
    const uint64_t all = tg_round_up(input->lines * input->matrices, TG_LINE_CLASSES);
    return (uint32_t)TG_MIN(all, TG_KNOWN_LINES);
}

/* Stores `count` elements of a line from `first` on, and gives the values that they stand for. */
static void draw_chunk(tg_known_product *known, tg_side side, uint32_t line, uint64_t first,
                       size_t count, double values[CHUNK])
{
    const tg_problem *problem = &known->problem;
    const tg_input input = tg_input_of(problem, side);
    const value_range range = range_of(problem, input.type);
    /* Where even ones would add up to too much, A keeps one element in so many. */
    const uint64_t step =
        side == TG_SIDE_A ? tg_divide_up((uint64_t)problem->k, sum_budget(problem)) : 1;
    for (size_t i = 0; i < count; i++) {
        values[i] = (first + i) % step ? 0 : value_from(range, bits_at(side, line, first + i));
    }
    /* One element has its top bit set, so that taking the type for a signed one shows. */
    if (!range.is_signed && first == 0 && side < count) {
        values[side] += 1 << (tg_type_bits(input.type) - 1);
    }
    char *to =
        known->lines[side] + (line * input.line_bytes) + (first * tg_type_bits(input.type) / 8);
    if (side == TG_SIDE_B && tg_has_weights(problem)) {
        char bytes[CHUNK]; /* A chunk is whole vectors of weights, so it packs on its own. */
        tg_convert(TG_TYPE_F64, values, range.is_signed ? TG_TYPE_S8 : TG_TYPE_U8, bytes, count,
                   NULL);
        tg_weights_pack(input.type, (int64_t)count, 1, TG_COLUMN_MAJOR, bytes, to, NULL);
    } else {
        tg_convert(TG_TYPE_F64, values, input.type, to, count, NULL);
    }
    const uint64_t block = input.scaling.depth == TG_WHOLE ? 0 : first / input.scaling.depth;
    const double scale = tg_known_block_value(problem, side, TG_BLOCK_SCALE, line, block);
    const double zero = tg_known_block_value(problem, side, TG_BLOCK_ZERO, line, block);
    for (size_t i = 0; i < count; i++) {
        values[i] = (values[i] - zero) * scale;
    }
}

/* Draws the lines, and sums the product of each pair. */
static void draw_lines(tg_known_product *known, const uint32_t line_counts[TG_SIDE_COUNT])
{
    const uint64_t k = (uint64_t)known->problem.k;
    double values[TG_SIDE_COUNT][TG_KNOWN_LINES][CHUNK] = {0};
    for (uint64_t first = 0; first < k; first += CHUNK) {
        const size_t count = TG_MIN(k - first, CHUNK);
        for (tg_side side = 0; side < TG_SIDE_COUNT; side++) {
            for (uint32_t line = 0; line < line_counts[side]; line++) {
                draw_chunk(known, side, line, first, count, values[side][line]);
            }
        }
        for (uint32_t row = 0; row < line_counts[TG_SIDE_A]; row++) {
            for (size_t i = 0; i < count; i++) {
                for (uint32_t column = 0; column < line_counts[TG_SIDE_B]; column++) {
                    const double term = values[TG_SIDE_A][row][i] * values[TG_SIDE_B][column][i];
                    known->sums[row][column] += term;
                    known->magnitudes[row][column] += fabs(term);
                }
            }
        }
    }
}

static uint8_t pick_line(const tg_input *input, tg_side side, uint64_t number)
{
    const uint64_t line =
        number < TG_KNOWN_LINES ? number : tg_scramble((2 * number) + side) % TG_KNOWN_LINES;
    if (!shares_blocks(input)) {
        return (uint8_t)line;
    }
    const uint32_t height = input->scaling.lines;
    const uint64_t in_matrix = number % input->lines;
    const uint64_t first = number - (height == TG_WHOLE ? in_matrix : in_matrix % height);
    return (uint8_t)((line / TG_LINE_CLASSES * TG_LINE_CLASSES) +
                     (tg_scramble(first + 1) % TG_LINE_CLASSES));
}

static void draw_groups(const tg_problem *problem, int32_t *offsets)
{
    const size_t count = (size_t)problem->group_count;
    for (size_t group = 1; group <= count; group++) {
        const int32_t share = 1 + (int32_t)(tg_scramble(group) % LARGEST_GROUP_SHARE);
        offsets[group] = offsets[group - 1] + share;
    }
    const int64_t total = offsets[count];
    for (size_t group = 1; group <= count; group++) {
        offsets[group] = (int32_t)(offsets[group] * problem->max_m / total);
    }
}

tg_status tg_known_product_make(tg_known_product *known, const tg_problem *problem, tg_error *error)
{
    static const char what[] = "the product that kernels are checked against";
    *known = (tg_known_product){
        .problem = *problem,
        .group_offsets = calloc((size_t)problem->group_count + 1, sizeof(int32_t)),
    };
    if (known->group_offsets == NULL) {
        return TG_FAIL_MEMORY(error, what);
    }
    uint32_t line_counts[TG_SIDE_COUNT];
    for (tg_side side = 0; side < TG_SIDE_COUNT; side++) {
        const tg_input input = tg_input_of(problem, side);
        line_counts[side] = count_lines(&input);
        known->lines[side] = calloc(line_counts[side], input.line_bytes);
        known->picks[side] = calloc(input.matrices, input.lines);
        if (known->lines[side] == NULL || known->picks[side] == NULL) {
            return TG_FAIL_MEMORY(error, what);
        }
        for (uint64_t number = 0; number < input.matrices * input.lines; number++) {
            known->picks[side][number] = pick_line(&input, side, number);
        }
    }
    draw_lines(known, line_counts);
    draw_groups(problem, known->group_offsets);
    return TG_OK;
}

void tg_known_product_release(tg_known_product *known)
{
    for (tg_side side = 0; side < TG_SIDE_COUNT; side++) {
        free(known->lines[side]);
        free(known->picks[side]);
    }
    free(known->group_offsets);
}
