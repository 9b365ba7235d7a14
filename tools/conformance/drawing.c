/* Draws all of a subcase but its sizes. */
#include "conformance/case_sources.h"

enum {
    VECTOR_BYTES = 16,
    MAX_OVERSPLIT_ELEMENTS = 1 << 13 /* Of a D that is split into more parts than K can fill. */
};

/* ---- Where the operands lie ---------------------------------------------------------------- */

/* At least `least`, a multiple of `unit`, and as often as not the smallest such. */
static int64_t draw_stride(random_source *random, int64_t least, int64_t unit)
{
    return round_up(least, unit) + (one_in(random, 2) ? 0 : unit * random_between(random, 1, 5));
}

/* Returns how many elements a stack of the inner axis's matrices spans. */
static int64_t draw_inner_strides(random_source *random, product_subcase *subcase,
                                  tg_operand operand, int64_t unit)
{
    tg_matrix *matrix = dispatch_matrix(&subcase->dispatch, operand);
    const operand_shape packed = subcase_operand(subcase, operand);
    const int64_t batches = subcase_matrix_count(subcase, operand);
    if (batches > 1 && one_in(random, 4)) { /* Interleaved, as attention heads are. */
        matrix->batch_stride = draw_stride(random, packed.width, unit);
        matrix->leading_dimension = draw_stride(random, batches * matrix->batch_stride, unit);
        return packed.lines * matrix->leading_dimension;
    }
    const int64_t leading = draw_stride(random, packed.width, unit);
    matrix->leading_dimension = leading == packed.line_stride && one_in(random, 2) ? 0 : leading;
    /* Sometimes a view of a matrix with more lines. */
    const int64_t lines = packed.lines + (one_in(random, 4) ? random_between(random, 1, 3) : 0);
    matrix->batch_stride = draw_stride(random, lines * leading, unit);
    if ((!operand_is_result(&subcase->problem, operand) || batches == 1) && one_in(random, 4)) {
        matrix->batch_stride = 0;
    }
    return larger(batches * matrix->batch_stride, lines * leading);
}

/* The outer axis carries on from the inner one, or leaves a gap, or lies within it, or is shared.
 */
static void draw_outer_stride(random_source *random, product_subcase *subcase, tg_operand operand,
                              int64_t unit, int64_t stack)
{
    tg_matrix *matrix = dispatch_matrix(&subcase->dispatch, operand);
    int64_t *stride = dispatch_outer_stride(&subcase->dispatch, operand);
    *stride = draw_stride(random, stack, unit);
    if (one_in(random, 4) && matrix->batch_stride > matrix->leading_dimension) {
        *stride = matrix->batch_stride;
        matrix->batch_stride *= subcase_outer_count(subcase, operand);
    } else if (!operand_is_result(&subcase->problem, operand) && one_in(random, 4)) {
        *stride = 0;
    }
}

/* Lines that overlap, or that are all the first. A promise of alignment rules the second out. */
static void draw_overlap(random_source *random, product_subcase *subcase, tg_operand operand,
                         int64_t unit)
{
    const tg_problem *problem = &subcase->problem;
    if (operand_is_result(problem, operand) || (operand == TG_OPERAND_B && has_padded_b(problem)) ||
        one_in(random, 2)) {
        return;
    }
    const operand_shape apart = subcase_operand(subcase, operand);
    const int64_t most_units = (apart.width - 1) / unit;
    tg_matrix *matrix = dispatch_matrix(&subcase->dispatch, operand);
    if (problem->input_alignment != 0) { /* Or groups would be packed, and so not aligned. */
        matrix->batch_stride = apart.batch_stride;
    }
    if ((operand > TG_OPERAND_B || problem->input_alignment == 0) && one_in(random, 2)) {
        matrix->leading_dimension = TG_REPEATED;
    } else if (most_units > 0) {
        matrix->leading_dimension =
            unit * (one_in(random, 2) ? 1 : random_between(random, 1, most_units));
    }
}

static void draw_strides(random_source *random, product_subcase *subcase, tg_operand operand,
                         int64_t unit, bool may_overlap)
{
    const int64_t stack = draw_inner_strides(random, subcase, operand, unit);
    if (subcase->dispatch.outer.count > 1) {
        draw_outer_stride(random, subcase, operand, unit, stack);
    }
    if (may_overlap) {
        draw_overlap(random, subcase, operand, unit);
    }
}

