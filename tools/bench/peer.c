#include "bench/peer.h"

#include "cli/host.h"

cli_exit peer_load(const char *folder, const char *const *files, const peer_symbol *symbols,
                   size_t count)
{
    char path[CLI_PATH_SIZE];
    char reason[CLI_PATH_SIZE] = "";
    void *library = NULL;
    for (const char *const *file = files; *file != NULL && library == NULL; file++) {
        if (snprintf(path, sizeof path, "%s%s%s", folder ? folder : "", folder ? "/" : "", *file) >=
            (int)sizeof path) {
            return CLI_REFUSE("--peer-path is too long");
        }
        const char *latest = "";
        library = host_open_library(path, &latest);
        if (library == NULL && file == files) {
            snprintf(reason, sizeof reason, "%s", latest);
        }
    }
    if (library == NULL) {
        return CLI_REFUSE(
            "cannot load %s for the peer: %s. --peer-path names the peer's own folder", files[0],
            reason);
    }
    for (size_t i = 0; i < count; i++) {
        if (!host_find_function(library, symbols[i].name, symbols[i].function_pointer)) {
            return CLI_REFUSE("cannot use the peer: %s has no function %s", path, symbols[i].name);
        }
    }
    return CLI_SUCCESS;
}
