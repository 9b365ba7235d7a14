#include "bench/comparison.h"

#include "bench/saved.h"
#include "bench/summary.h"
#include "inspect/profile.h"

#include <math.h>

enum { FEWEST_ROUNDS = 3 }; /* That show a spread. */

typedef enum verdict {
    FASTER,
    SLOWER,
    SAME,
    UNSURE, /* These have a ratio. */
    WRONG_NOW,
    WRONG_BEFORE,
    ONLY_OLD,
    ONLY_NEW,
    VERDICT_COUNT
} verdict;

static const char *const verdict_names[VERDICT_COUNT] = {
    "faster",    "slower",    "within spread", "too few rounds",
    "WRONG now", "was WRONG", "only in old",   "only in new"};

typedef struct tally {
    double most_percent;
    int verdicts[VERDICT_COUNT];
    int compared, regressions, other_methods;
    double ratio_logs;
    bool has_other_device, has_other_driver, has_cpu;
} tally;

const json_t *comparison_either(const json_t *product)
{
    const json_t *newer = json_object_get(product, "new");
    return newer != NULL ? newer : json_object_get(product, "old");
}

/* ---- Matching ------------------------------------------------------------------------------ */

/* It leaves out the driver, whose update is a usual reason to compare. */
static json_t *key_of_device(const json_t *document)
{
    const json_t *device = json_object_get(document, "device");
    return json_pack("[ssf]", member_text(device, "name"), member_text(device, "backend"),
                     member_number(document, "twin"));
}

/* {"file", "origin", "devices"} */
static json_t *describe_side(const json_t *saved)
{
    json_t *side =
        json_pack("{sO s[] s[]}", "file", json_object_get(saved, "file"), "devices", "results");
    json_auto_t *seen = json_object();
    FOR_EACH_IN (document, saved, "documents") {
        const json_t *device = json_object_get(document, "device");
        json_t *entry = saved_slot(seen, key_of_device(document));
        if (json_object_size(entry) == 0) {
            json_array_append(json_object_get(side, "devices"), entry);
        }
        json_object_update_new(entry, json_pack("{ss ss ss}", "name", member_text(device, "name"),
                                                "backend", member_text(device, "backend"), "driver",
                                                member_text(device, "driver")));
        json_array_extend(json_object_get(side, "results"), json_object_get(document, "results"));
    }
    summary_set_origin(side);
    json_object_del(side, "results");
    return side;
}

/* Sorts a file's results into `index` by hashing, where a later one replaces an earlier. */
static void add_side(json_t *index, const json_t *saved, const char *side, bool ignores_device)
{
    FOR_EACH_IN (document, saved, "documents") {
        json_t *device = json_object_get(document, "device");
        FOR_EACH_IN (result, document, "results") {
            json_t *group = saved_slot(
                index, json_pack("[oss]", ignores_device ? json_null() : key_of_device(document),
                                 member_text(result, "form"), member_text(result, "request")));
            json_object_set(group, side, device);
            json_t *product = saved_slot(
                saved_slot(group, json_null()),
                json_pack("[fffs]", member_number(result, "m"), member_number(result, "n"),
                          member_number(result, "k"), member_text(result, "layout")));
            json_object_set(product, side, result);
        }
    }
}

/* ---- Judging ------------------------------------------------------------------------------- */

static double range_of(const json_t *result)
{
    return member_number(result, "max_seconds") - member_number(result, "min_seconds");
}

static verdict verdict_of(const json_t *older, const json_t *newer)
{
    if (result_is_wrong(newer)) {
        return WRONG_NOW;
    }
    if (older == NULL || newer == NULL) {
        return older == NULL ? ONLY_NEW : ONLY_OLD;
    }
    if (result_is_wrong(older)) {
        return WRONG_BEFORE;
    }
    if (fmin(member_number(older, "rounds"), member_number(newer, "rounds")) < FEWEST_ROUNDS) {
        return UNSURE;
    }
    const double change = member_number(newer, "seconds") - member_number(older, "seconds");
    if (fabs(change) <= fmax(range_of(older), range_of(newer))) {
        return SAME;
    }
    return change < 0 ? FASTER : SLOWER;
}

static void judge(json_t *product, tally *sums)
{
    const json_t *older = json_object_get(product, "old");
    const json_t *newer = json_object_get(product, "new");
    const verdict found = verdict_of(older, newer);
    bool is_regression = false;
    sums->verdicts[found]++;
    if (found <= UNSURE) {
        const double ratio = member_number(older, "seconds") / member_number(newer, "seconds");
        /* With no spread to excuse it the median decides, or a short run could never fail. */
        is_regression = (found == SLOWER || found == UNSURE) && sums->most_percent >= 0 &&
                        100 / ratio > 100 + sums->most_percent;
        sums->compared++;
        sums->regressions += is_regression;
        sums->ratio_logs += log(ratio);
        sums->other_methods +=
            !member_is(older, "clock", member_text(newer, "clock")) ||
            (member_number(older, "copies") > 1) != (member_number(newer, "copies") > 1);
        json_object_set_new(product, "ratio", json_real(ratio));
    }
    json_object_update_new(product, json_pack("{ss sb}", "verdict", verdict_names[found],
                                              "regression", is_regression));
}

