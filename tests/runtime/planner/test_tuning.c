/* Tunings as JSON, and what they do to a schedule. No device is needed. */
#include "support/testing.h"

#include "api/tuning.h"
#include "support/invented.h"

#include <stdio.h>
#include <stdlib.h>

#define ODD_KERNEL "portable:tile=32x32x8,thread=4x4,stages=1,split-k=1"
#define OTHER_KERNEL "portable:tile=64x32x8,thread=4x4,stages=1,split-k=1"

/* For M = 100, N = 512 and K = 256, with f16 inputs by rows and an f32 result. */
#define ENTRY(device, driver, revision, kernel)                                                    \
    "{\"backend\": \"vulkan\", \"device\": \"" device "\", \"driver\": \"" driver "\", "           \
    "\"revision\": \"" revision "\", \"m\": 100, \"n\": 512, \"k\": 256, \"batch_count\": 1, "     \
    "\"a_type\": \"f16\", \"b_type\": \"f16\", \"d_type\": \"f32\", \"a_layout\": \"row-major\", " \
    "\"b_layout\": \"row-major\", \"aligned\": true, \"kernel\": \"" kernel "\"}"
#define DOCUMENT(entries) "{\"format\": 1, \"entries\": [" entries "]}"

/* Linked in place of the library's own table. */
#define BUILT_IN DOCUMENT(ENTRY("Famous", "old", "0", ODD_KERNEL))
static const union {
    char text[sizeof BUILT_IN];
    uint32_t words[sizeof BUILT_IN];
} built_in = {BUILT_IN};
const tg_embedded_file tg_builtin_tunings[] = {{"famous", built_in.words, sizeof BUILT_IN - 1},
                                               {0}};

static tg_profile device_named(const char *name)
{
    tg_profile profile = invented_gpu(32, 16, 16, 16);
    snprintf(profile.name, sizeof profile.name, "%s", name);
    snprintf(profile.driver, sizeof profile.driver, "1.0");
    return profile;
}

/* ENTRY's, for the device "Ours" and these kernels, with the members of `changes` in their place.
 */
static json_t *document_with(const char *changes)
{
    json_t *document = json_loads(DOCUMENT(ENTRY("Ours", "1.0", "", ODD_KERNEL)), 0, NULL);
    json_t *entry = json_array_get(json_object_get(document, "entries"), 0);
    char revision[TG_REVISION_SIZE];
    tg_kernel_revision(tg_backend_of(TG_BACKEND_VULKAN)->modules[0], revision);
    assert_int_equal(json_object_set_new(entry, "revision", json_string(revision)), 0);
    assert_int_equal(json_object_update_new(entry, json_loads(changes, 0, NULL)), 0);
    return document;
}

/* Takes over the document. */
static tg_status read_document(json_t *document, tg_tuning **tuning, tg_error *error)
{
    char *text = json_dumps(document, 0);
    const tg_status status = tg_tuning_from_json(text, strlen(text), tuning, error);
    free(text);
    json_decref(document);
    return status;
}

static tg_tuning *tuning_with(const char *changes)
{
    tg_tuning *tuning = NULL;
    assert_int_equal(read_document(document_with(changes), &tuning, NULL), TG_OK);
    return tuning;
}

/* Takes over both. */
static tg_tuning *merge(tg_tuning *older, tg_tuning *newer)
{
    tg_tuning *merged = NULL;
    assert_int_equal(tg_tuning_merge(older, newer, &merged, NULL), TG_OK);
    tg_tuning_destroy(older);
    tg_tuning_destroy(newer);
    return merged;
}

static tg_problem problem_with(const tg_tuning *tuning, int64_t min_m, int64_t max_m)
{
    tg_problem problem = TG_PROBLEM_INIT;
    problem.min_m = min_m;
    problem.max_m = max_m;
    problem.n = 512;
    problem.k = 256;
    problem.tuning = tuning;
    return problem;
}

