/* Facts about number formats, beyond those in the public header. */
#ifndef TG_BASE_TYPES_H
#define TG_BASE_TYPES_H

#include <stdbool.h>
#include <tilegemm/tilegemm.h>

typedef struct tg_type_traits {
    const char *name;
    uint32_t bits;
    uint32_t fraction_bits; /* 0 for integers. */
    bool is_signed;
    bool has_infinity;
} tg_type_traits;

/* NULL for a value that is no type. */
const tg_type_traits *tg_traits_of(tg_type type);

/* 0 for the 4-bit types. */
static inline uint32_t tg_type_bytes(tg_type type)
{
    return tg_type_bits(type) / 8;
}

static inline bool tg_type_is_integer(tg_type type)
{
    return type == TG_TYPE_S8 || type == TG_TYPE_U8 || type == TG_TYPE_S32 || type == TG_TYPE_S4 ||
           type == TG_TYPE_U4;
}

static inline bool tg_type_is_fp8(tg_type type)
{
    return type == TG_TYPE_E4M3 || type == TG_TYPE_E5M2;
}

/* Packed weights pad each column to a multiple of this many elements. */
static inline uint32_t tg_weights_per_vector(tg_type type)
{
    return TG_FAST_ALIGNMENT * 8 / tg_type_bits(type);
}

#endif
