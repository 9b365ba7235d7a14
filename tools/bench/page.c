#include "bench/page.h"

#include "bench/html.h"
#include "bench/plot.h"
#include "bench/summary.h"
#include "cli/host_files.h"
#include "files/output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char head[] =
    "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
    "<title>Tilegemm benchmark</title>\n<style>\n"
    ":root { color-scheme: light dark; --line: #8884; --card: #8881; --faint: #62676e;\n"
    "  --blue: #1f6ccb; --good: #12805a; --bad: #c92a2a; }\n"
    "@media (prefers-color-scheme: dark) {\n"
    "  :root { --faint: #a2a8b0; --blue: #66a9f7; --good: #45c797; --bad: #ff7b72; } }\n"
    "body { font: 15px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 1.5rem auto;\n"
    "  padding: 0 1rem; background: Canvas; }\n"
    "h1 { font-size: 1rem; color: var(--faint); margin: 0; }\n"
    "h2 { font-size: 1.35rem; line-height: 1.25; margin: 2.5rem 0 0; }\n"
    "h1 + h2 { margin-top: .5rem; } h3 { font-size: 1.1rem; margin: 0; } p { margin: .25rem 0; }\n"
    "h2, h3, p, li, code, .cards { overflow-wrap: anywhere; }\n"
    "ul { list-style: none; padding: 0; } small { display: block; font-size: 13px; }\n"
    "small, .faint { color: var(--faint); } .good { color: var(--good); }\n"
    ".bad, strong { color: var(--bad); }\n"
    ".cards { display: grid; grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr));\n"
    "  gap: .75rem; margin: 1rem 0; }\n"
    ".sides { grid-template-columns: repeat(auto-fit, minmax(17rem, 1fr)); }\n"
    ".cards > div { background: var(--card); border-radius: .5rem; padding: .6rem .9rem; }\n"
    ".cards b { font-size: 1.6rem; line-height: 1.25; }\n"
    ".plots { display: flex; flex-wrap: wrap; gap: 1.5rem; }\n"
    "figure { flex: 1 1 22rem; margin: 0; } figcaption { font-weight: 600; }\n"
    "text { font-size: 12px; fill: var(--faint); }\n"
    ".grid { stroke: var(--line); } .tie { stroke: #888; }\n"
    ".roof { stroke: currentColor; stroke-width: 1.5; }\n"
    ".s0 { color: var(--blue); } .s1 { color: var(--good); } .s2 { color: #b066d6; }\n"
    ".s3 { color: #a8891a; } .peer { color: #e06a1b; }\n"
    "circle { fill: currentColor; fill-opacity: .8; }\n"
    "circle.peer { fill: transparent; stroke: currentColor; stroke-width: 1.5; }\n"
    ".table { overflow-x: auto; margin-top: 1rem; }\n"
    "table { border-collapse: collapse; width: 100%; font-size: 14px;\n"
    "  font-variant-numeric: tabular-nums; }\n"
    "th, td { padding: .25rem .6rem; border-bottom: 1px solid var(--line); text-align: right;\n"
    "  white-space: nowrap; }\n"
    "tr:hover { background: var(--card); } code { font-size: 12px; }\n"
    "tr > :first-child { text-align: left; padding-left: 0; }\n"
    ".words { text-align: left; } td.words.wide { width: 30%; white-space: normal; }\n"
    "summary { cursor: pointer; } .cards b { display: block; }\n"
    ".bar { display: inline-block; width: 6rem; height: .6rem; margin-left: .5rem;\n"
    "  background: var(--line); }\n"
    ".bar span { display: block; height: 100%; background: currentColor; }\n"
    ".change { background: linear-gradient(#888, #888) center / 1px 100% no-repeat var(--card); }\n"
    "@media (max-width: 50rem) { .wide { display: none; } }\n"
    "@media (max-width: 34rem) { text { font-size: 17px; } .bar { display: none; }\n"
    "  .change { display: inline-block; width: 2.5rem; }\n"
    "  th, td { padding: .25rem; font-size: 12px; } td strong { display: block; } }\n"
    "</style></head><body>\n<h1>Tilegemm benchmark</h1>\n";

