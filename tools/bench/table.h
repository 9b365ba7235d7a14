/* A run as text on stdout, in three parts so that it can appear as it is timed. */
#ifndef TILEGEMM_BENCH_TABLE_H
#define TILEGEMM_BENCH_TABLE_H

#include <jansson.h>
#include <stdbool.h>

/* `run` is as summary.h has it, and needs no results yet. */
void table_print_heading(const json_t *run, bool is_first);

/* The array of one race, or of several. */
void table_print_results(const json_t *results);

void table_print_summary(const json_t *run);

/* As comparison.h has it. */
void table_print_comparison(const json_t *comparison);

#endif
