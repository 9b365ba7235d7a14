/* Kernels as text: FAMILY:key=value,... */
#ifndef TG_PLANNER_KERNEL_NAME_H
#define TG_PLANNER_KERNEL_NAME_H

#include "planner/solver.h"

enum {
    TG_KERNEL_NAME_SIZE = 160,
    TG_MAX_KEY_VALUE = 65535 /* What every Vulkan device allows of a grid, and so of a split. */
};

/* `solvers` ends with NULL. NULL or "auto" requests nothing, and "auto:without=FAMILY,..." only
 * leaves families out. */
tg_status tg_request_parse(const char *text, const tg_solver *const *solvers, tg_request *request,
                           tg_error *error);

/* The tiles of K that it holds in shared memory at once; 0 if it loads straight to registers. */
uint32_t tg_kernel_stages(const tg_kernel *kernel);

/* Spells every parameter, so that the name requests exactly this kernel. */
void tg_kernel_name(const tg_kernel *kernel, char name[TG_KERNEL_NAME_SIZE]);

#endif
