#include "bench/page.h"

#include "bench/html.h"
#include "bench/plot.h"
#include "bench/summary.h"
#include "cli/host_files.h"
#include "files/output.h"

#include <stdlib.h>

static const char head[] =
    "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
    "<title>Tilegemm benchmark</title>\n<style>\n"
    ":root { color-scheme: light dark; --faint: #8884; }\n"
    "body { font: 15px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto;\n"
    "  padding: 0 1rem; }\n"
    "h2, p, li { overflow-wrap: anywhere; }\n"
    "h2 { margin: 2.5rem 0 0; } ul { list-style: none; padding: 0; }\n"
    ".plots { display: flex; flex-wrap: wrap; gap: 1.5rem; }\n"
    "figure { flex: 1 1 22rem; margin: 0; } figcaption { font-weight: 600; }\n"
    "text { font-size: 12px; fill: currentColor; }\n"
    ".grid { stroke: var(--faint); } .tie { stroke: #888; }\n"
    ".roof { stroke: currentColor; stroke-width: 1.5; }\n"
    ".s0 { color: #2474d2; } .s1 { color: #18976b; } .s2 { color: #a352c9; }\n"
    ".s3 { color: #a8891a; } .peer { color: #e06a1b; }\n"
    "circle { fill: currentColor; }\n"
    "circle.peer { fill: transparent; stroke: currentColor; stroke-width: 1.5; }\n"
    ".table { overflow-x: auto; margin-top: 1.5rem; }\n"
    "table { border-collapse: collapse; width: 100%; font-size: 14px;\n"
    "  font-variant-numeric: tabular-nums; }\n"
    "th, td { padding: .2rem .6rem; border-bottom: 1px solid var(--faint); text-align: right;\n"
    "  white-space: nowrap; }\n"
    "tr > :first-child, tr > :last-child { text-align: left; }\n"
    "code { font-size: 12px; } strong { color: #d33; }\n"
    "</style></head><body>\n<h1>Tilegemm benchmark</h1>\n";

static void write_device(FILE *page, const json_t *run)
{
    const json_t *device = json_object_get(run, "device");
    fputs("<h2>", page);
    html_member(page, device, "name");
    fputs("</h2>\n<p>Device ", page);
    html_member(page, device, "selector");
    fputs(", driver ", page);
    html_member(page, device, "driver");
    fputs(". ", page);
    html_member(page, run, "form");
    fputs(". Times are medians, and means are geometric.", page);
    const json_t *ceilings = json_object_get(run, "ceilings");
    if (member_number(ceilings, "gflops") > 0) {
        fprintf(page, " The ceilings were measured at %.1f GFLOP/s and %.1f GB/s.",
                member_number(ceilings, "gflops"), member_number(ceilings, "gigabytes_per_second"));
    }
    if (profile_is_cpu(device)) {
        fputs(" <b>" CPU_NOTE "</b>", page);
    }
    fputs("</p>\n", page);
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

static void write_row(FILE *page, const json_t *result, bool has_peer, bool has_baseline)
{
    const json_t *rival = result_rival(result);
    fprintf(page, "<tr><td>%s<td>", result_shape(result, "×").string);
    html_member(page, result, "layout");
    fprintf(page, "<td>%.4f<td>%.0f%%", member_number(result, "seconds") * 1e3,
            result_spread_percent(result));
    if (member_flag(result, "verified")) {
        fprintf(page, "<td>%.2f", member_number(result, "gflops"));
    } else {
        fputs("<td><strong>WRONG</strong>", page);
    }
    if (json_object_get(result, "roofline") != NULL) {
        fprintf(page, "<td>%.0f%%", 100 * member_number(result, "roofline"));
    } else {
        fputs("<td>–", page);
    }
    if (rival != NULL && has_peer) {
        fprintf(page, "<td>%.2f%s<td>%.2f×", member_number(rival, "gflops"),
                member_flag(rival, "rounded_a") ? " (rounded A)" : "",
                member_number(rival, "ratio"));
    } else if (has_peer) {
        fputs("<td>–<td>–", page);
    }
    if (has_baseline) {
        write_baseline(page, json_object_get(result, "baseline"));
    }
    fputs("<td><code>", page);
    html_member(page, result, "kernel");
    fprintf(page, "</code>%s\n", member_flag(result, "tuned") ? " (tuned)" : "");
}

static void write_run(FILE *page, const json_t *run)
{
    write_device(page, run);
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
            "</div>\n<div class='table'><table>\n<tr><th>M×N×K<th>Layout<th>ms<th>Spread"
            "<th>%s<th>Roofline%s%s<th>Kernel\n",
            member_text(run, "unit"), has_peer ? "<th>Peer<th>Ratio" : "",
            has_baseline ? "<th>Baseline<th>Ratio" : "");
    FOR_EACH_IN (result, run, "results") {
        write_row(page, result, has_peer, has_baseline);
    }
    fputs("</table></div>\n", page);
}

cli_exit page_write(const char *path, const json_t *runs)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *page = host_open_memory(&bytes, &size);
    if (page == NULL) {
        return CLI_REFUSE("out of host memory for the page");
    }
    fputs(head, page);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        write_run(page, json_array_get(runs, i));
    }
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
