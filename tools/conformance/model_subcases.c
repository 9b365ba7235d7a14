/* The sizes of the subcases of the features of models. A block may be far larger than a tile, so a
 * subcase crosses the edges of one kind at a time. */
#include "conformance/case_sources.h"

enum {
    MAX_TERMS = 1 << 19, /* In a subcase of random size. */
    /* Of terms of at least 124 * 249, this passes 2^31. A fifth of it cannot, whatever they are. */
    LONG_SUM = 76000,
    PARTS_OF_LONG_SUM = 5,
    MANY_CHOICES = 300, /* More than twice the threads that sort them, or that sum a row. */
    MANY_EXPERTS = 300,
    TILES_IN_COLUMN = 9 /* Each leaves a sum for the bias gradient. */
};

/* Of groups, experts or batches. */
static int64_t draw_count(const conformance_case *which, random_source *random)
{
    static const int64_t of_two_axes[] = {2, 4, 6, 8, 12};
    if (which->problem.group_count > 0) {
        return random_between(random, 1, 6);
    }
    const bool has_batches = which->feature == FEATURE_ATTENTION || one_in(random, 4);
    return has_batches ? of_two_axes[random_between(random, 0, 4)] : 1;
}

/* `rows` are those that the kernel sees, which in a routed product are choices. */
static product_subcase of_rows(const conformance_case *which, random_source *random, int64_t rows,
                               int64_t n, int64_t k, int64_t count)
{
    const int64_t choices = or_one(which->problem.experts_per_token);
    return sized_subcase(which, random, round_up(rows, choices) / choices, n, k, count);
}

/* So that every row is judged. */
static product_subcase of_sound_rows(const conformance_case *which, random_source *random,
                                     int64_t rows, int64_t n, int64_t k, int64_t count)
{
    product_subcase subcase = of_rows(which, random, rows, n, k, count);
    subcase.groups = GROUPS_RANDOM;
    subcase.ids = IDS_RANDOM;
    return subcase;
}

/* A misplaced term shows in these, however long the sum. */
static product_subcase with_exact_data(product_subcase subcase)
{
    subcase.data = DATA_SMALL_INTEGERS;
    subcase.dispatch.alpha = subcase.problem.d_type == TG_TYPE_S32 ? 1 : 0x1p-8F;
    return subcase;
}

/* A kernel's quickest way out also needs an alpha of 1, and packed results that are aligned. */
static product_subcase of_whole_tile(const conformance_case *which, random_source *random,
                                     int64_t k)
{
    const int64_t *tile = which->kernel.tile;
    product_subcase subcase = with_exact_data(of_sound_rows(which, random, tile[0], tile[1], k, 1));
    if (which->plain) {
        subcase.dispatch.alpha = 1;
        subcase.dispatch.c = subcase.dispatch.d = subcase.dispatch.pre_activation = (tg_matrix){0};
        subcase.offsets[TG_OPERAND_D] = subcase.offsets[TG_OPERAND_BIAS] = 0;
    }
    return subcase;
}

static product_subcase of_random_size(const conformance_case *which, random_source *random)
{
    const int64_t *tile = which->kernel.tile;
    for (int64_t limit = MAX_TERMS;; limit += limit / 8) {
        const int64_t m = draw_size(random, tile[0], 2);
        const int64_t n = draw_size(random, tile[1], 2);
        const int64_t k = draw_size(random, larger(tile[2], 32), tile[2] >= 128 ? 3 : 5);
        const int64_t count = draw_count(which, random);
        if (m * n * k * (which->problem.group_count > 0 ? 1 : count) <= limit) {
            return of_rows(which, random, m, n, k, count);
        }
    }
}

/* Two whole blocks or records along K, and part of a third. */
static product_subcase across_depths(const conformance_case *which, random_source *random)
{
    const int64_t depth = larger(scale_depth(&which->problem), TG_SUPERBLOCK);
    const int64_t k = 2 * depth + random_between(random, 1, depth - 1);
    const int64_t n = random_between(random, 3, 9);
    return with_exact_data(of_sound_rows(which, random, 3, n, k, 2));
}

static product_subcase across_lines(const conformance_case *which, random_source *random)
{
    const int64_t lines = larger(which->problem.b_scaling.lines, which->kernel.tile[1]);
    const int64_t n = lines + random_between(random, 1, 40);
    const int64_t k = random_between(random, 17, 40);
    return with_exact_data(of_sound_rows(which, random, 2, n, k, 2));
}

