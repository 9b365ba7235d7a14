/* The cases of all but plain products cover what they claim to on the devices
 * that the tests run, and none is missing for lack of a kernel. No device is needed. */
#include "cli/kinds.h"
#include "conformance/cases.h"
#include "conformance/layer_problems.h"
#include "inspect/profile.h"
#include "support/testing.h"

#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static const char *const devices[] = {"lavapipe", "h100", "a100", "rtx-4090", "rtx-5090"};
enum { DEVICE_COUNT = COUNT_OF(devices), LISTED_DEVICES = 2 };

static tg_profile *profiles[DEVICE_COUNT];
static case_list lists[LISTED_DEVICES];

static void every_form_has_a_kernel_with_and_without_invariance(void **state)
{
    (void)state;
    for (int device = 0; device < DEVICE_COUNT; device++) {
        for (int form = 0; form < 2 * FORM_COUNT; form++) {
            if (form_feature(form_at(form / 2)) == FEATURE_COUNT) {
                continue;
            }
            tg_problem problem = form_problem(form_at(form / 2));
            problem.n = problem.k = 1000;
            problem.flags |= form % 2 ? TG_BATCH_INVARIANT : 0;
            tg_error error = TG_ERROR_INIT;
            tg_schedule *schedule = NULL;
            if (tg_schedule_create(profiles[device], &problem, &schedule, &error) != TG_OK) {
                char description[DESCRIPTION_SIZE] = "";
                problem_describe(&problem, description);
                fail_msg("%s: %s", description, error.message);
            }
            tg_schedule_destroy(schedule);
        }
    }
}

/* Sets a bit for each circumstance that the subcase holds, and returns how many there are. */
typedef size_t circumstances(const product_subcase *subcase, uint64_t *met);

static size_t note(const bool *holds, size_t count, uint64_t *met)
{
    for (size_t i = 0; i < count; i++) {
        *met |= (uint64_t)holds[i] << i;
    }
    return count;
}

static bool has_ragged_blocks(const tg_problem *problem)
{
    const int64_t depth = scale_depth(problem);
    return depth > 0 && problem->k > depth && problem->k % depth != 0;
}

static size_t of_weights(const product_subcase *subcase, uint64_t *met)
{
    const tg_problem *problem = &subcase->problem;
    const tg_scaling *scaling = &problem->b_scaling;
    const tg_dispatch *dispatch = &subcase->dispatch;
    const bool scaled = has_scales(problem);
    const bool batched = scaled && dispatch->batch_count > 1;
    const bool takes_any_a = strncmp(subcase->kernel, "tma-", strlen("tma-")) != 0;
    const bool holds[] = {problem->b_type == TG_TYPE_S8,
                          problem->b_type == TG_TYPE_U8,
                          problem->b_type == TG_TYPE_S4,
                          problem->b_type == TG_TYPE_U4,
                          !takes_any_a || problem->a_layout == TG_COLUMN_MAJOR,
                          !takes_any_a || subcase->offsets[TG_OPERAND_A] % 16 != 0,
                          !scaled,
                          scaled && scaling->lines == TG_WHOLE,
                          scaling->lines == 1,
                          scaling->lines == 128 && problem->n > 128,
                          scaled && scaling->depth == TG_WHOLE,
                          scaling->depth == 32,
                          scaling->depth == 64,
                          scaling->depth == 128,
                          scaling->scale_type == TG_TYPE_F16,
                          scaling->scale_type == TG_TYPE_BF16,
                          scaling->scale_type == TG_TYPE_F32,
                          has_ragged_blocks(problem),
                          problem->k > 0 && problem->k < scaling->depth,
                          scaled && problem->k == 0,
                          scaling->zero_type != TG_TYPE_NONE && subcase->data == DATA_HUGE_SCALES,
                          scaled && subcase->data == DATA_TINY_SCALES,
                          scaled && subcase->data == DATA_NON_FINITE,
                          batched && dispatch->b.batch_stride == 0,
                          batched && dispatch->b.batch_stride > 0,
                          dispatch->b.leading_dimension > problem->k + 32,
                          subcase->offsets[TG_OPERAND_B_SCALES] % 16 != 0,
                          scaled && problem->flags & TG_CONSTANT_WEIGHTS,
                          kernel_name_split(subcase->kernel) > 1};
    return note(holds, COUNT_OF(holds), met);
}

