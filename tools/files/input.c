#include "files/input.h"

#include "cli/host.h"
#include "cli/host_files.h"

#include <errno.h>
#include <string.h>

cli_exit input_read(const char *path, const char *what, size_t limit, char **bytes, size_t *size)
{
    *bytes = NULL;
    FILE *file = host_open(path, "rb");
    if (file == NULL) {
        return CLI_REFUSE("%s: %s", path, strerror(errno));
    }
    char *read = host_allocate(limit + 1, 1);
    *size = fread(read, 1, limit + 1, file);
    const int error = ferror(file) ? errno : 0;
    fclose(file);
    if (error == 0 && *size <= limit) {
        *bytes = read;
        return CLI_SUCCESS;
    }
    free(read);
    return error != 0 ? CLI_REFUSE("cannot read %s: %s", path, strerror(error))
                      : CLI_REFUSE("%s: %s may have at most %zu bytes", path, what, limit);
}

static int map(const char *path, host_file file, text *contents)
{
    const char *bytes = NULL;
    const int error = host_map(path, (size_t)file.size, &bytes);
    if (error == 0) {
        *contents = (text){bytes, bytes + file.size};
    }
    return error;
}

cli_exit input_map(const char *path, text *contents)
{
    const host_file file = host_file_at(path);
    if (file.kind == HOST_ABSENT) {
        return CLI_REFUSE("%s: %s", path, strerror(file.error));
    }
    if (file.kind != HOST_REGULAR) {
        return CLI_REFUSE("%s: is a %s, not a file", path,
                          file.kind == HOST_FOLDER ? "folder" : "pipe or device");
    }
    if (file.size == 0) {
        return CLI_REFUSE("%s: truncated: the file is empty", path);
    }
    const int error = map(path, file, contents);
    return error == 0 ? CLI_SUCCESS
                      : CLI_REFUSE("%s: %s%s", path,
                                   error == EACCES ? "" : "cannot be mapped: ", strerror(error));
}

text input_map_if_there(const char *path)
{
    text contents = {NULL, NULL};
    const host_file file = host_file_at(path);
    if (file.kind == HOST_REGULAR && file.size > 0) {
        (void)map(path, file, &contents);
    }
    return contents;
}

void input_unmap(text *contents)
{
    if (contents->begin != NULL) {
        host_unmap(contents->begin, text_size(*contents));
    }
    *contents = (text){NULL, NULL};
}
