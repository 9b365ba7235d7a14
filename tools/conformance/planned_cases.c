/* Cases that leave the kernel to the planner, and run M at both ends of each interval. */
#include "conformance/case_sources.h"
#include "conformance/model_problems.h"
#include "inspect/profile.h"

static const struct planned_problem {
    problem_form form;
    int max_m, n, k;
    bool only_if_full;
} planned_problems[] = {
    /* A layer, from decoding to a prompt; then few tiles and a long K. */
    {{INPUT_F16, LAYOUT_NT, .aligned = false}, 600, 136, 200, false},
    {{INPUT_F32, LAYOUT_NN, .aligned = true}, 100, 12, 4100, false},
    {{INPUT_S8, LAYOUT_NT, .aligned = true}, 40, 300, 530, false},
    {{INPUT_BF16, LAYOUT_TN, .aligned = false}, 600, 70, 130, true},
    {{INPUT_S8_U8, LAYOUT_TT, .aligned = false}, 3000, 3, 300, true},
    {{INPUT_F16, LAYOUT_NN, .aligned = false}, 300, 520, 64, true},
    {{INPUT_U8, LAYOUT_TN, .aligned = false}, 200, 64, 2048, true},
    {{INPUT_F32, LAYOUT_NT, .aligned = false}, 2000, 1, 1000, true},

    {{INPUT_F16_U4, LAYOUT_NT, true, .depth = DEPTH_128}, 150, 136, 400, false},
    {{INPUT_BF16_S8, LAYOUT_NT, false, .depth = DEPTH_WHOLE}, 300, 70, 130, true},
    {{INPUT_F16_S4, LAYOUT_TT, false, .depth = DEPTH_32}, 40, 24, 4100, true},

    {{INPUT_E4M3, LAYOUT_NT, true, DEPTH_128, .coarse_sides = SIDE_B}, 150, 136, 400, false},
    {{INPUT_E5M2_E4M3, LAYOUT_TN, false, .depth = DEPTH_WHOLE}, 300, 70, 130, true},
    {{INPUT_S8, LAYOUT_NT, false, .depth = DEPTH_128}, 40, 24, 4100, true},

    {{INPUT_BF16, LAYOUT_NT, true, DEPTH_UNSCALED, .grouped = true}, 600, 72, 100, false},
    {{INPUT_F16_U4, LAYOUT_NT, false, DEPTH_64, .grouped = true}, 600, 70, 130, true},
    {{INPUT_E4M3, LAYOUT_NT, true, DEPTH_128, true, .coarse_sides = SIDE_B}, 300, 136, 300, false},

    {{INPUT_F32, LAYOUT_NT, .shortcut = SHORTCUT_USUAL}, 300, 136, 100, false},
    {{INPUT_E4M3, LAYOUT_NT, true, DEPTH_WHOLE, .shortcut = SHORTCUT_USUAL}, 150, 136, 400, true},
    {{INPUT_BF16_U4, LAYOUT_NT, true, DEPTH_128, .shortcut = SHORTCUT_USUAL}, 150, 136, 400, true}};

enum { PLANNED_GROUPS = 8 };

static void add_planned_row(conformance_case *added, int64_t m)
{
    for (int i = 0; i < added->planned_row_count; i++) {
        if (added->planned_rows[i] == m) {
            return;
        }
    }
    if (added->planned_row_count < MAX_PLANNED_ROWS) {
        added->planned_rows[added->planned_row_count++] = m;
    }
}

static cli_exit add_planned_case(const case_builder *builder, case_feature feature, tg_problem form,
                                 cli_shape sizes)
{
    const char *filter = builder->request->kernel;
    const bool is_grouped = form.group_count > 0;
    conformance_case added = {.feature = feature, .problem = form};
    snprintf(added.kernel.name, sizeof added.kernel.name, "%s", filter ? filter : "");
    const int64_t image = rows_of_image(&form);
    added.problem.max_m = round_up(sizes.m, image);
    problem_set_sizes(&added.problem, sizes.n, sizes.k);
    added.problem.max_batch_count =
        is_grouped || has_hidden_layers(&form) ? 1 : larger(form.max_batch_count, 2);
    added.problem.group_count = is_grouped ? PLANNED_GROUPS : 0;

    tg_problem problem = added.problem;
    problem.kernel = filter;
    json_auto_t *explanation = NULL;
    CLI_TRY(schedule_if_supported(builder->profile, &problem, &explanation));
    const int64_t choices = or_one(form.experts_per_token); /* A schedule's M counts those. */
    FOR_EACH_IN (interval, explanation, "intervals") {
        const int64_t least = round_up(member_integer(interval, "min_m"), choices * image);
        add_planned_row(&added, least / choices);
        add_planned_row(&added, member_integer(interval, "max_m") / image * image / choices);
    }
    added.subcase_count = 2 * added.planned_row_count;
    if (explanation != NULL) { /* The device, or the filter, may have no kernel for these types. */
        case_append(builder, added);
    }
    return CLI_SUCCESS;
}

cli_exit add_planned_cases(const case_builder *builder, case_feature feature)
{
    if (is_of_models(feature)) { /* Each takes several pipelines, so only one is usual. */
        return feature == FEATURE_ROUTED || builder->request->full
                   ? add_planned_case(builder, feature, typical_problem(feature),
                                      (cli_shape){40, 72, 300})
                   : CLI_SUCCESS;
    }
    for (size_t i = 0; i < sizeof planned_problems / sizeof planned_problems[0]; i++) {
        const struct planned_problem *planned = &planned_problems[i];
        if (form_feature(planned->form) == feature &&
            (builder->request->full || !planned->only_if_full)) {
            CLI_TRY(add_planned_case(builder, feature, form_problem(planned->form),
                                     (cli_shape){planned->max_m, planned->n, planned->k}));
        }
    }
    return CLI_SUCCESS;
}
