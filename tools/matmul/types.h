/* Which types a product runs in, given those of its files and the user's wishes. */
#ifndef TILEGEMM_MATMUL_TYPES_H
#define TILEGEMM_MATMUL_TYPES_H

#include "cli/kinds.h"
#include "matmul/geometry.h"

/* The two differ for narrow codes, which the host holds in bytes, and for fp8 where no kernel takes
 * it: an operand is then widened exactly, and a result computed in f32 and rounded, on the host. */
typedef struct type_choice {
    tg_type host;
    tg_type device;
    bool was_asked_for; /* Values may then overflow or vanish in it. */
} type_choice;

typedef struct type_wishes {
    tg_type in, b, out;      /* --in-type, --b-type and --out-type, or TG_TYPE_NONE. */
    bool has_float_epilogue; /* An s32 result cannot take its alpha, beta or activation. */
    bool is_gated;
} type_wishes;

/* All but A and B may be NULL. Every change of type that the user did not ask for gets a note,
 * but for whole numbers. A refusal names only options that were tried, and work. */
cli_exit types_choose(const file_array *const arrays[TG_OPERAND_COUNT], type_wishes wishes,
                      type_choice types[TG_OPERAND_COUNT]);

/* Two of its steps, for one more file. The first refuses an element that such codes cannot be, and
 * calls the elements `what`; it takes NULL for no file. */
cli_exit types_check_codes(const file_array *array, tg_type type, const char *what);
void types_note_change(const file_array *array, type_choice choice);

/* Whether B is narrow codes or fp8 beside a wider A, and whether it is such codes. */
bool types_have_weights(const type_choice types[TG_OPERAND_COUNT]);
bool types_have_codes(const type_choice types[TG_OPERAND_COUNT]);

/* The others hold whole numbers, whatever their files' types. */
static inline bool holds_values(tg_operand id)
{
    return id != TG_OPERAND_A_ZEROS && id != TG_OPERAND_B_ZEROS && id != TG_OPERAND_GROUP_OFFSETS &&
           id != TG_OPERAND_EXPERT_IDS;
}

/* The input whose scales, zeros or offsets those are, or TG_OPERAND_COUNT. */
static inline tg_operand scaled_input_of(tg_operand id)
{
    if (id == TG_OPERAND_A_SCALES || id == TG_OPERAND_A_ZEROS) {
        return TG_OPERAND_A;
    }
    const bool is_b =
        id == TG_OPERAND_B_SCALES || id == TG_OPERAND_B_ZEROS || id == TG_OPERAND_B_OFFSETS;
    return is_b ? TG_OPERAND_B : TG_OPERAND_COUNT;
}

#endif
