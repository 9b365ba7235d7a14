#include "support/invented.h"

#include "base/arithmetic.h"
#include "base/types.h"
#include "conformance/model_problems.h"
#include "planner/kernel_name.h"
#include "support/testing.h"

tg_profile invented_gpu(uint32_t subgroup_size, uint32_t m, uint32_t n, uint32_t k)
{
    return (tg_profile){
        .name = "an invented GPU",
        .kind = TG_KIND_DISCRETE,
        .compute_units = 64,
        .subgroup_size = subgroup_size,
        .min_subgroup_size = subgroup_size,
        .max_subgroup_size = subgroup_size,
        .can_require_subgroup_size = true,
        .max_subgroups = 32,
        .max_threads = 1024,
        .shared_bytes = 49152,
        .features =
            (TG_FEATURE_BIT(TG_FEATURE_COUNT) - 1) & ~TG_FEATURE_BIT(TG_FEATURE_F16_DOT_PRODUCT),
        .rates = {128, 512, 48, 128, 256, 4000},
        .matrix_count = 3,
        .matrices = {{m, n, k, TG_TYPE_F16, TG_TYPE_F32},
                     {m, n, 2 * k, TG_TYPE_S8, TG_TYPE_S32},
                     {m, n, 2 * k, TG_TYPE_U8, TG_TYPE_S32}},
    };
}

const uint32_t vendor_shapes[VENDOR_SHAPE_COUNT][3] = {
    {16, 16, 16}, {16, 8, 16}, {16, 8, 8},   {8, 8, 16},   {8, 16, 16},
    {8, 8, 8},    {4, 8, 8},   {16, 32, 32}, {64, 16, 16}, {64, 64, 16}};

tg_profile random_profile(random_source *random)
{
    const uint32_t *shape = vendor_shapes[random_bits(random) % VENDOR_SHAPE_COUNT];
    tg_profile profile =
        invented_gpu(PICK(random, 4, 8, 16, 32, 64, 128), shape[0], shape[1], shape[2]);
    profile.kind = PICK(random, TG_KIND_CPU, TG_KIND_INTEGRATED, TG_KIND_DISCRETE);
    profile.compute_units = PICK(random, 1, 2, 8, 132);
    profile.max_subgroups = PICK(random, 2, 16, 64);
    profile.max_threads = PICK(random, 128, 256, 1024);
    profile.shared_bytes = PICK(random, 16384, 32768, 49152, 65536);
    profile.matrix_count = PICK(random, 0, 3, 3, 3);
    return profile;
}

/* Now and then a side is one that no vendor has, or the sums are too narrow to use. */
static tg_matrix_shape random_shape(random_source *random)
{
    const uint32_t *sides = vendor_shapes[random_bits(random) % VENDOR_SHAPE_COUNT];
    tg_matrix_shape shape = {sides[0], sides[1], sides[2], TG_TYPE_NONE, TG_TYPE_S32};
    if (random_bits(random) % 8 == 0) {
        uint32_t *const odd[] = {&shape.m, &shape.n, &shape.k};
        uint32_t *side = odd[random_bits(random) % TG_COUNT_OF(odd)];
        *side = PICK(random, 1, 2, 4, 12, 24, 128, 256);
    }
    shape.input = PICK(random, TG_TYPE_F16, TG_TYPE_F16, TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_S8,
                       TG_TYPE_U8, TG_TYPE_E4M3, TG_TYPE_E5M2);
    if (!tg_type_is_integer(shape.input)) {
        shape.sum = PICK(random, TG_TYPE_F32, TG_TYPE_F32, shape.input);
    }
    return shape;
}

