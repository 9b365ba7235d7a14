/* The ways into the ring, one by one, on the simulator. The conformance cases draw them at random,
 * and seldom have a K that goes round the ring. */
#include "backends/cuda/cuda_app.h"
#include "cli/kinds.h"

#include <stdio.h>

enum { CHUNK_BYTES = 16, LAYOUTS = 4 };

typedef struct product {
    const char *kernel;
    tg_type type;
    int64_t m, n, k;
} product;

static cuda_app app;

/* Layouts are numbered nn, nt, tn, tt. The inputs are packed. */
static product_subcase subcase_of(product which, int layout)
{
    product_subcase subcase = simple_subcase(which.kernel, which.m, which.n, which.k);
    subcase.problem.a_type = subcase.problem.b_type = which.type;
    subcase.problem.a_layout = (tg_layout)layout / 2;
    subcase.problem.b_layout = (tg_layout)layout % 2;
    subcase.problem.input_alignment = 0;
    subcase.data_seed = app.seed;
    return subcase;
}

/* Pads the rows so that they have exactly this alignment, or one element's if that is more. */
static void align(product_subcase *subcase, tg_operand role, int64_t bytes)
{
    const operand_shape shape = subcase_operand(subcase, role);
    const int64_t chunk = CHUNK_BYTES / shape.element_bytes;
    const int64_t excess = bytes > shape.element_bytes ? bytes / shape.element_bytes : 1;
    dispatch_matrix(&subcase->dispatch, role)->leading_dimension =
        ((shape.length + chunk - 1) / chunk * chunk) + excess;
}

/* Each input meets each alignment in each of its layouts, with a partner that has another. */
static void check_alignments(product which)
{
    for (int64_t bytes = tg_type_bits(which.type) / 8; bytes <= CHUNK_BYTES; bytes *= 2) {
        for (int layout = 1; layout <= 2; layout++) {
            product_subcase subcase = subcase_of(which, layout);
            align(&subcase, TG_OPERAND_A, bytes);
            align(&subcase, TG_OPERAND_B, bytes == CHUNK_BYTES ? 1 : 2 * bytes);
            assert_true(cuda_app_passes(&app, &subcase));
        }
    }
}

static void every_alignment_goes_round_the_ring(void **state)
{
    (void)state;
    static const product products[] = {
        {"mma:tile=128x256x64,stages=2", TG_TYPE_F16, 127, 255, 129},
        {"mma:tile=64x64x64,stages=3", TG_TYPE_BF16, 64, 64, 300},
        {"mma:tile=32x64x128,stages=2", TG_TYPE_S8, 33, 61, 384},
        {"skinny:tile=16x32x256,stages=2", TG_TYPE_F16, 16, 31, 513},
        {"skinny:tile=64x16x256,stages=2", TG_TYPE_U8, 64, 15, 700},
        {"portable:tile=32x64x32,stages=2", TG_TYPE_F32, 31, 63, 65}};
    for (size_t i = 0; i < COUNT_OF(products); i++) {
        check_alignments(products[i]);
    }
}

static void every_aligned_loop_goes_round_the_ring(void **state)
{
    (void)state;
    static const tg_type types[] = {TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_S8};
    for (size_t i = 0; i < COUNT_OF(types) * LAYOUTS; i++) {
        const tg_type type = types[i / LAYOUTS];
        const char *kernel = type == TG_TYPE_S8 ? "mma:tile=32x64x128" : "mma:tile=32x64x64";
        product_subcase subcase =
            subcase_of((product){kernel, type, 29, 59, 650}, (int)(i % LAYOUTS));
        align(&subcase, TG_OPERAND_A, CHUNK_BYTES);
        align(&subcase, TG_OPERAND_B, CHUNK_BYTES);
        assert_true(cuda_app_passes(&app, &subcase));
    }
}

/* Many rows then share the chunk that holds an input's first byte, or its last. */
static void tiny_rows_read_nothing_outside_the_input(void **state)
{
    (void)state;
    for (int skew = 1; skew < CHUNK_BYTES; skew++) {
        const int64_t k = skew % 2 == 0 ? 129 : skew;
        product_subcase subcase =
            subcase_of((product){"mma:tile=32x64x128,stages=2", TG_TYPE_S8, 1 + (skew % 3), 3, k},
                       skew / 2 % LAYOUTS);
        subcase.offsets[TG_OPERAND_A] = (uint64_t)skew;
        subcase.offsets[TG_OPERAND_B] = (uint64_t)(CHUNK_BYTES - skew);
        assert_true(cuda_app_passes(&app, &subcase));
    }
}

