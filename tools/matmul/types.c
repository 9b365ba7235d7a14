#include "matmul/types.h"

#include <math.h>
#include <string.h>

/* One try at the types. It prints nothing, so that advice can be tried before it is given. */
typedef struct attempt {
    const file_array *const *arrays;
    value_range ranges[2]; /* Of A and B, where their values matter. */
    type_wishes wishes;
    type_choice types[TG_OPERAND_COUNT];
    cli_text fault;
} attempt;

#define FAIL(tried, ...) ((tried)->fault = cli_format(__VA_ARGS__), false)

bool types_have_weights(const type_choice types[TG_OPERAND_COUNT])
{
    return has_weights(
        &(tg_problem){.a_type = types[TG_OPERAND_A].device, .b_type = types[TG_OPERAND_B].device});
}

static bool is_float(const file_array *array)
{
    return array->elements.type->kind == ELEMENT_FLOAT;
}

static type_choice choice_of(tg_type type)
{
    return (type_choice){type_unpacked(type), type, false};
}

/* The float type that a kernel takes and that loses least of this array. */
static type_choice nearest_float(const file_array *array)
{
    const tg_type own = array->elements.type->type;
    return choice_of(is_float(array) && own != TG_TYPE_F64 && own != TG_TYPE_NONE ? own
                                                                                  : TG_TYPE_F32);
}

/* Every wider float holds fp8 exactly, so it takes the type of what it meets. */
static type_choice without_fp8(type_choice choice, tg_type beside)
{
    if (type_is_fp8(choice.device)) {
        choice.device = tg_type_bits(beside) > 8 ? beside : TG_TYPE_F16;
    }
    return choice;
}

/* ---- A and B ------------------------------------------------------------------------------- */

/* NumPy's integers are 64 bits wide however small they are, so their values decide. */
static bool fits(const attempt *tried, tg_operand id, tg_type byte)
{
    const tg_type own = tried->arrays[id]->elements.type->type;
    const value_range range = tried->ranges[id];
    return type_is_small_integer(own)
               ? own == byte
               : range.least >= type_least(byte) && range.most <= type_most(byte);
}

static bool choose_input(attempt *tried, tg_operand id, tg_type wish)
{
    const file_array *array = tried->arrays[id];
    type_choice *choice = &tried->types[id];
    if (wish != TG_TYPE_NONE || is_float(array)) {
        *choice = wish != TG_TYPE_NONE ? choice_of(wish) : nearest_float(array);
        choice->was_asked_for = wish != TG_TYPE_NONE;
        return true;
    }
    *choice = choice_of(fits(tried, id, TG_TYPE_S8) ? TG_TYPE_S8 : TG_TYPE_U8);
    return fits(tried, id, choice->device) ||
           FAIL(tried, "%s: its %s values span %.15g to %.15g, but integer inputs are s8 or u8",
                array->name, array->elements.type->name, tried->ranges[id].least,
                tried->ranges[id].most);
}

static bool pair_inputs(attempt *tried)
{
    const char *a = tried->arrays[TG_OPERAND_A]->name;
    const char *b = tried->arrays[TG_OPERAND_B]->name;
    type_choice *left = &tried->types[TG_OPERAND_A];
    type_choice *right = &tried->types[TG_OPERAND_B];
    if (type_is_fp8(left->device) && type_is_fp8(right->device)) {
        return true;
    }
    *left = without_fp8(*left, right->device);
    *right = without_fp8(*right, left->device);
    if (!type_is_small_integer(right->device)) {
        return left->device == right->device ||
               FAIL(tried, "%s is %s but %s is %s, and no kernel multiplies those", a,
                    tg_type_name(left->host), b, tg_type_name(right->host));
    }
    return tg_type_bits(left->device) == 16 ||
           (left->device != TG_TYPE_F32 && tg_type_bits(right->device) == 8) ||
           FAIL(tried, "%s: is %s, but %s weights multiply f16 or bf16", a,
                tg_type_name(left->host), tg_type_name(right->device));
}

