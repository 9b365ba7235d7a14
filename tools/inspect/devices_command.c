#include "cli/commands.h"
#include "cli/options.h"
#include "inspect/profile.h"

#include <stdio.h>
#include <string.h>

/* A whole backend is named by its selector alone. */
static void print_heading(const json_t *entry)
{
    const char *selector = member_text(entry, "selector");
    const char *name = member_text(entry, "name");
    if (strcmp(selector, name) == 0) {
        puts(selector);
    } else {
        printf("%s  %s\n", selector, name);
    }
}

static void print_device(const json_t *device)
{
    print_heading(device);
    printf("  kind           %s%s\n", member_text(device, "kind"),
           member_flag(device, "simulated") ? ", simulated" : "");
    printf("  driver         %s\n", member_text(device, "driver"));
    printf("  subgroup size  %.0f\n", member_number(device, "subgroup_size"));
    printf("  shared memory  %g KiB\n", member_number(device, "shared_bytes") / 1024);

    const json_t *matrices = json_object_get(device, "matrices");
    if (json_array_size(matrices) == 0) {
        puts("  matrices       none");
    }
    for (size_t i = 0; i < json_array_size(matrices); i++) {
        const json_t *matrix = json_array_get(matrices, i);
        printf("  %-15s%.0fx%.0fx%.0f, %s into %s\n", i == 0 ? "matrices" : "",
               member_number(matrix, "m"), member_number(matrix, "n"), member_number(matrix, "k"),
               member_text(matrix, "input"), member_text(matrix, "sum"));
    }
}

static void print_list(const json_t *list)
{
    const json_t *devices = json_object_get(list, "devices");
    if (json_array_size(devices) == 0) {
        puts("There is no usable device.");
    }
    for (size_t i = 0; i < json_array_size(devices); i++) {
        print_device(json_array_get(devices, i));
    }
    const json_t *unusable = json_object_get(list, "unusable");
    for (size_t i = 0; i < json_array_size(unusable); i++) {
        const json_t *entry = json_array_get(unusable, i);
        print_heading(entry);
        printf("  unusable       %s\n", member_text(entry, "reason"));
    }
}

/* Narrows the list to the device that `selector` opens. */
static cli_exit list_one(const char *selector, json_t **list)
{
    tg_error error = TG_ERROR_INIT;
    tg_device *device = NULL;
    CLI_TRY(cli_check(tg_device_open(selector, &device, &error), &error));
    json_t *profile = NULL;
    const cli_exit status = profile_of_device(device, selector, &profile);
    tg_device_destroy(device);
    if (status == CLI_SUCCESS) {
        *list = json_pack("{s[O] s[]}", "devices", profile, "unusable");
    }
    json_decref(profile);
    return status;
}

cli_exit devices_command(int argc, char **argv)
{
    const char *selector = NULL;
    bool json = false;
    const cli_option options[] = {
        {"device", "DEVICE", "show only this one: auto, vulkan[:N] or cuda[:N]", cli_parse_text,
         (void *)&selector, 0},
        CLI_JSON_OPTION(&json),
        {0},
    };
    const cli_syntax syntax = {
        "devices [OPTIONS]",
        "Lists devices and their matrix shapes, and says why a device or backend is unusable.",
        options, 0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));

    json_t *list = NULL;
    CLI_TRY(selector ? list_one(selector, &list) : profile_list_devices(&list));
    if (json) {
        return cli_print_json(list);
    }
    print_list(list);
    json_decref(list);
    return CLI_SUCCESS;
}
