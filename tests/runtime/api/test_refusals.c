/* A call that is refused names its cause and records nothing; its nearest legal neighbour works. */
#include "backends/vulkan/product.h"
#include "backends/vulkan/spy.h"

enum { M = 24, N = 40, K = 64, D_BYTES = M * N * 4 };

static vulkan_app app;
static tg_problem problem;
static tg_plan *plan; /* Uses every operand, and records two passes. */
static host_product product;

static void assert_refused_by(const tg_plan *refuser, const void *dispatch, tg_status status,
                              const char *field)
{
    tg_error error = TG_ERROR_INIT;
    const long commands = spy.commands;
    assert_int_equal(app_run(&app, refuser, dispatch, &error), status);
    assert_int_equal(spy.commands, commands);
    assert_int_equal(error.status, status);
    assert_string_equal(error.field, field);
    assert_contains(error.message, status == TG_UNSUPPORTED ? "this version" : field);
    assert_int_equal(tg_plan_check(refuser, dispatch, NULL, NULL), status);
}

static void assert_refused(const tg_dispatch *dispatch, const char *field)
{
    assert_refused_by(plan, dispatch, TG_INVALID_ARGUMENT, field);
}

/* The product's dispatch, with one member changed, is refused for `field`. */
#define assert_change_refused(member, value, field)                                                \
    do {                                                                                           \
        tg_dispatch changed = product.dispatch;                                                    \
        changed.member = (value);                                                                  \
        assert_refused(&changed, field);                                                           \
    } while (0)

static void assert_records(const void *dispatch)
{
    tg_error error = TG_ERROR_INIT;
    const long commands = spy.commands;
    assert_tg_ok(app_run(&app, plan, dispatch, &error), error);
    assert_true(spy.commands > commands);
    assert_string_equal(error.message, "");
}

static void the_unchanged_dispatch_works(void **state)
{
    (void)state;
    assert_records(&product.dispatch);
    product_verify(&product);
}

static void short_null_and_misaligned_memory_is_refused(void **state)
{
    (void)state;
    static const char *const fields[TG_OPERAND_COUNT][2] = {
        {"a.memory.size", "a.memory.address"}, {"b.memory.size", "b.memory.address"},
        {"c.memory.size", "c.memory.address"}, {"d.memory.size", "d.memory.address"},
        {"bias.size", "bias.address"},         {"workspace.size", "workspace.address"}};
    for (tg_operand role = 0; role < TG_OPERAND_COUNT; role++) {
        tg_dispatch dispatch = product.dispatch;
        tg_span *span = dispatch_span(&dispatch, role);
        if (span->size == 0) {
            continue;
        }
        const tg_span whole = role == TG_OPERAND_WORKSPACE
                                  ? (tg_span){span->address, tg_plan_workspace_size(plan, M, 1)}
                                  : *span;
        const tg_span short_spans[] = {{whole.address, whole.size - 1}, {0, 0}};
        const uint64_t addresses[] = {0, whole.address + 1, UINT64_MAX - 15};
        for (size_t i = 0; i < sizeof short_spans / sizeof short_spans[0]; i++) {
            *span = short_spans[i];
            assert_refused(&dispatch, fields[role][0]);
        }
        for (size_t i = 0; i < sizeof addresses / sizeof addresses[0]; i++) {
            *span = (tg_span){addresses[i], whole.size};
            assert_refused(&dispatch, fields[role][1]);
        }
    }
    assert_change_refused(workspace.address, product.dispatch.workspace.address + 8,
                          "workspace.address");
}

