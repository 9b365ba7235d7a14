/* Cases of batch invariance. Each subcase's rows repeat those of a small baseline product, so a
 * case only has to vary what the bits must not depend on. */
#include "conformance/case_sources.h"
#include "conformance/model_problems.h"

#include <stdlib.h>
#include <string.h>

/* The order of summation may depend on N and K, so a case keeps them. An f32 D shows that order,
 * and the others have paths of their own through the epilogue. */
static const struct invariant_problem {
    problem_form form;
    int n, k;
    tg_type d_type, c_type, bias_type;
    tg_activation activation;
    case_feature typical_of; /* If it is one of models, only the sizes count besides. */
} invariant_problems[] = {
#define ROW(input, layout, blocks, coarse, n, k, d, c, bias, activation)                           \
    {{INPUT_##input, LAYOUT_##layout, .depth = DEPTH_##blocks, .coarse_sides = (coarse)},          \
     n,                                                                                            \
     k,                                                                                            \
     TG_TYPE_##d,                                                                                  \
     TG_TYPE_##c,                                                                                  \
     TG_TYPE_##bias,                                                                               \
     TG_ACTIVATION_##activation,                                                                   \
     FEATURE_PLAIN}
    ROW(F16, NT, UNSCALED, 0, 136, 331, F32, NONE, NONE, NONE),
    ROW(BF16, NN, UNSCALED, 0, 136, 75, BF16, BF16, F32, SILU),
    ROW(F32, TN, UNSCALED, 0, 72, 75, F32, F32, F16, GELU),
    ROW(S8, NT, UNSCALED, 0, 136, 75, F32, F16, F32, GELU_TANH),
    ROW(F16_U4, NT, 64, 0, 136, 331, F32, NONE, F16, RELU),
    ROW(E4M3, NT, 128, SIDE_B, 136, 331, F32, F32, NONE, NONE),
    {.n = 40, .k = 139, .typical_of = FEATURE_ROUTED},
    /* Only in a full list. */
    {.typical_of = FEATURE_NETWORKS},
    {.n = 72, .typical_of = FEATURE_CONVOLUTIONS},
    {.n = 72, .k = 75, .typical_of = FEATURE_TRAINING},
    {.n = 136, .k = 331, .typical_of = FEATURE_FORMATS},
    {.n = 136, .k = 75, .typical_of = FEATURE_ZERO_POINTS},
    {.n = 136, .k = 331, .typical_of = FEATURE_GATED},
    {.n = 72, .k = 75, .typical_of = FEATURE_ATTENTION},
    ROW(F16, NN, UNSCALED, 0, 264, 75, F16, NONE, NONE, RELU),
    ROW(BF16, NT, UNSCALED, 0, 7, 2100, F32, NONE, NONE, NONE),
    ROW(BF16_S8, TT, WHOLE, 0, 136, 331, F32, F32, F32, NONE),
    ROW(BF16_S4, NT, 128, 0, 40, 1100, F32, NONE, NONE, NONE),
    ROW(E5M2_E4M3, TT, UNSCALED, 0, 136, 331, F32, NONE, NONE, NONE),
    ROW(U8_S8, NN, 128, 0, 136, 331, F32, BF16, BF16, SILU),
#undef ROW
    {{INPUT_F32, LAYOUT_NT, .shortcut = SHORTCUT_USUAL}, 136, 331, .d_type = TG_TYPE_F32},
};

enum {
    USUAL_PROBLEMS = 7,
    PROBLEM_COUNT = sizeof invariant_problems / sizeof invariant_problems[0]
};
enum { FORCED_SUBCASES = 4, SOME_GROUPS = 5 };

/* What the planner's subcases vary. The most rows are those for which it settles the order. */
static const struct variation {
    int m, min_m, max_m, batches, groups;
    bool aligned, may_split;
} variations[] = {{1, 1, 1, 1, 0, true, true},
                  {1, 0, TG_MAX_SIZE, 3, 0, false, true},
                  {4, 0, 16, 2, 0, true, false},
                  {33, 33, 33, 1, 0, false, true},
                  {33, 0, TG_MAX_SIZE, 1, SOME_GROUPS, true, true},
                  {70, 0, 70, 1, 2, false, false},
                  {130, 100, 5000, 1, 0, true, true},
                  {257, 257, TG_MAX_SIZE, 1, 0, false, false}};

enum { VARIATION_COUNT = sizeof variations / sizeof variations[0] };

/* ---- Cases --------------------------------------------------------------------------------- */

static tg_problem problem_of(const struct invariant_problem *row)
{
    if (row->typical_of == FEATURE_CONVOLUTIONS) { /* Each image gives one row of its own kind. */
        tg_problem problem = typical_problem(row->typical_of);
        problem.convolution = (tg_convolution){{2, 2}, {3, 3}, {2, 2}, .padding = {1, 1}};
        return problem;
    }
    if (is_of_models(row->typical_of)) {
        return typical_problem(row->typical_of);
    }
    tg_problem problem = form_problem(row->form);
    problem.d_type = row->d_type;
    problem.c_type = row->c_type;
    problem.bias_type = row->bias_type;
    problem.activation = row->activation;
    if (has_weights(&problem)) {
        problem.b_scaling.zero_type = type_unpacked(problem.b_type);
    }
    return problem;
}

static conformance_case planner_case(const case_builder *builder,
                                     const struct invariant_problem *row)
{
    const char *filter = builder->request->kernel;
    conformance_case made = {.feature = FEATURE_INVARIANCE,
                             .subcase_count = VARIATION_COUNT,
                             .problem = problem_of(row)};
    made.problem.flags |= TG_BATCH_INVARIANT;
    problem_set_sizes(&made.problem, row->n, row->k);
    made.problem.max_batch_count = 1;
    snprintf(made.baseline_kernel, sizeof made.baseline_kernel, "%s", filter ? filter : "");
    memcpy(made.kernel.name, made.baseline_kernel, sizeof made.kernel.name);
    return made;
}

/* Gives the case groups and takes away its promise of alignment, each if asked and if its kernel
 * allows. Then appends it. */
static cli_exit append_with(const case_builder *builder, conformance_case added, bool groups,
                            bool unaligned)
{
    for (int attempt = 0;; attempt++) {
        added.problem.group_count =
            added.problem.experts_per_token > 0 ||
            (groups && attempt % 2 == 0 && added.problem.a_layout == TG_ROW_MAJOR);
        added.problem.input_alignment = unaligned && attempt < 2 ? 0 : TG_FAST_ALIGNMENT;
        tg_problem problem = added.problem;
        problem.kernel = added.kernel.name[0] ? added.kernel.name : NULL;
        json_auto_t *explanation = NULL;
        CLI_TRY(schedule_if_supported(builder->profile, &problem, &explanation));
        if (explanation != NULL || attempt == 3) {
            case_append(builder, added);
            return CLI_SUCCESS;
        }
    }
}

/* Whether a kernel has its one case with this problem: it is its turn, or its last chance. */
static bool has_turn(const kernel_list admitted[PROBLEM_COUNT], int problem, int index)
{
    int chances = 1;
    for (int later = problem + 1; later < PROBLEM_COUNT; later++) {
        chances += kernel_list_index(&admitted[later], admitted[problem].kernels[index].name) >= 0;
    }
    return index % chances == 0;
}

/* Each style meets each problem. Each kernel meets them all if `full`, and otherwise just one. */
static cli_exit add_cases(const case_builder *builder, const kernel_list admitted[PROBLEM_COUNT])
{
    const case_request *request = builder->request;
    json_auto_t *names = json_object(); /* Its keys are the kernels that have a case. */
    for (int problem = 0; problem < PROBLEM_COUNT; problem++) {
        conformance_case added = planner_case(builder, &invariant_problems[problem]);
        if (admitted[problem].count > 0) {
            CLI_TRY(append_with(builder, added, true, true));
        }
        json_auto_t *styles = json_object(); /* Likewise, with this problem. */
        added.split = 1;
        added.subcase_count = FORCED_SUBCASES;
        for (int i = 0; i < admitted[problem].count; i++) {
            added.kernel = admitted[problem].kernels[i];
            const bool is_owed =
                !request->styles_only && !json_object_get(names, added.kernel.name);
            if (request->full || json_object_get(styles, added.kernel.style) == NULL ||
                (is_owed && has_turn(admitted, problem, i))) {
                const int number = builder->list->count;
                json_object_set_new(styles, added.kernel.style, json_null());
                json_object_set_new(names, added.kernel.name, json_null());
                CLI_TRY(append_with(builder, added, number % 3 == 0, number % 2 == 0));
            }
        }
    }
    return CLI_SUCCESS;
}

cli_exit add_invariance_cases(const case_builder *builder)
{
    kernel_list admitted[PROBLEM_COUNT] = {{0}};
    cli_exit status = CLI_SUCCESS;
    const int count = builder->request->full ? PROBLEM_COUNT : USUAL_PROBLEMS;
    for (int i = 0; status == CLI_SUCCESS && i < count; i++) {
        tg_problem problem = planner_case(builder, &invariant_problems[i]).problem;
        status = kernel_list_of_problem(builder->profile, &problem, builder->request->kernel,
                                        &admitted[i]);
    }
    status = status ? status : add_cases(builder, admitted);
    for (int i = 0; i < PROBLEM_COUNT; i++) {
        free(admitted[i].kernels);
    }
    return status;
}

/* ---- Subcases -------------------------------------------------------------------------------- */

/* One row, an edge, whole tiles and an edge, and anything. */
static struct variation forced_variation(const conformance_case *which, random_source *random,
                                         int index)
{
    const int tile = (int)which->kernel.tile[0];
    const int rows[FORCED_SUBCASES] = {1, tile - 1, tile + ROW_KINDS,
                                       (int)random_between(random, 1, 2 * (int64_t)ROW_KINDS)};
    const int m = (int)larger(rows[index], 1);
    const bool grouped = which->problem.group_count > 0;
    return (struct variation){m,
                              0,
                              m,
                              grouped || index == 2 ? 1 : (int)random_between(random, 1, 2),
                              grouped ? (int)random_between(random, 1, SOME_GROUPS) : 0,
                              which->problem.input_alignment != 0,
                              one_in(random, 2)};
}

product_subcase invariance_subcase(const conformance_case *which, random_source *random, int index)
{
    struct variation how =
        which->split ? forced_variation(which, random, index) : variations[index];
    tg_problem problem = which->problem;
    if (problem.experts_per_token > 0 || has_hidden_layers(&problem)) { /* Batches become groups. */
        how.groups = how.groups > 0 ? how.groups : how.batches;
        how.batches = 1;
    }
    problem.min_m = how.min_m;
    problem.max_m = how.max_m;
    problem.max_batch_count = how.batches;
    problem.group_count = problem.group_count > 0 ? how.groups : 0;
    problem.workspace_limit = how.may_split ? TG_NO_WORKSPACE_LIMIT : 0;
    const bool aligned = how.aligned || problem.input_alignment != 0;
    if (aligned && index % 4 == 0) {
        problem.input_alignment = TG_FAST_ALIGNMENT;
    }
    product_subcase subcase = draw_subcase(which, random, &problem, how.m, how.batches, aligned);
    memcpy(subcase.baseline_kernel, which->baseline_kernel, sizeof subcase.baseline_kernel);
    subcase.data = DATA_REPEATING_ROWS;
    subcase.first_row = random_between(random, 0, ROW_KINDS - 1);
    subcase.groups = index % 2 ? GROUPS_INSET : GROUPS_RANDOM;
    subcase.ids = index % 4 == 1 ? IDS_ALL_THE_SAME : IDS_RANDOM;

    /* Alpha brings the sums to where the activations bend, unless it is 1, which may have a path of
     * its own. A negative one makes negative zeros. */
    const double size = is_integer(problem.a_type) ? 0x1p-15 : 0x1p-3;
    const bool is_bare = has_hidden_layers(&problem) ||
                         (problem.activation == TG_ACTIVATION_NONE && one_in(random, 2));
    subcase.dispatch.alpha = is_bare ? 1 : (float)(random_real(random) * size);
    const bool reads_c = problem.c_type != TG_TYPE_NONE && !one_in(random, 4);
    subcase.dispatch.beta = reads_c ? (float)random_real(random) : 0;
    return subcase;
}
