#include "bench/peer.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

cli_exit peer_load(const char *folder, const char *const *files, const peer_symbol *symbols,
                   size_t count)
{
    char path[PATH_MAX];
    char reason[PATH_MAX] = "";
    void *library = NULL;
    for (const char *const *file = files; *file != NULL && library == NULL; file++) {
        if (snprintf(path, sizeof path, "%s%s%s", folder ? folder : "", folder ? "/" : "", *file) >=
            (int)sizeof path) {
            return CLI_REFUSE("--peer-path is too long");
        }
        library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (library == NULL && file == files) {
            snprintf(reason, sizeof reason, "%s", dlerror());
        }
    }
    if (library == NULL) {
        return CLI_REFUSE(
            "cannot load %s for the peer: %s. --peer-path names the peer's own folder", files[0],
            reason);
    }
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (address == NULL) {
            return CLI_REFUSE("cannot use the peer: %s has no function %s", path, symbols[i].name);
        }
        memcpy(symbols[i].function_pointer, (const void *)&address, sizeof address);
    }
    return CLI_SUCCESS;
}
