#include "conformance/model_problems.h"

#include "conformance/layer_problems.h"
#include "conformance/picks.h"

/* ---- Inputs -------------------------------------------------------------------------------- */

static uint32_t draw_depth(random_source *random)
{
    return ONE_OF(random, TG_WHOLE, 16, 16, 32, 32, 64, 128, 256, 512, 1024);
}

static uint32_t draw_lines_of_b(random_source *random)
{
    return one_in(random, 3) ? ONE_OF(random, TG_WHOLE, 16, 32, 64, 128, 256, 512, 1024) : 1;
}

/* Of scales or offsets. */
static tg_type draw_block_type(random_source *random, uint32_t lines, uint32_t depth)
{
    if (depth == TG_WHOLE || one_in(random, 3)) {
        return draw_float(random);
    }
    return lines == 1 && depth < TG_SUPERBLOCK && one_in(random, 2)
               ? TG_TYPE_S8_F16
               : ONE_OF(random, TG_TYPE_E4M3, TG_TYPE_UE4M3, TG_TYPE_E8M0);
}

static tg_scaling draw_scaling(random_source *random, uint32_t lines, uint32_t depth)
{
    return (tg_scaling){draw_block_type(random, lines, depth), TG_TYPE_NONE, lines, depth};
}

static void draw_weights(random_source *random, tg_problem *problem)
{
    problem->a_type = draw_float(random);
    problem->b_type = ONE_OF(random, TG_TYPE_S8, TG_TYPE_U8, TG_TYPE_S4, TG_TYPE_U4, TG_TYPE_S5,
                             TG_TYPE_U5, TG_TYPE_S6, TG_TYPE_U6, TG_TYPE_E2M1, TG_TYPE_IQ4,
                             TG_TYPE_NF4, TG_TYPE_E4M3, TG_TYPE_E5M2);
    problem->b_layout = TG_COLUMN_MAJOR;
    if (one_in(random, 10)) {
        return;
    }
    const uint32_t lines = draw_lines_of_b(random);
    const uint32_t depth = draw_depth(random);
    problem->b_scaling = draw_scaling(random, lines, depth);
    if (!has_weights(problem)) {
        return;
    }
    if (one_in(random, 2)) {
        problem->b_offset_type = draw_block_type(random, lines, depth);
    } else if (bits_above_nibble(problem->b_type) == 0 && !type_has_table(problem->b_type) &&
               problem->b_scaling.scale_type != TG_TYPE_S8_F16 && !one_in(random, 3)) {
        problem->b_scaling.zero_type = type_unpacked(problem->b_type);
    }
}

static void draw_scaled_bytes(random_source *random, tg_problem *problem)
{
    const bool are_integers = one_in(random, 2);
    problem->a_type = are_integers ? ONE_OF(random, TG_TYPE_S8, TG_TYPE_U8)
                                   : ONE_OF(random, TG_TYPE_E4M3, TG_TYPE_E5M2);
    problem->b_type = are_integers ? ONE_OF(random, TG_TYPE_S8, TG_TYPE_U8)
                                   : ONE_OF(random, TG_TYPE_E4M3, TG_TYPE_E5M2);
    const uint32_t depth = draw_depth(random);
    if (!one_in(random, 5)) {
        const uint32_t lines = ONE_OF(random, TG_WHOLE, 1, 1);
        problem->a_scaling = draw_scaling(random, lines, one_in(random, 4) ? TG_WHOLE : depth);
    }
    if (!one_in(random, 5)) {
        const uint32_t lines = draw_lines_of_b(random);
        problem->b_scaling = draw_scaling(random, lines, one_in(random, 4) ? TG_WHOLE : depth);
    }
}

static void draw_general_formats(random_source *random, tg_problem *problem)
{
    const tg_problem bare = *problem;
    do {
        *problem = bare;
        if (one_in(random, 6)) {
            problem->a_type = draw_float(random);
            problem->b_type = draw_float(random);
        } else {
            (one_in(random, 4) ? draw_scaled_bytes : draw_weights)(random, problem);
        }
        /* Exact sums of integers are basic whatever their blocks of lines, but no form has these.
         */
    } while (!is_in_general_formats(problem) && is_basic_scaling(&problem->b_scaling, 32));
}

static void draw_zero_points(random_source *random, tg_problem *problem)
{
    const uint32_t sides = ONE_OF(random, SIDE_A, SIDE_B, BOTH_SIDES, BOTH_SIDES);
    const bool may_have_scales = one_in(random, 2);
    for (uint32_t side = SIDE_A; side <= SIDE_B; side++) {
        tg_type *type = side == SIDE_A ? &problem->a_type : &problem->b_type;
        tg_scaling *scaling = side == SIDE_A ? &problem->a_scaling : &problem->b_scaling;
        *type = ONE_OF(random, TG_TYPE_S8, TG_TYPE_U8);
        scaling->scale_type = may_have_scales ? draw_float_or_none(random) : TG_TYPE_NONE;
        scaling->zero_type = sides & side ? type_unpacked(*type) : TG_TYPE_NONE;
        if (scaling->scale_type != TG_TYPE_NONE || scaling->zero_type != TG_TYPE_NONE) {
            scaling->lines = ONE_OF(random, TG_WHOLE, 1, 1);
        }
    }
}