/* An operand mostly touches one end of its image, where a harness may have a guard page. */
static void draw_place(random_source *random, product_subcase *subcase, tg_operand operand,
                       bool aligned, bool may_overlap)
{
    const tg_type type = subcase_operand(subcase, operand).type;
    const int64_t bits = bits_in_stride(type == TG_TYPE_S8_F16 ? TG_TYPE_F16 : type);
    if (bits == 0) {
        return;
    }
    const int64_t alignment = aligned ? VECTOR_BYTES : bits / 8;
    if (dispatch_matrix(&subcase->dispatch, operand) != NULL) {
        draw_strides(random, subcase, operand, alignment * 8 / bits, may_overlap);
    }
    if (one_in(random, 2)) {
        subcase->offsets[operand] =
            -subcase_operand(subcase, operand).bytes % IMAGE_GRANULE & -(uint64_t)alignment;
    } else if (one_in(random, 2)) {
        subcase->offsets[operand] = (uint64_t)(alignment * random_between(random, 1, 20));
    }
}

static bool is_aligned(const product_subcase *subcase, tg_operand operand)
{
    const operand_shape shape = subcase_operand(subcase, operand);
    return subcase->offsets[operand] % VECTOR_BYTES == 0 &&
           (shape.lines <= 1 || shape.line_stride * shape.element_bytes % VECTOR_BYTES == 0) &&
           (shape.lines <= 1 || shape.line_stride > 0 || shape.length == 0) &&
           (shape.inner_batches <= 1 || shape.batches == 0 ||
            shape.batch_stride * shape.element_bytes % VECTOR_BYTES == 0);
}

/* The operands of training, and whether one of them is D. */
static void draw_training_places(random_source *random, product_subcase *subcase, bool aligned,
                                 bool may_overlap)
{
    const tg_problem *problem = &subcase->problem;
    draw_place(random, subcase, TG_OPERAND_PRE_ACTIVATION, aligned || one_in(random, 4),
               may_overlap);
    draw_place(random, subcase, TG_OPERAND_BIAS_GRADIENT, one_in(random, 2), false);
    subcase->reads_z_in_place = problem->flags & TG_ACTIVATION_GRADIENT && !subcase->in_place &&
                                problem->pre_activation_type == problem->d_type &&
                                one_in(random, 2);
    if (subcase->reads_z_in_place) {
        subcase->dispatch.pre_activation = subcase->dispatch.d;
        subcase->dispatch.outer.pre_activation_stride = subcase->dispatch.outer.d_stride;
    }
}

/* Also decides whether C is D. */
static void draw_places(random_source *random, product_subcase *subcase, bool aligned_inputs,
                        bool may_overlap)
{
    const bool weights = has_padded_b(&subcase->problem);
    const bool aligned_others = one_in(random, 2);
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        const bool aligned = operand <= TG_OPERAND_B ? aligned_inputs : aligned_others;
        if (operand_is_input(operand) && operand != TG_OPERAND_PRE_ACTIVATION) {
            draw_place(random, subcase, operand,
                       aligned || (operand == TG_OPERAND_B && weights) || one_in(random, 4),
                       may_overlap);
        }
    }
    draw_place(random, subcase, TG_OPERAND_D, aligned_others || one_in(random, 4), false);
    /* Inputs that were aligned by chance would run another case's kernel. */
    if (!aligned_inputs && is_aligned(subcase, TG_OPERAND_A) && is_aligned(subcase, TG_OPERAND_B)) {
        const tg_operand operand = weights || one_in(random, 2) ? TG_OPERAND_A : TG_OPERAND_B;
        subcase->offsets[operand] += (uint64_t)subcase_operand(subcase, operand).element_bytes;
    }
    subcase->in_place = subcase->problem.c_type == subcase->problem.d_type && one_in(random, 2);
    if (subcase->in_place) {
        subcase->dispatch.c = subcase->dispatch.d;
        subcase->dispatch.outer.c_stride = subcase->dispatch.outer.d_stride;
    }
    subcase->omit_unused = one_in(random, 2);
    if (has_training_epilogue(&subcase->problem)) {
        draw_training_places(random, subcase, aligned_others, may_overlap);
    }
}

/* ---- What the operands hold ---------------------------------------------------------------- */

static float draw_scalar(random_source *random)
{
    /* 1/32 brings an exact sum to where the activations bend. */
    static const float exact[] = {1, 1, -1, 2, -0.5F, 0.03125F, 0.03125F, 3};
    return one_in(random, 4) ? (float)random_real(random) : exact[random_between(random, 0, 7)];
}

