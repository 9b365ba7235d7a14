/* Inputs on which matmul could guess, wrap or lose values, through the built command. Each must
 * give its right value, or be refused with advice that gives it. Arrays are ones unless stated. */
#include "tools/files/products.h"

#include "support/process.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ONES VALUES(1)

/* Runs a product that is refused, and again with the options from the line that holds `part`. */
static const char *follow_advice(const char *arguments, const char *part)
{
    char line[256];
    const char *advice = advice_in(refusal_of(arguments), part);
    assert_string_not_equal(advice, "");
    snprintf(line, sizeof line, "%s%s", arguments, advice);
    return multiply(line);
}

/* ---- Scales -------------------------------------------------------------------------------- */

static void assert_halves(double left, double right)
{
    double expected[256];
    for (int i = 0; i < 256; i++) {
        expected[i] = i < 128 ? left : right;
    }
    assert_values("d.npy", TG_TYPE_F32, "(1, 256)", expected, 256);
}

static void square_scales_and_zeros_of_a_transposed_input_need_their_order(void **state)
{
    (void)state;
    double x[256];
    for (int k = 0; k < 256; k++) {
        x[k] = k >= 128;
    }
    write_array("x", TG_TYPE_F16, SHAPE(1, 256), x, 256);
    write_array("w", TG_TYPE_S8, SHAPE(256, 256), ONES);
    write_array("s", TG_TYPE_F32, SHAPE(2, 2), VALUES(1, 2, 3, 4));
    follow_advice("x w --transpose-b --b-scales s -o d.npy", "--scales-as file");
    assert_halves(256, 512);
    follow_advice("x w --transpose-b --b-scales s -o d.npy", "--scales-as operand");
    assert_halves(384, 512);
    follow_advice("x w --transpose-b --b-zeros s -o d.npy", "--scales-as file");
    assert_halves(-128, -384);
}

static void small_tiles_do_not_pass_for_others(void **state)
{
    (void)state;
    write_array("x", TG_TYPE_S8, SHAPE(1, 512), ONES);
    write_array("w", TG_TYPE_S8, SHAPE(256, 512), ONES);
    write_array("s", TG_TYPE_F32, SHAPE(4, 8), VALUES(1, 2, 3));
    assert_contains(refusal_of("x w --transpose-b --b-scales s -o d.npy"),
                    "64 x 64 of K x N, saved transposed: --scales-as file");
}

static void a_row_of_scales_beside_a_batch_needs_rank_3(void **state)
{
    (void)state;
    write_array("a", TG_TYPE_S8, SHAPE(1, 2, 256), ONES);
    write_array("b", TG_TYPE_S8, SHAPE(256, 1), ONES);
    write_array("s", TG_TYPE_F32, SHAPE(1, 2), VALUES(1, 3));
    assert_contains(refusal_of("a b --a-scales s -o d.npy"),
                    "each 1 x 256 of M x K: save it as (1, 2, 1)");
    write_array("s", TG_TYPE_F32, SHAPE(1, 2, 1), VALUES(1, 3));
    multiply("a b --a-scales s -o d.npy");
    assert_result("d.npy", TG_TYPE_F32, "(1, 2, 1)", 256, 768);
}

static void a_vector_beside_a_batch_of_single_rows_has_a_scale_for_each(void **state)
{
    (void)state;
    write_array("a", TG_TYPE_S8, SHAPE(2, 1, 256), ONES);
    write_array("b", TG_TYPE_S8, SHAPE(256, 1), ONES);
    write_array("s", TG_TYPE_F32, SHAPE(2), VALUES(1, 3));
    multiply("a b --a-scales s -o d.npy");
    assert_result("d.npy", TG_TYPE_F32, "(2, 1, 1)", 256, 768);
}

