/* A dispatch of addresses alone, for the tests of lowering. */
#ifndef TG_TESTS_RUNTIME_PRODUCT_FAR_APART_H
#define TG_TESTS_RUNTIME_PRODUCT_FAR_APART_H

#include <tilegemm/tilegemm.h>

#define OPERAND_ROOM (UINT64_C(1) << 56)

/* Every operand has memory of its own, and more than it needs. */
static inline tg_dispatch dispatch_far_apart(int64_t m)
{
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = m;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        tg_dispatch_bind(&dispatch, operand, (tg_span){(operand + 1) * OPERAND_ROOM, OPERAND_ROOM},
                         NULL);
    }
    return dispatch;
}

#endif
