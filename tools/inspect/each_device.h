/* What the commands that measure share: --device all, and the JSON for several devices. */
#ifndef TILEGEMM_INSPECT_EACH_DEVICE_H
#define TILEGEMM_INSPECT_EACH_DEVICE_H

#include "cli/options.h"

/* clang-format off */
#define EACH_DEVICE_OPTION(target) \
    {"device", "DEVICE", "auto (the default), vulkan[:N], cuda[:N] or all", cli_parse_text, target, 0}
/* clang-format on */

/* Whether a selector, which may be NULL, is "all". */
bool each_device_is_asked(const char *selector);

typedef cli_exit device_visitor(void *context, const char *selector, bool is_last);

/* Visits the one device, or for "all" each that is not simulated. One that fails or refuses does
 * not keep the others from their turn. A failure is returned before a refusal. */
cli_exit each_device_visit(const char *selector, device_visitor *visit, void *context);

/* Prints the first of the devices' documents, if there is any. For "all" it also has every one as
 * its "devices", so that a reader of one device's serves both. */
cli_exit each_device_print_json(const char *selector, json_t *documents);

#endif
