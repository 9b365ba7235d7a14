/* Every CUDA kernel family. */

#include "cuda/solvers/staged.h"
#include "planner/shortlist.h"

#include <assert.h>

const tg_solver *const tg_cuda_solvers[] = {
    &tg_tma_specialized_solver.base,
    &tg_tma_multistage_solver.base,
    &tg_cuda_mma_solver.cuda.base,
    &tg_cuda_skinny_solver.cuda.base,
    &tg_cuda_portable_solver.cuda.base,
    &tg_cuda_network_solver.base,
    NULL,
};
static_assert(TG_COUNT_OF(tg_cuda_solvers) <= TG_MAX_SOLVERS + 1,
              "a survey holds a reason for each");

/* The modules are compiled already, so a kernel costs only a load and a self-check. */
const tg_allowance tg_cuda_allowance = {.builds = 96, .tolerance = 0.02};
