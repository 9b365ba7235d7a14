#include "product/problem.h"

#include "base/error.h"
#include "base/sized_struct.h"
#include "product/operands.h"
#include "product/shortcuts.h"

#include <inttypes.h>
#include <math.h>

/* ---- What makes a problem sound, on any device --------------------------------------------- */

#define TYPE_BIT(type) (1U << (type))

typedef struct type_set {
    uint32_t bits;
    const char *in_words;
} type_set;

enum {
    FLOAT_BITS = TYPE_BIT(TG_TYPE_F16) | TYPE_BIT(TG_TYPE_BF16) | TYPE_BIT(TG_TYPE_F32),
    BYTE_BITS = TYPE_BIT(TG_TYPE_S8) | TYPE_BIT(TG_TYPE_U8),
    NIBBLE_BITS = TYPE_BIT(TG_TYPE_S4) | TYPE_BIT(TG_TYPE_U4),
    FP8_BITS = TYPE_BIT(TG_TYPE_E4M3) | TYPE_BIT(TG_TYPE_E5M2),
};

static tg_status check_type(const char *field, tg_type type, type_set allowed, tg_error *error)
{
    if (tg_type_name(type) == NULL) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, field, type, 0,
                             "%s is %u, which is no type in this version", field, type);
    }
    if (!(allowed.bits & TYPE_BIT(type))) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, field, type, 0, "%s is %s, but must be %s",
                             field, tg_type_name(type), allowed.in_words);
    }
    return TG_OK;
}

static type_set partners_of(tg_type a_type)
{
    if (tg_type_is_integer(a_type)) {
        return (type_set){BYTE_BITS, "s8 or u8, like A"};
    }
    if (tg_type_is_fp8(a_type)) {
        return (type_set){FP8_BITS, "e4m3 or e5m2, like A"};
    }
    return a_type == TG_TYPE_F32 ? (type_set){TYPE_BIT(a_type), "the type of A"}
                                 : (type_set){TYPE_BIT(a_type) | BYTE_BITS | NIBBLE_BITS,
                                              "the type of A, or weights of s8, u8, s4 or u4"};
}

static tg_status check_product_types(tg_problem *problem, tg_error *error)
{
    const type_set inputs = {FLOAT_BITS | BYTE_BITS | FP8_BITS,
                             "f16, bf16, f32, e4m3, e5m2, s8 or u8"};
    TG_TRY(check_type("a_type", problem->a_type, inputs, error));
    TG_TRY(check_type("b_type", problem->b_type, partners_of(problem->a_type), error));
    if (tg_are_weights(problem->a_type, problem->b_type) && problem->b_layout != TG_COLUMN_MAJOR) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "b_layout", problem->b_layout, TG_COLUMN_MAJOR,
                             "b_layout must be column-major, as tg_weights_pack lays out weights");
    }
    const bool exact = tg_type_is_integer(problem->a_type) &&
                       problem->a_scaling.scale_type == TG_TYPE_NONE &&
                       problem->b_scaling.scale_type == TG_TYPE_NONE;
    const tg_type sum_type = exact ? TG_TYPE_S32 : TG_TYPE_F32;
    if (problem->sum_type == TG_TYPE_NONE) {
        problem->sum_type = sum_type;
    }
    return check_type("sum_type", problem->sum_type,
                      (type_set){TYPE_BIT(sum_type), tg_type_name(sum_type)}, error);
}

/* The sides that a block may have, besides TG_WHOLE, as a sum of powers of two. */
typedef struct side_set {
    uint32_t sides;
    const char *in_words;
} side_set;

static tg_status check_side(const char *field, uint32_t side, side_set allowed, tg_error *error)
{
    if (side != TG_WHOLE && !(tg_is_power_of_two(side) && (allowed.sides & side))) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, field, side, 0,
                             "%s is %u, but must be %s, or 0 for all", field, side,
                             allowed.in_words);
    }
    return TG_OK;
}

/* What one input may have, and how errors spell its fields. */
typedef struct scaling_rules {
    const char *scale_type, *zero_type, *lines, *depth;
    type_set scales, zeros;
    side_set block_lines, block_depths;
} scaling_rules;

