/* A file of what 'bench --json' printed, in this version or an earlier one. */
#ifndef TILEGEMM_BENCH_SAVED_H
#define TILEGEMM_BENCH_SAVED_H

#include "cli/report.h"

/* Gives {"file", "documents"}, which the caller releases whatever the outcome. Each document is of
 * one device, and has sound results. Its "twin" counts the like devices before it in its run. */
cli_exit saved_load(const char *path, json_t **saved);

/* The object that `table` holds for a JSON value, which this takes over; empty if it is new. */
json_t *saved_slot(json_t *table, json_t *key);

#endif
