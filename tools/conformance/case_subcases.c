/* Draws a case's subcases: sizes, groups, scalars and the kind of data. */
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
    MAX_TERMS = 1 << 21, /* In a subcase of random size; the reference's time goes with this. */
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
    if (problem->d_type == TG_TYPE_S32) {
        return;
    }
    if (subcase->data == DATA_TIES) {
        dispatch->alpha = tie_scales[random_between(random, 0, 2)];
    } else if (subcase->data == DATA_SUBNORMAL) {
        dispatch->alpha = 0x1p24F;
    } else if (subcase->data == DATA_TINY_SCALES || subcase->data == DATA_HUGE_SCALES) {
        /* Brings the result back within an f16. */
        dispatch->alpha = (float)(0x1p-8 / subcase_scale_unit(subcase, ROLE_A_SCALES) /
                                  subcase_scale_unit(subcase, ROLE_B_SCALES));
    } else {
        dispatch->alpha = one_in(random, 24) ? 0 : draw_scalar(random);
        dispatch->beta *= draw_scalar(random);
    }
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
    if (which->split == ANY_SPLIT) {
        /* Most subcases have fewer steps of K than 19. */
        const bool is_small = m * problem->n * batch_count <= MAX_OVERSPLIT_ELEMENTS;
        const int64_t split = one_in(random, 5) && is_small ? 19 : random_between(random, 2, 5);
        kernel_name_with_split(which->kernel.name, split, subcase.kernel);
    } else if (which->split > 0) {
        kernel_name_with_split(which->kernel.name, which->split, subcase.kernel);
    } else {
        snprintf(subcase.kernel, sizeof subcase.kernel, "%s", which->kernel.name);
    }
    draw_places(random, &subcase, aligned);
    draw_values(random, &subcase);
    if (which->plain && subcase.data <= DATA_NON_FINITE) {
        subcase.dispatch.alpha = 1;
    }
    if (problem->group_count > 0) {
        subcase.groups = (subcase_groups)random_between(random, 0, GROUPS_KIND_COUNT - 1);
        subcase.tile_rows = which->kernel.tile[0] ? which->kernel.tile[0] : 16;
    }
    return subcase;
}

/* `count` is of the groups, if the case has them, and otherwise of the batches. */
static product_subcase sized_subcase(const conformance_case *which, random_source *random,
                                     int64_t m, int64_t n, int64_t k, int64_t count)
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
    return draw_subcase(which, random, &problem, m, batch_count, problem.input_alignment != 0);
}

