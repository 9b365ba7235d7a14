#include "matmul/destination.h"

#include "files/array_file.h"
#include "files/output.h"
#include "inspect/profile.h"
#include "matmul/product.h"

#include <stdio.h>
#include <stdlib.h>

cli_exit destination_check(const destination *to, const char *usage)
{
    if (to->path == NULL) {
        return CLI_REFUSE("-o is missing; usage: tilegemm %s", usage);
    }
    if (to->json && output_is_stdout(to->path)) {
        return CLI_REFUSE("%s: is stdout, where the JSON goes; write to another file", to->path);
    }
    return CLI_SUCCESS;
}

static cli_exit fill(const destination *to, const product_request *request, product_result *result)
{
    const tg_type type = request->types[TG_OPERAND_D].host;
    const array_shape *shape = &request->geometry.result;
    CLI_TRY(array_file_check_output(to->path, type));
    CLI_TRY(product_run(request, result));
    CLI_TRY(array_file_write(to->path, type, shape, result->d.owned));
    if (to->json) {
        return cli_print_json(json_incref(result->report));
    }
    if (!output_is_stream(to->path)) { /* It may be this very stream. */
        printf("%s: %s %s, from %s on %s\n", to->path, tg_type_name(type),
               shape_to_text(shape).string, member_text(result->report, "kernel"),
               member_text(result->report, "device_name"));
    }
    return CLI_SUCCESS;
}

cli_exit destination_fill(const destination *to, const product_request *request)
{
    product_result result = {.d.owned = NULL};
    const cli_exit status = fill(to, request, &result);
    free(result.d.owned);
    json_decref(result.report);
    return status;
}
