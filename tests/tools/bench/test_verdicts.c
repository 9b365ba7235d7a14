/* How the benchmark tells a right product from a wrong one, on timed values and on exact ones. */
#include "bench/freivalds.h"
#include "cli/random.h"
#include "conformance/reference.h"
#include "tools/bench/host_product.h"
#include "tools/files/fixtures.h"

#include <math.h>
#include <stdlib.h>

typedef struct bench_product {
    product_recipe recipe;
    workload work;
    char *d;
} bench_product;

typedef enum which_values { TIMED, EXACT } which_values;

static workload workload_of(const product_recipe *recipe, cli_shape shape, which_values which)
{
    workload timed = filled_workload(recipe, shape);
    if (which == TIMED) {
        return timed;
    }
    workload twin;
    assert_int_equal(workload_exact_twin(&timed, &twin), CLI_SUCCESS);
    workload_release(&timed);
    return twin;
}

static void begin_recipe(bench_product *t, cli_shape shape, product_recipe recipe,
                         which_values which)
{
    t->recipe = recipe;
    t->work = workload_of(&t->recipe, shape, which);
    t->d = malloc(t->work.shapes[TG_OPERAND_D].size);
    host_product(&t->work, 0, shape.m, shape.k, t->d);
}

static void begin(bench_product *t, cli_shape shape, tg_type in_type, tg_type out_type)
{
    begin_recipe(t, shape, (product_recipe){.in_type = in_type, .out_type = out_type}, TIMED);
}

static void end(bench_product *t)
{
    free(t->d);
    workload_release(&t->work);
}

static bool judge(const bench_product *t, tg_error *wrong)
{
    return t->work.known != NULL ? tg_known_product_check(t->work.known, NULL, t->d, wrong) == TG_OK
                                 : freivalds_check(&t->work, t->d, (kernel_precision){0},
                                                   STANDARD_STRICT, wrong) == TG_OK;
}

static bool accepted(const bench_product *t)
{
    return judge(t, &(tg_error)TG_ERROR_INIT);
}

static void nudge(const bench_product *t, int64_t row, int64_t column, double change)
{
    const int64_t index = row * t->work.shape.n + column;
    store_element(&t->work, t->d, index,
                  reference_load(t->work.problem.d_type, t->d, index) + change);
}

static void assert_caught_at(const bench_product *t, int64_t row, int64_t column)
{
    tg_error wrong = TG_ERROR_INIT;
    char place[64];
    snprintf(place, sizeof place, "D[%" PRId64 "][%" PRId64 "] is", row, column);
    assert_false(judge(t, &wrong));
    assert_contains(wrong.message, place);
    host_product(&t->work, row, 1, t->work.shape.k, t->d);
}

/* D is worked out here from the packed operands, apart from the code under test. */
static void each_batch_and_each_part_of_an_epilogue_is_judged(void **state)
{
    (void)state;
    enum { M = 3, N = 5, K = 7, BATCHES = 4, COUNT = BATCHES * M * N };
    const product_recipe recipe = {.in_type = TG_TYPE_F32,
                                   .bias_type = TG_TYPE_F32,
                                   .activation = TG_ACTIVATION_RELU,
                                   .beta = 2,
                                   .batch_count = BATCHES};
    enum { NOTHING, THE_BIAS, THE_C, THE_ACTIVATION, THE_LAST_B, FAULT_COUNT };
    for (int run = 0; run < 2 * FAULT_COUNT; run++) {
        const int forgets = run / 2;
        float d[COUNT];
        bench_product t = {
            recipe, workload_of(&recipe, (cli_shape){M, N, K}, run % 2 ? EXACT : TIMED), (char *)d};
        const float *a = t.work.values[TG_OPERAND_A];
        const float *b = t.work.values[TG_OPERAND_B];
        const float *c = t.work.values[TG_OPERAND_C];
        const float *bias = t.work.values[TG_OPERAND_BIAS];
        for (int i = 0; i < COUNT; i++) {
            const int batch = i / (M * N);
            const int column =
                ((forgets == THE_LAST_B ? batch % (BATCHES - 1) : batch) * N) + (i % N);
            double sum = 0;
            for (int k = 0; k < K; k++) {
                sum += (double)t.work.alpha * a[(i / N * K) + k] * b[(column * K) + k];
            }
            sum += forgets == THE_BIAS ? 0 : bias[i % N];
            sum += forgets == THE_C ? 0 : t.work.beta * c[i];
            d[i] = (float)(forgets == THE_ACTIVATION ? sum : fmax(sum, 0));
        }
        assert_int_equal(accepted(&t), forgets == NOTHING);
        workload_release(&t.work);
    }
}

