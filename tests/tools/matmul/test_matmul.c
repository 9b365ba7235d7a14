/* The built command on a device, from files to file. The data are small integers, so results are
 * exact. The kernels themselves are the conformance suite's concern. */
#include "tools/files/products.h"

#include "cli/random.h"

#include <math.h>
#include <stdio.h>

enum { MAX_ELEMENTS = 128 };

/* A member of the JSON report. It lasts until the next call. */
static const char *reported(const char *key)
{
    static char value[256];
    json_t *report = json_loads(read_file("stdout"), 0, NULL);
    const char *member = json_string_value(json_object_get(report, key));
    snprintf(value, sizeof value, "%s", member != NULL ? member : "(missing)");
    json_decref(report);
    return value;
}

typedef struct batch {
    int64_t count, rows, columns;
    float values[MAX_ELEMENTS];
} batch;

static float element(const batch *matrices, int64_t index, int64_t row, int64_t column)
{
    const int64_t matrix = index % matrices->count;
    return matrices
        ->values[(((matrix * matrices->rows) + (row % matrices->rows)) * matrices->columns) +
                 (column % matrices->columns)];
}

/* Makes random matrices, and writes them, or their transposes, in C or Fortran order. */
static void write_batch(const char *path, random_source *source, char order, bool transpose,
                        batch *matrices)
{
    const int64_t count = matrices->count;
    const int64_t height = transpose ? matrices->columns : matrices->rows;
    const int64_t width = transpose ? matrices->rows : matrices->columns;
    static float stored[MAX_ELEMENTS];
    for (int64_t i = 0; i < count * height * width; i++) {
        matrices->values[i] = (float)random_between(source, -9, 9);
        const int64_t index = i / (height * width);
        const int64_t row = i / matrices->columns % matrices->rows;
        const int64_t column = i % matrices->columns;
        const int64_t y = transpose ? column : row;
        const int64_t x = transpose ? row : column;
        stored[order == 'C' ? (((index * height) + y) * width) + x
                            : (((x * height) + y) * count) + index] = matrices->values[i];
    }
    const array_shape shape = {3, {count, height, width}};
    write_npy(path, "<f4", order, shape_to_text(&shape).string, stored,
              shape_bytes(&shape, sizeof(float)));
}

static void every_order_transpose_and_broadcast_gives_the_product(void **state)
{
    (void)state;
    enum { BATCH = 2, M = 5, N = 6, K = 7 };
    static batch a;
    static batch b;
    static batch c;
    random_source source = {4};
    for (int trial = 0; trial < 32; trial++) {
        /* The trials count through how A and B are stored; C's form is left to chance. */
        const bool transpose = trial % 2 == 1;
        const uint64_t form = random_bits(&source);
        a = (batch){trial & 2 ? BATCH : 1, M, K, {0}};
        b = (batch){trial & 4 ? BATCH : 1, K, N, {0}};
        c = (batch){
            form & 1 || (trial & 6) == 0 ? BATCH : 1, form & 2 ? M : 1, form & 4 ? N : 1, {0}};
        write_batch("a", &source, trial & 8 ? 'F' : 'C', transpose, &a);
        write_batch("b", &source, trial & 16 ? 'F' : 'C', transpose, &b);
        write_batch("c", &source, form & 8 ? 'F' : 'C', false, &c);
        char arguments[128];
        snprintf(arguments, sizeof arguments, "a b --c c --alpha 0.5 --beta -2 -o d.npy %s",
                 transpose ? "--transpose-a --transpose-b" : "");
        assert_string_equal(multiply(arguments), "");

        double expected[BATCH * M * N];
        for (int i = 0; i < BATCH * M * N; i++) {
            const int index = i / (M * N);
            expected[i] = -2 * element(&c, index, i / N % M, i % N);
            for (int k = 0; k < K; k++) {
                expected[i] +=
                    0.5 * element(&a, index, i / N % M, k) * element(&b, index, k, i % N);
            }
        }
        assert_values("d.npy", TG_TYPE_F32, "(2, 5, 6)", expected, COUNT_OF(expected));
    }
}

