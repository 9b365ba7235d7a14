#include "transfer/vocabulary.h"

#include "base/arithmetic.h"

#include <stdlib.h>
#include <string.h>

static const char *const target_names[] = {
    [TG_TARGET_SM_90A] = "sm_90a",
    [TG_TARGET_SM_100A] = "sm_100a",
    [TG_TARGET_SM_120] = "sm_120",
    [TG_TARGET_GFX1250] = "gfx1250",
};

const char *tg_target_name(tg_target target)
{
    return target < TG_COUNT_OF(target_names) ? target_names[target] : NULL;
}

tg_target tg_target_from_name(const char *name)
{
    for (tg_target target = 1; name != NULL && target < TG_COUNT_OF(target_names); target++) {
        if (strcmp(name, target_names[target]) == 0) {
            return target;
        }
    }
    return TG_TARGET_NONE;
}

enum { MOST_UNSIGNED_BITS = 65535 };

/* A test compares the data types with cuda.h. */
/* clang-format off */
static const tg_element_format elements[] = {
    /* element                data type              bits    NaN    converted */
    {TG_TYPE_U8,               0 /* UINT8 */,          8,  8, false, false, NULL},
    {TG_TYPE_S8,               0,                      8,  8, false, false, NULL},
    {TG_TYPE_E4M3,             0,                      8,  8, false, false, NULL},
    {TG_TYPE_E5M2,             0,                      8,  8, false, false, NULL},
    {TG_ELEMENT_UNSIGNED(16),  1 /* UINT16 */,        16, 16, false, false, NULL},
    {TG_ELEMENT_UNSIGNED(32),  2 /* UINT32 */,        32, 32, false, false, NULL},
    {TG_TYPE_S32,              3 /* INT32 */,         32, 32, false, false, NULL},
    {TG_ELEMENT_UNSIGNED(64),  4 /* UINT64 */,        64, 64, false, false, NULL},
    {TG_ELEMENT_S64,           5 /* INT64 */,         64, 64, false, false, "s64"},
    {TG_TYPE_F16,              6 /* FLOAT16 */,       16, 16, true,  false, NULL},
    {TG_TYPE_F32,              7 /* FLOAT32 */,       32, 32, true,  false, NULL},
    {TG_TYPE_F64,              8 /* FLOAT64 */,       64, 64, true,  false, NULL},
    {TG_TYPE_BF16,             9 /* BFLOAT16 */,      16, 16, true,  false, NULL},
    {TG_ELEMENT_F32_FTZ,      10 /* FLOAT32_FTZ */,   32, 32, true,  true,  "f32-ftz"},
    {TG_ELEMENT_TF32,         11 /* TFLOAT32 */,      32, 32, true,  true,  "tf32"},
    {TG_ELEMENT_TF32_FTZ,     12 /* TFLOAT32_FTZ */,  32, 32, true,  true,  "tf32-ftz"},
    {TG_TYPE_U4,              13 /* 16U4_ALIGN8B */,   4,  4, false, false, NULL},
    {TG_TYPE_S4,              13,                      4,  4, false, false, NULL},
    {TG_ELEMENT_U4_PADDED,    14 /* 16U4_ALIGN16B */,  4,  8, false, false, "u4-padded"},
    {TG_ELEMENT_U6_PADDED,    15 /* 16U6_ALIGN16B */,  6,  8, false, false, "u6-padded"},
};
/* clang-format on */

const tg_element_format *tg_find_element(tg_element element)
{
    /* Where a tg_type is the same plain bits, the table has only the type. */
    element = element == TG_ELEMENT_UNSIGNED(4) ? TG_TYPE_U4 : element;
    element = element == TG_ELEMENT_UNSIGNED(8) ? TG_TYPE_U8 : element;
    for (size_t i = 0; i < TG_COUNT_OF(elements); i++) {
        if (elements[i].element == element) {
            return &elements[i];
        }
    }
    return NULL;
}

uint32_t tg_element_bits(tg_element element)
{
    if (element > TG_ELEMENT_UNSIGNED(0) && element <= TG_ELEMENT_UNSIGNED(MOST_UNSIGNED_BITS)) {
        return element - TG_ELEMENT_UNSIGNED(0);
    }
    const tg_element_format *format = tg_find_element(element);
    return format != NULL ? format->bits : 0;
}

tg_element tg_element_from_name(const char *name)
{
    const tg_type type = tg_type_from_name(name);
    if (name == NULL || tg_find_element(type) != NULL) {
        return type;
    }
    for (size_t i = 0; i < TG_COUNT_OF(elements); i++) {
        if (elements[i].name != NULL && strcmp(name, elements[i].name) == 0) {
            return elements[i].element;
        }
    }
    if (name[0] != 'u' || name[1] < '1' || name[1] > '9') {
        return TG_TYPE_NONE;
    }
    char *end = NULL;
    const unsigned long bits = strtoul(name + 1, &end, 10);
    return *end == '\0' && bits <= MOST_UNSIGNED_BITS ? TG_ELEMENT_UNSIGNED(bits) : TG_TYPE_NONE;
}

/* The index of the 128-byte line, from bit 7 up, flips the index of the chunk within a span. */
const tg_swizzle_pattern tg_swizzles[] = {
    [TG_SWIZZLE_NONE] = {"none", 0, 0, 0},
    [TG_SWIZZLE_32] = {"32", 32, 3, 0x10},
    [TG_SWIZZLE_64] = {"64", 64, 3, 0x30},
    [TG_SWIZZLE_128] = {"128", 128, 3, 0x70},
    [TG_SWIZZLE_128_ATOM_32] = {"128-atom-32", 128, 2, 0x60},
    [TG_SWIZZLE_128_ATOM_32_FLIP_8] = {"128-atom-32-flip-8", 128, 2, 0x60}, /* Less the flip. */
    [TG_SWIZZLE_128_ATOM_64] = {"128-atom-64", 128, 1, 0x40},
};
