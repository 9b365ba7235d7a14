/* The input is a line with a problem, and a profile to schedule it on. */
#include "fuzz/planning.h"
#include "fuzz/target.h"

static void check_round_trip(const tg_profile *profile)
{
    char *first = NULL;
    char *second = NULL;
    tg_profile *again = NULL;
    REQUIRE(tg_profile_to_json(profile, &first, NULL) == TG_OK);
    REQUIRE(tg_profile_from_json(first, strlen(first), &again, NULL) == TG_OK);
    REQUIRE(tg_profile_to_json(again, &second, NULL) == TG_OK);
    REQUIRE(strcmp(first, second) == 0);
    tg_profile_destroy(again);
    tg_free(first);
    tg_free(second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const size_t line = size_before(data, size, '\n');
    tg_error error = TG_ERROR_INIT;
    tg_profile *profile = NULL;
    const tg_status status =
        tg_profile_from_json((const char *)data + line, size - line, &profile, &error);
    if (status != TG_OK) {
        require_refusal(status, &error);
        return 0;
    }
    check_round_trip(profile);

    /* The families that run only by name are surveyed for the list of candidates. */
    const tg_problem problem = problem_from(data, line);
    if (try_schedule(profile, &problem)) {
        char *json = NULL;
        REQUIRE(tg_profile_list_candidates(profile, &problem, &json, NULL) == TG_OK);
        tg_free(json);
    }
    tg_profile_destroy(profile);
    return 0;
}
