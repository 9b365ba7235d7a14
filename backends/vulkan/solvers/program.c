#include "vulkan/solvers/program.h"

#include "base/arithmetic.h"
#include "base/types.h"
#include "planner/survey.h"

#include <assert.h>
#include <stdio.h>

static_assert(TG_SHADER_TYPE_NONE == TG_TYPE_NONE && TG_SHADER_TYPE_F16 == TG_TYPE_F16 &&
                  TG_SHADER_TYPE_BF16 == TG_TYPE_BF16 && TG_SHADER_TYPE_F32 == TG_TYPE_F32 &&
                  TG_SHADER_TYPE_S8 == TG_TYPE_S8 && TG_SHADER_TYPE_U8 == TG_TYPE_U8 &&
                  TG_SHADER_TYPE_S32 == TG_TYPE_S32 && TG_SHADER_TYPE_E4M3 == TG_TYPE_E4M3 &&
                  TG_SHADER_TYPE_E5M2 == TG_TYPE_E5M2 && TG_SHADER_TYPE_S4 == TG_TYPE_S4 &&
                  TG_SHADER_TYPE_U4 == TG_TYPE_U4,
              "shaders number the types as the API does");
static_assert(TG_SHADER_RELU == TG_ACTIVATION_RELU && TG_SHADER_GELU == TG_ACTIVATION_GELU &&
                  TG_SHADER_GELU_TANH == TG_ACTIVATION_GELU_TANH &&
                  TG_SHADER_SILU == TG_ACTIVATION_SILU,
              "shaders number the activations as the API does");
static_assert(TG_SHADER_WHOLE == TG_WHOLE, "shaders give the sides of blocks as the API does");
static_assert(TG_VECTOR_BYTES == TG_FAST_ALIGNMENT, "aligned kernels load whole vectors");

const tg_solver *const tg_vulkan_solvers[] = {
    &tg_coopmat_solver.base,  &tg_coopmat_nv_solver.base, &tg_coopmat2_solver.base,
    &tg_portable_solver.base, &tg_skinny_solver.base,     NULL,
};
static_assert(TG_COUNT_OF(tg_vulkan_solvers) <= TG_MAX_SOLVERS + 1,
              "a survey holds a reason for each");

enum { MODULE_NAME_SIZE = 48, REDUCE_TILE_M = 4, REDUCE_TILE_N = 64 };

const tg_embedded_file *tg_find_module(const char *shader, const char *variant)
{
    char name[MODULE_NAME_SIZE];
    snprintf(name, sizeof name, "%s_%s", shader, variant);
    return tg_embedded_find(tg_spirv_modules, name);
}

const tg_embedded_file *tg_find_module_for_epilogue(const char *shader, const char *variant,
                                                    const tg_problem *problem)
{
    const bool narrow = tg_type_bits(problem->c_type) == 16 ||
                        tg_type_bits(problem->d_type) == 16 ||
                        tg_type_bits(problem->bias_type) == 16 ||
                        tg_type_bits(problem->a_scaling.scale_type) == 16 ||
                        tg_type_bits(problem->b_scaling.scale_type) == 16;
    char name[MODULE_NAME_SIZE];
    snprintf(name, sizeof name, "%s%s", variant, narrow ? "_narrow" : "");
    return tg_find_module(shader, name);
}

const tg_embedded_file *tg_find_module_for_inputs(const char *shader, const char *variant,
                                                  const tg_problem *problem, tg_type element)
{
    const bool expands = problem->a_type != element || problem->b_type != element;
    char name[MODULE_NAME_SIZE];
    snprintf(name, sizeof name, "%s%s", variant, expands ? "_expanding" : "");
    return tg_find_module(shader, name);
}

static void set_epilogue(const tg_problem *problem, uint32_t *constants)
{
    constants[TG_ID_C_TYPE] = problem->c_type;
    constants[TG_ID_D_TYPE] = problem->d_type;
    constants[TG_ID_BIAS_TYPE] = problem->bias_type;
    constants[TG_ID_ACTIVATION] = problem->activation;
    constants[TG_ID_LONG_SUMS] = tg_has_long_sums(problem);
}

