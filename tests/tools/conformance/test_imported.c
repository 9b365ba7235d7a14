/* The conformance cases on an imported device, between guard pages and under validation. */
#include "backends/vulkan/guarded.h"
#include "support/shards.h"

static bool passes_self_check(const vulkan_app *app, const product_subcase *subcase)
{
    const tg_problem problem = subcase_problem(subcase);
    guarded_memory scratch = guarded_create(app, TG_SELF_CHECK_BYTES);
    const tg_vulkan_self_check lent = {sizeof lent, app->queue_info.queueFamilyIndex, app->queue,
                                       scratch.span, scratch.bytes};
    tg_error error = TG_ERROR_INIT;
    tg_plan *plan = NULL;
    const tg_status status = tg_vulkan_plan_create(app->device, &problem, &lent, &plan, &error);
    guarded_destroy(app, &scratch);
    return self_check_passed(status, plan, &error);
}

static bool run_case(void *context, const conformance_case *which, uint64_t seed)
{
    guarded_harness *harness = context;
    const product_subcase first = case_subcase(which, seed, 0);
    /* Otherwise the plan has kernels that no subcase runs, and lavapipe would have to compile them.
     */
    const bool runs_whole_plan = which->feature != FEATURE_INVARIANCE &&
                                 (first.problem.input_alignment != 0 || which->split == 0);
    return subcases_pass(&harness->base, which, seed) &&
           (!runs_whole_plan || passes_self_check(harness->app, &first));
}

int main(int argc, char **argv)
{
    shard_request request;
    CLI_TRY(shard_request_parse(argc, argv, &request));
    vulkan_app app;
    app_start(&app);
    app_open_extended(&app);
    guarded_harness harness = guarded_harness_create(&app);
    const int failures = shard_run(&request, tg_device_profile(app.device), run_case, &harness);
    guarded_harness_destroy(&harness);
    return app_stop(&app, failures);
}
