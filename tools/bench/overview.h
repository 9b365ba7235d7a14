/* The default run as text that fits a screen of 80 by 24: what the device is, and how near its
 * limits we come. As with table.h, the parts appear as they are measured. */
#ifndef TILEGEMM_BENCH_OVERVIEW_H
#define TILEGEMM_BENCH_OVERVIEW_H

#include <jansson.h>
#include <stdbool.h>

void overview_print_device(const json_t *device);

/* `has_forced` says that each race will have a second result, of the coopmat kernel. */
void overview_print_heading(const json_t *run, bool has_forced);
void overview_print_race(const json_t *run, const json_t *results);
void overview_print_summary(const json_t *run);

/* What to try next. */
void overview_print_advice(void);

#endif