static void randomise_matrices(random_source *random, tg_profile *profile)
{
    tg_matrices2 *flexible = &profile->matrices2;
    profile->matrix_count = PICK(random, 0, 1, 4, 12, 12);
    profile->nv_matrix_count = PICK(random, 0, 8);
    flexible->granule_count = PICK(random, 0, 32);
    for (uint32_t i = 0; i < TG_MAX_MATRIX_SHAPES; i++) {
        profile->matrices[i] = random_shape(random);
        profile->nv_matrices[i] = random_shape(random);
        flexible->granules[i].shape = random_shape(random);
        flexible->granules[i].threads = PICK(random, TG_SUBGROUP_SCOPE, 64, 128, 256);
    }
    if (PICK(random, false, true)) { /* One shape with both kinds of sum, as most vendors have. */
        tg_matrix_shape *const pairs[][2] = {
            {&profile->matrices[0], &profile->matrices[1]},
            {&flexible->granules[0].shape, &flexible->granules[1].shape}};
        for (size_t i = 0; i < TG_COUNT_OF(pairs); i++) {
            *pairs[i][0] = (tg_matrix_shape){16, 16, 16, TG_TYPE_F16, TG_TYPE_F32};
            *pairs[i][1] = (tg_matrix_shape){16, 16, 16, TG_TYPE_F16, TG_TYPE_F16};
        }
        flexible->granules[1].threads = flexible->granules[0].threads;
    }
    flexible->max_threads = PICK(random, 128, 256, 256);
    flexible->max_side = PICK(random, 128, 256, 1024);
    flexible->reserved_shared_bytes = PICK(random, 0, 8192, 32768);
    flexible->rounds_f16_exactly = PICK(random, false, true);
}

tg_profile random_capabilities(random_source *random)
{
    static const uint32_t chips[][2] = {{0, 0},           {0x1002, 0x744C}, {0x8086, 0x56A0},
                                        {0x8086, 0xE20B}, {0x13B5, 0},      {0x5143, 0}};
    tg_profile profile = random_profile(random);
    const uint32_t *chip = chips[random_bits(random) % TG_COUNT_OF(chips)];
    profile.vendor_id = chip[0];
    profile.device_id = chip[1];
    profile.max_threads = PICK(random, 128, 192, 256, 384, 1024);
    profile.shared_bytes = PICK(random, 16384, 24576, 32768, 49152, 65536, 131072);
    profile.min_subgroup_size = profile.subgroup_size >> PICK(random, 0, 0, 1, 2);
    profile.min_subgroup_size = TG_MAX(profile.min_subgroup_size, 4);
    profile.max_subgroup_size = profile.subgroup_size << PICK(random, 0, 0, 1);
    profile.max_subgroup_size = TG_MIN(profile.max_subgroup_size, 128);
    profile.can_require_subgroup_size = PICK(random, false, true, true, true);
    profile.lacks_subgroup_sums = random_bits(random) % 16 == 0;
    randomise_matrices(random, &profile);

    const tg_features plain =
        TG_FEATURE_BIT(TG_FEATURE_DEVICE_ADDRESS) | TG_FEATURE_BIT(TG_FEATURE_MAINTENANCE_4) |
        TG_FEATURE_BIT(TG_FEATURE_STORAGE_16) | TG_FEATURE_BIT(TG_FEATURE_STORAGE_8) |
        TG_FEATURE_BIT(TG_FEATURE_DOT_PRODUCT);
    profile.features |= PICK(random, 0, TG_FEATURE_BIT(TG_FEATURE_F16_DOT_PRODUCT));
    profile.features &= plain | ~TG_FEATURE_BIT(random_bits(random) % TG_FEATURE_COUNT);
    return profile;
}

bool builtin_vulkan_profile(int index, tg_profile *profile)
{
    for (uint32_t i = 0; index >= 0 && tg_profile_builtin_name(i) != NULL; i++) {
        tg_profile *loaded = NULL;
        assert_int_equal(tg_profile_from_name(tg_profile_builtin_name(i), &loaded, NULL), TG_OK);
        *profile = *loaded;
        tg_profile_destroy(loaded);
        index -= profile->backend == TG_BACKEND_VULKAN;
    }
    return index < 0;
}

static int64_t random_size(random_source *random)
{
    return random_between(random, 0, PICK(random, 1, 16, 300, 5000, TG_MAX_SIZE));
}

