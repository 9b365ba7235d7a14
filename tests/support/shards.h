/* Deals the conformance cases out to test programs that can run side by side. */
#ifndef TG_TESTS_SHARDS_H
#define TG_TESTS_SHARDS_H

#include "conformance/cases.h"

typedef struct shard_request {
    case_request cases;
    bool sample, rest; /* Run only the cases that sample_choose takes, or only the others. */
    int64_t seed, only_case, shard, shard_count;
} shard_request;

cli_exit shard_request_parse(int argc, char **argv, shard_request *request);

/* Runs a case's subcases, says what failed, and returns whether all passed. */
typedef bool case_runner(void *context, const conformance_case *which, uint64_t seed);

/* Takes the outcome of a call that self-checks a plan, and destroys the plan. Says why, unless
 * every kernel passed. */
bool self_check_passed(tg_status status, tg_plan *plan, const tg_error *error);

/* Returns how many of the requested cases failed. Finding none to run counts as a failure. */
int shard_run(const shard_request *request, const tg_profile *profile, case_runner *run,
              void *context);

#endif
