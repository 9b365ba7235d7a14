/* Every kernel that a solver offers keeps to what its shader assumes, and to what Vulkan requires
 * on its device. Other libraries have shipped tiles that their subgroups did not cover, at 16 lanes
 * and at 128. spirv-val sees each of the built-in profiles' kernels once for each type, or with
 * --full in every layout too, and a sample of the rest. */
#include "backends/vulkan/tile_rules.h"
#include "backends/vulkan/vulkan_rules.h"
#include "base/arithmetic.h"
#include "base/text.h"
#include "base/types.h"
#include "conformance/model_problems.h"
#include "planner/kernel_name.h"
#include "support/invented.h"
#include "support/lowered.h"
#include "support/process.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_wide, is_full;

/* ---- spirv-val, which takes a hundred times as long as all the other checks ---------------- */

enum { MAX_VALIDATED = 1 << 15 };

/* Modules that differ only in these constants are much alike. */
static const uint32_t details[] = {
    TG_ID_ALIGNED,       TG_ID_A_K_CONTIGUOUS, TG_ID_B_K_CONTIGUOUS, TG_ID_A_TYPE,
    TG_ID_B_TYPE,        TG_ID_A_RUN,          TG_ID_B_RUN,          TG_ID_A_PITCH,
    TG_ID_B_PITCH,       TG_ID_B_START,        TG_ID_C_TYPE,         TG_ID_D_TYPE,
    TG_ID_BIAS_TYPE,     TG_ID_ACTIVATION,     TG_ID_STAGE_WORDS,    TG_ID_SUBTILE_ROWS,
    TG_ID_SUBTILE_PITCH, TG_ID_SCRATCH_WORDS,  TG_ID_SLICES_ADJACENT};

static bool is_new(tg_program program)
{
    static tg_program seen[MAX_VALIDATED];
    static size_t count;
    for (size_t i = 0; i < TG_COUNT_OF(details) && !is_full; i++) {
        program.constants[details[i]] = 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (tg_programs_equal(&seen[i], &program)) {
            return false;
        }
    }
    assert_true(count < MAX_VALIDATED);
    seen[count++] = program;
    return true;
}

/* Returns spirv-val's complaint, or NULL. */
static const char *invalidity_of(frozen_stage stage)
{
    char path[] = "tiling-XXXXXX";
    const int file = mkstemp(path);
    const ssize_t size = (ssize_t)(stage.count * sizeof *stage.words);
    assert_true(file >= 0 && write(file, stage.words, (size_t)size) == size);
    close(file);
    const process_result result =
        run_program((const char *[]){SPIRV_VAL, "--target-env", "vulkan1.3", path, NULL});
    unlink(path);
    return result.status == 0 ? NULL : result.err;
}

/* ---- Checking kernels ---------------------------------------------------------------------- */

static const char *broken_by_module(const tg_profile *profile, const tg_program *program,
                                    bool validates)
{
    uint32_t *words = NULL;
    frozen_stage stage = {.lanes = program->subgroup_size};
    assert_int_equal(
        tg_spirv_freeze(program->module, program->constants, &words, &stage.count, NULL), TG_OK);
    if (validates) {
        assert_int_equal(tg_spirv_prune(words, &stage.count, NULL), TG_OK);
    }
    stage.words = words;
    const char *broken = broken_vulkan_rule(profile, stage);
    if (broken == NULL && validates && is_new(*program)) {
        broken = invalidity_of(stage);
    }
    free(words);
    return broken;
}

static void check_kernel(const tg_profile *profile, const tg_problem *problem,
                         const tg_kernel *kernel, bool validates)
{
    tg_program programs[TG_MAX_PASSES];
    const uint32_t passes = tg_kernel_programs(profile, LOWERED(problem), kernel, programs);
    const char *broken = broken_tile_rule(kernel, &programs[0]);
    broken = broken ? broken : broken_by_module(profile, &programs[0], validates);
    if (broken == NULL && passes > 1) {
        broken = broken_by_module(profile, &programs[1], validates);
    }
    if (broken != NULL) {
        char name[TG_KERNEL_NAME_SIZE];
        tg_kernel_name(kernel, name);
        fail_msg("on %s, %s for %s times %s with layouts %u and %u breaks this: %s", profile->name,
                 name, tg_type_name(problem->a_type), tg_type_name(problem->b_type),
                 problem->a_layout, problem->b_layout, broken);
    }
}

/* Adds up how many kernels each solver offered, and returns their total. spirv-val is given one in
 * `validates_one_in` of them. */