static bool choose_inputs(attempt *tried)
{
    const file_array *a = tried->arrays[TG_OPERAND_A];
    const file_array *b = tried->arrays[TG_OPERAND_B];
    const type_wishes wishes = tried->wishes;
    if (wishes.in == TG_TYPE_S32) {
        return FAIL(tried, "the inputs cannot be s32: integer products take s8 or u8");
    }
    const bool has_wish = wishes.in != TG_TYPE_NONE || wishes.b != TG_TYPE_NONE;
    const bool is_scaled = tried->arrays[TG_OPERAND_B_SCALES] != NULL;
    if (!has_wish && is_float(a) != is_float(b) && !(is_float(a) && is_scaled)) {
        return FAIL(tried, "%s is %s but %s is %s", a->name, a->elements.type->name, b->name,
                    b->elements.type->name);
    }
    /* Scaled integers beside a 16-bit A can only be weights. */
    const bool keeps_b = is_scaled && !is_float(b) && tg_type_bits(wishes.in) == 16;
    if (!choose_input(tried, TG_OPERAND_A, wishes.in) ||
        !choose_input(tried, TG_OPERAND_B,
                      wishes.b != TG_TYPE_NONE || keeps_b ? wishes.b : wishes.in)) {
        return false;
    }
    /* One type for both, where there is one, lets every kernel family run. */
    type_choice *inputs = tried->types;
    if (!has_wish && !is_float(a) && inputs[TG_OPERAND_A].device != inputs[TG_OPERAND_B].device &&
        fits(tried, TG_OPERAND_A, TG_TYPE_U8) && fits(tried, TG_OPERAND_B, TG_TYPE_U8)) {
        inputs[TG_OPERAND_A] = inputs[TG_OPERAND_B] = choice_of(TG_TYPE_U8);
    }
    return pair_inputs(tried);
}

/* ---- The rest ------------------------------------------------------------------------------ */

static bool choose_scales(attempt *tried)
{
    const file_array *const *arrays = tried->arrays;
    type_choice *types = tried->types;
    if (arrays[TG_OPERAND_B_ZEROS] != NULL) {
        types[TG_OPERAND_B_ZEROS] = choice_of(types[TG_OPERAND_B].host);
        if (!types_have_weights(tried->types)) {
            return FAIL(tried,
                        "%s: zeros are for weights, which are integers beside an f16 or bf16 A",
                        arrays[TG_OPERAND_B_ZEROS]->name);
        }
    }
    for (tg_operand input = TG_OPERAND_A; input <= TG_OPERAND_B; input++) {
        const tg_operand id = input == TG_OPERAND_A ? TG_OPERAND_A_SCALES : TG_OPERAND_B_SCALES;
        if (arrays[id] != NULL && tg_type_bits(types[input].device) > 8) {
            return FAIL(tried,
                        "%s: scales are for integer weights, or for two 8-bit inputs, but %s is %s "
                        "and %s is %s",
                        arrays[id]->name, arrays[TG_OPERAND_A]->name,
                        tg_type_name(types[TG_OPERAND_A].host), arrays[TG_OPERAND_B]->name,
                        tg_type_name(types[TG_OPERAND_B].host));
        }
        if (arrays[id] != NULL) {
            types[id] = without_fp8(nearest_float(arrays[id]), TG_TYPE_NONE);
        }
    }
    return true;
}

static bool choose_result(attempt *tried)
{
    const bool is_scaled = tried->arrays[TG_OPERAND_A_SCALES] || tried->arrays[TG_OPERAND_B_SCALES];
    const tg_type input = tried->types[TG_OPERAND_A].device;
    const tg_type wish = tried->wishes.out;
    const tg_type type = wish != TG_TYPE_NONE ? wish : cli_default_out_type(input, is_scaled);
    tried->types[TG_OPERAND_D] =
        (type_choice){type, type_is_fp8(type) ? TG_TYPE_F32 : type, wish != TG_TYPE_NONE};
    if (type_is_small_integer(type)) {
        return FAIL(tried, "the result cannot be %s: an integer result is s32", tg_type_name(type));
    }
    if (type == TG_TYPE_S32 && is_scaled) {
        return FAIL(tried, "the result cannot be s32: a scaled product is floating-point");
    }
    if (type == TG_TYPE_S32 && !type_is_small_integer(input)) {
        return FAIL(tried, "an s32 result needs integer inputs, but they are %s",
                    tg_type_name(input));
    }
    if (type == TG_TYPE_S32 && tried->wishes.has_float_epilogue) {
        return FAIL(tried,
                    "an s32 result takes only alpha 1, beta 0 or 1, and no activation but relu");
    }
    return true;
}

static bool choose_addend(attempt *tried, tg_operand id)
{
    const file_array *array = tried->arrays[id];
    if (array == NULL) {
        return true;
    }
    const bool is_exact = tried->types[TG_OPERAND_D].device == TG_TYPE_S32;
    tried->types[id] =
        is_exact ? choice_of(TG_TYPE_S32) : without_fp8(nearest_float(array), TG_TYPE_NONE);
    return !is_exact || !is_float(array) ||
           FAIL(tried, "%s: is %s, but an s32 result adds only integers", array->name,
                array->elements.type->name);
}

static bool choose_all(attempt *tried)
{
    tried->types[TG_OPERAND_GROUP_OFFSETS] = choice_of(TG_TYPE_S32);
    return choose_inputs(tried) && choose_scales(tried) && choose_result(tried) &&
           choose_addend(tried, TG_OPERAND_C) && choose_addend(tried, TG_OPERAND_BIAS);
}

/* ---- What is said -------------------------------------------------------------------------- */

