/* Inputs whose product is known exactly, in every element, at the cost of a much smaller one.
 *
 * Each row of A is one of a few random lines, picked by a hash of its number, and so is each column
 * of B. An element of D is then one of the few products of two lines. The values are small
 * integers, so that they add up exactly in any order and every kernel must give the same D. So are
 * scales and zeros, which each line has of its own; lines that share a block have the same. */
#ifndef TG_TUNER_KNOWN_PRODUCT_H
#define TG_TUNER_KNOWN_PRODUCT_H

#include <stdbool.h>
#include <tilegemm/tilegemm.h>

typedef enum tg_side { TG_SIDE_A, TG_SIDE_B, TG_SIDE_COUNT } tg_side;

typedef struct tg_known_product {
    tg_problem problem; /* The product has its max_m and max_batch_count. */
    float alpha;
    uint32_t line_counts[TG_SIDE_COUNT];
    char
        *lines[TG_SIDE_COUNT]; /* Of K elements each, in the input's type, and packed if weights. */
    int32_t *group_offsets;    /* group_count + 1, of uneven groups. */
    char *d;                   /* Packed, in D's type. */
} tg_known_product;

/* Release it whether or not this succeeds. */
tg_status tg_known_product_make(tg_known_product *known, const tg_problem *problem,
                                tg_error *error);
void tg_known_product_release(tg_known_product *known);

/* Batches or groups. */
uint64_t tg_side_matrices(const tg_problem *problem, tg_side side);

/* Writes A or B in the problem's layout, with `pitch` bytes from one row or column to the next, and
 * each matrix straight after the one before. */
void tg_known_product_input(const tg_known_product *known, tg_side side, uint64_t pitch, char *to);

/* What an input may have for each block. */
typedef enum tg_block_part { TG_BLOCK_SCALE, TG_BLOCK_ZERO, TG_BLOCK_PART_COUNT } tg_block_part;

/* The bytes of those, for all of its matrices; 0 if it has none. Saturates. */
uint64_t tg_block_part_bytes(const tg_problem *problem, tg_side side, tg_block_part part);

void tg_known_product_blocks(const tg_known_product *known, tg_side side, tg_block_part part,
                             char *to);

/* Whether the packed `d` is the product. If not, `fault` names its first wrong element. */
bool tg_known_product_matches(const tg_known_product *known, const char *d, char *fault,
                              size_t fault_size);

#endif
