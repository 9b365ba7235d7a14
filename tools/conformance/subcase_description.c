/* A subcase in words, so that one which fails can be made again. */
#include "cli/options.h"
#include "conformance/subcase.h"

/* The block is lines by depth, with 0 for all. */
static void describe_scaling(const char *input, const tg_scaling *scaling,
                             char text[DESCRIPTION_SIZE])
{
    if (scaling->scale_type != TG_TYPE_NONE || scaling->zero_type != TG_TYPE_NONE) {
        DESCRIBE_MORE(text, " %s-scales=%s:%ux%u%s", input, tg_type_name(scaling->scale_type),
                      scaling->lines, scaling->depth,
                      scaling->zero_type != TG_TYPE_NONE ? " zeros" : "");
    }
}

static void describe_layers(const tg_problem *problem, char text[DESCRIPTION_SIZE])
{
    for (uint32_t layer = 0; layer < problem->hidden_count; layer++) {
        DESCRIBE_MORE(text, "%s%u:%s", layer == 0 ? " hidden=" : ",", problem->hidden[layer].width,
                      tg_activation_name(problem->hidden[layer].activation));
    }
    if (has_hidden_layers(problem)) {
        DESCRIBE_MORE(text, " inputs=%" PRId64 " outputs=%" PRId64, problem->k, problem->n);
    }
    if (has_images(problem)) {
        const tg_convolution *its = &problem->convolution;
        DESCRIBE_MORE(
            text, " image=%ux%ux%" PRId64 " window=%ux%u stride=%ux%u padding=%ux%u dilation=%ux%u",
            its->image[0], its->image[1], channel_count(problem), its->window[0], its->window[1],
            its->stride[0], its->stride[1], its->padding[0], its->padding[1], its->dilation[0],
            its->dilation[1]);
    }
}

void problem_describe(const tg_problem *problem, char text[DESCRIPTION_SIZE])
{
    DESCRIBE_MORE(text, "%s*%s->%s %s", tg_type_name(problem->a_type),
                  tg_type_name(problem->b_type), tg_type_name(problem->d_type),
                  cli_layout_name(cli_layout_of(problem)));
    describe_layers(problem, text);
    describe_scaling("a", &problem->a_scaling, text);
    describe_scaling("b", &problem->b_scaling, text);
    if (problem->b_offset_type != TG_TYPE_NONE) {
        DESCRIBE_MORE(text, " b-offsets=%s", tg_type_name(problem->b_offset_type));
    }
    if (problem->experts_per_token > 0) {
        DESCRIBE_MORE(text, " routed expert-weights=%s", tg_type_name(problem->expert_weight_type));
    }
    DESCRIBE_MORE(text, "%s c=%s bias=%s activation=%s%s", problem->group_count ? " grouped" : "",
                  tg_type_name(problem->c_type), tg_type_name(problem->bias_type),
                  tg_activation_name(problem->activation),
                  problem->flags & TG_BATCH_INVARIANT ? " invariant" : "");
    if (problem->slope != 0) {
        DESCRIBE_MORE(text, " slope=%g", (double)problem->slope);
    }
    if (problem->pre_activation_type != TG_TYPE_NONE) {
        DESCRIBE_MORE(text, " pre-activation=%s", tg_type_name(problem->pre_activation_type));
    }
    DESCRIBE_MORE(text, "%s", problem->d_layout == TG_COLUMN_MAJOR ? " column-major-d" : "");
    if (allowed_shortcuts(problem) != 0) {
        DESCRIBE_MORE(text, " allow=%s",
                      cli_shortcut_names(allowed_shortcuts(problem), "+").string);
    }
    static const struct {
        tg_flags flag;
        const char *name;
    } flags[] = {{TG_GATED, "gated"},
                 {TG_BIAS_PER_GROUP, "bias-per-group"},
                 {TG_ROW_PER_CHOICE, "row-per-choice"},
                 {TG_BIAS_PER_ROW, "bias-per-row"},
                 {TG_ACTIVATION_GRADIENT, "activation-gradient"},
                 {TG_BIAS_GRADIENT, "bias-gradient"},
                 {TG_VARIABLE_N, "variable-n"},
                 {TG_VARIABLE_K, "variable-k"},
                 {TG_CONSTANT_WEIGHTS, "constant-weights"}};
    for (size_t i = 0; i < sizeof flags / sizeof flags[0]; i++) {
        if (problem->flags & flags[i].flag) {
            DESCRIBE_MORE(text, " %s", flags[i].name);
        }
    }
}

