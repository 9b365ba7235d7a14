#include "base/types.h"

#include "base/arithmetic.h"
#include "base/code_tables.h"

#include <math.h>
#include <string.h>

static const float e2m1[TG_TABLE_VALUES] = {0,     0.5F,  1,  1.5F,  2,  3,  4,  6,
                                            -0.0F, -0.5F, -1, -1.5F, -2, -3, -4, -6};
static const float iq4[TG_TABLE_VALUES] = {TG_IQ4_VALUES};
static const float nf4[TG_TABLE_VALUES] = {TG_NF4_VALUES};

static const tg_type_traits formats[] = {
    [TG_TYPE_NONE] = {"none"},
    [TG_TYPE_F16] = {"f16", 16, 10, .is_signed = true, .has_infinity = true},
    [TG_TYPE_BF16] = {"bf16", 16, 7, .is_signed = true, .has_infinity = true},
    [TG_TYPE_F32] = {"f32", 32, 23, .is_signed = true, .has_infinity = true},
    [TG_TYPE_S8] = {"s8", 8, .is_signed = true},
    [TG_TYPE_U8] = {"u8", 8},
    [TG_TYPE_S32] = {"s32", 32, .is_signed = true},
    [TG_TYPE_E4M3] = {"e4m3", 8, 3, .is_signed = true},
    [TG_TYPE_E5M2] = {"e5m2", 8, 2, .is_signed = true, .has_infinity = true},
    [TG_TYPE_F64] = {"f64", 64, 52, .is_signed = true, .has_infinity = true},
    [TG_TYPE_S4] = {"s4", 4, .is_signed = true},
    [TG_TYPE_U4] = {"u4", 4},
    [TG_TYPE_S5] = {"s5", 5, .is_signed = true},
    [TG_TYPE_U5] = {"u5", 5},
    [TG_TYPE_S6] = {"s6", 6, .is_signed = true},
    [TG_TYPE_U6] = {"u6", 6},
    [TG_TYPE_E2M1] = {"e2m1", 4, .table = e2m1},
    [TG_TYPE_IQ4] = {"iq4", 4, .table = iq4},
    [TG_TYPE_NF4] = {"nf4", 4, .table = nf4},
    [TG_TYPE_E8M0] = {"e8m0", 8},
    [TG_TYPE_S8_F16] = {"s8-f16", 8, .is_signed = true},
    [TG_TYPE_UE4M3] = {"ue4m3", 8},
};

const tg_type_traits *tg_traits_of(tg_type type)
{
    return type < TG_COUNT_OF(formats) ? &formats[type] : NULL;
}

const char *tg_type_name(tg_type type)
{
    return type < TG_COUNT_OF(formats) ? formats[type].name : NULL;
}

uint32_t tg_type_bits(tg_type type)
{
    return type < TG_COUNT_OF(formats) ? formats[type].bits : 0;
}

tg_type tg_type_from_name(const char *name)
{
    for (tg_type type = 0; name != NULL && type < TG_COUNT_OF(formats); type++) {
        if (strcmp(name, formats[type].name) == 0) {
            return type;
        }
    }
    return TG_TYPE_NONE;
}

float tg_code_value(tg_type type, uint32_t code)
{
    if (!tg_type_is_code(type)) {
        return NAN;
    }
    const tg_type_traits *traits = &formats[type];
    const int32_t count = 1 << traits->bits;
    const int32_t low = (int32_t)(code % (uint32_t)count);
    if (traits->table != NULL) {
        return traits->table[low];
    }
    return (float)(traits->is_signed && 2 * low >= count ? low - count : low);
}
