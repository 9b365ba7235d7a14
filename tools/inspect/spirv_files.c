#include "inspect/spirv_files.h"

#include "cli/host_files.h"
#include "files/output.h"

#include <string.h>

/* Makes the folders that `path` lies in, outermost first. */
static cli_exit make_folders(const char *path)
{
    cli_text folder = cli_format("%s", path);
    size_t length = strlen(path);
    do { /* Back to the innermost that exists, or to the start. */
        folder.string[length - 1] = '\0';
        length = (size_t)(host_base_name(folder.string) - folder.string);
        folder.string[length] = '\0';
    } while (length > 0 && host_file_at(folder.string).kind != HOST_FOLDER);
    for (; path[length] != '\0'; length++) {
        folder = cli_format("%.*s", (int)length + 1, path);
        const bool ends_name = *host_base_name(folder.string) == '\0';
        if (ends_name && host_file_at(folder.string).kind != HOST_FOLDER) {
            folder.string[length] = '\0';
            const int error = host_make_folder(folder.string, false);
            if (error != 0) {
                return CLI_REFUSE("cannot make the folder %s: %s", folder.string, strerror(error));
            }
        }
    }
    return CLI_SUCCESS;
}

static cli_exit write_module(const char *folder, const char *name, text code, json_t *names)
{
    char path[CLI_PATH_SIZE];
    if (snprintf(path, sizeof path, "%s/%s.spv", folder, name) >= (int)sizeof path) {
        return CLI_REFUSE("the path of the folder for SPIR-V is too long");
    }
    CLI_TRY(make_folders(path));
    CLI_TRY(output_check(path, NULL));
    json_array_append_new(names, json_sprintf("%s.spv", name));
    return output_write(path, &code, 1);
}

cli_exit spirv_files_write(const tg_schedule *schedule, const char *folder, json_t *report)
{
    const uint32_t count = tg_schedule_module_count(schedule);
    if (count == 0) {
        return CLI_REFUSE("this schedule runs no SPIR-V");
    }
    json_t *names = json_array();
    json_object_set_new(report, "spirv", names);
    for (uint32_t i = 0; i < count; i++) {
        char *name = NULL;
        uint32_t *words = NULL;
        size_t length = 0;
        CLI_TRY_TG(tg_schedule_spirv(schedule, i, &name, &words, &length, &error));
        const text code = {(const char *)words, (const char *)(words + length)};
        const cli_exit status = write_module(folder, name, code, names);
        tg_free(name);
        tg_free(words);
        CLI_TRY(status);
    }
    return CLI_SUCCESS;
}
