/* tilegemm check: the conformance cases, on an opened device. */
#include "cli/commands.h"
#include "cli/options.h"
#include "conformance/cases.h"
#include "conformance/transfer_cases.h"
#include "inspect/tuning_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What --kernel and the reports call the transfer cases. */
static const char transfer_name[] = "transfer";

typedef struct check_request {
    const char *device, *tuning_path;
    case_request cases;
    int64_t seed;
    int64_t only_case; /* Negative: all. */
    bool json, list;
} check_request;

typedef struct check_tally {
    int cases, products, transfers, failures;
    json_t *results;
    bool device_lost;
} check_tally;

/* Quotes the value for a shell. */
static void describe_option(const char *name, const char *value, char text[DESCRIPTION_SIZE])
{
    if (value == NULL) {
        return;
    }
    describe_more(text, " --%s '", name);
    for (; *value != '\0'; value++) {
        describe_more(text, *value == '\'' ? "'\\%c'" : "%c", *value);
    }
    describe_more(text, "'");
}

static void describe_rerun(const check_request *request, int number, char text[DESCRIPTION_SIZE])
{
    snprintf(text, DESCRIPTION_SIZE, "tilegemm check");
    describe_option("device", request->device, text);
    describe_option("kernel", request->cases.kernel, text);
    describe_option("tuning", request->tuning_path, text);
    for (case_feature feature = 0; feature < FEATURE_COUNT; feature++) {
        if (request->cases.features >> feature & 1) {
            describe_more(text, " --feature %s", feature_name(feature));
        }
    }
    describe_more(text, "%s --seed %" PRId64 " --case %d", request->cases.full ? " --full" : "",
                  request->seed, number);
}

/* How a case went. It stops at its first failure. */
typedef struct case_outcome {
    int number;
    const char *kernel;
    char description[DESCRIPTION_SIZE];
    int trials;
    bool passed;
    char last_trial[DESCRIPTION_SIZE];
    trial_finding finding;
    uint64_t digest; /* Of the baselines of batch invariance; 0 if there are none. */
} case_outcome;

/* Says what failed, and returns that as JSON. */
static json_t *report_failure(const check_request *request, const case_outcome *outcome)
{
    char rerun[DESCRIPTION_SIZE];
    describe_rerun(request, outcome->number, rerun);
    cli_say("case %d FAILED: %s\n  product: %s\n  rerun:   %s", outcome->number,
            outcome->finding.text, outcome->last_trial, rerun);
    return json_pack("{s:s, s:s, s:s}", "finding", outcome->finding.text, "product",
                     outcome->last_trial, "rerun", rerun);
}

static void record(const check_request *request, const case_outcome *outcome, check_tally *tally)
{
    tally->cases++;
    tally->failures += !outcome->passed;
    tally->device_lost = !outcome->passed && outcome->finding.status == TG_DEVICE_LOST;
    json_t *result = json_pack(
        "{s:i, s:s, s:s, s:i, s:b, s:o*, s:o*}", "case", outcome->number, "kernel", outcome->kernel,
        "description", outcome->description, "products", outcome->trials, "passed", outcome->passed,
        "digest", outcome->digest ? json_sprintf("%016" PRIx64, outcome->digest) : NULL, "failure",
        outcome->passed ? NULL : report_failure(request, outcome));
    if (json_array_append_new(tally->results, result) != 0) {
        json_decref(tally->results);
        tally->results = NULL;
    }
}

static void run_products(const check_request *request, device_harness *harness,
                         const conformance_case *which, case_outcome *outcome)
{
    outcome->kernel = which->split ? which->kernel.name : "planner";
    while (outcome->passed && outcome->trials < which->trial_count) {
        const product_trial trial = case_trial(which, (uint64_t)request->seed, outcome->trials++);
        trial_describe(&trial, outcome->last_trial);
        outcome->passed = trial_run(harness, &trial, &outcome->finding);
        outcome->digest = digest_more(outcome->digest, outcome->finding.digest);
    }
}

static void run_transfers(const check_request *request, tg_device *device, int form,
                          case_outcome *outcome)
{
    outcome->kernel = transfer_name;
    while (outcome->passed && outcome->trials < TRANSFER_TRIALS) {
        outcome->passed =
            transfer_trial_run(device, form, (uint64_t)request->seed, outcome->trials++,
                               outcome->last_trial, &outcome->finding);
    }
}

/* The transfer cases are numbered on from the list's. */
static void run_case(const check_request *request, device_harness *harness, const case_list *list,
                     int index, int case_count, check_tally *tally)
{
    case_outcome outcome = {.number = index + 1, .passed = true};
    const int form = index - list->count;
    if (form < 0) {
        case_describe(&list->cases[index], outcome.description);
    } else {
        transfer_form_describe(form, outcome.description);
    }
    cli_say("[%d/%d] %s", outcome.number, case_count, outcome.description);
    if (form < 0) {
        run_products(request, harness, &list->cases[index], &outcome);
        tally->products += outcome.trials;
    } else {
        run_transfers(request, harness->device, form, &outcome);
        tally->transfers += outcome.trials;
    }
    record(request, &outcome, tally);
}

static cli_exit describe_device(const tg_profile *profile, json_t **device)
{
    tg_error error = TG_ERROR_INIT;
    char *text = NULL;
    CLI_TRY(cli_check(tg_profile_to_json(profile, &text, &error), &error));
    return cli_adopt_json(text, device);
}

