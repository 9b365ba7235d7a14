/* The values that a subcase's inputs hold. */
#include "conformance/encoding.h"
#include "conformance/number_formats.h"

#include <math.h>

/* An element of an operand, by where it lies. */
typedef struct element {
    const product_subcase *subcase;
    tg_operand operand;
    const operand_shape *shape;
    int64_t line, at;
    /* Those two, with the row of A, C or D or the column of B first. An image counts as a row. */
    int64_t outer, inner;
    double unit; /* Of scales. */
} element;

static bool is_factor(const element *it)
{
    return it->operand == TG_OPERAND_A || it->operand == TG_OPERAND_B;
}

/* Offsets are drawn as scales are. */
static bool is_scale(const element *it)
{
    return it->operand == TG_OPERAND_A_SCALES || it->operand == TG_OPERAND_B_SCALES ||
           it->operand == TG_OPERAND_B_OFFSETS;
}

static bool lies_like_d(tg_operand operand)
{
    return operand == TG_OPERAND_C || operand == TG_OPERAND_PRE_ACTIVATION;
}

/* That of a table counts as the whole number that picks from it. */
static bool is_code(tg_type type)
{
    return is_integer(type) || type_has_table(type);
}

/* ---- Values -------------------------------------------------------------------------------- */

static double integer_value(random_source *random, subcase_data data, tg_type type)
{
    const int64_t count = INT64_C(1) << tg_type_bits(type);
    const int64_t least = is_signed_integer(type) ? -count / 2 : 0;
    const int64_t most = least + count - 1;
    const bool extreme = data == DATA_TINY_SCALES || data == DATA_HUGE_SCALES;
    if (extreme && one_in(random, 2)) {
        return (double)(one_in(random, 2) ? least : most);
    }
    if (extreme || data == DATA_ALL_BITS || data == DATA_REPEATING_ROWS || lies_in_nibbles(type)) {
        return (double)random_between(random, least, most);
    }
    if (data == DATA_LARGEST) {
        return (double)(most - random_between(random, 0, 3));
    }
    const int64_t reach = data == DATA_TIES ? 40 : 4;
    return (double)random_between(random, least == 0 ? 0 : -reach, reach);
}

/* In a long sum, whose elements are near their greatest. Zero points are mostly as far from those
 * as they can be. Otherwise they are as near, and a total that is small is the difference of large
 * ones.
 */
static double farthest_zero(random_source *random, const element *it)
{
    const double least = is_signed_integer(it->shape->type) ? INT8_MIN : 0;
    const double step = (double)random_between(random, 0, 3);
    return it->line % 3 == 1 ? least + UINT8_MAX - step : least + step;
}

static bool has_f32_range(tg_type type)
{
    return type == TG_TYPE_F32 || type == TG_TYPE_BF16 || type == TG_TYPE_E8M0;
}

/* Kernels are slow where the scales take a sum out of f32's range, so only small subcases go so
 * far.
 */
static int scale_exponent(const product_subcase *subcase, bool tiny)
{
    enum { MAX_EXTREME_TERMS = 1 << 15 };
    const tg_problem *problem = &subcase->problem;
    const double terms = (double)subcase->dispatch.m * (double)problem->n * (double)problem->k *
                         (double)subcase->dispatch.batch_count;
    /* Alpha has to be able to bring the product back. */
    const bool are_two = has_f32_range(problem->a_scaling.scale_type) &&
                         has_f32_range(problem->b_scaling.scale_type);
    if (is_in_general_formats(problem)) { /* Their terms and sums have to fit an f32. */
        return (tiny ? -1 : 1) * (are_two ? 40 : 70);
    }
    if (terms > MAX_EXTREME_TERMS) {
        return tiny ? -30 : 30;
    }
    if (are_two) {
        return tiny ? -66 : 58;
    }
    return tiny ? -100 : 100;
}

double subcase_scale_unit(const product_subcase *subcase, tg_operand operand)
{
    const tg_type type = subcase_operand(subcase, operand).type;
    const bool tiny = subcase->data == DATA_TINY_SCALES;
    if (type == TG_TYPE_NONE || (!tiny && subcase->data != DATA_HUGE_SCALES)) {
        return 1;
    }
    if (type == TG_TYPE_E4M3 || type == TG_TYPE_UE4M3) {
        return tiny ? 0x1p-8 : 0x1p7;
    }
    if (type == TG_TYPE_F16 || type == TG_TYPE_S8_F16) {
        /* A prescaled weight has to fit an f16 too. */
        const bool prescales = allowed_shortcuts(&subcase->problem) & TG_ALLOW_PRESCALED_WEIGHTS;
        const double huge = prescales ? 0x1p6 : 0x1p14;
        return tiny ? 0x1p-23 : huge;
    }
    return ldexp(1, scale_exponent(subcase, tiny));
}

