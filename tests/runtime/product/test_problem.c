/* Which weights, scales and groups a problem may have, and how the planner treats them. The solvers
 * here are toys, so that these rules are tested apart from any backend. */
#include "base/text.h"
#include "planner/schedule.h"
#include "product/key.h"
#include "support/lowered.h"
#include "support/testing.h"

#include <math.h>

static tg_problem product_of(tg_type a_type, tg_type b_type)
{
    tg_problem problem = TG_PROBLEM_INIT;
    problem.n = problem.k = 4096;
    problem.a_type = a_type;
    problem.b_type = b_type;
    problem.b_layout = TG_COLUMN_MAJOR;
    return problem;
}

static void assert_refused(const tg_problem *problem, const char *field, const char *words)
{
    tg_order read;
    tg_error error = TG_ERROR_INIT;
    assert_int_not_equal(tg_problem_lower(problem, &read, &error), TG_OK);
    assert_string_equal(error.field, field);
    assert_contains(error.message, words);
}

static void only_the_documented_pairs_of_types_are_taken(void **state)
{
    (void)state;
    static const char of_floats[] = "f16 bf16 f32 s8 u8 e4m3 e5m2 s4 u4 s5 u5 s6 u6 e2m1 iq4 nf4";
    static const char *const partners[] = {
        [TG_TYPE_F16] = of_floats,    [TG_TYPE_BF16] = of_floats, [TG_TYPE_F32] = of_floats,
        [TG_TYPE_S8] = "s8 u8",       [TG_TYPE_U8] = "s8 u8",     [TG_TYPE_E4M3] = "e4m3 e5m2",
        [TG_TYPE_E5M2] = "e4m3 e5m2", [TG_TYPE_UE4M3] = NULL};
    for (tg_type a = 0; a < COUNT_OF(partners); a++) {
        char taken[128] = "";
        for (tg_type b = 0; b < COUNT_OF(partners); b++) {
            tg_problem problem = product_of(a, b);
            if (tg_problem_lower(&problem, &(tg_order){0}, NULL) == TG_OK) {
                tg_append(taken, sizeof taken, "%s%s", taken[0] ? " " : "", tg_type_name(b));
            }
        }
        assert_string_equal(taken, partners[a] ? partners[a] : "");
    }
}

static void only_leaky_relu_has_a_slope(void **state)
{
    (void)state;
    tg_problem problem = product_of(TG_TYPE_F16, TG_TYPE_F16);
    problem.slope = 0.2F;
    assert_refused(&problem, "slope", "unless the activation is leaky ReLU");
    problem.activation = TG_ACTIVATION_LEAKY_RELU;
    assert_true(order_of(&problem).product.epilogue.slope == 0.2F);
    problem.slope = 0;
    assert_true(order_of(&problem).product.epilogue.slope == 0.01F);
    problem.slope = NAN;
    assert_refused(&problem, "slope", "finite");
}

