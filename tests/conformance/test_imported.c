/* The conformance cases on an imported device, between guard pages and under validation. */
#include "cli/options.h"
#include "conformance/cases.h"
#include "conformance/guarded.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct suite_request {
    const char *kernel;
    int64_t seed, only_case, shard, shard_count;
    bool full;
} suite_request;

static bool case_passes(device_harness *harness, const conformance_case *which, uint64_t seed)
{
    char description[DESCRIPTION_SIZE];
    case_describe(which, description);
    fprintf(stderr, "case %d: %s\n", which->number, description);
    for (int i = 0; i < which->trial_count; i++) {
        const product_trial trial = case_trial(which, seed, i);
        if (!trial_passes(harness, &trial)) {
            return false;
        }
    }
    return true;
}

static int count_failures(const vulkan_app *app, const suite_request *request,
                          const case_list *list)
{
    guarded_harness harness = guarded_harness_create(app);
    int cases = 0;
    int failures = 0;
    for (int i = 0; i < list->count; i++) {
        const conformance_case *which = &list->cases[i];
        if (request->only_case ? which->number == request->only_case
                               : i % request->shard_count == request->shard - 1) {
            cases++;
            failures += !case_passes(&harness.base, which, (uint64_t)request->seed);
        }
    }
    guarded_harness_destroy(&harness);
    printf("%d of %d cases failed; --case N runs one\n", failures, cases);
    return cases > 0 ? failures : 1;
}

int main(int argc, char **argv)
{
    suite_request request = {.seed = DEFAULT_SEED, .shard = 1, .shard_count = 1};
    const cli_option options[] = {
        {"shard", "I", "run the Ith share of the cases, from 1", cli_parse_size, &request.shard, 0},
        {"of", "N", "how many shares there are", cli_parse_size, &request.shard_count, 0},
        {"kernel", "KERNEL", "as for check", cli_parse_text, &request.kernel, 0},
        {"seed", "N", "as for check", cli_parse_size, &request.seed, 0},
        {"full", NULL, "as for check", cli_parse_flag, &request.full, 0},
        {"case", "N", "as for check", cli_parse_size, &request.only_case, 0},
        {0}};
    const cli_syntax syntax = {"test_imported [OPTIONS]",
                               "Runs the cases of 'tilegemm check' on an imported device.", options,
                               0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));
    if (request.shard < 1 || request.shard > request.shard_count) {
        return CLI_REFUSE("--shard must be from 1 to the value of --of");
    }

    vulkan_app app;
    app_start(&app);
    app_open_extended(&app);
    case_list list;
    const bool listed = case_list_create(tg_device_profile(app.device), request.kernel,
                                         request.full, &list) == CLI_SUCCESS;
    const int failures = listed ? count_failures(&app, &request, &list) : 1;
    free(list.cases);
    return app_stop(&app, failures);
}
