/* A program written for version 1.0. Once that is out, a change that needs an edit here is a break.
 * It passes every kind of struct, each followed by bytes that the library must not take for more.
 */
#include "compatibility/stored.h"
#include "support/testing.h"

#include <stdio.h>
#include <tilegemm/cuda.h>
#include <tilegemm/transfer.h>
#include <tilegemm/vulkan.h>

#define FENCE "whatever happens to follow a struct in memory, which is not for the library to see"
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and initialisers. */
#define FENCED(type, initial)                                                                      \
    (&(struct {                                                                                    \
          type it;                                                                                 \
          char fence[sizeof FENCE];                                                                \
      }){initial, FENCE}                                                                           \
          .it)
/* NOLINTEND(bugprone-macro-parentheses) */
#define assert_fence_stands(pointer) assert_string_equal((const char *)((pointer) + 1), FENCE)

static tg_device *device;

static tg_buffer *buffer_of(const void *contents, size_t size)
{
    tg_buffer *buffer = NULL;
    assert_int_equal(tg_buffer_create(device, size, contents, &buffer, NULL), TG_OK);
    return buffer; /* It goes with the device. */
}

#define SPAN_OF(array) tg_buffer_span(buffer_of(array, sizeof(array)))

/* D starts as the bytes at `d`, and ends there. */
static void run(const tg_problem *problem, tg_dispatch *dispatch, void *d, size_t size)
{
    tg_error error = TG_ERROR_INIT;
    tg_plan *plan = NULL;
    tg_buffer *result = buffer_of(d, size);
    dispatch->d.memory = tg_buffer_span(result);
    if (tg_plan_create(device, problem, &plan, &error) || tg_plan_run(plan, dispatch, &error) ||
        tg_buffer_read(result, 0, d, size, &error)) {
        fail_msg("%s", error.message);
    }
    tg_plan_destroy(plan);
}

static void a_product_with_a_whole_epilogue(void **state)
{
    (void)state;
    const float a[2][4] = {{1, 2, 3, 99}, {4, 5, 6, 99}}; /* Two batches of one row. */
    const float b[2][3] = {{1, 0, 1}, {0, -1, -1}};       /* Columns. */
    const float c[2][2] = {{1, 2}, {3, 4}};
    const float bias[2] = {100, 5};
    float d[2][3] = {{7, 7, 7}, {7, 7, 7}};

    tg_problem *problem = FENCED(tg_problem, TG_PROBLEM_INIT);
    problem->a_type = problem->b_type = problem->c_type = problem->bias_type = TG_TYPE_F32;
    problem->b_layout = TG_COLUMN_MAJOR;
    problem->activation = TG_ACTIVATION_RELU;
    problem->max_m = 1;
    problem->n = problem->max_batch_count = 2;
    problem->k = 3;
    problem->kernel = "portable";

    tg_dispatch *dispatch = FENCED(tg_dispatch, TG_DISPATCH_INIT);
    dispatch->m = 1;
    dispatch->batch_count = 2;
    dispatch->alpha = 2;
    dispatch->beta = 3;
    dispatch->a = (tg_matrix){SPAN_OF(a), 0, 4};
    dispatch->b.memory = SPAN_OF(b);
    dispatch->c = (tg_matrix){SPAN_OF(c), 0, 2};
    dispatch->bias = SPAN_OF(bias);
    dispatch->d.batch_stride = 3;
    run(problem, dispatch, d, sizeof d);
    const float expected[2][3] = {{111, 1, 7}, {129, 0, 7}};
    assert_memory_equal(d, expected, sizeof d);
}

enum { WEIGHTS_K = 40, WEIGHTS_N = 3, GROUP = 32 };

/* What 1.0/weights-TYPE.bin was packed from. */
static int weight(tg_type type, int k, int n)
{
    const int range = 1 << tg_type_bits(type);
    const bool is_signed = type == TG_TYPE_S4 || type == TG_TYPE_S8;
    return (((k * 37) + (n * 11) + (k / 16)) % range) - (is_signed ? range / 2 : 0);
}

