/* Benchmarks as one HTML page that needs no other file and has no script. */
#ifndef TILEGEMM_BENCH_PAGE_H
#define TILEGEMM_BENCH_PAGE_H

#include "cli/report.h"

#include <stdio.h>

/* `runs` is an array of runs, each with results and a summary. The file is replaced atomically. */
cli_exit page_write(const char *path, const json_t *runs);

/* The same for what comparison_make gives. */
cli_exit page_write_comparison(const char *path, const json_t *comparison);

/* What those two share: the styles and the title, and then whatever `body` writes. */
typedef void page_body(FILE *page, const json_t *subject);
cli_exit page_write_body(const char *path, page_body *body, const json_t *subject);

#endif
