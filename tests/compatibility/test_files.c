/* Profiles and tunings that earlier versions saved must load, and mean what they meant. */
#include "api/tuning.h"
#include "compatibility/stored.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>

static tg_error error = TG_ERROR_INIT;

static void assert_ok(tg_status status)
{
    if (status != TG_OK) {
        fail_msg("%s", error.message);
    }
}

static json_t *parsed(const char *text)
{
    json_t *document = json_loads(text, 0, NULL);
    assert_non_null(document);
    return document;
}

/* A later version may add members to an object, and change nothing else. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as our own files. */
static void assert_keeps(const json_t *now, json_t *then, const char *name)
{
    const char *key = NULL;
    json_t *value = NULL;
    if (json_is_object(then)) {
        json_object_foreach(then, key, value)
        {
            assert_keeps(json_object_get(now, key), value, key);
        }
    } else if (json_is_array(then) && json_array_size(now) == json_array_size(then)) {
        for (size_t i = 0; i < json_array_size(then); i++) {
            assert_keeps(json_array_get(now, i), json_array_get(then, i), name);
        }
    } else if (strcmp(name, "format") != 0 && !json_equal(now, then)) {
        fail_msg("\"%s\" is not saved as it was loaded", name);
    }
}

/* Releases `saved`. */
static void assert_saved_as(char *saved, const stored_file *file)
{
    json_t *now = parsed(saved);
    json_t *then = parsed(file->bytes);
    assert_keeps(now, then, "the file");
    json_decref(now);
    json_decref(then);
    tg_free(saved);
}

static tg_profile *stored_profile(const char *name)
{
    const stored_file file = stored(name);
    tg_profile *profile = NULL;
    char *saved = NULL;
    assert_ok(tg_profile_from_json(file.bytes, file.size, &profile, &error));
    assert_ok(tg_profile_to_json(profile, &saved, &error));
    assert_saved_as(saved, &file);
    return profile;
}

static tg_status schedule_kernel(const tg_profile *profile, const char *kernel)
{
    tg_problem problem = tg_problem_of(TG_TYPE_F16, 1024, 1024);
    problem.min_m = problem.max_m = 8;
    problem.input_alignment = TG_FAST_ALIGNMENT;
    problem.kernel = kernel;
    tg_schedule *schedule = NULL;
    const tg_status status = tg_schedule_create(profile, &problem, &schedule, &error);
    tg_schedule_destroy(schedule);
    return status;
}

/* The device must run the kernels, and refuse `too_large` for a limit of shared memory. */
static void assert_device_runs(const char *file, const char *const *kernels, const char *too_large,
                               const char *limit)
{
    tg_profile *profile = stored_profile(file);
    for (size_t i = 0; kernels[i] != NULL; i++) {
        assert_ok(schedule_kernel(profile, kernels[i]));
    }
    assert_int_equal(schedule_kernel(profile, too_large), TG_UNSUPPORTED);
    assert_contains(error.message, limit);
    tg_profile_destroy(profile);
}

static void profiles_describe_the_same_devices(void **state)
{
    (void)state;
    static const char *const vulkan[] = {
        "auto", "coopmat:matrix=16x8x16,lanes=32", "coopmat-nv", "coopmat2", "skinny", "portable",
        NULL};
    static const char *const cuda[] = {
        "auto", "tma-specialized:cluster=1x2", "tma-multistage", "mma", "skinny", "portable", NULL};
    assert_device_runs("1.0/vulkan-profile.json", vulkan, "coopmat:tile=128x128x128,stages=2",
                       "49152");
    assert_device_runs("1.0/cuda-profile.json", cuda, "tma-specialized:tile=128x256x64,stages=5",
                       "232448");
}

/* ---- The tuning ---------------------------------------------------------------------------- */

static void a_tuning_loses_nothing_by_being_merged(void **state)
{
    const stored_file file = stored(*state);
    tg_tuning *tuning = NULL;
    tg_tuning *merged = NULL;
    char *saved = NULL;
    assert_ok(tg_tuning_from_json(file.bytes, file.size, &tuning, &error));
    assert_ok(tg_tuning_merge(tuning, NULL, &merged, &error));
    assert_ok(tg_tuning_to_json(merged, &saved, &error));
    assert_saved_as(saved, &file);
    tg_tuning_destroy(merged);
    tg_tuning_destroy(tuning);
}

/* An entry is stale once the kernels change, and is then never looked at. So this brings the
 * entries' revisions up to date. */
static tg_tuning *as_if_current(json_t *document, tg_backend_id backend)
{
    char revision[TG_REVISION_SIZE];
    tg_kernel_revision(tg_backend_of(backend)->modules[0], revision);
    const json_t *entries = json_object_get(document, "entries");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_object_set_new(json_array_get(entries, i), "revision", json_string(revision));
    }
    char *text = json_dumps(document, 0);
    tg_tuning *tuning = NULL;
    assert_ok(tg_tuning_from_json(text, strlen(text), &tuning, &error));
    tg_free(text);
    return tuning;
}

