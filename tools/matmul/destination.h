/* Where the result of a product of files goes, and how it is announced. */
#ifndef TILEGEMM_MATMUL_DESTINATION_H
#define TILEGEMM_MATMUL_DESTINATION_H

#include "matmul/request.h"

typedef struct destination {
    const char *path;
    bool json;
} destination;

/* clang-format off */
#define OUTPUT_OPTION(to) \
    {"output", "FILE", "where the result goes: FILE.npy, or FILE.safetensors as tensor D", \
     cli_parse_text, (void *)&(to)->path, 'o'}
/* clang-format on */

/* Once the options are parsed. `usage` is the command's. */
cli_exit destination_check(const destination *to, const char *usage);

/* Runs a request that is settled, writes its result, and says what ran. */
cli_exit destination_fill(const destination *to, const product_request *request);

#endif