static void vectors_lose_their_axis(void **state)
{
    (void)state;
    write_npy("v", ">f2", 'C', "(2,)", "\x3C\x00\xC0\x00", 4); /* 1, -2 */
    write_npy("m", "<f8", 'C', "(2, 2)", (double[]){1, 2, 3, 5}, 32);
    assert_contains(multiply("m m -o d.npy"), "m: f64 is rounded to f32");
    assert_result("d.npy", TG_TYPE_F32, "(2, 2)", 7, 12, 18, 31);
    assert_string_equal(multiply("v m --in-type f32 -o d.npy"), "");
    assert_result("d.npy", TG_TYPE_F32, "(2,)", -5, -8);
    multiply("m v --in-type f32 -o d.npy");
    assert_result("d.npy", TG_TYPE_F32, "(2,)", -3, -7);
    multiply("v v --in-type f32 -o d.npy");
    assert_result("d.npy", TG_TYPE_F32, "()", 5);
}

static void empty_products_keep_their_shape_and_epilogue(void **state)
{
    (void)state;
    write_npy("tall", "<f4", 'C', "(2, 0)", NULL, 0);
    write_npy("none", "<f4", 'C', "(0, 2, 2)", NULL, 0);
    write_npy("c", "<f4", 'C', "(2, 2)", (float[]){1, -2, 3, 4}, 16);
    write_npy("nan", "<f4", 'C', "()", &(float){NAN}, 4);
    multiply("tall c --transpose-a -o d.npy --json");
    assert_values("d.npy", TG_TYPE_F32, "(0, 2)", NULL, 0);
    multiply("c tall -o d.npy");
    assert_values("d.npy", TG_TYPE_F32, "(2, 0)", NULL, 0);
    multiply("none c -o d.npy");
    assert_values("d.npy", TG_TYPE_F32, "(0, 2, 2)", NULL, 0);
    multiply("tall tall --transpose-b --c nan --beta 0 -o d.npy");
    assert_result("d.npy", TG_TYPE_F32, "(2, 2)", 0, 0, 0, 0);
    multiply("tall tall --transpose-b --c c -o c"); /* Beta is 1, and D replaces C's file. */
    assert_result("c", TG_TYPE_F32, "(2, 2)", 1, -2, 3, 4);
}

static void numpy_integers_are_multiplied_exactly(void **state)
{
    (void)state;
    write_npy("a", "<i8", 'C', "(2, 2)", (int64_t[]){1, 255, 3, 4}, 32);
    write_npy("b", "<i4", 'C', "(2, 2)", (int32_t[]){-128, 6, 7, -8}, 16);
    write_npy("bias", "<i8", 'C', "(2,)", (int64_t[]){1000000001, 1000}, 16);
    multiply("a b --bias bias --activation relu -o d.npy");
    assert_result("d.npy", TG_TYPE_S32, "(2, 2)", 1000001658, 0, 999999645, 986);
    assert_refused(run_matmul("a b --in-type s8 -o d.npy"),
                   "a: element 1 is 255, which s8 cannot hold");
    assert_result("d.npy", TG_TYPE_S32, "(2, 2)", 1000001658, 0, 999999645, 986);
}

static void a_layer_runs_from_safetensors(void **state)
{
    (void)state;
    /* x = [1, -2] in e4m3; weight = [[3, 1], [-1, 0.5], [448, 0]], N x K; bias = [0.5, 1, 1] in
     * bf16. */
    write_contents("m.safetensors",
                   safetensors_contents(
                       "{\"x\":{\"dtype\":\"F8_E4M3\",\"shape\":[1,2],\"data_offsets\":[0,2]},"
                       "\"w:0\":{\"dtype\":\"F8_E4M3\",\"shape\":[3,2],\"data_offsets\":[2,8]},"
                       "\"b\":{\"dtype\":\"BF16\",\"shape\":[3],\"data_offsets\":[8,14]}}",
                       "\x38\xC0\x44\x38\xB8\x30\x7E\x00\x00\x3F\x80\x3F\x80\x3F", 14));
#define LAYER "m.safetensors:x m.safetensors:w:0 --transpose-b --bias m.safetensors:b --json "
    assert_string_equal(multiply(LAYER "--out-type bf16 -o d.safetensors"), "");
    assert_result("d.safetensors:D", TG_TYPE_BF16, "(1, 3)", 1.5, -1, 448);
    assert_string_equal(reported("layout"), "nt");
    assert_string_equal(reported("in_type"), "e4m3");

    multiply(LAYER "--alpha 2.75 --out-type e5m2 -o d.safetensors"); /* 3.25, -4.5 and 1233. */
    assert_result("d.safetensors", TG_TYPE_E5M2, "(1, 3)", 3, -4, 1280);
}