static size_t of_scaled(const product_subcase *subcase, uint64_t *met)
{
    const tg_problem *problem = &subcase->problem;
    const tg_scaling *a = &problem->a_scaling;
    const tg_scaling *b = &problem->b_scaling;
    /* CUDA's portable family takes only integers, with scales for all of K. */
    const bool takes_less =
        strstr(subcase->kernel, "portable:") && !strstr(subcase->kernel, "thread=");
    const bool holds[] = {
        takes_less || (subcase->data == DATA_EVERY_A && problem->a_type == TG_TYPE_E4M3),
        takes_less || (subcase->data == DATA_EVERY_A && problem->a_type == TG_TYPE_E5M2),
        takes_less || (subcase->data == DATA_EVERY_B && problem->b_type == TG_TYPE_E4M3),
        takes_less || (subcase->data == DATA_EVERY_B && problem->b_type == TG_TYPE_E5M2),
        takes_less || (subcase->data == DATA_LARGEST && type_is_fp8(problem->a_type) &&
                       scale_depth(problem) == TG_WHOLE),
        problem->a_type == TG_TYPE_S8,
        problem->a_type == TG_TYPE_U8,
        takes_less || !has_scales(problem),
        a->scale_type != TG_TYPE_NONE && a->lines == TG_WHOLE,
        a->lines == 1,
        takes_less || a->depth == 128,
        b->scale_type != TG_TYPE_NONE && b->lines == TG_WHOLE,
        b->lines == 1,
        takes_less || b->depth == 128,
        b->lines == 128 && problem->n > 128,
        takes_less || has_ragged_blocks(problem),
        has_scales(problem) && subcase->data == DATA_TINY_SCALES,
        has_scales(problem) && subcase->data == DATA_NON_FINITE,
        a->scale_type != TG_TYPE_NONE && subcase->dispatch.batch_count > 1 &&
            subcase->dispatch.a.batch_stride > 0};
    return note(holds, COUNT_OF(holds), met);
}

static size_t of_groups(const product_subcase *subcase, uint64_t *met)
{
    const tg_problem *problem = &subcase->problem;
    bool holds[GROUPS_KIND_COUNT + 5] = {
        problem->group_count > 256, problem->b_layout == TG_ROW_MAJOR,
        problem->b_layout == TG_COLUMN_MAJOR,
        problem->group_count > 1 && subcase->dispatch.b.batch_stride == 0,
        subcase->in_place && subcase->dispatch.beta != 0 && subcase->groups >= GROUPS_INSET};
    holds[COUNT_OF(holds) - 1 - subcase->groups] =
        problem->group_count > 2 && subcase->dispatch.m > subcase->tile_rows;
    return note(holds, COUNT_OF(holds), met);
}

static size_t of_formats(const product_subcase *subcase, uint64_t *met)
{
    const tg_problem *problem = &subcase->problem;
    const bool has_offsets = problem->b_offset_type != TG_TYPE_NONE;
    const bool holds[] = {bits_above_nibble(problem->b_type) > 0 && problem->k % 32 != 0,
                          bits_above_nibble(problem->b_type) > 0 && problem->k > 128,
                          type_has_table(problem->b_type) && subcase->data == DATA_RANDOM_BYTES,
                          type_is_fp8(problem->b_type) && type_is_wide_float(problem->a_type),
                          type_is_wide_float(problem->a_type) && subcase->data == DATA_ALL_BITS,
                          has_offsets && has_ragged_blocks(problem),
                          has_offsets && subcase->data == DATA_RANDOM_BYTES,
                          problem->b_scaling.zero_type != TG_TYPE_NONE,
                          has_scales(problem) && subcase->data == DATA_TINY_SCALES,
                          has_scales(problem) && subcase->data == DATA_NON_FINITE,
                          has_scales(problem) && subcase->dispatch.b_repeats > 1,
                          has_scales(problem) && subcase->spare_k > 0,
                          kernel_name_split(subcase->kernel) > 1};
    return note(holds, COUNT_OF(holds), met);
}