static void rings_of_every_length_wait_long_enough(void **state)
{
    (void)state;
    for (int stages = 2; stages <= 8; stages++) {
        char mma[KERNEL_NAME_SIZE];
        char skinny[KERNEL_NAME_SIZE];
        snprintf(mma, sizeof mma, "mma:tile=32x64x64,stages=%d", stages);
        snprintf(skinny, sizeof skinny, "skinny:tile=16x16x256,stages=%d", stages);
        const product products[] = {{mma, TG_TYPE_F16, 8, 8, INT64_C(64) * (stages + 1)},
                                    {skinny, TG_TYPE_F16, 8, 8, INT64_C(256) * (stages + 1)}};
        for (size_t i = 0; i < COUNT_OF(products); i++) {
            app.seed = 0; /* Copies land as late as they may. */
            const product_subcase subcase = subcase_of(products[i], 1);
            assert_true(cuda_app_passes(&app, &subcase));
        }
    }
}

/* Every tile whose loop scales, with a K that ends inside a block, after more than two tables of
 * the shallowest blocks. */
static const struct {
    product shape;
    tg_type b_type;
} scaled_tiles[] = {{{"mma:tile=128x128x128", TG_TYPE_F16, 65, 97, 530}, TG_TYPE_U4},
                    {{"mma:tile=32x64x256", TG_TYPE_BF16, 17, 61, 1099}, TG_TYPE_S4},
                    {{"mma:tile=128x128x64", TG_TYPE_BF16, 65, 97, 270}, TG_TYPE_U8},
                    {{"mma:tile=32x64x128", TG_TYPE_F16, 17, 61, 530}, TG_TYPE_S8},
                    {{"mma:tile=128x128x128", TG_TYPE_E4M3, 65, 97, 530}, TG_TYPE_E4M3},
                    {{"mma:tile=64x32x128", TG_TYPE_S8, 61, 17, 1099}, TG_TYPE_S8},
                    {{"skinny:tile=16x32x512", TG_TYPE_BF16, 15, 31, 4400}, TG_TYPE_U4},
                    {{"skinny:tile=16x64x512", TG_TYPE_F16, 9, 61, 1290}, TG_TYPE_U4},
                    {{"skinny:tile=16x32x256", TG_TYPE_F16, 15, 31, 2100}, TG_TYPE_U8},
                    {{"skinny:tile=16x32x256", TG_TYPE_E5M2, 15, 31, 4400}, TG_TYPE_E4M3}};

static product_subcase scaled_subcase(size_t index, tg_layout a_layout, uint32_t depth)
{
    product_subcase subcase = subcase_of(scaled_tiles[index].shape, (2 * (int)a_layout) + 1);
    tg_problem *problem = &subcase.problem;
    problem->b_type = scaled_tiles[index].b_type;
    problem->b_scaling = (tg_scaling){TG_TYPE_F16, TG_TYPE_NONE, 1, depth};
    if (has_weights(problem)) {
        problem->b_scaling.zero_type = is_signed_integer(problem->b_type) ? TG_TYPE_S8 : TG_TYPE_U8;
    } else {
        problem->b_scaling.depth = 128;
        problem->a_scaling =
            (tg_scaling){TG_TYPE_F32, TG_TYPE_NONE, 1, depth == 128 ? 128 : TG_WHOLE};
        align(&subcase, TG_OPERAND_B, CHUNK_BYTES);
    }
    problem->workspace_limit = 0;
    return subcase;
}

static void scales_go_round_their_tables(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(scaled_tiles); i++) {
        for (uint32_t depth = 32; depth <= 128; depth *= 4) {
            product_subcase subcase = scaled_subcase(i, TG_ROW_MAJOR, depth);
            align(&subcase, TG_OPERAND_A, CHUNK_BYTES);
            assert_true(cuda_app_passes(&app, &subcase));
        }
    }
}

/* Skewed rows, in steps whose later parts lie wholly past the end of K. */
static void scaled_loops_take_any_a(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2 * COUNT_OF(scaled_tiles); i++) {
        product_subcase subcase = scaled_subcase(i / 2, (tg_layout)(i % 2), 64);
        subcase.problem.k = 513;
        subcase.dispatch.b.leading_dimension = 0;
        subcase.offsets[TG_OPERAND_A] = 6;
        assert_true(cuda_app_passes(&app, &subcase));
    }
}

static int start_app(void **state)
{
    (void)state;
    cuda_app_start(&app, 0);
    return 0;
}

static int stop_app(void **state)
{
    (void)state;
    cuda_app_stop(&app);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(every_alignment_goes_round_the_ring, start_app, stop_app),
        cmocka_unit_test_setup_teardown(every_aligned_loop_goes_round_the_ring, start_app,
                                        stop_app),
        cmocka_unit_test_setup_teardown(tiny_rows_read_nothing_outside_the_input, start_app,
                                        stop_app),
        cmocka_unit_test_setup_teardown(rings_of_every_length_wait_long_enough, start_app,
                                        stop_app),
        cmocka_unit_test_setup_teardown(scales_go_round_their_tables, start_app, stop_app),
        cmocka_unit_test_setup_teardown(scaled_loops_take_any_a, start_app, stop_app),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
