#include "support/shards.h"

#include "cli/options.h"
#include "support/sample.h"

#include <stdio.h>
#include <stdlib.h>

cli_exit shard_request_parse(int argc, char **argv, shard_request *request)
{
    *request = (shard_request){.seed = DEFAULT_SEED, .shard = 1, .shard_count = 1};
    const cli_option options[] = {
        {"shard", "I", "run the Ith share of the cases, from 1", cli_parse_size, &request->shard,
         0},
        {"of", "N", "how many shares there are", cli_parse_size, &request->shard_count, 0},
        {"sample", NULL, "run only a few cases, which cover each family's options", cli_parse_flag,
         &request->sample, 0},
        {"rest", NULL, "run only the cases that --sample does not", cli_parse_flag, &request->rest,
         0},
        {"kernel", "KERNEL", "as for check", cli_parse_text, &request->cases.kernel, 0},
        {"feature", "NAME", "as for check", cli_parse_feature, &request->cases.features,
         CLI_REPEATABLE},
        {"seed", "N", "as for check", cli_parse_size, &request->seed, 0},
        {"full", NULL, "as for check", cli_parse_flag, &request->cases.full, 0},
        {"styles", NULL, "for batch invariance, force only one kernel of each style",
         cli_parse_flag, &request->cases.styles_only, 0},
        {"case", "N", "as for check", cli_parse_size, &request->only_case, 0},
        {0}};
    const cli_syntax syntax = {
        "[OPTIONS]", "Runs the cases of 'tilegemm check' on an imported device.", options, 0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));
    if (request->shard < 1 || request->shard > request->shard_count) {
        return CLI_REFUSE("--shard must be from 1 to the value of --of");
    }
    return CLI_SUCCESS;
}

bool self_check_passed(tg_status status, tg_plan *plan, const tg_error *error)
{
    char *text = NULL;
    json_t *explanation = NULL;
    if (status == TG_OK && tg_schedule_explain(tg_plan_schedule(plan), &text, NULL) == TG_OK) {
        explanation = json_loads(text, 0, NULL);
    }
    const bool passed = json_is_true(json_object_get(explanation, "self_checked")) &&
                        json_array_size(json_object_get(explanation, "dropped")) == 0;
    if (!passed) {
        fprintf(stderr, "FAILED the self-check: %s\n", text ? text : error->message);
    }
    json_decref(explanation);
    tg_free(text);
    tg_plan_destroy(plan);
    return passed;
}

int shard_run(const shard_request *request, const tg_profile *profile, case_runner *run,
              void *context)
{
    case_list list;
    const bool listed = case_list_select(profile, &request->cases, &list) == CLI_SUCCESS;
    bool *sampled = listed ? sample_choose(&list) : NULL;
    int dealt = 0;
    int cases = 0;
    int failures = 0;
    for (int i = 0; sampled != NULL && i < list.count; i++) {
        const conformance_case *which = &list.cases[i];
        const bool is_dealt = sampled[i] ? !request->rest : !request->sample;
        if (request->only_case ? which->number == request->only_case
                               : is_dealt && dealt++ % request->shard_count == request->shard - 1) {
            char description[DESCRIPTION_SIZE];
            case_describe(which, description);
            fprintf(stderr, "case %d: %s\n", which->number, description);
            cases++;
            failures += !run(context, which, (uint64_t)request->seed);
        }
    }
    free(sampled);
    free(list.cases);
    printf("%d of %d cases failed; --case N runs one\n", failures, cases);
    return cases > 0 ? failures : 1;
}