static void describe_groups(const product_subcase *subcase, char text[DESCRIPTION_SIZE])
{
    enum { MOST_SHOWN = 16 };
    const int64_t groups = subcase->problem.group_count;
    DESCRIBE_MORE(text, "; %" PRId64 " groups", groups);
    if (subcase->problem.experts_per_token > 0) {
        static const char *const kinds[IDS_KIND_COUNT] = {"random", "all the same", "some bad",
                                                          "all bad"};
        DESCRIBE_MORE(text, ", %" PRIu32 " for each token, ids: %s",
                      subcase->problem.experts_per_token, kinds[subcase->ids]);
    } else if (groups <= MOST_SHOWN) {
        int32_t offsets[MOST_SHOWN + 1];
        subcase_fill_offsets(subcase, offsets);
        for (int64_t i = 0; i <= groups; i++) {
            DESCRIBE_MORE(text, "%s %" PRId32, i == 0 ? " at" : ",", offsets[i]);
        }
    }
}

static void describe_place(const product_subcase *subcase, tg_operand operand,
                           char text[DESCRIPTION_SIZE])
{
    tg_dispatch dispatch = subcase->dispatch;
    const tg_matrix *matrix = dispatch_matrix(&dispatch, operand);
    if (operand != TG_OPERAND_D && operand == subcase_in_place_of_d(subcase)) {
        DESCRIBE_MORE(text, ", %s is D", operand_in_words(operand));
    } else if (subcase_operand(subcase, operand).type != TG_TYPE_NONE) {
        DESCRIBE_MORE(text, "%s %s %" PRIu64, operand == TG_OPERAND_A ? "" : ",",
                      operand_in_words(operand), subcase->offsets[operand]);
        if (matrix != NULL) {
            DESCRIBE_MORE(text, "/%" PRId64 "/%" PRId64, matrix->leading_dimension,
                          matrix->batch_stride);
        }
        if (matrix != NULL && dispatch.outer.count > 1) {
            DESCRIBE_MORE(text, "/%" PRId64, *dispatch_outer_stride(&dispatch, operand));
        }
    }
}

const char *operand_in_words(tg_operand operand)
{
    static const char *const names[] = {"A",
                                        "B",
                                        "C",
                                        "D",
                                        "the bias",
                                        "the workspace",
                                        "A's scales",
                                        "B's scales",
                                        "B's zeros",
                                        "the offsets",
                                        "A's zeros",
                                        "B's offsets",
                                        "the experts' ids",
                                        "the experts' weights",
                                        "the pre-activation",
                                        "the bias gradient"};
    _Static_assert(sizeof names / sizeof *names == TG_OPERAND_COUNT, "one for each operand");
    return names[operand];
}

void subcase_describe(const product_subcase *subcase, char text[DESCRIPTION_SIZE])
{
    static const char *const data_names[DATA_KIND_COUNT] = {
        "small integers",  "all bits",        "ties",         "non-finite",
        "subnormal",       "largest",         "tiny scales",  "huge scales",
        "every code in A", "every code in B", "random bytes", "repeating rows",
        "infinite borders"};
    const tg_dispatch *dispatch = &subcase->dispatch;
    snprintf(text, DESCRIPTION_SIZE, "%s ", subcase->kernel[0] ? subcase->kernel : "planner");
    problem_describe(&subcase->problem, text);
    DESCRIBE_MORE(text, ", %" PRId64 " of " SHAPE_FORMAT ", alpha %.9g, beta %.9g, data: %s",
                  dispatch->batch_count, dispatch->m, subcase->problem.n, subcase->problem.k,
                  (double)dispatch->alpha, (double)dispatch->beta, data_names[subcase->data]);
    if (subcase->spare_n + subcase->spare_k > 0) {
        const tg_problem planned = subcase_problem(subcase);
        DESCRIBE_MORE(text, "; planned for N %" PRId64 " and K %" PRId64, planned.n, planned.k);
    }
    if (dispatch->outer.count > 1 || dispatch->b_repeats > 1) {
        DESCRIBE_MORE(text, "; %" PRId64 " outer batches, B repeats %" PRId64 " and %" PRId64,
                      dispatch->outer.count, dispatch->b_repeats, dispatch->b_outer_repeats);
    }
    if (has_hidden_layers(&subcase->problem)) {
        DESCRIBE_MORE(text, "; layer %" PRIu32 " is dense", subcase->dense_layer);
    }
    if (subcase->problem.group_count > 0) {
        describe_groups(subcase, text);
    }
    DESCRIBE_MORE(text, "; byte offset/leading dimension/batch stride:");
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        if (operand != TG_OPERAND_D) {
            describe_place(subcase, operand, text);
        }
    }
    describe_place(subcase, TG_OPERAND_D, text);
}
