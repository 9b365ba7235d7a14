/* What a run's results add up to. A run is as the document that bench prints with --json, but holds
 * one form, and names it and its speeds' unit in "form" and "unit". */
#ifndef TILEGEMM_BENCH_SUMMARY_H
#define TILEGEMM_BENCH_SUMMARY_H

#include "inspect/description.h"

#include <stdbool.h>

/* M, N and K, with `times` between them. */
cli_text result_shape(const json_t *result, const char *times);

/* These two also take a result's baseline, or one of its peers. One that is absent is not wrong. */
double result_spread_percent(const json_t *entry);
bool result_is_wrong(const json_t *entry);

/* The verified peer path that a result compares worst with, or NULL. */
const json_t *result_rival(const json_t *result);

double result_flops(const json_t *result);

/* Operations for each byte that must move. */
double result_intensity(const json_t *result);

/* The most GFLOP/s that the run's ceilings allow at that intensity; 0 if it lacks either. */
double roofline_at(const json_t *run, double intensity);

/* Whether memory is the lower of the run's ceilings for that result. */
bool roofline_is_of_memory(const json_t *run, const json_t *result);

/* The best share of the roofline among the results that memory limits, or among the rest; or NULL.
 */
const json_t *summary_nearest(const json_t *run, bool of_memory);

/* Sets the "origin" of an object with "results": their versions and dates, in words. */
void summary_set_origin(json_t *run);

/* Adds an array of results to the run, and sets each one's "roofline" to its share of that. */
void summary_take_results(json_t *run, json_t *results);

/* Sets the run's "origin", and its "summary", with an entry for each kernel that was asked for. */
cli_exit summary_add(json_t *run);

/* The document for runs on one device that have their summaries. */
json_t *summary_join(const json_t *runs);

#endif
