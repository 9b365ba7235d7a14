/* The kernels of kernels/common/probes.cu. */
#include "cuda/kernels/common/probes.h"

#include "cuda/solvers/program.h"
#include "planner/probe.h"

#include <stdio.h>

enum { MODULE = TG_FIRST_FAMILY_VALUE };
enum { WGMMA = TG_PROBE_COUNT }; /* The other modules are numbered as their probes are. */

static void describe(const tg_product *product, const tg_kernel *kernel, tg_cuda_program *program)
{
    static const char *const names[] = {"probe_copy", "probe_fma", "probe_mma", "probe_wgmma"};
    (void)product;
    snprintf(program->module, sizeof program->module, "%s", names[kernel->values[MODULE]]);
}

static const tg_cuda_solver solver = {.base.family = "probe", .describe = describe};

bool tg_cuda_find_probe(const tg_profile *profile, tg_probe probe, tg_kernel *kernel)
{
    const bool wgmma = probe == TG_PROBE_MATRICES && profile->cuda.architecture == TG_HOPPER;
    const uint32_t values = wgmma ? TG_PROBE_WGMMA_VALUES : TG_PROBE_VALUES;
    *kernel = (tg_kernel){
        .solver = &solver.base,
        .values = {1, TG_PROBE_THREADS * values, TG_PROBE_STEP, wgmma ? WGMMA : probe},
        .threads = TG_PROBE_THREADS,
        .shared_bytes = wgmma ? TG_PROBE_WGMMA_BYTES : 0,
    };
    return true;
}