static void unsupported_scalings_name_their_field(void **state)
{
    (void)state;
    enum { F16 = TG_TYPE_F16, F32 = TG_TYPE_F32, S8 = TG_TYPE_S8, U8 = TG_TYPE_U8 };
    enum { S4 = TG_TYPE_S4, FP8 = TG_TYPE_E4M3, E8M0 = TG_TYPE_E8M0, TWO_LEVELS = TG_TYPE_S8_F16 };
    static const struct {
        tg_type a_type, b_type;
        tg_scaling a, b;
        const char *field, *words;
    } rows[] = {
        {F16, F16, {0}, {F32, 0, 1, 0}, "b_scaling.scale_type", "only 8-bit inputs and weights"},
        {F16, S4, {F32, 0, 1, 0}, {0}, "a_scaling.scale_type", "only 8-bit inputs and weights"},
        {F16, F32, {0}, {F32, 0, 1, 0}, "b_scaling.scale_type", "only 8-bit inputs and weights"},
        {F16, S4, {0}, {S8, 0, 1, 32}, "b_scaling.scale_type", "ue4m3, e8m0 or s8-f16"},
        {F16, S4, {0}, {E8M0, 0, 1, 0}, "b_scaling.scale_type", "f32 for all of K"},
        {F16, S4, {0}, {TWO_LEVELS, 0, 1, 256}, "b_scaling.scale_type", "for such blocks"},
        {F16, S4, {0}, {TWO_LEVELS, 0, 16, 32}, "b_scaling.scale_type", "for such blocks"},
        {F16, S4, {0}, {0, S8, 0, 0}, "b_scaling.scale_type", "of weights need scales"},
        {F16, S4, {0}, {F16, U8, 1, 32}, "b_scaling.zero_type", "must be s8"},
        {F16, U8, {0}, {F16, S8, 1, 32}, "b_scaling.zero_type", "must be u8"},
        {F16, S4, {0}, {TWO_LEVELS, S8, 1, 32}, "b_scaling.zero_type", "in two levels"},
        {F16, TG_TYPE_U5, {0}, {F16, U8, 1, 32}, "b_scaling.zero_type", "only s8, u8, s4 and u4"},
        {F16, TG_TYPE_NF4, {0}, {F16, U8, 1, 32}, "b_scaling.zero_type", "only s8, u8, s4 and u4"},
        {F16, FP8, {0}, {F16, S8, 1, 32}, "b_scaling.zero_type", "only s8, u8, s4 and u4"},
        {F16, S4, {0}, {F16, 0, 1, 8}, "b_scaling.depth", "is 8, but must be a power of two"},
        {F16, S4, {0}, {F16, 0, 1, 1}, "b_scaling.depth", "from 16 to 1024"},
        {F16, S4, {0}, {F16, 0, 1, 96}, "b_scaling.depth", "from 16 to 1024"},
        {F16, S4, {0}, {F16, 0, 1, 2048}, "b_scaling.depth", "from 16 to 1024"},
        {F16, S4, {0}, {F16, 0, 129, 32}, "b_scaling.lines", "must be 1, a power of two"},
        {F16, S4, {0}, {F16, 0, 8, 32}, "b_scaling.lines", "from 16 to 1024"},
        {S8, S8, {0, U8, 1, 0}, {0}, "a_scaling.zero_type", "must be s8"},
        {S8, S8, {0, S8, 1, 32}, {0}, "a_scaling.scale_type", "need scales"},
        {S8, S8, {0, S8, 1, 0}, {F32, 0, 1, 32}, "a_scaling.zero_type", "blocks along K"},
        {S8, S8, {0}, {F32, S8, 1, 128}, "b_scaling.zero_type", "blocks along K"},
        {S8, S8, {0}, {F32, S8, 128, 0}, "b_scaling.zero_type", "or for each line"},
        {FP8, FP8, {F32, 0, 128, 128}, {0}, "a_scaling.lines", "must be 1"},
        {FP8,
         FP8,
         {F32, 0, 1, 32},
         {F32, 0, 1, 64},
         "b_scaling.depth",
         "is 64, but must be A's 32"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        tg_problem problem = product_of(rows[i].a_type, rows[i].b_type);
        problem.a_scaling = rows[i].a;
        problem.b_scaling = rows[i].b;
        assert_refused(&problem, rows[i].field, rows[i].words);
    }
}

static void other_unsupported_combinations_name_their_field(void **state)
{
    (void)state;
    tg_problem problem = product_of(TG_TYPE_F16, TG_TYPE_U4);
    problem.b_layout = TG_ROW_MAJOR;
    assert_refused(&problem, "b_layout", "tg_weights_pack");

    problem = product_of(TG_TYPE_S8, TG_TYPE_S8);
    problem.d_type = TG_TYPE_S32;
    problem.a_scaling.scale_type = TG_TYPE_F32;
    assert_refused(&problem, "d_type", "scaled inputs");

    problem = product_of(TG_TYPE_F16, TG_TYPE_F16);
    problem.flags = 1U << 31;
    assert_refused(&problem, "flags", "knows only 0x1ffff");
    problem.flags = 0;
    problem.group_count = TG_MAX_GROUP_COUNT + 1;
    assert_refused(&problem, "group_count", "16384");
    problem.group_count = 2;
    problem.a_layout = TG_COLUMN_MAJOR;
    assert_refused(&problem, "a_layout", "row-major");
    problem.max_batch_count = 2;
    assert_refused(&problem, "max_batch_count", "one batch");
}

/* ---- Planning ------------------------------------------------------------------------------ */

enum { IN_ORDER = 1, IN_SLICES = 2 };

static void offer(tg_query *query, uint32_t rows, uint32_t summation, double cycles_per_k)
{
    tg_offer(query, &(tg_kernel){.values = {rows, 512, 32},
                                 .summation = summation,
                                 .threads = 32,
                                 .cycles_per_k = cycles_per_k});
}

static void enumerate_plain(tg_query *query)
{
    offer(query, 128, IN_ORDER, 64);
    offer(query, 4, IN_ORDER, 8);
    offer(query, 2, IN_SLICES, 3);
}

static void enumerate_fast(tg_query *query)
{
    if (query->aligned) {
        offer(query, 128, IN_ORDER + IN_SLICES, 16);
    } else {
        tg_decline(query, "needs aligned inputs");
    }
}

static const tg_key no_keys[] = {{0}};
static const tg_solver plain = {.family = "plain",
                                .keys = no_keys,
                                .abilities = TG_TAKES_MATRICES,
                                .enumerate = enumerate_plain};
static const tg_solver fast = {.family = "fast", .keys = no_keys, .enumerate = enumerate_fast};
static const tg_solver *const toys[] = {&plain, &fast, NULL};

static tg_schedule schedule;
static tg_error refusal = TG_ERROR_INIT;

/* Leaves the intervals in `schedule`. */
static tg_status plan(const tg_problem *problem)
{
    const tg_profile profile = {.name = "toy",
                                .max_threads = 32,
                                .compute_units = 64,
                                .rates = {.busy_threads = 32, .load_bytes = 64}};
    const tg_order order = order_of(problem);
    tg_schedule_release(&schedule);
    return tg_schedule_make(&schedule, (tg_planner){toys, &profile, NULL}, &(tg_allowance){8, 0.1},
                            &order, &refusal);
}

static tg_kernel kernel_at(int64_t m)
{
    return *schedule.intervals[tg_schedule_find(&schedule, m, true)].kernel;
}

static void a_family_is_asked_only_what_it_takes(void **state)
{
    (void)state;
    const char *const lacking[] = {"packed weights", "fp8",         "scales", "groups",
                                   "these formats",  "zero points", "a gate"};
    tg_problem problems[] = {
        product_of(TG_TYPE_BF16, TG_TYPE_S8), product_of(TG_TYPE_E5M2, TG_TYPE_E4M3),
        product_of(TG_TYPE_S8, TG_TYPE_S8),   product_of(TG_TYPE_F32, TG_TYPE_F32),
        product_of(TG_TYPE_F32, TG_TYPE_F16), product_of(TG_TYPE_U8, TG_TYPE_U8),
        product_of(TG_TYPE_F16, TG_TYPE_F16)};
    problems[2].b_scaling.scale_type = TG_TYPE_F16;
    problems[3].group_count = 1;
    problems[5].a_scaling.zero_type = TG_TYPE_U8;
    problems[6].flags = TG_GATED;
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        assert_int_equal(plan(&problems[i]), TG_OK);
        problems[i].kernel = "fast";
        assert_int_equal(plan(&problems[i]), TG_UNSUPPORTED);
        assert_contains(refusal.message, "fast: does not take");
        assert_contains(refusal.message, lacking[i]);
    }
}

