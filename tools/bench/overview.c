#include "bench/overview.h"

#include "bench/summary.h"
#include "inspect/profile.h"

#include <stdio.h>
#include <string.h>

#define ROW_FORMAT "%-16s %9s %9s %8s  %-10s  %-*.*s"

enum { FAMILY_WIDTH = 11 }; /* Of those that are planned where there is a coopmat kernel. */

static const char *name_kind(const json_t *device)
{
    const char *const kinds[][2] = {
        {"discrete", "A discrete GPU"}, {"integrated", "An integrated GPU"}, {"cpu", "A CPU"}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (member_is(device, "kind", kinds[i][0])) {
            return kinds[i][1];
        }
    }
    return "A device";
}

void overview_print_device(const json_t *device)
{
    const bool has_matrices = json_array_size(json_object_get(device, "matrices")) > 0;
    printf("%s  %s\n", member_text(device, "selector"), member_text(device, "name"));
    printf("%s with %.1f GiB of memory, and %s matrix instructions.\n", name_kind(device),
           member_number(device, "memory_bytes") / 0x1p30, has_matrices ? "with" : "without");
    printf("Driver %s\n", member_text(device, "driver"));
    if (profile_is_cpu(device)) {
        puts(CPU_NOTE);
    }
    fflush(stdout);
}

void overview_print_heading(const json_t *run, bool has_forced)
{
    const json_t *ceilings = json_object_get(run, "ceilings");
    printf("\n%s.", member_text(run, "form"));
    if (member_number(ceilings, "gflops") > 0) {
        printf(" Its limits: %.1f %s, and %.1f GB/s from memory.",
               member_number(ceilings, "gflops"), member_text(run, "unit"),
               member_number(ceilings, "gigabytes_per_second"));
    }
    printf("\n" ROW_FORMAT "%s\n", "MxNxK", "ms", member_text(run, "unit"), "of limit",
           "limited by", has_forced ? FAMILY_WIDTH : 0, FAMILY_WIDTH, "kernel",
           has_forced ? "   coopmat" : "");
    fflush(stdout);
}

static cli_text speed_of(const json_t *result)
{
    return result_is_wrong(result) ? cli_format("WRONG")
                                   : cli_format("%.1f", member_number(result, "gflops"));
}

void overview_print_race(const json_t *run, const json_t *results)
{
    const json_t *chosen = json_array_get(results, 0);
    const json_t *forced = json_array_get(results, 1);
    const double share = member_number(chosen, "roofline");
    const char *limit = roofline_is_of_memory(run, chosen) ? "memory" : "arithmetic";
    const char *kernel = member_text(chosen, "kernel");
    printf(ROW_FORMAT, result_shape(chosen, "x").string,
           cli_format("%.3f", member_number(chosen, "seconds") * 1e3).string,
           speed_of(chosen).string, share > 0 ? cli_format("%.0f%%", 100 * share).string : "-",
           share > 0 ? limit : "-", forced ? FAMILY_WIDTH : 0, (int)strcspn(kernel, ":"), kernel);
    if (forced != NULL) {
        printf(" %9s", speed_of(forced).string);
    }
    putchar('\n');
    fflush(stdout);
}

void overview_print_summary(const json_t *run)
{
    putchar('\n');
    for (int of_memory = 0; of_memory <= 1; of_memory++) {
        const json_t *nearest = summary_nearest(run, of_memory);
        if (nearest != NULL) {
            printf("At best we reach %.0f%% of the limit of its %s, on %s.\n",
                   100 * member_number(nearest, "roofline"), of_memory ? "memory" : "arithmetic",
                   result_shape(nearest, "x").string);
        }
    }
    size_t wrong = 0;
    bool is_over = false;
    FOR_EACH_IN (result, run, "results") {
        is_over |= member_number(result, "roofline") > 1;
        wrong += result_is_wrong(result);
    }
    if (is_over) {
        puts("Over 100% means that a cache helped, or that the device's speed was unsteady.");
    }
    const size_t count = json_array_size(json_object_get(run, "results"));
    if (wrong > 0) {
        printf("%zu of the %zu results are WRONG. ", wrong, count);
    } else {
        printf("All %zu results are verified. ", count);
    }
    printf("Tilegemm %s, %.10s.\n", member_text(run, "version"), member_text(run, "date"));
}

void overview_print_advice(void)
{
    puts("'tilegemm peak' shows the limits of every type; 'tilegemm --help' has the rest.");
}
