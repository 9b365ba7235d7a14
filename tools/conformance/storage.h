/* How tilegemm.h says that a problem's operands are stored, restated without the library's code. */
#ifndef TILEGEMM_CONFORMANCE_STORAGE_H
#define TILEGEMM_CONFORMANCE_STORAGE_H

#include "conformance/layers.h"

/* ---- Codes --------------------------------------------------------------------------------- */

/* Of each code. They lie apart from its nibble. */
static inline int bits_above_nibble(tg_type type)
{
    if (type == TG_TYPE_S5 || type == TG_TYPE_U5) {
        return 1;
    }
    return type == TG_TYPE_S6 || type == TG_TYPE_U6 ? 2 : 0;
}

static inline bool lies_in_nibbles(tg_type type)
{
    return type >= TG_TYPE_S4 && type <= TG_TYPE_NF4;
}

/* Of what a stride counts. */
static inline int64_t bits_in_stride(tg_type type)
{
    return lies_in_nibbles(type) ? 4 : tg_type_bits(type);
}

enum { NIBBLES_IN_16_BYTES = 32 };

/* The least stride of a column of so many packed weights. */
static inline int64_t packed_column_width(tg_type type, int64_t k)
{
    if (!lies_in_nibbles(type)) {
        return round_up(k, 16);
    }
    const int64_t high_nibbles = (k * bits_above_nibble(type) + 3) / 4;
    return round_up(k, NIBBLES_IN_16_BYTES) + round_up(high_nibbles, NIBBLES_IN_16_BYTES);
}

/* Where the high bits of code `at` start, in bits from the start of its column of `k`. */
static inline int64_t place_of_high_bits(tg_type type, int64_t k, int64_t at)
{
    const int64_t bits = bits_above_nibble(type);
    const int64_t word = at * bits / 32;
    const int64_t in_word = at - word * 32 / bits;
    return 4 * round_up(k, NIBBLES_IN_16_BYTES) + 32 * word + 16 * (at % 2) + in_word / 2 * bits;
}

/* ---- Scales in two levels ------------------------------------------------------------------ */

/* Bytes from the start of a line of s8-f16 to the record that holds a block. */
static inline int64_t place_of_record(int64_t depth, int64_t block)
{
    const int64_t blocks = TG_SUPERBLOCK / depth;
    return block / blocks * (2 + blocks);
}

static inline int64_t place_in_record(int64_t depth, int64_t block)
{
    return 2 + block % (TG_SUPERBLOCK / depth);
}

/* The stride of lines of scales, zeros or offsets. That of s8-f16 counts bytes. */
static inline int64_t blocks_line_width(tg_type type, uint32_t depth, int64_t k)
{
    return type == TG_TYPE_S8_F16 ? place_of_record(depth, round_up(k, TG_SUPERBLOCK) / depth)
                                  : block_count(k, depth);
}

/* ---- Matrices ------------------------------------------------------------------------------ */

/* The leading dimension of a packed A or B. `lines` are its rows if A, and its columns if B. */
static inline int64_t input_width(const tg_problem *problem, bool of_a, int64_t lines)
{
    if (of_a && has_images(problem)) {
        return channel_count(problem);
    }
    if (!of_a && has_hidden_layers(problem)) {
        return end_of_layers(problem).weights;
    }
    if (!k_is_contiguous(problem, of_a)) {
        return lines;
    }
    return !of_a && has_weights(problem) ? packed_column_width(problem->b_type, problem->k)
                                         : problem->k;
}

static inline int64_t stride_of_lines(const tg_matrix *matrix, int64_t width)
{
    if (matrix->leading_dimension == TG_REPEATED) {
        return 0;
    }
    return matrix->leading_dimension ? matrix->leading_dimension : width;
}

/* A network's weights are one column. */
static inline int64_t columns_of_b(const tg_problem *problem)
{
    return has_hidden_layers(problem) ? 1 : problem->n;
}

/* Whether each column of B is padded to a multiple of 16 bytes, and starts on one. */
static inline bool has_padded_b(const tg_problem *problem)
{
    return has_weights(problem) || has_hidden_layers(problem);
}