static void batch_invariance_keeps_one_summation_in_every_plan(void **state)
{
    (void)state;
    tg_problem problem = product_of(TG_TYPE_F16, TG_TYPE_F16);
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    assert_int_equal(plan(&problem), TG_OK);
    assert_int_equal(kernel_at(1).summation, IN_SLICES);
    assert_true(kernel_at(1).split_k > 1);
    assert_ptr_equal(kernel_at(4096).solver, &fast);

    problem.flags = TG_BATCH_INVARIANT;
    for (int variant = 0; variant < 8; variant++) {
        problem.max_m = variant & 1 ? 1 : TG_MAX_SIZE;
        problem.input_alignment = variant & 2 ? 16 : 0;
        problem.group_count = variant & 4 ? 300 : 0;
        assert_int_equal(plan(&problem), TG_OK);
        assert_int_equal(kernel_at(1).values[TG_TILE_M], 4);
        for (uint32_t i = 0; i < schedule.interval_count; i++) {
            assert_int_equal(schedule.intervals[i].kernel->summation, IN_ORDER);
            assert_int_equal(schedule.intervals[i].kernel->split_k, 1);
        }
    }
    problem.group_count = 0;
    problem.kernel = "fast";
    assert_int_equal(plan(&problem), TG_UNSUPPORTED);
    assert_contains(refusal.message, "fast: does not sum in the one order");
    problem.kernel = "plain:split-k=2";
    assert_int_equal(plan(&problem), TG_UNSUPPORTED);
    assert_contains(refusal.message, "a batch-invariant product does not split K");
}

