/* Seeded products over shapes, transposes, groups, batches and every way of saving scales and
 * zeros. Each is right or refused, and right once it says all that a refusal can ask for. */
#include "tools/files/products.h"

#include "cli/kinds.h"
#include "cli/random.h"
#include "files/array_file.h"
#include "matmul/scales.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_ELEMENTS = 3 * 256 * 384, MAX_BLOCKS = 3 * 256 * 12 };

/* What a file's writer meant: a value for each block of lines by K, in each or all matrices. */
typedef struct blocks {
    int64_t side, depth;
    int64_t counts[3]; /* Matrices, blocks of lines, blocks of K. */
    float values[MAX_BLOCKS];
    float saved[MAX_BLOCKS];
    file_array file;
} blocks;

typedef struct input {
    int64_t matrices, lines;
    bool has_rank_3, is_transposed;
} input;

typedef struct trial {
    random_source source;
    int64_t k, block;
    input inputs[2];
    bool is_grouped, is_weights, as_file;
    bool says_all; /* Files have every axis, and both options are given. */
    blocks scales[2], zeros;
} trial;

static int64_t pick(trial *t, const int64_t *choices, size_t count)
{
    return choices[random_bits(&t->source) % count];
}
#define PICK(t, ...) pick(t, (int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__})))

static float block_value(const blocks *of, int64_t matrix, int64_t line, int64_t k)
{
    const int64_t row = (matrix % of->counts[0] * of->counts[1]) + (line / of->side);
    return of->values[(row * of->counts[2]) + (k / of->depth)];
}

/* People leave out an axis of size 1 that their own layout has no use for. */
static array_shape drop_axes(trial *t, const blocks *of, tg_operand id, array_shape full)
{
    const input *in = &t->inputs[id];
    const int64_t form = t->says_all ? 0 : PICK(t, 0, 1, 1, 2, 2);
    const bool is_shared = of->counts[0] == 1;
    const bool is_per_line = of->counts[1] == in->lines && of->counts[2] == 1;
    const int64_t in_matrix = of->counts[1] * of->counts[2];
    if (form == 1 && is_shared) {
        return SHAPE(full.sizes[1], full.sizes[2]);
    }
    if (form == 2 && ((is_shared && is_per_line) || in_matrix == 1)) {
        return SHAPE(of->counts[0] * in_matrix);
    }
    const bool has_each = in->has_rank_3 && of->counts[0] == in->matrices;
    if (form != 0 && has_each && (of->counts[2] == 1 || (of->counts[1] == 1 && !is_shared))) {
        return SHAPE(of->counts[0], in_matrix);
    }
    return full;
}

static void draw_blocks(trial *t, tg_operand id, blocks *of)
{
    const input *in = &t->inputs[id];
    of->side = PICK(t, 1, 1, in->lines, t->block);
    of->depth = PICK(t, t->k, t->block);
    of->counts[0] = PICK(t, 1, in->matrices);
    of->counts[1] = block_count(in->lines, (uint32_t)of->side);
    of->counts[2] = block_count(t->k, (uint32_t)of->depth);
    const bool lines_first = (id == TG_OPERAND_A) != (t->as_file && in->is_transposed);
    const int64_t across = of->counts[1];
    const int64_t along = of->counts[2];
    const int64_t count = of->counts[0] * across * along;
    for (int64_t i = 0; i < count; i++) {
        of->values[i] = (float)random_between(&t->source, 1, 7);
        const int64_t turned =
            (i - (i % (across * along))) + (i % along * across) + (i / along % across);
        of->saved[lines_first ? i : turned] = of->values[i];
    }
    const array_shape full =
        SHAPE(of->counts[0], lines_first ? across : along, lines_first ? along : across);
    of->file = (file_array){.name = "blocks",
                            .shape = drop_axes(t, of, id, full),
                            .elements = {element_type_of(TG_TYPE_F32), false,
                                         (const unsigned char *)of->saved, (size_t)count}};
}

/* Sizes collide on purpose: that is where a shape has two readings. */
static void draw(trial *t, uint64_t seed, bool says_all)
{
    t->source = (random_source){seed};
    t->says_all = says_all;
    t->is_weights = PICK(t, 0, 1);
    t->k = PICK(t, 256, 256, 192, 320, 384);
    t->block = t->is_weights ? PICK(t, 32, 64, 96, 128, 256) : PICK(t, 128, 128, 256);
    t->as_file = PICK(t, 0, 1);
    const int64_t count = PICK(t, 1, 2, 2, 3);
    t->is_grouped = PICK(t, 0, 0, 1);
    for (tg_operand id = TG_OPERAND_A; id <= TG_OPERAND_B; id++) {
        input *in = &t->inputs[id];
        in->has_rank_3 = PICK(t, 0, 1) || (id == TG_OPERAND_B && t->is_grouped);
        in->matrices = in->has_rank_3 ? count : 1;
        in->lines = PICK(t, 1, 2, 2, 3, 4, 200, 256);
        in->is_transposed = PICK(t, 0, 1);
        draw_blocks(t, id, &t->scales[id]);
    }
    draw_blocks(t, TG_OPERAND_B, &t->zeros);
}