static void a_count_that_leaves_the_block_open_needs_it(void **state)
{
    (void)state;
    write_array("s", TG_TYPE_F32, SHAPE(2, 1), VALUES(1, 3));
    write_array("a", TG_TYPE_F16, SHAPE(1, 320), ONES);
    write_array("b", TG_TYPE_S8, SHAPE(320, 1), ONES);
    follow_advice("a b --b-scales s -o d.npy", "each 256 x 1");
    assert_result("d.npy", TG_TYPE_F32, "(1, 1)", 448);
    follow_advice("a b --b-scales s -o d.npy", "each 160 x 1");
    assert_result("d.npy", TG_TYPE_F32, "(1, 1)", 640);

    write_array("a", TG_TYPE_E4M3, SHAPE(1, 192), ONES);
    write_array("b", TG_TYPE_E4M3, SHAPE(192, 1), ONES);
    follow_advice("a b --b-scales s -o d.npy", "each 96 x 1");
    assert_result("d.npy", TG_TYPE_F32, "(1, 1)", 384);
    follow_advice("a b --b-scales s -o d.npy", "each 128 x 1");
    assert_result("d.npy", TG_TYPE_F32, "(1, 1)", 320);
    write_array("s", TG_TYPE_F32, SHAPE(8, 1), ONES);
    assert_contains(refusal_of("a b --b-scales s -o d.npy"), "a multiple of 16");
}

static void scales_for_each_group_need_rank_3(void **state)
{
    (void)state;
    write_array("a", TG_TYPE_S8, SHAPE(2, 256), ONES);
    write_array("b", TG_TYPE_S8, SHAPE(2, 256, 2), ONES);
    write_array("g", TG_TYPE_S32, SHAPE(3), VALUES(0, 1, 2));
    const char *product = "a b --groups g --b-scales s -o d.npy";
    write_array("s", TG_TYPE_F32, SHAPE(2), VALUES(1, 3));
    assert_contains(refusal_of(product), "in each matrix: save it as (2, 1, 1)");
    write_array("s", TG_TYPE_F32, SHAPE(2, 1), VALUES(1, 3));
    const char *advice = strstr(refusal_of(product), "save it as (2, 1, 1)");
    assert_string_equal(advice, "save it as (2, 1, 1)\n"); /* It is listed once. */
    write_array("s", TG_TYPE_F32, SHAPE(2, 2), VALUES(1, 1, 3, 3));
    assert_contains(refusal_of(product), "in each matrix: save it as (2, 1, 2)");
    write_array("s", TG_TYPE_F32, SHAPE(2, 1, 2), VALUES(1, 1, 3, 3));
    multiply(product);
    assert_result("d.npy", TG_TYPE_F32, "(2, 2)", 256, 256, 768, 768);

    write_array("bias", TG_TYPE_S32, SHAPE(2, 2), ONES); /* As C, it would be a row for each row. */
    assert_null(strstr(refusal_of("a b --bias bias -o d.npy"), "--c"));
}

static void exponents_from_a_sharded_checkpoint_are_scales(void **state)
{
    (void)state;
    write_array("a", TG_TYPE_S8, SHAPE(1, 256), ONES);
    write_array("b", TG_TYPE_S8, SHAPE(256, 3), ONES);
    write_contents(
        "1.safetensors",
        safetensors_contents("{\"s\":{\"dtype\":\"F8_E8M0\",\"shape\":[3],\"data_offsets\":[0,3]}}",
                             "\x7E\x7F\x80", 3));
    write_contents("m.safetensors.index.json",
                   text_of("{\"weight_map\": {\"s\": \"1.safetensors\"}}"));
    multiply("a b --b-scales m.safetensors.index.json:s -o d.npy");
    assert_result("d.npy", TG_TYPE_F32, "(1, 3)", 128, 256, 512);
}

/* ---- Integers ------------------------------------------------------------------------------ */

