#include "product/soundness.h"

#include "base/error.h"
#include "base/sized_struct.h"
#include "product/convolution.h"
#include "product/network.h"

#include <inttypes.h>
#include <math.h>

#define TYPE_BIT(type) (1U << (type))

typedef struct type_set {
    uint32_t bits;
    const char *in_words;
} type_set;

enum {
    FLOAT_BITS = TYPE_BIT(TG_TYPE_F16) | TYPE_BIT(TG_TYPE_BF16) | TYPE_BIT(TG_TYPE_F32),
    BYTE_BITS = TYPE_BIT(TG_TYPE_S8) | TYPE_BIT(TG_TYPE_U8),
    NIBBLE_BITS = TYPE_BIT(TG_TYPE_S4) | TYPE_BIT(TG_TYPE_U4),
    CODE_BITS = BYTE_BITS | (TYPE_BIT(TG_TYPE_NF4 + 1) - TYPE_BIT(TG_TYPE_S4)),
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
    return (type_set){FLOAT_BITS | FP8_BITS | CODE_BITS,
                      "f16, bf16, f32, e4m3, e5m2 or a type of packed weights"};
}

static tg_status check_product_types(tg_problem *problem, tg_error *error)
{
    const type_set inputs = {FLOAT_BITS | BYTE_BITS | FP8_BITS,
                             "f16, bf16, f32, e4m3, e5m2, s8 or u8"};
    TG_TRY(check_type("a_type", problem->a_type, inputs, error));
    TG_TRY(check_type("b_type", problem->b_type, partners_of(problem->a_type), error));
    if (tg_type_is_wide_float(problem->a_type) && !tg_type_is_wide_float(problem->b_type) &&
        problem->b_layout != TG_COLUMN_MAJOR) {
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

/* How errors spell the fields of one input's scaling. */
typedef struct scaling_fields {
    const char *scale_type, *zero_type, *lines, *depth;
} scaling_fields;

static tg_status check_side(const char *field, uint32_t side, bool may_be_one, tg_error *error)
{
    const bool is_usual =
        tg_is_power_of_two(side) && side >= TG_LEAST_BLOCK_SIDE && side <= TG_MAX_BLOCK_SIDE;
    if (side != TG_WHOLE && !is_usual && !(may_be_one && side == 1)) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, field, side, 0,
                             "%s is %u, but must be %sa power of two from %d to %d, or 0 for all",
                             field, side, may_be_one ? "1, " : "", TG_LEAST_BLOCK_SIDE,
                             TG_MAX_BLOCK_SIDE);
    }
    return TG_OK;
}

/* For scales or offsets. */
static type_set block_types(const tg_scaling *scaling)
{
    const uint32_t bytes =
        TYPE_BIT(TG_TYPE_E4M3) | TYPE_BIT(TG_TYPE_UE4M3) | TYPE_BIT(TG_TYPE_E8M0);
    if (scaling->depth == TG_WHOLE) {
        return (type_set){FLOAT_BITS, "f16, bf16 or f32 for all of K"};
    }
    return scaling->depth < TG_SUPERBLOCK && scaling->lines == 1
               ? (type_set){FLOAT_BITS | bytes | TYPE_BIT(TG_TYPE_S8_F16),
                            "f16, bf16, f32, e4m3, ue4m3, e8m0 or s8-f16"}
               : (type_set){FLOAT_BITS | bytes,
                            "f16, bf16, f32, e4m3, ue4m3 or e8m0 for such blocks"};
}

/* With the input's own sign, stored - zero is within 255 of 0, and so exact in bf16. */
static type_set zero_types(const tg_problem *problem, tg_type input, const tg_scaling *scaling)
{
    if (!(TYPE_BIT(input) & (BYTE_BITS | NIBBLE_BITS))) {
        return (type_set){0, "none: only s8, u8, s4 and u4 have zero points"};
    }
    if (tg_type_is_integer(problem->a_type) &&
        (problem->a_scaling.depth | problem->b_scaling.depth) != TG_WHOLE) {
        return (type_set){0, "none where 8-bit inputs have blocks along K"};
    }
    if (scaling->scale_type == TG_TYPE_S8_F16) {
        return (type_set){0, "none beside scales in two levels"};
    }
    if (tg_type_is_integer(problem->a_type) && scaling->lines > 1) {
        return (type_set){0, "none: 8-bit inputs have them for the tensor or for each line"};
    }
    const tg_type zero = tg_traits_of(input)->is_signed ? TG_TYPE_S8 : TG_TYPE_U8;
    return (type_set){TYPE_BIT(zero), tg_type_name(zero)};
}

