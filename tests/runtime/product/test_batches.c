/* However the two batch axes of a dispatch are merged and reordered, each matrix of D meets the
 * matrices that the header says. */
#include "product/dispatch.h"
#include "runtime/product/far_apart.h"
#include "support/invented.h"
#include "support/lowered.h"

enum { M = 3, N = 4, K = 32, MATRIX = 128, MOST_BATCHES = 6 * 6, SCALE_BYTES = 4 };

static tg_problem scaled_problem(void)
{
    tg_problem problem = tg_problem_of(TG_TYPE_S8, N, K);
    problem.a_scaling = problem.b_scaling = (tg_scaling){TG_TYPE_F32, TG_TYPE_S8, 1, TG_WHOLE};
    problem.c_type = problem.bias_type = TG_TYPE_F32;
    problem.max_batch_count = MOST_BATCHES;
    return problem;
}

static int64_t random_divisor(random_source *random, int64_t count)
{
    const int64_t divisor = random_between(random, 1, count);
    return count % divisor == 0 ? divisor : 1;
}

/* Mostly such that axes can merge, since that is where the mistakes would be. */
static void draw_strides(random_source *random, int64_t inner_count, int64_t outer_count,
                         bool may_be_shared, int64_t *inner, int64_t *outer)
{
    *inner = MATRIX;
    *outer = inner_count * MATRIX;
    switch (random_between(random, 0, may_be_shared ? 11 : 8)) {
    case 0: *outer += MATRIX; break;
    case 1:
        *inner = outer_count * MATRIX;
        *outer = MATRIX;
        break;
    case 9: *inner = 0; break;
    case 10: *outer = 0; break;
    case 11: *inner = *outer = 0; break;
    default: break;
    }
}

static tg_dispatch random_dispatch(random_source *random)
{
    tg_dispatch it = dispatch_far_apart(M);
    const int64_t inner = it.batch_count = PICK(random, 1, 2, 4, 6);
    const int64_t outer = it.outer.count = PICK(random, 1, 2, 4, 6);
    it.beta = 1;
    it.b_repeats = random_divisor(random, inner);
    it.b_outer_repeats = random_divisor(random, outer);
    draw_strides(random, inner, outer, true, &it.a.batch_stride, &it.outer.a_stride);
    draw_strides(random, inner / it.b_repeats, outer / it.b_outer_repeats, true, &it.b.batch_stride,
                 &it.outer.b_stride);
    draw_strides(random, inner, outer, true, &it.c.batch_stride, &it.outer.c_stride);
    draw_strides(random, inner, outer, false, &it.d.batch_stride, &it.outer.d_stride);
    return it;
}

/* Bytes from the start of each operand. */
typedef struct meeting {
    int64_t offsets[TG_OPERAND_COUNT];
} meeting;

static int64_t array_number(int64_t inner, int64_t outer, int64_t inner_count, int64_t inner_stride,
                            int64_t outer_stride)
{
    return (inner_stride ? inner : 0) +
           (outer_stride ? outer : 0) * (inner_stride ? inner_count : 1);
}

static meeting meeting_in_header(const tg_dispatch *it, int64_t inner, int64_t outer)
{
    const int64_t b_inner = inner / it->b_repeats;
    const int64_t b_outer = outer / it->b_outer_repeats;
    const int64_t of_a =
        array_number(inner, outer, it->batch_count, it->a.batch_stride, it->outer.a_stride);
    const int64_t of_b = array_number(b_inner, b_outer, it->batch_count / it->b_repeats,
                                      it->b.batch_stride, it->outer.b_stride);
    return (meeting){{
        [TG_OPERAND_A] = inner * it->a.batch_stride + outer * it->outer.a_stride,
        [TG_OPERAND_B] = b_inner * it->b.batch_stride + b_outer * it->outer.b_stride,
        [TG_OPERAND_C] = 4 * (inner * it->c.batch_stride + outer * it->outer.c_stride),
        [TG_OPERAND_D] = 4 * (inner * it->d.batch_stride + outer * it->outer.d_stride),
        [TG_OPERAND_A_SCALES] = of_a * M * SCALE_BYTES,
        [TG_OPERAND_A_ZEROS] = of_a * M,
        [TG_OPERAND_B_SCALES] = of_b * N * SCALE_BYTES,
        [TG_OPERAND_B_ZEROS] = of_b * N,
    }};
}