static void an_s32_result_is_refused_just_where_it_would_wrap(void **state)
{
    (void)state;
    write_npy("ten", "<i8", 'C', "(1, 1)", &(int64_t){10}, 8);
    const struct {
        int64_t addend;
        const char *options;
        bool fits;
    } samples[] = {
        {2147483600, "--c c", false},
        {INT32_MAX - 100, "--c c", true},
        {INT32_MAX - 99, "--bias c", false},
        {INT32_MIN, "--c c", true},
        {(INT32_MAX / 2) - 10, "--c c --bias c", false},
        {INT32_MAX, "--c c --activation relu", false},
        {INT64_C(1) << 32, "--c c", false},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        char line[64];
        snprintf(line, sizeof line, "ten ten %s -o d.npy", samples[i].options);
        write_npy("c", "<i8", 'C', "(1, 1)", &samples[i].addend, 8);
        if (samples[i].fits) {
            multiply(line);
            assert_result("d.npy", TG_TYPE_S32, "(1, 1)", (double)samples[i].addend + 100);
        } else {
            assert_contains(refusal_of(line), "s32");
        }
    }
    write_npy("c", "<i8", 'C', "(1, 1)", &(int64_t){2147483600}, 8);
    follow_advice("ten ten --c c -o d.npy", "comes to 2147483700");
    assert_result("d.npy", TG_TYPE_F32, "(1, 1)", 2147483700.0F);
}

static void long_sums_are_judged_by_their_own_rows_and_columns(void **state)
{
    (void)state;
    enum { K = 70000 };
    write_array("a", TG_TYPE_U8, SHAPE(2, K), VALUES(255));
    write_array("b", TG_TYPE_S8, SHAPE(K, 2), VALUES(127, 1, -127, 1)); /* Column 0 cancels. */
    assert_string_equal(multiply("a b -o d.npy"), "");
    assert_result("d.npy", TG_TYPE_S32, "(2, 2)", 0, 255 * K, 0, 255 * K);

    write_array("b", TG_TYPE_S8, SHAPE(K, 2), VALUES(1, -128));
    assert_contains(refusal_of("a b -o d.npy"), "element 1 of the result comes to -2284800000");
    write_array("c", TG_TYPE_S32, SHAPE(2, 1), VALUES(2e8, 1e8)); /* It brings back only row 0. */
    assert_contains(refusal_of("a b --c c -o d.npy"),
                    "element 3 of the result comes to -2184800000");
    write_array("c", TG_TYPE_S32, SHAPE(2, 1), VALUES(2e8));
    multiply("a b --c c -o d.npy");
    assert_result("d.npy", TG_TYPE_S32, "(2, 2)", 217850000, -2084800000, 217850000, -2084800000);

    static double experts[2][K];
    for (int k = 0; k < K; k++) {
        experts[0][k] = -128;
        experts[1][k] = 1;
    }
    write_array("b", TG_TYPE_S8, SHAPE(2, K, 1), &experts[0][0], sizeof experts / sizeof(double));
    write_array("g", TG_TYPE_S32, SHAPE(3), VALUES(0, 0, 2));
    multiply("a b --groups g -o d.npy");
    assert_result("d.npy", TG_TYPE_S32, "(2, 1)", 255 * K, 255 * K);
    write_array("g", TG_TYPE_S32, SHAPE(3), VALUES(1, 2, 2));
    assert_contains(refusal_of("a b --groups g -o d.npy"), "element 1 of the result");
}

static void a_float_result_of_integers_never_wraps(void **state)
{
    (void)state;
    write_array("v", TG_TYPE_U8, SHAPE(40000), VALUES(255));
    follow_advice("v v -o d.npy", "comes to 2601000000");
    double *d = read_values("d.npy", TG_TYPE_F32, "()", 1);
    const double value = *d;
    free(d);
    assert_true(fabs(value / 2.601e9 - 1) <= 0x1p-22);
}

/* ---- Conversions --------------------------------------------------------------------------- */

