#include "bench/results.h"

#include "inspect/description.h"
#include "inspect/planning.h"

#include <string.h>

/* Adds the members that ours and peers have alike, and returns `entry`. */
static json_t *with_measurements(json_t *entry, const contender *entrant)
{
    const timing seconds = entrant->seconds;
    json_t *measurements =
        json_pack("{ss sf sf sf sf sb}", "layout", cli_layout_name(entrant->layout), "seconds",
                  seconds.median, "min_seconds", seconds.least, "max_seconds", seconds.most,
                  "gflops", describe_operations(&entrant->work->problem) / seconds.median * 1e-9,
                  "verified", entrant->verified);
    json_object_update_new(entry, measurements);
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
        json_array_append_new(peers, with_measurements(entry, other));
    }
    return peers;
}

static const char *name_if_any(tg_type type)
{
    return type != TG_TYPE_NONE ? tg_type_name(type) : NULL;
}

/* Its "form" names these too, so that no reader of saved runs takes it for the bare product. */
static json_t *extras_of(const workload *work)
{
    const tg_problem *problem = &work->problem;
    /* clang-format off */
    return json_pack("{ss sI ss? sf ss? ss}",
        "form", recipe_work(work->recipe, problem).string,
        "batches", (json_int_t)problem->max_batch_count,
        "c_type", name_if_any(problem->c_type),
        "beta", (double)work->beta,
        "bias_type", name_if_any(problem->bias_type),
        "activation", tg_activation_name(problem->activation));
    /* clang-format on */
}

static json_t *result_of(const race *event, const contender *ours)
{
    const workload *work = ours->work;
    const tg_problem problem = recipe_problem(work->recipe, work->shape, ours->layout);
    /* clang-format off */
    json_t *entry = json_pack("{ss sI ss ss sb sb ss si si si sI so sI so so}",
        "unit", describe_speed_unit(problem.a_type),
        "bytes", (json_int_t)workload_traffic(work),
        "kernel", ours->name,
        "request", ours->detail,
        "forced", strncmp(ours->detail, "auto", strlen("auto")) != 0,
        "tuned", ours->tuned,
        "clock", event->host_clock ? "host" : "device",
        "rounds", event->rounds,
        "repeats", (int)ours->repeats,
        "copies", (int)work->copies,
        "bands", (json_int_t)ours->slices,
        "planned", planning_as_json(&ours->planned),
        "workspace_bytes", (json_int_t)tg_plan_workspace_size(ours->plan, work->shape.m, problem.max_batch_count),
        "peers", peers_of(event, ours),
        "baseline", baseline_of(event, ours));
    /* clang-format on */
    entry = recipe_as_json(work->recipe, &problem, entry);
    json_object_update_new(entry, extras_of(work));
    return describe_origin(with_measurements(entry, ours));
}

json_t *results_from_race(const race *event)
{
    json_t *results = json_array();
    for (const contender *entrant = event->contenders; entrant != NULL; entrant = entrant->next) {
        if (entrant->peer == NULL && entrant->baseline == NULL) {
            json_array_append_new(results, host_require(result_of(event, entrant)));
        }
    }
    return results;
}