/* With a change that is a few steps of the output type at the size of a typical element. */
static const struct {
    tg_type in, out;
    double change;
} types[] = {
    {TG_TYPE_F16, TG_TYPE_F32, 0.002}, {TG_TYPE_F16, TG_TYPE_F16, 0.1},
    {TG_TYPE_BF16, TG_TYPE_BF16, 1},   {TG_TYPE_F32, TG_TYPE_F32, 0.002},
    {TG_TYPE_S8, TG_TYPE_S32, 1},      {TG_TYPE_U8, TG_TYPE_S32, 1},
    {TG_TYPE_S8, TG_TYPE_F32, 1},      {TG_TYPE_U8, TG_TYPE_F16, 200},
};

static void correct_products_pass(void **state)
{
    (void)state;
    const cli_shape shapes[] = {{1, 1, 1}, {2, 70, 33}, {70, 1, 2048}, {9, 11, 2049}};
    for (size_t type = 0; type < COUNT_OF(types); type++) {
        for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
            bench_product t;
            begin(&t, shapes[shape], types[type].in, types[type].out);
            assert_true(accepted(&t));
            end(&t);
        }
    }
}

/* There are too many elements for the sample to be what finds it. */
static void one_wrong_or_unwritten_element_is_found(void **state)
{
    (void)state;
    const cli_shape shape = {150, 90, 48};
    random_source source = {7};
    for (size_t type = 0; type < COUNT_OF(types); type++) {
        bench_product t;
        begin(&t, shape, types[type].in, types[type].out);
        const size_t size = tg_type_bits(types[type].out) / 8;
        for (int i = 0; i < 20; i++) {
            const int64_t row = i < 2 ? i * (shape.m - 1) : random_between(&source, 0, shape.m - 1);
            const int64_t column =
                i < 2 ? i * (shape.n - 1) : random_between(&source, 0, shape.n - 1);
            nudge(&t, row, column, types[type].change);
            assert_caught_at(&t, row, column);
            memset(t.d + (size_t)(row * shape.n + column) * size, 0xFF, size);
            assert_caught_at(&t, row, column);
        }
        assert_true(accepted(&t));
        end(&t);
    }
}

static void errors_that_cancel_in_a_row_are_found(void **state)
{
    (void)state;
    bench_product t;
    begin(&t, (cli_shape){150, 90, 48}, TG_TYPE_F16, TG_TYPE_F32);
    for (int64_t column = 1; column < 20; column++) {
        nudge(&t, 77, 0, 1);
        nudge(&t, 77, column, -1);
        assert_caught_at(&t, 77, 0);
    }
    end(&t);
}

static void a_lost_term_is_found_however_long_the_sum(void **state)
{
    (void)state;
    const int64_t lengths[] = {16, 2048, 2049, 100000};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        bench_product t;
        begin_recipe(&t, (cli_shape){4, 8, lengths[i]}, (product_recipe){0}, EXACT);
        assert_true(accepted(&t));
        host_product(&t.work, 0, 4, lengths[i] - 1, t.d);
        assert_false(accepted(&t));
        end(&t);
    }
}

static void sums_too_long_for_ones_to_stay_exact_are_still_checked(void **state)
{
    (void)state;
    bench_product t;
    begin_recipe(&t, (cli_shape){1, 1, (1 << 24) + 8}, (product_recipe){0}, EXACT);
    assert_true(accepted(&t));
    nudge(&t, 0, 0, 1); /* One term. */
    assert_false(accepted(&t));
    end(&t);
}

static void wrapped_integer_sums_do_not_hide_an_error(void **state)
{
    (void)state;
    bench_product t;
    begin(&t, (cli_shape){12, 2, 140000}, TG_TYPE_U8, TG_TYPE_S32);
    assert_true(reference_load(TG_TYPE_S32, t.d, 0) < 0);
    assert_true(accepted(&t));
    nudge(&t, 10, 1, 1);
    assert_caught_at(&t, 10, 1);
    end(&t);
}

static const product_recipe recipes[] = {
    {.b_type = TG_TYPE_S4, .scale_block = 32},
    {.in_type = TG_TYPE_BF16,
     .b_type = TG_TYPE_U8,
     .out_type = TG_TYPE_F16,
     .scale_block = 64,
     .has_zeros = true,
     .group_count = 3},
    {.in_type = TG_TYPE_E4M3, .b_type = TG_TYPE_E5M2, .scale_block = 128},
    {.in_type = TG_TYPE_S8, .a_block = {true, true, 1}, .b_block = {true, true}},
    {.group_count = 4, .group_sizes = "0,30,0,10"},
};

