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

    if (json_array_size(json_object_get(device, "matrices")) == 0) {
        puts("  matrices       none");
    }
    const char *label = "matrices";
    FOR_EACH_IN (matrix, device, "matrices") {
        printf("  %-15s%.0fx%.0fx%.0f, %s into %s\n", label, member_number(matrix, "m"),
               member_number(matrix, "n"), member_number(matrix, "k"), member_text(matrix, "input"),
               member_text(matrix, "sum"));
        label = "";
    }
}

static void print_list(const json_t *list)
{
    if (json_array_size(json_object_get(list, "devices")) == 0) {
        puts("There is no usable device.");
    }
    FOR_EACH_IN (device, list, "devices") {
        print_device(device);
    }
    FOR_EACH_IN (entry, list, "unusable") {
        print_heading(entry);
        printf("  unusable       %s\n", member_text(entry, "reason"));
    }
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

    tg_device *device = NULL;
    CLI_TRY_TG(selector ? tg_device_open(selector, &device, &error) : TG_OK);
    json_t *list = selector ? json_pack("{s[o] s[]}", "devices",
                                        profile_of_device(device, selector), "unusable")
                            : profile_list_devices();
    tg_device_destroy(device);
    if (json) {
        return cli_print_json(list);
    }
    print_list(list);
    json_decref(list);
    return CLI_SUCCESS;
}