static void write_device(FILE *page, const json_t *run)
{
    const json_t *device = json_object_get(run, "device");
    fputs("<h2>", page);
    html_member(page, device, "name");
    fputs(": ", page);
    html_member(page, run, "form");
    fputs("</h2>\n<p class='faint'>Device ", page);
    html_member(page, device, "selector");
    fputs(", driver ", page);
    html_member(page, device, "driver");
    fputs(". ", page);
    html_member(page, run, "origin");
    fputs(". Times are medians, and means are geometric.</p>\n", page);
    if (profile_is_cpu(device)) {
        fputs("<p><b>" CPU_NOTE "</b></p>\n", page);
    }
}

/* `unit` starts with the G that becomes a T from a thousand up. */
static cli_text spell_rate(double billions, const char *unit)
{
    const double thousand = 1000;
    return billions < thousand ? cli_format("%.1f %s", billions, unit)
                               : cli_format("%.1f T%s", billions / thousand, unit + 1);
}

static void write_limit(FILE *page, const json_t *run, bool of_memory)
{
    const json_t *nearest = summary_nearest(run, of_memory);
    const json_t *ceilings = json_object_get(run, "ceilings");
    if (nearest != NULL) {
        const cli_text limit =
            of_memory ? spell_rate(member_number(ceilings, "gigabytes_per_second"), "GB/s")
                      : spell_rate(member_number(ceilings, "gflops"), member_text(run, "unit"));
        fprintf(page, "<div><small>%s, at best</small><b>%.0f%%</b>of %s<small>%s</small></div>\n",
                of_memory ? "Memory" : "Arithmetic", 100 * member_number(nearest, "roofline"),
                limit.string, result_shape(nearest, "×").string);
    }
}

static void write_headlines(FILE *page, const json_t *run)
{
    const json_t *fastest = NULL;
    size_t wrong = 0;
    FOR_EACH_IN (result, run, "results") {
        if (result_is_wrong(result)) {
            wrong++;
        } else if (member_number(result, "gflops") > member_number(fastest, "gflops")) {
            fastest = result;
        }
    }
    fputs("<div class='cards'>\n", page);
    if (fastest != NULL) {
        const cli_text rate =
            spell_rate(member_number(fastest, "gflops"), member_text(run, "unit"));
        const char *unit = strchr(rate.string, ' ');
        fprintf(page, "<div><small>Fastest</small><b>%.*s</b>%s<small>%s</small></div>\n",
                (int)(unit - rate.string), rate.string, unit, result_shape(fastest, "×").string);
    }
    write_limit(page, run, false);
    write_limit(page, run, true);
    const size_t count = json_array_size(json_object_get(run, "results"));
    fprintf(page, "<div><small>%s</small><b class='%s'>%zu</b> of %zu</div>\n</div>\n",
            wrong ? "Wrong results" : "Verified results", wrong ? "bad" : "good",
            wrong ? wrong : count, count);
}

/* It is also the plots' legend. */
static void write_summary(FILE *page, const json_t *run)
{
    const json_t *summary = json_object_get(run, "summary");
    const json_t *other = json_object_get(run, "peer");
    fputs("<ul>\n", page);
    for (size_t i = 0; i < json_array_size(summary); i++) {
        const json_t *entry = json_array_get(summary, i);
        fprintf(page, "<li><span class='s%zu'>●</span> Tilegemm, ", i % PLOT_COLOURS);
        html_member(page, entry, "request");
        fprintf(page, ": %.0f verified, with a mean of %.2f %s.", member_number(entry, "verified"),
                member_number(entry, "mean_gflops"), member_text(run, "unit"));
        if (member_number(entry, "wrong") > 0) {
            fprintf(page, " <strong>%.0f wrong.</strong>", member_number(entry, "wrong"));
        }
        if (member_number(entry, "compared") > 0) {
            fprintf(
                page,
                " Over the %.0f compared, <b>%.2f×</b> the peer's speed, and %.2f× at worst, on ",
                member_number(entry, "compared"), member_number(entry, "mean_ratio"),
                member_number(entry, "worst_ratio"));
            html_member(page, entry, "worst");
            fputc('.', page);
        }
        fputs("</li>\n", page);
    }
    if (other != NULL) {
        fputs("<li><span class='peer'>○</span> The peer, ", page);
        html_member(page, other, "name");
        fputc(' ', page);
        html_member(page, other, "version");
        fputs(", on its fastest path.</li>\n", page);
    }
    fputs("</ul>\n", page);
}

