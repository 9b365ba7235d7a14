/* Which types a product runs in, given those of its files and the user's wishes. */
#ifndef TILEGEMM_MATMUL_TYPES_H
#define TILEGEMM_MATMUL_TYPES_H

#include "cli/type_kinds.h"
#include "matmul/geometry.h"

/* The two differ for 4-bit weights, which the host holds in bytes, and for fp8 where no kernel
 * takes it: an operand is then widened exactly, and a result computed in f32 and rounded, on the
 * host. */
typedef struct type_choice {
    tg_type host;
    tg_type device;
} type_choice;

typedef struct product_types {
    type_choice operands[OPERAND_COUNT]; /* TG_TYPE_NONE for one that is absent. */
    type_choice result;
} product_types;

/* --in-type, --b-type and --out-type, or TG_TYPE_NONE. */
typedef struct type_wishes {
    tg_type in, b, out;
} type_wishes;

/* All but A and B may be NULL. Every change of type that the user did not ask for gets a note,
 * but for zeros and offsets. */
cli_exit types_choose(const file_array *const arrays[OPERAND_COUNT], type_wishes wishes,
                      product_types *types);

bool types_have_weights(const product_types *types);

/* Gives a note where sums of `k` products of these integers could pass the range of s32. */
void types_note_wrapping(const file_array *a, const file_array *b, const product_types *types,
                         int64_t k);

#endif
