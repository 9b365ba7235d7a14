/* Draws a case's trials: sizes, groups, scalars and the kind of data. */
#include "conformance/cases.h"
#include "conformance/drawing.h"
#include "conformance/products.h"

#include <stdio.h>

enum {
    MAX_OVERSPLIT_ELEMENTS = 1 << 13, /* Of a D that is split into more parts than K can fill. */
    LONG_SUM = 150000,                /* Of terms of at least 124 * 124, this passes 2^31. */
    /* No integers wrap in this. Of fp8 terms from 1 to 16, it is far more than Hopper's wgmma can
     * sum without promotion. */
    LONG_SCALED_SUM = 30000,
    MAX_CARRYING_TILE = 64 * 128, /* A larger one may decline a K that could wrap. */
    MAX_TERMS = 1 << 21, /* In a trial of random size; the reference's time goes with this. */
    MANY_GROUPS = 300,
    EVERY_CODE_TWICE = 512
};

/* ---- What the operands hold ---------------------------------------------------------------- */

static float draw_scalar(random_source *random)
{
    /* 1/32 brings an exact sum to where the activations bend. */
    static const float exact[] = {1, 1, -1, 2, -0.5F, 0.03125F, 0.03125F, 3};
    return one_in(random, 4) ? (float)random_real(random) : exact[random_between(random, 0, 7)];
}

static void draw_values(random_source *random, product_trial *trial)
{
    static const trial_data kinds[] = {DATA_SMALL_INTEGERS, DATA_SMALL_INTEGERS, DATA_ALL_BITS,
                                       DATA_ALL_BITS,       DATA_TIES,           DATA_TIES,
                                       DATA_NON_FINITE,     DATA_SUBNORMAL};
    /* These take an f16 D through its ties, past its largest value, and into its subnormals. */
    static const float tie_scales[] = {1, 16, 0x1p-27F};
    const tg_problem *problem = &trial->problem;
    tg_dispatch *dispatch = &trial->dispatch;
    trial->data = kinds[random_between(random, 0, 7)];
    trial->data_seed = random_bits(random);
    if (trial->data == DATA_SUBNORMAL && problem->a_type != TG_TYPE_F16) {
        trial->data = DATA_SMALL_INTEGERS;
    }
    if ((has_scales(problem) || has_weights(problem)) && one_in(random, 4)) {
        trial->data = one_in(random, 2) ? DATA_TINY_SCALES : DATA_HUGE_SCALES;
    }
    dispatch->beta = problem->c_type != TG_TYPE_NONE && !one_in(random, 4) ? 1.0F : 0.0F;
    if (problem->d_type == TG_TYPE_S32) {
        return;
    }
    if (trial->data == DATA_TIES) {
        dispatch->alpha = tie_scales[random_between(random, 0, 2)];
    } else if (trial->data == DATA_SUBNORMAL) {
        dispatch->alpha = 0x1p24F;
    } else if (trial->data == DATA_TINY_SCALES || trial->data == DATA_HUGE_SCALES) {
        /* Brings the result back within an f16. */
        dispatch->alpha = (float)(0x1p-8 / trial_scale_unit(trial, ROLE_A_SCALES) /
                                  trial_scale_unit(trial, ROLE_B_SCALES));
    } else {
        dispatch->alpha = one_in(random, 24) ? 0 : draw_scalar(random);
        dispatch->beta *= draw_scalar(random);
    }
}

/* ---- Trials -------------------------------------------------------------------------------- */

product_trial draw_trial(const conformance_case *which, random_source *random,
                         const tg_problem *problem, int64_t m, int64_t batch_count, bool aligned)
{
    product_trial trial = {.problem = *problem, .dispatch = TG_DISPATCH_INIT};
    trial.whole_name = which->split != 0;
    trial.dispatch.m = m;
    trial.dispatch.batch_count = batch_count;
    if (which->split == ANY_SPLIT) {
        /* Most trials have fewer steps of K than 19. */
        const bool is_small = m * problem->n * batch_count <= MAX_OVERSPLIT_ELEMENTS;
        const int64_t split = one_in(random, 5) && is_small ? 19 : random_between(random, 2, 5);
        kernel_name_with_split(which->kernel.name, split, trial.kernel);
    } else if (which->split > 0) {
        kernel_name_with_split(which->kernel.name, which->split, trial.kernel);
    } else {
        snprintf(trial.kernel, sizeof trial.kernel, "%s", which->kernel.name);
    }
    draw_places(random, &trial, aligned);
    draw_values(random, &trial);
    if (which->plain && trial.data <= DATA_NON_FINITE) {
        trial.dispatch.alpha = 1;
    }
    if (problem->group_count > 0) {
        trial.groups = (trial_groups)random_between(random, 0, GROUPS_KIND_COUNT - 1);
        trial.tile_rows = which->kernel.tile[0] ? which->kernel.tile[0] : 16;
    }
    return trial;
}