static void many_small_groups_get_small_tiles(void **state)
{
    (void)state;
    tg_problem problem = product_of(TG_TYPE_F16, TG_TYPE_S4);
    problem.min_m = problem.max_m = 1024;
    problem.group_count = 2;
    assert_int_equal(plan(&problem), TG_OK);
    assert_int_equal(kernel_at(1024).values[TG_TILE_M], 128);
    problem.group_count = 256;
    assert_int_equal(plan(&problem), TG_OK);
    assert_true(kernel_at(1024).values[TG_TILE_M] <= 4);
}

static void groups_step_through_packed_weights_and_their_scales(void **state)
{
    (void)state;
    tg_problem problem = product_of(TG_TYPE_F16, TG_TYPE_U4);
    problem.n = 3;
    problem.k = 65;
    problem.group_count = 5;
    problem.b_scaling = (tg_scaling){TG_TYPE_F16, TG_TYPE_U8, 1, 64};
    assert_int_equal(plan(&problem), TG_OK);

    tg_dispatch dispatch =
        tg_dispatch_of(1, (tg_span){0x1000, 130}, (tg_span){0x2000, 720}, (tg_span){0x3000, 12});
    dispatch.b_scales = (tg_span){0x4000, 60};
    dispatch.b_zeros = (tg_span){0x5000, 30};
    dispatch.group_offsets = (tg_span){0x6000, 24};
    tg_launch launch;
    assert_int_equal(tg_schedule_launch(&schedule, &dispatch, &launch, NULL), TG_OK);
    assert_int_equal(launch.b.leading_dimension, 96);
    assert_int_equal(launch.b.batch_stride, tg_weights_size(TG_TYPE_U4, 65, 3));
    assert_int_equal(launch.b_scales.batch_stride, 12);
    assert_int_equal(launch.b_zeros.batch_stride, 6);

    uint64_t *const sizes[] = {&dispatch.b.memory.size, &dispatch.b_scales.size,
                               &dispatch.b_zeros.size, &dispatch.group_offsets.size};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        --*sizes[i];
        assert_int_equal(tg_schedule_launch(&schedule, &dispatch, &launch, &refusal),
                         TG_INVALID_ARGUMENT);
        assert_int_equal(refusal.limit, ++*sizes[i]);
    }
}

static void splits_start_on_a_tile_and_on_a_block(void **state)
{
    (void)state;
    tg_problem problem = product_of(TG_TYPE_F16, TG_TYPE_S4);
    problem.k = 1000;
    assert_int_equal(tg_split_depth(LOWERED(&problem), problem.k, 24, 3), 336);
    problem.b_scaling = (tg_scaling){.scale_type = TG_TYPE_F16, .depth = 128};
    assert_int_equal(tg_split_depth(LOWERED(&problem), problem.k, 24, 3), 384);
}

