#include "conformance/layer_problems.h"

#include "conformance/picks.h"

/* Of leaky ReLU: the default, an exact one, or one that is steep and negative. */
static float draw_slope(random_source *random)
{
    static const float slopes[] = {0, 0.25F, -1.5F};
    return slopes[random_between(random, 0, 2)];
}

/* ---- Networks ------------------------------------------------------------------------------ */

static uint32_t draw_width(random_source *random, bool is_round, uint32_t widest)
{
    const uint32_t width = is_round
                               ? ONE_OF(random, 16, 32, 48, 64, 64, 96, 128, 128)
                               : ONE_OF(random, 1, 3, 7, 8, 9, 17, 24, 33, 63, 65, 100, 127, 128);
    return width <= widest ? width : widest - (width % 2);
}

/* The deepest have every activation that bends. Others often have only ReLU, which leaves exact
 * data just one right result. */
tg_problem draw_network(random_source *random)
{
    tg_problem problem = TG_PROBLEM_INIT;
    problem.a_type = problem.b_type = ONE_OF(random, TG_TYPE_F16, TG_TYPE_BF16);
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.d_type = one_in(random, 2) ? TG_TYPE_F32 : draw_float(random);
    problem.bias_type = draw_float_or_none(random);
    problem.input_alignment = ONE_OF(random, 0, TG_FAST_ALIGNMENT);
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    problem.group_count = one_in(random, 2);
    if (problem.group_count > 0 && problem.bias_type != TG_TYPE_NONE && !one_in(random, 3)) {
        problem.flags = TG_BIAS_PER_GROUP;
    }
    problem.hidden_count = ONE_OF(random, 1, 1, 2, 3, 3, 4, 5, 6, 7, 7);
    const bool is_deepest = problem.hidden_count == TG_MAX_LAYERS - 1;
    const bool is_straight = !is_deepest && one_in(random, 2);
    const bool is_round = one_in(random, 3);
    const bool repeats = !is_deepest && one_in(random, 2); /* Like layers may share their code. */
    const uint32_t widest = ONE_OF(random, 16, 32, 64, TG_MAX_LAYER_WIDTH, TG_MAX_LAYER_WIDTH);
    const int64_t turn = random_between(random, 0, TG_ACTIVATION_COUNT - 2);
    problem.k = draw_width(random, is_round, one_in(random, 3) ? TG_MAX_LAYER_WIDTH : widest);
    problem.n = draw_width(random, is_round && one_in(random, 2), widest);
    problem.activation = is_straight || one_in(random, 2)
                             ? TG_ACTIVATION_NONE
                             : (tg_activation)random_between(random, 0, TG_ACTIVATION_COUNT - 1);
    bool leaks = problem.activation == TG_ACTIVATION_LEAKY_RELU;
    for (uint32_t layer = 0; layer < problem.hidden_count; layer++) {
        tg_hidden_layer *its = &problem.hidden[layer];
        its->width = draw_width(random, is_round, widest);
        its->activation =
            (tg_activation)(is_deepest ? 1 + (turn + layer) % (TG_ACTIVATION_COUNT - 1)
                                       : random_between(random, 0, TG_ACTIVATION_COUNT - 1));
        if (is_straight) {
            its->activation =
                one_in(random, 3) && layer > 0 ? TG_ACTIVATION_NONE : TG_ACTIVATION_RELU;
        }
        if (repeats && layer > 0 && layer < 4) {
            *its = problem.hidden[0];
        }
        leaks |= its->activation == TG_ACTIVATION_LEAKY_RELU;
    }
    problem.slope = leaks ? draw_slope(random) : 0;
    return problem;
}

/* ---- Convolutions -------------------------------------------------------------------------- */

enum {
    MAX_TMA_STRIDE = 8,
    MAX_TMA_REACH = 128,
    MAX_IMAGE_TERMS = 1 << 15 /* For each column of D. The reference's time goes with this. */
};

window_kind kind_of_window(const tg_problem *problem)
{
    const tg_convolution *its = &problem->convolution;
    bool overhangs = false;
    for (int axis = 0; axis < 2; axis++) {
        if (its->stride[axis] > MAX_TMA_STRIDE || window_reach(its, axis) > MAX_TMA_REACH) {
            return WINDOW_FAR;
        }
        overhangs |= its->padding[axis] > window_reach(its, axis);
    }
    if (overhangs) {
        return WINDOW_OVERHANGING;
    }
    if (rows_of_image(problem) == 1) {
        return WINDOW_ONE_PLACE;
    }
    if (window_pixels(problem) == 1) {
        return WINDOW_POINTWISE;
    }
    const bool is_uneven = its->window[0] != its->window[1] && its->window[0] > 1 &&
                           its->window[1] > 1 && its->padding[0] != its->padding[1] &&
                           or_one(its->stride[0]) != or_one(its->stride[1]) &&
                           or_one(its->dilation[0]) != or_one(its->dilation[1]);
    return is_uneven ? WINDOW_UNEVEN : WINDOW_USUAL;
}

/* The image may have pixels left over after the last window. Returns false if the padding leaves it
 * none at all. */