/* The kernel for aligned inputs at that M if a tuning chose it, and otherwise "". */
static const char *tuned_kernel(tg_profile profile, tg_problem problem, int64_t m)
{
    static char name[TG_KERNEL_NAME_SIZE];
    tg_schedule *schedule = schedule_for(&profile, &problem);
    const tg_interval *interval = &schedule->intervals[tg_schedule_find(schedule, m, true)];
    tg_kernel_name(interval->kernel, name);
    const bool tuned = interval->tuned;
    assert_false(schedule->intervals[tg_schedule_find(schedule, m, false)].tuned);
    tg_schedule_destroy(schedule);
    return tuned ? name : "";
}

static void an_entry_serves_the_step_that_holds_its_m(void **state)
{
    (void)state;
    const tg_profile ours = device_named("Ours");
    tg_tuning *tuning = merge(tuning_with("{}"), tuning_with("{\"m\": 20000}"));
    const int64_t sizes[] = {0, 1, 64, 65, 100, 128, 129, 16384, 16385, TG_MAX_SIZE};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const int64_t m = sizes[i];
        const char *expected = (m > 64 && m <= 128) || m > 16384 ? ODD_KERNEL : "";
        assert_string_equal(tuned_kernel(ours, problem_with(tuning, 0, TG_MAX_SIZE), m), expected);
        assert_string_equal(tuned_kernel(ours, problem_with(tuning, m, m), m), expected);
    }
    tuning = merge(tuning, tuning_with("{\"m\": 120, \"kernel\": \"" OTHER_KERNEL "\"}"));
    assert_string_equal(tuned_kernel(ours, problem_with(tuning, 100, 100), 100), ODD_KERNEL);
    assert_string_equal(tuned_kernel(ours, problem_with(tuning, 0, 500), 100), OTHER_KERNEL);

    tg_problem problem = problem_with(tuning, 100, 100);
    problem.activation = TG_ACTIVATION_GELU;
    problem.bias_type = TG_TYPE_F16;
    assert_string_equal(tuned_kernel(ours, problem, 100), ODD_KERNEL);
    problem.kernel = "portable";
    assert_string_equal(tuned_kernel(ours, problem, 100), "");
    tg_tuning_destroy(tuning);
}

static void entries_for_anything_else_are_skipped_and_the_stale_counted(void **state)
{
    (void)state;
    const struct {
        const char *changes;
        bool stale;
    } cases[] = {
        {"{\"device\": \"Theirs\"}", true},
        {"{\"driver\": \"1.1\"}", true},
        {"{\"revision\": \"0123456789abcdef\"}", true},
        {"{\"backend\": \"cuda\"}", true},
        {"{\"backend\": \"metal\"}", true},
        {"{\"kernel\": \"retired:tile=8x8x8\"}", true},
        {"{\"kernel\": \"portable:tile=60000x60000x8\"}", true},
        {"{\"kernel\": \"\"}", true},
        {"{\"a_type\": \"f64\"}", true},
        {"{\"form\": {\"sparsity\": \"2:4\"}}", true},
        {"{\"form\": {\"a_scaling\": {\"scale_type\": \"e8m0\", \"lines\": 1, \"depth\": 32}}}",
         true},
        {"{\"n\": 513}", false},
        {"{\"k\": 255}", false},
        {"{\"batch_count\": 2}", false},
        {"{\"d_type\": \"f16\"}", false},
        {"{\"a_type\": \"f32\", \"b_type\": \"f32\"}", false},
        {"{\"a_layout\": \"column-major\"}", false},
        {"{\"b_layout\": \"column-major\"}", false},
        {"{\"kernel\": \"portable:split-k=2\"}", false}, /* The problem allows no workspace. */
    };
    const tg_profile ours = device_named("Ours");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tg_tuning *tuning = tuning_with(cases[i].changes);
        assert_string_equal(tuned_kernel(ours, problem_with(tuning, 100, 100), 100), "");
        uint32_t usable = 0;
        uint32_t stale = 0;
        assert_int_equal(tg_tuning_count(tuning, &ours, &usable, &stale, NULL), TG_OK);
        assert_int_equal(stale, cases[i].stale);
        assert_int_equal(usable, !cases[i].stale);
        tg_tuning_destroy(tuning);
    }
}

