/* A call that is taken, and is refused once one of its members changes. */
#ifndef TG_TESTS_RUNTIME_PRODUCT_REFUSALS_H
#define TG_TESTS_RUNTIME_PRODUCT_REFUSALS_H

#include "conformance/model_problems.h"
#include "product/dispatch.h"
#include "runtime/product/far_apart.h"
#include "support/lowered.h"

enum { M = 5, N = 8, K = 64, MATRIX = 1024 };

typedef struct call {
    tg_problem problem;
    tg_dispatch dispatch;
} call;

static inline call call_of(case_feature feature)
{
    call made = {typical_problem(feature), dispatch_far_apart(M)};
    problem_set_sizes(&made.problem, N, K);
    made.dispatch.n = made.problem.n;
    made.dispatch.k = made.problem.k;
    made.problem.max_m = made.dispatch.m = M * rows_of_image(&made.problem);
    return made;
}

static inline tg_error verdict_on(const call *it)
{
    tg_error error = TG_ERROR_INIT;
    tg_order order;
    if (tg_problem_lower(&it->problem, &order, &error) == TG_OK) {
        tg_dispatch_lower(&order.product, &it->dispatch, &(tg_launch){0}, &(tg_footprint){0},
                          &error);
    }
    return error;
}

#define assert_taken(it) assert_string_equal(verdict_on(&(it)).message, "")

/* With one member changed, the call is refused. */
#define assert_refused(it, member, changed, expected_status, expected_field, its_value, its_limit) \
    do {                                                                                           \
        assert_taken(it);                                                                          \
        call other = (it);                                                                         \
        other.member = (changed);                                                                  \
        const tg_error error = verdict_on(&other);                                                 \
        assert_string_equal(error.field, expected_field);                                          \
        assert_contains(error.message, expected_field);                                            \
        assert_int_equal(error.status, expected_status);                                           \
        assert_int_equal(error.value, its_value);                                                  \
        assert_int_equal(error.limit, its_limit);                                                  \
    } while (0)

/* For a member that is itself the field, and whose value the error gives. */
#define assert_bad_type(it, member, type)                                                          \
    assert_refused(it, problem.member, type, TG_UNSUPPORTED, #member, type, 0)
#define assert_bad_problem(it, member, value, limit)                                               \
    assert_refused(it, problem.member, value, TG_INVALID_ARGUMENT, #member, value, limit)
#define assert_bad_dispatch(it, member, value, limit)                                              \
    assert_refused(it, dispatch.member, value, TG_INVALID_ARGUMENT, #member, value, limit)

#endif
