#include "matmul/types.h"

#include "matmul/blocks.h"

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
    return type_is_wide_float(types[TG_OPERAND_A].device) &&
           !type_is_wide_float(types[TG_OPERAND_B].device);
}

bool types_have_codes(const type_choice types[TG_OPERAND_COUNT])
{
    return types_have_weights(types) && type_is_code(types[TG_OPERAND_B].device);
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
    return choice_of(type_is_wide_float(own) || type_is_fp8(own) ? own : TG_TYPE_F32);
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
    type_choice *left = &tried->types[TG_OPERAND_A];
    const type_choice *right = &tried->types[TG_OPERAND_B];
    if (type_is_fp8(left->device) && type_is_fp8(right->device)) {
        return true;
    }
    *left = without_fp8(*left, right->device);
    return type_is_wide_float(left->device) ||
           (type_is_code(right->device) && tg_type_bits(right->device) == 8) ||
           FAIL(tried, "%s is %s but %s is %s, and no kernel multiplies those",
                tried->arrays[TG_OPERAND_A]->name, tg_type_name(left->host),
                tried->arrays[TG_OPERAND_B]->name, tg_type_name(right->device));
}

/* GGUF's blocks are B as they are, with their own scales. */
static bool choose_beside_blocks(attempt *tried)
{
    const file_array *b = tried->arrays[TG_OPERAND_B];
    type_choice *left = &tried->types[TG_OPERAND_A];
    if (tried->wishes.b != TG_TYPE_NONE) {
        return FAIL(tried, "%s: is %s, which --b-type cannot change", b->name, b->block_format);
    }
    tried->types[TG_OPERAND_B] = choice_of(blocks_problem(b).b_type);
    if (!choose_input(tried, TG_OPERAND_A, tried->wishes.in)) {
        return false;
    }
    *left = without_fp8(*left, TG_TYPE_NONE);
    return type_is_wide_float(left->device) ||
           FAIL(tried, "%s: is %s, but %s weights multiply f16, bf16 or f32",
                tried->arrays[TG_OPERAND_A]->name, tg_type_name(left->host), b->block_format);
}

