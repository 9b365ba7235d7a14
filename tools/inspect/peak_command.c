#include "cli/commands.h"
#include "cli/options.h"
#include "inspect/cached_device.h"
#include "inspect/profile.h"

#include <stdio.h>
#include <string.h>

static void print_unit(const json_t *entry)
{
    printf("  %-8s%-7s%-6s%-11s", member_text(entry, "unit"), member_text(entry, "input"),
           member_text(entry, "sum"), member_text(entry, "shape"));
}

static void print_peaks(const json_t *found)
{
    static const double giga = 1e9;
    const json_t *device = json_object_get(found, "device");
    printf("%s  %s, with %s\n", member_text(device, "selector"), member_text(device, "name"),
           member_text(device, "driver"));
    printf("  %-8s%-7s%-6s%-11s%12s\n", "unit", "input", "sum", "shape", "peak");
    FOR_EACH_IN (peak, found, "peaks") {
        print_unit(peak);
        printf("%12.1f %s\n", member_number(peak, "operations_per_second") / giga,
               member_is(peak, "sum", "s32") ? "GOP/s" : "GFLOP/s");
    }
    FOR_EACH_IN (failure, found, "failures") {
        print_unit(failure);
        printf("%12s: %s\n", "FAILED", member_text(failure, "reason"));
    }
    printf("  %-32s%12.1f GB/s\n", "memory, read", member_number(found, "bytes_per_second") / giga);
    fflush(stdout);
}

/* Adds the device's document to `all`, unless nothing could be measured. */
static cli_exit measure(const char *selector, bool prints, json_t *all)
{
    tg_device *device = NULL;
    CLI_TRY(cached_device_open(selector, &device));
    tg_error error = TG_ERROR_INIT;
    char *text = NULL;
    const cli_exit status = cli_check(tg_device_peaks(device, &text, &error), &error);
    json_t *found = json_pack("{so}", "device", profile_of_device(device, selector));
    cached_device_close(device);
    if (status != CLI_SUCCESS) {
        json_decref(found);
        return status;
    }
    json_object_update_new(found, library_document(text));
    json_array_append_new(all, found);
    if (prints) {
        printf("%s", json_array_size(all) > 1 ? "\n" : "");
        print_peaks(found);
    }
    const size_t failures = json_array_size(json_object_get(found, "failures"));
    if (failures > 0) {
        return CLI_FAIL("%zu of the probes failed on %s", failures, selector);
    }
    return CLI_SUCCESS;
}

/* One that fails does not keep the others from being measured. */
static cli_exit measure_each(bool prints, json_t *all)
{
    json_t *list = profile_list_devices();
    cli_exit first_failure = CLI_SUCCESS;
    bool has_any = false;
    FOR_EACH_IN (device, list, "devices") {
        if (!member_flag(device, "simulated")) {
            const cli_exit status = measure(member_text(device, "selector"), prints, all);
            first_failure = first_failure != CLI_SUCCESS ? first_failure : status;
            has_any = true;
        }
    }
    json_decref(list);
    if (!has_any) {
        return CLI_REFUSE("there is no device to measure; 'tilegemm devices' says why");
    }
    return first_failure;
}

cli_exit peak_command(int argc, char **argv)
{
    const char *selector = "auto";
    bool json = false;
    const cli_option options[] = {
        {"device", "DEVICE", "auto (the default), vulkan[:N], cuda[:N] or all", cli_parse_text,
         (void *)&selector, 0},
        CLI_JSON_OPTION(&json),
        {0},
    };
    const cli_syntax syntax = {"peak [OPTIONS]",
                               "Measures the rates of a device's matrix units, vector units and "
                               "memory, and verifies each.",
                               options, 0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));

    json_t *all = json_array();
    const cli_exit status =
        strcmp(selector, "all") == 0 ? measure_each(!json, all) : measure(selector, !json, all);
    cli_exit printed = CLI_SUCCESS;
    if (json && json_array_size(all) > 0) {
        /* The first device's members stand alone too, so that one reader serves both. */
        json_t *document = json_copy(json_array_get(all, 0));
        if (strcmp(selector, "all") == 0) {
            json_object_set(document, "devices", all);
        }
        printed = cli_print_json(document);
    }
    json_decref(all);
    return status != CLI_SUCCESS ? status : printed;
}
