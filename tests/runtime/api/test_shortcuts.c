/* A kernel that takes a shortcut keeps to the bound for that, and to no tighter one, and is exact
 * on known products. The argument is the backend. For CUDA the simulator presents sm_89, on which
 * the mma family has all three of its own. */
#include "conformance/reference.h"
#include "conformance/subcase.h"
#include "inspect/profile.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>

enum { SIDE = 16 };

static const struct shortcut {
    const char *backend;
    tg_flags flag;
    const char *kernel, *exact_kernel; /* The latter is NULL if it is the same. */
    tg_type a_type, b_type;
    uint32_t scale_depth; /* 0: it has no scales. */
    int64_t telling_k;    /* At which its error stands out. */
} shortcuts[] = {
    {"cuda", TG_ALLOW_PRESCALED_WEIGHTS, "mma:tile=128x128x64", NULL, TG_TYPE_BF16, TG_TYPE_S8, 64,
     100},
    {"cuda", TG_ALLOW_PRESCALED_WEIGHTS, "mma:tile=128x128x128", NULL, TG_TYPE_F16, TG_TYPE_U4, 32,
     40},
    {"cuda", TG_ALLOW_TF32, "mma:tile=32x64x32", "portable", TG_TYPE_F32, TG_TYPE_F32, 0, 40},
    {"cuda", TG_ALLOW_UNPROMOTED_FP8, "mma:tile=128x128x128", NULL, TG_TYPE_E4M3, TG_TYPE_E4M3, 0,
     5000},
    {"vulkan", TG_ALLOW_PRESCALED_WEIGHTS, "portable:tile=16x16x16,thread=2x2,stages=1", NULL,
     TG_TYPE_BF16, TG_TYPE_S8, 64, 100},
    {"vulkan", TG_ALLOW_PRESCALED_WEIGHTS, "coopmat:tile=16x16x32,subgroups=2x2,stages=1", NULL,
     TG_TYPE_F16, TG_TYPE_U4, 32, 40},
    {"vulkan", TG_ALLOW_F16_SUMS, "coopmat:tile=16x16x8,subgroups=2x2,stages=1", NULL, TG_TYPE_F16,
     TG_TYPE_F16, 0, 40},
    {"vulkan", TG_ALLOW_QUANTISED_A, "portable-int8:tile=16x16x32,thread=2x2,stages=1",
     "portable:tile=16x16x32,thread=2x2,stages=1", TG_TYPE_F16, TG_TYPE_S4, 32, 40}};

static tg_device *device;

/* The backend's own rows. */
static const struct shortcut *first_shortcut, *last_shortcut;

typedef struct trial {
    product_subcase subcase;
    void *host[TG_OPERAND_COUNT];
    kernel_precision precision; /* As the plan states it. */
} trial;

static trial trial_of(const struct shortcut *which, tg_flags flags, int64_t k)
{
    trial made = {.subcase.problem = tg_problem_of(which->a_type, SIDE, k)};
    tg_problem *problem = &made.subcase.problem;
    problem->min_m = problem->max_m = SIDE;
    problem->kernel = which->kernel;
    problem->b_type = which->b_type;
    problem->b_layout = TG_COLUMN_MAJOR;
    problem->d_type = TG_TYPE_F32;
    problem->flags = flags;
    if (which->scale_depth > 0) {
        problem->b_scaling =
            (tg_scaling){which->a_type, type_unpacked(which->b_type), 1, which->scale_depth};
    }
    made.subcase.dispatch = (tg_dispatch)TG_DISPATCH_INIT;
    made.subcase.dispatch.m = SIDE;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        made.host[operand] = calloc(subcase_operand(&made.subcase, operand).bytes + 1, 1);
    }
    return made;
}

static void release(trial *done)
{
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        free(done->host[operand]);
    }
}

