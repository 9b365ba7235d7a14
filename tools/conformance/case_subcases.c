/* Draws a case's subcases: their sizes and groups, and through drawing.c the rest. */
#include "conformance/case_sources.h"
#include "conformance/model_problems.h"

enum {
    LONG_SUM = 150000, /* Of terms of at least 124 * 124, this passes 2^31. */
    /* No integers wrap in this. Of fp8 terms from 1 to 16, it is far more than Hopper's wgmma can
     * sum without promotion. */
    LONG_SCALED_SUM = 30000,
    MAX_TERMS = 1 << 21, /* In a subcase of random size; the reference's time goes with this. */
    MANY_GROUPS = 300,
    EVERY_CODE_TWICE = 512
};

product_subcase sized_subcase(const conformance_case *which, random_source *random, int64_t m,
                              int64_t n, int64_t k, int64_t count)
{
    tg_problem problem = which->problem;
    const int64_t image = rows_of_image(&problem);
    problem_set_sizes(&problem, round_up(n, problem.flags & TG_GATED ? 2 : 1), k);
    m = round_up(m, image);
    problem.max_m = m + image * random_between(random, 0, 1);
    int64_t batch_count = count;
    if (problem.group_count > 0) {
        problem.group_count = larger(count, 1);
        batch_count = count > 0;
    } else if (has_hidden_layers(&problem)) {
        batch_count = count > 0;
    } else {
        problem.max_batch_count = count + (count == 0 || one_in(random, 2));
    }
    if (which->split == 1 && !kernel_name_matches(which->kernel.name, "stream-k=1")) {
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

int64_t draw_size(random_source *random, int64_t tile, int64_t tiles)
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

/* The most K that an s32 can sum of any 8-bit integers. */
static int64_t unwrapped_depth(const tg_problem *problem)
{
    const int64_t a = is_signed_integer(problem->a_type) ? 128 : 255;
    const int64_t b = is_signed_integer(problem->b_type) ? 128 : 255;
    return INT32_MAX / (a * b);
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
    tg_problem problem = which->problem;
    if (problem.flags & TG_VARIABLE_N) {
        problem.n = random_between(random, 1, problem.n);
    }
    if (problem.flags & TG_VARIABLE_K) {
        problem.k = random_between(random, 1, problem.k);
    }
    product_subcase subcase =
        draw_subcase(which, random, &problem, which->planned_rows[index / 2], batches, aligned);
    subcase.spare_n = which->problem.n - problem.n;
    subcase.spare_k = which->problem.k - problem.k;
    return subcase;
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
    random_source random = random_sequence(seed, which->number, index);
    if (which->feature == FEATURE_INVARIANCE) {
        return invariance_subcase(which, &random, index);
    }
    if (which->about != ASSUMPTION_NONE) {
        return assumption_subcase(which, &random, index);
    }
    if (which->planned_row_count > 0) {
        return planned_subcase(which, &random, index);
    }
    if (has_hidden_layers(&which->problem)) {
        return network_subcase(which, &random, index);
    }
    if (has_images(&which->problem)) {
        return convolution_subcase(which, &random, index);
    }
    if (is_of_models(which->feature) || has_options_of_models(&which->problem)) {
        return model_subcase(which, &random, index);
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
