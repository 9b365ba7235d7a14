/* Which types a product runs in, given those of its files and the user's wishes. */
#ifndef TILEGEMM_MATMUL_TYPES_H
#define TILEGEMM_MATMUL_TYPES_H

#include "cli/kinds.h"
#include "matmul/geometry.h"

/* The two differ for 4-bit weights, which the host holds in bytes, and for fp8 where no kernel
 * takes it: an operand is then widened exactly, and a result computed in f32 and rounded, on the
 * host. */
typedef struct type_choice {
    tg_type host;
    tg_type device;
    bool was_asked_for; /* Values may then overflow or vanish in it. */
} type_choice;

typedef struct type_wishes {
    tg_type in, b, out;      /* --in-type, --b-type and --out-type, or TG_TYPE_NONE. */
    bool has_float_epilogue; /* An s32 result cannot take its alpha, beta or activation. */
} type_wishes;

/* All but A and B may be NULL. Every change of type that the user did not ask for gets a note,
 * but for zeros and offsets. A refusal names only options that were tried, and work. */
cli_exit types_choose(const file_array *const arrays[TG_OPERAND_COUNT], type_wishes wishes,
                      type_choice types[TG_OPERAND_COUNT]);

bool types_have_weights(const type_choice types[TG_OPERAND_COUNT]);

/* The others hold whole numbers, whatever their files' types. */
static inline bool holds_values(tg_operand id)
{
    return id != TG_OPERAND_B_ZEROS && id != TG_OPERAND_GROUP_OFFSETS;
}

#endif
