#include "inspect/spirv_files.h"

#include "files/output.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Makes every folder that `path` names before a slash. */
static cli_exit make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        struct stat found;
        const bool is_folder = stat(path, &found) == 0 && S_ISDIR(found.st_mode);
        if (!is_folder && mkdir(path, 0777) != 0) {
            return CLI_REFUSE("cannot make the folder %s: %s", path, strerror(errno));
        }
        *slash = '/';
    }
    return CLI_SUCCESS;
}

static cli_exit write_module(const char *folder, const char *name, text code, json_t *names)
{
    char path[PATH_MAX];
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
