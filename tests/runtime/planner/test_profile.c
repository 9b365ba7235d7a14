#include "base/arithmetic.h"
#include "support/invented.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>

static tg_status read_document(const json_t *document, const char *prefix, tg_profile **profile,
                               tg_error *error)
{
    char text[8192];
    const size_t start = (size_t)snprintf(text, sizeof text, "%s", prefix);
    const size_t size = json_dumpb(document, text + start, sizeof text - start, 0);
    return tg_profile_from_json(text, start + size, profile, error);
}

static void a_profile_survives_json_however_it_was_saved(void **state)
{
    (void)state;
    random_source random = {3};
    for (int trial = 0; trial < 100; trial++) {
        tg_profile original = random_profile(&random);
        snprintf(original.name, sizeof original.name, "a \"quoted\" \\ name\n\xC3\xA9");
        original.features &= (tg_features)random_bits(&random);
        json_t *written = tg_profile_json(&original);
        json_t *saved = json_deep_copy(written);
        json_object_set_new(saved, "from a later version", json_true());
        saved = trial % 2 ? json_pack("{s[o]}", "devices", saved) : saved;

        tg_profile *read = NULL;
        assert_int_equal(read_document(saved, trial % 3 ? "" : "\xEF\xBB\xBF", &read, NULL), TG_OK);
        assert_string_equal(read->name, original.name);
        assert_int_equal(read->features, original.features);
        assert_int_equal(read->shared_bytes, original.shared_bytes);
        assert_memory_equal(read->matrices, original.matrices,
                            original.matrix_count * sizeof *read->matrices);
        json_t *rewritten = tg_profile_json(read);
        assert_true(json_equal(rewritten, written));
        json_decref(rewritten);
        json_decref(written);
        json_decref(saved);
        tg_profile_destroy(read);
    }
}

static void a_missing_or_bad_member_is_named(void **state)
{
    (void)state;
    static const struct {
        const char *key, *value, *field;
    } cases[] = {
        {"name", NULL, "name"},
        {"name", "1", "name"},
        {"backend", "\"metal\"", "backend"},
        {"simulated", "0", "simulated"},
        {"compute_units", "0", "compute_units"},
        {"subgroup_size", "64", "subgroup_size"},
        {"shared_bytes", "4294967296", "shared_bytes"},
        {"shared_bytes", "1.5", "shared_bytes"},
        {"features", "{}", "features"},
        {"matrices", NULL, "matrices"},
        {"matrices", "[{\"m\": 0}]", "m"},
        {"rates", "{\"fma\": 0}", "fma"},
        {"format", "2", "format"},
        {"devices", "[{}, {}]", "devices"},
    };
    const tg_profile gpu = invented_gpu(32, 16, 16, 16);
    for (size_t i = 0; i < TG_COUNT_OF(cases); i++) {
        json_t *document = tg_profile_json(&gpu);
        json_object_del(document, cases[i].key);
        if (cases[i].value != NULL) {
            json_object_set_new(document, cases[i].key,
                                json_loads(cases[i].value, JSON_DECODE_ANY, NULL));
        }
        tg_profile *read = NULL;
        tg_error error = TG_ERROR_INIT;
        assert_int_not_equal(read_document(document, "", &read, &error), TG_OK);
        assert_null(read);
        assert_string_equal(error.field, cases[i].field);
        json_decref(document);
    }
}

static void every_built_in_profile_plans_every_type(void **state)
{
    (void)state;
    uint32_t count = 0;
    for (const char *name; (name = tg_profile_builtin_name(count)) != NULL; count++) {
        tg_profile *profile = NULL;
        assert_int_equal(tg_profile_from_name(name, &profile, NULL), TG_OK);
        for (tg_type type = TG_TYPE_F16; type <= TG_TYPE_U8; type++) {
            tg_problem problem = problem_of_shape(4096, 4096, 4096);
            problem.a_type = problem.b_type = type;
            tg_schedule_destroy(schedule_for(profile, &problem));
        }
        tg_profile_destroy(profile);
    }
    assert_true(count > 0);
    assert_null(tg_profile_builtin_name(UINT32_MAX));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_survives_json_however_it_was_saved),
        cmocka_unit_test(a_missing_or_bad_member_is_named),
        cmocka_unit_test(every_built_in_profile_plans_every_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