static bool draw_axis(random_source *random, window_kind kind, tg_convolution *its, int axis)
{
    const bool is_far = kind == WINDOW_FAR && one_in(random, 2);
    its->window[axis] = kind == WINDOW_POINTWISE ? 1 : ONE_OF(random, 1, 2, 3, 3, 4, 5, 7);
    its->stride[axis] = ONE_OF(random, 0, 1, 2, 2, 3);
    its->dilation[axis] = ONE_OF(random, 0, 1, 2, 3);
    its->padding[axis] = ONE_OF(random, 0, 1, 1, 2, 3, 5);
    if (kind == WINDOW_USUAL) {
        its->window[axis] = 3;
        its->stride[axis] = its->dilation[axis] = its->padding[axis] = 1;
    } else if (is_far && one_in(random, 2)) {
        its->stride[axis] = ONE_OF(random, MAX_TMA_STRIDE + 1, TG_MAX_WINDOW_SIDE);
        its->window[axis] = ONE_OF(random, 3, TG_MAX_WINDOW_SIDE);
    } else if (is_far) {
        its->padding[axis] = its->dilation[axis] = MAX_TMA_REACH + 2;
    }
    const int64_t stride = or_one(its->stride[axis]);
    const int64_t outputs = kind == WINDOW_ONE_PLACE ? 1 : random_between(random, 2, 12);
    const int64_t image = (outputs - 1) * stride + window_reach(its, axis) +
                          random_between(random, 0, stride - 1) - 2 * (int64_t)its->padding[axis];
    its->image[axis] = (uint32_t)larger(image, 0);
    return image > 0;
}

void draw_convolution(random_source *random, tg_problem *problem)
{
    const window_kind kind = (window_kind)random_between(random, 0, WINDOW_KIND_COUNT - 1);
    const int64_t channels = ONE_OF(random, 1, 3, 8, 17, 64, 64, 96);
    problem->a_type = problem->b_type = draw_float(random);
    problem->a_layout = TG_ROW_MAJOR;
    problem->flags = one_in(random, 5) ? TG_ALLOW_TF32 | TG_ALLOW_F16_SUMS : 0U;
    problem->flags = allowed_shortcuts(problem);
    bool fits = false;
    while (!fits) {
        fits = draw_axis(random, kind, &problem->convolution, 0) &&
               draw_axis(random, kind, &problem->convolution, 1);
        problem->k = channels * window_pixels(problem);
        fits = fits && kind_of_window(problem) == kind &&
               rows_of_image(problem) * problem->k <= MAX_IMAGE_TERMS &&
               image_pixels(problem) * channels <= MAX_IMAGE_TERMS;
    }
}

/* ---- Training ------------------------------------------------------------------------------ */

void draw_training(random_source *random, tg_problem *problem)
{
    const bool is_float = problem->d_type != TG_TYPE_S32;
    do {
        if (is_float && !one_in(random, 5)) {
            problem->pre_activation_type = one_in(random, 2) ? problem->d_type : draw_float(random);
            problem->flags |= one_in(random, 3) ? 0U : TG_ACTIVATION_GRADIENT;
            problem->activation = (tg_activation)random_between(random, 0, TG_ACTIVATION_COUNT - 1);
        }
        if (is_float && problem->group_count == 0 && one_in(random, 3)) {
            problem->flags |= TG_BIAS_GRADIENT;
        }
        if (problem->bias_type != TG_TYPE_NONE && one_in(random, 2)) {
            problem->flags = (problem->flags & ~(tg_flags)TG_BIAS_PER_GROUP) | TG_BIAS_PER_ROW;
        }
        problem->d_layout = ONE_OF(random, TG_ROW_MAJOR, TG_COLUMN_MAJOR);
    } while (!has_training_epilogue(problem));
    if (problem->activation == TG_ACTIVATION_LEAKY_RELU) {
        problem->slope = draw_slope(random);
    }
}

static tg_problem with_lone_part(tg_problem problem, lone_part part)
{
    problem.pre_activation_type =
        part == LONE_KEPT || part == LONE_GRADIENT ? problem.d_type : TG_TYPE_NONE;
    problem.activation = part == LONE_GRADIENT ? TG_ACTIVATION_RELU : TG_ACTIVATION_NONE;
    problem.bias_type = part == LONE_ROW_BIAS ? problem.d_type : TG_TYPE_NONE;
    problem.d_layout = part == LONE_TRANSPOSE ? TG_COLUMN_MAJOR : TG_ROW_MAJOR;
    static const tg_flags flags[LONE_PART_COUNT] = {[LONE_GRADIENT] = TG_ACTIVATION_GRADIENT,
                                                    [LONE_SUMS] = TG_BIAS_GRADIENT,
                                                    [LONE_ROW_BIAS] = TG_BIAS_PER_ROW};
    problem.flags = flags[part];
    return problem;
}

tg_problem draw_lone_part(random_source *random)
{
    tg_problem problem = TG_PROBLEM_INIT;
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.input_alignment = TG_FAST_ALIGNMENT;
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    problem.d_type = ONE_OF(random, TG_TYPE_F16, TG_TYPE_F32, TG_TYPE_F32);
    return with_lone_part(problem, (lone_part)random_between(random, 1, LONE_PART_COUNT - 1));
}

lone_part lone_part_of(const tg_problem *problem)
{
    const bool is_bare = problem->a_type == TG_TYPE_F16 && problem->b_type == TG_TYPE_F16 &&
                         problem->c_type == TG_TYPE_NONE && problem->input_alignment != 0;
    for (lone_part part = LONE_KEPT; is_bare && part < LONE_PART_COUNT; part++) {
        const tg_problem lone = with_lone_part(*problem, part);
        if (lone.pre_activation_type == problem->pre_activation_type &&
            lone.activation == problem->activation && lone.bias_type == problem->bias_type &&
            lone.d_layout == problem->d_layout && lone.flags == problem->flags) {
            return part;
        }
    }
    return NO_LONE_PART;
}
