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
                                                    const tg_product *product)
{
    bool narrow = false;
    for (tg_operand operand = TG_INPUT_COUNT; operand < TG_OPERAND_COUNT; operand++) {
        narrow |= tg_type_bits(product->formats[operand].type) == 16;
    }
    char name[MODULE_NAME_SIZE];
    snprintf(name, sizeof name, "%s%s", variant, narrow ? "_narrow" : "");
    return tg_find_module(shader, name);
}

const tg_embedded_file *tg_find_module_for_inputs(const char *shader, const char *variant,
                                                  const tg_product *product, tg_type element)
{
    const bool dequantises = product->a.type != element || product->b.type != element;
    char name[MODULE_NAME_SIZE];
    snprintf(name, sizeof name, "%s%s", variant, dequantises ? "_dequantising" : "");
    return tg_find_module(shader, name);
}

static void set_epilogue(const tg_product *product, uint32_t *constants)
{
    constants[TG_ID_C_TYPE] = product->c.type;
    constants[TG_ID_D_TYPE] = product->d.type;
    constants[TG_ID_BIAS_TYPE] = product->bias.type;
    constants[TG_ID_ACTIVATION] = product->epilogue.activation;
    constants[TG_ID_LONG_SUMS] = tg_has_long_sums(product);
}

static void set_inputs(const tg_product *product, uint32_t *constants)
{
    const tg_format *a = &product->a_scales;
    const tg_format *b = &product->b_scales;
    constants[TG_ID_A_TYPE] = product->a.type;
    constants[TG_ID_A_K_CONTIGUOUS] = tg_is_k_contiguous(&product->a);
    constants[TG_ID_A_SCALE_TYPE] = a->type;
    constants[TG_ID_A_BLOCK_LINES] = a->block[TG_AXIS_M];
    constants[TG_ID_A_BLOCK_K] = a->block[TG_AXIS_K];
    constants[TG_ID_B_TYPE] = product->b.type;
    constants[TG_ID_B_K_CONTIGUOUS] = tg_is_k_contiguous(&product->b);
    constants[TG_ID_B_SCALE_TYPE] = b->type;
    constants[TG_ID_B_BLOCK_LINES] = b->block[TG_AXIS_N];
    constants[TG_ID_B_BLOCK_K] = b->block[TG_AXIS_K];
    constants[TG_ID_B_HAS_ZEROS] = tg_is_present(&product->b_zeros);
    constants[TG_ID_GROUPED] = product->group_count > 0;
    constants[TG_ID_INVARIANT] = product->is_batch_invariant != 0;
}

/* lavapipe gives each core an equal run of workgroups. Groups make rows of tiles unequal, so there
 * each core must take all of them, for some of the columns. */
static uint32_t raster_group_rows(const tg_profile *profile, const tg_product *product)
{
    enum { USUAL = 8, WHOLE_GRID = 1 << 16 };
    return profile->kind == TG_KIND_CPU && product->group_count > 0 ? WHOLE_GRID : USUAL;
}

static tg_program product_program(const tg_profile *profile, const tg_product *product,
                                  const tg_kernel *kernel)
{
    const tg_vulkan_solver *solver = (const tg_vulkan_solver *)kernel->solver;
    tg_program program = {.module = solver->module(profile, product)};
    solver->shape(profile, product, kernel, &program);
    program.constants[TG_ID_RASTER_GROUP_ROWS] = raster_group_rows(profile, product);
    set_inputs(product, program.constants);
    set_epilogue(product, program.constants);
    return program;
}

static tg_program reduce_program(const tg_product *product)
{
    tg_program program = {
        .module =
            tg_find_module_for_epilogue("reduce", tg_type_name(tg_sum_type(product)), product),
        .constants = {[TG_ID_THREADS] = REDUCE_TILE_M * REDUCE_TILE_N / TG_QUAD,
                      [TG_ID_TILE_M] = REDUCE_TILE_M,
                      [TG_ID_TILE_N] = REDUCE_TILE_N,
                      /* Unused, but expressions of constants divide by them. */
                      [TG_ID_PART_M] = 1,
                      [TG_ID_PART_N] = 1},
    };
    set_epilogue(product, program.constants);
    if (tg_has_scales(product)) { /* Its parts are f32 already, whatever the scales were. */
        program.constants[TG_ID_A_SCALE_TYPE] = TG_TYPE_F32;
        program.constants[TG_ID_LONG_SUMS] = false;
    }
    return program;
}

/* Each part of a split K is an ordinary product whose D is the bare sums. */
static tg_program parts_program(const tg_profile *profile, const tg_product *product,
                                const tg_kernel *kernel)
{
    /* It keeps the layout that the kernel was offered with, which may have room for long sums. */
    tg_product parts = tg_without_epilogue(*product);
    parts.d.type = tg_has_long_sums(product) ? TG_TYPE_F32 : tg_sum_type(product);
    tg_program program = product_program(profile, &parts, kernel);
    parts.d.type = tg_sum_type(product);
    set_epilogue(&parts, program.constants);
    return program;
}

uint32_t tg_kernel_programs(const tg_profile *profile, const tg_product *product,
                            const tg_kernel *kernel, tg_program programs[TG_MAX_PASSES])
{
    const bool splits = kernel->split_k > 1;
    programs[0] = (splits ? parts_program : product_program)(profile, product, kernel);
    programs[0].arguments = tg_lay_out_arguments(
        profile, product, splits ? TG_PASS_PARTS : TG_PASS_WHOLE, programs[0].constants);
    if (splits) {
        programs[1] = reduce_program(product);
        programs[1].arguments =
            tg_lay_out_arguments(profile, product, TG_PASS_REDUCE, programs[1].constants);
    }
    return splits ? 2 : 1;
}

bool tg_programs_equal(const tg_program *a, const tg_program *b)
{
    return a->module == b->module && a->subgroup_size == b->subgroup_size &&
           memcmp(a->constants, b->constants, sizeof a->constants) == 0;
}