static double scale_value(random_source *random, const element *it)
{
    static const double exact[] = {1, -1, 2, -2, 0.5, -0.5, 3, 1.5};
    const subcase_data data = it->subcase->data;
    if (data == DATA_ALL_BITS) {
        return random_real(random);
    }
    if (data == DATA_EVERY_A || data == DATA_EVERY_B) {
        return 1;
    }
    const bool vanishes = it->shape->lines * it->shape->length > 1 && one_in(random, 32);
    return vanishes ? 0 : exact[random_between(random, 0, 7)] * it->unit;
}

static double real_value(random_source *random, const element *it)
{
    const product_subcase *subcase = it->subcase;
    switch (subcase->data) {
    case DATA_ALL_BITS: return random_real(random);
    case DATA_TIES:
        /* Addends follow alpha, so that they neither swamp the sum nor vanish beside it. */
        return (double)random_between(random, -40, 40) *
               (is_factor(it) ? 1.0 : subcase->dispatch.alpha);
    case DATA_SUBNORMAL:
        return (double)random_between(random, -4, 4) * (it->operand == TG_OPERAND_A ? 0x1p-24 : 1);
    case DATA_LARGEST:
        return (double)random_between(random, type_is_fp8(it->shape->type) ? 1 : -4, 4);
    case DATA_INFINITE_BORDERS:
        return (double)random_between(random, it->operand == TG_OPERAND_B ? 1 : -4, 4);
    case DATA_EVERY_A:
    case DATA_EVERY_B:
        /* Each value is multiplied by both signs, so that no activation hides it. */
        return it->outer % 2 ? -is_factor(it) : is_factor(it);
    default: return (double)random_between(random, -4, 4);
    }
}

/* Kernels that clamp their loads repeat a matrix's corners, and must then discard them rather than
 * multiply them by zero. So a corner is often not finite, and other elements are seldom. An
 * infinite scale has no one result, since a block may be scaled in parts. */
static double sometimes_non_finite(random_source *random, const element *it, double otherwise)
{
    static const double values[] = {NAN, INFINITY, -INFINITY};
    const operand_shape *shape = it->shape;
    const bool corner = (it->line == 0 || it->line == shape->lines - 1) &&
                        (it->at == 0 || it->at == shape->length - 1);
    const int64_t odds = corner ? 3 + 3 * is_scale(it) : shape->lines * shape->length;
    return one_in(random, odds) ? values[is_scale(it) ? 0 : random_between(random, 0, 2)]
                                : otherwise;
}

/* Both zeros, where ReLU bends; the least f16; and sizes whose powers and exponentials overflow. */
static double pre_activation_value(random_source *random, const element *it)
{
    static const double non_finite[] = {NAN, INFINITY, INFINITY};
    const double unusual[] = {0, 0, 0x1p-24, 12, 100, it->shape->type == TG_TYPE_F16 ? 6e4 : 1e30};
    const double usual = 6 * random_real(random);
    if (it->subcase->data == DATA_NON_FINITE && one_in(random, 8)) {
        return copysign(non_finite[random_between(random, 0, 2)], usual);
    }
    return one_in(random, 3) ? copysign(unusual[random_between(random, 0, 5)], usual) : usual;
}

static bool is_at_border(const element *it)
{
    const uint32_t *image = it->subcase->problem.convolution.image;
    const int64_t y = it->line / image[1] % image[0];
    const int64_t x = it->line % image[1];
    return y == 0 || y == image[0] - 1 || x == 0 || x == image[1] - 1;
}