static size_t of_zero_points(const product_subcase *subcase, uint64_t *met)
{
    const tg_problem *problem = &subcase->problem;
    const bool of_a = problem->a_scaling.zero_type != TG_TYPE_NONE;
    const bool of_b = problem->b_scaling.zero_type != TG_TYPE_NONE;
    const bool holds[] = {of_a && !of_b,
                          of_b && !of_a,
                          of_a && of_b && problem->k % 16 != 0,
                          has_scales(problem),
                          !has_scales(problem) && subcase->data == DATA_ALL_BITS,
                          subcase->data == DATA_LARGEST && problem->k > INT32_MAX / (124 * 249),
                          kernel_name_split(subcase->kernel) > 1};
    return note(holds, COUNT_OF(holds), met);
}

static size_t of_gates(const product_subcase *subcase, uint64_t *met)
{
    const tg_problem *problem = &subcase->problem;
    const bool holds[] = {problem->n % 4 == 2, problem->n > 0 && problem->n % 8 == 0,
                          subcase->offsets[TG_OPERAND_D] % 8 != 0};
    return note(holds, COUNT_OF(holds), met);
}

static size_t of_routing(const product_subcase *subcase, uint64_t *met)
{
    const tg_problem *problem = &subcase->problem;
    bool holds[IDS_KIND_COUNT + 2] = {problem->n > 512,
                                      subcase->dispatch.m * problem->experts_per_token > 256};
    holds[COUNT_OF(holds) - 1 - subcase->ids] = problem->group_count > 1 && subcase->dispatch.m > 1;
    return note(holds, COUNT_OF(holds), met);
}

static bool overlaps(operand_shape shape)
{
    return shape.lines > 1 && shape.line_stride < shape.length;
}

static size_t of_attention(const product_subcase *subcase, uint64_t *met)
{
    const tg_dispatch *dispatch = &subcase->dispatch;
    const bool holds[] = {subcase->spare_n > 0,
                          subcase->spare_k > 0,
                          dispatch->outer.count > 1 && dispatch->batch_count > 1,
                          dispatch->outer.count > 1 && dispatch->outer.b_stride == 0,
                          (dispatch->b_repeats > 1 && dispatch->batch_count > dispatch->b_repeats),
                          dispatch->b_outer_repeats > 1,
                          overlaps(subcase_operand(subcase, TG_OPERAND_A))};
    return note(holds, COUNT_OF(holds), met);
}

static size_t of_networks(const product_subcase *subcase, uint64_t *met)
{
    const tg_problem *problem = &subcase->problem;
    const bool holds[] = {problem->hidden[0].width % 8 != 0 || problem->k % 8 != 0,
                          problem->hidden[0].width % 16 == 0,
                          subcase->dense_layer == 0 && subcase->data == DATA_NON_FINITE,
                          subcase->dense_layer == problem->hidden_count,
                          subcase->data == DATA_TIES,
                          subcase->dispatch.m == 0};
    return note(holds, COUNT_OF(holds), met);
}

static size_t of_convolutions(const product_subcase *subcase, uint64_t *met)
{
    const tg_problem *problem = &subcase->problem;
    const tg_dispatch *dispatch = &subcase->dispatch;
    const bool is_padded = problem->convolution.padding[0] + problem->convolution.padding[1] > 0;
    const bool holds[] = {is_padded && dispatch->m > rows_of_image(problem),
                          is_padded && subcase->data == DATA_INFINITE_BORDERS,
                          dispatch->a.leading_dimension > channel_count(problem),
                          dispatch->batch_count > 1 && dispatch->a.batch_stride > 0 &&
                              dispatch->a.batch_stride < dispatch->a.leading_dimension,
                          output_side(&problem->convolution, 1) > 16,
                          channel_count(problem) % 8 == 0};
    return note(holds, COUNT_OF(holds), met);
}

static size_t of_training(const product_subcase *subcase, uint64_t *met)
{
    const tg_dispatch *dispatch = &subcase->dispatch;
    const bool has_sums = subcase->problem.flags & TG_BIAS_GRADIENT && subcase->problem.n > 0;
    const bool holds[] = {has_sums && dispatch->m == 0 && dispatch->batch_count > 0,
                          has_sums && dispatch->m > 8 &&
                              dispatch->batch_count * or_one(dispatch->outer.count) > 1};
    return note(holds, COUNT_OF(holds), met);
}

