#include "base/types.h"

#include "base/arithmetic.h"

#include <string.h>

static const tg_type_traits formats[] = {
    [TG_TYPE_NONE] = {"none", 0, 0, false, false}, [TG_TYPE_F16] = {"f16", 16, 10, true, true},
    [TG_TYPE_BF16] = {"bf16", 16, 7, true, true},  [TG_TYPE_F32] = {"f32", 32, 23, true, true},
    [TG_TYPE_S8] = {"s8", 8, 0, true, false},      [TG_TYPE_U8] = {"u8", 8, 0, false, false},
    [TG_TYPE_S32] = {"s32", 32, 0, true, false},   [TG_TYPE_E4M3] = {"e4m3", 8, 3, true, false},
    [TG_TYPE_E5M2] = {"e5m2", 8, 2, true, true},   [TG_TYPE_F64] = {"f64", 64, 52, true, true},
    [TG_TYPE_S4] = {"s4", 4, 0, true, false},      [TG_TYPE_U4] = {"u4", 4, 0, false, false},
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