static void run(trial *on)
{
    tg_error error = TG_ERROR_INIT;
    tg_plan *plan = NULL;
    assert_tg_ok(tg_plan_create(device, &on->subcase.problem, &plan, &error), error);
    tg_buffer *buffers[TG_OPERAND_COUNT] = {NULL};
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        const uint64_t bytes = subcase_operand(&on->subcase, operand).bytes;
        assert_tg_ok(tg_buffer_create(device, bytes, on->host[operand], &buffers[operand], &error),
                     error);
        *dispatch_span(&on->subcase.dispatch, operand) = tg_buffer_span(buffers[operand]);
    }
    assert_tg_ok(tg_plan_run(plan, &on->subcase.dispatch, &error), error);
    assert_tg_ok(tg_buffer_read(buffers[TG_OPERAND_D], 0, on->host[TG_OPERAND_D],
                                sizeof(float[SIDE][SIDE]), &error),
                 error);
    json_auto_t *explanation = schedule_as_json(tg_plan_schedule(plan));
    on->precision =
        precision_of_kernel(json_array_get(json_object_get(explanation, "intervals"), 0));
    tg_plan_destroy(plan);
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        tg_buffer_destroy(buffers[operand]);
    }
}

static trial run_on_telling_data(const struct shortcut *which, tg_flags flags)
{
    trial made = trial_of(which, flags, which->telling_k);
    made.subcase.data = type_is_fp8(which->a_type) ? DATA_LARGEST : DATA_ALL_BITS;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        if (operand_is_input(operand)) {
            subcase_fill(&made.subcase, operand, made.host[operand]);
        }
    }
    run(&made);
    return made;
}

static int count_refused(const trial *done, tg_flags allowed, kernel_precision precision)
{
    tg_problem problem = done->subcase.problem;
    problem.flags = allowed;
    const reference_product product = {&problem,
                                       &done->subcase.dispatch,
                                       done->host[TG_OPERAND_A],
                                       done->host[TG_OPERAND_B],
                                       .b_scales = done->host[TG_OPERAND_B_SCALES],
                                       .b_zeros = done->host[TG_OPERAND_B_ZEROS],
                                       .precision = precision};
    const float *d = done->host[TG_OPERAND_D];
    int refused = 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        refused += !reference_accepts(reference_element(&product, 0, i / SIDE, i % SIDE), d[i]);
    }
    return refused;
}

static void a_shortcut_passes_only_if_it_is_both_allowed_and_stated(void **state)
{
    (void)state;
    for (const struct shortcut *which = first_shortcut; which <= last_shortcut; which++) {
        struct shortcut usual = *which;
        usual.kernel = which->exact_kernel ? which->exact_kernel : which->kernel;
        trial exact = run_on_telling_data(&usual, 0);
        trial taken = run_on_telling_data(which, which->flag);
        assert_int_equal(exact.precision.shortcuts, 0);
        assert_int_equal(taken.precision.shortcuts, which->flag);
        assert_int_equal(count_refused(&exact, 0, exact.precision), 0);
        assert_int_equal(count_refused(&taken, which->flag, taken.precision), 0);
        assert_true(count_refused(&taken, 0, taken.precision) > SIDE * SIDE / 2);
        assert_true(count_refused(&taken, which->flag, exact.precision) > SIDE * SIDE / 2);
        release(&exact);
        release(&taken);
    }
}

/* `drawn_for` are the flags that the known product is told of. The kernel finds B `misplaced` bytes
 * too early. */
static bool is_exact_on_a_known_product(const struct shortcut *which, tg_flags drawn_for, int64_t k,
                                        size_t misplaced)
{
    trial made = trial_of(which, which->flag, k);
    tg_problem problem = made.subcase.problem;
    problem.flags = drawn_for;
    tg_known_product *known = NULL;
    assert_int_equal(tg_known_product_create(&problem, NULL, &known, NULL), TG_OK);
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        tg_known_product_write(known, operand, made.host[operand]);
    }
    char *b = made.host[TG_OPERAND_B];
    memmove(b, b + misplaced, subcase_operand(&made.subcase, TG_OPERAND_B).bytes - misplaced);
    tg_known_product_dispatch(known, &made.subcase.dispatch);
    run(&made);
    const tg_status verdict = tg_known_product_check(known, NULL, made.host[TG_OPERAND_D], NULL);
    tg_known_product_destroy(known);
    release(&made);
    return verdict == TG_OK;
}