static void assert_family_meets(const case_list *list, const conformance_case *first,
                                circumstances *find)
{
    uint64_t met = 0;
    size_t count = 0;
    for (const conformance_case *which = list->cases; which < list->cases + list->count; which++) {
        const bool belongs =
            which->feature == first->feature && same_family(&which->kernel, &first->kernel);
        for (int i = 0; belongs && i < which->subcase_count; i++) {
            const product_subcase subcase = case_subcase(which, DEFAULT_SEED, i);
            count = find(&subcase, &met);
        }
    }
    if (met != (UINT64_C(1) << count) - 1) {
        fail_msg("the family of %s misses the circumstances %#llx of %s", first->kernel.name,
                 (unsigned long long)(~met & ((UINT64_C(1) << count) - 1)),
                 feature_name(first->feature));
    }
}

static void each_family_meets_every_circumstance(void **state)
{
    (void)state;
    static circumstances *const finders[FEATURE_COUNT] = {
        [FEATURE_WEIGHTS] = of_weights,         [FEATURE_SCALED] = of_scaled,
        [FEATURE_GROUPS] = of_groups,           [FEATURE_FORMATS] = of_formats,
        [FEATURE_ZERO_POINTS] = of_zero_points, [FEATURE_GATED] = of_gates,
        [FEATURE_ROUTED] = of_routing,          [FEATURE_ATTENTION] = of_attention,
        [FEATURE_NETWORKS] = of_networks,       [FEATURE_CONVOLUTIONS] = of_convolutions,
        [FEATURE_TRAINING] = of_training};
    for (const case_list *list = lists; list < lists + LISTED_DEVICES; list++) {
        for (const conformance_case *which = list->cases; which < list->cases + list->count;
             which++) {
            /* Exact sums with unusual blocks of lines are basic, and more families take them. */
            const bool is_typical =
                which->feature != FEATURE_FORMATS || is_in_general_formats(&which->problem);
            if (which->split != 0 && finders[which->feature] != NULL && is_typical) {
                assert_family_meets(list, which, finders[which->feature]);
            }
        }
    }
}

static void each_device_meets_every_format_and_block(void **state)
{
    (void)state;
    const uint32_t floats = 1U << TG_TYPE_F16 | 1U << TG_TYPE_BF16 | 1U << TG_TYPE_F32;
    const uint32_t of_blocks = floats | 1U << TG_TYPE_NONE | 1U << TG_TYPE_E4M3 |
                               1U << TG_TYPE_UE4M3 | 1U << TG_TYPE_E8M0 | 1U << TG_TYPE_S8_F16;
    const uint32_t codes = (2U << TG_TYPE_NF4) - (1U << TG_TYPE_S4);
    const uint32_t sides = 2 * TG_MAX_BLOCK_SIDE - 16;
    for (const case_list *list = lists; list < lists + LISTED_DEVICES; list++) {
        struct {
            uint32_t b, a_scales, b_scales, offsets, weights, depths, lines, flags;
        } met = {0};
        for (const conformance_case *which = list->cases; which < list->cases + list->count;
             which++) {
            const tg_problem *problem = &which->problem;
            met.b |= 1U << problem->b_type;
            met.a_scales |= 1U << problem->a_scaling.scale_type;
            met.b_scales |= 1U << problem->b_scaling.scale_type;
            met.offsets |= 1U << problem->b_offset_type;
            met.flags |= (uint32_t)problem->flags;
            met.weights |= 1U << problem->expert_weight_type;
            met.depths |= (uint32_t)scale_depth(problem);
            met.lines |= problem->b_scaling.lines;
        }
        assert_int_equal(met.b & codes, codes);
        assert_int_equal(met.a_scales, of_blocks);
        assert_int_equal(met.b_scales, of_blocks);
        assert_int_equal(met.offsets, of_blocks);
        assert_int_equal(met.weights, floats | 1U << TG_TYPE_NONE);
        assert_true(met.flags & TG_BIAS_PER_GROUP && met.flags & TG_ROW_PER_CHOICE);
        assert_int_equal(met.depths, sides);
        assert_int_equal(met.lines, sides | 1);
    }
}

/* A bit for each value that the cases of a device show. */
typedef struct neural_values {
    uint32_t hidden_activations, hidden_counts, network_types, image_types, windows;
    uint32_t slopes, kept_types, read_types;
    uint64_t circumstances;
    size_t circumstance_count;
} neural_values;

