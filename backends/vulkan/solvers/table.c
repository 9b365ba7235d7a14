#include "planner/shortlist.h"
#include "vulkan/solvers/program.h"

const tg_solver *const tg_vulkan_solvers[] = {
    &tg_coopmat_solver.base,  &tg_coopmat_nv_solver.base,   &tg_coopmat2_solver.base,
    &tg_portable_solver.base, &tg_portable_dot_solver.base, &tg_portable_int8_solver.base,
    &tg_skinny_solver.base,   &tg_skinny_dot_solver.base,   NULL,
};
static_assert(TG_COUNT_OF(tg_vulkan_solvers) <= TG_MAX_SOLVERS + 1,
              "a survey holds a reason for each");

/* Each build is a pipeline, which the driver has to compile. */
const tg_allowance tg_vulkan_allowance = {.builds = 8, .tolerance = 0.1};
