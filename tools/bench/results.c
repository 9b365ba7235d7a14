#include "bench/results.h"

#include "inspect/description.h"
#include "inspect/profile.h"

#include <stdio.h>
#include <string.h>

/* ---- JSON ---------------------------------------------------------------------------------- */

/* Adds the members that ours and peers have alike, and returns `entry`, or NULL on failure. */
static json_t *with_measurements(json_t *entry, const contender *entrant)
{
    const timing seconds = entrant->seconds;
    json_t *measurements = json_pack(
        "{ss sf sf sf sf sb}", "layout", cli_layout_name(entrant->layout), "seconds",
        seconds.median, "min_seconds", seconds.least, "max_seconds", seconds.most, "gflops",
        workload_flops(entrant->work) / seconds.median * 1e-9, "verified", entrant->verified);
    if (json_object_update_new(entry, measurements) != 0) {
        json_decref(entry);
        return NULL;
    }
    return entry;
}

static bool is_better(const contender *entrant, const contender *other)
{
    return entrant->verified != other->verified ? entrant->verified
                                                : entrant->seconds.median < other->seconds.median;
}

static bool share_layout(const contender *a, const contender *b)
{
    return a->layout.a == b->layout.a && a->layout.b == b->layout.b;
}

/* A peer that did not run in our layout is compared in its own. */
static bool is_rival(const contender *list, const contender *other, const contender *ours)
{
    bool ran_in_ours = false;
    for (const contender *entrant = list; entrant != NULL; entrant = entrant->next) {
        ran_in_ours |= entrant->peer != NULL && share_layout(entrant, ours);
    }
    return other->peer != NULL && (!ran_in_ours || share_layout(other, ours));
}

static const contender *best_of_path(const contender *list, const contender *member)
{
    const contender *best = NULL;
    for (const contender *entrant = list; entrant != NULL; entrant = entrant->next) {
        const bool same_path = entrant->peer == member->peer &&
                               strcmp(entrant->name, member->name) == 0 &&
                               share_layout(entrant, member);
        if (same_path && (best == NULL || is_better(entrant, best))) {
            best = entrant;
        }
    }
    return best;
}

static json_t *ratio_of(const contender *ours, const contender *other)
{
    return ours->verified && other->verified
               ? json_real(other->seconds.median / ours->seconds.median)
               : json_null();
}

/* JSON's null if there is none. */
static json_t *baseline_of(const race *event, const contender *ours)
{
    for (const contender *other = event->contenders; other != NULL; other = other->next) {
        if (other->baseline != NULL && share_layout(other, ours)) {
            return with_measurements(json_pack("{ss sb ss so}", "name", other->baseline, "tuned",
                                               other->tuned, "kernel", other->name, "ratio",
                                               ratio_of(ours, other)),
                                     other);
        }
    }
    return json_null();
}

static json_t *peers_of(const race *event, const contender *ours)
{
    json_t *peers = json_array();
    for (const contender *other = event->contenders; other != NULL; other = other->next) {
        if (!is_rival(event->contenders, other, ours) ||
            best_of_path(event->contenders, other) != other) {
            continue;
        }
        json_t *entry =
            json_pack("{ss ss ss sb so}", "peer", other->peer, "path", other->name, "variant",
                      other->detail, "rounded_a", other->rounded_a, "ratio", ratio_of(ours, other));
        if (json_array_append_new(peers, with_measurements(entry, other)) != 0) {
            json_decref(peers);
            return NULL;
        }
    }
    return peers;
}

static json_t *result_of(const race *event, const contender *ours)
{
    const workload *work = ours->work;
    const tg_problem problem = recipe_problem(work->recipe, work->shape, ours->layout);
    /* clang-format off */
    json_t *entry = json_pack("{ss sI ss ss sb sb ss si si si sI so so}",
        "unit", describe_speed_unit(problem.a_type),
        "bytes", (json_int_t)workload_traffic(work),
        "kernel", ours->name,
        "request", ours->detail,
        "forced", strncmp(ours->detail, "auto", strlen("auto")) != 0,
        "tuned", ours->tuned,
        "clock", event->host_clock ? "host" : "device",
        "rounds", event->rounds,
        "repeats", (int)ours->size.repeats,
        "copies", (int)work->copies,
        "bands", (json_int_t)((work->shape.m + ours->size.rows - 1) / ours->size.rows),
        "peers", peers_of(event, ours),
        "baseline", baseline_of(event, ours));
    /* clang-format on */
    return with_measurements(describe_as_json(&problem, entry), ours);
}

json_t *results_from_race(const race *event)
{
    json_t *results = json_array();
    for (const contender *entrant = event->contenders; entrant != NULL; entrant = entrant->next) {
        if (entrant->peer == NULL && entrant->baseline == NULL &&
            json_array_append_new(results, result_of(event, entrant)) != 0) {
            json_decref(results);
            return NULL;
        }
    }
    return results;
}

