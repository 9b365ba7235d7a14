/* What a run's results add up to. A run is as the document that bench prints with --json, but holds
 * one form, and names it and its speeds' unit in "form" and "unit". */
#ifndef TILEGEMM_BENCH_SUMMARY_H
#define TILEGEMM_BENCH_SUMMARY_H

#include "cli/report.h"

#include <stdbool.h>

/* The verified peer path that a result compares worst with, or NULL. */
const json_t *result_rival(const json_t *result);

double result_flops(const json_t *result);

/* Operations for each byte that must move. */
double result_intensity(const json_t *result);

/* The most GFLOP/s that the run's ceilings allow at that intensity; 0 if it lacks either. */
double roofline_at(const json_t *run, double intensity);

/* Sets each result's "roofline" to its share of that. False when out of memory. */
bool summary_add_shares(const json_t *run, json_t *results);

/* Sets the run's "summary", with an entry for each kernel that was asked for. */
cli_exit summary_add(json_t *run);

void summary_print(const json_t *run);

/* The document for runs on one device that have their summaries. NULL when out of memory. */
json_t *summary_join(const json_t *runs);

#endif