static scale_wishes wishes_of(trial *t)
{
    const scales_order order = t->as_file ? SCALES_AS_FILE : SCALES_AS_OPERAND;
    const bool gives_order = t->says_all || PICK(t, 0, 0, 1);
    /* Left unsaid, a ragged block can only be a power of two. */
    const bool gives_block = t->says_all || PICK(t, 0, 0, 1) || t->block == 96;
    return (scale_wishes){gives_order ? order : SCALES_UNSAID,
                          gives_block ? (uint32_t)t->block : 0};
}

static array_shape shape_of(const trial *t, tg_operand id)
{
    const input *in = &t->inputs[id];
    const bool lines_first = (id == TG_OPERAND_A) != in->is_transposed;
    const int64_t rows = lines_first ? in->lines : t->k;
    const int64_t columns = lines_first ? t->k : in->lines;
    return in->has_rank_3 ? SHAPE(in->matrices, rows, columns) : SHAPE(rows, columns);
}

/* ---- What the library would be given ------------------------------------------------------- */

static bool is_laid_out(const trial *t, tg_operand id, const blocks *of, const matrix_view *view,
                        tg_scaling scaling)
{
    static float packed[MAX_BLOCKS];
    view_copy(view, sizeof(float), of->saved, packed);
    bool is_right = true;
    for (int64_t line = 0; line < t->inputs[id].matrices * t->inputs[id].lines; line++) {
        const int64_t matrix = line / t->inputs[id].lines;
        const int64_t own = line % t->inputs[id].lines;
        const int64_t row = (matrix * view->rows.size) + (scaling.lines ? own / scaling.lines : 0);
        for (int64_t k = 0; k < t->k; k += 32) {
            is_right &=
                packed[(row * view->columns.size) + (scaling.depth ? k / scaling.depth : 0)] ==
                block_value(of, matrix, own, k);
        }
    }
    return is_right;
}

/* Returns whether it was accepted. */
static bool try_layout(trial *t, tg_operand id, bool *is_right)
{
    const file_array a = {.name = "a", .shape = shape_of(t, TG_OPERAND_A)};
    const file_array b = {.name = "b", .shape = shape_of(t, TG_OPERAND_B)};
    const file_array groups = {.name = "g", .shape = SHAPE(t->inputs[TG_OPERAND_B].matrices + 1)};
    const file_array *arrays[TG_OPERAND_COUNT] = {&a,
                                                  &b,
                                                  [TG_OPERAND_A_SCALES] =
                                                      &t->scales[TG_OPERAND_A].file,
                                                  &t->scales[TG_OPERAND_B].file,
                                                  t->is_weights ? &t->zeros.file : NULL,
                                                  t->is_grouped ? &groups : NULL};
    const type_choice types[TG_OPERAND_COUNT] = {
        {.device = t->is_weights ? TG_TYPE_F16 : TG_TYPE_S8}, {.device = TG_TYPE_S8}};
    product_geometry geometry;
    tg_scaling scaling;
    if (geometry_resolve(arrays, t->inputs[0].is_transposed, t->inputs[1].is_transposed,
                         &geometry) != CLI_SUCCESS ||
        scales_resolve(arrays, types, id, wishes_of(t), &geometry, &scaling) != CLI_SUCCESS) {
        return false;
    }
    *is_right =
        is_laid_out(t, id, &t->scales[id], &geometry.views[TG_OPERAND_A_SCALES + id], scaling) &&
        (!t->is_weights ||
         is_laid_out(t, id, &t->zeros, &geometry.views[TG_OPERAND_B_ZEROS], scaling));
    return true;
}

static void every_block_gets_its_own_value_or_the_file_is_refused(void **state)
{
    (void)state;
    enum { SEEDS = 20000 };
    static trial t;
    int accepted = 0;
    int failed = -1;
    begin_capture();
    for (int i = 0; i < 2 * SEEDS && failed < 0; i++) {
        draw(&t, (uint64_t)i / 2, i % 2);
        bool is_right = true;
        const bool is_taken =
            try_layout(&t, t.is_weights || i / 2 % 2 ? TG_OPERAND_B : TG_OPERAND_A, &is_right);
        accepted += is_taken && !t.says_all;
        failed = !is_right || (t.says_all && !is_taken) ? i : -1;
    }
    end_capture();
    assert_int_equal(failed, -1);
    assert_true(accepted > SEEDS / 2 &&
                accepted < SEEDS - (SEEDS / 20)); /* Neither outcome is rare. */
}

/* ---- From files to file -------------------------------------------------------------------- */

static double stored[2][MAX_ELEMENTS];