static tg_status check_scaling(const tg_scaling *scaling, const scaling_rules *rules,
                               tg_error *error)
{
    if (scaling->scale_type == TG_TYPE_NONE) {
        const bool is_empty = (scaling->zero_type | scaling->lines | scaling->depth) == 0;
        return is_empty ? TG_OK
                        : TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, rules->scale_type, 0, 0,
                                        "%s is none, but blocks and zero points need scales",
                                        rules->scale_type);
    }
    TG_TRY(check_type(rules->scale_type, scaling->scale_type, rules->scales, error));
    if (scaling->zero_type != TG_TYPE_NONE) {
        TG_TRY(check_type(rules->zero_type, scaling->zero_type, rules->zeros, error));
    }
    TG_TRY(check_side(rules->lines, scaling->lines, rules->block_lines, error));
    return check_side(rules->depth, scaling->depth, rules->block_depths, error);
}

static tg_status check_scalings(const tg_problem *problem, tg_error *error)
{
    const type_set floats = {FLOAT_BITS, "f16, bf16 or f32"};
    const type_set scales = tg_type_bits(problem->a_type) == 8
                                ? floats
                                : (type_set){0, "none: only 8-bit inputs and weights have scales"};
    const type_set no_zeros = {0, "none: only packed weights have zero points"};
    const side_set depths = {TG_SCALE_BLOCK, "128"};
#define FIELDS(x) x ".scale_type", x ".zero_type", x ".lines", x ".depth"
    const scaling_rules a = {FIELDS("a_scaling"), scales, no_zeros, {1, "1"}, depths};
    scaling_rules b = {
        FIELDS("b_scaling"), scales, no_zeros, {1 | TG_SCALE_BLOCK, "1 or 128"}, depths};
#undef FIELDS
    if (tg_are_weights(problem->a_type, problem->b_type)) {
        /* With the weights' own sign, stored - zero is within 255 of 0, and so exact in bf16. */
        const tg_type zero = tg_traits_of(problem->b_type)->is_signed ? TG_TYPE_S8 : TG_TYPE_U8;
        b.scales = floats;
        b.zeros = (type_set){TYPE_BIT(zero), tg_type_name(zero)};
        b.block_depths = (side_set){32 | 64 | TG_SCALE_BLOCK, "32, 64 or 128"};
    }
    TG_TRY(check_scaling(&problem->a_scaling, &a, error));
    return check_scaling(&problem->b_scaling, &b, error);
}

static tg_status check_groups(const tg_problem *problem, tg_error *error)
{
    TG_TRY(tg_check_range("group_count", problem->group_count, 0, TG_MAX_GROUP_COUNT, error));
    if (problem->group_count > 0 && problem->max_batch_count > 1) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "max_batch_count", problem->max_batch_count, 1,
                             "a grouped product has one batch, but max_batch_count is %" PRId64,
                             problem->max_batch_count);
    }
    if (problem->group_count > 0 && problem->a_layout != TG_ROW_MAJOR) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "a_layout", problem->a_layout, TG_ROW_MAJOR,
                             "a_layout must be row-major in a grouped product, so that a group "
                             "can start at any row");
    }
    return TG_OK;
}

static tg_status check_epilogue(const tg_problem *problem, tg_error *error)
{
    const type_set results =
        problem->sum_type == TG_TYPE_S32
            ? (type_set){FLOAT_BITS | TYPE_BIT(TG_TYPE_S32), "s32, f16, bf16 or f32"}
            : (type_set){FLOAT_BITS, "f16, bf16 or f32 for floating-point or scaled inputs"};
    TG_TRY(check_type("d_type", problem->d_type, results, error));

    const bool exact = problem->d_type == TG_TYPE_S32;
    type_set addends = exact ? (type_set){TYPE_BIT(TG_TYPE_S32), "s32 for an s32 D"}
                             : (type_set){FLOAT_BITS, "f16, bf16 or f32 for a floating-point D"};
    addends.bits |= TYPE_BIT(TG_TYPE_NONE);
    TG_TRY(check_type("c_type", problem->c_type, addends, error));
    TG_TRY(check_type("bias_type", problem->bias_type, addends, error));

    if (problem->activation >= TG_ACTIVATION_COUNT) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "activation", problem->activation,
                             TG_ACTIVATION_COUNT - 1,
                             "activation is %u, but this version knows 0 to %d",
                             problem->activation, TG_ACTIVATION_COUNT - 1);
    }
    if (exact && tg_activation_step(problem->activation) == TG_STEP_ACTIVATION) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "activation", problem->activation,
                             TG_ACTIVATION_RELU,
                             "an s32 D takes no activation but ReLU; ask for a floating-point D");
    }
    return TG_OK;
}