static tg_status check_scaling(const tg_problem *problem, tg_type input, const tg_scaling *scaling,
                               scaling_fields fields, tg_error *error)
{
    const bool has_zeros = scaling->zero_type != TG_TYPE_NONE;
    if (scaling->scale_type == TG_TYPE_NONE) {
        const bool has_bare_zeros =
            has_zeros && tg_type_is_integer(problem->a_type) && scaling->depth == TG_WHOLE;
        if (!has_bare_zeros && (has_zeros || (scaling->lines | scaling->depth) != 0)) {
            return TG_FAIL_FIELD(
                error, TG_INVALID_ARGUMENT, fields.scale_type, 0, 0,
                "%s is none, but blocks and the zero points of weights need scales",
                fields.scale_type);
        }
    } else {
        const type_set none = {0, "none: only 8-bit inputs and weights have scales"};
        TG_TRY(check_type(fields.scale_type, scaling->scale_type,
                          tg_type_is_wide_float(input) ? none : block_types(scaling), error));
    }
    if (has_zeros) {
        TG_TRY(check_type(fields.zero_type, scaling->zero_type, zero_types(problem, input, scaling),
                          error));
    }
    TG_TRY(check_side(fields.lines, scaling->lines, true, error));
    return check_side(fields.depth, scaling->depth, false, error);
}

static tg_status check_scalings(const tg_problem *problem, tg_error *error)
{
    const tg_scaling *a = &problem->a_scaling;
    const tg_scaling *b = &problem->b_scaling;
#define FIELDS(x) (scaling_fields){x ".scale_type", x ".zero_type", x ".lines", x ".depth"}
    TG_TRY(check_scaling(problem, problem->a_type, a, FIELDS("a_scaling"), error));
    TG_TRY(check_scaling(problem, problem->b_type, b, FIELDS("b_scaling"), error));
#undef FIELDS
    if (a->lines > 1) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "a_scaling.lines", a->lines, 0,
                             "a_scaling.lines is %u, but must be 1, or 0 for all", a->lines);
    }
    if (a->depth != TG_WHOLE && b->depth != TG_WHOLE && a->depth != b->depth) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "b_scaling.depth", b->depth, a->depth,
                             "b_scaling.depth is %u, but must be A's %u, or 0 for all", b->depth,
                             a->depth);
    }
    if (problem->b_offset_type == TG_TYPE_NONE) {
        return TG_OK;
    }
    const bool may_have_offsets = tg_are_weights(problem->a_type, problem->b_type) &&
                                  b->scale_type != TG_TYPE_NONE && b->zero_type == TG_TYPE_NONE;
    const type_set none = {0, "none: only packed weights with scales and no zeros have offsets"};
    return check_type("b_offset_type", problem->b_offset_type,
                      may_have_offsets ? block_types(b) : none, error);
}

static tg_status check_routing(const tg_problem *problem, tg_error *error)
{
    const uint32_t choices = problem->experts_per_token;
    const type_set floats = {FLOAT_BITS | TYPE_BIT(TG_TYPE_NONE), "f16, bf16 or f32"};
    const type_set none = {TYPE_BIT(TG_TYPE_NONE),
                           "none unless the product is routed, and D is a float type"};
    TG_TRY(check_type("expert_weight_type", problem->expert_weight_type,
                      choices > 0 && problem->d_type != TG_TYPE_S32 ? floats : none, error));
    if (choices == 0) {
        return problem->flags & TG_ROW_PER_CHOICE
                   ? TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "experts_per_token", 0, 1,
                                   "experts_per_token is 0, but flags has TG_ROW_PER_CHOICE")
                   : TG_OK;
    }
    TG_TRY(tg_check_range("group_count", problem->group_count, 1, TG_MAX_GROUP_COUNT, error));
    TG_TRY(tg_check_range("experts_per_token", choices, 1, TG_MAX_GROUP_COUNT, error));
    TG_TRY(tg_check_range("min_m", problem->min_m, 0, TG_MAX_SIZE / choices, error));
    return check_type("c_type", problem->c_type,
                      (type_set){TYPE_BIT(TG_TYPE_NONE), "none in a routed product"}, error);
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
    if ((problem->flags & TG_BIAS_PER_GROUP) &&
        (problem->group_count == 0 || problem->bias_type == TG_TYPE_NONE)) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "flags", problem->flags, 0,
                             "flags has TG_BIAS_PER_GROUP, which needs groups and a bias");
    }
    return check_routing(problem, error);
}