static size_t check_offers(const tg_profile *profile, tg_problem problem, uint32_t validates_one_in,
                           size_t offered[TG_MAX_SOLVERS])
{
    static random_source random = {9};
    const tg_order order = order_of(&problem);
    size_t count = 0;
    for (int aligned = 0; aligned < 2; aligned++) {
        tg_survey survey;
        assert_int_equal(tg_survey_take(&survey, (tg_planner){tg_vulkan_solvers, profile, NULL},
                                        &order, aligned, NULL),
                         TG_OK);
        for (size_t i = 0; i < survey.count; i++) {
            tg_kernel kernel = survey.kernels[i];
            kernel.split_k = PICK(&random, 1, 1, 1, tg_may_split_k(LOWERED(&problem)) ? 2 : 1);
            check_kernel(profile, &problem, &kernel, random_bits(&random) % validates_one_in == 0);
            for (size_t solver = 0; tg_vulkan_solvers[solver] != NULL; solver++) {
                offered[solver] += kernel.solver == tg_vulkan_solvers[solver];
            }
        }
        count += survey.count;
        tg_survey_release(&survey);
    }
    return count;
}

static void assert_every_family_was_checked(const size_t offered[TG_MAX_SOLVERS], size_t least)
{
    for (size_t i = 0; tg_vulkan_solvers[i] != NULL; i++) {
        if (offered[i] < least) {
            fail_msg("%s offered only %zu kernels", tg_vulkan_solvers[i]->family, offered[i]);
        }
    }
}

/* ---- Tests --------------------------------------------------------------------------------- */

static void presets_fit_the_built_in_profiles(void **state)
{
    (void)state;
    enum { LAYOUTS = 4, FORMS = (TG_TYPE_U8 - TG_TYPE_F16 + 1) * LAYOUTS };
    random_source random = {5};
    size_t offered[TG_MAX_SOLVERS] = {0};
    tg_profile profile;
    for (int index = 0; builtin_vulkan_profile(index, &profile); index++) {
        profile.matrix_doubt[0] = '\0'; /* Doubted matrices can still be forced. */
        for (uint32_t form = 0; form < FORMS; form++) {
            tg_problem problem;
            do {
                problem = random_problem(&random);
            } while (problem.a_type != TG_TYPE_F16 + (form / LAYOUTS));
            problem.a_layout = form & 1;
            problem.b_layout = form >> 1 & 1;
            problem.min_m = 0;
            problem.max_m = TG_MAX_SIZE;
            assert_true(check_offers(&profile, problem, is_wide ? 1 : 30, offered) > 0);
        }
        /* Most drivers lack dot products, and only weights take the family that quantises. */
        profile.features |=
            TG_FEATURE_BIT(TG_FEATURE_F16_DOT_PRODUCT) | TG_FEATURE_BIT(TG_FEATURE_FLOAT_16);
        profile.matrix_doubt[0] = '?';
        tg_problem layer = tg_problem_of(TG_TYPE_F16, 4096, 4096);
        layer.b_type = TG_TYPE_S4;
        layer.b_layout = TG_COLUMN_MAJOR;
        layer.b_scaling = (tg_scaling){TG_TYPE_F16, TG_TYPE_NONE, 1, 32};
        layer.flags = TG_ALLOW_QUANTISED_A;
        assert_true(check_offers(&profile, layer, is_wide ? 1 : 30, offered) > 0);
    }
    assert_every_family_was_checked(offered, 100);
}

static void presets_for_inference_fit_the_built_in_profiles(void **state)
{
    (void)state;
    random_source random = {10};
    size_t offered[TG_MAX_SOLVERS] = {0};
    tg_profile profile;
    for (int index = 0; builtin_vulkan_profile(index, &profile); index++) {
        profile.matrix_doubt[0] = '\0';
        for (int trial = 0; trial < 40; trial++) {
            tg_problem problem =
                trial % 4 ? random_inference_problem(&random) : random_neural_problem(&random);
            problem.min_m = 0;
            problem.max_m = TG_MAX_SIZE;
            assert_true(check_offers(&profile, problem, is_full ? 1 : 100, offered) > 0);
        }
    }
    assert_every_family_was_checked(offered, 10);
}

static void presets_fit_any_capabilities(void **state)
{
    (void)state;
    random_source random = {6};
    size_t offered[TG_MAX_SOLVERS] = {0};
    for (int trial = 0; trial < 1500; trial++) {
        const tg_profile profile = random_capabilities(&random);
        assert_true(check_offers(&profile, random_problem_of_any_kind(&random), 300, offered) > 0);
    }
    assert_every_family_was_checked(offered, 100);
}