static double draw_value(random_source *random, const element *it)
{
    const bool is_zero = it->operand == TG_OPERAND_A_ZEROS || it->operand == TG_OPERAND_B_ZEROS;
    if (is_zero && it->subcase->data == DATA_LARGEST && has_integer_zeros(&it->subcase->problem)) {
        return farthest_zero(random, it);
    }
    if (is_code(it->shape->type)) {
        return integer_value(random, it->subcase->data, it->shape->type);
    }
    if (it->operand == TG_OPERAND_PRE_ACTIVATION) {
        return pre_activation_value(random, it);
    }
    if (it->subcase->data == DATA_INFINITE_BORDERS && it->operand == TG_OPERAND_A &&
        is_at_border(it) && one_in(random, 2 * it->shape->length)) {
        return INFINITY;
    }
    const bool multiplies = is_scale(it) || it->operand == TG_OPERAND_EXPERT_WEIGHTS;
    const double value = multiplies ? scale_value(random, it) : real_value(random, it);
    return it->subcase->data == DATA_NON_FINITE ? sometimes_non_finite(random, it, value) : value;
}

/* The rest of the ROW_KINDS are ordinary. */
enum {
    ROW_OF_NEGATIVE_ZEROS,
    ROW_OF_ZEROS,
    ROW_WITH_NAN,
    ROW_WITH_INFINITIES,
    ROW_WITH_NAN_IN_C,
    ROW_WITH_BOTH
};

static double special_value(const element *it, int64_t kind, int64_t inner, double otherwise)
{
    const bool of_a = it->operand == TG_OPERAND_A;
    switch (kind) {
    case ROW_OF_NEGATIVE_ZEROS: return -0.0;
    case ROW_OF_ZEROS: return of_a || inner % 2 ? 0.0 : -0.0;
    case ROW_WITH_INFINITIES: return of_a && inner % 70 == 3 ? INFINITY : otherwise;
    case ROW_WITH_NAN: return of_a && inner == 5 ? NAN : otherwise;
    case ROW_WITH_NAN_IN_C: return of_a ? otherwise : -NAN;
    case ROW_WITH_BOTH: return of_a && inner != 5 ? otherwise : copysign(NAN, otherwise);
    default: return otherwise;
    }
}

/* Depends on the kind of the element's row, and not on which row, batch or group that is. */
static double repeating_value(const element *it)
{
    const product_subcase *subcase = it->subcase;
    const bool goes_by_a =
        it->operand == TG_OPERAND_A ||
        ((it->operand == TG_OPERAND_A_SCALES || it->operand == TG_OPERAND_A_ZEROS) &&
         subcase->problem.a_scaling.lines == 1);
    const bool goes_by_row =
        goes_by_a || lies_like_d(it->operand) || it->operand == TG_OPERAND_EXPERT_WEIGHTS;
    const int64_t token =
        it->outer / (goes_by_a ? rows_for_token(&subcase->problem, TG_OPERAND_A) : 1);
    const int64_t outer = goes_by_row ? (subcase->first_row + token) % ROW_KINDS : it->outer;
    random_source random =
        random_sequence(subcase_input_seed(subcase, it->operand), outer, it->inner);
    if (is_code(it->shape->type)) {
        const bool is_zero = it->operand == TG_OPERAND_A && outer == ROW_OF_ZEROS;
        return is_zero ? 0 : integer_value(&random, subcase->data, it->shape->type);
    }
    const double fraction = random_real(&random);
    if (is_scale(it) || it->operand == TG_OPERAND_EXPERT_WEIGHTS) {
        return fraction;
    }
    const double value = ldexp(fraction, (int)random_between(&random, -5, 2));
    if (it->operand == TG_OPERAND_BIAS) {
        return it->inner % 3 == 0 ? copysign(0, value) : value;
    }
    return goes_by_row ? special_value(it, outer, it->inner, value) : value;
}

/* Each row of A or column of B holds one code and zeros, so that a NaN hides no other value. A code
 * comes twice, at an odd and an even place. */
static unsigned char every_code(const element *it)
{
    const uint64_t place = (uint64_t)(it->outer + it->outer / 256) + it->subcase->data_seed % 256;
    return (uint64_t)it->inner == place % (uint64_t)it->subcase->problem.k
               ? (unsigned char)it->outer
               : 0;
}

