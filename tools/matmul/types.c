#include "matmul/types.h"

#include <math.h>

static bool is_fp8(tg_type type)
{
    return type == TG_TYPE_E4M3 || type == TG_TYPE_E5M2;
}

static bool is_byte_integer(tg_type type)
{
    return type == TG_TYPE_S8 || type == TG_TYPE_U8;
}

static bool is_float(const file_array *array)
{
    return array->elements.type->kind == ELEMENT_FLOAT;
}

static type_choice input_choice(tg_type type)
{
    return (type_choice){type, is_fp8(type) ? TG_TYPE_F16 : type};
}

/* The float type that a kernel takes and that loses least of this array. */
static type_choice nearest_float(const file_array *array)
{
    const tg_type own = array->elements.type->type;
    return input_choice(is_float(array) && own != TG_TYPE_F64 ? own : TG_TYPE_F32);
}

typedef struct byte_fit {
    bool s8, u8;
} byte_fit;

/* NumPy's integers are 64 bits wide however small they are, so their values decide. */
static cli_exit fit_in_a_byte(const file_array *array, byte_fit *fit)
{
    const element_type *own = array->elements.type;
    if (is_byte_integer(own->type)) {
        *fit = (byte_fit){own->type == TG_TYPE_S8, own->type == TG_TYPE_U8};
        return CLI_SUCCESS;
    }
    const value_range range = elements_range(&array->elements);
    *fit = (byte_fit){range.least >= INT8_MIN && range.most <= INT8_MAX,
                      range.least >= 0 && range.most <= UINT8_MAX};
    if (!fit->s8 && !fit->u8) {
        return CLI_REFUSE("%s: its %s values span %.15g to %.15g, but integer products take s8 or "
                          "u8; --in-type f32 multiplies them as floats",
                          array->name, own->name, range.least, range.most);
    }
    return CLI_SUCCESS;
}

static cli_exit choose_integer_inputs(const file_array *a, const file_array *b,
                                      product_types *types)
{
    byte_fit a_fit;
    byte_fit b_fit;
    CLI_TRY(fit_in_a_byte(a, &a_fit));
    CLI_TRY(fit_in_a_byte(b, &b_fit));
    /* One type for both, where there is one, lets every kernel family run. */
    const bool both_u8 = a_fit.u8 && b_fit.u8 && !(a_fit.s8 && b_fit.s8);
    types->operands[OPERAND_A] = input_choice(a_fit.s8 && !both_u8 ? TG_TYPE_S8 : TG_TYPE_U8);
    types->operands[OPERAND_B] = input_choice(b_fit.s8 && !both_u8 ? TG_TYPE_S8 : TG_TYPE_U8);
    return CLI_SUCCESS;
}

static cli_exit choose_inputs(const file_array *a, const file_array *b, tg_type in_type,
                              product_types *types)
{
    if (in_type == TG_TYPE_S32) {
        return CLI_REFUSE("--in-type is s32, but integer products take s8 or u8");
    }
    if (in_type != TG_TYPE_NONE) {
        types->operands[OPERAND_A] = types->operands[OPERAND_B] = input_choice(in_type);
        return CLI_SUCCESS;
    }
    if (!is_float(a) && !is_float(b)) {
        return choose_integer_inputs(a, b, types);
    }
    types->operands[OPERAND_A] = nearest_float(a);
    types->operands[OPERAND_B] = nearest_float(b);
    if (is_float(a) != is_float(b) ||
        types->operands[OPERAND_A].device != types->operands[OPERAND_B].device) {
        return CLI_REFUSE("%s is %s but %s is %s; choose one type for both with --in-type, such as "
                          "--in-type f32",
                          a->name, a->elements.type->name, b->name, b->elements.type->name);
    }
    return CLI_SUCCESS;
}

static cli_exit choose_result(tg_type out_type, product_types *types)
{
    const tg_type input = types->operands[OPERAND_A].device;
    const tg_type type = out_type != TG_TYPE_NONE ? out_type : cli_default_out_type(input, false);
    if (is_byte_integer(type)) {
        return CLI_REFUSE("--out-type is %s, but an integer result is s32", tg_type_name(type));
    }
    if (type == TG_TYPE_S32 && !is_byte_integer(input)) {
        return CLI_REFUSE("--out-type s32 needs integer inputs, but they are %s",
                          tg_type_name(input));
    }
    types->result = (type_choice){type, is_fp8(type) ? TG_TYPE_F32 : type};
    return CLI_SUCCESS;
}

static cli_exit choose_addend(const file_array *array, tg_type result, type_choice *choice)
{
    if (result == TG_TYPE_S32 && is_float(array)) {
        return CLI_REFUSE("%s: is %s, but an s32 result adds only integers; use --out-type f32",
                          array->name, array->elements.type->name);
    }
    *choice = result == TG_TYPE_S32 ? input_choice(TG_TYPE_S32) : nearest_float(array);
    return CLI_SUCCESS;
}

static void note_change(const file_array *array, type_choice choice, bool was_asked_for)
{
    const element_type *own = array->elements.type;
    if (choice.host != choice.device) {
        cli_say("note: %s: %s is widened exactly to %s, as no kernel takes fp8", array->name,
                tg_type_name(choice.host), tg_type_name(choice.device));
    } else if (choice.host != own->type && !was_asked_for) {
        cli_say("note: %s: %s is %s to %s", array->name, own->name,
                choice.host == TG_TYPE_F32 ? "rounded" : "converted exactly",
                tg_type_name(choice.host));
    }
}

cli_exit types_choose(const file_array *const arrays[OPERAND_COUNT], tg_type in_type,
                      tg_type out_type, product_types *types)
{
    *types = (product_types){.result = {TG_TYPE_NONE, TG_TYPE_NONE}};
    CLI_TRY(choose_inputs(arrays[OPERAND_A], arrays[OPERAND_B], in_type, types));
    CLI_TRY(choose_result(out_type, types));
    for (operand_id id = OPERAND_C; id < OPERAND_COUNT; id++) {
        if (arrays[id] != NULL) {
            CLI_TRY(choose_addend(arrays[id], types->result.device, &types->operands[id]));
        }
    }
    for (operand_id id = OPERAND_A; id < OPERAND_COUNT; id++) {
        if (arrays[id] != NULL) {
            note_change(arrays[id], types->operands[id], id < OPERAND_C && in_type != TG_TYPE_NONE);
        }
    }
    return CLI_SUCCESS;
}

static double largest_magnitude(const file_array *array)
{
    const value_range range = elements_range(&array->elements);
    return nearbyint(fmax(-range.least, range.most));
}

void types_note_wrapping(const file_array *a, const file_array *b, const product_types *types,
                         int64_t k)
{
    /* The first two tests spare nearly every product the pass over its values. */
    if (is_byte_integer(types->operands[OPERAND_A].device) &&
        k > INT32_MAX / (UINT8_MAX * UINT8_MAX) &&
        (double)k * largest_magnitude(a) * largest_magnitude(b) > INT32_MAX) {
        cli_say("note: K is long enough for these integers' s32 sums to wrap; with --in-type f32 "
                "they would round instead");
    }
}
