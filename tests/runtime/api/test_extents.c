/* Strides, sizes and grids that overflow narrow arithmetic or a device's limits. */
#include "backends/vulkan/product.h"
#include "backends/vulkan/scattered.h"
#include "conformance/cases.h"

#include <stdlib.h>

enum { GRID_LIMIT = 65535 }; /* The least that Vulkan allows, in each dimension. */

static vulkan_app app;
static guarded_harness harness;
static case_list plain_cases, other_cases;
static random_source source = {1};
static bool is_wide; /* Tell more kinds of case apart. */

/* Cases that a test treats as one. */
typedef bool case_likeness(const conformance_case *left, const conformance_case *right);

static bool of_one_family(const conformance_case *left, const conformance_case *right)
{
    return same_family(&left->kernel, &right->kernel);
}

static bool same_passes(const conformance_case *left, const conformance_case *right)
{
    return of_one_family(left, right) && left->split == right->split;
}

static bool same_addressing(const conformance_case *left, const conformance_case *right)
{
    const bool same_code = strcmp(left->kernel.style, right->kernel.style) == 0 &&
                           left->problem.input_alignment == right->problem.input_alignment;
    return (is_wide ? same_code : of_one_family(left, right)) &&
           left->problem.a_layout == right->problem.a_layout &&
           left->problem.b_layout == right->problem.b_layout;
}

static bool same_loader(const conformance_case *left, const conformance_case *right)
{
    return (!is_wide || of_one_family(left, right)) && left->feature == right->feature &&
           (tg_type_bits(left->problem.b_type) == 4) == (tg_type_bits(right->problem.b_type) == 4);
}

static int64_t tile_volume(const conformance_case *which)
{
    return which->kernel.tile[0] * which->kernel.tile[1] * which->kernel.tile[2];
}

/* Of each set of like cases, visits the one with the smallest tile. */
static void for_each_kind_in(case_list list, case_likeness *alike,
                             void (*visit)(const conformance_case *which))
{
    int visited = 0;
    for (int i = 0; i < list.count; i++) {
        const conformance_case *which = &list.cases[i];
        bool chosen = which->planned_row_count == 0;
        for (int j = 0; chosen && j < list.count; j++) {
            const conformance_case *other = &list.cases[j];
            const int64_t smaller_by = tile_volume(which) - tile_volume(other);
            chosen = other->planned_row_count > 0 || !alike(which, other) || smaller_by < 0 ||
                     (smaller_by == 0 && i <= j);
        }
        if (chosen) {
            visit(which);
            visited++;
        }
    }
    assert_true(visited > 0);
}

static void for_each_kind(case_likeness *alike, void (*visit)(const conformance_case *which))
{
    for_each_kind_in(plain_cases, alike, visit);
}

/* Gives a subcase's matrices lines of `leading` elements, and no gaps between batches. */
static void set_leading_dimensions(product_subcase *subcase, int64_t leading)
{
    for (tg_operand role = 0; role < TG_OPERAND_COUNT; role++) {
        tg_matrix *matrix = dispatch_matrix(&subcase->dispatch, role);
        if (matrix != NULL) {
            matrix->leading_dimension = leading;
            matrix->batch_stride = leading * subcase_operand(subcase, role).lines;
        }
    }
}

static void run_far_apart(const conformance_case *which)
{
    static const scattered_strides strides[] = {{(INT64_C(1) << 32) - STRIDE_UNIT, 1 << 18},
                                                {INT64_C(1) << 31, 1 << 18},
                                                {1 << 18, INT64_C(1) << 31},
                                                {1 << 27, INT64_C(1) << 39}};
    const int64_t *tile = which->kernel.tile;
    for (size_t i = 0; i < sizeof strides / sizeof strides[0]; i++) {
        const product_subcase subcase = case_subcase_of_size(
            which, &source, tile[0] + 2, tile[1] + 2, tile[2] + 2, i < 2 ? 1 : 2);
        if (!scattered_subcase_passes(&harness, &subcase, strides[i])) {
            fail_msg("with lines %lld and batches %lld elements apart", (long long)strides[i].line,
                     (long long)strides[i].batch);
        }
    }
}

static void offsets_do_not_wrap_in_32_bits(void **state)
{
    (void)state;
    if (!can_scatter(&app)) {
        print_message("This device's addresses are not the host's.\n");
        skip();
    }
    for_each_kind(same_addressing, run_far_apart);
    for_each_kind_in(other_cases, same_loader, run_far_apart);
}

static void run_over_128_mib(const conformance_case *which)
{
    static const tg_operand roles[] = {TG_OPERAND_A, TG_OPERAND_B, TG_OPERAND_D};
    for (size_t i = 0; i < sizeof roles / sizeof roles[0]; i++) {
        product_subcase subcase = case_subcase_of_size(which, &source, 16, 16, 16, 2);
        set_leading_dimensions(&subcase, 16);
        dispatch_matrix(&subcase.dispatch, roles[i])->batch_stride =
            (128 << 20) / subcase_operand(&subcase, roles[i]).element_bytes;
        subcase.dispatch.c = subcase.in_place ? subcase.dispatch.d : subcase.dispatch.c;
        assert_true(subcase_passes(&harness.base, &subcase));
    }
}