static void what_was_asked_for_is_counted(void **state)
{
    (void)state;
    write_array("one", TG_TYPE_F32, SHAPE(3), ONES);
    write_array("v", TG_TYPE_F32, SHAPE(3), VALUES(1e-4, 1e-9, 0));
    assert_contains(multiply("v one --in-type e4m3 -o d.npy"), "v: 2 of 3 values vanish in e4m3");
    assert_contains(multiply("one v --in-type f16 -o d.npy"), "v: 1 of 3 values vanish in f16");
    write_array("v", TG_TYPE_F32, SHAPE(3), VALUES(1, 0.4));
    assert_contains(refusal_of("v one --in-type s8 -o d.npy"), "element 1 is 0.4");

    write_array("v", TG_TYPE_F32, SHAPE(4, 3),
                VALUES(4e4, 4e4, 4e4, 1e-9, 0, 0, 0, 0, 0, INFINITY, 0, 0));
    const char *said = multiply("v one --out-type f16 -o d.npy");
    assert_contains(said, "the result: 1 of 4 values overflow f16");
    assert_contains(said, "the result: 1 of 4 values vanish in f16");
    assert_result("d.npy", TG_TYPE_F16, "(4,)", INFINITY, 0, 0, INFINITY);
    assert_contains(multiply("v one --out-type e5m2 -o d.safetensors"),
                    "1 of 4 values overflow e5m2");
    write_array("v", TG_TYPE_F32, SHAPE(3), VALUES(1e30));
    assert_contains(multiply("v v -o d.npy"), "the result: 1 of 1 values overflow");
}

static void what_was_not_asked_for_loses_no_magnitude(void **state)
{
    (void)state;
    write_array("one", TG_TYPE_F32, SHAPE(1, 1), ONES);
    write_array("byte", TG_TYPE_S8, SHAPE(1, 1), ONES);
    write_array("large", TG_TYPE_F64, SHAPE(1, 1), VALUES(1e30));
    static const char *const products[] = {"x large -o d.npy",
                                           "one x -o d.npy",
                                           "one one --c x -o d.npy",
                                           "one one --bias x --in-type f32 -o d.npy",
                                           "byte byte --a-scales x -o d.npy",
                                           "byte byte --b-scales x -o d.npy"};
    const double values[] = {1e-50, -1e-42, 1e50};
    for (size_t i = 0; i < COUNT_OF(products) * COUNT_OF(values); i++) {
        write_array("x", TG_TYPE_F64, SHAPE(1, 1), &values[i % COUNT_OF(values)], 1);
        assert_contains(refusal_of(products[i / COUNT_OF(values)]), "x: f64 runs as f32");
    }
    assert_contains(refusal_of("large large -o d.npy"), "products overflow");
    write_array("x", TG_TYPE_F64, SHAPE(1, 1), VALUES(0x1p-100));
    assert_contains(refusal_of("x x -o d.npy"), "products vanish");
    multiply("x one -o d.npy");
    assert_result("d.npy", TG_TYPE_F32, "(1, 1)", 0x1p-100);
}

static void extreme_scales_on_both_inputs_give_the_finite_product(void **state)
{
    (void)state;
    write_array("a", TG_TYPE_S8, SHAPE(1, 256), VALUES(100));
    write_array("b", TG_TYPE_S8, SHAPE(256, 1), VALUES(100));
    write_array("s", TG_TYPE_F32, SHAPE(1), VALUES(1e-20));
    multiply("a b --a-scales s --b-scales s -o d.npy");
    double *d = read_values("d.npy", TG_TYPE_F32, "(1, 1)", 1);
    const double value = *d;
    free(d);
    assert_true(fabs(value / 2.56e-34 - 1) <= 0x1p-21);

    write_array("a", TG_TYPE_S8, SHAPE(1, 256), VALUES(0));
    write_array("s", TG_TYPE_F32, SHAPE(1), VALUES(1e20));
    multiply("a b --a-scales s --b-scales s -o d.npy");
    assert_result("d.npy", TG_TYPE_F32, "(1, 1)", 0);
}

