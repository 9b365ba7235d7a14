/* A known product's A and B as they lie in memory: the matrices, and then their scales and zeros.
 * They are packed, or padded as far as the problem's input_alignment promises. */
#ifndef TG_VERIFY_KNOWN_INPUTS_H
#define TG_VERIFY_KNOWN_INPUTS_H

#include "verify/known_product.h"

enum {
    TG_KNOWN_ALIGNMENT = 256, /* Bytes. Every array starts on a multiple. */
    TG_POISON = 0xFF          /* NaN in every floating-point type. */
};

/* A multiple of TG_KNOWN_ALIGNMENT. Saturates. */
uint64_t tg_known_input_bytes(const tg_problem *problem, tg_side side);

/* The largest power of two, up to TG_FAST_ALIGNMENT, that divides the input's strides in bytes. */
uint32_t tg_known_input_alignment(const tg_problem *problem, tg_side side);

/* Writes all those bytes. The padding is poison. */
void tg_known_input_write(const tg_known_product *known, tg_side side, char *to);

/* Sets the dispatch's members for a copy of those bytes at `address`. */
void tg_known_input_place(const tg_problem *problem, tg_side side, uint64_t address,
                          tg_dispatch *dispatch);

#endif