static void note_neural_values(const product_subcase *subcase, neural_values *met)
{
    const tg_problem *problem = &subcase->problem;
    const bool is_network = has_hidden_layers(problem);
    const bool reads_z = problem->flags & TG_ACTIVATION_GRADIENT;
    const bool has_z = problem->pre_activation_type != TG_TYPE_NONE;
    const bool is_transposed = problem->d_layout == TG_COLUMN_MAJOR;
    const bool splits = kernel_name_split(subcase->kernel) > 1;
    const bool has_one_group = is_network && problem->group_count == 1;
    const int64_t channels = has_images(problem) ? channel_count(problem) : 0;
    bool is_widest = false;
    for (uint32_t layer = 0; layer < problem->hidden_count; layer++) {
        met->hidden_activations |= 1U << problem->hidden[layer].activation;
        is_widest |= problem->hidden[layer].width == TG_MAX_LAYER_WIDTH;
    }
    met->hidden_counts |= 1U << problem->hidden_count;
    met->network_types |= is_network ? 1U << problem->a_type : 0;
    met->image_types |= channels > 0 ? 1U << problem->a_type : 0;
    met->windows |= channels > 0 ? 1U << kind_of_window(problem) : 0;
    met->slopes |= reads_z && subcase->data == DATA_NON_FINITE ? 1U << problem->activation : 0;
    *(reads_z ? &met->read_types : &met->kept_types) |=
        has_z ? 1U << problem->pre_activation_type : 0;
    const bool holds[] = {is_widest,
                          is_network && problem->bias_type == TG_TYPE_NONE,
                          is_network && problem->flags & TG_BIAS_PER_GROUP,
                          is_network && subcase->offsets[TG_OPERAND_A] % 16 != 0,
                          has_one_group && subcase->groups == GROUPS_ALL_EMPTY,
                          has_one_group && subcase->groups == GROUPS_INSET,
                          channels == 1,
                          channels == 3,
                          channels == 8,
                          channels == 17,
                          channels == 64,
                          channels == 96,
                          channels > 0 && problem->b_layout == TG_ROW_MAJOR,
                          channels > 0 && splits,
                          subcase->reads_z_in_place,
                          has_z && splits,
                          has_z && problem->group_count > 0,
                          has_z && has_weights(problem),
                          has_z && is_integer(problem->a_type),
                          has_z && is_transposed,
                          is_transposed && splits,
                          is_transposed && subcase->dispatch.beta != 0,
                          problem->flags & TG_BIAS_PER_ROW && splits};
    met->circumstance_count = note(holds, COUNT_OF(holds), &met->circumstances);
}

static void each_device_meets_every_layer_window_and_slope(void **state)
{
    (void)state;
    const uint32_t halves = 1U << TG_TYPE_F16 | 1U << TG_TYPE_BF16;
    const uint32_t floats = halves | 1U << TG_TYPE_F32;
    const uint32_t activations = (1U << TG_ACTIVATION_COUNT) - 1;
    for (const case_list *list = lists; list < lists + LISTED_DEVICES; list++) {
        neural_values met = {0};
        for (const conformance_case *which = list->cases; which < list->cases + list->count;
             which++) {
            for (int i = 0; which->feature >= FEATURE_NETWORKS && i < which->subcase_count; i++) {
                const product_subcase subcase = case_subcase(which, DEFAULT_SEED, i);
                note_neural_values(&subcase, &met);
            }
        }
        assert_int_equal(met.hidden_activations, activations);
        assert_true(met.hidden_counts >> 1 & met.hidden_counts >> (TG_MAX_LAYERS - 1) & 1);
        assert_int_equal(met.network_types, halves);
        assert_int_equal(met.image_types, floats);
        assert_int_equal(met.windows, (1U << WINDOW_KIND_COUNT) - 1);
        assert_int_equal(met.slopes, activations);
        assert_int_equal(met.kept_types, floats);
        assert_int_equal(met.read_types, floats);
        assert_int_equal(met.circumstances, (UINT64_C(1) << met.circumstance_count) - 1);
    }
}

static bool is_forced_for_invariance(const case_list *list, const char *name)
{
    for (const conformance_case *which = list->cases; which < list->cases + list->count; which++) {
        if (which->feature == FEATURE_INVARIANCE && strcmp(which->kernel.name, name) == 0) {
            return true;
        }
    }
    return false;
}

