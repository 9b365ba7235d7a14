/* What tilegemm.h says of the kinds of number format and of product, restated without the library's
 * code. */
#ifndef TILEGEMM_CLI_KINDS_H
#define TILEGEMM_CLI_KINDS_H

#include <stdbool.h>
#include <tilegemm/tilegemm.h>

static inline bool type_is_fp8(tg_type type)
{
    return type == TG_TYPE_E4M3 || type == TG_TYPE_E5M2;
}

static inline bool type_is_wide_float(tg_type type)
{
    return type == TG_TYPE_F16 || type == TG_TYPE_BF16 || type == TG_TYPE_F32;
}

/* Its codes pick from a table of values. */
static inline bool type_has_table(tg_type type)
{
    return type == TG_TYPE_E2M1 || type == TG_TYPE_IQ4 || type == TG_TYPE_NF4;
}

/* The type in which the host holds one element, before it is packed. Zero points have it too. */
static inline tg_type type_unpacked(tg_type type)
{
    switch (type) {
    case TG_TYPE_S4:
    case TG_TYPE_S5:
    case TG_TYPE_S6: return TG_TYPE_S8;
    case TG_TYPE_U4:
    case TG_TYPE_U5:
    case TG_TYPE_U6: return TG_TYPE_U8;
    default: return type_has_table(type) ? TG_TYPE_U8 : type;
    }
}

/* Those that packed weights may have. */
static inline bool type_is_code(tg_type type)
{
    return type_unpacked(type) == TG_TYPE_S8 || type_unpacked(type) == TG_TYPE_U8;
}

/* Those that inputs may have, of 4 to 8 bits. */
static inline bool type_is_small_integer(tg_type type)
{
    return type_is_code(type) && !type_has_table(type);
}

/* Of one element on the host. */
static inline size_t type_bytes(tg_type type)
{
    return tg_type_bits(type_unpacked(type)) / 8;
}

/* The range of a type of codes, before any table. */
static inline int type_least(tg_type type)
{
    return type_unpacked(type) == TG_TYPE_S8 ? -(1 << (tg_type_bits(type) - 1)) : 0;
}

static inline int type_most(tg_type type)
{
    return type_least(type) + (1 << tg_type_bits(type)) - 1;
}

static inline bool is_integer(tg_type type)
{
    return type_is_small_integer(type) || type == TG_TYPE_S32;
}

static inline bool is_signed_integer(tg_type type)
{
    return type_unpacked(type) == TG_TYPE_S8 || type == TG_TYPE_S32;
}

/* Where a kernel falls short of exact factors and f32 sums, as the library's JSON states it.
 * Zeroed, that is nowhere. */
typedef struct kernel_precision {
    int fraction_bits;         /* That an instruction keeps of a sum of fp8. */
    int64_t instruction_depth; /* The terms that it adds. */
    int64_t promotion_depth;   /* The terms between two moves of the sum to f32, or TG_WHOLE. */
    tg_flags shortcuts;        /* That it takes. */
} kernel_precision;

static inline bool has_weights(const tg_problem *problem)
{
    return type_is_code(problem->b_type) && !is_integer(problem->a_type);
}

static inline bool has_scales(const tg_problem *problem)
{
    return problem->a_scaling.scale_type != TG_TYPE_NONE ||
           problem->b_scaling.scale_type != TG_TYPE_NONE;
}

/* The rows that are multiplied for M tokens. They are what schedules and tunings call M. */
static inline int64_t product_rows(const tg_problem *problem, int64_t m)
{
    return problem->experts_per_token > 0 ? m * problem->experts_per_token : m;
}

/* Whether all of K is summed exactly. */
static inline bool has_integer_total(const tg_problem *problem)
{
    return is_integer(problem->a_type) && !has_scales(problem);
}

/* How much of K has the same scales, or TG_WHOLE. */
static inline int64_t scale_depth(const tg_problem *problem)
{
    return problem->a_scaling.depth ? problem->a_scaling.depth : problem->b_scaling.depth;
}

/* Along one side of an input. */
static inline int64_t block_count(int64_t size, uint32_t side)
{
    return side == TG_WHOLE ? 1 : (size + side - 1) / side;
}

static inline int64_t round_up(int64_t value, int64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* Whether each row of A, or each column of B, lies in one piece. */
static inline bool k_is_contiguous(const tg_problem *problem, bool of_a)
{
    return of_a ? problem->a_layout == TG_ROW_MAJOR : problem->b_layout == TG_COLUMN_MAJOR;
}

/* The nibble, counted from the lowest of the first byte, that holds a 4-bit array's element. */
static inline int64_t nibble_of(int64_t index)
{
    static const int places[8] = {0, 4, 1, 5, 2, 6, 3, 7};
    return index - index % 8 + places[index % 8];
}

/* The block that holds a line, or an element of K. */
static inline int64_t block_index(int64_t index, uint32_t side)
{
    return side == TG_WHOLE ? 0 : index / side;
}

#endif
