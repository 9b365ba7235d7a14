/* tilegemm peak: one table of a device's rates. */
#include "cli/commands.h"
#include "inspect/cached_device.h"
#include "inspect/description.h"
#include "inspect/each_device.h"
#include "inspect/profile.h"

#include <stdio.h>

typedef struct peak_run {
    const char *selector;
    bool json;
    json_t *documents; /* One for each device on which anything could be measured. */
} peak_run;

static void print_unit(const json_t *entry)
{
    printf("  %-8s%-7s%-6s%-11s", member_text(entry, "unit"), member_text(entry, "input"),
           member_text(entry, "sum"), member_text(entry, "shape"));
}

static void print_peaks(const json_t *found)
{
    static const double giga = 1e9;
    const json_t *device = json_object_get(found, "device");
    printf("%s  %s, driver %s\n", member_text(device, "selector"), member_text(device, "name"),
           member_text(device, "driver"));
    if (profile_is_cpu(device)) {
        puts(CPU_NOTE);
    }
    printf("  %-8s%-7s%-6s%-11s%12s\n", "unit", "input", "sum", "MxNxK", "peak");
    FOR_EACH_IN (peak, found, "peaks") {
        print_unit(peak);
        printf("%12.1f %s\n", member_number(peak, "operations_per_second") / giga,
               describe_speed_unit(tg_type_from_name(member_text(peak, "input"))));
    }
    FOR_EACH_IN (failure, found, "failures") {
        print_unit(failure);
        printf("%12s: %s\n", "FAILED", member_text(failure, "reason"));
    }
    printf("  %-32s%12.1f GB/s\n", "memory, read", member_number(found, "bytes_per_second") / giga);
    fflush(stdout);
}

static cli_exit add_peaks(const peak_run *run, tg_device *device, const char *selector)
{
    char *text = NULL;
    CLI_TRY_TG(tg_device_peaks(device, &text, &error));
    json_t *found =
        describe_origin(json_pack("{so}", "device", profile_of_device(device, selector)));
    json_object_update_new(found, library_document(text));
    json_array_append_new(run->documents, found);
    if (!run->json) {
        printf("%s", json_array_size(run->documents) > 1 ? "\n" : "");
        print_peaks(found);
    }
    const size_t failures = json_array_size(json_object_get(found, "failures"));
    return failures > 0 ? CLI_FAIL("%zu of the probes failed", failures) : CLI_SUCCESS;
}

static cli_exit measure(void *context, const char *selector, bool is_last)
{
    const peak_run *run = context;
    tg_device *device = NULL;
    cli_exit status = cached_device_open(selector, &device);
    status = status ? status : add_peaks(run, device, selector);
    const cli_exit printed =
        is_last && run->json ? each_device_print_json(run->selector, run->documents) : CLI_SUCCESS;
    cached_device_close(device);
    return status ? status : printed;
}

cli_exit peak_command(int argc, char **argv)
{
    peak_run run = {0};
    const cli_option options[] = {
        EACH_DEVICE_OPTION((void *)&run.selector),
        CLI_JSON_OPTION(&run.json),
        {0},
    };
    const cli_syntax syntax = {"peak [OPTIONS]",
                               "Measures the rates of a device's matrix units, vector units and "
                               "memory,\nand verifies each.",
                               options, 0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));
    run.documents = json_array();
    const cli_exit status = each_device_visit(run.selector, measure, &run);
    json_decref(run.documents);
    return status;
}