static void operands_may_exceed_the_storage_range(void **state)
{
    (void)state;
    for_each_kind(of_one_family, run_over_128_mib);
}

static void run_views(const conformance_case *which)
{
    for (uint64_t step = 1; step <= 3; step += 2) {
        product_subcase subcase = case_subcase_of_size(which, &source, 16, 16, 16, 2);
        set_leading_dimensions(&subcase, 16);
        for (tg_operand role = 0; role < TG_OPERAND_COUNT; role++) {
            const uint64_t element = (uint64_t)subcase_operand(&subcase, role).element_bytes;
            subcase.offsets[role] = step * (which->problem.input_alignment ? 16 : element);
            if (dispatch_matrix(&subcase.dispatch, role) != NULL) {
                dispatch_matrix(&subcase.dispatch, role)->batch_stride = 512;
            }
        }
        assert_true(subcase_passes(&harness.base, &subcase));
    }
}

static void views_keep_their_batch_strides_and_byte_offsets(void **state)
{
    (void)state;
    for_each_kind(same_addressing, run_views);
}

static void run_treacherous_shapes(const conformance_case *which)
{
    /* Each has given wrong results in another library: M, N, K and batches. */
    static const int64_t shapes[][4] = {
        {64, 45, 128, 32}, {16, 9, 256, 1}, {17, 17, 16, 1}, {64, 64, 64, 1}, {128, 128, 65, 1}};
    for (size_t i = 0; i < sizeof shapes / sizeof shapes[0]; i++) {
        const int64_t *size = shapes[i];
        const product_subcase subcase =
            case_subcase_of_size(which, &source, size[0], size[1], size[2], size[3]);
        assert_true(subcase_passes(&harness.base, &subcase));
    }
}

static void treacherous_shapes_are_right(void **state)
{
    (void)state;
    for_each_kind(same_addressing, run_treacherous_shapes);
}

static void run_large_grids(const conformance_case *which)
{
    const int64_t *tile = which->kernel.tile;
    const int64_t sizes[][3] = {{(GRID_LIMIT + 1) * tile[0] + 1, 1, 1},
                                {1, (GRID_LIMIT + 1) * tile[1] + 1, 1},
                                {1, 1, 70000}};
    for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
        product_subcase subcase =
            case_subcase_of_size(which, &source, sizes[i][0], sizes[i][1], 1, sizes[i][2]);
        if (which->split == ANY_SPLIT) {
            kernel_name_with_split(which->kernel.name, 2, subcase.kernel);
        }
        assert_true(subcase_passes(&harness.base, &subcase));
    }
}

static void grids_may_exceed_the_limit_in_any_dimension(void **state)
{
    (void)state;
    for_each_kind(same_passes, run_large_grids);
}

static void run_many_steps(const conformance_case *which)
{
    const int64_t k = (GRID_LIMIT + 2) * which->kernel.tile[2] + 1;
    product_subcase subcase = case_subcase_of_size(which, &source, 1, 1, k, 1);
    subcase.data = DATA_SMALL_INTEGERS; /* Anything inexact has a uselessly wide range at this K. */
    subcase.dispatch.alpha = 1;
    if (which->split == ANY_SPLIT) { /* A split would share out the steps. */
        kernel_name_with_split(which->kernel.name, 1, subcase.kernel);
    }
    assert_true(subcase_passes(&harness.base, &subcase));
}

/* Some drivers silently end a shader's loops after 65,535 iterations. */
static void sums_may_take_more_than_65535_steps(void **state)
{
    (void)state;
    for_each_kind(of_one_family, run_many_steps);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        validated_test(offsets_do_not_wrap_in_32_bits),
        validated_test(operands_may_exceed_the_storage_range),
        validated_test(views_keep_their_batch_strides_and_byte_offsets),
        validated_test(treacherous_shapes_are_right),
        validated_test(grids_may_exceed_the_limit_in_any_dimension),
        validated_test(sums_may_take_more_than_65535_steps),
    };
    is_wide = has_argument(argc, argv, "--wide");
    app_start(&app);
    app_open_extended(&app);
    harness = guarded_harness_create(&app);
    const tg_profile *profile = tg_device_profile(app.device);
    const case_request others = {.features = 1U << FEATURE_WEIGHTS | 1U << FEATURE_SCALED |
                                             1U << FEATURE_GROUPS};
    app_require(case_list_select(profile, &(case_request){.features = 1U << FEATURE_PLAIN},
                                 &plain_cases) == CLI_SUCCESS &&
                    case_list_select(profile, &others, &other_cases) == CLI_SUCCESS,
                "listing the cases");
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    free(plain_cases.cases);
    free(other_cases.cases);
    guarded_harness_destroy(&harness);
    return app_stop(&app, failures);
}
