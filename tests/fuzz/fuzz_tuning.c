/* The input is a tuning, which is saved, merged, and used on the profiles that it names. */
#include "fuzz/planning.h"
#include "fuzz/target.h"
#include "planner/tuning.h"

/* The text, for the caller to release. */
static char *saved(const tg_tuning *tuning)
{
    char *json = NULL;
    REQUIRE(tg_tuning_to_json(tuning, &json, NULL) == TG_OK);
    return json;
}

/* Merging a tuning with its own copy changes nothing. */
static void check_round_trip(const tg_tuning *tuning)
{
    char *first = saved(tuning);
    tg_tuning *again = NULL;
    tg_tuning *merged = NULL;
    REQUIRE(tg_tuning_from_json(first, strlen(first), &again, NULL) == TG_OK);
    REQUIRE(tg_tuning_merge(tuning, again, &merged, NULL) == TG_OK);
    char *second = saved(merged);
    REQUIRE(strcmp(first, second) == 0);
    tg_tuning_destroy(merged);
    tg_tuning_destroy(again);
    tg_free(first);
    tg_free(second);
}

static void use_entry(const tg_tuning *tuning, const tg_tuning_entry *entry)
{
    for (uint32_t i = 0; tg_profile_builtin_name(i) != NULL; i++) {
        const tg_profile *profile = builtin_profile(tg_profile_builtin_name(i));
        if (tg_tuning_entry_holds(entry, profile)) {
            uint32_t usable = 0;
            uint32_t stale = 0;
            REQUIRE(tg_tuning_count(tuning, profile, &usable, &stale, NULL) == TG_OK);
            REQUIRE(usable + stale == tuning->count);

            /* An entry that cannot be used is skipped; it never stops a plan. */
            tg_problem problem = tg_key_problem(&entry->key);
            const bool is_possible = try_schedule(profile, &problem);
            problem.tuning = tuning;
            REQUIRE(try_schedule(profile, &problem) || !is_possible);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tg_error error = TG_ERROR_INIT;
    tg_tuning *tuning = NULL;
    const tg_status status = tg_tuning_from_json((const char *)data, size, &tuning, &error);
    if (status != TG_OK) {
        require_refusal(status, &error);
        return 0;
    }
    check_round_trip(tuning);

    /* No seed could name today's revision of the kernels, and these need none. */
    for (size_t i = 0; i < tuning->count; i++) {
        tuning->entries[i].standing = TG_STANDING_BUILT_IN;
    }
    if (tuning->count > 0) {
        use_entry(tuning, &tuning->entries[tuning->count - 1]);
    }
    tg_tuning_destroy(tuning);
    return 0;
}
