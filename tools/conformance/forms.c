#include "conformance/forms.h"

#include "conformance/storage.h"

#define INPUT_TYPES(name, a, b) {TG_TYPE_##a, TG_TYPE_##b},
static const tg_type inputs[INPUT_COUNT][2] = {FORM_INPUTS(INPUT_TYPES)};

static const tg_flags shortcut_flags[SHORTCUT_COUNT] = {
    [SHORTCUT_USUAL] = TG_ALLOW_TF32 | TG_ALLOW_UNPROMOTED_FP8 | TG_ALLOW_PRESCALED_WEIGHTS,
    [SHORTCUT_F16_SUMS] = TG_ALLOW_F16_SUMS,
    [SHORTCUT_QUANTISED_A] = TG_ALLOW_QUANTISED_A};

const char *feature_name(case_feature feature)
{
    static const char *const names[FEATURE_COUNT] = {
        "plain",        "weights",     "scaled", "groups",     "shortcuts", "invariance",
        "formats",      "zero-points", "gated",  "routed",     "attention", "networks",
        "convolutions", "training",    "tuned",  "assumptions"};
    return names[feature];
}

problem_form form_at(int index)
{
    problem_form form = {.aligned = index % 2 == 1};
    index /= 2;
    form.layout = index % LAYOUT_COUNT;
    index /= LAYOUT_COUNT;
    form.input = index % INPUT_COUNT;
    index /= INPUT_COUNT;
    form.depth = index % DEPTH_COUNT;
    index /= DEPTH_COUNT;
    form.grouped = index % 2 == 1;
    index /= 2;
    form.coarse_sides = index % (BOTH_SIDES + 1);
    form.shortcut = index / (BOTH_SIDES + 1);
    return form;
}

static case_feature feature_without_groups(problem_form form, const tg_problem *problem)
{
    if (form.coarse_sides != 0 && (form.depth != DEPTH_128 || has_weights(problem))) {
        return FEATURE_COUNT;
    }
    if (has_weights(problem)) {
        return problem->b_layout == TG_COLUMN_MAJOR ? FEATURE_WEIGHTS : FEATURE_COUNT;
    }
    if (form.depth == DEPTH_UNSCALED) {
        return type_is_fp8(problem->a_type) ? FEATURE_SCALED : FEATURE_PLAIN;
    }
    return tg_type_bits(problem->a_type) == 8 &&
                   (form.depth == DEPTH_WHOLE || form.depth == DEPTH_128)
               ? FEATURE_SCALED
               : FEATURE_COUNT;
}

case_feature form_feature(problem_form form)
{
    const tg_problem problem = form_problem(form);
    const case_feature feature = feature_without_groups(form, &problem);
    if (feature == FEATURE_COUNT || (form.grouped && problem.a_layout != TG_ROW_MAJOR)) {
        return FEATURE_COUNT;
    }
    if (form.shortcut != SHORTCUT_NONE) {
        return problem.flags & shortcut_flags[form.shortcut] ? FEATURE_SHORTCUTS : FEATURE_COUNT;
    }
    return form.grouped ? FEATURE_GROUPS : feature;
}

tg_problem form_problem(problem_form form)
{
    static const uint32_t depths[DEPTH_COUNT] = {
        [DEPTH_WHOLE] = TG_WHOLE, [DEPTH_32] = 32, [DEPTH_64] = 64, [DEPTH_128] = 128};
    tg_problem problem = TG_PROBLEM_INIT;
    problem.a_type = inputs[form.input][0];
    problem.b_type = inputs[form.input][1];
    if (form.depth != DEPTH_UNSCALED) {
        problem.b_scaling = (tg_scaling){TG_TYPE_F32, TG_TYPE_NONE, 1, depths[form.depth]};
        problem.a_scaling = has_weights(&problem) ? problem.a_scaling : problem.b_scaling;
    }
    if (form.coarse_sides & SIDE_A) {
        problem.a_scaling.lines = TG_WHOLE;
    }
    if (form.coarse_sides & SIDE_B) {
        problem.b_scaling.lines = 128;
    }
    if (form.shortcut != SHORTCUT_NONE && has_weights(&problem) && has_scales(&problem)) {
        problem.b_scaling.scale_type = problem.a_type;
    }
    problem.flags = shortcut_flags[form.shortcut] |
                    (form.shortcut == SHORTCUT_F16_SUMS ? TG_ALLOW_PRESCALED_WEIGHTS : 0U);
    problem.flags = allowed_shortcuts(&problem);
    problem.d_type = has_integer_total(&problem) ? TG_TYPE_S32 : TG_TYPE_F32;
    problem.a_layout = (tg_layout)form.layout / 2;
    problem.b_layout = (tg_layout)form.layout % 2;
    problem.input_alignment = form.aligned ? 16 : 0;
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    problem.group_count = form.grouped;
    return problem;
}