tg_status tg_check_pairs(bool is_gated, int64_t n, tg_error *error)
{
    if (is_gated && n % 2 != 0) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "n", n, 2,
                             "n is %" PRId64 ", but a gated B has its columns in pairs", n);
    }
    return TG_OK;
}

static tg_status check_gate(const tg_problem *problem, tg_error *error)
{
    if (!(problem->flags & TG_GATED)) {
        return TG_OK;
    }
    TG_TRY(tg_check_pairs(true, problem->n, error));
    TG_TRY(check_type("c_type", problem->c_type,
                      (type_set){TYPE_BIT(TG_TYPE_NONE), "none in a gated product"}, error));
    return check_type("d_type", problem->d_type,
                      (type_set){FLOAT_BITS, "f16, bf16 or f32 in a gated product"}, error);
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

static tg_status check_training(const tg_problem *problem, tg_error *error)
{
    const type_set kept =
        problem->flags & TG_ACTIVATION_GRADIENT
            ? (type_set){FLOAT_BITS, "f16, bf16 or f32 under TG_ACTIVATION_GRADIENT"}
            : (type_set){FLOAT_BITS | TYPE_BIT(TG_TYPE_NONE), "f16, bf16 or f32"};
    TG_TRY(check_type("pre_activation_type", problem->pre_activation_type, kept, error));
    if ((problem->flags & TG_BIAS_PER_ROW) && problem->bias_type == TG_TYPE_NONE) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "flags", problem->flags, 0,
                             "flags has TG_BIAS_PER_ROW, which needs a bias");
    }
    return TG_OK;
}

/* What a product may have besides A, B and D, as far as some of those exclude each other. */
enum {
    NETWORK,
    CONVOLUTION,
    ROUTING,
    GATE,
    GROUPS,
    GROUP_BIAS,
    ROW_BIAS,
    PRE_ACTIVATION,
    BIAS_GRADIENT,
    COLUMN_MAJOR_D,
    INTEGER_D,
    ADDEND,
    BATCHES,
    VARIABLE_N,
    VARIABLE_K,
    PART_COUNT
};

#define PART(name) (1U << (name))

static tg_status check_company(const tg_problem *problem, tg_error *error)
{
    enum {
        TRAINING =
            PART(ROW_BIAS) | PART(PRE_ACTIVATION) | PART(BIAS_GRADIENT) | PART(COLUMN_MAJOR_D)
    };
    const tg_flags flags = problem->flags;
    const struct {
        bool is_present;
        uint32_t excludes; /* Of those after it. */
        const char *field, *in_words;
    } parts[PART_COUNT] = {
        [NETWORK] = {problem->hidden_count > 0,
                     PART(CONVOLUTION) | PART(ROUTING) | PART(GATE) | TRAINING | PART(ADDEND) |
                         PART(BATCHES) | PART(VARIABLE_N) | PART(VARIABLE_K),
                     "hidden_count", "hidden layers"},
        [CONVOLUTION] = {problem->convolution.window[0] != 0,
                         PART(ROUTING) | PART(GROUPS) | PART(VARIABLE_K), "convolution",
                         "a convolution"},
        [ROUTING] = {problem->experts_per_token > 0, TRAINING, "experts_per_token",
                     "routed experts"},
        [GATE] = {flags & TG_GATED, TRAINING, "flags", "a gate"},
        [GROUPS] = {problem->group_count > 0, PART(BIAS_GRADIENT), "group_count", "groups"},
        [GROUP_BIAS] = {flags & TG_BIAS_PER_GROUP, PART(ROW_BIAS), "flags",
                        "a bias for each group"},
        [ROW_BIAS] = {flags & TG_BIAS_PER_ROW, 0, "flags", "a bias for each row"},
        [PRE_ACTIVATION] = {problem->pre_activation_type != TG_TYPE_NONE, PART(INTEGER_D),
                            "pre_activation_type", "a pre-activation"},
        [BIAS_GRADIENT] = {flags & TG_BIAS_GRADIENT, PART(INTEGER_D), "flags", "a bias gradient"},
        [COLUMN_MAJOR_D] = {problem->d_layout == TG_COLUMN_MAJOR, 0, "d_layout",
                            "a column-major D"},
        [INTEGER_D] = {problem->d_type == TG_TYPE_S32, 0, "d_type", "an s32 D"},
        [ADDEND] = {problem->c_type != TG_TYPE_NONE, 0, "c_type", "a C"},
        [BATCHES] = {problem->max_batch_count > 1, 0, "max_batch_count", "several batches"},
        [VARIABLE_N] = {flags & TG_VARIABLE_N, 0, "flags", "a variable N"},
        [VARIABLE_K] = {flags & TG_VARIABLE_K, 0, "flags", "a variable K"},
    };
    for (size_t one = 0; one < PART_COUNT; one++) {
        for (size_t other = one + 1; parts[one].is_present && other < PART_COUNT; other++) {
            if (parts[other].is_present && (parts[one].excludes & PART(other))) {
                return TG_FAIL_FIELD(error, TG_UNSUPPORTED, parts[other].field, 0, 0,
                                     "%s asks for %s, which a product with %s cannot have",
                                     parts[other].field, parts[other].in_words,
                                     parts[one].in_words);
            }
        }
    }
    return TG_OK;
}