static void sizes_and_strides_out_of_range_are_refused(void **state)
{
    (void)state;
    assert_change_refused(m, M + 1, "m");
    assert_change_refused(m, -1, "m");
    assert_change_refused(batch_count, 3, "batch_count");
    assert_change_refused(batch_count, -1, "batch_count");
    assert_change_refused(reserved, 1, "reserved");
    assert_change_refused(a.leading_dimension, -8, "a.leading_dimension");
    assert_change_refused(d.leading_dimension, N - 1, "d.leading_dimension");
    assert_change_refused(d.leading_dimension, -N, "d.leading_dimension");
    assert_change_refused(b.leading_dimension, INT64_C(1) << 32, "b.leading_dimension");
    assert_change_refused(c.leading_dimension, N + 1, "c.memory.size");
    assert_change_refused(a.batch_stride, -8, "a.batch_stride");

    /* In bytes, this stride wraps to zero. */
    tg_dispatch dispatch = product.dispatch;
    dispatch.batch_count = 2;
    dispatch.c.batch_stride = INT64_C(1) << 62;
    assert_refused(&dispatch, "c.memory.size");
}

static void a_broken_alignment_promise_is_refused(void **state)
{
    (void)state;
    assert_change_refused(a.memory.address, product.dispatch.a.memory.address - 8,
                          "a.memory.address");
    tg_dispatch dispatch = product.dispatch;
    dispatch.m = M / 4;
    dispatch.a.leading_dimension = K + 4;
    assert_refused(&dispatch, "a.leading_dimension");

    dispatch.a.leading_dimension = K + 8;
    dispatch.batch_count = 2;
    dispatch.d.batch_stride = dispatch.m * N;
    dispatch.a.batch_stride = 4;
    assert_refused(&dispatch, "a.batch_stride");
    dispatch.a.batch_stride = 8;
    assert_records(&dispatch);
}

static void overlap_is_refused(void **state)
{
    (void)state;
    for (tg_operand written = 0; written < TG_OPERAND_COUNT; written++) {
        for (tg_operand other = 0; other < TG_OPERAND_COUNT && !operand_is_input(written);
             other++) {
            if (product.memory[written].bytes == NULL || product.memory[other].bytes == NULL ||
                other == written || other == TG_OPERAND_WORKSPACE) {
                continue;
            }
            tg_dispatch dispatch = product.dispatch;
            dispatch_span(&dispatch, other)->address =
                dispatch_span(&dispatch, written)->address + D_BYTES - 16;
            assert_refused(&dispatch, written == TG_OPERAND_D ? "d" : "workspace");
        }
    }
    tg_dispatch dispatch = product.dispatch;
    dispatch.m = M / 2;
    dispatch.c = (tg_matrix){dispatch.d.memory, .leading_dimension = N + 1};
    assert_refused(&dispatch, "d");

    dispatch.c = product.dispatch.c;
    dispatch.batch_count = 2;
    assert_refused(&dispatch, "d.batch_stride");
    dispatch.d.batch_stride = dispatch.m * N - 1;
    assert_refused(&dispatch, "d.batch_stride");
    dispatch.d.batch_stride++;
    assert_records(&dispatch);
}

static void column_slices_of_one_matrix_do_not_overlap(void **state)
{
    (void)state;
    host_product sliced = product;
    guarded_memory both = guarded_create(&app, 2L * D_BYTES);
    const size_t row_bytes = N * sizeof(float);
    for (size_t row = 0; row < M; row++) {
        memcpy(both.bytes + 2 * row * row_bytes,
               product.memory[TG_OPERAND_C].bytes + row * row_bytes, row_bytes);
    }
    sliced.dispatch.c = (tg_matrix){both.span, 2L * N, 0};
    sliced.dispatch.d =
        (tg_matrix){{both.span.address + row_bytes, both.span.size - row_bytes}, 2L * N, 0};
    assert_records(&sliced.dispatch);
    for (size_t row = 0; row < M; row++) {
        memcpy(product.memory[TG_OPERAND_D].bytes + row * row_bytes,
               both.bytes + (2 * row + 1) * row_bytes, row_bytes);
    }
    product_verify(&product);

    sliced.dispatch.d.memory.address -= sizeof(float);
    assert_refused(&sliced.dispatch, "d");
    guarded_destroy(&app, &both);
}