static void scaled_and_grouped_products_must_be_exact(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(recipes); i++) {
        bench_product t;
        begin_recipe(&t, (cli_shape){40, 131, 140}, recipes[i], EXACT);
        assert_true(accepted(&t));
        /* One step of f32. The rounding of an f16 D would hide so small a change among the rows. */
        const size_t size = type_bytes(t.work.problem.d_type);
        ((unsigned char *)t.d)[((30 * 131) + 130) * size] ^= size == sizeof(float) ? 1 : 0xFF;
        assert_caught_at(&t, 30, 130);
        end(&t);

        begin_recipe(&t, (cli_shape){40, 2, 5000}, recipes[i], EXACT);
        assert_true(accepted(&t));
        host_product(&t.work, 0, 40, 4998, t.d);
        assert_false(accepted(&t));
        end(&t);
    }
}

static void their_timed_values_are_held_to_the_bound(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(recipes); i++) {
        bench_product t;
        begin_recipe(&t, (cli_shape){40, 131, 140}, recipes[i], TIMED);
        assert_true(accepted(&t));
        host_product(&t.work, 30, 1, 139, t.d);
        assert_false(accepted(&t));
        end(&t);
    }
}

/* In f32, from the lines as the workload reads them. The reference reads them apart from that. */
static float product_of_lines(const workload *work, int64_t choice, int64_t column)
{
    const int64_t k = work->shape.k;
    const int64_t choices = product_rows(&work->problem, work->shape.m);
    double *a = calloc(2 * (size_t)k, sizeof *a);
    workload_load_line(work, TG_OPERAND_A, choice * work->shapes[TG_OPERAND_A].rows / choices, a);
    workload_load_line(work, TG_OPERAND_B,
                       (workload_group_of(work, choice) * work->shape.n) + column, a + k);
    float sum = 0;
    for (int64_t i = 0; i < k; i++) {
        sum += (float)(a[i] * a[k + i]);
    }
    free(a);
    return work->alpha * sum;
}

static float element_of_layer(const workload *work, int64_t row, int64_t column)
{
    const float *weights = work->values[TG_OPERAND_EXPERT_WEIGHTS];
    const int64_t choices = weights != NULL ? work->problem.experts_per_token : 1;
    float sum = 0;
    for (int64_t choice = row * choices; choice < (row + 1) * choices; choice++) {
        float x = product_of_lines(work, choice, work->recipe->is_gated ? 2 * column : column);
        if (work->recipe->is_gated) {
            x = x / (1 + expf(-x)) * product_of_lines(work, choice, (2 * column) + 1);
        }
        sum += weights != NULL ? weights[choice] * x : x;
    }
    return sum;
}

static void assert_layer_is_judged(product_recipe recipe, which_values which)
{
    bench_product t = {.recipe = recipe};
    t.work = workload_of(&t.recipe, (cli_shape){20, 16, 256}, which);
    for (int64_t line = 0; t.work.gguf.size > 0 && line < 16; line++) {
        double weights[256];
        uint16_t halves[256];
        workload_load_line(&t.work, TG_OPERAND_B, line, weights);
        tg_convert(TG_TYPE_F64, weights, TG_TYPE_F16, halves, 256, NULL);
        for (int i = 0; i < 256; i++) { /* ggml may decode them so. */
            assert_true(reference_load(TG_TYPE_F16, halves, i) == weights[i]);
        }
    }
    const tg_operand_shape d = t.work.shapes[TG_OPERAND_D];
    t.d = malloc(d.size);
    for (int64_t at = 0; at < d.rows * d.columns; at++) {
        const double value = element_of_layer(&t.work, at / d.columns, at % d.columns);
        store_element(&t.work, t.d, at, value);
        assert_true(isfinite(reference_load(d.type, t.d, at)));
    }
    assert_true(accepted(&t));
    const int64_t last = (d.rows * d.columns) - 1;
    store_element(&t.work, t.d, last, (2 * fabs(reference_load(d.type, t.d, last))) + 100);
    assert_false(accepted(&t));
    end(&t);
}