static void leaky_relu_takes_its_slope(void **state)
{
    (void)state;
    write_array("a", TG_TYPE_F32, SHAPE(2, 1), VALUES(-8, 3));
    write_array("b", TG_TYPE_F32, SHAPE(1, 1), ONES);
    multiply("a b --activation leaky-relu -o d.npy");
    assert_result("d.npy", TG_TYPE_F32, "(2, 1)", -8 * 0.01F, 3);
    multiply("a b --activation leaky-relu --slope 0.25 -o d.npy");
    assert_result("d.npy", TG_TYPE_F32, "(2, 1)", -2, 3);
    multiply("a b --activation leaky-relu --slope 0 -o d.npy");
    assert_result("d.npy", TG_TYPE_F32, "(2, 1)", 0, 3);
    assert_contains(refusal_of("a b --activation tanh --slope 0.25 -o d.npy"), "only for");
}

static void with_alpha_0_nothing_of_a_and_b_shows(void **state)
{
    (void)state;
    double values[9 * 20] = {[23] = NAN};
    write_array("a", TG_TYPE_F32, SHAPE(9, 20), values, COUNT_OF(values));
    values[23] = INFINITY;
    write_array("b", TG_TYPE_F32, SHAPE(20, 7), values, COUNT_OF(values));
    write_array("c", TG_TYPE_F32, SHAPE(9, 7), VALUES(1, 2, 3));
    multiply("a b --c c --alpha 0 --beta 2 -o d.npy");
    for (size_t i = 0; i < 63; i++) {
        values[i] = 2 * (double)(1 + (i % 3));
    }
    assert_values("d.npy", TG_TYPE_F32, "(9, 7)", values, 63);
}

/* ---- Advice -------------------------------------------------------------------------------- */

static void advice_on_types_gives_the_product(void **state)
{
    (void)state;
    const struct {
        tg_type a, b;
        double a_value;
        const char *options;
        double product;
    } samples[] = {
        {TG_TYPE_E4M3, TG_TYPE_BF16, 1, "--a-scales two", 64},
        {TG_TYPE_S8, TG_TYPE_S8, 1, "--b-type s4", 32},
        {TG_TYPE_S8, TG_TYPE_S8, 1, "--b-offsets two", 96},
        {TG_TYPE_F32, TG_TYPE_S8, 1, "", 32},
        {TG_TYPE_S32, TG_TYPE_S8, 300, "", 9600},
        {TG_TYPE_S8, TG_TYPE_S8, 1, "--alpha 2", 64},
        {TG_TYPE_S8, TG_TYPE_S8, 1, "--bias two", 34},
    };
    write_array("two", TG_TYPE_F32, SHAPE(1), VALUES(2));
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        write_array("a", samples[i].a, SHAPE(1, 32), &samples[i].a_value, 1);
        write_array("b", samples[i].b, SHAPE(32, 1), ONES);
        char line[64];
        snprintf(line, sizeof line, "a b %s -o d.npy", samples[i].options);
        follow_advice(line, "; use ");
        assert_result("d.npy", TG_TYPE_F32, "(1, 1)", samples[i].product);
    }
    write_array("a", TG_TYPE_F16, SHAPE(1, 32), ONES);
    write_array("b", TG_TYPE_F16, SHAPE(32, 1), ONES);
    assert_null(strstr(refusal_of("a b --a-scales two -o d.npy"), "--")); /* No option helps. */
}

