/* What matmul decides before it opens a device: shapes, layouts, types and refusals. */
#include "files/command_runner.h"
#include "files/fixtures.h"

#include "matmul/scales.h"

#include <stdio.h>

#define SHAPE(...)                                                                                 \
    {                                                                                              \
        (int)COUNT_OF(((int[]){__VA_ARGS__})),                                                     \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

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
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const file_array a = shaped(samples[i].a, 'C');
        const file_array b = shaped(samples[i].b, 'C');
        const file_array c = shaped(samples[i].c, 'C');
        product_geometry geometry;
        assert_int_equal(geometry_resolve((const file_array *[OPERAND_COUNT]){&a, &b, &c}, false,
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
        assert_int_equal(geometry_resolve((const file_array *[OPERAND_COUNT]){&array, &array},
                                          samples[i].transpose, samples[i].transpose, &geometry),
                         CLI_SUCCESS);
        const matrix_view *views = geometry.views;
        assert_string_equal(cli_layout_name((cli_layout){views[0].layout, views[1].layout}),
                            samples[i].layout);
        assert_int_equal(views[0].needs_copy + views[1].needs_copy, 2 * samples[i].needs_copy);
    }
}

static file_array typed(const char *dtype, const int64_t *value)
{
    const element_span elements = {element_type_from_safetensors(text_of(dtype)), false,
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
        product_types types;
        begin_capture();
        const cli_exit status =
            types_choose((const file_array *[OPERAND_COUNT]){&a, &b, &c}, (type_wishes){0}, &types);
        const char *notes = end_capture();
        assert_int_equal(status, CLI_SUCCESS);
        assert_contains(notes, samples[i].note);
        assert_int_equal(notes[0] == '\0', samples[i].note[0] == '\0');
        char chosen[32];
        snprintf(chosen, sizeof chosen, "%s %s %s %s", tg_type_name(types.operands[0].device),
                 tg_type_name(types.operands[1].device), tg_type_name(types.operands[2].device),
                 tg_type_name(types.result.device));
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
        const file_array a = shaped((array_shape)SHAPE(2, 4, 4), 'C');
        const file_array b = shaped(samples[i].b, 'C');
        const file_array c = shaped(samples[i].c, 'C');
        product_geometry geometry;
        assert_int_equal(geometry_resolve((const file_array *[OPERAND_COUNT]){&a, &b, &c},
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
        int64_t asked;
        const char *outcome; /* The block as KxN, and any message. */
    } samples[] = {
        {256, 200, {0}, false, 0, "0x0 "},
        {256, 200, SHAPE(200), false, 0, "0x1 "},
        {128, 200, SHAPE(1, 200), false, 32, "0x1 "},
        {256, 200, SHAPE(8, 200), false, 0, "32x1 "},
        {192, 200, SHAPE(2, 2), false, 0, "128x128 tilegemm: note: x: its blocks are 128 along K"},
        {65, 200, SHAPE(2, 200), false, 0, "64x1 "},
        {192, 200, SHAPE(2, 1), false, 96, "32x0 "},
        {512, 200, SHAPE(2, 4), false, 0, "128x1 "},
        {256, 200, SHAPE(4, 200), true, 0, "64x1 "},
        {256, 200, SHAPE(200, 4), true, 0, "64x1 tilegemm: note: x: is read as N x K"},
        {256, 256, SHAPE(2, 2), true, 0, "128x128 tilegemm: note: x: is read as K x N"},
        {512, 256, SHAPE(2, 4), true, 0, "say which with --scale-block"},
        {512, 256, SHAPE(2, 4), true, 128, "128x128 tilegemm: note: x: is read as N x K"},
        {256, 200, SHAPE(200, 4), false, 0, "K = 256 does not make 200 blocks"},
        {256, 200, SHAPE(2, 3), false, 0, "N = 200 does not make 3 blocks"},
        {256, 200, SHAPE(2, 200), false, 64, "2 blocks of --scale-block"},
        {256, 200, SHAPE(16, 200), false, 0, "blocks of 16 along K"},
        {256, 200, SHAPE(8), false, 0, "each of the 200 columns"},
        {256, 200, SHAPE(3, 1, 1), false, 0, "matrices in B is 1"},
    };
    const product_types types = {
        .operands = {{TG_TYPE_F16, TG_TYPE_F16}, {TG_TYPE_S8, TG_TYPE_S4}}};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const int64_t sides[] = {samples[i].k, samples[i].n};
        const bool transpose = samples[i].transpose;
        const file_array a = shaped((array_shape){1, {samples[i].k}}, 'C');
        const file_array b = shaped((array_shape){2, {sides[transpose], sides[!transpose]}}, 'C');
        const file_array scales = shaped(samples[i].scales, 'C');
        const file_array *arrays[OPERAND_COUNT] = {&a, &b, [OPERAND_B_SCALES] = &scales};
        product_geometry geometry;
        tg_scaling scaling;
        assert_int_equal(geometry_resolve(arrays, false, transpose, &geometry), CLI_SUCCESS);
        begin_capture();
        const cli_exit status =
            scales_resolve(arrays, &types, OPERAND_B, samples[i].asked, &geometry, &scaling);
        char outcome[400];
        snprintf(outcome, sizeof outcome, "%ux%u %s", scaling.depth, scaling.lines, end_capture());
        const bool is_sound = strchr(samples[i].outcome, 'x') != NULL;
        assert_contains(outcome, samples[i].outcome);
        assert_int_equal(status, is_sound ? CLI_SUCCESS : CLI_REFUSED);
    }
}

static void sums_that_could_wrap_get_a_note(void **state)
{
    (void)state;
    const file_array array = typed("I64", &(int64_t){-128});
    const product_types types = {.operands = {{TG_TYPE_S8, TG_TYPE_S8}}};
    for (int wraps = 0; wraps <= 1; wraps++) {
        begin_capture();
        types_note_wrapping(&array, &array, &types, (1 << 17) - 1 + wraps);
        assert_int_equal(strstr(end_capture(), "wrap") != NULL, wraps);
    }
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
        {"a b --beta 0.5 -o d.npy", "there is no --c"},
        {"a half -o d.npy", "a is f32 but half is f16; choose one type for both with --in-type"},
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
        {"a byte --b-type s4 -o d.npy", "a: is f32, but s4 weights multiply f16 or bf16"},
        {"half byte --b-zeros parts -o d.npy", "parts: element 1 is 1.5, but s8 zeros"},
        {"byte byte --b-zeros scalar -o d.npy", "scalar: zeros are for weights"},
        {"a b --a-scales scalar -o d.npy", "scalar: scales are for weights and"},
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
        cmocka_unit_test(sums_that_could_wrap_get_a_note),
        SCRATCH_TEST(bad_requests_exit_2_and_keep_the_old_output),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
