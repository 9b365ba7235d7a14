#include "inspect/each_device.h"

#include "inspect/profile.h"

#include <string.h>

bool each_device_is_asked(const char *selector)
{
    return selector != NULL && strcmp(selector, "all") == 0;
}

cli_exit each_device_visit(const char *selector, device_visitor *visit, void *context)
{
    if (!each_device_is_asked(selector)) {
        return visit(context, selector, true);
    }
    json_auto_t *list = profile_list_devices();
    json_auto_t *real = json_array();
    FOR_EACH_IN (device, list, "devices") {
        if (member_flag(device, "simulated")) {
            cli_say("%s is left out, as it is simulated", member_text(device, "selector"));
        } else {
            json_array_append(real, device);
        }
    }
    const size_t count = json_array_size(real);
    if (count == 0) {
        return CLI_REFUSE("there is no device to measure; 'tilegemm devices' says why");
    }
    cli_exit worst = CLI_SUCCESS;
    for (size_t i = 0; i < count; i++) {
        const char *own = member_text(json_array_get(real, i), "selector");
        const cli_exit status = visit(context, own, i + 1 == count);
        if (status != CLI_SUCCESS) {
            cli_say("that was on %s", own);
            worst = worst == CLI_FAILED ? worst : status;
        }
    }
    return worst;
}

cli_exit each_device_print_json(const char *selector, json_t *documents)
{
    if (json_array_size(documents) == 0) {
        return CLI_SUCCESS;
    }
    json_t *first = json_copy(json_array_get(documents, 0));
    if (each_device_is_asked(selector)) {
        json_object_set(first, "devices", documents);
    }
    return cli_print_json(first);
}
