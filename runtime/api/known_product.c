/* The entry points by which a program holds any GEMM to a product whose result is known. */
#include "api/backend.h"
#include "product/routing.h"
#include "verify/known_result.h"

static tg_status check_offsets(const tg_product *product, const int32_t *offsets, tg_error *error)
{
    for (int64_t i = 0; offsets != NULL && i <= product->group_count; i++) {
        const int64_t previous = i > 0 ? offsets[i - 1] : 0;
        TG_TRY(tg_check_range("group_offsets", offsets[i],
                              i < product->group_count ? previous : product->max_m,
                              i > 0 ? product->max_m : 0, error));
    }
    return TG_OK;
}

tg_status tg_known_product_create(const tg_problem *problem, const int32_t *group_offsets,
                                  tg_known_product **known, tg_error *error)
{
    TG_CLEAR_RESULT(known, error);
    tg_order order;
    TG_TRY(tg_problem_lower(problem, &order, error));
    const int32_t *offsets =
        order.product.group_count > 0 && !tg_is_routed(&order.product) ? group_offsets : NULL;
    TG_TRY(tg_check_not_empty(&order.product, error));
    TG_TRY(check_offsets(&order.product, offsets, error));
    const tg_product view = tg_callers_view(&order.product);
    return tg_known_product_make(&view, offsets, known, error);
}

tg_status tg_known_product_check(const tg_known_product *known, const tg_plan *plan, const void *d,
                                 tg_error *error)
{
    TG_REQUIRE(known, error);
    TG_REQUIRE(d, error);
    const tg_schedule *schedule = tg_plan_schedule(plan);
    const int64_t m = known->product.max_m;
    bool may_drift = false;
    for (uint32_t i = 0; schedule != NULL && i < schedule->interval_count; i++) {
        const tg_interval *interval = &schedule->intervals[i];
        may_drift |= interval->min_m <= m && m <= interval->max_m &&
                     interval->kernel->solver->sums_may_drift;
    }
    char fault[TG_REASON_SIZE];
    return tg_known_result_matches(known, may_drift, TG_OPERAND_D, d, fault, sizeof fault)
               ? TG_OK
               : TG_FAIL_FIELD(error, TG_DRIVER_ERROR, "d", 0, 0, "%s", fault);
}