static void set_inputs(const tg_problem *problem, uint32_t *constants)
{
    const tg_scaling *a = &problem->a_scaling;
    const tg_scaling *b = &problem->b_scaling;
    constants[TG_ID_A_TYPE] = problem->a_type;
    constants[TG_ID_A_K_CONTIGUOUS] = problem->a_layout == TG_ROW_MAJOR;
    constants[TG_ID_A_SCALE_TYPE] = a->scale_type;
    constants[TG_ID_A_BLOCK_LINES] = a->lines;
    constants[TG_ID_A_BLOCK_K] = a->depth;
    constants[TG_ID_B_TYPE] = problem->b_type;
    constants[TG_ID_B_K_CONTIGUOUS] = problem->b_layout == TG_COLUMN_MAJOR;
    constants[TG_ID_B_SCALE_TYPE] = b->scale_type;
    constants[TG_ID_B_BLOCK_LINES] = b->lines;
    constants[TG_ID_B_BLOCK_K] = b->depth;
    constants[TG_ID_B_HAS_ZEROS] = b->zero_type != TG_TYPE_NONE;
    constants[TG_ID_GROUPED] = problem->group_count > 0;
    constants[TG_ID_INVARIANT] = tg_is_batch_invariant(problem);
}

/* lavapipe gives each core an equal run of workgroups. Groups make rows of tiles unequal, so there
 * each core must take all of them, for some of the columns. */
static uint32_t strip_tiles(const tg_profile *profile, const tg_problem *problem)
{
    enum { USUAL = 8, WHOLE_GRID = 1 << 16 };
    return profile->kind == TG_KIND_CPU && problem->group_count > 0 ? WHOLE_GRID : USUAL;
}

static tg_program product_program(const tg_profile *profile, const tg_problem *problem,
                                  const tg_kernel *kernel)
{
    const tg_vulkan_solver *solver = (const tg_vulkan_solver *)kernel->solver;
    tg_program program = {.module = solver->module(profile, problem)};
    solver->shape(profile, problem, kernel, &program);
    program.constants[TG_ID_STRIP_TILES] = strip_tiles(profile, problem);
    set_inputs(problem, program.constants);
    set_epilogue(problem, program.constants);
    return program;
}

static tg_program reduce_program(const tg_problem *problem)
{
    tg_program program = {
        .module = tg_find_module_for_epilogue("reduce", tg_type_name(problem->sum_type), problem),
        .constants = {[TG_ID_THREADS] = REDUCE_TILE_M * REDUCE_TILE_N / TG_QUAD,
                      [TG_ID_TILE_M] = REDUCE_TILE_M,
                      [TG_ID_TILE_N] = REDUCE_TILE_N,
                      /* Unused, but expressions of constants divide by them. */
                      [TG_ID_PART_M] = 1,
                      [TG_ID_PART_N] = 1},
    };
    set_epilogue(problem, program.constants);
    if (tg_has_scales(problem)) { /* Its parts are f32 already, whatever the scales were. */
        program.constants[TG_ID_A_SCALE_TYPE] = TG_TYPE_F32;
        program.constants[TG_ID_LONG_SUMS] = false;
    }
    return program;
}

uint32_t tg_kernel_programs(const tg_profile *profile, const tg_problem *problem,
                            const tg_kernel *kernel, tg_program programs[TG_MAX_PASSES])
{
    if (kernel->split_k == 1) {
        programs[0] = product_program(profile, problem, kernel);
        return 1;
    }
    /* Each split is an ordinary product whose D is the bare sums. */
    tg_problem partial = *problem;
    partial.d_type = problem->sum_type;
    partial.c_type = TG_TYPE_NONE;
    partial.bias_type = TG_TYPE_NONE;
    partial.activation = TG_ACTIVATION_NONE;
    /* It keeps the layout that the kernel was offered with, which may have room for long sums. */
    tg_problem as_offered = partial;
    as_offered.d_type = tg_has_long_sums(problem) ? TG_TYPE_F32 : partial.d_type;
    programs[0] = product_program(profile, &as_offered, kernel);
    set_epilogue(&partial, programs[0].constants);
    programs[1] = reduce_program(problem);
    return 2;
}

bool tg_programs_equal(const tg_program *a, const tg_program *b)
{
    return a->module == b->module && a->subgroup_size == b->subgroup_size &&
           memcmp(a->constants, b->constants, sizeof a->constants) == 0;
}
