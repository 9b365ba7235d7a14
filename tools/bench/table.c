#include "bench/table.h"

#include "bench/comparison.h"
#include "bench/summary.h"
#include "inspect/profile.h"

#include <stdio.h>

enum { SHAPE_WIDTH = 17, NAME_COLUMN = 74 };

void table_print_heading(const json_t *run, bool is_first)
{
    const json_t *device = json_object_get(run, "device");
    const json_t *other = json_object_get(run, "peer");
    printf("%s%s, driver %s\n", is_first ? "" : "\n", member_text(device, "name"),
           member_text(device, "driver"));
    if (profile_is_cpu(device)) {
        puts(CPU_NOTE);
    }
    const json_t *ceilings = json_object_get(run, "ceilings");
    if (member_number(ceilings, "gflops") > 0) {
        printf("Its ceilings are %.1f %s and %.1f GB/s.\n", member_number(ceilings, "gflops"),
               member_text(run, "unit"), member_number(ceilings, "gigabytes_per_second"));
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
    char share[16] = "";
    if (json_object_get(entry, "roofline") != NULL) {
        snprintf(share, sizeof share, "%.0f%%", 100 * member_number(entry, "roofline"));
    }
    printf("%-*s %-6s %10.4f %9.2f %8s %6.0f%%  %-8s  ", SHAPE_WIDTH, shape,
           member_text(entry, "layout"), member_number(entry, "seconds") * 1e3,
           member_number(entry, "gflops"), share, result_spread_percent(entry),
           member_flag(entry, "verified") ? "verified" : "WRONG");
}

static void print_ours(const char *shape, const json_t *result)
{
    print_measurements(shape, result);
    printf("%s%s%s\n", member_text(result, "kernel"),
           member_flag(result, "tuned") ? " (tuned)" : "",
           member_flag(result, "forced") ? " (forced)" : "");

    FOR_EACH_IN (other, result, "peers") {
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

static void print_peers(const char *shape, const json_t *result)
{
    FOR_EACH_IN (other, result, "peers") {
        print_measurements(shape, other);
        printf("%s, %s (%s%s)\n", member_text(other, "peer"), member_text(other, "path"),
               member_text(other, "variant"), member_flag(other, "rounded_a") ? ", rounded" : "");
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
    return member_is(a, "layout", member_text(b, "layout")) &&
           member_number(a, "seconds") == member_number(b, "seconds") &&
           member_number(a, "gflops") == member_number(b, "gflops");
}

void table_print_results(const json_t *results)
{
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const cli_text shape = result_shape(result, "x");
        print_ours(shape.string, result);

        /* What several results were compared with follows the last of them. */
        const json_t *next = json_array_get(results, i + 1);
        const json_t *baseline = json_object_get(result, "baseline");
        const json_t *peers = json_object_get(result, "peers");
        if (!are_one_timing(baseline, json_object_get(next, "baseline"))) {
            print_baseline(shape.string, baseline);
        }
        if (!are_one_timing(json_array_get(peers, 0),
                            json_array_get(json_object_get(next, "peers"), 0))) {
            print_peers(shape.string, result);
        }
    }
    fflush(stdout);
}

void table_print_summary(const json_t *run)
{
    printf("\nMeasured with %s.\n", member_text(run, "origin"));
    FOR_EACH_IN (entry, run, "summary") {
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

/* ---- Comparisons --------------------------------------------------------------------------- */

static void print_time(const json_t *timed)
{
    if (timed == NULL) {
        printf(" %10s %6s", "-", "");
    } else {
        printf(" %10.4f %5.0f%%", member_number(timed, "seconds") * 1e3,
               result_spread_percent(timed));
    }
}

static void print_change(const json_t *product)
{
    const json_t *result = comparison_either(product);
    printf("%-*s %-6s", SHAPE_WIDTH, result_shape(result, "x").string,
           member_text(result, "layout"));
    print_time(json_object_get(product, "old"));
    print_time(json_object_get(product, "new"));
    const double ratio = member_number(product, "ratio");
    printf(" %7s  %s%s\n", ratio > 0 ? cli_format("%.2fx", ratio).string : "-",
           member_text(product, "verdict"),
           member_flag(product, "regression") ? ", REGRESSION" : "");
}

void table_print_comparison(const json_t *comparison)
{
    const char *const sides[][2] = {{"old", "Old"}, {"new", "New"}};
    for (size_t i = 0; i < sizeof sides / sizeof *sides; i++) {
        const json_t *side = json_object_get(comparison, sides[i][0]);
        printf("%s: %s, from %s\n", sides[i][1], member_text(side, "file"),
               member_text(side, "origin"));
        FOR_EACH_IN (device, side, "devices") {
            printf("     %s, driver %s\n", member_text(device, "name"),
                   member_text(device, "driver"));
        }
    }
    puts(COMPARISON_RULE);
    FOR_EACH_IN (group, comparison, "groups") {
        printf("\n%s: %s, kernel %s\n", member_text(group, "device"), member_text(group, "form"),
               member_text(group, "request"));
        printf("%-*s %-6s %10s %6s %10s %6s %7s  %s\n", SHAPE_WIDTH, "MxNxK", "layout", "old ms",
               "spread", "new ms", "spread", "speed", "verdict");
        FOR_EACH_IN (product, group, "products") {
            print_change(product);
        }
    }
    putchar('\n');
    FOR_EACH_IN (note, comparison, "notes") {
        puts(json_string_value(note));
    }
}