static void a_flag_that_cannot_apply_changes_neither_the_product_nor_its_key(void **state)
{
    (void)state;
    static const struct {
        tg_type a, b, scales;
        uint32_t depth, kept;
    } forms[] = {{TG_TYPE_F32, TG_TYPE_F32, TG_TYPE_NONE, 0, TG_ALLOW_TF32},
                 {TG_TYPE_F16, TG_TYPE_F16, TG_TYPE_NONE, 0, TG_ALLOW_F16_SUMS},
                 {TG_TYPE_BF16, TG_TYPE_BF16, TG_TYPE_NONE, 0, 0},
                 {TG_TYPE_F16, TG_TYPE_S4, TG_TYPE_F16, 32,
                  TG_ALLOW_PRESCALED_WEIGHTS | TG_ALLOW_F16_SUMS | TG_ALLOW_QUANTISED_A},
                 {TG_TYPE_F16, TG_TYPE_S8, TG_TYPE_F16, TG_WHOLE,
                  TG_ALLOW_PRESCALED_WEIGHTS | TG_ALLOW_QUANTISED_A},
                 {TG_TYPE_S8, TG_TYPE_S8, TG_TYPE_F32, TG_WHOLE, 0},
                 {TG_TYPE_E4M3, TG_TYPE_E5M2, TG_TYPE_F32, TG_WHOLE, TG_ALLOW_UNPROMOTED_FP8},
                 {TG_TYPE_E4M3, TG_TYPE_E4M3, TG_TYPE_F32, 128, 0},
                 {TG_TYPE_BF16, TG_TYPE_U4, TG_TYPE_BF16, 32, TG_ALLOW_PRESCALED_WEIGHTS},
                 {TG_TYPE_BF16, TG_TYPE_U4, TG_TYPE_F16, 32, 0},
                 {TG_TYPE_F16, TG_TYPE_S8, TG_TYPE_NONE, 0, 0},
                 /* General formats. */
                 {TG_TYPE_F32, TG_TYPE_F16, TG_TYPE_NONE, 0, 0},
                 {TG_TYPE_F32, TG_TYPE_S4, TG_TYPE_F32, 32, 0},
                 {TG_TYPE_F16, TG_TYPE_S4, TG_TYPE_F16, 16, 0},
                 {TG_TYPE_F16, TG_TYPE_U5, TG_TYPE_F16, 32, 0},
                 {TG_TYPE_F16, TG_TYPE_E4M3, TG_TYPE_F16, TG_WHOLE, 0}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        tg_problem problem = product_of(forms[i].a, forms[i].b);
        problem.b_scaling = (tg_scaling){.scale_type = forms[i].scales, .depth = forms[i].depth};
        const tg_product strict = order_of(&problem).product;
        problem.flags = TG_SHORTCUTS;
        assert_int_equal(order_of(&problem).product.shortcuts, forms[i].kept);
        assert_int_equal(tg_problem_shortcuts(&problem), forms[i].kept);
        assert_int_equal(tg_products_equal(LOWERED(&problem), &strict), forms[i].kept == 0);

        problem.flags |= TG_CONSTANT_WEIGHTS;
        const tg_product_key keys[] = {tg_key_of(&strict), tg_key_of(LOWERED(&problem))};
        assert_int_equal(tg_keys_compare(&keys[0], &keys[1]) == 0, forms[i].kept == 0);
        assert_int_equal(tg_key_problem(&keys[1]).flags, forms[i].kept);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_documented_pairs_of_types_are_taken),
        cmocka_unit_test(only_leaky_relu_has_a_slope),
        cmocka_unit_test(unsupported_scalings_name_their_field),
        cmocka_unit_test(other_unsupported_combinations_name_their_field),
        cmocka_unit_test(a_family_is_asked_only_what_it_takes),
        cmocka_unit_test(batch_invariance_keeps_one_summation_in_every_plan),
        cmocka_unit_test(many_small_groups_get_small_tiles),
        cmocka_unit_test(groups_step_through_packed_weights_and_their_scales),
        cmocka_unit_test(splits_start_on_a_tile_and_on_a_block),
        cmocka_unit_test(a_flag_that_cannot_apply_changes_neither_the_product_nor_its_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
