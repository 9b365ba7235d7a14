/* The kernels of shaders/probe.comp. */
#include "planner/probe.h"
#include "vulkan/solvers/program.h"

extern const tg_embedded_file tg_spirv_probes[];

enum { PROBE = TG_FIRST_FAMILY_VALUE, MATRIX_M, MATRIX_N };
enum {
    THREADS = 128,      /* What every device allows. */
    THREAD_FLOATS = 12, /* With its operand, what a CPU's sixteen vector registers hold. */
    FMA_STEP = 16,
    SUBGROUP_MATRICES = 8
};

static const tg_embedded_file *module(tg_probe probe)
{
    static const char *const names[TG_PROBE_COUNT] = {"probe_copy", "probe_fma", "probe_matrices"};
    return tg_embedded_find(tg_spirv_probes, names[probe]);
}

static void describe(const tg_profile *profile, const tg_product *product, const tg_kernel *kernel,
                     tg_program *program)
{
    (void)product;
    const uint32_t *values = kernel->values;
    uint32_t *constants = program->constants;
    constants[TG_ID_THREADS] = kernel->threads;
    constants[TG_ID_TILE_M] = values[TG_TILE_M];
    constants[TG_ID_TILE_N] = constants[TG_ID_PART_N] = values[TG_TILE_N];
    constants[TG_ID_TILE_K] = values[TG_TILE_K];
    constants[TG_ID_PART_M] = 1; /* Unused, but expressions of constants divide by it. */
    constants[TG_ID_MATRIX_M] = values[MATRIX_M];
    constants[TG_ID_MATRIX_N] = values[MATRIX_N];
    program->module = module(values[PROBE]);
    program->subgroup_size = values[MATRIX_M] != 0 ? profile->subgroup_size : 0;
}

static const tg_vulkan_solver solver = {.base.family = "probe", .describe = describe};

/* NULL if the device has none that the probe could run. */
static const tg_matrix_shape *largest_matrix(const tg_profile *profile)
{
    const tg_features needed = TG_FEATURE_BIT(TG_FEATURE_SUBGROUP_SIZE_CONTROL) |
                               TG_FEATURE_BIT(TG_FEATURE_FULL_SUBGROUPS);
    const bool has_fixed_subgroups = profile->can_require_subgroup_size ||
                                     profile->min_subgroup_size == profile->max_subgroup_size;
    if ((needed & ~profile->features) != 0 || !has_fixed_subgroups ||
        profile->matrix_doubt[0] != '\0') {
        return NULL;
    }
    const tg_matrix_shape *largest = NULL;
    for (uint32_t i = 0; i < profile->matrix_count; i++) {
        const tg_matrix_shape *next = &profile->matrices[i];
        if (next->input == TG_TYPE_F16 && next->sum == TG_TYPE_F32 &&
            (!largest || next->m * next->n * next->k > largest->m * largest->n * largest->k)) {
            largest = next;
        }
    }
    return largest;
}

bool tg_vulkan_find_probe(const tg_profile *profile, tg_probe probe, tg_kernel *kernel)
{
    enum { SUBGROUPS = 2 };
    const tg_matrix_shape *matrix = largest_matrix(profile);
    if (probe != TG_PROBE_MATRICES) {
        *kernel = (tg_kernel){.values = {1, THREADS * THREAD_FLOATS, FMA_STEP, probe},
                              .threads = THREADS};
    } else if (matrix != NULL) {
        *kernel = (tg_kernel){.values = {SUBGROUPS * matrix->m, SUBGROUP_MATRICES * matrix->n,
                                         matrix->k, probe, matrix->m, matrix->n},
                              .threads = SUBGROUPS * profile->subgroup_size};
    } else {
        return false;
    }
    kernel->solver = &solver.base;
    return (tg_spirv_features(module(probe)) & ~profile->features) == 0;
}
