/* What the check command was asked to do. */
#ifndef TILEGEMM_CONFORMANCE_CHECK_REQUEST_H
#define TILEGEMM_CONFORMANCE_CHECK_REQUEST_H

#include "conformance/cases.h"
#include "inspect/recipe.h"

typedef struct check_request {
    const char *device, *tuning_path;
    case_request cases;
    int64_t seed;
    const char *numbers; /* Of the cases to run, with commas between them. NULL: all. */
    cli_shape shape;     /* M is negative unless one product's kernel is to be checked. */
    cli_layout layout;
    product_recipe recipe;
    bool json, list, progress;
    cli_text rerun; /* The command, for a shell, less --case and how it reports. */
} check_request;

cli_exit check_request_parse(int argc, char **argv, check_request *request);

#endif
