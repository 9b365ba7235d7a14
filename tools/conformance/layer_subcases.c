/* The subcases of networks and convolutions. Widths and windows belong to a case, since a kernel
 * may be compiled for them. So these vary the rows, images, groups or batches, and the data. */
#include "conformance/case_sources.h"

/* ---- Networks ------------------------------------------------------------------------------ */

product_subcase network_subcase(const conformance_case *which, random_source *random, int index)
{
    enum { FEW_ROWS = 19 };
    const int64_t tile = which->kernel.tile[0];
    const int64_t one_or_two = random_between(random, 1, 2);
    const subcase_data extreme = one_in(random, 2) ? DATA_SUBNORMAL : DATA_LARGEST;
    const struct {
        int64_t m, groups;
        subcase_groups pattern;
        subcase_data data;
    } rows[LAYER_SUBCASES] = {
        {tile, 1, GROUPS_RANDOM, DATA_SMALL_INTEGERS},
        {2 * tile + 1, 3, GROUPS_BESIDE_TILES, DATA_ALL_BITS},
        {1, 1, GROUPS_RANDOM, DATA_ALL_BITS},
        {tile + FEW_ROWS, 1, GROUPS_INSET, DATA_TIES},  /* The device asks for fewer rows than M, */
        {FEW_ROWS, 1, GROUPS_ALL_EMPTY, DATA_ALL_BITS}, /* or for none. */
        {0, 1, GROUPS_RANDOM, DATA_ALL_BITS},
        {FEW_ROWS, 2, GROUPS_RANDOM, DATA_NON_FINITE},
        {FEW_ROWS, one_or_two, GROUPS_WILD, DATA_TIES},
        {FEW_ROWS, 3, GROUPS_UNSORTED, DATA_SMALL_INTEGERS},
        {FEW_ROWS, 5, GROUPS_MOSTLY_EMPTY, extreme}};
    const int at = index % LAYER_SUBCASES;
    const int64_t m = index == at ? rows[at].m : draw_size(random, tile, 2);
    product_subcase subcase = sized_subcase(which, random, m, 0, 0, rows[at].groups);
    subcase.groups = rows[at].pattern;
    subcase.data = rows[at].data;
    /* An infinity times a sparse layer's zeros would leave nothing but NaNs. */
    subcase.dense_layer = subcase.data == DATA_NON_FINITE
                              ? 0
                              : (uint32_t)random_between(random, 0, which->problem.hidden_count);
    return subcase;
}

/* ---- Convolutions -------------------------------------------------------------------------- */

enum { MAX_TERMS = 1 << 20 }; /* In a subcase of random size, if one image has no more. */

static product_subcase with_data(product_subcase subcase, subcase_data data)
{
    subcase.data = data;
    subcase.dispatch.alpha = 0x1p-8F;
    return subcase;
}

/* Each batch has some of the channels of the same pixels. */
static product_subcase of_channel_groups(const conformance_case *which, random_source *random)
{
    for (;;) {
        const product_subcase subcase = sized_subcase(
            which, random, 2 * rows_of_image(&which->problem), random_between(random, 1, 9), 0, 2);
        const tg_matrix *a = &subcase.dispatch.a;
        if (subcase.dispatch.batch_count > 1 && a->batch_stride >= channel_count(&which->problem) &&
            a->batch_stride < a->leading_dimension) {
            return with_data(subcase, DATA_SMALL_INTEGERS);
        }
    }
}

/* The case with images that give about so many pixels. The padding may ask for more. */
static conformance_case with_outputs(conformance_case which, int64_t height, int64_t width)
{
    tg_convolution *its = &which.problem.convolution;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t more = (axis == 0 ? height : width) - output_side(its, axis);
        its->image[axis] = (uint32_t)larger(its->image[axis] + more * or_one(its->stride[axis]), 1);
    }
    return which;
}

/* A whole tile lies within one row of an image. */
static product_subcase of_long_rows(const conformance_case *which, random_source *random)
{
    const conformance_case wide = with_outputs(*which, 2, which->kernel.tile[0] + 3);
    const bool is_small = image_pixels(&wide.problem) * channel_count(&wide.problem) <= MAX_TERMS;
    return with_data(sized_subcase(is_small ? &wide : which, random, 1, 2, 0, 1),
                     DATA_SMALL_INTEGERS);
}

static product_subcase of_random_size(const conformance_case *which, random_source *random)
{
    const int64_t *tile = which->kernel.tile;
    for (int64_t limit = MAX_TERMS;; limit += limit / 8) {
        const int64_t height = random_between(random, 1, 9);
        const conformance_case other = with_outputs(*which, height, random_between(random, 1, 9));
        const int64_t m = round_up(draw_size(random, tile[0], 3), rows_of_image(&other.problem));
        const int64_t n = draw_size(random, tile[1], 2);
        const int64_t batches = one_in(random, 3) ? 2 * random_between(random, 1, 3) : 1;
        if (m * n * which->problem.k * batches <= limit) {
            return sized_subcase(&other, random, m, n, 0, batches);
        }
    }
}

product_subcase convolution_subcase(const conformance_case *which, random_source *random, int index)
{
    enum { WIDE, TALL, BORDERS, CHANNEL_GROUPS, EMPTY, LONG_ROWS };
    const int64_t *tile = which->kernel.tile;
    const int64_t image = rows_of_image(&which->problem);
    const int64_t narrow = random_between(random, 1, 9);
    switch (index) {
    case WIDE:
        return with_data(sized_subcase(which, random, 1, tile[1] + 1, 0, 1), DATA_SMALL_INTEGERS);
    case TALL:
        return with_data(sized_subcase(which, random, 2 * tile[0] + image, narrow, 0, 1),
                         DATA_SMALL_INTEGERS);
    case BORDERS:
        return with_data(sized_subcase(which, random, 3 * image, narrow, 0, 1),
                         DATA_INFINITE_BORDERS);
    case CHANNEL_GROUPS: return of_channel_groups(which, random);
    case EMPTY: return sized_subcase(which, random, 0, narrow, 0, 1);
    case LONG_ROWS: return of_long_rows(which, random);
    default: return of_random_size(which, random);
    }
}
