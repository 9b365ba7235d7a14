/* The kernels of kernels/common/probes.cu. */
#include "cuda/kernels/common/probes.h"

#include "cuda/solvers/program.h"
#include "planner/probe.h"

#include <stdio.h>

enum { MODULE = TG_FIRST_FAMILY_VALUE };
typedef enum module { MEMORY, VECTOR, MMA, MMA_FP8, WGMMA } module;

static void describe(const tg_product *product, const tg_kernel *kernel, tg_cuda_program *program)
{
    static const char *const names[] = {"memory", "vector", "mma", "mma_fp8", "wgmma"};
    (void)product;
    snprintf(program->module, sizeof program->module, "probe_%s", names[kernel->values[MODULE]]);
}

static const tg_cuda_solver solver = {.base.family = "probe", .describe = describe};

static tg_probe probe_of(module which, tg_matrix_shape shape)
{
    const uint32_t sums = which == WGMMA ? TG_PROBE_WGMMA_SUMS : TG_PROBE_SUMS;
    const tg_unit unit = which == VECTOR ? TG_UNIT_VECTOR : TG_UNIT_MATRIX;
    return (tg_probe){
        which == MEMORY ? TG_UNIT_MEMORY : unit, shape,
        .terms = TG_PROBE_THREADS * sums * (which == VECTOR ? shape.n : 1),
        .has_narrow_sums = shape.sum == TG_TYPE_F16 || tg_type_is_fp8(shape.input),
        .kernel = {.solver = &solver.base,
                   .values = {[TG_TILE_K] = which == MEMORY ? TG_PROBE_MEMORY_STEP : TG_PROBE_STEP,
                              [MODULE] = which},
                   .threads = TG_PROBE_THREADS,
                   .shared_bytes = which == WGMMA ? TG_PROBE_WGMMA_BYTES : 0}};
}

uint32_t tg_cuda_list_probes(const tg_profile *profile, tg_probe probes[TG_MAX_PROBES])
{
    enum { MMA_M = 16, MMA_N = 8, MMA_FP8_K = 32 };
    uint32_t count = 0;
    probes[count++] = probe_of(MEMORY, (tg_matrix_shape){1, 1, 1, TG_TYPE_F32, TG_TYPE_F32});
    probes[count++] = probe_of(VECTOR, (tg_matrix_shape){1, 1, 1, TG_TYPE_F32, TG_TYPE_F32});
    probes[count++] = probe_of(VECTOR, (tg_matrix_shape){1, 2, 1, TG_TYPE_F16, TG_TYPE_F16});
    for (uint32_t i = 0; i < profile->matrix_count; i++) {
        probes[count++] =
            probe_of(profile->matrices[i].m == MMA_M ? MMA : WGMMA, profile->matrices[i]);
    }
    for (tg_type type = TG_TYPE_E4M3; type <= TG_TYPE_E5M2 && tg_has_fp8_mma(profile); type++) {
        probes[count++] =
            probe_of(MMA_FP8, (tg_matrix_shape){MMA_M, MMA_N, MMA_FP8_K, type, TG_TYPE_F32});
    }
    return count;
}
