/* The types that the kernels handle. Their branches tell apart only the members of these sets, so
 * the solvers decline any other type until it is added both here and there. */
#ifndef TG_CUDA_KERNELS_FORMATS_TYPES_H
#define TG_CUDA_KERNELS_FORMATS_TYPES_H

#include "cuda/kernels/common/arguments.h"

#include <stdbool.h>

/* A bit for each member. */
typedef enum tg_type_set {
    TG_SINGLES = 1 << TG_TYPE_F32,
    TG_HALVES = 1 << TG_TYPE_F16 | 1 << TG_TYPE_BF16,
    TG_FP8S = 1 << TG_TYPE_E4M3 | 1 << TG_TYPE_E5M2,
    TG_BYTES = 1 << TG_TYPE_S8 | 1 << TG_TYPE_U8,
    TG_NIBBLES = 1 << TG_TYPE_S4 | 1 << TG_TYPE_U4,
    TG_FIVE_BITS = 1 << TG_TYPE_S5 | 1 << TG_TYPE_U5,
    TG_SIX_BITS = 1 << TG_TYPE_S6 | 1 << TG_TYPE_U6,
    TG_TABLES = 1 << TG_TYPE_E2M1 | 1 << TG_TYPE_IQ4 | 1 << TG_TYPE_NF4,
    TG_STORED_AS_NIBBLES = TG_NIBBLES | TG_FIVE_BITS | TG_SIX_BITS | TG_TABLES,
    TG_SIGNED_CODES = 1 << TG_TYPE_S4 | 1 << TG_TYPE_S5 | 1 << TG_TYPE_S6 | 1 << TG_TYPE_S8,
    TG_DECODED_TYPES = TG_SINGLES | TG_HALVES | TG_FP8S | TG_BYTES | TG_STORED_AS_NIBBLES,

    /* Of operands that may be absent: C, D and the bias; scales; and zeros. */
    TG_EPILOGUE_TYPES = 1 << TG_TYPE_NONE | TG_HALVES | TG_SINGLES | 1 << TG_TYPE_S32,
    TG_SCALE_TYPES = 1 << TG_TYPE_NONE | TG_HALVES | TG_SINGLES,
    TG_DECODED_SCALE_TYPES = TG_SCALE_TYPES | 1 << TG_TYPE_E4M3 | 1 << TG_TYPE_UE4M3 |
                             1 << TG_TYPE_E8M0 | 1 << TG_TYPE_S8_F16,
    TG_ZERO_TYPES = 1 << TG_TYPE_NONE | TG_BYTES
} tg_type_set;

TG_EITHER_SIDE bool tg_is_among(tg_type type, tg_type_set set)
{
    return (uint32_t)set >> type & 1;
}

/* The kinds of A and B that have main loops, as the names of modules spell them. */
typedef enum tg_input_kind {
    TG_KIND_NONE,
    TG_KIND_B32,
    TG_KIND_B16,
    TG_KIND_B8, /* Integers, with no scales but those that span all of K. */
    TG_KIND_Z8, /* The same with zero points. */
    TG_KIND_F8, /* 8-bit inputs that are totalled in f32: fp8, or integers scaled in blocks. */
    TG_KIND_W8, /* A 16-bit A, by packed weights. */
    TG_KIND_W4,
    TG_KIND_D32, /* Any others, which are decoded to f32 with their scales and offsets. */

    /* Other loops for the same inputs, in which the tensor cores sum all of K. */
    TG_KIND_T32, /* f32, cut to tf32. */
    TG_KIND_E8,  /* fp8, with no scales but those that span all of K. */
    TG_KIND_P8,  /* Packed weights, which any scales for blocks of K are multiplied into. */
    TG_KIND_P4,

    /* Other loops for decoded inputs, if they are aligned: weights whose codes are exact in 16 bits
     * go to the tensor cores, beside a 16-bit A or an f32 A that is split. */
    TG_KIND_G8,
    TG_KIND_G4,
    TG_KIND_X8,
    TG_KIND_X4
} tg_input_kind;

#endif
