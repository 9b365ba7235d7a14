/* Few cases that between them pair a feature's kernels with its options. */
#include "cli/host.h"
#include "conformance/case_sources.h"
#include "conformance/pairwise.h"

#include <string.h>

/* ---- The options --------------------------------------------------------------------------- */

enum {
    FACTOR_KERNEL,
    FACTOR_MODULE, /* The value of these three is the first kernel that has it. */
    FACTOR_STYLE,
    FACTOR_FAMILY,
    FACTOR_INPUT,
    FACTOR_KIND,   /* The input's feature; f32 and integers count apart from other plain ones. */
    FACTOR_WIDTHS, /* Of A and B together, in nibbles. Each shortcut's main loop has its own. */
    FACTOR_SHORTCUT,
    FACTOR_GROUPED,
    FACTOR_LAYOUT,
    FACTOR_ALIGNED,
    FACTOR_DEPTH,
    FACTOR_SPLIT,
    FACTOR_A_LINES, /* These two take a block_lines. */
    FACTOR_B_LINES,
    FACTOR_DEEP_SIDES, /* The sides whose blocks have the depth. */
    FACTOR_ZEROS,
    FACTOR_BARE,     /* There is no epilogue. */
    FACTOR_IN_PLACE, /* C has the type of D. */
    FACTOR_ACTIVATION,
    FACTOR_A, /* The rest take a tg_type. */
    FACTOR_B,
    FACTOR_A_SCALES,
    FACTOR_B_SCALES,
    FACTOR_D,
    FACTOR_C,
    FACTOR_BIAS,
    FACTOR_COUNT
};

#define ONLY(name) (1U << FACTOR_##name)

enum { KIND_F32 = FORM_FEATURE_COUNT, KIND_INTEGERS, KIND_COUNT };
typedef enum block_lines { LINES_UNSCALED, LINES_WHOLE, LINES_1, LINES_128 } block_lines;

enum { SMALL_VALUES = 32 }; /* More than any factor has, but for the first four. */
_Static_assert(TG_ACTIVATION_COUNT <= (unsigned)SMALL_VALUES, "each activation is a value");

static const int reals[] = {TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_F32, TG_TYPE_NONE};

typedef struct kernel_options {
    int module, style, family; /* Its values of those factors. */
    int form_count;
    uint16_t forms[FORM_COUNT];
} kernel_options;

typedef struct option_space {
    const case_builder *builder;
    case_feature feature;
    kernel_list kernels;
    kernel_options *options; /* For each kernel. */
    int64_t asked_split;     /* By the filter, or 0. */
} option_space;

static int pick(random_source *random, int count)
{
    return (int)random_between(random, 0, count - 1);
}

static void draw_epilogue(random_source *random, bool integers, int *values)
{
    if (integers && pick(random, 3) == 0) {
        values[FACTOR_D] = TG_TYPE_S32;
        values[FACTOR_C] = pick(random, 2) ? TG_TYPE_S32 : TG_TYPE_NONE;
        values[FACTOR_BIAS] = pick(random, 2) ? TG_TYPE_S32 : TG_TYPE_NONE;
        values[FACTOR_ACTIVATION] = pick(random, TG_ACTIVATION_RELU + 1);
    } else {
        values[FACTOR_D] = reals[pick(random, 3)];
        values[FACTOR_C] = reals[pick(random, 4)];
        values[FACTOR_BIAS] = reals[pick(random, 4)];
        values[FACTOR_ACTIVATION] = pick(random, TG_ACTIVATION_COUNT);
    }
}

static void make_bare(int *values)
{
    values[FACTOR_BARE] = true;
    values[FACTOR_C] = values[FACTOR_BIAS] = TG_TYPE_NONE;
    values[FACTOR_ACTIVATION] = TG_ACTIVATION_NONE;
}

