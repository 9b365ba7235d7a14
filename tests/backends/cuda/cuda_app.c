#include "backends/cuda/cuda_app.h"

#include <stdio.h>
#include <stdlib.h>

static void set_number(const char *variable, unsigned value)
{
    char text[16];
    snprintf(text, sizeof text, "%u", value);
    setenv(variable, text, 1);
}

void use_simulator_seed(unsigned seed)
{
    set_number("TILEGEMM_SIMULATOR_SEED", seed);
}

static tg_status status_of(CUresult result, tg_error *error)
{
    if (result == CUDA_SUCCESS) {
        return TG_OK;
    }
    snprintf(error->message, sizeof error->message, "CUresult %d: %s", result,
             tg_simulator_last_report().message);
    return TG_DEVICE_LOST;
}

static tg_status place(device_harness *harness, tg_operand role, const void *image, uint64_t size,
                       uint64_t *address, tg_error *error)
{
    cuda_app *app = (cuda_app *)harness;
    CUdeviceptr *memory = &app->images[role];
    CUresult result = *memory != 0 ? cuMemFree(*memory) : CUDA_SUCCESS;
    *memory = 0;
    result = result ? result : cuMemAlloc(memory, size);
    result = result ? result : cuMemcpyHtoDAsync(*memory, image, size, app->stream);
    *address = *memory;
    return status_of(result, error);
}

static tg_status run(device_harness *harness, const tg_plan *plan, const tg_dispatch *dispatch,
                     tg_error *error)
{
    cuda_app *app = (cuda_app *)harness;
    tg_dispatch named = *dispatch;
    if (named.beta == 0) {
        named.c.memory.size = 0;
    }
    for (tg_operand role = 0; role < TG_OPERAND_COUNT; role++) {
        const tg_span *span = dispatch_span(&named, role);
        tg_simulator_confine(app->images[role], span->address, span->size);
    }
    use_simulator_seed(app->seed++);
    const tg_status status = tg_cuda_launch(plan, app->stream, dispatch, error);
    return status != TG_OK ? status : status_of(cuStreamSynchronize(app->stream), error);
}

static tg_status fetch(device_harness *harness, tg_operand role, void *image, uint64_t size,
                       tg_error *error)
{
    const cuda_app *app = (cuda_app *)harness;
    const CUresult result = cuMemcpyDtoHAsync(image, app->images[role], size, app->stream);
    return status_of(result ? result : cuStreamSynchronize(app->stream), error);
}

void cuda_app_start(cuda_app *app, int multiprocessors)
{
    *app = (cuda_app){.harness = {NULL, place, run, fetch}};
    unsetenv("TILEGEMM_SIMULATOR_WAIVE");
    unsetenv("TILEGEMM_SIMULATOR_MULTIPROCESSORS");
    if (multiprocessors > 0) {
        set_number("TILEGEMM_SIMULATOR_MULTIPROCESSORS", (unsigned)multiprocessors);
    }
    assert_cuda_ok(cuInit(0));
    assert_cuda_ok(cuCtxCreate(&app->context, NULL, 0, 0));
    assert_cuda_ok(cuStreamCreate(&app->stream, CU_STREAM_NON_BLOCKING));

    tg_error error = TG_ERROR_INIT;
    tg_cuda_context context = TG_CUDA_CONTEXT_INIT;
    context.context = app->context;
    assert_tg_ok(tg_cuda_import(&context, &app->harness.device, &error), error);
}

void cuda_app_stop(cuda_app *app)
{
    tg_device_destroy(app->harness.device);
    assert_cuda_ok(cuCtxDestroy(app->context));
}

bool cuda_app_passes(cuda_app *app, const product_subcase *subcase)
{
    subcase_finding finding;
    if (subcase_run(&app->harness, subcase, &finding)) {
        return true;
    }
    char description[DESCRIPTION_SIZE];
    subcase_describe(subcase, description);
    fprintf(stderr, "FAILED: %s\n  product: %s\n", finding.text, description);
    return false;
}

product_subcase simple_subcase(const char *kernel, int64_t m, int64_t n, int64_t k)
{
    product_subcase subcase = {.problem = TG_PROBLEM_INIT, .dispatch = TG_DISPATCH_INIT};
    snprintf(subcase.kernel, sizeof subcase.kernel, "%s", kernel);
    tg_problem *problem = &subcase.problem;
    problem->a_type = problem->b_type = TG_TYPE_F16;
    problem->d_type = TG_TYPE_F32;
    problem->b_layout = TG_COLUMN_MAJOR;
    problem->min_m = problem->max_m = subcase.dispatch.m = m;
    problem->n = n;
    problem->k = k;
    problem->input_alignment = 16;
    problem->workspace_limit = TG_NO_WORKSPACE_LIMIT;
    return subcase;
}