static void known_products_stay_exact(void **state)
{
    (void)state;
    enum { SHORT_K = 70, PAST_ANY_FP8_SUM = 20000 };
    for (const struct shortcut *which = first_shortcut; which <= last_shortcut; which++) {
        assert_true(is_exact_on_a_known_product(which, which->flag, SHORT_K, 0));
        assert_true(is_exact_on_a_known_product(which, which->flag, PAST_ANY_FP8_SUM, 0));
    }
    assert_false(is_exact_on_a_known_product(first_shortcut, 0, SHORT_K, 0));
}

/* Those have no signs to tell elements apart, and their zero points could cancel them all. */
static void unsigned_weights_still_show_faults_where_sums_have_little_room(void **state)
{
    (void)state;
    enum { VECTOR = 16, PAST_F16_SUMS = 4096, PAST_F32_SUMS = 1 << 20 };
    struct shortcut which = first_shortcut[1];
    assert_int_equal(which.b_type, TG_TYPE_U4);
    which.flag |= TG_ALLOW_F16_SUMS;
    assert_true(is_exact_on_a_known_product(&which, which.flag, PAST_F16_SUMS, 0));
    assert_false(is_exact_on_a_known_product(&which, which.flag, PAST_F16_SUMS, VECTOR));

    trial made = trial_of(&which, 0, PAST_F32_SUMS);
    tg_known_product *known = NULL;
    assert_int_equal(tg_known_product_create(&made.subcase.problem, NULL, &known, NULL), TG_OK);
    assert_int_not_equal(tg_known_product_check(known, NULL, made.host[TG_OPERAND_D], NULL), TG_OK);
    tg_known_product_destroy(known);
    release(&made);
}

/* The tile's second block lies beyond K, and sums to 0. */
static void an_infinite_scale_gives_an_infinity_in_a_ragged_tile(void **state)
{
    (void)state;
    enum { K = 32, F16_ONE = 0x3C00, F16_INFINITY = 0x7C00, TWO_ONES = 0x11 };
    struct shortcut which = *last_shortcut;
    which.kernel = "portable-int8:tile=16x16x64,thread=2x2,stages=1";
    trial made = trial_of(&which, which.flag, K);
    for (int i = 0; i < SIDE * K; i++) {
        ((uint16_t *)made.host[TG_OPERAND_A])[i] = F16_ONE;
        ((uint16_t *)made.host[TG_OPERAND_B_SCALES])[i / K] = F16_INFINITY;
    }
    memset(made.host[TG_OPERAND_B], TWO_ONES, subcase_operand(&made.subcase, TG_OPERAND_B).bytes);
    run(&made);
    for (int i = 0; i < SIDE * SIDE; i++) {
        assert_true(((const float *)made.host[TG_OPERAND_D])[i] == INFINITY);
    }
    release(&made);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shortcut_passes_only_if_it_is_both_allowed_and_stated),
        cmocka_unit_test(known_products_stay_exact),
        cmocka_unit_test(unsigned_weights_still_show_faults_where_sums_have_little_room),
    };
    const struct CMUnitTest of_vulkan[] = {
        cmocka_unit_test(an_infinite_scale_gives_an_infinity_in_a_ragged_tile),
    };
    const char *backend = argv[argc - 1];
    for (const struct shortcut *which = shortcuts; which < shortcuts + COUNT_OF(shortcuts);
         which++) {
        if (strcmp(which->backend, backend) == 0) {
            first_shortcut = first_shortcut ? first_shortcut : which;
            last_shortcut = which;
        }
    }
    tg_error error = TG_ERROR_INIT;
    if (tg_device_open(backend, &device, &error) != TG_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (strcmp(backend, "vulkan") == 0) {
        failures += cmocka_run_group_tests(of_vulkan, NULL, NULL);
    }
    tg_device_destroy(device);
    return failures;
}