/* Whether the largest values of A and B would neither overflow nor fade away. */
static bool keeps_magnitudes(const attempt *tried)
{
    const double e5m2_rounding = 0x1p-3; /* The coarsest of any type's normal numbers. */
    bool keeps = true;
    for (tg_operand id = TG_OPERAND_A; id <= TG_OPERAND_B; id++) {
        const tg_type type = tried->types[id].host;
        const double largest = fmax(-tried->ranges[id].least, tried->ranges[id].most);
        double rounded = largest;
        if (!type_is_small_integer(type)) {
            uint32_t bits = 0;
            tg_convert(TG_TYPE_F64, &largest, type, &bits, 1, NULL);
            tg_convert(type, &bits, TG_TYPE_F64, &rounded, 1, NULL);
        }
        keeps &= fabs(rounded - largest) <= largest * e5m2_rounding;
    }
    return keeps;
}

/* Tries other wishes, from those that change least, and names the first that work. */
static cli_exit refuse_with_advice(const attempt *failed)
{
    attempt tried = *failed;
    tg_type own_fp8 = TG_TYPE_NONE;
    for (tg_operand id = TG_OPERAND_A; id <= TG_OPERAND_B; id++) {
        const element_span *elements = &tried.arrays[id]->elements;
        tried.ranges[id] = elements_census(elements).range;
        own_fp8 = type_is_fp8(elements->type->type) ? elements->type->type : own_fp8;
    }
    const tg_type inputs[] = {failed->wishes.in, TG_TYPE_F32, TG_TYPE_F16, TG_TYPE_BF16, own_fp8};
    for (size_t i = 0; i < 2 * (sizeof inputs / sizeof *inputs); i++) {
        const bool changes_in = i >= 2;
        const bool changes_out = i % 2 == 1;
        const tg_type in = tried.wishes.in = inputs[i / 2];
        tried.wishes.out = changes_out ? TG_TYPE_F32 : failed->wishes.out;
        if (changes_in && in == TG_TYPE_NONE) {
            break;
        }
        if (choose_all(&tried) && (!changes_in || keeps_magnitudes(&tried))) {
            return CLI_REFUSE("%s; use%s%s%s%s", failed->fault.string,
                              changes_out ? " --out-type f32" : "", changes_in ? " --in-type " : "",
                              changes_in ? tg_type_name(in) : "",
                              changes_in && in != TG_TYPE_F32 ? " to round to that type" : "");
        }
    }
    return CLI_REFUSE("%s", failed->fault.string);
}

/* `what` is "values" or "zeros", and `type` a small integer type. */
static cli_exit check_values(const file_array *array, tg_type type, const char *what)
{
    const cli_text words = cli_format("%s %s", tg_type_name(type), what);
    return array == NULL || array->elements.type->type == type
               ? CLI_SUCCESS
               : elements_check_whole(array->name, &array->elements,
                                      (value_range){type_least(type), type_most(type)},
                                      words.string);
}

static void note_change(const file_array *array, type_choice choice)
{
    const element_type *own = array->elements.type;
    if (type_is_fp8(choice.host) && choice.host != choice.device) {
        cli_say("note: %s: %s is widened exactly to %s, as no kernel takes it here", array->name,
                tg_type_name(choice.host), tg_type_name(choice.device));
    } else if (choice.host != own->type && !choice.was_asked_for) {
        cli_say("note: %s: %s is %s to %s", array->name, own->name,
                choice.host == TG_TYPE_F32 && own->size >= sizeof(float) ? "rounded"
                                                                         : "converted exactly",
                tg_type_name(choice.host));
    }
}

cli_exit types_choose(const file_array *const arrays[TG_OPERAND_COUNT], type_wishes wishes,
                      type_choice types[TG_OPERAND_COUNT])
{
    attempt tried = {.arrays = arrays, .wishes = wishes};
    for (tg_operand id = TG_OPERAND_A; id <= TG_OPERAND_B; id++) {
        if (!is_float(arrays[id]) && !type_is_small_integer(arrays[id]->elements.type->type)) {
            tried.ranges[id] = elements_census(&arrays[id]->elements).range;
        }
    }
    if (!choose_all(&tried)) {
        return refuse_with_advice(&tried);
    }
    memcpy(types, tried.types, sizeof tried.types);
    CLI_TRY(type_is_small_integer(wishes.b) ? check_values(arrays[TG_OPERAND_B], wishes.b, "values")
                                            : CLI_SUCCESS);
    CLI_TRY(check_values(arrays[TG_OPERAND_B_ZEROS], types[TG_OPERAND_B].host, "zeros"));
    for (tg_operand id = TG_OPERAND_A; id < TG_OPERAND_COUNT; id++) {
        if (arrays[id] != NULL && holds_values(id)) {
            note_change(arrays[id], types[id]);
        }
    }
    return CLI_SUCCESS;
}
