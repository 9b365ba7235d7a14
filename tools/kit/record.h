/* The files of results. They are kept up to date, so that a run which is killed leaves them. */
#ifndef TILEGEMM_KIT_RECORD_H
#define TILEGEMM_KIT_RECORD_H

#include "kit/kit.h"

cli_text record_path(const kit_run *run, const char *name);

/* Opens the files, to add to what earlier runs left, and starts the clock. */
cli_exit record_begin(kit_run *run);

/* Writes summary.json. */
void record_save(const kit_run *run);

/* Repeats what matters most, and closes the files. Fails if there were problems. */
cli_exit record_end(kit_run *run);

/* A line for stdout and summary.txt. A problem goes in summary.json too, and makes the exit
 * status 1. */
void record_line(const kit_run *run, bool is_problem, const char *line);
#define RECORD_NOTE(run, ...) record_line(run, false, cli_format(__VA_ARGS__).string)
#define RECORD_PROBLEM(run, ...) record_line(run, true, cli_format(__VA_ARGS__).string)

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
