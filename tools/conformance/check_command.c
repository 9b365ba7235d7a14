/* tilegemm check: the conformance cases, on an opened device. */
#include "cli/commands.h"
#include "cli/options.h"
#include "conformance/cases.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct check_request {
    const char *device, *kernel;
    int64_t seed;
    int64_t only_case; /* Negative: all. */
    bool full, json;
} check_request;

typedef struct check_tally {
    int cases, trials, failures;
    json_t *results;
    bool device_lost;
} check_tally;

/* The library has accepted the device and the kernel, so neither holds anything that a shell would
 * read as more than text inside single quotes. */
static void describe_rerun(const check_request *request, int number, char text[DESCRIPTION_SIZE])
{
    const char *kernel = request->kernel;
    snprintf(text, DESCRIPTION_SIZE,
             "tilegemm check --device '%s'%s%s%s%s --seed %" PRId64 " --case %d", request->device,
             kernel ? " --kernel '" : "", kernel ? kernel : "", kernel ? "'" : "",
             request->full ? " --full" : "", request->seed, number);
}

/* Says what failed, and returns that as JSON. */
static json_t *report_failure(const check_request *request, int number, const product_trial *trial,
                              const trial_finding *finding)
{
    char product[DESCRIPTION_SIZE];
    char rerun[DESCRIPTION_SIZE];
    trial_describe(trial, product);
    describe_rerun(request, number, rerun);
    cli_say("case %d FAILED: %s\n  product: %s\n  rerun:   %s", number, finding->text, product,
            rerun);
    return json_pack("{s:s, s:s, s:s}", "finding", finding->text, "product", product, "rerun",
                     rerun);
}

/* A case stops at its first failure. */
static void run_case(const check_request *request, device_harness *harness,
                     const conformance_case *which, int case_count, check_tally *tally)
{
    char description[DESCRIPTION_SIZE];
    case_describe(which, description);
    cli_say("[%d/%d] %s", which->number, case_count, description);

    bool passed = true;
    json_t *failure = NULL;
    int trials = 0;
    while (passed && trials < which->trial_count) {
        const product_trial trial = case_trial(which, (uint64_t)request->seed, trials++);
        trial_finding finding;
        passed = trial_run(harness, &trial, &finding);
        if (!passed) {
            failure = report_failure(request, which->number, &trial, &finding);
            tally->device_lost = finding.status == TG_DEVICE_LOST;
        }
    }
    tally->cases++;
    tally->trials += trials;
    tally->failures += !passed;
    json_t *result =
        json_pack("{s:i, s:s, s:s, s:i, s:b, s:o*}", "case", which->number, "kernel",
                  which->planned_row_count ? "planner" : which->kernel.name, "description",
                  description, "products", trials, "passed", passed, "failure", failure);
    if (json_array_append_new(tally->results, result) != 0) {
        json_decref(tally->results);
        tally->results = NULL;
    }
}

static cli_exit print_report(const check_request *request, const tg_profile *profile,
                             const check_tally *tally)
{
    if (!request->json) {
        printf("%s: %d of %d cases passed, in %d products with seed %" PRId64 ".\n",
               tg_profile_name(profile), tally->cases - tally->failures, tally->cases,
               tally->trials, request->seed);
        return CLI_SUCCESS;
    }
    tg_error error = TG_ERROR_INIT;
    char *text = NULL;
    json_t *device = NULL;
    CLI_TRY(cli_check(tg_profile_to_json(profile, &text, &error), &error));
    CLI_TRY(cli_adopt_json(text, &device));
    return cli_print_json(json_pack("{s:o, s:I, s:b, s:i, s:i, s:i, s:O}", "device", device, "seed",
                                    (json_int_t)request->seed, "passed", tally->failures == 0,
                                    "cases", tally->cases, "products", tally->trials, "failures",
                                    tally->failures, "results", tally->results));
}

static cli_exit run_cases(const check_request *request, tg_device *device, const case_list *list)
{
    if (request->only_case == 0 || request->only_case > list->count) {
        return CLI_REFUSE("--case is %" PRId64 ", but the cases are numbered from 1 to %d",
                          request->only_case, list->count);
    }
    const tg_profile *profile = tg_device_profile(device);
    cli_say("%s has %d kernels to check, in %d cases", tg_profile_name(profile), list->kernel_count,
            list->count);
    opened_harness harness = opened_harness_create(device);
    check_tally tally = {.results = json_array()};
    for (int i = 0; i < list->count && !tally.device_lost; i++) {
        if (request->only_case < 0 || request->only_case == list->cases[i].number) {
            run_case(request, &harness.base, &list->cases[i], list->count, &tally);
        }
    }
    opened_harness_destroy(&harness);
    if (tally.device_lost) {
        cli_say("the device is lost, so no more cases were run");
    }
    const cli_exit status = print_report(request, profile, &tally);
    json_decref(tally.results);
    return tally.failures > 0 ? CLI_FAILED : status;
}

cli_exit check_command(int argc, char **argv)
{
    check_request request = {.device = "auto", .seed = DEFAULT_SEED, .only_case = -1};
    const cli_option options[] = {
        CLI_DEVICE_OPTION(&request.device),
        {"kernel", "FAMILY[:KEY=VALUE,...]", "check only the kernels that match", cli_parse_text,
         &request.kernel, 0},
        {"seed", "N", "draw other sizes, strides and data (the default is 1)", cli_parse_size,
         &request.seed, 0},
        {"full", NULL, "pair every option with every kernel; several times slower", cli_parse_flag,
         &request.full, 0},
        {"case", "N", "run only this case", cli_parse_size, &request.only_case, 0},
        CLI_JSON_OPTION(&request.json),
        {0}};
    const cli_syntax syntax = {
        "check [OPTIONS]",
        "Runs every kernel of a device on many sizes, strides and epilogues, and compares\n"
        "each result with an f64 reference. Exits with 1 if any is wrong.",
        options, 0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));

    tg_error error = TG_ERROR_INIT;
    tg_device *device = NULL;
    CLI_TRY(cli_check(tg_device_open(request.device, &device, &error), &error));
    case_list list;
    cli_exit status =
        case_list_create(tg_device_profile(device), request.kernel, request.full, &list);
    if (status == CLI_SUCCESS) {
        status = run_cases(&request, device, &list);
    }
    free(list.cases);
    tg_device_destroy(device);
    return status;
}
