#include "bench/summary.h"

#include "inspect/profile.h"

#include <math.h>
#include <stdio.h>

const json_t *result_rival(const json_t *result)
{
    const json_t *peers = json_object_get(result, "peers");
    const json_t *rival = NULL;
    for (size_t i = 0; i < json_array_size(peers); i++) {
        const json_t *other = json_array_get(peers, i);
        const double ratio = member_number(other, "ratio");
        if (ratio > 0 && (rival == NULL || ratio < member_number(rival, "ratio"))) {
            rival = other;
        }
    }
    return rival;
}

double result_flops(const json_t *result)
{
    return 2 * member_number(result, "m") * member_number(result, "n") * member_number(result, "k");
}

double result_intensity(const json_t *result)
{
    return result_flops(result) / member_number(result, "bytes");
}

double roofline_at(const json_t *run, double intensity)
{
    const json_t *ceilings = json_object_get(run, "ceilings");
    return fmax(0, fmin(member_number(ceilings, "gflops"),
                        member_number(ceilings, "gigabytes_per_second") * intensity));
}

bool summary_add_shares(const json_t *run, json_t *results)
{
    bool added = true;
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        const double share =
            member_number(result, "gflops") / roofline_at(run, result_intensity(result));
        if (isfinite(share) && member_flag(result, "verified")) {
            added &= json_object_set_new(result, "roofline", json_real(share)) == 0;
        }
    }
    return added;
}

/* Of the results of one request. */
static json_t *summarise(const json_t *run, const char *request, const json_t *results)
{
    int verified = 0;
    int wrong = 0;
    int compared = 0;
    double speed_logs = 0;
    double ratio_logs = 0;
    double worst_ratio = INFINITY;
    char worst[64] = "";
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        if (!member_flag(result, "verified")) {
            wrong++;
            continue;
        }
        verified++;
        speed_logs += log(member_number(result, "gflops"));
        const double ratio = member_number(result_rival(result), "ratio");
        if (ratio > 0) {
            compared++;
            ratio_logs += log(ratio);
        }
        if (ratio > 0 && ratio < worst_ratio) {
            worst_ratio = ratio;
            snprintf(worst, sizeof worst, "%.0fx%.0fx%.0f %.2s", member_number(result, "m"),
                     member_number(result, "n"), member_number(result, "k"),
                     member_text(result, "layout"));
        }
    }
    return json_pack("{ss sO sO si si si so* so* so* ss*}", "request", request, "form",
                     json_object_get(run, "form"), "unit", json_object_get(run, "unit"), "verified",
                     verified, "wrong", wrong, "compared", compared, "mean_gflops",
                     verified ? json_real(exp(speed_logs / verified)) : NULL, "mean_ratio",
                     compared ? json_real(exp(ratio_logs / compared)) : NULL, "worst_ratio",
                     compared ? json_real(worst_ratio) : NULL, "worst", compared ? worst : NULL);
}

cli_exit summary_add(json_t *run)
{
    const json_t *results = json_object_get(run, "results");
    json_t *summary = json_array();
    int failed = json_object_set_new(run, "summary", summary);
    json_t *by_request = json_object();
    for (size_t i = 0; i < json_array_size(results) && !failed; i++) {
        json_t *result = json_array_get(results, i);
        const char *request = member_text(result, "request");
        if (json_object_get(by_request, request) == NULL) {
            json_object_set_new(by_request, request, json_array());
        }
        failed = json_array_append(json_object_get(by_request, request), result);
    }
    const char *request = NULL;
    json_t *its_results = NULL;
    json_object_foreach(by_request, request, its_results)
    {
        failed = failed || json_array_append_new(summary, summarise(run, request, its_results));
    }
    json_decref(by_request);
    return failed ? CLI_REFUSE("cannot build the summary") : CLI_SUCCESS;
}

void summary_print(const json_t *run)
{
    const json_t *summary = json_object_get(run, "summary");
    putchar('\n');
    for (size_t i = 0; i < json_array_size(summary); i++) {
        const json_t *entry = json_array_get(summary, i);
        printf("%s: %.0f verified, with a geometric mean of %.2f %s", member_text(entry, "request"),
               member_number(entry, "verified"), member_number(entry, "mean_gflops"),
               member_text(run, "unit"));
        if (member_number(entry, "wrong") > 0) {
            printf(", and %.0f WRONG", member_number(entry, "wrong"));
        }
        puts(".");
        if (member_number(entry, "compared") > 0) {
            printf(
                "  Over the %.0f compared with %s: %.2fx its speed, and %.2fx at worst, on %s.\n",
                member_number(entry, "compared"), member_text(json_object_get(run, "peer"), "name"),
                member_number(entry, "mean_ratio"), member_number(entry, "worst_ratio"),
                member_text(entry, "worst"));
        }
    }
}

/* The arithmetic ceiling depends on the type, so "gflops" is the first run's, beside a table. */
static int join_ceilings(json_t *document, const json_t *run)
{
    json_t *own = json_object_get(run, "ceilings");
    if (own == NULL) {
        return 0;
    }
    if (json_object_get(document, "ceilings") == NULL) {
        json_object_set_new(document, "ceilings", json_copy(own));
        json_object_set_new(json_object_get(document, "ceilings"), "by_type", json_object());
    }
    const json_t *first = json_array_get(json_object_get(run, "results"), 0);
    return json_object_set(json_object_get(json_object_get(document, "ceilings"), "by_type"),
                           member_text(first, "in_type"), json_object_get(own, "gflops"));
}

json_t *summary_join(const json_t *runs)
{
    const json_t *first = json_array_get(runs, 0);
    json_t *document = json_pack("{sO sO* s[] s[]}", "device", json_object_get(first, "device"),
                                 "peer", json_object_get(first, "peer"), "results", "summary");
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        if (join_ceilings(document, run) ||
            json_array_extend(json_object_get(document, "results"),
                              json_object_get(run, "results")) ||
            json_array_extend(json_object_get(document, "summary"),
                              json_object_get(run, "summary"))) {
            json_decref(document);
            return NULL;
        }
    }
    return document;
}