static void in_type_rounds_once_and_a_forced_kernel_is_reported(void **state)
{
    (void)state;
    enum { K = 256 }; /* Aligned, and long enough to split, which needs the workspace. */
    static double a[K];
    for (int k = 0; k < K; k++) {
        a[k] = 1 + 0x1p-11 + 0x1p-40; /* 1 + 2^-10 in f16, but 1 by way of f32. */
    }
    write_npy("a", "<f8", 'C', "(256,)", a, sizeof a);
    static char ones[K];
    write_npy("b", "|b1", 'C', "(256,)", memset(ones, 1, K), K);
    multiply("a b --in-type f16 --kernel portable:split-k=2 --json -o d.npy");
    assert_result("d.npy", TG_TYPE_F32, "()", 256.25);
    assert_contains(reported("kernel"), "portable:");
    assert_contains(reported("kernel"), "split-k=2");

    assert_refused(run_matmul("a a --kernel nonsense -o d.npy"), "nonsense");
    assert_refused(run_matmul("a a --device nonsense -o d.npy"), "nonsense");
    assert_result("d.npy", TG_TYPE_F32, "()", 256.25);
    assert_int_equal(count_scratch_files(), 4);
}

static void a_batch_runs_in_groups_of_weights_with_scales_and_zeros(void **state)
{
    (void)state;
    enum { K = 33 }; /* A block of 32, and a ragged one. */
    static float a[2][4][K];
    static uint8_t b[3][2][K]; /* G x N x K */
    for (int i = 0; i < 2 * 4 * K; i++) {
        const int row = i / K;
        a[row / 4][row % 4][i % K] = (float)(row + 1);
        b[row % 6 / 2][row % 2][i % K] = (uint8_t)(10 + (row % 6));
    }
    write_npy("a", "<f4", 'C', "(2, 4, 33)", a, sizeof a);
    write_npy("b", "|u1", 'C', "(3, 2, 33)", b, sizeof b);
    write_npy("scales", "<f8", 'C', "(3, 2, 2)",
              (double[]){1, 2, 3, 4, 0, 0, 0, 0, 0.5, 0.25, -1, -2}, 96);
    write_npy("zeros", "<i8", 'C', "(1, 2)", (int64_t[]){9, 13}, 16);
    write_npy("groups", "<u4", 'C', "(4,)", (uint32_t[]){1, 2, 2, 4}, 16);
    assert_contains(multiply("a b --transpose-b --in-type f16 --b-type u4 --b-scales scales "
                             "--b-zeros zeros --scales-as operand --groups groups -o d.npy"),
                    "1 of 4 rows are in no group");
    /* A row of ones gives (1 * 35, -2 * 68) in the first group and (5 * 15, 2 * 6) in the last. */
    assert_result("d.npy", TG_TYPE_F32, "(2, 4, 2)", 0, 0, 70, -272, 225, 36, 300, 48, 0, 0, 210,
                  -816, 525, 84, 600, 96);
}

static void a_folded_batch_keeps_the_scale_of_each_matrix(void **state)
{
    (void)state;
    write_npy("a", "|i1", 'C', "(2, 2, 2)", (int8_t[]){1, 2, 3, 4, 5, 6, 7, 8}, 8);
    write_npy("b", "|i1", 'C', "(2, 2)", (int8_t[]){1, 0, 1, -1}, 4);
    write_npy("each", "<f4", 'C', "(2, 1, 1)", (float[]){2, 0.5F}, 8);
    write_npy("columns", "<f4", 'C', "(2,)", (float[]){1, 10}, 8);
    multiply("a b --a-scales each --b-scales columns --batch-invariant -o d.npy");
    assert_result("d.npy", TG_TYPE_F32, "(2, 2, 2)", 6, -40, 14, -80, 5.5, -30, 7.5, -40);
}

int main(int argc, char **argv)
{
    command_path = argv[argc - 1];
    if (!has_device()) {
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_order_transpose_and_broadcast_gives_the_product),
        SCRATCH_TEST(vectors_lose_their_axis),
        SCRATCH_TEST(empty_products_keep_their_shape_and_epilogue),
        SCRATCH_TEST(numpy_integers_are_multiplied_exactly),
        SCRATCH_TEST(a_layer_runs_from_safetensors),
        SCRATCH_TEST(a_batch_runs_in_groups_of_weights_with_scales_and_zeros),
        SCRATCH_TEST(a_folded_batch_keeps_the_scale_of_each_matrix),
        SCRATCH_TEST(in_type_rounds_once_and_a_forced_kernel_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
