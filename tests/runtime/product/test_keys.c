/* The keys of tunings, as JSON. */
#include "product/key.h"
#include "support/invented.h"
#include "support/lowered.h"

static tg_product_key key_of(const tg_problem *problem)
{
    return tg_key_of(LOWERED(problem));
}

static void any_key_comes_back_and_names_a_problem_with_that_key(void **state)
{
    (void)state;
    random_source random = {21};
    for (int trial = 0; trial < 1000; trial++) {
        tg_problem problem = random_model_problem(&random, trial % 4 == 0);
        problem.min_m = problem.max_m = random_between(&random, 1, 300);
        problem.n = 2 * random_between(&random, 1, 300);
        problem.k = random_between(&random, 1, 300);
        problem.max_batch_count = 1;
        const tg_product_key written = key_of(&problem);
        json_auto_t *object = tg_key_write(json_object(), &written);
        /* Version 1.0 refuses a whole file that has a later type outside a form. */
        const char *b_type = json_string_value(json_object_get(object, "b_type"));
        assert_true(tg_type_from_name(b_type) <= TG_TYPE_U4);

        tg_product_key read = {0};
        tg_error error = TG_ERROR_INIT;
        assert_tg_ok(tg_key_read(object, &read, &error), error);
        assert_int_equal(tg_keys_compare(&read, &written), 0);
        const tg_problem named = tg_key_problem(&read);
        const tg_product_key again = key_of(&named);
        assert_int_equal(tg_keys_compare(&again, &written), 0);
    }
}

static void each_option_of_a_format_has_its_own_key(void **state)
{
    (void)state;
    tg_problem problems[8];
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        problems[i] = problem_of_shape(8, 64, 512);
        problems[i].a_type = i < 5 ? TG_TYPE_F16 : TG_TYPE_U8;
        problems[i].b_type = i < 5 ? TG_TYPE_U4 : TG_TYPE_U8;
        problems[i].b_layout = TG_COLUMN_MAJOR;
        problems[i].b_scaling.scale_type = TG_TYPE_F16;
        problems[i].b_scaling.depth = i < 5 ? 32 : TG_WHOLE;
    }
    problems[1].b_type = TG_TYPE_NF4;
    problems[2].b_type = TG_TYPE_U5;
    problems[3].b_offset_type = TG_TYPE_F16;
    problems[4].b_scaling.scale_type = TG_TYPE_E8M0;
    problems[6].a_scaling.zero_type = TG_TYPE_U8;
    problems[7].b_scaling.zero_type = TG_TYPE_U8;
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        for (size_t j = 0; j < i; j++) {
            const tg_product_key keys[] = {key_of(&problems[i]), key_of(&problems[j])};
            json_auto_t *first = tg_key_write(json_object(), &keys[0]);
            json_auto_t *second = tg_key_write(json_object(), &keys[1]);
            assert_false(json_equal(first, second));
        }
    }
}

static void a_routed_product_has_the_key_of_its_grouped_one(void **state)
{
    (void)state;
    tg_problem routed = problem_of_shape(5, 64, 512);
    tg_problem grouped = problem_of_shape(15, 64, 512);
    routed.group_count = grouped.group_count = 8;
    routed.experts_per_token = 3;
    const tg_product_key keys[] = {key_of(&routed), key_of(&grouped)};
    assert_int_equal(tg_keys_compare(&keys[0], &keys[1]), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_key_comes_back_and_names_a_problem_with_that_key),
        cmocka_unit_test(each_option_of_a_format_has_its_own_key),
        cmocka_unit_test(a_routed_product_has_the_key_of_its_grouped_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
