/* Inputs whose product is known exactly, in every element, at the cost of a much smaller one.
 *
 * Each row of A is one of a few random lines, picked by a hash of its number, and so is each column
 * of B. A sum is then one of the few products of two lines. The values are small integers, so that
 * they add up exactly in any order and every kernel must give the same sums. So are scales and
 * zeros, which each line has of its own; lines that share a block have the same. */
#ifndef TG_VERIFY_KNOWN_PRODUCT_H
#define TG_VERIFY_KNOWN_PRODUCT_H

#include <stdbool.h>
#include <tilegemm/tilegemm.h>

typedef enum tg_side { TG_SIDE_A, TG_SIDE_B, TG_SIDE_COUNT } tg_side;

/* What an input may have for each block. */
typedef enum tg_block_part { TG_BLOCK_SCALE, TG_BLOCK_ZERO, TG_BLOCK_PART_COUNT } tg_block_part;

enum {
    TG_KNOWN_LINES = 32,
    TG_LINE_CLASSES = 2, /* The lines of a block of several are all alike modulo this. */
    /* With an epilogue, no sum is larger than 2 to this power. That leaves room in an f32 to add C
     * and the bias exactly. */
    TG_KNOWN_SUM_LOG2 = 21
};

typedef struct tg_known_product {
    tg_problem problem; /* The product has its max_m and max_batch_count. */
    /* Of K elements each, in the input's type, and packed if weights. */
    char *lines[TG_SIDE_COUNT];
    /* Which line each row of A or column of B is. They are numbered on through the matrices. */
    uint8_t *picks[TG_SIDE_COUNT];
    int32_t *group_offsets;                            /* group_count + 1, of uneven groups. */
    double sums[TG_KNOWN_LINES][TG_KNOWN_LINES];       /* By the line of A, and then that of B. */
    double magnitudes[TG_KNOWN_LINES][TG_KNOWN_LINES]; /* The same, of the terms' sizes. */
} tg_known_product;

/* Release it whether or not this succeeds. */
tg_status tg_known_product_make(tg_known_product *known, const tg_problem *problem,
                                tg_error *error);
void tg_known_product_release(tg_known_product *known);

/* The scale or zero of a line, in that block along K. */
double tg_known_block_value(const tg_problem *problem, tg_side side, tg_block_part part,
                            uint64_t line, uint64_t block);

/* Well-mixed bits for each number: SplitMix64's finaliser. */
static inline uint64_t tg_scramble(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

/* One input of a problem. */
typedef struct tg_input {
    tg_type type;
    bool k_is_contiguous;
    uint64_t lines;      /* Rows of A or columns of B, in one matrix. */
    uint64_t matrices;   /* Batches or groups. */
    uint64_t line_bytes; /* Of K elements, with the padding of weights. */
    tg_scaling scaling;
    tg_type part_types[TG_BLOCK_PART_COUNT];
} tg_input;

tg_input tg_input_of(const tg_problem *problem, tg_side side);

static inline bool tg_has_epilogue(const tg_problem *problem)
{
    return problem->c_type != TG_TYPE_NONE || problem->bias_type != TG_TYPE_NONE ||
           problem->activation != TG_ACTIVATION_NONE;
}

#endif
