/* summary.json, as the kit writes it and as it is adopted. docs/gpu-kit.md lists its members. */
#ifndef TILEGEMM_KIT_SUMMARY_H
#define TILEGEMM_KIT_SUMMARY_H

#include "cli/report.h"

#include <stdbool.h>

enum { SUMMARY_FORMAT = 1 };

/* The only value of "measured_on" whose figures say anything about a GPU. */
#define MEASURED_ON_GPU "GPU"

/* "mock", "simulator" or "CPU" where it was one of those, and otherwise `usual`. */
const char *summary_measured_on(bool is_mock, const json_t *profile, const char *usual);

/* Refuses a file that is not one. The caller releases `*summary`, whatever the outcome. */
cli_exit summary_read(const char *path, json_t **summary);

#endif