static tg_status check_slope(tg_problem *problem, tg_error *error)
{
    static const float usual_slope = 0.01F;
    bool leaks = problem->activation == TG_ACTIVATION_LEAKY_RELU;
    for (uint32_t layer = 0; layer < problem->hidden_count; layer++) {
        leaks |= problem->hidden[layer].activation == TG_ACTIVATION_LEAKY_RELU;
    }
    if (leaks ? !isfinite(problem->slope) : problem->slope != 0) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "slope", 0, 0,
                             "slope is %g, but must be %s", problem->slope,
                             leaks ? "finite" : "0 unless the activation is leaky ReLU");
    }
    problem->slope = leaks && problem->slope == 0 ? usual_slope : problem->slope;
    return TG_OK;
}

tg_status tg_problem_read(const tg_problem *theirs, tg_problem *problem, tg_error *error)
{
    TG_TRY(tg_sized_struct_read(theirs, problem, sizeof *problem,
                                TG_SIZE_THROUGH(tg_problem, flags), "problem", error));
    TG_TRY(tg_check_range("n", problem->n, 0, TG_MAX_SIZE, error));
    TG_TRY(tg_check_range("k", problem->k, 0, TG_MAX_SIZE, error));
    TG_TRY(tg_check_range("max_m", problem->max_m, 0, TG_MAX_SIZE, error));
    TG_TRY(tg_check_range("min_m", problem->min_m, 0, problem->max_m, error));
    TG_TRY(tg_check_range("max_batch_count", problem->max_batch_count, 0, TG_MAX_SIZE, error));
    TG_TRY(tg_check_range("a_layout", problem->a_layout, 0, TG_COLUMN_MAJOR, error));
    TG_TRY(tg_check_range("b_layout", problem->b_layout, 0, TG_COLUMN_MAJOR, error));
    TG_TRY(tg_check_range("reserved", problem->reserved, 0, 0, error));
    TG_TRY(tg_check_range("d_layout", problem->d_layout, 0, TG_COLUMN_MAJOR, error));
    if (problem->input_alignment != 0 && !tg_is_power_of_two(problem->input_alignment)) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "input_alignment",
                             problem->input_alignment, 0,
                             "input_alignment is %" PRIu64 ", but must be 0 or a power of two",
                             problem->input_alignment);
    }
    const tg_flags known = TG_BATCH_INVARIANT | TG_SKIP_SELF_CHECK | TG_CONSTANT_WEIGHTS |
                           TG_SHORTCUTS | TG_NEVER_COMPILE | TG_VARIABLE_N | TG_VARIABLE_K |
                           TG_GATED | TG_BIAS_PER_GROUP | TG_ROW_PER_CHOICE | TG_BIAS_PER_ROW |
                           TG_ACTIVATION_GRADIENT | TG_BIAS_GRADIENT;
    if (problem->flags & ~known) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "flags", problem->flags, known,
                             "flags is 0x%" PRIx64 ", but this version knows only 0x%" PRIx64,
                             problem->flags, known);
    }
    TG_TRY(check_product_types(problem, error));
    TG_TRY(check_scalings(problem, error));
    TG_TRY(check_groups(problem, error));
    TG_TRY(check_epilogue(problem, error));
    TG_TRY(check_gate(problem, error));
    TG_TRY(check_training(problem, error));
    TG_TRY(check_company(problem, error));
    TG_TRY(tg_check_convolution(problem, error));
    TG_TRY(tg_check_network(problem, error));
    return check_slope(problem, error);
}