static void draw_scales(random_source *random, problem_form form, bool weights, int *values)
{
    int scaled = 0;
    int coarse = 0;
    do {
        const int a = values[FACTOR_A_LINES] = weights ? LINES_UNSCALED : pick(random, LINES_1 + 1);
        const int b = values[FACTOR_B_LINES] = pick(random, LINES_128 + 1);
        scaled = (a != LINES_UNSCALED ? SIDE_A : 0) | (b != LINES_UNSCALED ? SIDE_B : 0);
        coarse = (a != LINES_1 ? SIDE_A : 0) | (b != LINES_1 ? SIDE_B : 0);
    } while (scaled == 0 || (!weights && form.depth == DEPTH_128 && coarse != form.coarse_sides));
    if (values[FACTOR_DEPTH] != DEPTH_WHOLE) {
        values[FACTOR_DEEP_SIDES] = scaled == BOTH_SIDES ? 1 + pick(random, BOTH_SIDES) : scaled;
    }
    values[FACTOR_A_SCALES] = scaled & SIDE_A ? reals[pick(random, 3)] : TG_TYPE_NONE;
    values[FACTOR_B_SCALES] = scaled & SIDE_B ? reals[pick(random, 3)] : TG_TYPE_NONE;
    if (weights && form.shortcut != SHORTCUT_NONE) {
        values[FACTOR_B_SCALES] = values[FACTOR_A];
    }
    values[FACTOR_ZEROS] = weights && pick(random, 2);
}

static int kind_of(problem_form form, const tg_problem *problem)
{
    form.grouped = false;
    form.shortcut = SHORTCUT_NONE;
    if (has_integer_total(problem)) {
        return KIND_INTEGERS;
    }
    return problem->a_type == TG_TYPE_F32 ? KIND_F32 : (int)form_feature(form);
}

static pairwise_row draw_options(const void *context, random_source *random)
{
    const option_space *space = context;
    const int index = pick(random, space->kernels.count);
    const kernel_options *options = &space->options[index];
    const problem_form form = form_at(options->forms[pick(random, options->form_count)]);
    const tg_problem problem = form_problem(form);
    pairwise_row row = {
        {[FACTOR_KERNEL] = index,
         [FACTOR_MODULE] = options->module,
         [FACTOR_STYLE] = options->style,
         [FACTOR_FAMILY] = options->family,
         [FACTOR_INPUT] = form.input,
         [FACTOR_KIND] = kind_of(form, &problem),
         [FACTOR_WIDTHS] = (int)(tg_type_bits(problem.a_type) + tg_type_bits(problem.b_type)) / 4,
         [FACTOR_SHORTCUT] = form.shortcut,
         [FACTOR_GROUPED] = form.grouped,
         [FACTOR_LAYOUT] = form.layout,
         [FACTOR_ALIGNED] = form.aligned,
         [FACTOR_DEPTH] = form.depth,
         [FACTOR_A] = (int)problem.a_type,
         [FACTOR_B] = (int)problem.b_type}};
    /* A split costs a second pipeline, so it is drawn less often. */
    row.values[FACTOR_SPLIT] = space->kernels.kernels[index].splits && !form.grouped &&
                               space->asked_split == 0 && pick(random, 4) == 0;
    draw_epilogue(random, has_integer_total(&problem), row.values);
    if (form.depth != DEPTH_UNSCALED) {
        draw_scales(random, form, has_weights(&problem), row.values);
    }
    if (space->feature != FEATURE_PLAIN && pick(random, 5) == 0) {
        make_bare(row.values);
    }
    row.values[FACTOR_IN_PLACE] = row.values[FACTOR_C] == row.values[FACTOR_D];
    return row;
}

/* Plain products pair all their options with each style. The other features run the same tiles and
 * epilogues behind other loaders, so unless `full` they pair their options with each family, and
 * with each other only where they meet in a loader. */