static void every_format_gates_and_experts_are_judged(void **state)
{
    (void)state;
    const char *const formats[] = {"q4_0",  "q4_1",  "q5_0", "q5_1", "q8_0",   "q2_k",
                                   "q3_k",  "q4_k",  "q5_k", "q6_k", "iq4_nl", "iq4_xs",
                                   "mxfp4", "nvfp4", "gptq", "mlx"};
    const product_recipe layers[] = {
        {.b_type = TG_TYPE_NF4, .is_gated = true},
        {.b_type = TG_TYPE_IQ4, .is_gated = true, .out_type = TG_TYPE_F16},
        {.b_type = TG_TYPE_U6,
         .scale_type = TG_TYPE_S8_F16,
         .scale_block = 64,
         .has_offsets = true},
        {.b_type = TG_TYPE_E4M3, .scale_type = TG_TYPE_UE4M3, .scale_block = 16},
        {.in_type = TG_TYPE_U8, .has_a_zeros = true, .has_zeros = true, .out_type = TG_TYPE_F32},
        {.group_count = 5, .experts_per_token = 3},
        {.group_count = 5,
         .experts_per_token = 3,
         .has_expert_weights = true,
         .has_row_per_choice = true},
        {.group_count = 5, .experts_per_token = 2, .has_expert_weights = true, .is_gated = true},
    };
    for (which_values which = TIMED; which <= EXACT; which++) {
        for (size_t i = 0; i < COUNT_OF(formats); i++) {
            assert_layer_is_judged((product_recipe){.format = formats[i]}, which);
        }
        for (size_t i = 0; i < COUNT_OF(layers); i++) {
            assert_layer_is_judged(layers[i], which);
        }
    }
}

static void the_twin_for_gguf_shows_a_lost_term_that_the_bound_would_hide(void **state)
{
    (void)state;
    bench_product t = {.recipe = {.format = "q6_k"}};
    workload timed = filled_workload(&t.recipe, (cli_shape){1, 1, 8192});
    assert_int_equal(workload_twin_of_signs(&timed, &t.work), CLI_SUCCESS);
    assert_int_equal(t.work.gguf.size, 8192 / 256 * 210);
    assert_memory_equal(t.work.gguf.start, timed.gguf.start, timed.gguf.size);
    float d = element_of_layer(&t.work, 0, 0);
    t.d = (char *)&d;
    assert_true(accepted(&t));
    d += 1.0F / 64; /* The least weight. */
    assert_false(accepted(&t));
    workload_release(&t.work);
    workload_release(&timed);
}

static void timed_floats_are_standard_normal_at_any_k(void **state)
{
    (void)state;
    const tg_type floats[] = {TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_F32, TG_TYPE_E4M3};
    const int64_t lengths[] = {64, 8192};
    enum { COUNT = 1 << 16 };
    for (size_t i = 0; i < 2 * COUNT_OF(floats); i++) {
        const product_recipe recipe = {.in_type = floats[i / 2]};
        const int64_t k = lengths[i % 2];
        workload work = filled_workload(&recipe, (cli_shape){COUNT / k, COUNT / k, k});
        for (tg_operand operand = TG_OPERAND_A; operand <= TG_OPERAND_B; operand++) {
            double moments[3] = {0};
            for (int at = 0; at < COUNT; at++) {
                const double value = reference_load(recipe.in_type, work.values[operand], at);
                moments[0] += value / COUNT;
                moments[1] += pow(value, 2) / COUNT;
                moments[2] += pow(value, 4) / COUNT;
            }
            assert_true(fabs(moments[0]) < 0.02 && fabs(moments[1] - 1) < 0.03);
            assert_true(fabs(moments[2] - 3) < 0.2); /* Uniform values would give 1.8. */
        }
        workload_release(&work);
    }
}

static void an_f16_result_stays_finite(void **state)
{
    (void)state;
    const product_recipe weights = {.b_type = TG_TYPE_U8, .out_type = TG_TYPE_F16};
    for (which_values which = TIMED; which <= EXACT; which++) {
        bench_product t;
        begin_recipe(&t, (cli_shape){2, 2, 1 << 20}, weights, which);
        for (int at = 0; at < 4; at++) {
            assert_true(isfinite(reference_load(TG_TYPE_F16, t.d, at)));
        }
        end(&t);
    }
}

static void rounding_a_passes_only_the_standard_for_it_and_a_lost_block_neither(void **state)
{
    (void)state;
    bench_product t;
    tg_error wrong = TG_ERROR_INIT;
    begin_recipe(&t, (cli_shape){4, 64, 4096}, recipes[0], EXACT);
    host_product(&t.work, 0, 4, 4096 - 32, t.d);
    assert_int_equal(
        freivalds_check(&t.work, t.d, (kernel_precision){0}, STANDARD_ROUNDED_A, &wrong),
        TG_DRIVER_ERROR);

    workload rounded = workload_of(&t.recipe, t.work.shape, EXACT);
    uint16_t *a = rounded.values[TG_OPERAND_A];
    const double step = 127 / 126.5; /* As coarse as 8 bits get, and off the grid. */
    for (int i = 0; i < 4 * 4096; i++) {
        const double value = round(reference_load(TG_TYPE_F16, a, i) / step) * step;
        tg_convert(TG_TYPE_F64, &value, TG_TYPE_F16, &a[i], 1, NULL);
    }
    host_product(&rounded, 0, 4, 4096, t.d);
    assert_false(accepted(&t));
    assert_int_equal(
        freivalds_check(&t.work, t.d, (kernel_precision){0}, STANDARD_ROUNDED_A, &wrong), TG_OK);
    workload_release(&rounded);
    end(&t);
}