/* `count` is of the groups, if the case has them, and otherwise of the batches. */
static product_trial sized_trial(const conformance_case *which, random_source *random, int64_t m,
                                 int64_t n, int64_t k, int64_t count)
{
    tg_problem problem = which->problem;
    problem.n = n;
    problem.k = k;
    problem.max_m = m + random_between(random, 0, 1);
    int64_t batch_count = count;
    if (problem.group_count > 0) {
        problem.group_count = larger(count, 1);
        batch_count = count > 0;
    } else {
        problem.max_batch_count = count + (count == 0 || one_in(random, 2));
    }
    if (which->split == 1) {
        problem.workspace_limit = 0;
    }
    return draw_trial(which, random, &problem, m, batch_count, problem.input_alignment != 0);
}

product_trial case_trial_of_size(const conformance_case *which, random_source *random, int64_t m,
                                 int64_t n, int64_t k, int64_t batch_count)
{
    const bool has_groups = which->problem.group_count > 0 && batch_count > 0;
    return sized_trial(which, random, m, n, k,
                       has_groups ? random_between(random, 1, 9) : batch_count);
}

/* The kernel's tile, widened to a block of scales. */
static cli_shape step_of(const conformance_case *which)
{
    const int64_t *tile = which->kernel.tile;
    return (cli_shape){tile[0], larger(tile[1], which->problem.b_scaling.lines),
                       larger(tile[2], scale_depth(&which->problem))};
}

/* Up to `tiles` tiles, and mostly beside the edge of a tile or of a vector. */
static int64_t draw_size(random_source *random, int64_t tile, int64_t tiles)
{
    const int64_t anywhere = random_between(random, 1, tile * tiles + 3);
    int64_t size = anywhere;
    switch (random_between(random, 0, 5)) {
    case 0: size = random_between(random, 1, 9); break;
    case 1: size = round_up(anywhere, 8); break;
    case 2:
    case 3: size = tile * random_between(random, 1, tiles) + random_between(random, -1, 1); break;
    default: break;
    }
    return size > 0 ? size : 1;
}

static product_trial trial_of_random_size(const conformance_case *which, random_source *random)
{
    const cli_shape step = step_of(which);
    for (int64_t limit = MAX_TERMS;; limit += limit / 8) {
        const int64_t m = draw_size(random, step.m, 2);
        const int64_t n = draw_size(random, step.n, 2);
        const int64_t k = draw_size(random, larger(step.k, 16), step.k >= 128 ? 3 : 5);
        const int64_t batches = one_in(random, 3) ? random_between(random, 2, 4) : 1;
        if (m * n * k * batches <= limit) {
            return case_trial_of_size(which, random, m, n, k, batches);
        }
    }
}

/* It has enough rows and groups for the pattern to show, and little else. */
static product_trial trial_of_groups(const conformance_case *which, random_source *random,
                                     trial_groups pattern)
{
    const cli_shape step = step_of(which);
    const int64_t m = step.m + draw_size(random, step.m, pattern == GROUPS_BESIDE_TILES ? 4 : 1);
    const int64_t n = draw_size(random, which->kernel.tile[1], 1);
    const int64_t k = random_between(random, 1, 40);
    product_trial trial = sized_trial(which, random, m, n, k, random_between(random, 3, 7));
    trial.groups = pattern;
    if (pattern == GROUPS_INSET && trial.problem.c_type == trial.problem.d_type) {
        trial.in_place = true;
        trial.dispatch.c = trial.dispatch.d;
        trial.dispatch.beta = 1;
    }
    return trial;
}

static int64_t long_depth(const conformance_case *which)
{
    const tg_problem *problem = &which->problem;
    if (!is_integer(problem->a_type) || problem->d_type == TG_TYPE_S32 ||
        scale_depth(problem) != TG_WHOLE) {
        return which->feature == FEATURE_PLAIN ? LONG_SUM : LONG_SCALED_SUM;
    }
    /* Enough for DATA_LARGEST to pass 2^31, and few enough that each half of a split cannot. */
    const int64_t wrapping = unwrapped_depth(problem) * 8 / 7;
    const bool carries = which->kernel.tile[0] * which->kernel.tile[1] <= MAX_CARRYING_TILE;
    return carries ? wrapping : LONG_SCALED_SUM;
}