static void choose_pairs(pairwise_space *pairs, case_feature feature, bool full, bool is_cuda)
{
    const uint32_t loading = ONLY(LAYOUT) | ONLY(ALIGNED) | ONLY(SPLIT);
    const uint32_t epilogue = ONLY(D) | ONLY(C) | ONLY(BIAS) | ONLY(ACTIVATION);
    const uint32_t scaling = ONLY(DEPTH) | ONLY(A_LINES) | ONLY(B_LINES) | ONLY(DEEP_SIDES) |
                             ONLY(ZEROS) | ONLY(A_SCALES) | ONLY(B_SCALES);
    if (feature == FEATURE_PLAIN) {
        const uint32_t all = ONLY(STYLE) | ONLY(INPUT) | loading | epilogue;
        pairwise_pair(pairs, all, all);
        pairwise_pair(pairs, ONLY(MODULE), full ? all : ONLY(MODULE));
        pairwise_pair(pairs, ONLY(KERNEL), full ? ONLY(KERNEL) : 0);
        return;
    }
    const uint32_t types = feature == FEATURE_GROUPS ? ONLY(KIND) : ONLY(A) | ONLY(B);
    const uint32_t all = types | loading | scaling | epilogue | ONLY(BARE);
    if (feature == FEATURE_SHORTCUTS) { /* Their epilogues have met their options elsewhere. */
        const uint32_t own = loading | ONLY(GROUPED) | ONLY(DEPTH) | ONLY(ZEROS) | ONLY(INPUT);
        /* Vulkan's tiles are all made from one module. */
        pairwise_pair(pairs, is_cuda || full ? ONLY(MODULE) : ONLY(STYLE),
                      ONLY(SHORTCUT) | ONLY(WIDTHS) | (full ? loading : 0));
        pairwise_pair(pairs, ONLY(SHORTCUT), ONLY(WIDTHS) | ONLY(SPLIT));
        pairwise_pair(pairs, ONLY(FAMILY) | ONLY(WIDTHS), own | (full ? all : 0));
        pairwise_pair(pairs, ONLY(LAYOUT), ONLY(ALIGNED));
        return;
    }
    if (full) {
        pairwise_pair(pairs, all | ONLY(STYLE), all);
        pairwise_pair(pairs, ONLY(INPUT), ONLY(FAMILY));
        pairwise_pair(pairs, ONLY(MODULE), feature == FEATURE_GROUPS ? ONLY(MODULE) : types);
        return;
    }
    pairwise_pair(pairs, ONLY(STYLE), ONLY(STYLE));
    pairwise_pair(pairs, ONLY(ACTIVATION), ONLY(ACTIVATION));
    if (feature == FEATURE_GROUPS) { /* The loaders have met their options without groups. */
        pairwise_pair(pairs, ONLY(FAMILY), types | loading | ONLY(IN_PLACE) | ONLY(D) | ONLY(BARE));
        pairwise_pair(pairs, types, loading);
        pairwise_pair(pairs, ONLY(FAMILY),
                      ONLY(A_LINES) | ONLY(B_LINES) | ONLY(DEEP_SIDES) | ONLY(ZEROS));
        return;
    }
    pairwise_pair(pairs, ONLY(FAMILY), all & ~ONLY(ACTIVATION));
    pairwise_pair(pairs, types, types | ONLY(ALIGNED) | ONLY(ZEROS));
    pairwise_pair(pairs, ONLY(DEPTH), ONLY(SPLIT) | ONLY(ZEROS) | ONLY(A_LINES) | ONLY(B_LINES));
    pairwise_pair(pairs, ONLY(A_LINES), ONLY(B_LINES));
}

/* ---- Cases --------------------------------------------------------------------------------- */

static tg_scaling scaling_of(int type, int lines, bool is_deep, int64_t depth)
{
    static const uint32_t sides[] = {[LINES_WHOLE] = TG_WHOLE, [LINES_1] = 1, [LINES_128] = 128};
    return (tg_scaling){(tg_type)type, TG_TYPE_NONE, sides[lines],
                        is_deep ? (uint32_t)depth : TG_WHOLE};
}

static void add_case(const option_space *space, const int *values)
{
    const problem_form form = {values[FACTOR_INPUT],
                               values[FACTOR_LAYOUT],
                               values[FACTOR_ALIGNED],
                               values[FACTOR_DEPTH],
                               .grouped = values[FACTOR_GROUPED],
                               .shortcut = values[FACTOR_SHORTCUT]};
    conformance_case added = {.feature = space->feature,
                              .problem = form_problem(form),
                              .kernel = space->kernels.kernels[values[FACTOR_KERNEL]],
                              .split =
                                  values[FACTOR_SPLIT] ? ANY_SPLIT : larger(space->asked_split, 1),
                              .plain = values[FACTOR_BARE]};
    tg_problem *problem = &added.problem;
    const int64_t depth = scale_depth(problem);
    const int deep = values[FACTOR_DEEP_SIDES];
    problem->a_scaling =
        scaling_of(values[FACTOR_A_SCALES], values[FACTOR_A_LINES], deep & SIDE_A, depth);
    problem->b_scaling =
        scaling_of(values[FACTOR_B_SCALES], values[FACTOR_B_LINES], deep & SIDE_B, depth);
    if (values[FACTOR_ZEROS]) {
        problem->b_scaling.zero_type = type_unpacked(problem->b_type);
    }
    problem->d_type = (tg_type)values[FACTOR_D];
    problem->c_type = (tg_type)values[FACTOR_C];
    problem->bias_type = (tg_type)values[FACTOR_BIAS];
    problem->activation = (tg_activation)values[FACTOR_ACTIVATION];
    case_append(space->builder, added);
}

