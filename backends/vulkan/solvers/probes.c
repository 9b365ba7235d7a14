/* The kernels of shaders/probe.comp. */
#include "planner/probe.h"
#include "vulkan/solvers/architecture.h"
#include "vulkan/solvers/requirements.h"
#include "vulkan/solvers/tiling.h"

#include <stdio.h>
#include <string.h>

extern const tg_embedded_file tg_spirv_probes[];

/* A thread, or with matrices a subgroup, has SUMS_M x SUMS_N of what one instruction sums. */
enum { MODULE = TG_FIRST_FAMILY_VALUE, SUMS_M, SUMS_N, MATRIX_M, MATRIX_N, LANES };
enum {
    THREADS = 128, /* What every device allows. */
    LOADS_IN_FLIGHT = 8,
    READ_VECTORS = 4096, /* By a workgroup, in one step. */
    VECTOR_STEP = 16,
    PAIRS_OF_SUMS = 6, /* With their operand, what a CPU's sixteen vector registers hold. */
    DOT_SUMS = 16,
    SUBGROUPS = 2,
    MOST_MATRICES_SIDE = 4,
    MOST_MATRICES = 8,
    MODULE_NAME_SIZE = 32
};

static void describe(const tg_profile *profile, const tg_product *product, const tg_kernel *kernel,
                     tg_program *program)
{
    (void)profile;
    const uint32_t *values = kernel->values;
    uint32_t *constants = program->constants;
    constants[TG_ID_THREADS] = constants[TG_ID_TILE_N] = kernel->threads;
    constants[TG_ID_TILE_M] = 1;
    constants[TG_ID_TILE_K] = values[TG_TILE_K];
    constants[TG_ID_PART_M] = values[SUMS_M];
    constants[TG_ID_PART_N] = values[SUMS_N];
    constants[TG_ID_MATRIX_M] = values[MATRIX_M];
    constants[TG_ID_MATRIX_N] = values[MATRIX_N];
    constants[TG_ID_SCRATCH_WORDS] = kernel->shared_bytes / TG_WORD_BYTES;
    static const float ones[TG_WORD_BYTES] = {1, 1, 1, 1};
    tg_convert(TG_TYPE_F32, ones, product->a.type, &constants[TG_ID_PROBED_ONES],
               TG_WORD_BYTES / tg_type_bytes(product->a.type), NULL);
    program->module = &tg_spirv_probes[values[MODULE]];
    program->subgroup_size = values[LANES];
}

static const tg_vulkan_solver solver = {.base.family = "probe", .describe = describe};

/* Gives the probe its module, or returns false if the device can run none. */
static bool complete(const tg_profile *profile, tg_probe *probe)
{
    static const char *const units[] = {"memory", "vector", "matrix"};
    char name[MODULE_NAME_SIZE];
    snprintf(name, sizeof name, "probe_%s_%s_%s", units[probe->unit],
             tg_type_name(probe->shape.input), tg_type_name(probe->shape.sum));
    const tg_embedded_file *module = tg_embedded_find(tg_spirv_probes, name);
    if (module == NULL || (tg_spirv_features(module) & ~profile->features) != 0) {
        return false;
    }
    probe->kernel.solver = &solver.base;
    probe->kernel.values[MODULE] = (uint32_t)(module - tg_spirv_probes);
    probe->has_narrow_sums = tg_type_bytes(probe->shape.sum) < TG_SUM_BYTES ||
                             (tg_type_is_fp8(probe->shape.input) && tg_truncates_fp8_sums(profile));
    return true;
}

/* A CPU runs one subgroup to its end before the next, so only a lone one reads memory in order. */
static tg_probe memory_probe(const tg_profile *profile)
{
    const uint32_t threads = profile->kind == TG_KIND_CPU ? profile->subgroup_size : THREADS;
    return (tg_probe){TG_UNIT_MEMORY,
                      {1, 1, 1, TG_TYPE_F32, TG_TYPE_F32},
                      .kernel = {.values = {[TG_TILE_K] = READ_VECTORS / threads,
                                            [SUMS_M] = 1,
                                            [SUMS_N] = LOADS_IN_FLIGHT},
                                 .threads = threads}};
}

static tg_probe vector_probe(tg_matrix_shape shape, uint32_t sums, uint32_t terms)
{
    return (tg_probe){
        TG_UNIT_VECTOR, shape, THREADS * terms,
        .kernel = {.values = {[TG_TILE_K] = VECTOR_STEP, [SUMS_M] = 1, [SUMS_N] = sums},
                   .threads = THREADS}};
}

/* As many matrices as the registers hold, and as square a block of them as it can be. */
static tg_probe matrix_probe(const tg_profile *profile, tg_matrix_shape shape)
{
    const uint32_t lanes = tg_preferred_lanes(profile);
    const uint32_t fitting = tg_thread_sums(profile) * lanes / (shape.m * shape.n);
    const uint32_t across = TG_MAX(TG_MIN(fitting, MOST_MATRICES_SIDE), 1);
    const uint32_t down = TG_MAX(TG_MIN(fitting, MOST_MATRICES) / across, 1);
    return (tg_probe){TG_UNIT_MATRIX, shape, SUBGROUPS * down * across * shape.m * shape.n,
                      .kernel = {.values = {[TG_TILE_K] = shape.k,
                                            [SUMS_M] = down,
                                            [SUMS_N] = across,
                                            [MATRIX_M] = shape.m,
                                            [MATRIX_N] = shape.n,
                                            [LANES] = lanes},
                                 .threads = SUBGROUPS * lanes,
                                 .shared_bytes = (shape.k * tg_type_bytes(shape.input)) +
                                                 (across * TG_VECTOR_BYTES)}};
}

uint32_t tg_vulkan_list_probes(const tg_profile *profile, tg_probe probes[TG_MAX_PROBES])
{
    const tg_probe of_threads[] = {
        memory_probe(profile),
        vector_probe((tg_matrix_shape){1, 1, 1, TG_TYPE_F32, TG_TYPE_F32}, PAIRS_OF_SUMS,
                     2 * PAIRS_OF_SUMS),
        vector_probe((tg_matrix_shape){1, 2, 1, TG_TYPE_F16, TG_TYPE_F16}, PAIRS_OF_SUMS,
                     2 * PAIRS_OF_SUMS),
        vector_probe((tg_matrix_shape){1, 1, 2, TG_TYPE_F16, TG_TYPE_F32}, DOT_SUMS, DOT_SUMS),
        vector_probe((tg_matrix_shape){1, 1, 4, TG_TYPE_S8, TG_TYPE_S32}, DOT_SUMS, DOT_SUMS),
    };
    uint32_t count = 0;
    for (size_t i = 0; i < TG_COUNT_OF(of_threads); i++) {
        probes[count] = of_threads[i];
        count += complete(profile, &probes[count]);
    }
    const bool has_subgroups = tg_has_subgroups(profile, SUBGROUPS, tg_preferred_lanes(profile));
    for (uint32_t i = 0; i < profile->matrix_count && has_subgroups; i++) {
        probes[count] = matrix_probe(profile, profile->matrices[i]);
        count += complete(profile, &probes[count]);
    }
    return count;
}
