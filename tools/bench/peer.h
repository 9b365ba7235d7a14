/* Other libraries, timed beside ours. A peer is loaded at run time and never serves a result.
 * Adding one is a source file that defines a `peer`, and its row in request.c. */
#ifndef TILEGEMM_BENCH_PEER_H
#define TILEGEMM_BENCH_PEER_H

#include "bench/contender.h"

typedef struct peer_setup {
    const char *folder;        /* Where its libraries are; NULL for the system's search path. */
    const json_t *profile;     /* Of our device, with its "selector". */
    const tg_problem *problem; /* Of the form that every workload will have. */
} peer_setup;

typedef struct peer {
    const char *name;
    /* Loads the library and opens the same device as ours, or says why it cannot. `*state` is to be
     * closed either way. `version` lasts until then. */
    cli_exit (*open)(const peer_setup *setup, void **state, const char **version);
    /* Appends a contender for each way in which it can compute the workload, in those layouts or
     * else in its own. If there is none it says why, which is not a failure. */
    cli_exit (*enter)(void *state, const workload *work, const cli_layout *layouts,
                      size_t layout_count, contender **list);
    void (*close)(void *state);
    bool rotates; /* It takes turns on the workload's copies. Otherwise no contender does. */
} peer;

extern const peer cublaslt_peer, ggml_peer;

/* One function of a peer's library, and where its address goes. */
typedef struct peer_symbol {
    const char *name;
    void *function_pointer;
} peer_symbol;

/* Opens the first of `files` that it can, for the rest of the process's life, and looks up `count`
 * functions in it and in the libraries that it needs. `files` ends with NULL. */
cli_exit peer_load(const char *folder, const char *const *files, const peer_symbol *symbols,
                   size_t count);

#endif