static cli_exit print_report(const check_request *request, const tg_profile *profile,
                             const check_tally *tally)
{
    if (!request->json) {
        printf("%s: %d of %d cases passed, in %d products", tg_profile_name(profile),
               tally->cases - tally->failures, tally->cases, tally->products);
        if (tally->transfers > 0) {
            printf(" and %d transfers", tally->transfers);
        }
        printf(" with seed %" PRId64 ".\n", request->seed);
        return CLI_SUCCESS;
    }
    json_t *device = NULL;
    CLI_TRY(describe_device(profile, &device));
    return cli_print_json(json_pack("{s:o, s:I, s:b, s:i, s:i, s:i, s:i, s:O}", "device", device,
                                    "seed", (json_int_t)request->seed, "passed",
                                    tally->failures == 0, "cases", tally->cases, "products",
                                    tally->products, "transfers", tally->transfers, "failures",
                                    tally->failures, "results", tally->results));
}

static cli_exit run_cases(const check_request *request, tg_device *device, const case_list *list,
                          int transfer_forms)
{
    const int count = list->count + transfer_forms;
    if (request->only_case == 0 || request->only_case > count) {
        return CLI_REFUSE("--case is %" PRId64 ", but the cases are numbered from 1 to %d",
                          request->only_case, count);
    }
    const tg_profile *profile = tg_device_profile(device);
    int kernel_count = transfer_forms > 0;
    for (int i = 0; i < list->count; i++) {
        kernel_count += case_brings_a_kernel(list, i);
    }
    cli_say("%s has %d kernels to check, in %d cases", tg_profile_name(profile), kernel_count,
            count);
    opened_harness harness = opened_harness_create(device);
    check_tally tally = {.results = json_array()};
    for (int i = 0; i < count && !tally.device_lost; i++) {
        if (request->only_case < 0 || request->only_case == i + 1) {
            run_case(request, &harness.base, list, i, count, &tally);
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

static cli_exit list_kernels(const case_list *list, bool has_transfers)
{
    for (int i = 0; i < list->count; i++) {
        if (case_brings_a_kernel(list, i)) {
            puts(list->cases[i].kernel.name);
        }
    }
    if (has_transfers) {
        puts(transfer_name);
    }
    return CLI_SUCCESS;
}

static cli_exit check_device(const check_request *request, tg_device *device)
{
    enum { HOPPER = 90 };
    const tg_profile *profile = tg_device_profile(device);
    json_t *description = NULL;
    CLI_TRY(describe_device(profile, &description));
    const json_t *cuda = json_object_get(description, "cuda");
    const bool is_hopper = json_integer_value(json_object_get(cuda, "architecture")) == HOPPER;
    json_decref(description);

    const bool has_products =
        request->cases.kernel == NULL || strcmp(request->cases.kernel, transfer_name) != 0;
    const bool has_transfers =
        is_hopper &&
        (!has_products || (request->cases.kernel == NULL && request->cases.features == 0));
    if (!has_products && !has_transfers) {
        return CLI_REFUSE("the transfer cases need a CUDA device of sm_90, which %s is not",
                          tg_profile_name(profile));
    }
    case_list list = {0};
    cli_exit status =
        has_products ? case_list_select(profile, &request->cases, &list) : CLI_SUCCESS;
    if (status == CLI_SUCCESS) {
        status = request->list
                     ? list_kernels(&list, has_transfers)
                     : run_cases(request, device, &list, has_transfers ? TRANSFER_FORMS : 0);
    }
    free(list.cases);
    return status;
}

cli_exit check_command(int argc, char **argv)
{
    check_request request = {.device = "auto", .seed = DEFAULT_SEED, .only_case = -1};
    const cli_option options[] = {
        CLI_DEVICE_OPTION(&request.device),
        {"kernel", "FAMILY[:KEY=VALUE,...]", "check only the kernels that match", cli_parse_text,
         &request.cases.kernel, 0},
        {"feature", "NAME", "check only plain, weights, scaled, groups, invariance or tuned",
         cli_parse_feature, &request.cases.features, CLI_REPEATABLE},
        {"tuning", "FILE", "also check the kernels that this tuning names for the device",
         cli_parse_text, &request.tuning_path, 0},
        {"seed", "N", "draw other sizes, strides and data (the default is 1)", cli_parse_size,
         &request.seed, 0},
        {"full", NULL, "pair every option with every kernel; several times slower", cli_parse_flag,
         &request.cases.full, 0},
        {"case", "N", "run only this case", cli_parse_size, &request.only_case, 0},
        {"list", NULL, "only print the kernels, one a line, as --kernel takes them", cli_parse_flag,
         &request.list, 0},
        CLI_JSON_OPTION(&request.json),
        {0}};
    const cli_syntax syntax = {
        "check [OPTIONS]",
        "Runs every kernel of a device on many sizes, strides and epilogues, and compares\n"
        "each result with an f64 reference. On Hopper it also tries every form of TMA transfer.\n"
        "Exits with 1 if any result is wrong.",
        options, 0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));
    if (request.list && request.json) {
        return CLI_REFUSE("--list prints plain lines; give it or --json, not both");
    }

    tg_error error = TG_ERROR_INIT;
    tg_device *device = NULL;
    CLI_TRY(cli_check(tg_device_open(request.device, &device, &error), &error));
    tg_tuning *tuning = NULL;
    cli_exit status = tuning_file_load(request.tuning_path, tg_device_profile(device), &tuning);
    request.cases.tuning = tuning;
    if (status == CLI_SUCCESS) {
        status = check_device(&request, device);
    }
    tg_tuning_destroy(tuning);
    tg_device_destroy(device);
    return status;
}