/* ---- The table ----------------------------------------------------------------------------- */

enum { SHAPE_WIDTH = 17, NAME_COLUMN = 74 };

void results_print_heading(const json_t *run)
{
    const json_t *device = json_object_get(run, "device");
    const json_t *other = json_object_get(run, "peer");
    printf("%s, driver %s\n", member_text(device, "name"), member_text(device, "driver"));
    if (profile_is_cpu(device)) {
        puts(RESULTS_CPU_NOTE);
    }
    const json_t *ceilings = json_object_get(run, "ceilings");
    if (member_number(ceilings, "gflops") > 0) {
        printf("Its ceilings are %.1f GFLOP/s and %.1f GB/s.\n", member_number(ceilings, "gflops"),
               member_number(ceilings, "gigabytes_per_second"));
    }
    fputs(member_text(run, "form"), stdout);
    if (other != NULL) {
        printf(", beside %s %s", member_text(other, "name"), member_text(other, "version"));
    }
    puts(". The spread is the slowest round less the fastest, over the median.\n");
    printf("%-*s %-6s %10s %9s %8s %7s  %-8s  %s\n", SHAPE_WIDTH, "MxNxK", "layout", "median ms",
           member_text(run, "unit"), "roofline", "spread", "result", "kernel");
}

static void print_measurements(const char *shape, const json_t *entry)
{
    const double seconds = member_number(entry, "seconds");
    const double range = member_number(entry, "max_seconds") - member_number(entry, "min_seconds");
    char share[16] = "";
    if (json_object_get(entry, "roofline") != NULL) {
        snprintf(share, sizeof share, "%.0f%%", 100 * member_number(entry, "roofline"));
    }
    printf("%-*s %-6s %10.4f %9.2f %8s %6.0f%%  %-8s  ", SHAPE_WIDTH, shape,
           member_text(entry, "layout"), seconds * 1e3, member_number(entry, "gflops"), share,
           100 * range / seconds, member_flag(entry, "verified") ? "verified" : "WRONG");
}

static void print_ours(const char *shape, const json_t *result)
{
    print_measurements(shape, result);
    printf("%s%s%s\n", member_text(result, "kernel"),
           member_flag(result, "tuned") ? " (tuned)" : "",
           member_flag(result, "forced") ? " (forced)" : "");

    const json_t *peers = json_object_get(result, "peers");
    for (size_t i = 0; i < json_array_size(peers); i++) {
        const json_t *other = json_array_get(peers, i);
        if (json_is_real(json_object_get(other, "ratio"))) {
            printf("%*s  %.2fx the speed of %s, %s\n", NAME_COLUMN, "",
                   member_number(other, "ratio"), member_text(other, "peer"),
                   member_text(other, "path"));
        }
    }
    const json_t *baseline = json_object_get(result, "baseline");
    const double ratio = member_number(baseline, "ratio");
    if (ratio > 0) {
        printf("%*s  %.2fx the speed of our %s, and %.2fx its time\n", NAME_COLUMN, "", ratio,
               member_text(baseline, "name"), 1 / ratio);
    }
}

static void print_peers(const char *shape, const json_t *peers)
{
    for (size_t i = 0; i < json_array_size(peers); i++) {
        const json_t *other = json_array_get(peers, i);
        print_measurements(shape, other);
        printf("%s, %s (%s%s)\n", member_text(other, "peer"), member_text(other, "path"),
               member_text(other, "variant"),
               member_flag(other, "rounded_a") ? ", rounded to 8 bits" : "");
    }
}

static void print_baseline(const char *shape, const json_t *baseline)
{
    if (json_object_size(baseline) > 0) {
        print_measurements(shape, baseline);
        printf("our %s, %s%s\n", member_text(baseline, "name"), member_text(baseline, "kernel"),
               member_flag(baseline, "tuned") ? " (tuned)" : "");
    }
}

static bool are_one_timing(const json_t *a, const json_t *b)
{
    return strcmp(member_text(a, "layout"), member_text(b, "layout")) == 0 &&
           member_number(a, "seconds") == member_number(b, "seconds") &&
           member_number(a, "gflops") == member_number(b, "gflops");
}

void results_print(const json_t *results)
{
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        char shape[48];
        snprintf(shape, sizeof shape, "%.0fx%.0fx%.0f", member_number(result, "m"),
                 member_number(result, "n"), member_number(result, "k"));
        print_ours(shape, result);

        /* What several results were compared with follows the last of them. */
        const json_t *next = json_array_get(results, i + 1);
        const json_t *baseline = json_object_get(result, "baseline");
        const json_t *peers = json_object_get(result, "peers");
        if (!are_one_timing(baseline, json_object_get(next, "baseline"))) {
            print_baseline(shape, baseline);
        }
        if (!are_one_timing(json_array_get(peers, 0),
                            json_array_get(json_object_get(next, "peers"), 0))) {
            print_peers(shape, peers);
        }
    }
    fflush(stdout);
}
