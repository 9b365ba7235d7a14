/* Which types a product runs in, given those of its files and the user's wishes. */
#ifndef TILEGEMM_MATMUL_TYPES_H
#define TILEGEMM_MATMUL_TYPES_H

#include "matmul/geometry.h"

/* No kernel takes fp8. An input is rounded to it and then widened exactly, and a result is computed
 * in f32 and then rounded, both on the host. For every other type the two members are equal. */
typedef struct type_choice {
    tg_type host;
    tg_type device;
} type_choice;

typedef struct product_types {
    type_choice operands[OPERAND_COUNT]; /* TG_TYPE_NONE for one that is absent. */
    type_choice result;
} product_types;

/* C and bias may be NULL, and `in_type` and `out_type` TG_TYPE_NONE. Every change of type that the
 * user did not ask for gets a note. */
cli_exit types_choose(const file_array *const arrays[OPERAND_COUNT], tg_type in_type,
                      tg_type out_type, product_types *types);

/* Gives a note where sums of `k` products of these integers could pass the range of s32. */
void types_note_wrapping(const file_array *a, const file_array *b, const product_types *types,
                         int64_t k);

#endif