/* Of each size that a device has, in every shape that it could hold in registers. */
static void matrices_are_offered_at_every_subgroup_size(void **state)
{
    (void)state;
    size_t offered[TG_MAX_SOLVERS] = {0};
    for (uint32_t lanes = 4; lanes <= 128; lanes *= 2) {
        for (size_t i = 0; i < VENDOR_SHAPE_COUNT; i++) {
            const uint32_t *shape = vendor_shapes[i];
            const tg_profile profile = invented_gpu(lanes, shape[0], shape[1], shape[2]);
            tg_problem problem = problem_of_shape(64, 45, 128);
            problem.kernel = "coopmat";
            const size_t count = check_offers(&profile, problem, 50, offered);
            assert_true(count > 0 || shape[0] * shape[1] > 128 * lanes);
        }
    }
}

static void append_random_key(char *name, size_t size, const tg_key *key, random_source *random)
{
    tg_append(name, size, ",%s", key->name);
    for (uint32_t i = 0; i < key->count; i++) {
        const uint32_t value = PICK(random, 0, 1, 2, 2, 3, 4, 6, 8, 8, 12, 16, 16, 32, 32, 48, 64,
                                    64, 128, 128, 256, 32768, 65535);
        tg_append(name, size, "%c%u", i == 0 ? '=' : 'x', TG_MAX(value, key->least));
    }
}

static void whatever_is_forced_fits_or_is_declined(void **state)
{
    (void)state;
    random_source random = {7};
    size_t offered[TG_MAX_SOLVERS] = {0};
    for (size_t solver = 0; tg_vulkan_solvers[solver] != NULL; solver++) {
        /* A family that takes few problems needs more tries. */
        for (int trial = 0; trial < (offered[solver] < 100 ? 9000 : 3000); trial++) {
            char name[200] = "";
            tg_append(name, sizeof name, "%s:split-k=1", tg_vulkan_solvers[solver]->family);
            if (PICK(&random, false, true)) {
                append_random_key(name, sizeof name, &(tg_key){"tile", 0, 3, 1}, &random);
            }
            for (const tg_key *key = tg_vulkan_solvers[solver]->keys; key->name != NULL; key++) {
                if (PICK(&random, false, false, true)) {
                    append_random_key(name, sizeof name, key, &random);
                }
            }
            const tg_profile profile = random_capabilities(&random);
            tg_problem problem = random_problem_of_any_kind(&random);
            problem.kernel = name;
            check_offers(&profile, problem, 300, offered);
        }
    }
    assert_every_family_was_checked(offered, 100);
}

/* ---- The rules themselves ------------------------------------------------------------------ */

static tg_program sound_program(const tg_profile *profile, tg_kernel *kernel)
{
    tg_problem problem = problem_of_shape(64, 64, 64);
    problem.kernel = "coopmat:tile=128x128x32,subgroups=2x2,stages=2,lanes=32";
    tg_schedule *schedule = schedule_for(profile, &problem);
    *kernel = *schedule->intervals[0].kernel;
    tg_program programs[TG_MAX_PASSES];
    tg_kernel_programs(profile, &schedule->product, kernel, programs);
    tg_schedule_destroy(schedule);
    return programs[0];
}

static void a_wrong_constant_is_caught(void **state)
{
    (void)state;
    static const struct {
        uint32_t constant;
        int change;
        const char *rule;
    } cases[] = {
        {TG_ID_PART_M, -32, "one owner"},       {TG_ID_PART_N, -16, "parts divide"},
        {TG_ID_MATRIX_N, 8, "each column"},     {TG_ID_MATRIX_M, 8, "each row"},
        {TG_ID_SUBTILE_PITCH, 64, "a subtile"}, {TG_ID_SUBTILE_PITCH, 1, "08986"},
        {TG_ID_A_FETCHES, -1, "fetched"},       {TG_ID_B_START, -4, "overlap"},
        {TG_ID_STAGES, 1, "stages fit"},        {TG_ID_B_PITCH, -2, "08986"},
        {TG_ID_A_PITCH, -2, "08986"},           {TG_ID_RESULT_N, -16, "reaches D"},
    };
    const tg_profile gpu = invented_gpu(32, 16, 16, 16);
    for (size_t i = 0; i < TG_COUNT_OF(cases); i++) {
        tg_kernel kernel;
        tg_program program = sound_program(&gpu, &kernel);
        program.constants[cases[i].constant] += (uint32_t)cases[i].change;
        const char *broken = broken_tile_rule(&kernel, &program);
        broken = broken ? broken : broken_by_module(&gpu, &program, false);
        assert_contains(broken ? broken : "nothing", cases[i].rule);
    }
}

