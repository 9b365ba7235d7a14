/* The conformance cases in an imported context, on the device that TILEGEMM_SIMULATOR_DEVICES
 * names. */
#include "backends/cuda/cuda_app.h"
#include "support/shards.h"

/* So few that the blocks of a persistent kernel take several tiles even of a small product. */
enum { MULTIPROCESSORS = 4 };

static bool passes_self_check(const cuda_app *app, const product_subcase *subcase)
{
    tg_problem problem = subcase->problem;
    problem.kernel = subcase->kernel[0] ? subcase->kernel : NULL;
    CUdeviceptr scratch = 0;
    assert_cuda_ok(cuMemAlloc(&scratch, TG_SELF_CHECK_BYTES));
    tg_error error = TG_ERROR_INIT;
    tg_plan *plan = NULL;
    const tg_status status =
        tg_cuda_plan_create(app->harness.device, &problem, app->stream,
                            (tg_span){scratch, TG_SELF_CHECK_BYTES}, &plan, &error);
    cuMemFree(scratch);
    return self_check_passed(status, plan, &error);
}

/* A fault spoils a context, so each case has its own. Seeds follow from the case, so that a case
 * that is run alone is scheduled as it was. */
static bool case_passes(void *context, const conformance_case *which, uint64_t seed)
{
    (void)context;
    cuda_app app;
    cuda_app_start(&app, MULTIPROCESSORS);
    app.seed = (unsigned)(seed * 1000003 + (uint64_t)which->number * 1000);
    bool passed = true;
    for (int i = 0; passed && i < which->subcase_count; i++) {
        const product_subcase subcase = case_subcase(which, seed, i);
        passed = cuda_app_passes(&app, &subcase) && (i > 0 || passes_self_check(&app, &subcase));
    }
    cuda_app_stop(&app);
    return passed;
}

int main(int argc, char **argv)
{
    shard_request request;
    CLI_TRY(shard_request_parse(argc, argv, &request));
    cuda_app app;
    cuda_app_start(&app, MULTIPROCESSORS);
    const int failures =
        shard_run(&request, tg_device_profile(app.harness.device), case_passes, NULL);
    cuda_app_stop(&app);
    return failures > 0;
}