/* Whether two cases have the same way of summing and of storing the sum. */
static bool sum_alike(const conformance_case *a, const conformance_case *b)
{
    if (a->feature == FEATURE_WEIGHTS || a->feature == FEATURE_GROUPS) {
        return same_family(&a->kernel, &b->kernel);
    }
    return strcmp(a->kernel.style, b->kernel.style) == 0 && a->problem.flags == b->problem.flags &&
           a->problem.group_count == b->problem.group_count &&
           is_integer(a->problem.a_type) == is_integer(b->problem.a_type) &&
           scale_depth(&a->problem) == scale_depth(&b->problem) &&
           (a->problem.d_type == TG_TYPE_S32) == (b->problem.d_type == TG_TYPE_S32);
}

static int64_t tile_area(const conformance_case *which)
{
    return which->kernel.tile[0] * which->kernel.tile[1];
}

/* A long sum is slow, so of the cases that sum alike only the first with the least tile runs one.
 */
static void choose_long_sums(conformance_case *first, const conformance_case *end)
{
    for (conformance_case *which = first; which < end; which++) {
        which->long_sum = true;
        for (const conformance_case *other = first; other < end; other++) {
            const bool is_better = tile_area(other) < tile_area(which) ||
                                   (tile_area(other) == tile_area(which) && other < which);
            which->long_sum = which->long_sum && !(is_better && sum_alike(which, other));
        }
    }
}

/* The commonest product has no epilogue at all, and may have code of its own. Pairs of options do
 * not make sure of it, so each style gets such a case for each floating-point D. */
static void add_bare_cases(const option_space *space)
{
    enum { RESULT_TYPES = 3, MOST_DRAWS = 1 << 14 };
    random_source random = {1};
    for (int style = 0; style < space->kernels.count; style++) {
        int found = 0;
        for (int draw = 0;
             space->options[style].style == style && found < RESULT_TYPES && draw < MOST_DRAWS;
             draw++) {
            pairwise_row row = draw_options(space, &random);
            int *values = row.values;
            if (values[FACTOR_STYLE] == style && values[FACTOR_ALIGNED] &&
                values[FACTOR_KIND] != KIND_INTEGERS) {
                make_bare(values);
                values[FACTOR_D] = reals[found++];
                values[FACTOR_SPLIT] = 0;
                add_case(space, values);
            }
        }
    }
}

static void add_paired_cases(const option_space *space)
{
    pairwise_space pairs = {.factor_count = FACTOR_COUNT, .draw = draw_options, .context = space};
    for (int factor = 0; factor < FACTOR_COUNT; factor++) {
        pairs.value_counts[factor] = factor <= FACTOR_FAMILY ? space->kernels.count : SMALL_VALUES;
    }
    choose_pairs(&pairs, space->feature, space->builder->request->full,
                 space->builder->architecture != 0);
    case_list *list = space->builder->list;
    const int first = list->count;
    int count = 0;
    pairwise_row *rows = pairwise_cover(&pairs, &count);
    for (int i = 0; i < count; i++) {
        add_case(space, rows[i].values);
    }
    free(rows);
    choose_long_sums(list->cases + first, list->cases + list->count);
}

static void find_options(const found_kernel *kernels, int index, kernel_options *options)
{
    while (strcmp(kernels[options->module].module, kernels[index].module) != 0) {
        options->module++;
    }
    while (strcmp(kernels[options->style].style, kernels[index].style) != 0) {
        options->style++;
    }
    while (!same_family(&kernels[options->family], &kernels[index])) {
        options->family++;
    }
    for (int form = 0; form < FORM_COUNT; form++) {
        if (kernels[index].takes[form]) {
            options->forms[options->form_count++] = (uint16_t)form;
        }
    }
}

cli_exit add_forced_cases(const case_builder *builder, case_feature feature)
{
    const char *filter = builder->request->kernel;
    const bool every_kernel = feature == FEATURE_PLAIN || builder->request->full || filter != NULL;
    option_space space = {builder, feature, .asked_split = kernel_name_split(filter)};
    const cli_exit status =
        kernel_list_of_feature(builder->profile, filter, feature, every_kernel, &space.kernels);
    if (status == CLI_SUCCESS && space.kernels.count > 0) {
        space.options = host_allocate((size_t)space.kernels.count, sizeof *space.options);
        for (int i = 0; i < space.kernels.count; i++) {
            find_options(space.kernels.kernels, i, &space.options[i]);
        }
        add_paired_cases(&space);
        if (feature == FEATURE_PLAIN) {
            add_bare_cases(&space);
        }
    }
    free(space.options);
    free(space.kernels.kernels);
    return status;
}
