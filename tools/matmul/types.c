#include "matmul/types.h"

#include "conformance/products.h"

#include <math.h>
#include <stdio.h>

bool types_have_weights(const product_types *types)
{
    return has_weights(&(tg_problem){.a_type = types->operands[OPERAND_A].device,
                                     .b_type = types->operands[OPERAND_B].device});
}

static bool is_float(const file_array *array)
{
    return array->elements.type->kind == ELEMENT_FLOAT;
}

static type_choice input_choice(tg_type type)
{
    return (type_choice){type_unpacked(type), type};
}

static type_choice without_fp8(type_choice choice)
{
    return (type_choice){choice.host, type_is_fp8(choice.device) ? TG_TYPE_F16 : choice.device};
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
    if (type_is_small_integer(own->type)) {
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

/* The type of an input on its own. */
static cli_exit choose_input(const file_array *array, tg_type wish, type_choice *choice)
{
    byte_fit fit = {false, false};
    if (wish != TG_TYPE_NONE || is_float(array)) {
        *choice = wish != TG_TYPE_NONE ? input_choice(wish) : nearest_float(array);
        return CLI_SUCCESS;
    }
    CLI_TRY(fit_in_a_byte(array, &fit));
    *choice = input_choice(fit.s8 ? TG_TYPE_S8 : TG_TYPE_U8);
    return CLI_SUCCESS;
}

/* `what` is "values" or "zeros", and `type` a small integer type. */
static cli_exit check_values(const file_array *array, tg_type type, const char *what)
{
    char words[32];
    snprintf(words, sizeof words, "%s %s", tg_type_name(type), what);
    return array->elements.type->type == type
               ? CLI_SUCCESS
               : elements_check_whole(array->name, &array->elements,
                                      (value_range){type_least(type), type_most(type)}, words);
}

static cli_exit pair_inputs(const file_array *a, const file_array *b, product_types *types)
{
    type_choice *left = &types->operands[OPERAND_A];
    type_choice *right = &types->operands[OPERAND_B];
    if (!type_is_fp8(left->device) || !type_is_fp8(right->device)) {
        *left = without_fp8(*left);
        *right = without_fp8(*right);
    }
    if (type_is_small_integer(right->device) && tg_type_bits(left->device) != 16 &&
        (left->device == TG_TYPE_F32 || tg_type_bits(right->device) < 8)) {
        return CLI_REFUSE(
            "%s: is %s, but %s weights multiply f16 or bf16; choose one with --in-type", a->name,
            tg_type_name(left->host), tg_type_name(right->device));
    }
    const bool are_alike = left->device == right->device || type_is_fp8(left->device);
    if (!are_alike && !type_is_small_integer(right->device)) {
        return CLI_REFUSE("%s is %s but %s is %s; choose one type for both with --in-type, such as "
                          "--in-type f32",
                          a->name, tg_type_name(left->host), b->name, tg_type_name(right->host));
    }
    return CLI_SUCCESS;
}

static cli_exit choose_inputs(const file_array *const arrays[OPERAND_COUNT], type_wishes wishes,
                              product_types *types)
{
    const file_array *a = arrays[OPERAND_A];
    const file_array *b = arrays[OPERAND_B];
    if (wishes.in == TG_TYPE_S32) {
        return CLI_REFUSE("--in-type is s32, but integer products take s8 or u8");
    }
    const bool has_wish = wishes.in != TG_TYPE_NONE || wishes.b != TG_TYPE_NONE;
    const bool is_scaled = arrays[OPERAND_B_SCALES] != NULL;
    if (!has_wish && !is_float(a) && !is_float(b)) {
        return choose_integer_inputs(a, b, types);
    }
    if (!has_wish && is_float(a) != is_float(b) && !(is_float(a) && is_scaled)) {
        return CLI_REFUSE("%s is %s but %s is %s; choose one type for both with --in-type, such as "
                          "--in-type f32%s",
                          a->name, a->elements.type->name, b->name, b->elements.type->name,
                          is_float(a) ? ", or make B weights with --b-type" : "");
    }
    /* Scaled integers beside a 16-bit A can only be weights. */
    const bool keeps_b = is_scaled && !is_float(b) && tg_type_bits(wishes.in) == 16;
    const tg_type b_wish = wishes.b != TG_TYPE_NONE || keeps_b ? wishes.b : wishes.in;
    CLI_TRY(choose_input(a, wishes.in, &types->operands[OPERAND_A]));
    CLI_TRY(choose_input(b, b_wish, &types->operands[OPERAND_B]));
    CLI_TRY(pair_inputs(a, b, types));
    return type_is_small_integer(wishes.b) ? check_values(b, wishes.b, "values") : CLI_SUCCESS;
}

static cli_exit choose_scales(const file_array *const arrays[OPERAND_COUNT], product_types *types)
{
    const file_array *zeros = arrays[OPERAND_B_ZEROS];
    if (zeros != NULL && !types_have_weights(types)) {
        return CLI_REFUSE("%s: zeros are for weights: an f16 or bf16 A, and --b-type", zeros->name);
    }
    for (operand_id input = OPERAND_A; input <= OPERAND_B; input++) {
        const operand_id id = input == OPERAND_A ? OPERAND_A_SCALES : OPERAND_B_SCALES;
        const tg_type type = types->operands[input].device;
        if (arrays[id] != NULL && tg_type_bits(type) > 8) {
            return CLI_REFUSE(
                "%s: scales are for weights and for products of 8-bit inputs, but %s runs as %s",
                arrays[id]->name, arrays[input]->name, tg_type_name(type));
        }
        if (arrays[id] != NULL) {
            types->operands[id] = without_fp8(nearest_float(arrays[id]));
        }
    }
    if (zeros == NULL) {
        return CLI_SUCCESS;
    }
    types->operands[OPERAND_B_ZEROS] = input_choice(types->operands[OPERAND_B].host);
    return check_values(zeros, types->operands[OPERAND_B].host, "zeros");
}

static cli_exit choose_result(tg_type out_type, bool is_scaled, product_types *types)
{
    const tg_type input = types->operands[OPERAND_A].device;
    const tg_type type =
        out_type != TG_TYPE_NONE ? out_type : cli_default_out_type(input, is_scaled);
    if (type == TG_TYPE_S32 && is_scaled) {
        return CLI_REFUSE("--out-type is s32, but a scaled product is floating-point");
    }
    if (type_is_small_integer(type)) {
        return CLI_REFUSE("--out-type is %s, but an integer result is s32", tg_type_name(type));
    }
    if (type == TG_TYPE_S32 && !type_is_small_integer(input)) {
        return CLI_REFUSE("--out-type s32 needs integer inputs, but they are %s",
                          tg_type_name(input));
    }
    types->result = (type_choice){type, type_is_fp8(type) ? TG_TYPE_F32 : type};
    return CLI_SUCCESS;
}

static cli_exit choose_addend(const file_array *array, tg_type result, type_choice *choice)
{
    if (result == TG_TYPE_S32 && is_float(array)) {
        return CLI_REFUSE("%s: is %s, but an s32 result adds only integers; use --out-type f32",
                          array->name, array->elements.type->name);
    }
    *choice = result == TG_TYPE_S32 ? input_choice(TG_TYPE_S32) : without_fp8(nearest_float(array));
    return CLI_SUCCESS;
}

static void note_change(const file_array *array, type_choice choice, bool was_asked_for)
{
    const element_type *own = array->elements.type;
    if (type_is_fp8(choice.host) && choice.host != choice.device) {
        cli_say("note: %s: %s is widened exactly to %s, as no kernel takes it here", array->name,
                tg_type_name(choice.host), tg_type_name(choice.device));
    } else if (choice.host != own->type && !was_asked_for) {
        cli_say("note: %s: %s is %s to %s", array->name, own->name,
                choice.host == TG_TYPE_F32 ? "rounded" : "converted exactly",
                tg_type_name(choice.host));
    }
}

cli_exit types_choose(const file_array *const arrays[OPERAND_COUNT], type_wishes wishes,
                      product_types *types)
{
    *types = (product_types){.operands[OPERAND_GROUPS] = input_choice(TG_TYPE_S32)};
    CLI_TRY(choose_inputs(arrays, wishes, types));
    CLI_TRY(choose_scales(arrays, types));
    CLI_TRY(choose_result(wishes.out, arrays[OPERAND_A_SCALES] || arrays[OPERAND_B_SCALES], types));
    for (operand_id id = OPERAND_C; id <= OPERAND_BIAS; id++) {
        if (arrays[id] != NULL) {
            CLI_TRY(choose_addend(arrays[id], types->result.device, &types->operands[id]));
        }
    }
    const bool asked_for[OPERAND_COUNT] = {wishes.in != TG_TYPE_NONE,
                                           wishes.in != TG_TYPE_NONE || wishes.b != TG_TYPE_NONE};
    for (operand_id id = OPERAND_A; id <= OPERAND_B_SCALES; id++) {
        if (arrays[id] != NULL) {
            note_change(arrays[id], types->operands[id], asked_for[id]);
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
    if (type_is_small_integer(types->operands[OPERAND_A].device) &&
        k > INT32_MAX / (UINT8_MAX * UINT8_MAX) &&
        (double)k * largest_magnitude(a) * largest_magnitude(b) > INT32_MAX) {
        cli_say("note: K is long enough for these integers' s32 sums to wrap; with --in-type f32 "
                "and no scales they would round instead");
    }
}