/* Plain forms are drawn as often as all others together, since the most kernels take them. Most
 * pairs of their types are of integers, which are not the commonest. */
static void draw_form(random_source *random, tg_problem *problem)
{
    const case_feature feature =
        (case_feature)ONE_OF(random, FEATURE_PLAIN, FEATURE_PLAIN, FEATURE_PLAIN, FEATURE_WEIGHTS,
                             FEATURE_SCALED, FEATURE_SHORTCUTS);
    const bool takes_floats = feature == FEATURE_PLAIN && !one_in(random, 4);
    problem_form form;
    do {
        form = form_at((int)random_between(random, 0, FORM_COUNT - 1));
    } while (form.grouped || form_feature(form) != feature ||
             (takes_floats && form.input > INPUT_F32));
    *problem = form_problem(form);
}

static void draw_inputs(random_source *random, case_feature feature, tg_problem *problem)
{
    const bool is_free = feature != FEATURE_FORMATS && feature != FEATURE_ZERO_POINTS;
    if (feature == FEATURE_CONVOLUTIONS) {
        draw_convolution(random, problem);
    } else if (feature == FEATURE_FORMATS || (is_free && one_in(random, 4))) {
        draw_general_formats(random, problem);
    } else if (feature == FEATURE_ZERO_POINTS || one_in(random, 8)) {
        draw_zero_points(random, problem);
    } else {
        draw_form(random, problem);
    }
}

/* ---- The rest ------------------------------------------------------------------------------ */

static void draw_epilogue(random_source *random, tg_problem *problem)
{
    const bool may_have_c = !(problem->flags & TG_GATED) && problem->experts_per_token == 0;
    if (has_integer_total(problem) && !(problem->flags & TG_GATED) &&
        problem->expert_weight_type == TG_TYPE_NONE && one_in(random, 2)) {
        problem->d_type = TG_TYPE_S32;
        problem->c_type = may_have_c ? ONE_OF(random, TG_TYPE_NONE, TG_TYPE_S32) : TG_TYPE_NONE;
        problem->bias_type = ONE_OF(random, TG_TYPE_NONE, TG_TYPE_S32);
        problem->activation = ONE_OF(random, TG_ACTIVATION_NONE, TG_ACTIVATION_RELU);
        return;
    }
    problem->d_type = draw_float(random);
    problem->c_type = may_have_c ? draw_float_or_none(random) : TG_TYPE_NONE;
    problem->bias_type = draw_float_or_none(random);
    /* Without a curve, exact data leave only one right result. */
    problem->activation = one_in(random, 3)
                              ? TG_ACTIVATION_NONE
                              : (tg_activation)random_between(random, 0, TG_ACTIVATION_COUNT - 1);
}

tg_problem draw_model_problem(random_source *random, case_feature feature)
{
    if (feature == FEATURE_NETWORKS) {
        return draw_network(random);
    }
    if (feature == FEATURE_TRAINING && one_in(random, 4)) {
        return draw_lone_part(random);
    }
    const bool convolves = feature == FEATURE_CONVOLUTIONS;
    tg_problem problem = TG_PROBLEM_INIT;
    problem.a_layout = ONE_OF(random, TG_ROW_MAJOR, TG_ROW_MAJOR, TG_COLUMN_MAJOR);
    problem.b_layout = ONE_OF(random, TG_ROW_MAJOR, TG_COLUMN_MAJOR);
    draw_inputs(random, feature, &problem);
    problem.input_alignment = ONE_OF(random, 0, TG_FAST_ALIGNMENT, TG_FAST_ALIGNMENT);
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    if (feature == FEATURE_ROUTED ||
        (feature != FEATURE_ATTENTION && !convolves && one_in(random, 5))) {
        problem.group_count = 1;
        problem.a_layout = TG_ROW_MAJOR;
    }
    if (feature == FEATURE_ROUTED) {
        problem.experts_per_token = (uint32_t)random_between(random, 1, 4);
        problem.expert_weight_type = one_in(random, 3) ? TG_TYPE_NONE : draw_float_or_none(random);
        problem.flags |= one_in(random, 2) ? TG_ROW_PER_CHOICE : 0U;
    }
    if (feature == FEATURE_GATED || (feature == FEATURE_ROUTED && one_in(random, 3)) ||
        (convolves && one_in(random, 8))) {
        problem.flags |= TG_GATED;
    }
    if (feature == FEATURE_ATTENTION || one_in(random, 2)) {
        problem.flags |= one_in(random, 4) ? ONE_OF(random, TG_VARIABLE_N, TG_VARIABLE_K)
                                           : TG_VARIABLE_N | TG_VARIABLE_K;
    }
    problem.flags &= convolves ? ~(tg_flags)TG_VARIABLE_K : ~(tg_flags)0;
    draw_epilogue(random, &problem);
    if (problem.group_count > 0 && problem.bias_type != TG_TYPE_NONE && !one_in(random, 4)) {
        problem.flags |= TG_BIAS_PER_GROUP;
    }
    if (feature == FEATURE_TRAINING ||
        (convolves && !(problem.flags & TG_GATED) && one_in(random, 4))) {
        draw_training(random, &problem);
    }
    return problem;
}

