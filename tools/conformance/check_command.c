/* tilegemm check: the conformance cases, on an opened device. */
#include "cli/commands.h"
#include "conformance/check_request.h"
#include "conformance/checklist.h"
#include "inspect/profile.h"
#include "inspect/tuning_file.h"

#include <stdlib.h>

typedef struct checker {
    opened_harness harness; /* First, so that its functions can find the rest. */
    const check_request *request;
    case_list list;
    int present_case;
    json_t *results; /* The cases that have run, with how they went. */
    int products, transfers, failures;
} checker;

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
        json_auto_t *line = json_pack("{s:i, s:s}", "case", check->present_case, "kernel", kernel);
        print_line(line);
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
    return tg_plan_run(plan, dispatch, error);
}

/* ---- Running ------------------------------------------------------------------------------- */

/* Says what failed, and returns that as JSON. */
static json_t *report_failure(const checker *check, const char *subcase,
                              const subcase_finding *finding)
{
    const cli_text rerun =
        cli_format("%s --case %d", check->request->rerun.string, check->present_case);
    cli_say("case %d FAILED: %s\n  product: %s\n  rerun:   %s", check->present_case, finding->text,
            subcase, rerun.string);
    return json_pack("{s:s, s:s, s:s, s:o*}", "finding", finding->text, "status",
                     tg_status_name(finding->status), "product", subcase, "rerun",
                     json_string(rerun.string));
}

static json_t *case_as_json(const case_list *list, int number)
{
    const conformance_case *which = &list->cases[number - 1];
    char description[DESCRIPTION_SIZE];
    case_describe(which, description);
    return json_pack("{s:i, s:s, s:s, s:s*}", "case", number, "kernel", case_kernel(which),
                     "description", description, "assumption", assumption_name(which->about));
}

/* It stops at its first failure, and returns the status of that. */
static tg_status run_case(checker *check, json_t *result)
{
    const int number = (int)member_integer(result, "case");
    const conformance_case *which = &check->list.cases[number - 1];
    cli_say("[%d/%d] %s", number, check->list.count, member_text(result, "description"));
    check->present_case = number;
    char last_subcase[DESCRIPTION_SIZE];
    subcase_finding finding = {TG_OK};
    uint64_t digest = 0; /* Of the baselines of batch invariance, if there are any. */
    bool passed = true;
    int count = 0;
    while (passed && count < which->subcase_count) {
        announce(check, case_kernel(which));
        passed = checklist_run(which, &check->harness.base, (uint64_t)check->request->seed, count++,
                               last_subcase, &finding);
        digest = digest_more(digest, finding.digest);
    }
    *(which->is_transfer ? &check->transfers : &check->products) += count;
    check->failures += !passed;
    json_object_update_new(
        result, json_pack("{s:i, s:b, s:o*, s:o*}", "products", count, "passed", passed, "digest",
                          digest ? json_sprintf("%016" PRIx64, digest) : NULL, "failure",
                          passed ? NULL : report_failure(check, last_subcase, &finding)));
    if (check->request->progress) {
        print_line(result);
    }
    json_array_append(check->results, result);
    return passed ? TG_OK : finding.status;
}

static cli_exit print_report(const checker *check, const tg_profile *profile)
{
    const check_request *request = check->request;
    const int cases = (int)json_array_size(check->results);
    if (request->json) {
        return cli_print_json(json_pack("{s:o, s:I, s:b, s:i, s:i, s:i, s:i, s:O}", "device",
                                        profile_as_json(profile), "seed", (json_int_t)request->seed,
                                        "passed", check->failures == 0, "cases", cases, "products",
                                        check->products, "transfers", check->transfers, "failures",
                                        check->failures, "results", check->results));
    }
    if (!request->progress) {
        printf("%s: %d of %d cases passed, in %d products", tg_profile_name(profile),
               cases - check->failures, cases, check->products);
        if (check->transfers > 0) {
            printf(" and %d transfers", check->transfers);
        }
        printf(" with seed %" PRId64 ".\n", request->seed);
    }
    return CLI_SUCCESS;
}

/* An object whose keys are the kernels that the cases force, in the order of their first. */
static json_t *kernels_of(const case_list *list)
{
    json_t *kernels = json_object();
    for (int i = 0; i < list->count; i++) {
        json_object_set_new(kernels, case_kernel(&list->cases[i]), json_null());
    }
    json_object_del(kernels, PLANNER_NAME);
    return kernels;
}

static cli_exit run_cases(checker *check, const tg_profile *profile, const json_t *wanted)
{
    json_auto_t *kernels = kernels_of(&check->list);
    cli_say("%s has %zu kernels to check, in %d cases", tg_profile_name(profile),
            json_object_size(kernels), check->list.count);
    FOR_EACH_IN (entry, wanted, "cases") {
        if (run_case(check, entry) == TG_DEVICE_LOST) {
            cli_say("the device is lost, so no more cases were run");
            break;
        }
    }
    const cli_exit status = print_report(check, profile);
    return check->failures > 0 ? CLI_FAILED : status;
}

static cli_exit list_kernels(const case_list *list)
{
    json_auto_t *kernels = kernels_of(list);
    FOR_EACH_KEY (kernel, kernels) {
        puts(kernel);
    }
    return CLI_SUCCESS;
}

/* ---- The command --------------------------------------------------------------------------- */

static cli_exit check_device(checker *check, const tg_profile *profile)
{
    const check_request *request = check->request;
    const tg_problem product = recipe_problem(&request->recipe, request->shape, request->layout);
    CLI_TRY(request->shape.m >= 0
                ? case_list_of_product(profile, &request->cases, product, &check->list)
                : checklist_select(profile, &request->cases, &check->list));
    const int count = check->list.count;
    json_auto_t *wanted = json_pack("{s[]}", "cases");
    const char *rest = request->numbers;
    for (int64_t number = 0; rest != NULL ? cli_take_size(&rest, &number) : ++number <= count;) {
        if (number < 1 || number > count) {
            return CLI_REFUSE("--case is %" PRId64 ", but the cases are numbered from 1 to %d",
                              number, count);
        }
        json_array_append_new(json_object_get(wanted, "cases"),
                              case_as_json(&check->list, (int)number));
    }
    if (request->list) {
        return request->json ? cli_print_json(json_incref(wanted)) : list_kernels(&check->list);
    }
    return run_cases(check, profile, wanted);
}

cli_exit check_command(int argc, char **argv)
{
    check_request request;
    CLI_TRY(check_request_parse(argc, argv, &request));
    tg_device *device = NULL;
    CLI_TRY_TG(tg_device_open(request.device, &device, &error));

    checker check = {opened_harness_create(device), .request = &request, .results = json_array()};
    check.harness.base.run = run_announced;
    tg_tuning *tuning = NULL;
    cli_exit status = tuning_file_load(request.tuning_path, tg_device_profile(device), &tuning);
    request.cases.tuning = tuning;
    status = status ? status : check_device(&check, tg_device_profile(device));
    json_decref(check.results);
    free(check.list.cases);
    tg_tuning_destroy(tuning);
    opened_harness_destroy(&check.harness);
    tg_device_destroy(device);
    return status;
}
