/* For tests that state a problem as an application does, and call the library's insides with it. */
#ifndef TG_TESTS_SUPPORT_LOWERED_H
#define TG_TESTS_SUPPORT_LOWERED_H

#include "product/problem.h"
#include "support/testing.h"

/* Fails the test if the problem is refused. */
static inline tg_order order_of(const tg_problem *problem)
{
    tg_order order;
    tg_error error = TG_ERROR_INIT;
    if (tg_problem_lower(problem, &order, &error) != TG_OK) {
        fail_msg("%s", error.message);
    }
    return order;
}

/* A pointer to its product, which lasts to the end of the block. */
#define LOWERED(problem) ((const tg_product[]){order_of(problem).product})

#endif