/* The tuning must give the problem the kernel of that entry. Later versions may spell more keys. */
static void assert_entry_serves(size_t entry, const char *profile_file, tg_problem problem)
{
    tg_profile *profile = stored_profile(profile_file);
    char beside[64];
    snprintf(beside, sizeof beside, "%.*s/tuning.json", (int)strcspn(profile_file, "/"),
             profile_file);
    json_t *document = parsed(stored(beside).bytes);
    tg_tuning *tuning = as_if_current(document, profile->backend);
    problem.tuning = tuning;
    problem.min_m = problem.max_m;
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    tg_schedule *schedule = NULL;
    assert_ok(tg_schedule_create(profile, &problem, &schedule, &error));

    const tg_interval *interval =
        &schedule->intervals[tg_schedule_find(schedule, problem.max_m, problem.input_alignment)];
    assert_true(interval->tuned);
    char chosen[TG_KERNEL_NAME_SIZE];
    tg_kernel_name(interval->kernel, chosen);
    const json_t *wanted = json_array_get(json_object_get(document, "entries"), entry);
    char *settings = strdup(json_string_value(json_object_get(wanted, "kernel")));
    for (const char *setting = strtok(settings, ","); setting; setting = strtok(NULL, ",")) {
        assert_contains(chosen, setting);
    }
    free(settings);
    tg_schedule_destroy(schedule);
    tg_tuning_destroy(tuning);
    json_decref(document);
    tg_profile_destroy(profile);
}

static void entries_serve_the_same_problems(void **state)
{
    (void)state;
    tg_problem plain = tg_problem_of(TG_TYPE_F16, 1024, 4096);
    plain.max_m = 100;
    plain.b_layout = TG_COLUMN_MAJOR;
    plain.input_alignment = TG_FAST_ALIGNMENT;
    assert_entry_serves(0, "1.0/vulkan-profile.json", plain);
    assert_entry_serves(1, "1.0/cuda-profile.json", plain);

    tg_problem unaligned = tg_problem_of(TG_TYPE_S8, 333, 77);
    unaligned.max_m = 50;
    unaligned.max_batch_count = 3;
    unaligned.a_type = TG_TYPE_U8;
    unaligned.d_type = TG_TYPE_S32;
    unaligned.a_layout = TG_COLUMN_MAJOR;
    assert_entry_serves(2, "1.0/vulkan-profile.json", unaligned);
}

static void forms_serve_the_same_problems(void **state)
{
    (void)state;
    tg_problem plain = tg_problem_of(TG_TYPE_F16, 1024, 4096);
    plain.max_m = 100;
    plain.b_layout = TG_COLUMN_MAJOR;
    plain.input_alignment = TG_FAST_ALIGNMENT;

    tg_problem weights = plain;
    weights.max_m = 3;
    weights.b_type = TG_TYPE_U4;
    weights.d_type = TG_TYPE_F16;
    weights.b_scaling = (tg_scaling){TG_TYPE_F16, TG_TYPE_U8, 1, 32};
    assert_entry_serves(3, "1.0/vulkan-profile.json", weights);

    tg_problem experts = plain;
    experts.a_type = TG_TYPE_E4M3;
    experts.b_type = TG_TYPE_E5M2;
    experts.d_type = TG_TYPE_BF16;
    experts.a_scaling = (tg_scaling){TG_TYPE_F32, TG_TYPE_NONE, TG_WHOLE, 128};
    experts.b_scaling = (tg_scaling){TG_TYPE_BF16, TG_TYPE_NONE, 128, TG_WHOLE};
    experts.group_count = 8;
    assert_entry_serves(4, "1.0/vulkan-profile.json", experts);

    plain.flags = TG_BATCH_INVARIANT;
    assert_entry_serves(5, "1.0/cuda-profile.json", plain);
}

static void later_forms_serve_the_same_problems(void **state)
{
    (void)state;
    static const char profile[] = "1.1/vulkan-profile.json";
    tg_problem plain = tg_problem_of(TG_TYPE_F16, 64, 512);
    plain.max_m = 3;
    plain.b_layout = TG_COLUMN_MAJOR;
    plain.input_alignment = TG_FAST_ALIGNMENT;

    tg_problem q5_k = plain;
    q5_k.a_type = TG_TYPE_F32;
    q5_k.b_type = TG_TYPE_U5;
    q5_k.b_scaling = (tg_scaling){TG_TYPE_S8_F16, TG_TYPE_NONE, 1, 32};
    q5_k.b_offset_type = TG_TYPE_S8_F16;
    assert_entry_serves(0, profile, q5_k);

    tg_problem prescaled = plain;
    prescaled.b_type = TG_TYPE_S4;
    prescaled.b_scaling = (tg_scaling){TG_TYPE_F16, TG_TYPE_NONE, 1, 32};
    prescaled.flags = TG_ALLOW_PRESCALED_WEIGHTS;
    assert_entry_serves(1, profile, prescaled);

    tg_problem images = plain;
    images.max_m = 50;
    images.n = 8;
    images.k = 96;
    images.convolution = (tg_convolution){{9, 8}, {3, 2}, {2, 1}, {1, 0}, {1, 3}};
    assert_entry_serves(2, profile, images);

    tg_problem network = plain;
    network.max_m = 64;
    network.n = 4;
    network.k = 8;
    network.hidden_count = 2;
    network.hidden[0].width = 24;
    network.hidden[1].width = 16;
    assert_entry_serves(3, profile, network);

    plain.flags = TG_BIAS_GRADIENT;
    assert_entry_serves(4, profile, plain);
}

int main(void)
{
    static char first[] = "1.0/tuning.json";
    static char second[] = "1.1/tuning.json";
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(profiles_describe_the_same_devices),
        cmocka_unit_test_prestate(a_tuning_loses_nothing_by_being_merged, first),
        cmocka_unit_test_prestate(a_tuning_loses_nothing_by_being_merged, second),
        cmocka_unit_test(entries_serve_the_same_problems),
        cmocka_unit_test(forms_serve_the_same_problems),
        cmocka_unit_test(later_forms_serve_the_same_problems),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