product_subcase case_subcase_of_size(const conformance_case *which, random_source *random,
                                     int64_t m, int64_t n, int64_t k, int64_t batch_count)
{
    const bool has_groups = which->problem.group_count > 0 && batch_count > 0;
    return sized_subcase(which, random, m, n, k,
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

static product_subcase subcase_of_random_size(const conformance_case *which, random_source *random)
{
    const cli_shape step = step_of(which);
    for (int64_t limit = MAX_TERMS;; limit += limit / 8) {
        const int64_t m = draw_size(random, step.m, 2);
        const int64_t n = draw_size(random, step.n, 2);
        const int64_t k = draw_size(random, larger(step.k, 16), step.k >= 128 ? 3 : 5);
        const int64_t batches = one_in(random, 3) ? random_between(random, 2, 4) : 1;
        if (m * n * k * batches <= limit) {
            return case_subcase_of_size(which, random, m, n, k, batches);
        }
    }
}

/* It has enough rows and groups for the pattern to show, and little else. */
static product_subcase subcase_of_groups(const conformance_case *which, random_source *random,
                                         subcase_groups pattern)
{
    const cli_shape step = step_of(which);
    const int64_t m = step.m + draw_size(random, step.m, pattern == GROUPS_BESIDE_TILES ? 4 : 1);
    const int64_t n = draw_size(random, which->kernel.tile[1], 1);
    const int64_t k = random_between(random, 1, 40);
    product_subcase subcase = sized_subcase(which, random, m, n, k, random_between(random, 3, 7));
    subcase.groups = pattern;
    if (pattern == GROUPS_INSET && subcase.problem.c_type == subcase.problem.d_type) {
        subcase.in_place = true;
        subcase.dispatch.c = subcase.dispatch.d;
        subcase.dispatch.beta = 1;
    }
    return subcase;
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

static product_subcase long_subcase(const conformance_case *which, random_source *random)
{
    if (which->problem.group_count > 0) {
        product_subcase subcase =
            sized_subcase(which, random, 9, 3, 5, which->full ? TG_MAX_GROUP_COUNT : MANY_GROUPS);
        subcase.groups = GROUPS_RANDOM;
        return subcase;
    }
    product_subcase subcase = sized_subcase(which, random, 2, 3, long_depth(which), 1);
    subcase.data = DATA_LARGEST;
    /* Keeps the sum within an f16. */
    const float alpha = has_scales(&which->problem) ? 0x1p-20F : 0x1p-16F;
    subcase.dispatch.alpha = which->problem.d_type == TG_TYPE_S32 ? 1 : alpha;
    return subcase;
}

static product_subcase subcase_of_every_code(const conformance_case *which, random_source *random,
                                             subcase_data data)
{
    const int64_t m = data == DATA_EVERY_A ? EVERY_CODE_TWICE : 2;
    const int64_t n = data == DATA_EVERY_B ? EVERY_CODE_TWICE : 2;
    product_subcase subcase =
        sized_subcase(which, random, m, n, 2 * random_between(random, 16, 24), 1);
    subcase.data = data;
    subcase.groups = GROUPS_RANDOM;
    subcase.dispatch.alpha = 1;
    return subcase;
}

static product_subcase planned_subcase(const conformance_case *which, random_source *random,
                                       int index)
{
    const bool aligned = which->problem.input_alignment != 0 || index % 2 == 0;
    const int64_t batches = random_between(random, 1, which->problem.max_batch_count);
    return draw_subcase(which, random, &which->problem, which->planned_rows[index / 2], batches,
                        aligned);
}

enum { FIXED_SUBCASES = 8, ROW_OF_TILES = 7 };

static product_subcase subcase_of_fixed_size(const conformance_case *which, random_source *random,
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
    const int64_t sizes[FIXED_SUBCASES][4] = {
        {m, n, 3 * k, 1}, {m + 1, n + 1, 2 * k + 1, 2},
        {1, 1, 1, 1},     {m + 1, n + 1, shortest_k, 2},
        {0, n, k, 1},     {m, 0, k, 1},
        {m, n, k, 0},     {(tall ? many : 1) * m + 1, (tall ? 1 : many) * n + 1, 3, 1}};
    const int64_t *size = sizes[index];
    product_subcase subcase =
        case_subcase_of_size(which, random, size[0], size[1], size[2], size[3]);
    subcase.groups = GROUPS_RANDOM;
    return subcase;
}

product_subcase case_subcase(const conformance_case *which, uint64_t seed, int index)
{
    enum { LONG_SUBCASE = FIXED_SUBCASES, MANY_TILES, EVERY_A, EVERY_B };
    random_source random = {seed};
    random.state = random_bits(&random) + ((uint64_t)which->number << 32) + (uint64_t)index;
    if (which->feature == FEATURE_INVARIANCE) {
        return invariance_subcase(which, &random, index);
    }
    if (which->planned_row_count > 0) {
        return planned_subcase(which, &random, index);
    }
    /* A row of tiles is slow, and is ordered alike whatever the feature. */
    const bool is_spared =
        index == ROW_OF_TILES && which->feature != FEATURE_PLAIN && !which->long_sum;
    if (index < FIXED_SUBCASES && !is_spared) {
        return subcase_of_fixed_size(which, &random, index);
    }
    if (index == LONG_SUBCASE && which->long_sum) {
        return long_subcase(which, &random);
    }
    if (index == MANY_TILES && (which->long_sum || which->plain)) {
        /* Enough tiles for every block of a persistent kernel to take several. */
        const int64_t count = 2 * which->compute_units + 3;
        const int64_t m = which->problem.group_count > 0 ? 4 * count : 17;
        return sized_subcase(which, &random, m, 40, 2 * which->kernel.tile[2] + 1, count);
    }
    if ((index == EVERY_A || index == EVERY_B) && type_is_fp8(which->problem.a_type)) {
        return subcase_of_every_code(which, &random,
                                     index == EVERY_A ? DATA_EVERY_A : DATA_EVERY_B);
    }
    const int from_last = which->subcase_count - 1 - index;
    if (which->problem.group_count > 0 && from_last < GROUPS_KIND_COUNT) {
        return subcase_of_groups(which, &random, (subcase_groups)from_last);
    }
    return subcase_of_random_size(which, &random);
}
