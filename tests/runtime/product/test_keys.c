/* The keys of tunings, as JSON. */
#include "conformance/model_problems.h"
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
        const tg_problem drawn = trial % 3 == 0 ? random_neural_problem(&random)
                                                : random_model_problem(&random, trial % 4 == 0);
        const int64_t m = random_between(&random, 1, 300);
        const int64_t n = random_between(&random, 1, 600);
        const tg_problem problem = problem_resized(drawn, m, n, random_between(&random, 1, 300), 1);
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

static void assert_keys_differ(const tg_problem *problems, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < i; j++) {
            const tg_product_key keys[] = {key_of(&problems[i]), key_of(&problems[j])};
            json_auto_t *first = tg_key_write(json_object(), &keys[0]);
            json_auto_t *second = tg_key_write(json_object(), &keys[1]);
            assert_false(json_equal(first, second));
        }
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
    assert_keys_differ(problems, COUNT_OF(problems));
}

static void each_window_and_each_list_of_widths_has_its_own_key(void **state)
{
    (void)state;
    enum { WINDOWS = 6 };
    static const tg_convolution windows[WINDOWS] = {{{2, 2}, .window = {2, 2}},
                                                    {{4, 1}, .window = {4, 1}},
                                                    {{2, 2}, {2, 2}, .stride = {1, 2}},
                                                    {{3, 2}, {2, 2}, .dilation = {2, 1}},
                                                    {{1, 2}, {2, 2}, {2, 1}, .padding = {1, 0}},
                                                    {{2, 2}, {2, 2}, .stride = {2, 1}}};
    static const uint32_t widths[][2] = {{0}, {16}, {32}, {16, 32}, {32, 16}};
    tg_problem problems[WINDOWS + COUNT_OF(widths)];
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        problems[i] = problem_of_shape(8, 64, 64);
        problems[i].b_layout = TG_COLUMN_MAJOR;
        problems[i].convolution = i < WINDOWS ? windows[i] : (tg_convolution){0};
        for (size_t layer = 0; i >= WINDOWS && layer < 2; layer++) {
            problems[i].hidden[layer].width = widths[i - WINDOWS][layer];
            problems[i].hidden_count += widths[i - WINDOWS][layer] > 0;
        }
    }
    assert_keys_differ(problems, COUNT_OF(problems));
}

/* It is kept as it is, and so matches no product. */
static void a_form_with_a_damaged_window_or_layer_is_foreign(void **state)
{
    (void)state;
    static const char *const forms[] = {
        "{\"hidden\":[16,0,32]}",    "{\"hidden\":[1,2,3,4,5,6,7,8]}",
        "{\"hidden\":[4294967312]}", "{\"hidden\":[]}",
        "{\"hidden\":16}",           "{\"window\":[3,3]}",
        "{\"image\":[7,7]}"};
    const tg_problem problem = problem_of_shape(8, 64, 64);
    const tg_product_key plain = key_of(&problem);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        json_auto_t *object = tg_key_write(json_object(), &plain);
        assert_null(json_object_get(object, "form")); /* As version 1.0 wrote it. */
        json_object_set_new(object, "form", json_loads(forms[i], 0, NULL));
        tg_product_key read = {0};
        tg_error error = TG_ERROR_INIT;
        assert_tg_ok(tg_key_read(object, &read, &error), error);
        assert_string_equal(read.foreign_form, forms[i]);
        json_auto_t *again = tg_key_write(json_object(), &read);
        assert_true(json_equal(again, object));
    }
}

static void the_epilogues_of_training_share_a_key_of_their_own(void **state)
{
    (void)state;
    tg_problem problems[] = {problem_of_shape(8, 64, 64), problem_of_shape(8, 64, 64)};
    problems[1].flags = TG_BIAS_GRADIENT;
    assert_keys_differ(problems, COUNT_OF(problems));
    problems[0].pre_activation_type = TG_TYPE_F16;
    const tg_product_key keys[] = {key_of(&problems[0]), key_of(&problems[1])};
    assert_int_equal(tg_keys_compare(&keys[0], &keys[1]), 0);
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
        cmocka_unit_test(each_window_and_each_list_of_widths_has_its_own_key),
        cmocka_unit_test(a_form_with_a_damaged_window_or_layer_is_foreign),
        cmocka_unit_test(the_epilogues_of_training_share_a_key_of_their_own),
        cmocka_unit_test(a_routed_product_has_the_key_of_its_grouped_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