static void traffic_counts_packed_weights_scales_and_groups_in_use(void **state)
{
    (void)state;
    const product_recipe recipe = {.b_type = TG_TYPE_U4,
                                   .scale_block = 32,
                                   .has_zeros = true,
                                   .group_count = 3,
                                   .group_sizes = "1,0,2"};
    workload work = filled_workload(&recipe, (cli_shape){3, 10, 40});
    assert_int_equal(workload_traffic(&work),
                     (3 * 40 * 2) + (2 * 10 * (32 + (2 * 3))) + (3 * 10 * 4));
    workload_release(&work);

    const product_recipe routed = {.format = "q4_k",
                                   .is_gated = true,
                                   .group_count = 8,
                                   .experts_per_token = 7,
                                   .has_expert_weights = true};
    work = filled_workload(&routed, (cli_shape){1, 10, 256});
    assert_int_equal(workload_traffic(&work),
                     (256 * 2) + (7 * 10 * (128 + (2 * 10))) + (7 * (4 + 4)) + (5 * 4));
    workload_release(&work);
}

static void empty_and_enormous_shapes_are_refused(void **state)
{
    (void)state;
    workload work;
    const product_recipe plain = {0};
    const cli_shape enormous = {TG_MAX_SIZE, TG_MAX_SIZE, TG_MAX_SIZE};
    assert_refused(workload_init(&work, &plain, enormous), "too large");
    assert_refused(workload_init(&work, &plain, (cli_shape){4, 0, 4}), "4x0x4 is empty");
}

/* A network's rows cannot be ranked by their errors, so only its twin finds a slight one. */
static void one_wrong_element_of_a_convolution_or_a_network_is_found(void **state)
{
    (void)state;
    const layer_recipe convolution = {
        .x = {3, 21, 17, 5},
        .w = {9, 3, 2, 5},
        .convolution = {.stride = {2, 1}, .padding = {1, 2}, .dilation = {1, 3}}};
    const layer_recipe network = {3, {7, 16, 9, 5}, .rows = 600};
    const struct {
        layer_recipe layers;
        which_values which;
        double change;
    } cases[] = {{convolution, TIMED, 0.002}, {network, TIMED, NAN}, {network, EXACT, 0.05}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bench_product t;
        begin_recipe(&t, layers_shape(&cases[i].layers, false),
                     (product_recipe){.layers = cases[i].layers}, cases[i].which);
        assert_true(accepted(&t));
        for (int64_t row = 0; row < t.work.shape.m; row += 199) {
            nudge(&t, row, 3, cases[i].change);
            assert_caught_at(&t, row, 3);
        }
        for (int64_t row = 0; row < t.work.shape.m; row++) {
            nudge(&t, row, 3, 0.1);
        }
        assert_false(accepted(&t));
        end(&t);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_batch_and_each_part_of_an_epilogue_is_judged),
        cmocka_unit_test(correct_products_pass),
        cmocka_unit_test(one_wrong_or_unwritten_element_is_found),
        cmocka_unit_test(errors_that_cancel_in_a_row_are_found),
        cmocka_unit_test(a_lost_term_is_found_however_long_the_sum),
        cmocka_unit_test(sums_too_long_for_ones_to_stay_exact_are_still_checked),
        cmocka_unit_test(wrapped_integer_sums_do_not_hide_an_error),
        cmocka_unit_test(scaled_and_grouped_products_must_be_exact),
        cmocka_unit_test(their_timed_values_are_held_to_the_bound),
        cmocka_unit_test(every_format_gates_and_experts_are_judged),
        cmocka_unit_test(the_twin_for_gguf_shows_a_lost_term_that_the_bound_would_hide),
        cmocka_unit_test(timed_floats_are_standard_normal_at_any_k),
        cmocka_unit_test(an_f16_result_stays_finite),
        cmocka_unit_test(rounding_a_passes_only_the_standard_for_it_and_a_lost_block_neither),
        cmocka_unit_test(traffic_counts_packed_weights_scales_and_groups_in_use),
        cmocka_unit_test(empty_and_enormous_shapes_are_refused),
        cmocka_unit_test(one_wrong_element_of_a_convolution_or_a_network_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
