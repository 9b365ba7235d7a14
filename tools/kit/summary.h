/* summary.json, as the kit writes it and as it is adopted. docs/gpu-kit.md lists its members. */
#ifndef TILEGEMM_KIT_SUMMARY_H
#define TILEGEMM_KIT_SUMMARY_H

#include "cli/report.h"

enum { SUMMARY_FORMAT = 1 };

/* The only value of "measured_on" whose figures say anything about a GPU. */
#define MEASURED_ON_GPU "GPU"

/* Refuses a file that is not one. The caller releases `*summary`, whatever the outcome. */
cli_exit summary_read(const char *path, json_t **summary);

#endif