static double element_of(const trial *t, tg_operand id, int64_t matrix, int64_t line, int64_t k)
{
    const input *in = &t->inputs[id];
    const bool lines_first = (id == TG_OPERAND_A) != in->is_transposed;
    matrix %= in->matrices;
    const double value = stored[id][(matrix * in->lines * t->k) +
                                    (lines_first ? (line * t->k) + k : (k * in->lines) + line)];
    if (t->is_weights && id == TG_OPERAND_A) {
        return value;
    }
    return (value - (t->is_weights ? block_value(&t->zeros, matrix, line, k) : 0)) *
           block_value(&t->scales[id], matrix, line, k);
}

static void write_operands(trial *t, double *offsets)
{
    for (tg_operand id = TG_OPERAND_A; id <= TG_OPERAND_B; id++) {
        const array_shape shape = shape_of(t, id);
        for (size_t i = 0; i < shape_bytes(&shape, 1); i++) {
            stored[id][i] = (double)random_between(&t->source, -3, 3);
        }
        write_array(id == TG_OPERAND_A ? "a" : "b",
                    t->is_weights && id == TG_OPERAND_A ? TG_TYPE_F16 : TG_TYPE_S8, shape,
                    stored[id], MAX_ELEMENTS);
        assert_int_equal(array_file_write(id == TG_OPERAND_A ? "as" : "bs", TG_TYPE_F32,
                                          &t->scales[id].file.shape, t->scales[id].saved),
                         CLI_SUCCESS);
    }
    assert_int_equal(array_file_write("z", TG_TYPE_F32, &t->zeros.file.shape, t->zeros.saved),
                     CLI_SUCCESS);
    const int64_t count = t->inputs[TG_OPERAND_B].matrices;
    for (int64_t group = 0; group <= count; group++) {
        const int64_t first_row = t->inputs[TG_OPERAND_A].lines * group / count;
        offsets[group] = (double)first_row;
    }
    write_array("g", TG_TYPE_S32, SHAPE(count + 1), offsets, (size_t)count + 1);
}

static void check_product(const trial *t, const double *offsets)
{
    static double expected[3 * 256 * 256];
    const input *a = &t->inputs[TG_OPERAND_A];
    const input *b = &t->inputs[TG_OPERAND_B];
    const bool b_has_batch = b->has_rank_3 && !t->is_grouped;
    const int64_t count = b_has_batch ? b->matrices : a->matrices;
    for (int64_t i = 0; i < count * a->lines * b->lines; i++) {
        const int64_t batch = i / (a->lines * b->lines);
        const int64_t row = i / b->lines % a->lines;
        int64_t matrix = t->is_grouped ? 0 : batch;
        while (t->is_grouped && offsets[matrix + 1] <= (double)row) {
            matrix++;
        }
        expected[i] = 0;
        for (int64_t k = 0; k < t->k; k++) {
            expected[i] += element_of(t, TG_OPERAND_A, batch, row, k) *
                           element_of(t, TG_OPERAND_B, matrix, i % b->lines, k);
        }
    }
    const array_shape shape =
        a->has_rank_3 || b_has_batch ? SHAPE(count, a->lines, b->lines) : SHAPE(a->lines, b->lines);
    assert_values("d.npy", TG_TYPE_F32, shape_to_text(&shape).string, expected,
                  shape_bytes(&shape, 1));
}

/* Returns whether it ran. */
static bool try_product(trial *t)
{
    double offsets[4] = {0};
    write_operands(t, offsets);
    const scale_wishes wishes = wishes_of(t);
    char block[32] = "";
    if (wishes.block != 0) {
        snprintf(block, sizeof block, "--scale-block %u", wishes.block);
    }
    static const char *const orders[] = {"", "--scales-as operand", "--scales-as file"};
    char line[256];
    snprintf(line, sizeof line, "a b --b-scales bs %s %s %s %s %s %s -o d.npy",
             t->is_weights ? "--b-zeros z" : "--a-scales as", t->is_grouped ? "--groups g" : "",
             t->inputs[0].is_transposed ? "--transpose-a" : "",
             t->inputs[1].is_transposed ? "--transpose-b" : "", orders[wishes.order], block);
    begin_capture();
    const int status = run_matmul(line);
    const char *said = end_capture();
    if (status == CLI_SUCCESS) {
        check_product(t, offsets);
    } else if (status != CLI_REFUSED || t->says_all || !strstr(said, "several ways")) {
        fail_msg("matmul %s gave %d: %s", line, status, said);
    }
    return status == CLI_SUCCESS;
}

/* Few, because each may make the driver compile a kernel. */
static void every_product_is_right_or_refused(void **state)
{
    (void)state;
    enum { SEEDS = 16 };
    static trial t;
    int refused = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        draw(&t, seed, false);
        if (!try_product(&t)) {
            refused++;
            draw(&t, seed, true);
            try_product(&t);
        }
    }
    assert_true(refused > 0 && refused < SEEDS);
}

int main(int argc, char **argv)
{
    command_path = argv[argc - 1];
    if (!has_device()) {
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_block_gets_its_own_value_or_the_file_is_refused),
        SCRATCH_TEST(every_product_is_right_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
