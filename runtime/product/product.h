/* A product, described once. A tg_problem is lowered to this at the API's edge, and nothing inside
 * the library reads it again. */
#ifndef TG_PRODUCT_PRODUCT_H
#define TG_PRODUCT_PRODUCT_H

#include "product/epilogue.h"
#include "product/formats.h"

#include <assert.h>

/* One T for each tg_operand: an array for code that treats them alike, and names for code that
 * means one of them. */
#define TG_EACH_OPERAND(T, array)                                                                  \
    union {                                                                                        \
        T array[TG_OPERAND_COUNT];                                                                 \
        struct {                                                                                   \
            T a, b, c, d, bias, workspace, a_scales, b_scales, b_zeros, group_offsets;             \
        };                                                                                         \
    }

/* It has no padding, so equal products are equal bytes. */
typedef struct tg_product {
    int64_t min_m, max_m, n, k, max_batch_count;
    int64_t group_count; /* 0 if there are no groups. */
    uint64_t input_alignment, workspace_limit;
    /* The workspace's type is that of a finished accumulator: f32, or s32 for unscaled integers. */
    TG_EACH_OPERAND(tg_format, formats);
    tg_epilogue epilogue;
    uint64_t is_batch_invariant;
} tg_product;

static_assert(offsetof(tg_product, group_offsets) ==
                  offsetof(tg_product, formats[TG_OPERAND_COUNT - 1]),
              "TG_EACH_OPERAND names every operand");

tg_product tg_product_of(const tg_problem *problem);

#endif
