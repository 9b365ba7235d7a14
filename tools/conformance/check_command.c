/* tilegemm check: the conformance cases, on an opened device. */
#include "cli/commands.h"
#include "conformance/check_request.h"
#include "conformance/checklist.h"
#include "inspect/packed.h"
#include "inspect/profile.h"
#include "inspect/tuning_file.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct checker {
    opened_harness harness; /* First, so that its functions can find the rest. */
    tg_status (*run_unannounced)(device_harness *, const tg_plan *, const tg_dispatch *,
                                 tg_error *);
    const check_request *request;
    checklist list;
    int present_case;
    int cases, products, transfers, failures;
    json_t *results;
    bool device_lost;
} checker;

/* How a case went. It stops at its first failure. */
typedef struct case_outcome {
    int subcases;
    bool passed;
    char last_subcase[DESCRIPTION_SIZE];
    subcase_finding finding;
    uint64_t digest; /* Of the baselines of batch invariance; 0 if there are none. */
} case_outcome;

/* ---- Progress ------------------------------------------------------------------------------ */

static void print_line(const json_t *line)
{
    json_dumpf(line, stdout, JSON_COMPACT);
    putchar('\n');
    fflush(stdout);
}

static void announce(const checker *check, const char *kernel)
{
    if (check->request->progress) {
        json_t *line = json_pack("{s:i, s:s}", "case", check->present_case, "kernel", kernel);
        print_line(line);
        json_decref(line);
    }
}

/* Only now is the planner's choice known, and this may be the last that is heard of the process. */
static tg_status run_announced(device_harness *harness, const tg_plan *plan,
                               const tg_dispatch *dispatch, tg_error *error)
{
    const checker *check = (checker *)harness;
    const char *kernel = NULL;
    if (tg_plan_check(plan, dispatch, &kernel, NULL) == TG_OK && kernel != NULL) {
        announce(check, kernel);
    }
    return check->run_unannounced(harness, plan, dispatch, error);
}

/* ---- Running ------------------------------------------------------------------------------- */

/* Says what failed, and returns that as JSON. */
static json_t *report_failure(const checker *check, const case_outcome *outcome)
{
    char rerun[DESCRIPTION_SIZE] = "";
    describe_more(rerun, "%s --case %d", check->request->rerun, check->present_case);
    cli_say("case %d FAILED: %s\n  product: %s\n  rerun:   %s", check->present_case,
            outcome->finding.text, outcome->last_subcase, rerun);
    return json_pack("{s:s, s:s, s:s, s:o*}", "finding", outcome->finding.text, "status",
                     tg_status_name(outcome->finding.status), "product", outcome->last_subcase,
                     "rerun", json_string(rerun));
}

static json_t *entry_as_json(const checklist_entry *entry)
{
    return json_pack("{s:i, s:s, s:s, s:s*}", "case", entry->number, "kernel", entry->kernel,
                     "description", entry->description, "assumption",
                     assumption_name(entry->about));
}

static void record(checker *check, const checklist_entry *entry, const case_outcome *outcome)
{
    check->cases++;
    *(entry->product ? &check->products : &check->transfers) += outcome->subcases;
    check->failures += !outcome->passed;
    check->device_lost = !outcome->passed && outcome->finding.status == TG_DEVICE_LOST;
    json_t *result = entry_as_json(entry);
    const int failed = json_object_update_new(
        result, json_pack("{s:i, s:b, s:o*, s:o*}", "products", outcome->subcases, "passed",
                          outcome->passed, "digest",
                          outcome->digest ? json_sprintf("%016" PRIx64, outcome->digest) : NULL,
                          "failure", outcome->passed ? NULL : report_failure(check, outcome)));
    if (check->request->progress) {
        print_line(result);
    }
    if (json_array_append_new(check->results, result) != 0 || failed) {
        json_decref(check->results);
        check->results = NULL;
    }
}

static void run_case(checker *check, int number)
{
    const checklist_entry entry = checklist_at(&check->list, number);
    cli_say("[%d/%d] %s", number, checklist_count(&check->list), entry.description);
    check->present_case = number;
    case_outcome outcome = {.passed = true};
    while (outcome.passed && outcome.subcases < entry.subcase_count) {
        announce(check, entry.kernel);
        outcome.passed = checklist_run(&entry, &check->harness.base, (uint64_t)check->request->seed,
                                       outcome.subcases++, outcome.last_subcase, &outcome.finding);
        outcome.digest = digest_more(outcome.digest, outcome.finding.digest);
    }
    record(check, &entry, &outcome);
}

static cli_exit print_report(const checker *check, const tg_profile *profile)
{
    const check_request *request = check->request;
    if (request->json) {
        json_t *device = NULL;
        CLI_TRY(profile_as_json(profile, &device));
        return cli_print_json(json_pack("{s:o, s:I, s:b, s:i, s:i, s:i, s:i, s:O}", "device",
                                        device, "seed", (json_int_t)request->seed, "passed",
                                        check->failures == 0, "cases", check->cases, "products",
                                        check->products, "transfers", check->transfers, "failures",
                                        check->failures, "results", check->results));
    }
    if (!request->progress) {
        printf("%s: %d of %d cases passed, in %d products", tg_profile_name(profile),
               check->cases - check->failures, check->cases, check->products);
        if (check->transfers > 0) {
            printf(" and %d transfers", check->transfers);
        }
        printf(" with seed %" PRId64 ".\n", request->seed);
    }
    return CLI_SUCCESS;
}

