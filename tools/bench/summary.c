#include "bench/summary.h"

#include "inspect/profile.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

cli_text result_shape(const json_t *result, const char *times)
{
    return cli_format("%.0f%s%.0f%s%.0f", member_number(result, "m"), times,
                      member_number(result, "n"), times, member_number(result, "k"));
}

double result_spread_percent(const json_t *entry)
{
    const double range = member_number(entry, "max_seconds") - member_number(entry, "min_seconds");
    return 100 * range / member_number(entry, "seconds");
}

bool result_is_wrong(const json_t *entry)
{
    return json_object_size(entry) > 0 && !member_flag(entry, "verified");
}

const json_t *result_rival(const json_t *result)
{
    const json_t *rival = NULL;
    FOR_EACH_IN (other, result, "peers") {
        const double ratio = member_number(other, "ratio");
        if (ratio > 0 && (rival == NULL || ratio < member_number(rival, "ratio"))) {
            rival = other;
        }
    }
    return rival;
}

double result_flops(const json_t *result)
{
    const double rows = member_number(result, "m") *
                        fmax(1, member_number(result, "experts_per_token")) *
                        fmax(1, member_number(result, "batches"));
    const json_t *widths = json_object_get(result, "widths");
    double weights = 0;
    for (size_t i = 1; i < json_array_size(widths); i++) {
        weights += json_number_value(json_array_get(widths, i - 1)) *
                   json_number_value(json_array_get(widths, i));
    }
    const bool is_network = weights >= 1 && weights <= TG_MAX_LAYERS * pow(TG_MAX_LAYER_WIDTH, 2);
    return 2 * rows *
           (is_network ? weights : member_number(result, "n") * member_number(result, "k"));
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

bool roofline_is_of_memory(const json_t *run, const json_t *result)
{
    return roofline_at(run, result_intensity(result)) <
           member_number(json_object_get(run, "ceilings"), "gflops");
}

const json_t *summary_nearest(const json_t *run, bool of_memory)
{
    const json_t *nearest = NULL;
    FOR_EACH_IN (result, run, "results") {
        if (roofline_is_of_memory(run, result) == of_memory &&
            member_number(result, "roofline") > member_number(nearest, "roofline")) {
            nearest = result;
        }
    }
    return nearest;
}

/* To the minute. */
static cli_text spell_date(const char *date)
{
    const int day = (int)strlen("2000-01-01");
    return strlen(date) > (size_t)day ? cli_format("%.*s %.5s UTC", day, date, date + day + 1)
                                      : cli_format("%s", date);
}

void summary_set_origin(json_t *run)
{
    json_auto_t *versions = json_object();
    const char *first = "";
    const char *last = "";
    FOR_EACH_IN (result, run, "results") {
        const char *version = member_text(result, "version");
        const char *date = member_text(result, "date");
        json_object_set_new(versions, *version ? version : "before 1.1", json_null());
        first = *first == '\0' || (*date != '\0' && strcmp(date, first) < 0) ? date : first;
        last = strcmp(date, last) > 0 ? date : last;
    }
    cli_text words = {""};
    FOR_EACH_KEY (version, versions) {
        CLI_APPEND(words.string, "%s%s", words.string[0] ? " and " : "Tilegemm ", version);
    }
    CLI_APPEND(words.string, ", %s", *first ? spell_date(first).string : "undated");
    if (strcmp(spell_date(first).string, spell_date(last).string) != 0) {
        CLI_APPEND(words.string, " to %s", spell_date(last).string);
    }
    json_object_set_new(run, "origin", json_string(words.string));
}

void summary_take_results(json_t *run, json_t *results)
{
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        const double share =
            member_number(result, "gflops") / roofline_at(run, result_intensity(result));
        if (isfinite(share) && member_flag(result, "verified")) {
            json_object_set_new(result, "roofline", json_real(share));
        }
    }
    json_array_extend(json_object_get(run, "results"), results);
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
    char worst[sizeof(cli_text) + sizeof " nt"] = "";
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
            snprintf(worst, sizeof worst, "%s %.2s", result_shape(result, "x").string,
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
    json_auto_t *by_request = json_object();
    FOR_EACH_IN (result, run, "results") {
        const char *request = member_text(result, "request");
        if (json_object_get(by_request, request) == NULL) {
            json_object_set_new(by_request, request, json_array());
        }
        json_array_append(json_object_get(by_request, request), result);
    }
    summary_set_origin(run);
    json_t *summary = json_array();
    json_object_set_new(run, "summary", summary);
    FOR_EACH_KEY (request, by_request) {
        const json_t *results = json_object_get(by_request, request);
        if (json_array_append_new(summary, summarise(run, request, results)) != 0) {
            return CLI_REFUSE("cannot build the summary");
        }
    }
    return CLI_SUCCESS;
}

json_t *summary_join(const json_t *runs)
{
    json_t *results = json_array();
    json_t *summary = json_array();
    json_t *ceilings = NULL;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        json_t *own_results = json_object_get(run, "results");
        json_array_extend(results, own_results);
        json_array_extend(summary, json_object_get(run, "summary"));

        /* The arithmetic ceiling depends on the type, so "gflops" is the first, beside a table. */
        json_t *own = json_object_get(run, "ceilings");
        if (ceilings == NULL && own != NULL) {
            ceilings = json_copy(own);
            json_object_set_new(ceilings, "by_type", json_object());
        }
        if (own != NULL) {
            json_object_set(json_object_get(ceilings, "by_type"),
                            member_text(json_array_get(own_results, 0), "in_type"),
                            json_object_get(own, "gflops"));
        }
    }
    const json_t *first = json_array_get(runs, 0);
    return json_pack("{sO sO* sO sO* so so so*}", "version", json_object_get(first, "version"),
                     "date", json_object_get(first, "date"), "device",
                     json_object_get(first, "device"), "peer", json_object_get(first, "peer"),
                     "results", results, "summary", summary, "ceilings", ceilings);
}
