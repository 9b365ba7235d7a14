#include "bench/plot.h"

#include "bench/html.h"
#include "bench/summary.h"

#include <math.h>

enum { WIDTH = 540, HEIGHT = 360, LEFT = 68, RIGHT = WIDTH - 22, TOP = 12, BOTTOM = HEIGHT - 46 };

typedef struct axis {
    double least, most; /* Powers of ten. */
    double from, to;    /* In the picture. */
} axis;

typedef struct plot {
    FILE *page;
    const json_t *run;
    double (*abscissa)(const json_t *result);
    axis x, y;
} plot;

static void widen(axis *line, double value)
{
    if (value > 0) {
        line->least = fmin(line->least, floor(log10(value) - 0.02));
        line->most = fmax(line->most, ceil(log10(value) + 0.02));
    }
}

static double place(const axis *line, double value)
{
    const double share = (log10(value) - line->least) / (line->most - line->least);
    return line->from + (share * (line->to - line->from));
}

static plot plot_of(FILE *page, const json_t *run, double (*abscissa)(const json_t *))
{
    plot chart = {page,
                  run,
                  abscissa,
                  {INFINITY, -INFINITY, LEFT, RIGHT},
                  {INFINITY, -INFINITY, BOTTOM, TOP}};
    FOR_EACH_IN (result, run, "results") {
        widen(&chart.x, abscissa(result));
        widen(&chart.y, member_number(result, "gflops"));
        widen(&chart.y, member_number(result_rival(result), "gflops"));
    }
    return chart;
}

static void draw_line(FILE *page, const char *style, double x1, double y1, double x2, double y2)
{
    fprintf(page, "<line class='%s' x1='%.1f' y1='%.1f' x2='%.1f' y2='%.1f'/>\n", style, x1, y1, x2,
            y2);
}

/* Short enough for a phone's width, as in 0.01, 100 or 10k. */
static cli_text name_power(int power)
{
    static const char *const prefixes[] = {"", "k", "M", "G"};
    const int thousands =
        power > 0 && power < 3 * (int)(sizeof prefixes / sizeof *prefixes) ? power / 3 : 0;
    return cli_format("%g%s", pow(10, power - (3 * thousands)), prefixes[thousands]);
}

static void draw_axes(const plot *chart, const char *title, const char *x_label)
{
    FILE *page = chart->page;
    fprintf(page, "<figure><figcaption>%s</figcaption>\n", title);
    fprintf(page, "<svg viewBox='0 0 %d %d' role='img' aria-label='%s'>\n", WIDTH, HEIGHT, title);
    for (int power = (int)chart->x.least; power <= (int)chart->x.most; power++) {
        const double x = place(&chart->x, pow(10, power));
        draw_line(page, "grid", x, TOP, x, BOTTOM);
        fprintf(page, "<text x='%.1f' y='%d' text-anchor='middle'>%s</text>\n", x, BOTTOM + 19,
                name_power(power).string);
    }
    for (int power = (int)chart->y.least; power <= (int)chart->y.most; power++) {
        const double y = place(&chart->y, pow(10, power));
        draw_line(page, "grid", LEFT, y, RIGHT, y);
        fprintf(page, "<text x='%d' y='%.1f' text-anchor='end'>%s</text>\n", LEFT - 6, y + 4,
                name_power(power).string);
    }
    fprintf(page, "<text x='%d' y='%d' text-anchor='middle'>%s</text>\n", (LEFT + RIGHT) / 2,
            HEIGHT - 5, x_label);
    fprintf(page, "<text transform='translate(14 %d) rotate(-90)' text-anchor='middle'>%s</text>\n",
            (TOP + BOTTOM) / 2, member_text(chart->run, "unit"));
}

json_t *plot_colours(const json_t *run)
{
    const json_t *summary = json_object_get(run, "summary");
    json_t *colours = json_object();
    for (size_t i = 0; i < json_array_size(summary); i++) {
        json_object_set_new(colours, member_text(json_array_get(summary, i), "request"),
                            json_integer((json_int_t)(i % PLOT_COLOURS)));
    }
    return colours;
}

/* `entry` is the result or its rival, and `name` is the member that names it. */
static void finish_mark(const plot *chart, const json_t *result, const json_t *entry,
                        const char *name)
{
    FILE *page = chart->page;
    fprintf(page, "<title>%s: %.2f %s, ", result_shape(result, "×").string,
            member_number(entry, "gflops"), member_text(chart->run, "unit"));
    html_member(page, entry, name);
    fputs("</title></circle>\n", page);
}

static void draw_results(const plot *chart)
{
    FILE *page = chart->page;
    json_auto_t *colours = plot_colours(chart->run);
    FOR_EACH_IN (result, chart->run, "results") {
        const json_t *rival = result_rival(result);
        if (!member_flag(result, "verified")) {
            continue;
        }
        const double x = place(&chart->x, chart->abscissa(result));
        const double y = place(&chart->y, member_number(result, "gflops"));
        if (member_number(rival, "gflops") > 0) {
            const double rival_y = place(&chart->y, member_number(rival, "gflops"));
            draw_line(page, "tie", x, y, x, rival_y);
            fprintf(page, "<circle class='peer' cx='%.1f' cy='%.1f' r='5.5'>", x, rival_y);
            finish_mark(chart, result, rival, "peer");
        }
        fprintf(page, "<circle class='s%.0f' cx='%.1f' cy='%.1f' r='4'>",
                member_number(colours, member_text(result, "request")), x, y);
        finish_mark(chart, result, result, "kernel");
    }
    fputs("</svg></figure>\n", page);
}

void plot_roofline(FILE *page, const json_t *run)
{
    plot chart = plot_of(page, run, result_intensity);
    const double left = pow(10, chart.x.least);
    const double right = pow(10, chart.x.most);
    const double foot = roofline_at(run, left);
    const double top = roofline_at(run, right);
    widen(&chart.y, foot);
    widen(&chart.y, top);
    draw_axes(&chart, top > 0 ? "Roofline" : "Speed against intensity",
              "Operations for each byte of the operands");
    if (foot > 0) {
        const double ridge = place(&chart.x, left * top / foot);
        const double height = place(&chart.y, top);
        draw_line(page, "roof", LEFT, place(&chart.y, foot), ridge, height);
        draw_line(page, "roof", ridge, height, RIGHT, height);
    }
    draw_results(&chart);
}

static double gflop_of(const json_t *result)
{
    return result_flops(result) * 1e-9;
}

void plot_sizes(FILE *page, const json_t *run)
{
    const plot chart = plot_of(page, run, gflop_of);
    draw_axes(&chart, "Speed against size", "Billions of operations in one product");
    draw_results(&chart);
}