static void write_baseline(FILE *page, const json_t *baseline)
{
    if (member_number(baseline, "ratio") > 0) {
        fputs("<td>", page);
        html_member(page, baseline, "name");
        fprintf(page, ": %.2f<td>%.2f×", member_number(baseline, "gflops"),
                member_number(baseline, "ratio"));
    } else {
        fputs(result_is_wrong(baseline) ? "<td><strong>WRONG</strong><td>–" : "<td>–<td>–", page);
    }
}

static void write_row(FILE *page, const json_t *result, int colour, bool has_peer,
                      bool has_baseline)
{
    const json_t *rival = result_rival(result);
    fprintf(page, "<tr><td><span class='s%d'>●</span> %s <span class='faint'>", colour,
            result_shape(result, "×").string);
    html_member(page, result, "layout");
    fprintf(page, "</span><td class='wide'>%.4f<td class='wide faint'>%.0f%%",
            member_number(result, "seconds") * 1e3, result_spread_percent(result));
    if (member_flag(result, "verified")) {
        fprintf(page, "<td>%.2f", member_number(result, "gflops"));
    } else {
        fputs("<td><strong>WRONG</strong>", page);
    }
    if (json_object_get(result, "roofline") != NULL) {
        const double percent = 100 * member_number(result, "roofline");
        fprintf(page, "<td>%.0f%%<span class='bar s%d'><span style='width:%.0f%%'></span></span>",
                percent, colour, fmin(percent, 100));
    } else {
        fputs("<td>–", page);
    }
    if (rival != NULL && has_peer) {
        fprintf(page, "<td class='wide'>%.2f<td>%.2f×%s", member_number(rival, "gflops"),
                member_number(rival, "ratio"),
                member_flag(rival, "rounded_a") ? " (rounded A)" : "");
    } else if (has_peer) {
        fputs("<td class='wide'>–<td>–", page);
    }
    if (has_baseline) {
        write_baseline(page, json_object_get(result, "baseline"));
    }
    fputs("<td class='words wide'>", page);
    html_kernel(page, result);
    fputc('\n', page);
}

static void write_run(FILE *page, const json_t *run)
{
    write_device(page, run);
    write_headlines(page, run);
    write_summary(page, run);
    fputs("<div class='plots'>\n", page);
    plot_roofline(page, run);
    plot_sizes(page, run);

    const bool has_peer = json_object_get(run, "peer") != NULL;
    bool has_baseline = false;
    FOR_EACH_IN (result, run, "results") {
        has_baseline |= json_object_size(json_object_get(result, "baseline")) > 0;
    }
    fprintf(page,
            "</div>\n<div class='table'><table>\n<tr><th>M×N×K<th class='wide'>ms<th "
            "class='wide'>Spread"
            "<th>%s<th>Roofline%s%s<th class='words wide'>Kernel\n",
            member_text(run, "unit"), has_peer ? "<th class='wide'>Peer<th>To peer" : "",
            has_baseline ? "<th>Baseline<th>Ratio" : "");
    json_auto_t *colours = plot_colours(run);
    FOR_EACH_IN (result, run, "results") {
        write_row(page, result, (int)member_integer(colours, member_text(result, "request")),
                  has_peer, has_baseline);
    }
    fputs("</table></div>\n", page);
}

static void write_runs(FILE *page, const json_t *runs)
{
    for (size_t i = 0; i < json_array_size(runs); i++) {
        write_run(page, json_array_get(runs, i));
    }
}

cli_exit page_write(const char *path, const json_t *runs)
{
    return page_write_body(path, write_runs, runs);
}

cli_exit page_write_body(const char *path, page_body *body, const json_t *subject)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *page = host_open_memory(&bytes, &size);
    if (page == NULL) {
        return CLI_REFUSE("out of host memory for the page");
    }
    fputs(head, page);
    body(page, subject);
    fputs("</body></html>\n", page);
    const bool failed = ferror(page) != 0;
    cli_exit status;
    if (host_close_memory(page, &bytes, &size) == 0 && !failed) {
        status = output_write(path, &(text){bytes, bytes + size}, 1);
    } else {
        status = CLI_REFUSE("out of host memory for the page");
    }
    free(bytes);
    return status;
}
