/* What matmul decides before it opens a device: shapes, layouts, types and refusals. */
#include "tools/files/products.h"

#include "cli/random.h"
#include "matmul/range.h"
#include "matmul/scales.h"

#include <ctype.h>
#include <stdio.h>

static file_array shaped(array_shape shape, char order)
{
    return (file_array){.name = "x", .shape = shape, .is_fortran_order = order == 'F'};
}

static void ranks_and_batches_follow_numpy(void **state)
{
    (void)state;
    const struct {
        array_shape a, b, c;
        const char *result;
    } samples[] = {
        {SHAPE(4), SHAPE(4), {0}, "()"},
        {SHAPE(4), SHAPE(4, 5), SHAPE(5), "(5,)"},
        {SHAPE(3, 4), SHAPE(4), SHAPE(3), "(3,)"},
        {SHAPE(3, 4), SHAPE(4, 5), SHAPE(3, 1), "(3, 5)"},
        {SHAPE(4), SHAPE(2, 4, 5), SHAPE(2, 1), "(2, 5)"},
        {SHAPE(2, 3, 4), SHAPE(4), SHAPE(2, 3), "(2, 3)"},
        {SHAPE(1, 3, 4), SHAPE(4, 5), {0}, "(1, 3, 5)"},
        {SHAPE(1, 3, 4), SHAPE(2, 4, 5), SHAPE(1, 3, 5), "(2, 3, 5)"},
        {SHAPE(3, 4), SHAPE(4, 5), SHAPE(6, 1, 5), "(6, 3, 5)"},
        {SHAPE(0, 3, 4), SHAPE(1, 4, 5), SHAPE(1), "(0, 3, 5)"},
        {SHAPE(3, 0), SHAPE(0, 5), {0}, "(3, 5)"},
        {SHAPE(2, 1, 3, 4), SHAPE(6, 4, 5), SHAPE(2, 1, 1, 5), "(2, 6, 3, 5)"},
        {SHAPE(4, 6, 3, 4), SHAPE(2, 3, 4, 5), {0}, "(4, 6, 3, 5)"},
        {SHAPE(4), SHAPE(2, 3, 4, 5), SHAPE(2, 1, 1), "(2, 3, 5)"},
        {SHAPE(6, 3, 4), SHAPE(4, 5), SHAPE(2, 1, 3, 5), "(2, 6, 3, 5)"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const file_array a = shaped(samples[i].a, 'C');
        const file_array b = shaped(samples[i].b, 'C');
        const file_array c = shaped(samples[i].c, 'C');
        product_geometry geometry;
        assert_int_equal(geometry_resolve((const file_array *[TG_OPERAND_COUNT]){&a, &b, &c}, false,
                                          false, &geometry),
                         CLI_SUCCESS);
        assert_string_equal(shape_to_text(&geometry.result).string, samples[i].result);
    }
}

static void orders_and_transposes_become_layouts(void **state)
{
    (void)state;
    const struct {
        const char *layout; /* Of the array times itself. */
        array_shape shape;
        char order;
        bool transpose;
        bool needs_copy;
    } samples[] = {
        {"nn", SHAPE(4, 4), 'C', false, false},   {"tt", SHAPE(4, 4), 'F', false, false},
        {"tt", SHAPE(4, 4), 'C', true, false},    {"nn", SHAPE(4, 4), 'F', true, false},
        {"tt", SHAPE(2, 4, 4), 'C', true, false}, {"tt", SHAPE(1, 4, 4), 'F', false, false},
        {"nn", SHAPE(2, 4, 4), 'F', false, true}, {"nt", SHAPE(4), 'C', true, false},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const file_array array = shaped(samples[i].shape, samples[i].order);
        product_geometry geometry;
        assert_int_equal(geometry_resolve((const file_array *[TG_OPERAND_COUNT]){&array, &array},
                                          samples[i].transpose, samples[i].transpose, &geometry),
                         CLI_SUCCESS);
        const matrix_view *views = geometry.views;
        assert_string_equal(cli_layout_name((cli_layout){views[0].layout, views[1].layout}),
                            samples[i].layout);
        assert_int_equal(!view_lies_in(&views[0], views[0].layout), samples[i].needs_copy);
        assert_int_equal(!view_lies_in(&views[1], views[1].layout), samples[i].needs_copy);
    }
}

static file_array typed(const char *dtype, const int64_t *value)
{
    const element_span elements = {element_type_named(text_of(dtype), false), false,
                                   (const unsigned char *)value, 1};
    return (file_array){.name = dtype, .elements = elements};
}

static void types_come_from_the_files(void **state)
{
    (void)state;
    static const struct {
        const char *files[3]; /* A, B and C. */
        int64_t values[2];
        const char *chosen; /* A, B, C and D on the device. */
        const char *note;
    } samples[] = {
        {{"BF16", "BF16", "F16"}, {0}, "bf16 bf16 f16 f32", ""},
        {{"F64", "F32", "F32"}, {0}, "f32 f32 f32 f32", "F64: f64 is rounded to f32"},
        {{"F16", "F16", "I64"}, {0}, "f16 f16 f32 f32", "I64: s64 is rounded to f32"},
        {{"F8_E4M3", "F16", "F8_E5M2"}, {0}, "f16 f16 f16 f32", "e4m3 is widened exactly to f16"},
        {{"F8_E4M3", "F8_E5M2", "F32"}, {0}, "e4m3 e5m2 f32 f32", ""},
        {{"BF16", "F8_E5M2", "F8_E8M0"}, {0}, "bf16 e5m2 f32 f32", "e8m0 is converted exactly"},
        {{"F16", "BF16", "F32"}, {0}, "f16 bf16 f32 f32", ""},
        {{"I8", "U8", "I32"}, {1, 1}, "s8 u8 s32 s32", ""},
        {{"I64", "I32", "I8"}, {-128, 127}, "s8 s8 s32 s32", "I64: s64 is converted exactly to s8"},
        {{"I64", "I16", "I64"}, {1, 255}, "u8 u8 s32 s32", "I16: s16 is converted exactly to u8"},
        {{"I64", "I64", "I64"}, {128, -1}, "u8 s8 s32 s32", "s64 is converted exactly to s32"},
        {{"BOOL", "U8", "I32"}, {1, 1}, "u8 u8 s32 s32", "bool is converted exactly to u8"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const file_array a = typed(samples[i].files[0], &samples[i].values[0]);
        const file_array b = typed(samples[i].files[1], &samples[i].values[1]);
        const file_array c = typed(samples[i].files[2], &samples[i].values[0]);
        type_choice types[TG_OPERAND_COUNT];
        begin_capture();
        const cli_exit status = types_choose((const file_array *[TG_OPERAND_COUNT]){&a, &b, &c},
                                             (type_wishes){0}, types);
        const char *notes = end_capture();
        assert_int_equal(status, CLI_SUCCESS);
        assert_contains(notes, samples[i].note);
        assert_int_equal(notes[0] == '\0', samples[i].note[0] == '\0');
        char chosen[32];
        snprintf(chosen, sizeof chosen, "%s %s %s %s", tg_type_name(types[0].device),
                 tg_type_name(types[1].device), tg_type_name(types[2].device),
                 tg_type_name(types[TG_OPERAND_D].device));
        assert_string_equal(chosen, samples[i].chosen);
    }
}

static void a_batch_that_shares_b_is_folded(void **state)
{
    (void)state;
    const struct {
        array_shape b, c;
        bool transpose_a, is_folded;
    } samples[] = {
        {SHAPE(4, 5), SHAPE(2, 4, 1), false, true},
        {SHAPE(4, 5), SHAPE(4, 5), false, false},
        {SHAPE(2, 4, 5), SHAPE(2, 4, 5), false, false},
        {SHAPE(4, 5), SHAPE(2, 4, 5), true, false},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const file_array a = shaped(SHAPE(2, 4, 4), 'C');
        const file_array b = shaped(samples[i].b, 'C');
        const file_array c = shaped(samples[i].c, 'C');
        product_geometry geometry;
        assert_int_equal(geometry_resolve((const file_array *[TG_OPERAND_COUNT]){&a, &b, &c},
                                          samples[i].transpose_a, false, &geometry),
                         CLI_SUCCESS);
        assert_int_equal(geometry.is_folded, samples[i].is_folded);
    }
}

static void the_shape_of_scales_gives_their_block(void **state)
{
    (void)state;
    const struct {
        int64_t k, n;
        array_shape scales;
        bool transpose;
        scale_wishes wishes;
        const char *outcome; /* The block as KxN, or part of the refusal. */
    } samples[] = {
        {256, 200, {0}, false, {0}, "0x0"},
        {256, 200, SHAPE(200), false, {0}, "0x1"},
        {128, 200, SHAPE(1, 200), false, {.block = 32}, "0x1"},
        {256, 200, SHAPE(8, 200), false, {0}, "32x1"},
        {65, 200, SHAPE(2, 200), false, {0}, "64x1"},
        {192, 200, SHAPE(2, 1), false, {0}, ": --scale-block 96"},
        {192, 200, SHAPE(2, 1), false, {.block = 96}, "32x0"},
        {256, 200, SHAPE(2, 2), false, {0}, ": --scale-block 128"},
        {256, 200, SHAPE(2, 2), false, {.block = 128}, "128x128"},
        {320, 301, SHAPE(2, 2), false, {0}, "each 160 x 256 of K x N: repeat"}, /* Not square. */
        {320, 9, SHAPE(2, 9), false, {0}, ": --scale-block 160"},
        {256, 200, SHAPE(1, 2), false, {.block = 100}, "0x1"},
        {512, 256, SHAPE(2, 4), false, {0}, "128x1"},
        {256, 200, SHAPE(4, 200), true, {0}, "64x1"},
        {256, 200, SHAPE(200, 4), true, {.block = 64}, "64x1"},
        {256, 256, SHAPE(256, 2), true, {0}, "128x1"},
        {256, 256, SHAPE(1, 256), true, {0}, "0x1"},
        {256, 256, SHAPE(2, 2), true, {0}, "128x128"}, /* Its values are symmetric. */
        {512, 256, SHAPE(2, 4), true, {0}, ": --scales-as file"},
        {512, 256, SHAPE(2, 4), true, {.block = 128}, "128x128"},
        {512, 256, SHAPE(2, 4), true, {.order = SCALES_AS_OPERAND}, "128x1"},
        {256, 256, SHAPE(256, 2), true, {.order = SCALES_AS_OPERAND}, "as the options have them"},
        {256, 200, SHAPE(200, 4), false, {0}, "does not cut"},
        {256, 200, SHAPE(2, 3), false, {0}, "N = 200 and K = 256"},
        {256, 200, SHAPE(2, 200), false, {.block = 64}, "as the options have them"},
        {256, 200, SHAPE(16, 200), false, {0}, "16x1"},
        {256, 200, SHAPE(32, 200), false, {0}, "a multiple of 16"},
        {1024, 64, SHAPE(64, 32), true, {0}, "32x1"}, /* And not blocks of 16 x 2. */
        {256, 200, SHAPE(8), false, {0}, "does not cut"},
        {256, 200, SHAPE(3, 1, 1), false, {0}, "does not cut"},
    };
    static const unsigned char zeros[32 * 200];
    const type_choice types[TG_OPERAND_COUNT] = {{.device = TG_TYPE_F16}, {.device = TG_TYPE_S4}};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const int64_t sides[] = {samples[i].k, samples[i].n};
        const bool transpose = samples[i].transpose;
        const file_array a = shaped(SHAPE(samples[i].k), 'C');
        const file_array b = shaped(SHAPE(sides[transpose], sides[!transpose]), 'C');
        file_array scales = shaped(samples[i].scales, 'C');
        scales.elements = (element_span){element_type_of(TG_TYPE_U8), false, zeros,
                                         shape_bytes(&scales.shape, 1)};
        const file_array *arrays[TG_OPERAND_COUNT] = {&a, &b, [TG_OPERAND_B_SCALES] = &scales};
        product_geometry geometry;
        tg_scaling scaling = {0};
        assert_int_equal(geometry_resolve(arrays, false, transpose, &geometry), CLI_SUCCESS);
        begin_capture();
        const cli_exit status =
            scales_resolve(arrays, types, TG_OPERAND_B, samples[i].wishes, &geometry, &scaling);
        const char *said = end_capture();
        if (isdigit((unsigned char)samples[i].outcome[0])) {
            char block[32];
            snprintf(block, sizeof block, "%ux%u", scaling.depth, scaling.lines);
            assert_string_equal(said, "");
            assert_string_equal(block, samples[i].outcome);
        } else {
            assert_contains(said, samples[i].outcome);
            assert_int_equal(status, CLI_REFUSED);
        }
    }
}

/* An array of 2 x 2 x 2 or of its last axes, in either order. */
typedef struct cube {
    file_array array;
    int32_t values[8];
} cube;

static void draw_cube(random_source *source, int least_rank, int64_t least, int64_t most,
                      cube *drawn)
{
    const array_shape shape = {(int)random_between(source, least_rank, 3), {2, 2, 2}};
    drawn->array = shaped(shape, random_bits(source) % 2 ? 'F' : 'C');
    drawn->array.elements =
        (element_span){element_type_of(TG_TYPE_S32), false, (const unsigned char *)drawn->values,
                       shape_bytes(&shape, 1)};
    for (size_t i = 0; i < COUNT_OF(drawn->values); i++) {
        drawn->values[i] = (int32_t)random_between(source, least, most);
    }
}

static int64_t cube_at(const cube *of, int matrix, int row, int column, bool transposed)
{
    const int place[] = {matrix, transposed ? column : row, transposed ? row : column};
    const int first = 3 - of->array.shape.rank;
    int index = 0;
    for (int axis = first; axis < 3; axis++) {
        index += place[axis] << (of->array.is_fortran_order ? axis - first : 2 - axis);
    }
    return of->values[index];
}

static void just_the_sums_that_do_not_fit_are_refused(void **state)
{
    (void)state;
    enum { TRIALS = 2000, MARGIN = 40000 };
    random_source source = {7};
    int refused = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        cube a;
        cube b;
        cube c;
        const int64_t edge = trial & 4 ? INT32_MIN : INT32_MAX - MARGIN;
        draw_cube(&source, 2, 0, UINT8_MAX, &a);
        draw_cube(&source, 2, INT8_MIN, INT8_MAX, &b);
        draw_cube(&source, 0, edge, edge + MARGIN, &c);
        bool fits = true;
        for (int i = 0; i < 8; i++) {
            int64_t sum = cube_at(&c, i / 4, i / 2 % 2, i % 2, false);
            for (int k = 0; k < 2; k++) {
                sum += cube_at(&a, i / 4, i / 2 % 2, k, trial & 1) *
                       cube_at(&b, i / 4, k, i % 2, trial & 2);
            }
            fits &= sum >= INT32_MIN && sum <= INT32_MAX;
        }
        product_request request = {.arrays = {&a.array, &b.array, &c.array}};
        begin_capture();
        const bool is_sound =
            geometry_resolve(request.arrays, trial & 1, trial & 2, &request.geometry) ==
                CLI_SUCCESS &&
            types_choose(request.arrays, (type_wishes){0}, request.types) == CLI_SUCCESS;
        const cli_exit status = is_sound ? range_check_integers(&request) : CLI_FAILED;
        end_capture();
        assert_int_equal(status, fits ? CLI_SUCCESS : CLI_REFUSED);
        refused += !fits;
    }
    assert_true(refused > TRIALS / 4 && refused < TRIALS - (TRIALS / 4));
}