static void each_kernel_that_invariance_admits_has_a_case(void **state)
{
    (void)state;
    for (int device = 0; device < LISTED_DEVICES; device++) {
        const case_list *list = &lists[device];
        int problems = 0;
        for (const conformance_case *which = list->cases; which < list->cases + list->count;
             which++) {
            if (which->feature != FEATURE_INVARIANCE || which->split != 0) {
                continue;
            }
            kernel_list admitted;
            assert_int_equal(
                kernel_list_of_problem(profiles[device], &which->problem, NULL, &admitted), 0);
            for (int i = 0; i < admitted.count; i++) {
                assert_true(is_forced_for_invariance(list, admitted.kernels[i].name));
            }
            free(admitted.kernels);
            assert_true(which->problem.group_count > 0 || which->problem.a_layout != TG_ROW_MAJOR);
            problems++;
        }
        assert_int_equal(problems, 7);
    }
}

static bool is_forced_with(const case_list *list, const json_t *candidate,
                           const tg_problem *problem)
{
    char module[KERNEL_NAME_SIZE];
    kernel_module(candidate, module);
    for (const conformance_case *which = list->cases; which < list->cases + list->count; which++) {
        if (which->split != 0 && allowed_shortcuts(&which->problem) == problem->flags &&
            tg_type_bits(which->problem.b_type) == tg_type_bits(problem->b_type) &&
            strcmp(module, which->kernel.module) == 0) {
            return true;
        }
    }
    return false;
}

static void each_kernel_that_takes_a_shortcut_has_a_case(void **state)
{
    (void)state;
    static const problem_form forms[] = {
        {INPUT_F32, LAYOUT_NT, true, .shortcut = SHORTCUT_USUAL},
        {INPUT_E4M3, LAYOUT_NT, true, .shortcut = SHORTCUT_USUAL},
        {INPUT_F16_U4, LAYOUT_NT, true, DEPTH_128, .shortcut = SHORTCUT_USUAL},
        {INPUT_BF16_S8, LAYOUT_NT, true, DEPTH_32, .shortcut = SHORTCUT_USUAL}};
    tg_flags met = 0;
    for (int device = 1; device < DEVICE_COUNT; device++) {
        case_list list;
        const case_request request = {.features = 1U << FEATURE_SHORTCUTS};
        assert_int_equal(case_list_select(profiles[device], &request, &list), CLI_SUCCESS);
        for (size_t i = 0; i < COUNT_OF(forms); i++) {
            tg_problem problem = form_problem(forms[i]);
            problem.max_m = problem.n = problem.k = 1024;
            json_auto_t *answer = NULL;
            assert_int_equal(profile_candidates(profiles[device], &problem, &answer, NULL), TG_OK);
            FOR_EACH_IN (candidate, answer, "candidates") {
                met |= member_shortcuts(candidate);
                assert_true(member_shortcuts(candidate) == 0 ||
                            is_forced_with(&list, candidate, &problem));
            }
        }
        free(list.cases);
    }
    assert_int_equal(met, TG_ALLOW_TF32 | TG_ALLOW_UNPROMOTED_FP8 | TG_ALLOW_PRESCALED_WEIGHTS);
}

static int list_cases(void **state)
{
    (void)state;
    const case_request request = {.features = ~(1U << FEATURE_PLAIN)};
    for (int i = 0; i < DEVICE_COUNT; i++) {
        if (tg_profile_from_name(devices[i], &profiles[i], NULL) != TG_OK ||
            (i < LISTED_DEVICES &&
             case_list_select(profiles[i], &request, &lists[i]) != CLI_SUCCESS)) {
            return -1;
        }
    }
    return 0;
}

static int release_cases(void **state)
{
    (void)state;
    for (int i = 0; i < DEVICE_COUNT; i++) {
        tg_profile_destroy(profiles[i]);
        free(i < LISTED_DEVICES ? lists[i].cases : NULL);
    }
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_has_a_kernel_with_and_without_invariance),
        cmocka_unit_test(each_family_meets_every_circumstance),
        cmocka_unit_test(each_device_meets_every_format_and_block),
        cmocka_unit_test(each_device_meets_every_layer_window_and_slope),
        cmocka_unit_test(each_kernel_that_invariance_admits_has_a_case),
        cmocka_unit_test(each_kernel_that_takes_a_shortcut_has_a_case),
    };
    return cmocka_run_group_tests(tests, list_cases, release_cases);
}