static product_subcase of_random_bytes(const conformance_case *which, random_source *random)
{
    const int64_t k = random_between(random, 17, 50);
    const int64_t rows = k * rows_for_token(&which->problem, TG_OPERAND_D);
    product_subcase subcase = of_sound_rows(which, random, rows, 130, k, 1);
    subcase.data = DATA_RANDOM_BYTES;
    subcase.dispatch.alpha = 1;
    subcase.dispatch.beta = 0;
    return subcase;
}

static product_subcase of_long_sum(const conformance_case *which, random_source *random)
{
    product_subcase subcase = of_sound_rows(which, random, 3, 4, LONG_SUM, 1);
    subcase.data = DATA_LARGEST;
    /* Keeps the sum within an f16. */
    subcase.dispatch.alpha = which->problem.d_type == TG_TYPE_S32 ? 1 : 0x1p-21F;
    if (which->split == ANY_SPLIT) {
        kernel_name_with_split(which->kernel.name, PARTS_OF_LONG_SUM, subcase.kernel);
    }
    return subcase;
}

static product_subcase of_ids(const conformance_case *which, random_source *random, subcase_ids ids)
{
    product_subcase subcase;
    if (ids == IDS_SOME_BAD) {
        subcase = of_rows(which, random, MANY_CHOICES, 5, 9, which->full ? MANY_EXPERTS : 11);
    } else if (ids == IDS_RANDOM) {
        subcase = of_rows(which, random, 5, 2 * (int64_t)MANY_CHOICES, 5, 3);
    } else {
        subcase = of_rows(which, random, which->kernel.tile[0] + 3, 7, 20, 4);
    }
    subcase.ids = ids;
    return subcase;
}

product_subcase model_subcase(const conformance_case *which, random_source *random, int index)
{
    enum { WHOLE, RAGGED, LEAST, NO_K, EMPTY, DEPTHS, LINES, VALUES, FIRST_OF_ROWS };
    enum { NO_ROWS = FIRST_OF_ROWS + 1, MANY_ROWS, NON_FINITE }; /* Of training. */
    const int64_t *tile = which->kernel.tile;
    const int64_t k = larger(tile[2], 32);
    switch (index) {
    case WHOLE: return of_whole_tile(which, random, 2 * k);
    case RAGGED: return of_sound_rows(which, random, tile[0] + 1, tile[1] + 1, k + 1, 1);
    case LEAST: return of_sound_rows(which, random, 1, 1, 1, 1);
    /* Inputs that are empty count as aligned, and would run another case's kernel. */
    case NO_K: return of_rows(which, random, 5, 7, which->problem.input_alignment ? 0 : 2, 4);
    case EMPTY: {
        const int64_t axis = random_between(random, 0, 2);
        return of_rows(which, random, axis != 0, axis != 1, k, axis != 2);
    }
    case DEPTHS: return across_depths(which, random);
    case LINES: return across_lines(which, random);
    default: break;
    }
    if (index % MODEL_SUBCASES == VALUES && is_in_general_formats(&which->problem)) {
        return of_random_bytes(which, random);
    }
    if (index == VALUES && which->long_sum && tile[0] * tile[1] <= MAX_CARRYING_TILE) {
        return of_long_sum(which, random);
    }
    for (subcase_ids ids = IDS_RANDOM; ids < IDS_KIND_COUNT; ids++) {
        if (which->problem.experts_per_token > 0 && index == FIRST_OF_ROWS + (int)ids) {
            return of_ids(which, random, ids);
        }
    }
    if (which->problem.group_count == 0 &&
        index == FIRST_OF_ROWS) { /* Enough for repeats on both axes. */
        return of_rows(which, random, 3, 5, 33, 24);
    }
    if (which->problem.flags & TG_BIAS_GRADIENT && index == NO_ROWS) {
        return of_rows(which, random, 0, tile[1] + 1, k, 2);
    }
    if (which->problem.flags & TG_BIAS_GRADIENT && index == MANY_ROWS) {
        return with_exact_data(of_rows(which, random, TILES_IN_COLUMN * tile[0] + 1, 3, 2, 2));
    }
    if (which->problem.flags & TG_ACTIVATION_GRADIENT && index == NON_FINITE) {
        product_subcase subcase = with_exact_data(of_sound_rows(which, random, 17, 19, 5, 1));
        subcase.data = DATA_NON_FINITE;
        return subcase;
    }
    return of_random_size(which, random);
}
