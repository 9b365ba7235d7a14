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
    const float *table; /* NULL, or what each code stands for. */
} tg_type_traits;

/* NULL for a value that is no type. */
const tg_type_traits *tg_traits_of(tg_type type);

/* 0 for the types of under 8 bits. */
static inline uint32_t tg_type_bytes(tg_type type)
{
    return tg_type_bits(type) / 8;
}

static inline bool tg_type_is_integer(tg_type type)
{
    return type == TG_TYPE_S8 || type == TG_TYPE_U8 || type == TG_TYPE_S32 ||
           (type >= TG_TYPE_S4 && type <= TG_TYPE_U6);
}

static inline bool tg_type_has_table(tg_type type)
{
    return type == TG_TYPE_E2M1 || type == TG_TYPE_IQ4 || type == TG_TYPE_NF4;
}

/* Whether packed weights may have it. */
static inline bool tg_type_is_code(tg_type type)
{
    return (tg_type_is_integer(type) && type != TG_TYPE_S32) || tg_type_has_table(type);
}

/* f16, bf16 or f32. */
static inline bool tg_type_is_wide_float(tg_type type)
{
    return type == TG_TYPE_F16 || type == TG_TYPE_BF16 || type == TG_TYPE_F32;
}

static inline bool tg_type_is_fp8(tg_type type)
{
    return type == TG_TYPE_E4M3 || type == TG_TYPE_E5M2;
}

enum { TG_NIBBLE_BITS = 4 };

/* Of each code, that lie apart from its nibble. */
static inline uint32_t tg_high_bits(tg_type type)
{
    return type >= TG_TYPE_S5 && type <= TG_TYPE_U6 ? tg_type_bits(type) - TG_NIBBLE_BITS : 0;
}

/* The rest, by which strides count. */
static inline uint32_t tg_strided_bits(tg_type type)
{
    return tg_type_bits(type) - tg_high_bits(type);
}

/* Packed weights pad each column to a multiple of this many elements. */
static inline uint32_t tg_weights_per_vector(tg_type type)
{
    return TG_FAST_ALIGNMENT * 8 / tg_strided_bits(type);
}

/* The least stride of a column of K packed weights, in elements. */
uint64_t tg_weights_width(tg_type type, uint64_t k);

#endif