static void multiply_by_stored_weights(tg_type type)
{
    char name[32];
    snprintf(name, sizeof name, "1.0/weights-%s.bin", tg_type_name(type));
    const stored_file packed = stored(name);
    assert_int_equal(tg_weights_size(type, WEIGHTS_K, WEIGHTS_N), packed.size);

    const float scales[WEIGHTS_N][2] = {{1, 2}, {0.5F, 4}, {8, 0.25F}};
    const uint8_t zeros[WEIGHTS_N][2] = {{0, 1}, {2, 3}, {4, 5}};
    uint16_t a[WEIGHTS_K];
    uint8_t values[WEIGHTS_K][WEIGHTS_N];
    float expected[WEIGHTS_N] = {0};
    for (int k = 0; k < WEIGHTS_K; k++) {
        const float factor = (float)k + 1;
        assert_int_equal(tg_convert(TG_TYPE_F32, &factor, TG_TYPE_F16, &a[k], 1, NULL), TG_OK);
        for (int n = 0; n < WEIGHTS_N; n++) {
            const int group = k / GROUP;
            values[k][n] = (uint8_t)weight(type, k, n);
            expected[n] +=
                factor * (float)(weight(type, k, n) - zeros[n][group]) * scales[n][group];
        }
    }
    char again[sizeof packed.bytes];
    assert_int_equal(tg_weights_pack(type, WEIGHTS_K, WEIGHTS_N, TG_ROW_MAJOR, values, again, NULL),
                     TG_OK);
    assert_memory_equal(again, packed.bytes, packed.size);

    tg_problem *problem = FENCED(tg_problem, TG_PROBLEM_INIT);
    problem->min_m = problem->max_m = 1;
    problem->n = WEIGHTS_N;
    problem->k = WEIGHTS_K;
    problem->b_type = type;
    problem->b_layout = TG_COLUMN_MAJOR;
    problem->input_alignment = TG_FAST_ALIGNMENT;
    problem->b_scaling =
        (tg_scaling){TG_TYPE_F32, weight(type, 0, 0) < 0 ? TG_TYPE_S8 : TG_TYPE_U8, 1, GROUP};
    tg_dispatch *dispatch = FENCED(tg_dispatch, TG_DISPATCH_INIT);
    dispatch->m = 1;
    dispatch->a.memory = SPAN_OF(a);
    dispatch->b.memory = tg_buffer_span(buffer_of(packed.bytes, packed.size));
    dispatch->b_scales = SPAN_OF(scales);
    dispatch->b_zeros = SPAN_OF(zeros);
    float d[WEIGHTS_N] = {0};
    run(problem, dispatch, d, sizeof d);
    assert_memory_equal(d, expected, sizeof d);
}

static void stored_weights_mean_the_same(void **state)
{
    (void)state;
    multiply_by_stored_weights(TG_TYPE_U4);
    multiply_by_stored_weights(TG_TYPE_S4);
    multiply_by_stored_weights(TG_TYPE_U8);
    multiply_by_stored_weights(TG_TYPE_S8);
}

static void an_error_names_its_field(void **state)
{
    (void)state;
    tg_error *error = FENCED(tg_error, TG_ERROR_INIT);
    tg_problem *problem = FENCED(tg_problem, TG_PROBLEM_INIT);
    problem->k = (int64_t)TG_MAX_SIZE + 1;
    tg_plan *plan = NULL;
    assert_int_equal(tg_plan_create(device, problem, &plan, error), TG_INVALID_ARGUMENT);
    assert_int_equal(error->status, TG_INVALID_ARGUMENT);
    assert_string_equal(error->field, "k");
    assert_int_equal(error->value, problem->k);
    assert_int_equal(error->limit, TG_MAX_SIZE);
    assert_fence_stands(error);
}

static void a_transfer_is_bound_and_spelled(void **state)
{
    (void)state;
    tg_transfer *transfer = FENCED(tg_transfer, TG_TRANSFER_INIT);
    transfer->sizes = (tg_list){2, {TG_OPEN, 512}};
    transfer->strides = (tg_list){2, {520, 1}};
    transfer->tile = (tg_list){2, {8, 64}};
    transfer->swizzle = TG_SWIZZLE_128;
    tg_transfer_values *values = FENCED(tg_transfer_values, TG_TRANSFER_VALUES_INIT);
    values->sizes[0] = 100;

    tg_folded_transfer *folded = NULL;
    tg_lowering *lowering = FENCED(tg_lowering, TG_LOWERING_INIT);
    assert_int_equal(tg_transfer_fold(transfer, TG_TARGET_SM_90A, &folded, NULL), TG_OK);
    assert_int_equal(tg_transfer_bind(folded, values, lowering, NULL), TG_OK);
    tg_folded_transfer_destroy(folded);
    assert_int_equal(lowering->moved_bytes, 1024);
    assert_int_equal(lowering->tensor_map.global_dim[1], 100);
    assert_int_equal(lowering->tensor_map.global_strides[0], 1040);
    assert_int_equal(lowering->tensor_map.swizzle, TG_SWIZZLE_128);
    assert_fence_stands(lowering);

    tg_ptx_form *form = FENCED(tg_ptx_form, TG_PTX_FORM_INIT);
    assert_int_equal(tg_transfer_ptx(transfer, TG_TARGET_SM_90A, form, NULL), TG_OK);
    assert_contains(form->opcode, "cp.async.bulk.tensor.2d");
    assert_fence_stands(form);
}

/* Each is refused for what it holds, and so not for its size. */
static void contexts_are_read(void **state)
{
    (void)state;
    tg_error error = TG_ERROR_INIT;
    tg_device *imported = NULL;
    assert_int_equal(
        tg_vulkan_import(FENCED(tg_vulkan_context, TG_VULKAN_CONTEXT_INIT), &imported, &error),
        TG_INVALID_ARGUMENT);
    assert_contains(error.field, "get_instance_proc_addr");

    assert_int_not_equal(
        tg_cuda_import(FENCED(tg_cuda_context, TG_CUDA_CONTEXT_INIT), &imported, &error), TG_OK);
    assert_string_not_equal(error.field, "struct_size");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_product_with_a_whole_epilogue),
        cmocka_unit_test(stored_weights_mean_the_same),
        cmocka_unit_test(an_error_names_its_field),
        cmocka_unit_test(a_transfer_is_bound_and_spelled),
        cmocka_unit_test(contexts_are_read),
    };
    tg_error error = TG_ERROR_INIT;
    if (tg_device_open("auto", &device, &error) != TG_OK) {
        printf("skipped: %s\n", error.message);
        return EXIT_SKIPPED;
    }
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tg_device_destroy(device);
    return failures;
}