tg_problem typical_problem(case_feature feature)
{
    tg_problem problem = TG_PROBLEM_INIT;
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.input_alignment = TG_FAST_ALIGNMENT;
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    switch (feature) {
    case FEATURE_FORMATS: /* GGUF's Q4_K. */
        problem.a_type = TG_TYPE_F32;
        problem.b_type = TG_TYPE_U4;
        problem.b_scaling = (tg_scaling){TG_TYPE_S8_F16, TG_TYPE_NONE, 1, 32};
        problem.b_offset_type = TG_TYPE_S8_F16;
        break;
    case FEATURE_ZERO_POINTS:
        problem.a_type = TG_TYPE_U8;
        problem.b_type = TG_TYPE_S8;
        problem.a_scaling = (tg_scaling){TG_TYPE_F32, TG_TYPE_U8, 1, TG_WHOLE};
        problem.b_scaling = (tg_scaling){TG_TYPE_F32, TG_TYPE_S8, 1, TG_WHOLE};
        break;
    case FEATURE_GATED: /* Q6_K. */
        problem.b_type = TG_TYPE_S6;
        problem.b_scaling = (tg_scaling){TG_TYPE_S8_F16, TG_TYPE_NONE, 1, 16};
        problem.activation = TG_ACTIVATION_SILU;
        problem.flags = TG_GATED;
        break;
    case FEATURE_ROUTED: /* MXFP4. */
        problem.b_type = TG_TYPE_E2M1;
        problem.b_scaling = (tg_scaling){TG_TYPE_E8M0, TG_TYPE_NONE, 1, 32};
        problem.bias_type = problem.expert_weight_type = TG_TYPE_F32;
        problem.activation = TG_ACTIVATION_SILU;
        problem.group_count = 1;
        problem.experts_per_token = 3;
        problem.flags = TG_GATED | TG_BIAS_PER_GROUP;
        break;
    case FEATURE_NETWORKS: /* A neural material. */
        problem.k = 32;
        for (; problem.hidden_count < 3; problem.hidden_count++) {
            problem.hidden[problem.hidden_count] = (tg_hidden_layer){64, TG_ACTIVATION_RELU};
        }
        problem.n = 4;
        problem.bias_type = TG_TYPE_F32;
        break;
    case FEATURE_CONVOLUTIONS: /* A block of a ResNet. */
        problem.convolution = (tg_convolution){{7, 7}, {3, 3}, .padding = {1, 1}};
        problem.k = 64 * window_pixels(&problem);
        problem.bias_type = TG_TYPE_F32;
        problem.activation = TG_ACTIVATION_RELU;
        break;
    case FEATURE_TRAINING: /* The error that goes back through a layer. */
        problem.d_type = problem.pre_activation_type = TG_TYPE_F16;
        problem.activation = TG_ACTIVATION_GELU;
        problem.flags = TG_ACTIVATION_GRADIENT | TG_BIAS_GRADIENT;
        break;
    default: /* Queries against a cache of keys. */
        problem.a_type = TG_TYPE_F32;
        problem.max_batch_count = 8;
        problem.flags = TG_VARIABLE_N | TG_VARIABLE_K;
        break;
    }
    return problem;
}

tg_problem problem_resized(tg_problem problem, int64_t m, int64_t n, int64_t k, int64_t batch_count)
{
    problem_set_sizes(&problem, round_up(n, problem.flags & TG_GATED ? 2 : 1), k);
    problem.min_m = problem.max_m = round_up(m, rows_of_image(&problem));
    problem.max_batch_count =
        problem.group_count > 0 || has_hidden_layers(&problem) ? 1 : batch_count;
    return problem;
}

bool has_options_of_models(const tg_problem *problem)
{
    return is_in_general_formats(problem) || has_integer_zeros(problem) ||
           problem->experts_per_token > 0 || problem->flags & TG_GATED ||
           !is_basic_scaling(&problem->b_scaling, 32) || has_hidden_layers(problem) ||
           has_images(problem) || has_training_epilogue(problem);
}