static void struct_sizes_are_honoured(void **state)
{
    (void)state;
    assert_change_refused(struct_size, 0, "struct_size");
    assert_change_refused(struct_size, offsetof(tg_dispatch, a_zeros) - 8, "struct_size");
    assert_refused(NULL, "dispatch");
    assert_refused_by(NULL, &product.dispatch, TG_INVALID_ARGUMENT, "plan");

    struct {
        tg_dispatch known;
        uint64_t unknown;
    } newer = {product.dispatch, 0};
    newer.known.struct_size = sizeof newer;
    assert_records(&newer);
    newer.unknown = 1;
    assert_refused_by(plan, &newer, TG_UNSUPPORTED, "struct_size");
}

static void scalars_that_the_plan_cannot_apply_are_refused(void **state)
{
    (void)state;
    tg_problem exact = plain_problem(NULL, TG_TYPE_S8, M, N, K);
    exact.input_alignment = 0;
    exact.d_type = TG_TYPE_S32;
    for (int has_c = 0; has_c < 2; has_c++) {
        exact.c_type = has_c ? TG_TYPE_S32 : TG_TYPE_NONE;
        tg_error error = TG_ERROR_INIT;
        tg_plan *integers = NULL;
        assert_tg_ok(tg_plan_create(app.device, &exact, &integers, &error), error);
        tg_dispatch dispatch = product.dispatch;
        dispatch.beta = has_c ? 2.0F : 1.0F;
        assert_refused_by(integers, &dispatch, TG_INVALID_ARGUMENT, "beta");
        dispatch.beta = 0;
        dispatch.alpha = 2;
        assert_refused_by(integers, &dispatch, TG_INVALID_ARGUMENT, "alpha");
        tg_plan_destroy(integers);
    }
}

static void an_imported_device_has_no_queue_and_no_buffers(void **state)
{
    (void)state;
    const long calls = spy.calls;
    tg_buffer *buffer = NULL;
    double seconds = 0;
    const tg_dispatch *dispatch = &product.dispatch;
    assert_int_equal(tg_buffer_create(app.device, 16, NULL, &buffer, NULL), TG_UNSUPPORTED);
    assert_int_equal(tg_plan_run(plan, dispatch, NULL), TG_UNSUPPORTED);
    assert_int_equal(tg_plan_time(plan, &dispatch, 1, 1, &seconds, NULL), TG_UNSUPPORTED);
    assert_int_equal(tg_vulkan_record(plan, VK_NULL_HANDLE, dispatch, NULL), TG_INVALID_ARGUMENT);
    assert_int_equal(spy.calls, calls);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        validated_test(the_unchanged_dispatch_works),
        validated_test(short_null_and_misaligned_memory_is_refused),
        validated_test(sizes_and_strides_out_of_range_are_refused),
        validated_test(a_broken_alignment_promise_is_refused),
        validated_test(overlap_is_refused),
        validated_test(column_slices_of_one_matrix_do_not_overlap),
        validated_test(struct_sizes_are_honoured),
        validated_test(scalars_that_the_plan_cannot_apply_are_refused),
        validated_test(an_imported_device_has_no_queue_and_no_buffers),
    };
    spy_start(&app);
    app_open_extended(&app);
    problem = plain_problem("portable:split-k=2", TG_TYPE_F16, M, N, K);
    problem.min_m = 1;
    problem.max_batch_count = 2;
    problem.c_type = problem.bias_type = TG_TYPE_F32;
    tg_error error = TG_ERROR_INIT;
    app_require(tg_plan_create(app.device, &problem, &plan, &error) == TG_OK, error.message);
    product = product_create(&app, &problem, plan, 0);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    product_destroy(&product);
    tg_plan_destroy(plan);
    return app_stop(&app, failures);
}