static void a_wrong_constant_of_a_network_is_caught(void **state)
{
    (void)state;
    static const struct {
        uint32_t constant;
        int change;
        const char *rule;
    } cases[] = {{TG_ID_RESULT_N, -16, "reaches D"},
                 {TG_ID_RESIDENT_PITCH, -8, "rows do not overlap"},
                 {TG_ID_RESIDENT_PITCH, -2, "08986"},
                 {TG_ID_RESIDENT_PITCH, 4, "clear of the weights"},
                 {TG_ID_STAGED_BIAS_START, -4, "staged biases"}};
    const tg_profile gpu = invented_gpu(32, 16, 16, 16);
    tg_problem problem = typical_problem(FEATURE_NETWORKS);
    problem.kernel = "coopmat";
    tg_schedule *schedule = schedule_for(&gpu, &problem);
    const tg_kernel *kernel = schedule->intervals[0].kernel;
    for (size_t i = 0; i < TG_COUNT_OF(cases); i++) {
        tg_program programs[TG_MAX_PASSES];
        tg_kernel_programs(&gpu, &schedule->product, kernel, programs);
        programs[0].constants[cases[i].constant] += (uint32_t)cases[i].change;
        const char *broken = broken_tile_rule(kernel, &programs[0]);
        assert_contains(broken ? broken : "nothing", cases[i].rule);
    }
    tg_schedule_destroy(schedule);
}

static void a_lesser_device_is_caught(void **state)
{
    (void)state;
    tg_profile gpu = invented_gpu(32, 16, 16, 16);
    gpu.max_subgroup_size = 64;
    tg_kernel kernel;
    const tg_program program = sound_program(&gpu, &kernel);
    assert_null(broken_by_module(&gpu, &program, true));

#define BREAKS(rule, change)                                                                       \
    do {                                                                                           \
        tg_profile lesser = gpu;                                                                   \
        lesser.change;                                                                             \
        const char *broken = broken_by_module(&lesser, &program, false);                           \
        assert_contains(broken ? broken : "nothing", rule);                                        \
    } while (0)

    BREAKS("06530", shared_bytes = kernel.shared_bytes - 1);
    BREAKS("06432", max_threads = kernel.threads - 1);
    BREAKS("02756", max_subgroups = 3);
    BREAKS("02755", can_require_subgroup_size = false);
    BREAKS("02761", min_subgroup_size = 64);
    BREAKS("10163", matrices[0].k = 8);
    BREAKS("10163", matrices[0].sum = TG_TYPE_F16);
    BREAKS("08740", features &= ~TG_FEATURE_BIT(TG_FEATURE_MEMORY_MODEL));
    BREAKS("06434", features &= ~TG_FEATURE_BIT(TG_FEATURE_MAINTENANCE_4));
    BREAKS("02785", features &= ~TG_FEATURE_BIT(TG_FEATURE_FULL_SUBGROUPS));

    /* Each of the three types is in some entry, but no entry has them all. */
    gpu.matrices[0] = (tg_matrix_shape){16, 8, 16, TG_TYPE_F16, TG_TYPE_F32};
    gpu.matrices[1] = (tg_matrix_shape){8, 16, 16, TG_TYPE_F16, TG_TYPE_F32};
    gpu.matrices[2] = (tg_matrix_shape){16, 16, 8, TG_TYPE_F16, TG_TYPE_F32};
    BREAKS("10060", matrix_count = 3);
#undef BREAKS
}

int main(int argc, char **argv)
{
    is_full = has_argument(argc, argv, "--full");
    is_wide = is_full || has_argument(argc, argv, "--wide");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(presets_fit_the_built_in_profiles),
        cmocka_unit_test(presets_for_inference_fit_the_built_in_profiles),
        cmocka_unit_test(presets_fit_any_capabilities),
        cmocka_unit_test(matrices_are_offered_at_every_subgroup_size),
        cmocka_unit_test(whatever_is_forced_fits_or_is_declined),
        cmocka_unit_test(a_wrong_constant_is_caught),
        cmocka_unit_test(a_wrong_constant_of_a_network_is_caught),
        cmocka_unit_test(a_lesser_device_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