/* Elements from one of B's groups to the next. */
static inline int64_t stride_of_groups(const tg_problem *problem, const tg_matrix *b)
{
    const int64_t lines = k_is_contiguous(problem, false) ? columns_of_b(problem) : problem->k;
    const int64_t width = input_width(problem, false, problem->n);
    const int64_t packed = lines * (b->leading_dimension > width ? b->leading_dimension : width);
    return b->batch_stride != 0 ? b->batch_stride : packed;
}

/* Of one group's bias, or of the only one. */
static inline int64_t bias_length(const tg_problem *problem, int64_t m)
{
    if (has_hidden_layers(problem)) {
        return end_of_layers(problem).bias;
    }
    return problem->flags & TG_BIAS_PER_ROW ? m : problem->n;
}

static inline int64_t columns_of_d(const tg_problem *problem)
{
    return problem->flags & TG_GATED ? problem->n / 2 : problem->n;
}

/* How many rows A or D has for each of M. */
static inline int64_t rows_for_token(const tg_problem *problem, tg_operand operand)
{
    const bool has_choices = operand == TG_OPERAND_D ? problem->expert_weight_type == TG_TYPE_NONE
                                                     : (problem->flags & TG_ROW_PER_CHOICE) != 0;
    return has_choices ? or_one(problem->experts_per_token) : 1;
}

static inline bool names_an_expert(const tg_problem *problem, int64_t id)
{
    return id >= 0 && id < problem->group_count;
}

/* ---- Kinds of product ---------------------------------------------------------------------- */

static inline bool has_integer_zeros(const tg_problem *problem)
{
    return is_integer(problem->a_type) && (problem->a_scaling.zero_type != TG_TYPE_NONE ||
                                           problem->b_scaling.zero_type != TG_TYPE_NONE);
}

static inline bool is_basic_scaling(const tg_scaling *scaling, uint32_t least_depth)
{
    return scaling->scale_type == TG_TYPE_NONE ||
           (type_is_wide_float(scaling->scale_type) &&
            (scaling->lines <= 1 || scaling->lines == 128) &&
            (scaling->depth == TG_WHOLE ||
             (scaling->depth >= least_depth && scaling->depth <= 128)));
}

/* Whether a kernel may decode the inputs to f32 before it multiplies them.
 * docs/internals/testing.md lists the basic formats, for which it may not. */
static inline bool is_in_general_formats(const tg_problem *problem)
{
    const tg_type a = problem->a_type;
    const tg_type b = problem->b_type;
    if (type_is_wide_float(a)) {
        const bool has_basic_weights = a != TG_TYPE_F32 && has_weights(problem) &&
                                       bits_above_nibble(b) == 0 && !type_has_table(b);
        return (a != b && !has_basic_weights) || problem->b_offset_type != TG_TYPE_NONE ||
               !is_basic_scaling(&problem->b_scaling, 32);
    }
    return !(is_integer(a) && scale_depth(problem) == TG_WHOLE) &&
           !(is_basic_scaling(&problem->a_scaling, 128) &&
             is_basic_scaling(&problem->b_scaling, 128));
}

/* Those of its flags that allow a shortcut, and have a meaning for its types and scales. */
static inline tg_flags allowed_shortcuts(const tg_problem *problem)
{
    if (is_in_general_formats(problem) || has_hidden_layers(problem)) {
        return 0;
    }
    const bool in_blocks = scale_depth(problem) != TG_WHOLE;
    const bool has_like_scales =
        has_weights(problem) && problem->b_scaling.scale_type == problem->a_type;
    const bool has_f16_scales = has_like_scales && problem->a_type == TG_TYPE_F16;
    const bool is_prescaled = in_blocks && (problem->flags & TG_ALLOW_PRESCALED_WEIGHTS);
    return problem->flags &
           ((problem->a_type == TG_TYPE_F32 ? TG_ALLOW_TF32 : 0U) |
            (type_is_fp8(problem->a_type) && !in_blocks ? TG_ALLOW_UNPROMOTED_FP8 : 0U) |
            (has_like_scales ? TG_ALLOW_PRESCALED_WEIGHTS : 0U) |
            (problem->b_type == TG_TYPE_F16 || (has_f16_scales && is_prescaled) ? TG_ALLOW_F16_SUMS
                                                                                : 0U) |
            (has_f16_scales ? TG_ALLOW_QUANTISED_A : 0U));
}

#endif
