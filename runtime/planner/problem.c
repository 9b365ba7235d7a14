#include "planner/problem.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/sized_struct.h"
#include "base/types.h"

#include <inttypes.h>

#define TYPE_BIT(type) (1U << (type))

typedef struct type_set {
    uint32_t bits;
    const char *in_words;
} type_set;

enum {
    FLOAT_BITS = TYPE_BIT(TG_TYPE_F16) | TYPE_BIT(TG_TYPE_BF16) | TYPE_BIT(TG_TYPE_F32),
    BYTE_BITS = TYPE_BIT(TG_TYPE_S8) | TYPE_BIT(TG_TYPE_U8),
};

static tg_status check_type(const char *field, tg_type type, type_set allowed, tg_error *error)
{
    if (tg_type_name(type) == NULL) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, field, type, 0,
                             "%s is %u, which is no type", field, type);
    }
    if (!(allowed.bits & TYPE_BIT(type))) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, field, type, 0, "%s is %s, but must be %s",
                             field, tg_type_name(type), allowed.in_words);
    }
    return TG_OK;
}

static tg_status check_product_types(tg_problem *problem, tg_error *error)
{
    const type_set inputs = {FLOAT_BITS | BYTE_BITS, "f16, bf16, f32, s8 or u8"};
    TG_TRY(check_type("a_type", problem->a_type, inputs, error));

    const bool integers = tg_type_is_integer(problem->a_type);
    const type_set partners = integers ? (type_set){BYTE_BITS, "s8 or u8, like A"}
                                       : (type_set){TYPE_BIT(problem->a_type), "the type of A"};
    TG_TRY(check_type("b_type", problem->b_type, partners, error));

    const tg_type sum_type = integers ? TG_TYPE_S32 : TG_TYPE_F32;
    if (problem->sum_type == TG_TYPE_NONE) {
        problem->sum_type = sum_type;
    }
    return check_type("sum_type", problem->sum_type,
                      (type_set){TYPE_BIT(sum_type), tg_type_name(sum_type)}, error);
}

static tg_status check_epilogue(const tg_problem *problem, tg_error *error)
{
    const type_set results =
        problem->sum_type == TG_TYPE_S32
            ? (type_set){FLOAT_BITS | TYPE_BIT(TG_TYPE_S32), "s32, f16, bf16 or f32"}
            : (type_set){FLOAT_BITS, "f16, bf16 or f32 for floating-point inputs"};
    TG_TRY(check_type("d_type", problem->d_type, results, error));

    const bool exact = problem->d_type == TG_TYPE_S32;
    type_set addends = exact ? (type_set){TYPE_BIT(TG_TYPE_S32), "s32 for an s32 D"}
                             : (type_set){FLOAT_BITS, "f16, bf16 or f32 for a floating-point D"};
    addends.bits |= TYPE_BIT(TG_TYPE_NONE);
    TG_TRY(check_type("c_type", problem->c_type, addends, error));
    TG_TRY(check_type("bias_type", problem->bias_type, addends, error));

    TG_TRY(tg_check_range("activation", problem->activation, 0, TG_ACTIVATION_SILU, error));
    if (exact && problem->activation > TG_ACTIVATION_RELU) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "activation", problem->activation,
                             TG_ACTIVATION_RELU,
                             "an s32 D takes no activation but ReLU; ask for a floating-point D");
    }
    return TG_OK;
}

tg_status tg_problem_read(const tg_problem *theirs, tg_problem *problem, tg_error *error)
{
    TG_TRY(tg_sized_struct_read(theirs, problem, sizeof *problem,
                                TG_SIZE_THROUGH(tg_problem, kernel), "problem", error));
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
    TG_TRY(check_product_types(problem, error));
    return check_epilogue(problem, error);
}
