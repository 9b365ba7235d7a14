#include "bench/comparison.h"
#include "bench/html.h"
#include "bench/page.h"
#include "bench/summary.h"

#include <math.h>

static void write_side(FILE *page, const json_t *side, const char *title)
{
    fprintf(page, "<div><small>%s</small><h3>", title);
    html_member(page, side, "file");
    fputs("</h3>", page);
    FOR_EACH_IN (device, side, "devices") {
        html_member(page, device, "name");
        fputs("<small>Driver ", page);
        html_member(page, device, "driver");
        fputs("</small>", page);
    }
    fputs("<small>", page);
    html_member(page, side, "origin");
    fputs("</small></div>\n", page);
}

static void write_time(FILE *page, const json_t *result)
{
    if (result == NULL) {
        fputs("<td class='wide'>–<td class='wide'>", page);
    } else {
        fprintf(page, "<td class='wide'>%.4f<td class='wide faint'>%.0f%%",
                member_number(result, "seconds") * 1e3, result_spread_percent(result));
    }
}

static const char *style_of(const json_t *product)
{
    if (member_is(product, "verdict", "faster")) {
        return "good";
    }
    return member_is(product, "verdict", "slower") || member_flag(product, "regression") ||
                   result_is_wrong(json_object_get(product, "new"))
               ? "bad"
               : "faint";
}

static void write_product(FILE *page, const json_t *product)
{
    const json_t *result = comparison_either(product);
    const json_t *older = json_object_get(product, "old");
    const double ratio = member_number(product, "ratio");
    fprintf(page, "<tr><td>%s <span class='faint'>", result_shape(result, "×").string);
    html_member(page, result, "layout");
    fputs("</span>", page);
    write_time(page, older);
    write_time(page, json_object_get(product, "new"));
    fprintf(page, "<td class='%s'>", style_of(product));
    if (ratio > 0) {
        /* From the middle, and at an end for half or twice the speed. */
        const double half = 50;
        const double length = half * fmin(1, fabs(log2(ratio)));
        fprintf(page,
                "%.2f×<span class='bar change'><span "
                "style='margin-left:%.1f%%;width:%.1f%%'></span></span>",
                ratio, ratio < 1 ? half - length : half, length);
    }
    fprintf(page, "<td class='words %s'>", style_of(product));
    html_member(page, product, "verdict");
    fprintf(page, "%s<td class='words wide'>",
            member_flag(product, "regression") ? " <strong>regression</strong>" : "");
    html_kernel(page, result);
    if (older != NULL && !member_is(older, "kernel", member_text(result, "kernel"))) {
        fputs("<small>in place of</small>", page);
        html_kernel(page, older);
    }
    fputc('\n', page);
}

static void write_comparison(FILE *page, const json_t *comparison)
{
    fputs("<h2>Two runs compared</h2>\n<div class='cards sides'>\n", page);
    write_side(page, json_object_get(comparison, "old"), "Old");
    write_side(page, json_object_get(comparison, "new"), "New");
    fputs("</div>\n<ul>\n", page);
    FOR_EACH_IN (note, comparison, "notes") {
        fputs("<li>", page);
        html_text(page, json_string_value(note));
        fputs("</li>\n", page);
    }
    fputs("</ul>\n<p class='faint'>" COMPARISON_RULE "</p>\n", page);
    FOR_EACH_IN (group, comparison, "groups") {
        fputs("<h2>", page);
        html_member(page, group, "form");
        fputs("</h2>\n<p class='faint'>", page);
        html_member(page, group, "device");
        fputs(", kernel ", page);
        html_member(page, group, "request");
        fputs("</p>\n<div class='table'><table>\n<tr><th>M×N×K<th class='wide'>Old ms"
              "<th class='wide'>Spread<th class='wide'>New ms<th class='wide'>Spread<th>Speed"
              "<th class='words'>Verdict<th class='words wide'>Kernel\n",
              page);
        FOR_EACH_IN (product, group, "products") {
            write_product(page, product);
        }
        fputs("</table></div>\n", page);
    }
}

cli_exit page_write_comparison(const char *path, const json_t *comparison)
{
    return page_write_body(path, write_comparison, comparison);
}