tg_problem random_problem(random_source *random)
{
    tg_problem problem = TG_PROBLEM_INIT;
    problem.n = random_size(random);
    problem.k = random_size(random);
    problem.max_m = random_size(random);
    problem.min_m = PICK(random, 0, 1) ? 0 : random_between(random, 0, problem.max_m);
    problem.max_batch_count = PICK(random, 0, 1, 1, 1, 32, TG_MAX_SIZE);
    problem.a_type =
        PICK(random, TG_TYPE_F16, TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_F32, TG_TYPE_S8, TG_TYPE_U8);
    problem.b_type = problem.a_type;
    problem.a_layout = PICK(random, TG_ROW_MAJOR, TG_COLUMN_MAJOR);
    problem.b_layout = PICK(random, TG_ROW_MAJOR, TG_COLUMN_MAJOR);
    problem.d_type = PICK(random, TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_F32);
    problem.activation = (tg_activation)random_between(random, 0, TG_ACTIVATION_COUNT - 1);
    if (tg_type_bits(problem.a_type) == 8 && PICK(random, 0, 1)) {
        problem.d_type = TG_TYPE_S32;
        problem.activation %= 2;
    }
    problem.c_type = PICK(random, TG_TYPE_NONE, problem.d_type);
    problem.bias_type = PICK(random, TG_TYPE_NONE, problem.d_type);
    problem.input_alignment = PICK(random, 0, 4, 16);
    problem.workspace_limit =
        PICK(random, 0, 1) ? TG_NO_WORKSPACE_LIMIT : PICK(random, 0, 4096, 1 << 20);
    return problem;
}

static tg_scaling random_scaling(random_source *random, uint32_t lines, uint32_t depth)
{
    const tg_type type = PICK(random, TG_TYPE_NONE, TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_F32);
    return type ? (tg_scaling){type, TG_TYPE_NONE, lines, depth} : (tg_scaling){0};
}

static void take_weights(random_source *random, tg_problem *problem)
{
    problem->b_type = PICK(random, TG_TYPE_S8, TG_TYPE_U8, TG_TYPE_S4, TG_TYPE_U4);
    problem->b_layout = TG_COLUMN_MAJOR;
    const uint32_t lines = PICK(random, TG_WHOLE, 1, 1, TG_SCALE_BLOCK);
    problem->b_scaling =
        random_scaling(random, lines, PICK(random, TG_WHOLE, 32, 64, TG_SCALE_BLOCK));
    if (problem->b_scaling.scale_type != TG_TYPE_NONE && PICK(random, false, true)) {
        problem->b_scaling.zero_type =
            tg_traits_of(problem->b_type)->is_signed ? TG_TYPE_S8 : TG_TYPE_U8;
    }
}

static void take_scaled_bytes(random_source *random, tg_problem *problem)
{
    if (!tg_type_is_integer(problem->a_type)) {
        problem->a_type = PICK(random, TG_TYPE_E4M3, TG_TYPE_E5M2);
        problem->b_type = PICK(random, problem->a_type, TG_TYPE_E4M3, TG_TYPE_E5M2);
    }
    const uint32_t a_lines = PICK(random, TG_WHOLE, 1);
    problem->a_scaling = random_scaling(random, a_lines, PICK(random, TG_WHOLE, TG_SCALE_BLOCK));
    const uint32_t b_lines = PICK(random, TG_WHOLE, 1, TG_SCALE_BLOCK);
    problem->b_scaling = random_scaling(random, b_lines, PICK(random, TG_WHOLE, TG_SCALE_BLOCK));
}

tg_problem random_inference_problem(random_source *random)
{
    tg_problem problem = random_problem(random);
    if (problem.d_type != TG_TYPE_S32 && PICK(random, false, true, true, true, true)) {
        (tg_type_bits(problem.a_type) == 16 ? take_weights : take_scaled_bytes)(random, &problem);
    }
    if (PICK(random, false, false, true)) {
        problem.group_count = PICK(random, 1, 8, 256, TG_MAX_GROUP_COUNT);
        problem.max_batch_count = 1;
        problem.a_layout = TG_ROW_MAJOR;
    }
    problem.flags = PICK(random, 0, 0, 0, TG_BATCH_INVARIANT);
    problem.flags |= PICK(random, 0, 0, TG_ALLOW_PRESCALED_WEIGHTS, TG_SHORTCUTS);
    if (problem.flags == TG_SHORTCUTS && tg_type_bits(problem.a_type) == 16) {
        /* Most shortcuts apply only to this. */
        problem.b_type = problem.b_type == problem.a_type ? TG_TYPE_F16 : problem.b_type;
        problem.a_type = TG_TYPE_F16;
        problem.a_layout = TG_ROW_MAJOR;
        problem.b_scaling.scale_type = problem.b_scaling.scale_type ? TG_TYPE_F16 : TG_TYPE_NONE;
    }
    return problem;
}