static tg_status check_slope(tg_problem *problem, tg_error *error)
{
    static const float usual_slope = 0.01F;
    const bool leaks = problem->activation == TG_ACTIVATION_LEAKY_RELU;
    if (leaks ? !isfinite(problem->slope) : problem->slope != 0) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "slope", 0, 0,
                             "slope is %g, but must be %s", problem->slope,
                             leaks ? "finite" : "0 unless the activation is leaky ReLU");
    }
    problem->slope = leaks && problem->slope == 0 ? usual_slope : problem->slope;
    return TG_OK;
}

/* Copies and checks the caller's problem, and fills in its defaults. */
static tg_status read_problem(const tg_problem *theirs, tg_problem *problem, tg_error *error)
{
    TG_TRY(tg_sized_struct_read(theirs, problem, sizeof *problem,
                                TG_SIZE_THROUGH(tg_problem, flags), "problem", error));
    TG_TRY(tg_check_range("reserved", problem->reserved, 0, 0, error));
    TG_TRY(tg_check_range("n", problem->n, 0, TG_MAX_SIZE, error));
    TG_TRY(tg_check_range("k", problem->k, 0, TG_MAX_SIZE, error));
    TG_TRY(tg_check_range("max_m", problem->max_m, 0, TG_MAX_SIZE, error));
    TG_TRY(tg_check_range("min_m", problem->min_m, 0, problem->max_m, error));
    TG_TRY(tg_check_range("max_batch_count", problem->max_batch_count, 0, TG_MAX_SIZE, error));
    TG_TRY(tg_check_range("a_layout", problem->a_layout, 0, TG_COLUMN_MAJOR, error));
    TG_TRY(tg_check_range("b_layout", problem->b_layout, 0, TG_COLUMN_MAJOR, error));
    if (problem->input_alignment != 0 && !tg_is_power_of_two(problem->input_alignment)) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "input_alignment",
                             problem->input_alignment, 0,
                             "input_alignment is %" PRIu64 ", but must be 0 or a power of two",
                             problem->input_alignment);
    }
    const tg_flags known = TG_BATCH_INVARIANT | TG_SKIP_SELF_CHECK | TG_CONSTANT_WEIGHTS |
                           TG_SHORTCUTS | TG_NEVER_COMPILE;
    if (problem->flags & ~known) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "flags", problem->flags, known,
                             "flags is 0x%" PRIx64 ", but this version knows only 0x%" PRIx64,
                             problem->flags, known);
    }
    TG_TRY(check_product_types(problem, error));
    TG_TRY(check_scalings(problem, error));
    TG_TRY(check_groups(problem, error));
    TG_TRY(check_epilogue(problem, error));
    return check_slope(problem, error);
}

/* ---- Lowering ------------------------------------------------------------------------------ */

static tg_format format_of(tg_operand operand, tg_type type, tg_layout layout, uint32_t block_rows,
                           uint32_t block_columns)
{
    const tg_role *role = &tg_roles[operand];
    tg_format format = {.type = type,
                        .outer = layout == TG_ROW_MAJOR ? role->rows : role->columns,
                        .inner = layout == TG_ROW_MAJOR ? role->columns : role->rows,
                        .grain = 1};
    format.block[role->rows] = block_rows;
    format.block[role->columns] = block_columns;
    return type != TG_TYPE_NONE ? format : (tg_format){0};
}

