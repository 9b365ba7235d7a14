/* Checking a dispatch. Device addresses have no bounds checks, so these are the only ones. */
#ifndef TG_API_DISPATCH_H
#define TG_API_DISPATCH_H

#include "api/backend.h"

/* Fills all of the launch but its executable, and gives the interval that serves it. */
tg_status tg_dispatch_check(const tg_schedule *schedule, const tg_dispatch *theirs,
                            tg_launch *launch, uint32_t *interval, tg_error *error);

/* The same for a kernel that is known to suit the dispatch's M and alignment. */
tg_status tg_dispatch_check_for(const tg_problem *problem, const tg_kernel *kernel,
                                const tg_dispatch *theirs, tg_launch *launch, tg_error *error);

#endif