static void bad_requests_exit_2_and_keep_the_old_output(void **state)
{
    (void)state;
    write_npy("a", "<f4", 'C', "(2, 3)", NULL, 24);
    write_npy("b", "<f4", 'C', "(3, 3)", NULL, 36);
    write_npy("half", "<f2", 'C', "(3,)", NULL, 6);
    write_npy("byte", "|i1", 'C', "(3,)", NULL, 3);
    write_npy("wide", "<i2", 'C', "(3,)", (int16_t[]){-1, 0, 128}, 6);
    write_npy("scalar", "<f4", 'C', "()", NULL, 4);
    write_npy("two", "<f4", 'C', "(2, 3, 3)", NULL, 72);
    write_npy("three", "<f4", 'C', "(3, 3, 3)", NULL, 108);
    write_npy("cut", "<f4", 'C', "(100000, 100000)", NULL, 8);
    write_npy("vast", "<f4", 'C', "(2147483647, 2147483647, 0)", NULL, 0);
    write_npy("down", "<i8", 'C', "(3,)", (int64_t[]){0, 2, 1}, 24);
    write_npy("parts", "<f4", 'C', "(3,)", (float[]){0, 1.5F, 2}, 12);
    write_contents("d.npy", text_of("old"));
    static const char *const samples[][2] = {
        {"a b", "-o is missing"},
        {"a -o d.npy", "too few arguments"},
        {"a cut -o d.npy", "cut: truncated"},
        {"a a -o d.npy", "add --transpose-b"},
        {"a b --transpose-a -o d.npy",
         "a with shape (2, 3) gives 2, but b with shape (3, 3) gives 3"},
        {"two three -o d.npy", "batch counts differ"},
        {"a scalar -o d.npy", "scalar: is a scalar"},
        {"a b --c b -o d.npy",
         "b: has shape (3, 3), which does not broadcast to the result's (2, 3)"},
        {"two b --c three --beta 0 -o d.npy", "does not broadcast"},
        {"byte byte --c byte -o d.npy", "does not broadcast to the result's ()"},
        {"a b --bias a -o d.npy", "one value for each column"},
        {"a b --alpha 1e-50 -o d.npy", "too small for f32"},
        {"a b --c a --beta 1e50 -o d.npy", "too large for f32"},
        {"a b --bias scalar --bias byte -o d.npy", "--bias may be given only once"},
        {"a b -o d.npy --output e.npy", "both 'd.npy' and 'e.npy'"},
        {"a b --scales-as rows -o d.npy", "must be file or operand"},
        {"a b --beta 0.5 -o d.npy", "there is no --c"},
        {"byte half --b-type f16 -o d.npy", "is s8 but half is f16, and no kernel multiplies"},
        {"a byte -o d.npy", "a is f32 but byte is s8"},
        {"wide byte -o d.npy", "wide: its s16 values span -1 to 128"},
        {"byte byte --alpha 2 -o d.npy", "use --out-type f32"},
        {"byte byte --bias scalar -o d.npy", "scalar: is f32, but an s32 result"},
        {"a b --in-type s32 -o d.npy", "take s8 or u8"},
        {"a b --out-type s32 -o d.npy", "needs integer inputs"},
        {"byte byte --out-type s8 -o d.npy", "an integer result is s32"},
        {"a b --out-type bf16 -o d.npy", "write to FILE.safetensors"},
        {"a b -o gone/d.npy", "cannot be written"},
        {"half wide --b-type u4 -o d.npy",
         "wide: element 0 is -1, but u4 values must be whole numbers from 0 to 15"},
        {"half parts --b-type s8 -o d.npy", "parts: element 1 is 1.5"},
        {"byte byte --b-type s4 -o d.npy", "byte is s8 but byte is s4"},
        {"a wide --b-type s6 -o d.npy",
         "element 2 is 128, but s6 values must be whole numbers from -32 to 31"},
        {"a parts --b-type nf4 -o d.npy", "nf4 weights are given as integers from 0 to 15"},
        {"half byte --b-zeros parts -o d.npy", "parts: element 1 is 1.5, but s8 zeros"},
        {"a byte --b-type nf4 --b-zeros scalar -o d.npy", "scalar: zeros are for integers"},
        {"a byte --a-zeros scalar --b-type s8 -o d.npy", "zeros are for integers, but a is f32"},
        {"a byte --b-zeros scalar --b-offsets scalar -o d.npy", "zeros or offsets, but not both"},
        {"byte byte --b-offsets scalar -o d.npy", "scalar: offsets are for integer weights"},
        {"a b --gate a -o d.npy", "a: has shape (2, 3), but must have that of b"},
        {"a b --gate b --c a -o d.npy", "--c cannot go with --gate"},
        {"a b --gate b --bias half -o d.npy", "--bias is for B alone, so give --gate-bias too"},
        {"a b --gate-scales scalar -o d.npy", "--gate-scales needs --gate"},
        {"a b --expert-weights a -o d.npy", "--expert-weights needs --experts"},
        {"a two --experts a --groups down -o d.npy", "give only one"},
        {"a two --experts a --c a -o d.npy", "--c cannot go with --experts"},
        {"a two --experts down -o d.npy", "the experts' ids are M x T"},
        {"a two --experts b -o d.npy", "must be M x K or M x T x K, and b has M = 3 and T = 3"},
        {"a two --experts a --expert-weights b -o d.npy", "needs a weight for each id of a"},
        {"a two --experts a --bias b -o d.npy", "in one for each of B's 2 matrices"},
        {"a b --a-scales scalar -o d.npy", "scalar: scales are for integer or fp8 weights"},
        {"byte byte --a-scales scalar --out-type s32 -o d.npy", "a scaled product is floating"},
        {"a two --groups down -o d.npy", "down: element 2 is 1, after 2"},
        {"half two --groups down -o d.npy", "down: element 1 is 2, but offsets into the rows of A"},
        {"a three --groups down -o d.npy", "make 2 groups, but three has shape (3, 3, 3)"},
        {"a two --groups a -o d.npy", "a vector of G + 1"},
        {"vast vast --transpose-b -o d.npy", "too large"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        assert_refused(run_matmul(samples[i][0]), samples[i][1]);
        assert_string_equal(read_file("stdout"), "");
        assert_string_equal(read_file("d.npy"), "old");
        assert_int_equal(count_scratch_files(), 14);
    }
}

int main(int argc, char **argv)
{
    command_path = argv[argc - 1];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_and_batches_follow_numpy),
        cmocka_unit_test(orders_and_transposes_become_layouts),
        cmocka_unit_test(types_come_from_the_files),
        cmocka_unit_test(a_batch_that_shares_b_is_folded),
        cmocka_unit_test(the_shape_of_scales_gives_their_block),
        cmocka_unit_test(just_the_sums_that_do_not_fit_are_refused),
        SCRATCH_TEST(bad_requests_exit_2_and_keep_the_old_output),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
