/* A run's verified results as SVG, on logarithmic axes with speed upward. */
#ifndef TILEGEMM_BENCH_PLOT_H
#define TILEGEMM_BENCH_PLOT_H

#include <jansson.h>
#include <stdio.h>

/* Marks have the class "peer", or "s" and the index of their entry in the summary, modulo this. */
enum { PLOT_COLOURS = 4 };

/* Those numbers, by request. The caller releases them. */
json_t *plot_colours(const json_t *run);

void plot_roofline(FILE *page, const json_t *run);
void plot_sizes(FILE *page, const json_t *run);

#endif