/* An object whose keys are the kernels that the cases force, in the order of their first. */
static json_t *kernels_of(const checklist *list)
{
    json_t *kernels = json_object();
    for (int number = 1; number <= checklist_count(list); number++) {
        json_object_set_new(kernels, checklist_at(list, number).kernel, json_null());
    }
    json_object_del(kernels, PLANNER_NAME);
    return kernels;
}

static cli_exit run_cases(checker *check, const tg_profile *profile)
{
    const int count = checklist_count(&check->list);
    json_t *kernels = kernels_of(&check->list);
    cli_say("%s has %zu kernels to check, in %d cases", tg_profile_name(profile),
            json_object_size(kernels), count);
    json_decref(kernels);
    const char *rest = check->request->numbers;
    for (int64_t number = 0; !check->device_lost && check_request_next(&rest, count, &number);) {
        run_case(check, (int)number);
    }
    if (check->device_lost) {
        cli_say("the device is lost, so no more cases were run");
    }
    const cli_exit status = print_report(check, profile);
    return check->failures > 0 ? CLI_FAILED : status;
}

/* ---- Listing ------------------------------------------------------------------------------- */

static cli_exit list_kernels(const checklist *list)
{
    json_t *kernels = kernels_of(list);
    for (void *at = json_object_iter(kernels); at; at = json_object_iter_next(kernels, at)) {
        puts(json_object_iter_key(at));
    }
    json_decref(kernels);
    return CLI_SUCCESS;
}

static cli_exit list_cases(const checker *check)
{
    const char *rest = check->request->numbers;
    for (int64_t number = 0; check_request_next(&rest, checklist_count(&check->list), &number);) {
        const checklist_entry entry = checklist_at(&check->list, (int)number);
        if (json_array_append_new(check->results, entry_as_json(&entry)) != 0) {
            return CLI_FAIL("out of memory");
        }
    }
    return cli_print_json(json_pack("{s:O}", "cases", check->results));
}

/* ---- The command --------------------------------------------------------------------------- */

/* The list for the product of --shape, with the kernel that its packed operands would run. */
static cli_exit select_for_product(const tg_profile *profile, const check_request *request,
                                   checklist *list)
{
    tg_problem problem = recipe_problem(&request->recipe, request->shape, request->layout);
    problem.kernel = request->cases.kernel;
    problem.tuning = request->cases.tuning;
    tg_error error = TG_ERROR_INIT;
    tg_schedule *schedule = NULL;
    CLI_TRY(cli_check(tg_schedule_create(profile, &problem, &schedule, &error), &error));
    json_t *explanation = NULL;
    json_t *choice = NULL;
    cli_exit status = packed_explain(schedule, &problem, &explanation, &choice);
    if (status == CLI_SUCCESS) {
        const case_request one = {.kernel = member_text(choice, "kernel"),
                                  .full = request->cases.full,
                                  .product = &problem};
        status = checklist_select(profile, &one, list);
    }
    json_decref(explanation);
    tg_schedule_destroy(schedule);
    return status;
}

static cli_exit check_device(checker *check, const tg_profile *profile)
{
    const check_request *request = check->request;
    CLI_TRY(request->shape.m >= 0 ? select_for_product(profile, request, &check->list)
                                  : checklist_select(profile, &request->cases, &check->list));
    const int count = checklist_count(&check->list);
    const char *rest = request->numbers;
    for (int64_t number = 0; check_request_next(&rest, count, &number);) {
        if (number < 1 || number > count) {
            return CLI_REFUSE("--case is %" PRId64 ", but the cases are numbered from 1 to %d",
                              number, count);
        }
    }
    if (request->list) {
        return request->json ? list_cases(check) : list_kernels(&check->list);
    }
    return run_cases(check, profile);
}

cli_exit check_command(int argc, char **argv)
{
    check_request request;
    CLI_TRY(check_request_parse(argc, argv, &request));
    tg_error error = TG_ERROR_INIT;
    tg_device *device = NULL;
    CLI_TRY(cli_check(tg_device_open(request.device, &device, &error), &error));

    checker check = {opened_harness_create(device), .request = &request, .results = json_array()};
    check.run_unannounced = check.harness.base.run;
    check.harness.base.run = run_announced;
    tg_tuning *tuning = NULL;
    cli_exit status = tuning_file_load(request.tuning_path, tg_device_profile(device), &tuning);
    request.cases.tuning = tuning;
    if (status == CLI_SUCCESS) {
        status = check_device(&check, tg_device_profile(device));
    }
    json_decref(check.results);
    checklist_release(&check.list);
    opened_harness_destroy(&check.harness);
    tg_tuning_destroy(tuning);
    tg_device_destroy(device);
    return status;
}