static void the_revision_follows_every_byte_of_the_kernels(void **state)
{
    (void)state;
    uint32_t words[2][3] = {{1, 2, 3}, {4, 5, 6}};
    const tg_embedded_file modules[] = {{"a", words[0], 12}, {"b", words[1], 10}, {0}};
    char before[TG_REVISION_SIZE];
    char after[TG_REVISION_SIZE];
    tg_kernel_revision(modules, before);
    for (size_t byte = 0; byte < 22; byte++) {
        ((unsigned char *)words)[byte] ^= 0x80;
        tg_kernel_revision(modules, after);
        assert_string_not_equal(before, after);
        ((unsigned char *)words)[byte] ^= 0x80;
    }
    for (tg_backend_id id = 0; id < TG_BACKEND_COUNT; id++) {
        assert_true(tg_backend_of(id)->build == NULL || tg_backend_of(id)->modules[0] != NULL);
    }
}

static void a_merge_replaces_only_the_same_key_and_survives_json(void **state)
{
    (void)state;
    tg_tuning *tuning = merge(NULL, tuning_with("{}"));
    tuning = merge(tuning, tuning_with("{\"device\": \"\\\"<\\u00e9>\\\\\", \"seconds\": 0.25}"));
    tuning = merge(tuning, tuning_with("{\"driver\": \"0.9\"}"));
    tuning = merge(tuning, tuning_with("{\"revision\": \"0\"}"));
    tuning = merge(tuning, tuning_with("{\"aligned\": false, \"k\": 255}"));
    tuning = merge(tuning, tuning_with("{\"kernel\": \"" OTHER_KERNEL "\", \"note\": []}"));
    assert_int_equal(tuning->count, 5);
    assert_string_equal(tuned_kernel(device_named("Ours"), problem_with(tuning, 100, 100), 100),
                        OTHER_KERNEL);

    char *text = NULL;
    char *again = NULL;
    tg_tuning *read = NULL;
    assert_int_equal(tg_tuning_to_json(tuning, &text, NULL), TG_OK);
    assert_int_equal(tg_tuning_from_json(text, strlen(text), &read, NULL), TG_OK);
    assert_int_equal(tg_tuning_to_json(read, &again, NULL), TG_OK);
    assert_string_equal(text, again);
    assert_contains(text, "\"seconds\": 0.25");
    tg_free(text);
    tg_free(again);
    tg_tuning_destroy(read);
    tg_tuning_destroy(tuning);
}

static void each_form_has_an_entry_of_its_own_and_a_later_versions_is_kept(void **state)
{
    (void)state;
    const char *const forms[] = {
        "{\"form\": {\"group_count\": 8}}",
        "{\"form\": {\"group_count\": 8, \"sparsity\": \"2:4\"}}",
        "{\"form\": {\"sparsity\": \"2:4\"}}",
        "{\"form\": {\"batch_invariant\": true}}",
        "{\"form\": {\"shortcuts\": [\"tf32\"]}}",
        "{\"form\": {\"shortcuts\": [\"tf32\", \"from-a-later-version\"]}}",
        "{\"form\": {\"a_scaling\": {\"scale_type\": \"f32\", \"lines\": 1, \"depth\": 0}}}",
        "{\"form\": {\"b_scaling\": {\"scale_type\": \"f32\", \"lines\": 1, \"depth\": 0}}}",
        /* NOLINTNEXTLINE(bugprone-suspicious-missing-comma): it is too long for one line. */
        "{\"form\": {\"b_scaling\": {\"scale_type\": \"f32\", \"zero_type\": \"u8\", \"lines\": "
        "1, "
        "\"depth\": 0}}}",
    };
    tg_tuning *tuning = NULL;
    for (size_t i = 0; i < 2 * COUNT_OF(forms); i++) {
        tuning = merge(tuning, tuning_with(forms[i % COUNT_OF(forms)]));
    }
    assert_string_equal(tuned_kernel(device_named("Ours"), problem_with(tuning, 100, 100), 100),
                        "");
    tuning = merge(tuning, tuning_with("{\"form\": {}}"));
    assert_int_equal(tuning->count, COUNT_OF(forms) + 1);
    assert_int_equal(tuning->entries[0].key.group_count, 8);
    assert_int_equal(tuning->entries[4].key.shortcuts, TG_ALLOW_TF32);
    assert_string_equal(tuning->entries[4].key.foreign_form, "");
    assert_contains(tuning->entries[5].key.foreign_form, "from-a-later-version");
    assert_string_equal(tuning->entries[COUNT_OF(forms) - 1].key.foreign_form, "");

    char *text = NULL;
    assert_int_equal(tg_tuning_to_json(tuning, &text, NULL), TG_OK);
    json_t *document = json_loads(text, 0, NULL);
    const json_t *entries = json_object_get(document, "entries");
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        json_t *given = json_loads(forms[i], 0, NULL);
        assert_true(json_equal(json_object_get(json_array_get(entries, i), "form"),
                               json_object_get(given, "form")));
        json_decref(given);
    }
    assert_null(json_object_get(json_array_get(entries, COUNT_OF(forms)), "form"));
    json_decref(document);
    tg_free(text);
    tg_tuning_destroy(tuning);
}

