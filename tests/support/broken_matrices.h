/* What a plan must do on a driver whose matrix instruction is broken. */
#ifndef TG_TESTS_BROKEN_MATRICES_H
#define TG_TESTS_BROKEN_MATRICES_H

#include <tilegemm/tilegemm.h>

/* Plans on the device in whatever way self-checks it. */
typedef tg_status self_checking_planner(tg_device *device, const tg_problem *problem,
                                        tg_plan **plan, tg_error *error);

/* `kernel` is a whole name, and uses the broken instruction. With a tuning that chooses it, the
 * plan must name it as dropped, and run no kernel whose name starts with `broken_prefix`. Forced,
 * it must fail with the cause. Returns the plan that is left. */
tg_plan *assert_broken_kernel_is_dropped(tg_device *device, self_checking_planner *plan_for,
                                         tg_problem problem, const char *kernel,
                                         const char *broken_prefix);

#endif
