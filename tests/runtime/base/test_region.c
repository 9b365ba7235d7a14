#include "base/region.h"
#include "cli/random.h"
#include "support/testing.h"

enum { ARENA = 1024, TRIALS = 100000 };

static tg_region random_region(random_source *random)
{
    tg_region region = {
        .address = (uint64_t)random_between(random, 0, 60),
        .width = (uint64_t)random_between(random, 1, 6),
        .rows = (uint64_t)random_between(random, 0, 5),
        .batches = (uint64_t)random_between(random, 1, 4),
        .batch_stride = (uint64_t)random_between(random, 0, 90),
    };
    region.row_stride = region.width + (uint64_t)random_between(random, 0, 40);
    if (random_between(random, 0, 1)) {
        region.further_outer_batches = (uint64_t)random_between(random, 1, 2);
        region.outer_stride = (uint64_t)random_between(random, 0, 200);
    }
    return region;
}

/* Returns whether any byte was marked already. */
static bool mark(const tg_region *region, bool *bytes)
{
    bool repeated = false;
    const uint64_t stack = region->batches * region->rows * region->width;
    for (uint64_t i = 0; i < (region->further_outer_batches + 1) * stack; i++) {
        const uint64_t line = i % stack / region->width;
        bool *byte = &bytes[region->address + (i / stack * region->outer_stride) +
                            (line / region->rows * region->batch_stride) +
                            (line % region->rows * region->row_stride) + (i % region->width)];
        repeated |= *byte;
        *byte = true;
    }
    return repeated;
}

static void overlap_agrees_with_marking_every_byte(void **state)
{
    (void)state;
    random_source random = {1};
    int overlaps = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const tg_region a = random_region(&random);
        tg_region b = random_region(&random);
        if (trial % 4 == 0) { /* The rows of an input may overlap or repeat. */
            b.row_stride %= b.width;
        }
        bool in_a[ARENA] = {0};
        bool in_b[ARENA] = {0};
        const tg_overlap inner = tg_batches_overlap(&a);
        assert_int_equal(inner != TG_DISJOINT ? inner : tg_outer_batches_overlap(&a),
                         mark(&a, in_a) ? TG_OVERLAPPING : TG_DISJOINT);
        mark(&b, in_b);
        bool shared = false;
        for (int i = 0; i < ARENA; i++) {
            shared |= in_a[i] && in_b[i];
        }
        assert_int_equal(tg_regions_overlap(&a, &b), shared ? TG_OVERLAPPING : TG_DISJOINT);
        overlaps += shared;
    }
    assert_true(overlaps > TRIALS / 5 && overlaps < TRIALS * 4 / 5);
}

static void huge_slices_of_one_tensor_are_decided(void **state)
{
    (void)state;
    const uint64_t many = 1 << 20;
    const tg_region left = {0, 4096, many, 8192, many, many * 8192, 0, 0};
    tg_region right = left;
    right.address = 4096;
    assert_int_equal(tg_regions_overlap(&left, &right), TG_DISJOINT);
    right.address = 4095;
    assert_int_equal(tg_regions_overlap(&left, &right), TG_OVERLAPPING);

    const tg_region every_other_row = {4096, 4096, many / 2, 16384, many, many * 8192, 0, 0};
    assert_int_equal(tg_regions_overlap(&left, &every_other_row), TG_DISJOINT);

    tg_region heads = {0,    256, many, many * 256,
                       many, 256, 0,    0}; /* Batches side by side in each row. */
    assert_int_equal(tg_batches_overlap(&heads), TG_DISJOINT);
    heads.batches++;
    assert_int_equal(tg_batches_overlap(&heads), TG_OVERLAPPING);
}

static void a_hopeless_search_gives_up_without_saying_disjoint(void **state)
{
    (void)state;
    /* They first meet after 500,000 rows. */
    const tg_region a = {0, 1, 1 << 20, 1000001, 1, 0, 0, 0};
    const tg_region b = {500000, 1, 1 << 20, 1000000, 1, 0, 0, 0};
    assert_int_equal(tg_regions_overlap(&a, &b), TG_UNDECIDED);
}

static void extents_saturate(void **state)
{
    (void)state;
    assert_int_equal(tg_region_extent(&(tg_region){0, 6, 3, 10, 2, 100, 0, 0}), 126);
    assert_int_equal(tg_region_extent(&(tg_region){0, 6, 3, 10, 2, 100, 2, 1000}), 2126);
    assert_int_equal(tg_region_extent(&(tg_region){0, 6, 1, 0, 1, 0, 4, UINT64_C(1) << 62}),
                     UINT64_MAX);
    assert_int_equal(tg_region_extent(&(tg_region){0, 6, 3, 10, 5, UINT64_C(1) << 62, 0, 0}),
                     UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlap_agrees_with_marking_every_byte),
        cmocka_unit_test(huge_slices_of_one_tensor_are_decided),
        cmocka_unit_test(a_hopeless_search_gives_up_without_saying_disjoint),
        cmocka_unit_test(extents_saturate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
