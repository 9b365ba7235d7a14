/* The files of results. They are kept up to date, so that a run which is killed leaves them. */
#ifndef TILEGEMM_KIT_RECORD_H
#define TILEGEMM_KIT_RECORD_H

#include "kit/kit.h"

#include <limits.h>

typedef struct result_path {
    char string[PATH_MAX];
} result_path;

result_path record_path(const kit_run *run, const char *name);

/* Opens the files, to add to what earlier runs left, and starts the clock. */
cli_exit record_begin(kit_run *run);

/* Writes summary.json. */
void record_save(const kit_run *run);

/* Repeats what matters most, and closes the files. Fails if there were problems. */
cli_exit record_end(kit_run *run);

/* A line for stdout and summary.txt. */
void record_note(const kit_run *run, const char *format, ...) CLI_PRINTF(2, 3);

/* The same, for what makes the exit status 1. It goes in summary.json too. */
void record_problem(const kit_run *run, const char *format, ...) CLI_PRINTF(2, 3);

/* A problem with a kernel, which lowers its family's standing to at least `penalty`. */
void record_failure(const kit_run *run, target *on, const char *kernel, outcome what,
                    standing penalty, const char *detail);

/* Adds one to the count of that outcome, for the assumption of that name or, with NULL, for all
 * cases. */
void record_count(const target *on, const char *about, outcome what);

/* Keeps a result of `bench --json`, which it adds to. `peer` is that document's. */
void record_figure(const kit_run *run, const target *on, json_t *result, json_t *peer);

/* The text as JSON, with "PATH" in the place of each path. */
json_t *without_paths(const char *words);

#endif