static tg_problem random_problem_with(random_source *random, const tg_problem *sizes,
                                      case_feature feature)
{
    tg_problem problem = draw_model_problem(random, feature);
    const int64_t n = sizes->n - (problem.flags & TG_GATED ? sizes->n % 2 : 0);
    problem = problem_resized(problem, 0, n, sizes->k, sizes->max_batch_count);
    const int64_t image = rows_of_image(&problem);
    const int64_t most_images = TG_MAX_SIZE / TG_MAX(image, image_pixels(&problem));
    problem.min_m =
        TG_MIN(sizes->min_m / image, most_images) * image / TG_MAX(problem.experts_per_token, 1);
    problem.max_m = TG_MIN(sizes->max_m / image, most_images) * image;
    problem.group_count *= PICK(random, 1, 8, 256, TG_MAX_GROUP_COUNT);
    problem.input_alignment = sizes->input_alignment;
    problem.workspace_limit = sizes->workspace_limit;
    problem.flags |= PICK(random, 0, 0, 0, TG_BATCH_INVARIANT);
    return problem;
}

tg_problem random_model_problem(random_source *random, bool is_routed)
{
    const tg_problem sizes = random_problem(random);
    const case_feature feature = PICK(random, FEATURE_FORMATS, FEATURE_FORMATS, FEATURE_FORMATS,
                                      FEATURE_ZERO_POINTS, FEATURE_GATED, FEATURE_ATTENTION);
    return random_problem_with(random, &sizes, is_routed ? FEATURE_ROUTED : feature);
}

tg_problem random_neural_problem(random_source *random)
{
    tg_problem sizes = random_problem(random);
    sizes.max_batch_count = TG_MIN(sizes.max_batch_count, 32);
    sizes.n = TG_MIN(sizes.n, 1 << 20); /* Or the sums for a bias gradient could pass 2^63 bytes. */
    const case_feature feature =
        PICK(random, FEATURE_NETWORKS, FEATURE_CONVOLUTIONS, FEATURE_TRAINING);
    return random_problem_with(random, &sizes, feature);
}

tg_problem random_problem_of_any_kind(random_source *random)
{
    if (random_bits(random) % 5 == 0) {
        return random_neural_problem(random);
    }
    if (PICK(random, false, false, false, true)) {
        return random_model_problem(random, false);
    }
    if (PICK(random, false, true)) {
        return random_inference_problem(random);
    }
    tg_problem problem = random_problem(random);
    problem.flags = PICK(random, 0, 0, TG_SHORTCUTS);
    return problem;
}

tg_problem problem_of_shape(int64_t m, int64_t n, int64_t k)
{
    tg_problem problem = TG_PROBLEM_INIT;
    problem.min_m = problem.max_m = m;
    problem.n = n;
    problem.k = k;
    return problem;
}

tg_schedule *schedule_for(const tg_profile *profile, const tg_problem *problem)
{
    tg_schedule *schedule = NULL;
    tg_error error = TG_ERROR_INIT;
    if (tg_schedule_create(profile, problem, &schedule, &error) != TG_OK) {
        fail_msg("%s: %s", problem->kernel ? problem->kernel : "any kernel", error.message);
    }
    return schedule;
}

tg_error refusal_of(const tg_profile *profile, const tg_problem *problem, tg_status status)
{
    tg_schedule *schedule = NULL;
    tg_error error = TG_ERROR_INIT;
    assert_int_equal(tg_schedule_create(profile, problem, &schedule, &error), status);
    assert_null(schedule);
    assert_int_equal(error.status, status);
    return error;
}

tg_profile profile_named(const char *name)
{
    tg_profile *loaded = NULL;
    assert_int_equal(tg_profile_from_name(name, &loaded, NULL), TG_OK);
    const tg_profile copy = *loaded;
    tg_profile_destroy(loaded);
    return copy;
}

void assert_named(tg_kernel kernel, const char *part)
{
    char name[TG_KERNEL_NAME_SIZE];
    tg_kernel_name(&kernel, name);
    assert_contains(name, part);
}