/* Any bits at all, but for those that would leave nothing to judge in a column of D. */
static double value_of_any_bits(random_source *random, const element *it)
{
    const tg_type type = it->shape->type == TG_TYPE_S8_F16 ? TG_TYPE_F16 : it->shape->type;
    if (it->operand == TG_OPERAND_A) {
        const bool fills_fraction = type_is_wide_float(type) && it->outer % 2 == 1;
        const double one = fills_fraction ? 1 + random_real(random) / 2 : 1;
        return it->inner == it->outer % it->subcase->problem.k ? one : 0;
    }
    if (is_code(type)) {
        return integer_value(random, DATA_ALL_BITS, type);
    }
    for (;;) {
        const uint64_t bits = random_bits(random);
        const double value = load(type, (const unsigned char *)&bits, 0);
        if (isfinite(value) || (isnan(value) && is_scale(it))) {
            /* The sign of a ue4m3 is there to be ignored. */
            return type == TG_TYPE_UE4M3 && one_in(random, 2) ? -value : value;
        }
    }
}

static double value_of(random_source *random, const element *it)
{
    const product_subcase *subcase = it->subcase;
    if (it->operand == TG_OPERAND_EXPERT_IDS || it->operand == TG_OPERAND_EXPERT_WEIGHTS) {
        const int32_t id = subcase_expert_id(subcase, it->line * it->shape->length + it->at);
        if (it->operand == TG_OPERAND_EXPERT_IDS) {
            return id;
        }
        if (!names_an_expert(&subcase->problem, id)) {
            return NAN; /* It must be left out, and not multiplied by zero. */
        }
    }
    if (subcase->data == DATA_RANDOM_BYTES &&
        (is_factor(it) || is_scale(it) || it->operand == TG_OPERAND_B_ZEROS)) {
        return value_of_any_bits(random, it);
    }
    return subcase->data == DATA_REPEATING_ROWS ? repeating_value(it) : draw_value(random, it);
}

/* What multiplies the f16 of an s8-f16. It is the same in every batch, as repeating rows need. */
static int8_t lower_level(const element *it)
{
    const subcase_data data = it->subcase->data;
    random_source random =
        random_sequence(~subcase_input_seed(it->subcase, it->operand), it->outer, it->inner);
    return (int8_t)integer_value(&random, data == DATA_RANDOM_BYTES ? DATA_ALL_BITS : data,
                                 TG_TYPE_S8);
}

/* ---- Storing ------------------------------------------------------------------------------- */

static void store(random_source *random, const element *it, unsigned char *line)
{
    const tg_problem *problem = &it->subcase->problem;
    const tg_type type = it->shape->type;
    if (type_is_fp8(type) && is_factor(it) &&
        it->subcase->data == (it->operand == TG_OPERAND_A ? DATA_EVERY_A : DATA_EVERY_B)) {
        line[it->at] = every_code(it);
    } else if (type == TG_TYPE_S8_F16) {
        encode_in_two_levels(line, scale_depth(problem), it->at, value_of(random, it),
                             lower_level(it));
    } else {
        encode_element(type, line, it->shape->length, it->at, value_of(random, it));
    }
}

void subcase_fill(const product_subcase *subcase, tg_operand operand, void *first_element)
{
    const operand_shape shape = subcase_operand(subcase, operand);
    if (operand == TG_OPERAND_GROUP_OFFSETS && shape.bytes > 0) {
        subcase_fill_offsets(subcase, first_element);
        return;
    }
    const tg_problem *problem = &subcase->problem;
    if (has_hidden_layers(problem) && (operand == TG_OPERAND_B || operand == TG_OPERAND_BIAS)) {
        subcase_fill_layers(subcase, operand, first_element);
        return;
    }
    random_source random = {subcase_input_seed(subcase, operand)};
    const bool is_transposed = operand <= TG_OPERAND_B
                                   ? !k_is_contiguous(problem, operand == TG_OPERAND_A)
                                   : lies_like_d(operand) && problem->d_layout == TG_COLUMN_MAJOR;
    const int64_t pixels = operand == TG_OPERAND_A ? or_one(image_pixels(problem)) : 1;
    element it = {subcase, operand, &shape, .unit = 1};
    it.unit = is_scale(&it) ? subcase_scale_unit(subcase, operand) : 1;
    for (int64_t line = 0; line < shape.batches * shape.lines; line++) {
        unsigned char *start = (unsigned char *)first_element + operand_line_start(&shape, line);
        it.line = line % shape.lines;
        const int64_t row = it.line / pixels;
        const int64_t before = it.line % pixels * shape.length;
        for (it.at = 0; it.at < shape.length; it.at++) {
            it.outer = is_transposed ? it.at : row;
            it.inner = is_transposed ? row : before + it.at;
            store(&random, &it, start);
        }
    }
}