static bool choose_inputs(attempt *tried)
{
    const file_array *const *arrays = tried->arrays;
    const file_array *a = arrays[TG_OPERAND_A];
    const file_array *b = arrays[TG_OPERAND_B];
    const type_wishes wishes = tried->wishes;
    if (wishes.in == TG_TYPE_S32) {
        return FAIL(tried, "the inputs cannot be s32: integer products take s8 or u8");
    }
    if (b->block_format != NULL) {
        return choose_beside_blocks(tried);
    }
    if (type_has_table(wishes.b) && is_float(b)) {
        return FAIL(tried,
                    "%s: is %s, but %s weights are given as integers from 0 to 15, which "
                    "pick from its table",
                    b->name, b->elements.type->name, tg_type_name(wishes.b));
    }
    const bool has_wish = wishes.in != TG_TYPE_NONE || wishes.b != TG_TYPE_NONE;
    const bool is_scaled =
        arrays[TG_OPERAND_B_SCALES] || arrays[TG_OPERAND_B_ZEROS] || arrays[TG_OPERAND_B_OFFSETS];
    if (!has_wish && is_float(a) != is_float(b) && !(is_float(a) && is_scaled)) {
        return FAIL(tried, "%s is %s but %s is %s", a->name, a->elements.type->name, b->name,
                    b->elements.type->name);
    }
    /* Scaled integers or fp8 beside a wider A can only be weights. */
    const bool keeps_b = is_scaled && type_is_wide_float(wishes.in) &&
                         (!is_float(b) || type_is_fp8(b->elements.type->type));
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

static bool choose_zeros(attempt *tried, tg_operand id, tg_operand owner)
{
    type_choice *input = &tried->types[owner];
    const char *name = tried->arrays[id]->name;
    if (!type_is_small_integer(input->device)) {
        return FAIL(tried, "%s: zeros are for integers, but %s is %s", name,
                    tried->arrays[owner]->name, tg_type_name(input->device));
    }
    if (id == TG_OPERAND_B_ZEROS && tried->arrays[TG_OPERAND_B_OFFSETS] != NULL) {
        return FAIL(tried, "%s: weights have zeros or offsets, but not both", name);
    }
    /* Kernels take zeros beside 4 or 8 bits, and the wider holds the same values. */
    input->device = tg_type_bits(input->device) > 4 ? input->host : input->device;
    tried->types[id] = choice_of(input->host);
    return true;
}

static bool choose_scales(attempt *tried, tg_operand id, tg_operand owner)
{
    const file_array *const *arrays = tried->arrays;
    type_choice *types = tried->types;
    const bool are_offsets = id == TG_OPERAND_B_OFFSETS;
    if (are_offsets ? !types_have_codes(types) : type_is_wide_float(types[owner].device)) {
        return FAIL(tried, "%s: %s, but %s is %s and %s is %s", arrays[id]->name,
                    are_offsets ? "offsets are for integer weights beside a float A"
                                : "scales are for integer or fp8 weights, or for two 8-bit inputs",
                    arrays[TG_OPERAND_A]->name, tg_type_name(types[TG_OPERAND_A].host),
                    arrays[TG_OPERAND_B]->name, tg_type_name(types[TG_OPERAND_B].host));
    }
    const tg_type own = arrays[id]->elements.type->type;
    types[id] = own == TG_TYPE_E8M0 || own == TG_TYPE_E4M3
                    ? choice_of(own)
                    : without_fp8(nearest_float(arrays[id]), TG_TYPE_NONE);
    return true;
}

static bool choose_scalings(attempt *tried)
{
    bool is_sound = true;
    for (tg_operand id = 0; id < TG_OPERAND_COUNT && is_sound; id++) {
        const tg_operand owner = scaled_input_of(id);
        if (tried->arrays[id] != NULL && owner != TG_OPERAND_COUNT) {
            is_sound =
                holds_values(id) ? choose_scales(tried, id, owner) : choose_zeros(tried, id, owner);
        }
    }
    return is_sound;
}

static bool choose_result(attempt *tried)
{
    const file_array *const *arrays = tried->arrays;
    const bool is_scaled = arrays[TG_OPERAND_A_SCALES] || arrays[TG_OPERAND_B_SCALES] ||
                           arrays[TG_OPERAND_EXPERT_WEIGHTS] || tried->wishes.is_gated;
    const tg_type input = tried->types[TG_OPERAND_A].device;
    const tg_type wish = tried->wishes.out;
    const tg_type type = wish != TG_TYPE_NONE ? wish : cli_default_out_type(input, is_scaled);
    tried->types[TG_OPERAND_D] =
        (type_choice){type, type_is_fp8(type) ? TG_TYPE_F32 : type, wish != TG_TYPE_NONE};
    if (type_is_small_integer(type)) {
        return FAIL(tried, "the result cannot be %s: an integer result is s32", tg_type_name(type));
    }
    if (type == TG_TYPE_S32 && is_scaled) {
        return FAIL(tried, "the result cannot be s32: a %s product is floating-point",
                    tried->wishes.is_gated ? "gated" : "scaled");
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
    const file_array *weights = tried->arrays[TG_OPERAND_EXPERT_WEIGHTS];
    if (weights != NULL) {
        tried->types[TG_OPERAND_EXPERT_WEIGHTS] = without_fp8(nearest_float(weights), TG_TYPE_NONE);
    }
    tried->types[TG_OPERAND_GROUP_OFFSETS] = choice_of(TG_TYPE_S32);
    tried->types[TG_OPERAND_EXPERT_IDS] = choice_of(TG_TYPE_S32);
    return choose_inputs(tried) && choose_scalings(tried) && choose_result(tried) &&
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
        if (!type_is_code(type)) {
            uint32_t bits = 0;
            tg_convert(TG_TYPE_F64, &largest, type, &bits, 1, NULL);
            tg_convert(type, &bits, TG_TYPE_F64, &rounded, 1, NULL);
        }
        keeps &= fabs(rounded - largest) <= largest * e5m2_rounding;
    }
    return keeps;
}

/* With its zeros, which must fit the same type. */
static value_range range_of_input(const file_array *const *arrays, tg_operand id)
{
    const file_array *zeros = arrays[id == TG_OPERAND_A ? TG_OPERAND_A_ZEROS : TG_OPERAND_B_ZEROS];
    const value_range own = elements_census(&arrays[id]->elements).range;
    const value_range more = zeros != NULL ? elements_census(&zeros->elements).range : own;
    return (value_range){fmin(own.least, more.least), fmax(own.most, more.most)};
}

/* Tries other wishes, from those that change least, and names the first that work. */
static cli_exit refuse_with_advice(const attempt *failed)
{
    attempt tried = *failed;
    tg_type own_fp8 = TG_TYPE_NONE;
    for (tg_operand id = TG_OPERAND_A; id <= TG_OPERAND_B; id++) {
        const element_span *elements = &tried.arrays[id]->elements;
        tried.ranges[id] = range_of_input(tried.arrays, id);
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

cli_exit types_check_codes(const file_array *array, tg_type type, const char *what)
{
    const cli_text words = cli_format("%s %s", tg_type_name(type), what);
    return array == NULL || array->elements.type->type == type
               ? CLI_SUCCESS
               : elements_check_whole(array->name, &array->elements,
                                      (value_range){type_least(type), type_most(type)},
                                      words.string);
}

void types_note_change(const file_array *array, type_choice choice)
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
            tried.ranges[id] = range_of_input(arrays, id);
        }
    }
    if (!choose_all(&tried)) {
        return refuse_with_advice(&tried);
    }
    memcpy(types, tried.types, sizeof tried.types);
    CLI_TRY(type_is_code(wishes.b) ? types_check_codes(arrays[TG_OPERAND_B], wishes.b, "values")
                                   : CLI_SUCCESS);
    CLI_TRY(types_check_codes(arrays[TG_OPERAND_A_ZEROS], types[TG_OPERAND_A].host, "zeros"));
    CLI_TRY(types_check_codes(arrays[TG_OPERAND_B_ZEROS], types[TG_OPERAND_B].host, "zeros"));
    for (tg_operand id = TG_OPERAND_A; id < TG_OPERAND_COUNT; id++) {
        if (arrays[id] != NULL && arrays[id]->block_format == NULL && holds_values(id)) {
            types_note_change(arrays[id], types[id]);
        }
    }
    return CLI_SUCCESS;
}