static tg_product product_of(const tg_problem *problem)
{
    const tg_scaling *a = &problem->a_scaling;
    const tg_scaling *b = &problem->b_scaling;
    const bool converts = problem->sum_type == TG_TYPE_S32 && problem->d_type != TG_TYPE_S32;
    tg_product product = {
        .min_m = problem->min_m,
        .max_m = problem->max_m,
        .n = problem->n,
        .k = problem->k,
        .max_batch_count = problem->max_batch_count,
        .input_alignment = problem->input_alignment,
        .workspace_limit = problem->workspace_limit,
        .a = format_of(TG_OPERAND_A, problem->a_type, problem->a_layout, 1, 1),
        .b = format_of(TG_OPERAND_B, problem->b_type, problem->b_layout, 1, 1),
        .c = format_of(TG_OPERAND_C, problem->c_type, TG_ROW_MAJOR, 1, 1),
        .d = format_of(TG_OPERAND_D, problem->d_type, TG_ROW_MAJOR, 1, 1),
        .bias = format_of(TG_OPERAND_BIAS, problem->bias_type, TG_ROW_MAJOR, TG_WHOLE, 1),
        .workspace = format_of(TG_OPERAND_WORKSPACE, problem->sum_type, TG_ROW_MAJOR, 1, 1),
        .a_scales = format_of(TG_OPERAND_A_SCALES, a->scale_type, TG_ROW_MAJOR, a->lines, a->depth),
        .b_scales = format_of(TG_OPERAND_B_SCALES, b->scale_type, TG_ROW_MAJOR, b->lines, b->depth),
        .b_zeros = format_of(TG_OPERAND_B_ZEROS, b->zero_type, TG_ROW_MAJOR, b->lines, b->depth),
        .epilogue = {.steps = (converts ? TG_STEP_TO_FLOAT : 0U) |
                              (problem->c_type != TG_TYPE_NONE ? TG_STEP_C : 0U) |
                              (problem->bias_type != TG_TYPE_NONE ? TG_STEP_BIAS : 0U) |
                              tg_activation_step(problem->activation),
                     .activation = problem->activation,
                     .alpha = 1,
                     .slope = problem->slope},
        .is_batch_invariant = (problem->flags & TG_BATCH_INVARIANT) != 0,
        .has_constant_weights = (problem->flags & TG_CONSTANT_WEIGHTS) != 0,
    };
    if (tg_are_weights(problem->a_type, problem->b_type)) {
        product.b.grain = tg_weights_per_vector(problem->b_type);
    }
    tg_set_group_count(&product, problem->group_count);
    product.shortcuts = tg_applicable_shortcuts(&product, problem->flags);
    return product;
}

tg_status tg_problem_lower(const tg_problem *theirs, tg_order *order, tg_error *error)
{
    tg_problem problem;
    TG_TRY(read_problem(theirs, &problem, error));
    *order = (tg_order){product_of(&problem), problem.kernel, problem.tuning,
                        .skips_self_check = (problem.flags & TG_SKIP_SELF_CHECK) != 0,
                        .compiling =
                            problem.flags & TG_NEVER_COMPILE ? TG_MAY_NOT_COMPILE : TG_MAY_COMPILE};
    return TG_OK;
}

tg_status tg_check_not_empty(const tg_product *product, tg_error *error)
{
    TG_TRY(tg_check_range("max_m", product->max_m, 1, TG_MAX_SIZE, error));
    TG_TRY(tg_check_range("n", product->n, 1, TG_MAX_SIZE, error));
    TG_TRY(tg_check_range("k", product->k, 1, TG_MAX_SIZE, error));
    return tg_check_range("max_batch_count", product->max_batch_count, 1, TG_MAX_SIZE, error);
}

tg_status tg_problem_operand(const tg_problem *problem, tg_operand operand, int64_t m,
                             int64_t batch_count, tg_operand_shape *shape, tg_error *error)
{
    tg_order order;
    TG_TRY(tg_problem_lower(problem, &order, error));
    return tg_operand_describe(&order.product, operand, m, batch_count, 0, shape, error);
}
