#include "tuner/known_product.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/types.h"
#include "planner/problem.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LINES = 32,
    LINE_CLASSES = 2,         /* The lines of a block of several are all of one class. */
    CHUNK = 32,               /* Elements of K that are drawn at a time; no block is shorter. */
    LARGEST_VALUE = 127,      /* Most input types hold the integers up to this, */
    LARGEST_NARROW_VALUE = 7, /* and fp8 and s4 up to this, 128 squares of which fit an fp8 sum. */
    LARGEST_SCALE = 3,
    LARGEST_GROUP_SHARE = 16,
    LARGEST_SUM = 1 << 24, /* f32 holds the integers up to this. */
    SUM_SCALE_LOG2 = -12   /* Brings that within the range of f16. */
};

/* SplitMix64's finaliser. */
static uint64_t scramble(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

static tg_type type_of(const tg_problem *problem, tg_side side)
{
    return side == TG_SIDE_A ? problem->a_type : problem->b_type;
}

/* Rows of A or columns of B, in one batch. */
static uint64_t extent_of(const tg_problem *problem, tg_side side)
{
    return (uint64_t)(side == TG_SIDE_A ? problem->max_m : problem->n);
}

static uint64_t line_bytes_of(const tg_problem *problem, tg_side side)
{
    const tg_type type = type_of(problem, side);
    return side == TG_SIDE_B && tg_has_weights(problem)
               ? tg_weights_size(type, problem->k, 1)
               : (uint64_t)problem->k * tg_type_bytes(type);
}

static const tg_scaling *scaling_of(const tg_problem *problem, tg_side side)
{
    return side == TG_SIDE_A ? &problem->a_scaling : &problem->b_scaling;
}

static tg_type part_type(const tg_problem *problem, tg_side side, tg_block_part part)
{
    const tg_scaling *scaling = scaling_of(problem, side);
    return part == TG_BLOCK_SCALE ? scaling->scale_type : scaling->zero_type;
}

static bool shares_blocks(const tg_problem *problem, tg_side side)
{
    return scaling_of(problem, side)->scale_type != TG_TYPE_NONE &&
           scaling_of(problem, side)->lines != 1;
}

uint64_t tg_side_matrices(const tg_problem *problem, tg_side side)
{
    const bool is_grouped = side == TG_SIDE_B && problem->group_count > 0;
    return (uint64_t)(is_grouped ? problem->group_count : problem->max_batch_count);
}

/* Which line a row of A or a column of B is. They are numbered on through the matrices. */
static size_t line_at(const tg_problem *problem, tg_side side, uint64_t number)
{
    const size_t line = number < MAX_LINES ? number : scramble((2 * number) + side) % MAX_LINES;
    if (!shares_blocks(problem, side)) {
        return line;
    }
    const uint32_t height = scaling_of(problem, side)->lines;
    const uint64_t in_matrix = number % extent_of(problem, side);
    const uint64_t first = number - (height == TG_WHOLE ? in_matrix : in_matrix % height);
    return (line / LINE_CLASSES * LINE_CLASSES) + (scramble(first + 1) % LINE_CLASSES);
}

/* The products of stored values that add up exactly, once zeros and scales have enlarged them. */
static uint64_t sum_budget(const tg_problem *problem)
{
    uint64_t budget = LARGEST_SUM;
    for (tg_side side = 0; side < TG_SIDE_COUNT; side++) {
        budget /= part_type(problem, side, TG_BLOCK_SCALE) != TG_TYPE_NONE ? LARGEST_SCALE : 1;
        budget /= part_type(problem, side, TG_BLOCK_ZERO) != TG_TYPE_NONE ? 2 : 1;
    }
    return budget;
}

/* Never 0, so that every term counts. */
static double value_from(const tg_problem *problem, tg_side side, uint64_t bits)
{
    const tg_type type = type_of(problem, side);
    const bool is_narrow = tg_type_is_fp8(type) || tg_type_bits(type) < 8;
    const double radius =
        fmax(1, fmin(floor(sqrt((double)sum_budget(problem) / (double)problem->k)),
                     is_narrow ? LARGEST_NARROW_VALUE : LARGEST_VALUE));
    const double size = (double)(1 + ((bits >> 1) % (uint64_t)radius));
    return (bits & 1) && tg_type_format(type)->is_signed ? -size : size;
}

static uint64_t bits_at(tg_side side, uint64_t line, uint64_t at)
{
    return scramble(1 + side + (TG_SIDE_COUNT * ((at * MAX_LINES) + line)));
}

static double draw(const tg_problem *problem, tg_side side, uint64_t line, uint64_t at)
{
    const uint64_t step = tg_divide_up((uint64_t)problem->k, sum_budget(problem));
    const bool is_left_out = side == TG_SIDE_A && at % step != 0; /* Even ones would be too much. */
    return is_left_out ? 0 : value_from(problem, side, bits_at(side, line, at));
}

/* The scale or zero of a line, in that block along K. */
static double draw_part(const tg_problem *problem, tg_side side, tg_block_part part, uint64_t line,
                        uint64_t block)
{
    if (part_type(problem, side, part) == TG_TYPE_NONE) {
        return part == TG_BLOCK_SCALE;
    }
    const uint64_t owner = shares_blocks(problem, side) ? line % LINE_CLASSES : line;
    const uint64_t bits = scramble(bits_at(side, owner, block) + part);
    return part == TG_BLOCK_SCALE ? (double)(1 + (bits % LARGEST_SCALE))
                                  : value_from(problem, side, bits);
}

/* Stores `count` elements of a line from `first` on, and gives the values that they stand for. */
static void draw_chunk(tg_known_product *known, tg_side side, uint32_t line, uint64_t first,
                       size_t count, double values[CHUNK])
{
    const tg_problem *problem = &known->problem;
    const tg_type type = type_of(problem, side);
    for (size_t i = 0; i < count; i++) {
        values[i] = draw(problem, side, line, first + i);
    }
    char *to = known->lines[side] + (line * line_bytes_of(problem, side)) +
               (first * tg_type_bits(type) / 8);
    if (side == TG_SIDE_B && tg_has_weights(problem)) {
        int8_t bytes[CHUNK]; /* A chunk is whole vectors of weights, so it packs on its own. */
        tg_convert(TG_TYPE_F64, values, TG_TYPE_S8, bytes, count, NULL);
        tg_weights_pack(type, (int64_t)count, 1, TG_COLUMN_MAJOR, bytes, to, NULL);
    } else {
        tg_convert(TG_TYPE_F64, values, type, to, count, NULL);
    }
    const uint32_t depth = scaling_of(problem, side)->depth;
    const uint64_t block = depth == TG_WHOLE ? 0 : first / depth;
    const double scale = draw_part(problem, side, TG_BLOCK_SCALE, line, block);
    const double zero = draw_part(problem, side, TG_BLOCK_ZERO, line, block);
    for (size_t i = 0; i < count; i++) {
        values[i] = (values[i] - zero) * scale;
    }
}

/* Draws the lines, and adds the product of each pair to `sums`. */
static void draw_lines(tg_known_product *known, double sums[MAX_LINES][MAX_LINES])
{
    const uint64_t k = (uint64_t)known->problem.k;
    double values[TG_SIDE_COUNT][MAX_LINES][CHUNK] = {0};
    for (uint64_t first = 0; first < k; first += CHUNK) {
        const size_t count = TG_MIN(k - first, CHUNK);
        for (tg_side side = 0; side < TG_SIDE_COUNT; side++) {
            for (uint32_t line = 0; line < known->line_counts[side]; line++) {
                draw_chunk(known, side, line, first, count, values[side][line]);
            }
        }
        for (uint32_t row = 0; row < known->line_counts[TG_SIDE_A]; row++) {
            for (size_t i = 0; i < count; i++) {
                for (uint32_t column = 0; column < known->line_counts[TG_SIDE_B]; column++) {
                    sums[row][column] +=
                        known->alpha * values[TG_SIDE_A][row][i] * values[TG_SIDE_B][column][i];
                }
            }
        }
    }
}

static void draw_groups(const tg_problem *problem, int32_t *offsets)
{
    const size_t count = (size_t)problem->group_count;
    for (size_t group = 1; group <= count; group++) {
        offsets[group] = offsets[group - 1] + 1 + (int32_t)(scramble(group) % LARGEST_GROUP_SHARE);
    }
    const int64_t total = offsets[count];
    for (size_t group = 1; group <= count; group++) {
        offsets[group] = (int32_t)(offsets[group] * problem->max_m / total);
    }
}

static void copy_element(char *to, const char *from, size_t bytes)
{
    switch (bytes) { /* Constant sizes become single moves. */
    case 1: *to = *from; break;
    case 2: memcpy(to, from, 2); break;
    default: memcpy(to, from, 4); break;
    }
}

static void fill_d(tg_known_product *known, double sums[MAX_LINES][MAX_LINES])
{
    const tg_problem *problem = &known->problem;
    const size_t bytes = tg_type_bytes(problem->d_type);
    char rounded[MAX_LINES][MAX_LINES * sizeof(float)];
    for (size_t line = 0; line < MAX_LINES; line++) {
        tg_convert(TG_TYPE_F64, sums[line], problem->d_type, rounded[line], MAX_LINES, NULL);
    }
    const uint64_t m = (uint64_t)problem->max_m;
    const uint64_t n = (uint64_t)problem->n;
    char *to = known->d;
    uint64_t group = 0;
    for (uint64_t row = 0; row < m * (uint64_t)problem->max_batch_count; row++) {
        const char *products = rounded[line_at(problem, TG_SIDE_A, row)];
        while (problem->group_count > 0 && (uint64_t)known->group_offsets[group + 1] <= row) {
            group++;
        }
        const uint64_t first_column = (group + (row / m)) * n; /* One of the two is 0. */
        for (uint64_t column = first_column; column < first_column + n; column++, to += bytes) {
            copy_element(to, products + (line_at(problem, TG_SIDE_B, column) * bytes), bytes);
        }
    }
}

static size_t count_d(const tg_problem *problem)
{
    return (size_t)(problem->max_m * problem->n * problem->max_batch_count);
}

tg_status tg_known_product_make(tg_known_product *known, const tg_problem *problem, tg_error *error)
{
    *known = (tg_known_product){
        .problem = *problem,
        .alpha = problem->d_type == TG_TYPE_S32 ? 1 : ldexpf(1, SUM_SCALE_LOG2),
        .d = calloc(count_d(problem), tg_type_bytes(problem->d_type)),
        .group_offsets = calloc((size_t)problem->group_count + 1, sizeof(int32_t)),
    };
    for (tg_side side = 0; side < TG_SIDE_COUNT; side++) {
        const uint64_t all = extent_of(problem, side) * tg_side_matrices(problem, side);
        known->line_counts[side] = (uint32_t)TG_MIN(tg_round_up(all, LINE_CLASSES), MAX_LINES);
        known->lines[side] = calloc(known->line_counts[side], line_bytes_of(problem, side));
    }
    if (!known->d || !known->group_offsets || !known->lines[TG_SIDE_A] ||
        !known->lines[TG_SIDE_B]) {
        return TG_FAIL_MEMORY(error, "the product that kernels are checked against");
    }
    double sums[MAX_LINES][MAX_LINES] = {0};
    draw_lines(known, sums);
    draw_groups(problem, known->group_offsets);
    fill_d(known, sums);
    return TG_OK;
}

void tg_known_product_release(tg_known_product *known)
{
    free(known->lines[TG_SIDE_A]);
    free(known->lines[TG_SIDE_B]);
    free(known->group_offsets);
    free(known->d);
}

void tg_known_product_input(const tg_known_product *known, tg_side side, uint64_t pitch, char *to)
{
    const tg_problem *problem = &known->problem;
    const char *lines = known->lines[side];
    const size_t bytes = tg_type_bytes(type_of(problem, side));
    const uint64_t k = (uint64_t)problem->k;
    const uint64_t extent = extent_of(problem, side);
    const uint64_t matrices = tg_side_matrices(problem, side);
    const uint64_t line_bytes = line_bytes_of(problem, side);
    const bool k_contiguous = side == TG_SIDE_A ? problem->a_layout == TG_ROW_MAJOR
                                                : problem->b_layout == TG_COLUMN_MAJOR;
    for (uint64_t outer = 0; outer < matrices * (k_contiguous ? extent : k); outer++) {
        char *start = to + (outer * pitch);
        if (k_contiguous) {
            memcpy(start, lines + (line_at(problem, side, outer) * line_bytes), line_bytes);
            continue;
        }
        const char *at_k = lines + (outer % k * bytes);
        const uint64_t first = outer / k * extent;
        for (uint64_t i = 0; i < extent; i++) {
            copy_element(start + (i * bytes),
                         at_k + (line_at(problem, side, first + i) * line_bytes), bytes);
        }
    }
}

uint64_t tg_block_part_bytes(const tg_problem *problem, tg_side side, tg_block_part part)
{
    const tg_scaling *scaling = scaling_of(problem, side);
    const uint64_t count = tg_scale_blocks((int64_t)extent_of(problem, side), scaling->lines) *
                           tg_scale_blocks(problem->k, scaling->depth);
    return tg_saturating_multiply(count, tg_side_matrices(problem, side) *
                                             tg_type_bytes(part_type(problem, side, part)));
}

void tg_known_product_blocks(const tg_known_product *known, tg_side side, tg_block_part part,
                             char *to)
{
    const tg_problem *problem = &known->problem;
    const tg_scaling *scaling = scaling_of(problem, side);
    const tg_type type = part_type(problem, side, part);
    const uint64_t extent = extent_of(problem, side);
    const uint64_t rows = tg_scale_blocks((int64_t)extent, scaling->lines);
    for (uint64_t row = 0; type != TG_TYPE_NONE && row < rows * tg_side_matrices(problem, side);
         row++) {
        const size_t line =
            line_at(problem, side, (row / rows * extent) + (row % rows * scaling->lines));
        for (uint64_t block = 0; block < tg_scale_blocks(problem->k, scaling->depth); block++) {
            const double value = draw_part(problem, side, part, line, block);
            tg_convert(TG_TYPE_F64, &value, type, to, 1, NULL);
            to += tg_type_bytes(type);
        }
    }
}

bool tg_known_product_matches(const tg_known_product *known, const char *d, char *fault,
                              size_t fault_size)
{
    const tg_problem *problem = &known->problem;
    const size_t bytes = tg_type_bytes(problem->d_type);
    const size_t count = count_d(problem);
    if (memcmp(d, known->d, count * bytes) == 0) {
        return true;
    }
    for (size_t i = 0; i < count; i++) { /* By value, since a zero may have either sign. */
        double actual = 0;
        double expected = 0;
        if (memcmp(d + (i * bytes), known->d + (i * bytes), bytes) != 0) {
            tg_convert(problem->d_type, d + (i * bytes), TG_TYPE_F64, &actual, 1, NULL);
            tg_convert(problem->d_type, known->d + (i * bytes), TG_TYPE_F64, &expected, 1, NULL);
        }
        if (actual != expected) {
            snprintf(fault, fault_size, "D[%zu][%zu] is %.9g, not %.9g", i / (size_t)problem->n,
                     i % (size_t)problem->n, actual, expected);
            return false;
        }
    }
    return true;
}
