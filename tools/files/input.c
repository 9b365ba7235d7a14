#include "files/input.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

cli_exit input_read(const char *path, const char *what, size_t limit, char **bytes, size_t *size)
{
    *bytes = NULL;
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        return CLI_REFUSE("%s: %s", path, strerror(errno));
    }
    char *read = malloc(limit + 1);
    *size = read ? fread(read, 1, limit + 1, file) : 0;
    cli_exit status = CLI_SUCCESS;
    if (read == NULL || ferror(file)) {
        status = CLI_REFUSE("cannot read %s: %s", path, strerror(errno));
    } else if (*size > limit) {
        status = CLI_REFUSE("%s: %s may have at most %zu bytes", path, what, limit);
    }
    fclose(file);
    if (status == CLI_SUCCESS) {
        *bytes = read;
    } else {
        free(read);
    }
    return status;
}

cli_exit input_parse(const char *path, const char *what, size_t limit, input_parser *parse,
                     void *result)
{
    char *bytes = NULL;
    size_t size = 0;
    CLI_TRY(input_read(path, what, limit, &bytes, &size));
    tg_error error = TG_ERROR_INIT;
    const tg_status status = parse(bytes, size, result, &error);
    free(bytes);
    return status == TG_OK ? CLI_SUCCESS : CLI_REFUSE("%s: %s", path, error.message);
}
