/* The tables of measured GPUs in docs/performance.md. */
#ifndef TILEGEMM_KIT_TABLE_H
#define TILEGEMM_KIT_TABLE_H

#include "cli/report.h"

#include <stdio.h>

/* A device's findings over all the runs of a summary. Later ones replace earlier ones. */
typedef struct measured_device {
    const json_t *run; /* The last. */
    const json_t *profile;
    const char *measured_on;
    json_t *rows;     /* An object with a figure for each product, kernel request and variant. */
    json_t *left_out; /* Of the library as built. */
} measured_device;

/* Adds the verified figures of one of a run's "devices". */
void table_add_rows(measured_device *device, const json_t *record);

/* Writes the device's section, whose heading says what it was measured on if that is no GPU. */
void table_write(FILE *to, const measured_device *device);

/* Replaces `*page` with one that has that section between its markers, in the place of any with the
 * same heading. Refuses a page without the markers. */
cli_exit table_place(char **page, const measured_device *device);

#endif