static void one_malformed_entry_refuses_them_all(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"{\"m\": -1}", "entry 2: m is -1"},
        {"{\"k\": 4294967297}", "entry 2: k is"},
        {"{\"n\": \"512\"}", "entry 2: \"n\" must be a whole number"},
        {"{\"kernel\": 3}", "entry 2: \"kernel\" must be"},
        {"{\"a_layout\": \"diagonal\"}", "entry 2: \"a_layout\" must be"},
        {"{\"form\": 8}", "entry 2: \"form\" must be an object"},
        {"{\"d_type\": null}", "entry 2: \"d_type\" must be"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *document = document_with("{}");
        json_t *bad = document_with(cases[i][0]);
        json_array_extend(json_object_get(document, "entries"), json_object_get(bad, "entries"));
        json_decref(bad);
        tg_error error = TG_ERROR_INIT;
        tg_tuning *tuning = NULL;
        assert_int_equal(read_document(document, &tuning, &error), TG_INVALID_ARGUMENT);
        assert_contains(error.message, cases[i][1]);
        assert_null(tuning);
    }
}

static void other_documents_are_refused(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"", "JSON"},
        {"{\"format\": 1, \"entries\": [", "JSON"},
        {"[]", "must have a \"format\""},
        {"{\"format\": 1}", "\"entries\""},
        {DOCUMENT("{}"), "entry 1: it must have \"backend\""},
        {"{\"format\": 2, \"entries\": []}", "format 2"},
    };
    tg_error error = TG_ERROR_INIT;
    tg_tuning *tuning = NULL;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_not_equal(tg_tuning_from_json(cases[i][0], strlen(cases[i][0]), &tuning, &error),
                             TG_OK);
        assert_contains(error.message, cases[i][1]);
    }
    assert_int_equal(tg_tuning_from_json("", SIZE_MAX, &tuning, &error), TG_INVALID_ARGUMENT);
    assert_contains(error.message, "size");
}

static void built_in_entries_need_only_the_name_and_yield_to_the_callers(void **state)
{
    (void)state;
    tg_profile famous = device_named("Famous");
    assert_string_equal(tuned_kernel(famous, problem_with(NULL, 0, 500), 100), ODD_KERNEL);
    assert_string_equal(tuned_kernel(device_named("Fam"), problem_with(NULL, 0, 500), 100), "");

    tg_tuning *tuning = tuning_with("{\"device\": \"Famous\", \"kernel\": \"" OTHER_KERNEL "\"}");
    assert_string_equal(tuned_kernel(famous, problem_with(tuning, 0, 500), 100), OTHER_KERNEL);
    tg_tuning_destroy(tuning);

    strcpy(famous.matrix_doubt, "they are known to be wrong");
    assert_string_equal(tuned_kernel(famous, problem_with(NULL, 0, 500), 100), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_serves_the_step_that_holds_its_m),
        cmocka_unit_test(entries_for_anything_else_are_skipped_and_the_stale_counted),
        cmocka_unit_test(the_revision_follows_every_byte_of_the_kernels),
        cmocka_unit_test(a_merge_replaces_only_the_same_key_and_survives_json),
        cmocka_unit_test(each_form_has_an_entry_of_its_own_and_a_later_versions_is_kept),
        cmocka_unit_test(one_malformed_entry_refuses_them_all),
        cmocka_unit_test(other_documents_are_refused),
        cmocka_unit_test(built_in_entries_need_only_the_name_and_yield_to_the_callers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
