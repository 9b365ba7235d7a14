/* From kernels to SPIR-V modules and their specialisation constants. Nothing in this folder needs a
 * Vulkan header or a device. */
#ifndef TG_VULKAN_SOLVERS_PROGRAM_H
#define TG_VULKAN_SOLVERS_PROGRAM_H

#include "planner/solver.h"
#include "shaders/interface.h"
#include "spirv/module.h"
#include "vulkan/solvers/arguments.h"

/* Everything that a pipeline is built from. */
typedef struct tg_program {
    const tg_embedded_file *module;
    uint32_t constants[TG_ID_COUNT];
    uint32_t subgroup_size; /* 0 if the shader makes no use of subgroups. */
    tg_argument_layout arguments;
} tg_program;

/* How a register tile multiplies. */
typedef enum tg_arithmetic {
    TG_USUAL_ARITHMETIC, /* Floats one by one, and bytes by dot products. */
    TG_F16_DOTS,
    TG_QUANTISED_DOTS /* An f16 A and weights both become bytes. */
} tg_arithmetic;

typedef struct tg_vulkan_solver {
    tg_solver base;
    tg_arithmetic arithmetic;
    /* Fills in the module, the subgroup size and the constants that follow from the kernel's
     * values. `program` arrives zeroed. */
    void (*describe)(const tg_profile *profile, const tg_product *product, const tg_kernel *kernel,
                     tg_program *program);
} tg_vulkan_solver;

extern const tg_vulkan_solver tg_coopmat_solver, tg_coopmat_nv_solver, tg_coopmat2_solver,
    tg_portable_solver, tg_portable_dot_solver, tg_portable_int8_solver, tg_skinny_solver,
    tg_skinny_dot_solver;

/* The one list of Vulkan kernel families. Ends with NULL. */
extern const tg_solver *const tg_vulkan_solvers[];
extern const struct tg_allowance tg_vulkan_allowance;

enum { TG_MAX_PASSES = 2 };

/* Gives the GEMM, followed by any pass that goes with it. Returns how many passes there are. */
uint32_t tg_kernel_programs(const tg_profile *profile, const tg_product *product,
                            const tg_kernel *kernel, tg_program programs[TG_MAX_PASSES]);

/* Whether they make the same pipeline. Their passes may differ. */
bool tg_programs_equal(const tg_program *a, const tg_program *b);

/* The module of that name, or NULL. spirv/modules.cmake explains the suffixes. */
const tg_embedded_file *tg_find_module(const char *format, ...) TG_PRINTF(1, 2);
const char *tg_narrow_suffix(const tg_product *product);
const char *tg_dequantising_suffix(const tg_product *product, tg_type element);

static inline const char *tg_sums_suffix(uint32_t shortcuts)
{
    return shortcuts & TG_ALLOW_F16_SUMS ? "_f16_sums" : "";
}

/* The constants of A or of B, which are both indexed by the identifiers of A's. */
static inline uint32_t *tg_constants_of(uint32_t *constants, tg_operand input)
{
    return &constants[input == TG_OPERAND_A ? 0 : TG_ID_B_TYPE - TG_ID_A_TYPE];
}

/* The type that a kernel multiplies, short of fp8 matrices. */
static inline tg_type tg_dequantised_type(const tg_product *product)
{
    return tg_type_is_fp8(product->a.type) ? TG_TYPE_F16 : product->a.type;
}

/* Whether a kernel without matrices makes each input an f32. */
static inline bool tg_decodes_to_f32(const tg_product *product)
{
    return tg_type_is_wide_float(product->a.type) && tg_has_general_formats(product);
}

/* The type that such a kernel multiplies. */
static inline tg_type tg_register_type(const tg_product *product)
{
    return tg_decodes_to_f32(product) || tg_is_network(product) ? TG_TYPE_F32
                                                                : tg_dequantised_type(product);
}

/* Whether such a kernel scales and offsets each weight. For a few rows it takes fewer instructions
 * to do that to the sums of blocks, but batch invariance needs one way for all. */
static inline bool tg_decodes_scales(const tg_product *product, uint32_t tile_rows)
{
    enum { MOST_FEW_ROWS = 2 };
    return tg_decodes_to_f32(product) && tg_has_scales(product) &&
           (tile_rows > MOST_FEW_ROWS || product->is_batch_invariant ||
            tg_scale_depth(product) == TG_WHOLE);
}

/* How much of K its larger tiles sum before they scale, if it takes no shortcut. */
static inline uint32_t tg_register_block_k(const tg_product *product)
{
    return tg_decodes_to_f32(product) ? TG_WHOLE : tg_scale_depth(product);
}

/* The type that it sums in, before any scales. */
static inline tg_type tg_unscaled_sum_type(const tg_product *product)
{
    return tg_type_is_integer(product->a.type) ? TG_TYPE_S32 : TG_TYPE_F32;
}

/* Whether a kernel may take the shortcut. Batch invariance would tie every M to one that does. */
static inline bool tg_may_take(const tg_product *product, uint32_t shortcut)
{
    return (product->shortcuts & shortcut) && !product->is_batch_invariant;
}

/* Whether the kernels that dequantise a whole tile of weights also scale it. Scales that span K
 * cost nothing in the epilogue, and so wait for it. */
static inline bool tg_prescales(const tg_product *product)
{
    return tg_may_take(product, TG_ALLOW_PRESCALED_WEIGHTS) && tg_scale_depth(product) != TG_WHOLE;
}

/* How much of K those kernels sum before they scale, or TG_WHOLE. */
static inline uint32_t tg_staged_block_k(const tg_product *product)
{
    return tg_prescales(product) ? TG_WHOLE : tg_scale_depth(product);
}

/* Those that a kernel of matrices takes, given whether it could have sums of f16. */
static inline uint32_t tg_matrix_shortcuts(const tg_product *product, bool has_f16_sums)
{
    return (tg_prescales(product) ? TG_ALLOW_PRESCALED_WEIGHTS : 0U) |
           (has_f16_sums && tg_may_take(product, TG_ALLOW_F16_SUMS) ? TG_ALLOW_F16_SUMS : 0U);
}

/* Values of tg_kernel.summation. Integers, whose sums are exact, need only add their scaled blocks
 * in order to count as the first. Each kind of floating-point matrix has a number beyond the last.
 */
enum { TG_SUMS_IN_ORDER = 1, TG_SUMS_BY_MATRICES };

#endif