static void advice_on_shapes_gives_the_product(void **state)
{
    (void)state;
    write_array("a", TG_TYPE_F32, SHAPE(2, 3), ONES);
    write_array("w", TG_TYPE_F32, SHAPE(1, 3), VALUES(1, 2, 3));
    write_array("c", TG_TYPE_F32, SHAPE(2, 1), VALUES(10, 20));
    follow_advice("a w -o d.npy", "add --transpose-b");
    assert_result("d.npy", TG_TYPE_F32, "(2, 1)", 6, 6);
    assert_contains(refusal_of("a w --transpose-b --bias c -o d.npy"), "give it as --c");
    multiply("a w --transpose-b --c c -o d.npy");
    assert_result("d.npy", TG_TYPE_F32, "(2, 1)", 16, 26);
    write_array("w", TG_TYPE_F32, SHAPE(3, 1), VALUES(1, 2, 3));
    assert_contains(refusal_of("a w --transpose-b -o d.npy"), "without --transpose-b");
    multiply("a w -o d.npy");
    assert_result("d.npy", TG_TYPE_F32, "(2, 1)", 6, 6);
}

/* ---- Progress ------------------------------------------------------------------------------ */

/* A batch with groups takes several submissions however fast the device is. */
static void progress_shows_on_a_terminal_and_nowhere_else(void **state)
{
    (void)state;
    write_array("a", TG_TYPE_F32, SHAPE(4, 1, 3), ONES);
    write_array("b", TG_TYPE_F32, SHAPE(1, 3, 1), ONES);
    write_array("g", TG_TYPE_S32, SHAPE(2), VALUES(0, 1));
    assert_string_equal(multiply("a b --groups g -o d.npy"), "");

    const int screen = posix_openpt(O_RDWR | O_NOCTTY);
    assert_true(screen >= 0 && grantpt(screen) == 0 && unlockpt(screen) == 0);
    const int terminal = open(ptsname(screen), O_WRONLY | O_NOCTTY);
    const char *const words[] = {command_path, "matmul", "a",     "b", "--groups",
                                 "g",          "-o",     "d.npy", NULL};
    assert_int_equal(run_program_into(words, terminal, terminal), 0);
    close(terminal);
    char shown[1024] = "";
    size_t size = 0;
    for (ssize_t got; (got = read(screen, shown + size, sizeof shown - 1 - size)) > 0;) {
        size += (size_t)got;
    }
    close(screen);
    assert_contains(shown, "\rtilegemm: multiplying:  25%\rtilegemm: multiplying:  50%");
    assert_contains(shown, "100%\r                           \rd.npy: f32");
}

int main(int argc, char **argv)
{
    command_path = argv[argc - 1];
    if (!has_device()) {
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(square_scales_and_zeros_of_a_transposed_input_need_their_order),
        SCRATCH_TEST(small_tiles_do_not_pass_for_others),
        SCRATCH_TEST(a_row_of_scales_beside_a_batch_needs_rank_3),
        SCRATCH_TEST(a_vector_beside_a_batch_of_single_rows_has_a_scale_for_each),
        SCRATCH_TEST(a_count_that_leaves_the_block_open_needs_it),
        SCRATCH_TEST(scales_for_each_group_need_rank_3),
        SCRATCH_TEST(exponents_from_a_sharded_checkpoint_are_scales),
        SCRATCH_TEST(an_s32_result_is_refused_just_where_it_would_wrap),
        SCRATCH_TEST(long_sums_are_judged_by_their_own_rows_and_columns),
        SCRATCH_TEST(a_float_result_of_integers_never_wraps),
        SCRATCH_TEST(what_was_asked_for_is_counted),
        SCRATCH_TEST(what_was_not_asked_for_loses_no_magnitude),
        SCRATCH_TEST(extreme_scales_on_both_inputs_give_the_finite_product),
        SCRATCH_TEST(leaky_relu_takes_its_slope),
        SCRATCH_TEST(with_alpha_0_nothing_of_a_and_b_shows),
        SCRATCH_TEST(advice_on_types_gives_the_product),
        SCRATCH_TEST(advice_on_shapes_gives_the_product),
        SCRATCH_TEST(progress_shows_on_a_terminal_and_nowhere_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
