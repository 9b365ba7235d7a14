/* The kinds of number format, which the public API does not spell out. */
#ifndef TILEGEMM_CLI_TYPE_KINDS_H
#define TILEGEMM_CLI_TYPE_KINDS_H

#include <stdbool.h>
#include <tilegemm/tilegemm.h>

static inline bool type_is_fp8(tg_type type)
{
    return type == TG_TYPE_E4M3 || type == TG_TYPE_E5M2;
}

/* Those that inputs may have: s8, u8, s4 and u4. */
static inline bool type_is_small_integer(tg_type type)
{
    return type == TG_TYPE_S8 || type == TG_TYPE_U8 || type == TG_TYPE_S4 || type == TG_TYPE_U4;
}

/* The type in which the host holds one element, before it is packed. Zero points have it too. */
static inline tg_type type_unpacked(tg_type type)
{
    switch (type) {
    case TG_TYPE_S4: return TG_TYPE_S8;
    case TG_TYPE_U4: return TG_TYPE_U8;
    default: return type;
    }
}

/* Of one element on the host. */
static inline size_t type_bytes(tg_type type)
{
    return tg_type_bits(type_unpacked(type)) / 8;
}

/* The values of a small integer type. */
static inline int type_least(tg_type type)
{
    return type_unpacked(type) == TG_TYPE_S8 ? -(1 << (tg_type_bits(type) - 1)) : 0;
}

static inline int type_most(tg_type type)
{
    return type_least(type) + (1 << tg_type_bits(type)) - 1;
}

#endif