static meeting meeting_in_launch(const tg_launch *launch, uint32_t batch)
{
    meeting found = {{0}};
    for (size_t level = 0; level < TG_BATCH_LEVELS; level++) {
        const uint32_t count = launch->sizes[TG_AXIS_BATCH + level];
        for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
            found.offsets[operand] +=
                (int64_t)(batch % count * launch->placements[operand].batch_strides[level]);
        }
        batch /= count;
    }
    return found;
}

static tg_launch launch_of(const tg_product *product, const tg_dispatch *dispatch)
{
    tg_launch launch;
    tg_error error = TG_ERROR_INIT;
    assert_tg_ok(tg_dispatch_lower(product, dispatch, &launch, &(tg_footprint){0}, &error), error);
    return launch;
}

static void each_batch_is_computed_once_from_its_own_matrices(void **state)
{
    (void)state;
    const tg_problem problem = scaled_problem();
    const tg_product *product = LOWERED(&problem);
    random_source random = {19};
    int by_axes[TG_BATCH_LEVELS + 1] = {0};
    for (int trial = 0; trial < 3000; trial++) {
        const tg_dispatch dispatch = random_dispatch(&random);
        const tg_launch launch = launch_of(product, &dispatch);
        const int64_t batches = dispatch.batch_count * dispatch.outer.count;
        assert_int_equal(tg_launch_batches(&launch), batches);
        meeting launched[MOST_BATCHES];
        for (uint32_t batch = 0; batch < batches; batch++) {
            launched[batch] = meeting_in_launch(&launch, batch);
        }
        for (int64_t batch = 0; batch < batches; batch++) {
            const meeting expected = meeting_in_header(&dispatch, batch % dispatch.batch_count,
                                                       batch / dispatch.batch_count);
            int times = 0;
            for (int64_t other = 0; other < batches; other++) {
                times += memcmp(&expected, &launched[other], sizeof expected) == 0;
            }
            assert_int_equal(times, 1);
        }
        int axes = 0;
        for (tg_axis axis = TG_AXIS_BATCH; axis < TG_AXIS_COUNT; axis++) {
            assert_true(launch.sizes[axis] <= launch.batch_count);
            axes += launch.sizes[axis] > 1;
        }
        by_axes[axes]++;
    }
    for (size_t axes = 0; axes < COUNT_OF(by_axes); axes++) {
        assert_true(by_axes[axes] > 0);
    }
}

/* Each further axis costs a launch for each of its places. */
static void packed_heads_take_as_few_axes_as_they_can(void **state)
{
    (void)state;
    const tg_problem problem = scaled_problem();
    tg_dispatch dispatch = dispatch_far_apart(M);
    dispatch.batch_count = 6;
    dispatch.a.batch_stride = dispatch.b.batch_stride = dispatch.d.batch_stride = MATRIX;
    dispatch.outer = (tg_outer_batch){5, 6L * MATRIX, 6L * MATRIX, 0, 6L * MATRIX, 0};
    assert_int_equal(launch_of(LOWERED(&problem), &dispatch).batch_count, 30);
    dispatch.b_repeats = 2;
    dispatch.outer.b_stride = 3L * MATRIX;
    assert_int_equal(launch_of(LOWERED(&problem), &dispatch).batch_count, 15);
}

static void each_batch_has_its_own_part_of_the_workspace(void **state)
{
    (void)state;
    enum { BYTES_EACH = 2 * M * N * 4 };
    const tg_problem problem = scaled_problem();
    const tg_product *product = LOWERED(&problem);
    random_source random = {20};
    for (int trial = 0; trial < 200; trial++) {
        const tg_dispatch dispatch = random_dispatch(&random);
        tg_launch launch;
        tg_footprint footprint;
        assert_int_equal(tg_dispatch_lower(product, &dispatch, &launch, &footprint, NULL), TG_OK);
        const uint32_t batches = tg_launch_batches(&launch);
        assert_int_equal(
            tg_launch_place_workspace(&launch, (uint64_t)batches * BYTES_EACH, &footprint, NULL),
            TG_OK);
        uint64_t taken = 0;
        for (uint32_t batch = 0; batch < batches; batch++) {
            const int64_t offset = meeting_in_launch(&launch, batch).offsets[TG_OPERAND_WORKSPACE];
            assert_int_equal(offset % BYTES_EACH, 0);
            taken |= UINT64_C(1) << offset / BYTES_EACH;
        }
        assert_int_equal(taken, (UINT64_C(1) << batches) - 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_batch_is_computed_once_from_its_own_matrices),
        cmocka_unit_test(packed_heads_take_as_few_axes_as_they_can),
        cmocka_unit_test(each_batch_has_its_own_part_of_the_workspace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