static product_trial long_trial(const conformance_case *which, random_source *random)
{
    if (which->problem.group_count > 0) {
        product_trial trial =
            sized_trial(which, random, 9, 3, 5, which->full ? TG_MAX_GROUP_COUNT : MANY_GROUPS);
        trial.groups = GROUPS_RANDOM;
        return trial;
    }
    product_trial trial = sized_trial(which, random, 2, 3, long_depth(which), 1);
    trial.data = DATA_LARGEST;
    /* Keeps the sum within an f16. */
    const float alpha = has_scales(&which->problem) ? 0x1p-20F : 0x1p-16F;
    trial.dispatch.alpha = which->problem.d_type == TG_TYPE_S32 ? 1 : alpha;
    return trial;
}

static product_trial trial_of_every_code(const conformance_case *which, random_source *random,
                                         trial_data data)
{
    const int64_t m = data == DATA_EVERY_A ? EVERY_CODE_TWICE : 2;
    const int64_t n = data == DATA_EVERY_B ? EVERY_CODE_TWICE : 2;
    product_trial trial = sized_trial(which, random, m, n, 2 * random_between(random, 16, 24), 1);
    trial.data = data;
    trial.groups = GROUPS_RANDOM;
    trial.dispatch.alpha = 1;
    return trial;
}

static product_trial planned_trial(const conformance_case *which, random_source *random, int index)
{
    const bool aligned = which->problem.input_alignment != 0 || index % 2 == 0;
    const int64_t batches = random_between(random, 1, which->problem.max_batch_count);
    return draw_trial(which, random, &which->problem, which->planned_rows[index / 2], batches,
                      aligned);
}

enum { FIXED_TRIALS = 8, ROW_OF_TILES = 7 };

static product_trial trial_of_fixed_size(const conformance_case *which, random_source *random,
                                         int index)
{
    const cli_shape step = step_of(which);
    const int64_t m = step.m;
    const int64_t n = step.n;
    const int64_t k = step.k;
    const int64_t many = random_between(random, 9, 11); /* Tiles: more than a kernel groups. */
    const bool tall = one_in(random, 2);
    /* Inputs that are empty count as aligned, and would run another case's kernel. */
    const int64_t shortest_k = which->problem.input_alignment ? 0 : 1;
    const int64_t sizes[FIXED_TRIALS][4] = {
        {m, n, 3 * k, 1}, {m + 1, n + 1, 2 * k + 1, 2},
        {1, 1, 1, 1},     {m + 1, n + 1, shortest_k, 2},
        {0, n, k, 1},     {m, 0, k, 1},
        {m, n, k, 0},     {(tall ? many : 1) * m + 1, (tall ? 1 : many) * n + 1, 3, 1}};
    const int64_t *size = sizes[index];
    product_trial trial = case_trial_of_size(which, random, size[0], size[1], size[2], size[3]);
    trial.groups = GROUPS_RANDOM;
    return trial;
}

product_trial case_trial(const conformance_case *which, uint64_t seed, int index)
{
    enum { LONG_TRIAL = FIXED_TRIALS, MANY_TILES, EVERY_A, EVERY_B };
    random_source random = {seed};
    random.state = random_bits(&random) + ((uint64_t)which->number << 32) + (uint64_t)index;
    if (which->feature == FEATURE_INVARIANCE) {
        return invariance_trial(which, &random, index);
    }
    if (which->planned_row_count > 0) {
        return planned_trial(which, &random, index);
    }
    /* A row of tiles is slow, and is ordered alike whatever the feature. */
    const bool is_spared =
        index == ROW_OF_TILES && which->feature != FEATURE_PLAIN && !which->long_sum;
    if (index < FIXED_TRIALS && !is_spared) {
        return trial_of_fixed_size(which, &random, index);
    }
    if (index == LONG_TRIAL && which->long_sum) {
        return long_trial(which, &random);
    }
    if (index == MANY_TILES && (which->long_sum || which->plain)) {
        /* Enough tiles for every block of a persistent kernel to take several. */
        const int64_t count = 2 * which->compute_units + 3;
        const int64_t m = which->problem.group_count > 0 ? 4 * count : 17;
        return sized_trial(which, &random, m, 40, 2 * which->kernel.tile[2] + 1, count);
    }
    if ((index == EVERY_A || index == EVERY_B) && type_is_fp8(which->problem.a_type)) {
        return trial_of_every_code(which, &random, index == EVERY_A ? DATA_EVERY_A : DATA_EVERY_B);
    }
    const int from_last = which->trial_count - 1 - index;
    if (which->problem.group_count > 0 && from_last < GROUPS_KIND_COUNT) {
        return trial_of_groups(which, &random, (trial_groups)from_last);
    }
    return trial_of_random_size(which, &random);
}