/* Takes one of the index's entries. */
static json_t *judge_group(json_t *entry, tally *sums)
{
    json_t *by_shape = saved_slot(entry, json_null());
    json_t *products = json_array();
    FOR_EACH_KEY (shape, by_shape) {
        json_t *product = json_object_get(by_shape, shape);
        judge(product, sums);
        json_array_append(products, product);
    }
    const json_t *device = comparison_either(entry);
    const json_t *before = json_object_get(entry, "old");
    if (before != NULL) {
        sums->has_other_device |= !member_is(before, "name", member_text(device, "name"));
        sums->has_other_driver |= !member_is(before, "driver", member_text(device, "driver"));
    }
    sums->has_cpu |= profile_is_cpu(device) || profile_is_cpu(before);
    const json_t *result = comparison_either(json_array_get(products, 0));
    return json_pack("{so ss ss so}", "device",
                     json_sprintf("%s%s%s", member_text(device, "selector"),
                                  *member_text(device, "selector") ? " " : "",
                                  member_text(device, "name")),
                     "form", member_text(result, "form"), "request", member_text(result, "request"),
                     "products", products);
}

/* ---- Summing up ---------------------------------------------------------------------------- */

static void note_if(json_t *notes, bool applies, cli_text sentence)
{
    if (applies) {
        json_array_append_new(notes, json_string(sentence.string));
    }
}

static json_t *notes_of(const tally *sums)
{
    const int *count = sums->verdicts;
    json_t *notes = json_array();
    note_if(notes, sums->compared == 0,
            cli_format("No product has a verified result in both runs."));
    note_if(
        notes, sums->compared > 0,
        cli_format("Of %d compared: %d faster, %d slower, %d within spread. Geometric mean: %.2fx.",
                   sums->compared, count[FASTER], count[SLOWER], count[SAME],
                   exp(sums->ratio_logs / fmax(1, sums->compared))));
    note_if(notes, sums->most_percent >= 0 && sums->compared > 0,
            cli_format("Regressions of over %g%%: %d.", sums->most_percent, sums->regressions));
    note_if(notes, count[UNSURE] > 0,
            cli_format("With fewer than %d rounds, and so no spread to judge by: %d.",
                       FEWEST_ROUNDS, count[UNSURE]));
    note_if(notes, count[WRONG_NOW] + count[WRONG_BEFORE] > 0,
            cli_format("WRONG in the new run: %d. Wrong only in the old: %d.", count[WRONG_NOW],
                       count[WRONG_BEFORE]));
    note_if(notes, count[ONLY_OLD] + count[ONLY_NEW] > 0,
            cli_format("Only in the old run: %d. Only in the new: %d.", count[ONLY_OLD],
                       count[ONLY_NEW]));
    note_if(notes, sums->other_methods > 0,
            cli_format("Timed by another clock, or with --cached in only one run: %d.",
                       sums->other_methods));
    note_if(notes, sums->has_other_device, cli_format("The runs are of different devices."));
    note_if(notes, sums->has_other_driver && !sums->has_other_device,
            cli_format("The runs have different drivers."));
    note_if(notes, sums->has_cpu, cli_format("Figures from a CPU say nothing about a GPU."));
    return notes;
}

json_t *comparison_make(const json_t *older, const json_t *newer, double most_percent)
{
    json_t *old_side = describe_side(older);
    json_t *new_side = describe_side(newer);
    /* Whoever gives one device in each file means them to be compared. */
    const bool ignores_device = json_array_size(json_object_get(old_side, "devices")) == 1 &&
                                json_array_size(json_object_get(new_side, "devices")) == 1;
    json_auto_t *index = json_object();
    add_side(index, older, "old", ignores_device);
    add_side(index, newer, "new", ignores_device);

    tally sums = {.most_percent = most_percent};
    json_t *groups = json_array();
    FOR_EACH_KEY (key, index) {
        json_array_append_new(groups, judge_group(json_object_get(index, key), &sums));
    }
    /* clang-format off */
    return json_pack("{so so si si si si si so* so so}",
        "old", old_side,
        "new", new_side,
        "compared", sums.compared,
        "faster", sums.verdicts[FASTER],
        "slower", sums.verdicts[SLOWER],
        "wrong", sums.verdicts[WRONG_NOW],
        "regressions", sums.regressions,
        "mean_ratio", sums.compared > 0 ? json_real(exp(sums.ratio_logs / sums.compared)) : NULL,
        "notes", notes_of(&sums),
        "groups", groups);
    /* clang-format on */
}