static void draw_values(random_source *random, product_subcase *subcase)
{
    static const subcase_data kinds[] = {DATA_SMALL_INTEGERS, DATA_SMALL_INTEGERS, DATA_ALL_BITS,
                                         DATA_ALL_BITS,       DATA_TIES,           DATA_TIES,
                                         DATA_NON_FINITE,     DATA_SUBNORMAL};
    /* These take an f16 D through its ties, past its largest value, and into its subnormals. */
    static const float tie_scales[] = {1, 16, 0x1p-27F};
    const tg_problem *problem = &subcase->problem;
    tg_dispatch *dispatch = &subcase->dispatch;
    subcase->data = kinds[random_between(random, 0, 7)];
    subcase->data_seed = random_bits(random);
    if (subcase->data == DATA_SUBNORMAL && problem->a_type != TG_TYPE_F16) {
        subcase->data = DATA_SMALL_INTEGERS;
    }
    if ((has_scales(problem) || has_weights(problem)) && one_in(random, 4)) {
        subcase->data = one_in(random, 2) ? DATA_TINY_SCALES : DATA_HUGE_SCALES;
    }
    dispatch->beta = problem->c_type != TG_TYPE_NONE && !one_in(random, 4) ? 1.0F : 0.0F;
    if (problem->d_type == TG_TYPE_S32 || has_hidden_layers(problem)) {
        return;
    }
    if (subcase->data == DATA_TIES) {
        dispatch->alpha = tie_scales[random_between(random, 0, 2)];
    } else if (subcase->data == DATA_SUBNORMAL) {
        dispatch->alpha = 0x1p24F;
    } else if (subcase->data == DATA_TINY_SCALES || subcase->data == DATA_HUGE_SCALES) {
        /* Brings the result back within an f16. */
        dispatch->alpha = (float)(0x1p-8 / subcase_scale_unit(subcase, TG_OPERAND_A_SCALES) /
                                  subcase_scale_unit(subcase, TG_OPERAND_B_SCALES));
    } else {
        dispatch->alpha = one_in(random, 24) ? 0 : draw_scalar(random);
        dispatch->beta *= draw_scalar(random);
    }
}

/* ---- What each call may change ------------------------------------------------------------- */

/* 0 stands for 1, and a caller may write either. */
static int64_t draw_divisor(random_source *random, int64_t count)
{
    int64_t divisor = random_between(random, 0, count);
    divisor = divisor == count && count > 3 ? 2 : divisor;
    while (divisor > 1 && count % divisor != 0) {
        divisor--;
    }
    return divisor;
}

/* Shares the batches out between the two axes. */
static void draw_axes(random_source *random, tg_dispatch *dispatch)
{
    dispatch->outer.count = draw_divisor(random, dispatch->batch_count);
    dispatch->batch_count /= or_one(dispatch->outer.count);
    dispatch->b_repeats = draw_divisor(random, dispatch->batch_count);
    dispatch->b_outer_repeats = draw_divisor(random, dispatch->outer.count);
}

/* Enough to change the strides of scales and of high bits, and the parts of a split. */
static int64_t draw_spare(random_source *random, const tg_problem *problem, tg_flags flag)
{
    return problem->flags & flag && !one_in(random, 5) ? 2 * random_between(random, 1, 200) : 0;
}

/* ---- Subcases -------------------------------------------------------------------------------- */

product_subcase draw_subcase(const conformance_case *which, random_source *random,
                             const tg_problem *problem, int64_t m, int64_t batch_count,
                             bool aligned)
{
    product_subcase subcase = {.problem = *problem, .dispatch = TG_DISPATCH_INIT};
    subcase.whole_name = which->split != 0;
    subcase.dispatch.m = m;
    subcase.dispatch.batch_count = batch_count;
    int64_t split = which->split;
    if (split == ANY_SPLIT) {
        /* Most subcases have fewer steps of K than 19. */
        const bool is_small = m * problem->n * batch_count <= MAX_OVERSPLIT_ELEMENTS;
        split = one_in(random, 5) && is_small ? 19 : random_between(random, 2, 5);
    }
    kernel_name_with_split(which->kernel.name, split, subcase.kernel);
    const bool has_views = is_of_models(which->feature);
    if (has_views) {
        draw_axes(random, &subcase.dispatch);
    }
    subcase.spare_n = draw_spare(random, problem, TG_VARIABLE_N);
    subcase.spare_k = draw_spare(random, problem, TG_VARIABLE_K);
    draw_places(random, &subcase, aligned,
                has_views && (which->feature == FEATURE_ATTENTION || one_in(random, 4)));
    draw_values(random, &subcase);
    /* A harness has written B before it queues anything. */
    subcase.problem.flags |= subcase.data_seed % 2 ? TG_CONSTANT_WEIGHTS : 0;
    if (which->plain && subcase.data <= DATA_NON_FINITE) {
        subcase.dispatch.alpha = 1;
    }
    if (problem->group_count > 0) {
        subcase.groups = (subcase_groups)random_between(random, 0, GROUPS_KIND_COUNT - 1);
        subcase.tile_rows = which->kernel.tile[0] ? which->kernel.tile[0] : 16;
    }
    if (problem->experts_per_token > 0) {
        subcase.ids = one_in(random, 2) ? IDS_RANDOM : IDS_SOME_BAD;
    }
    return subcase;
}
