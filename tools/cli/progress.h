/* A line that says how far a long step has got. It shows only if stderr is a terminal. */
#ifndef TILEGEMM_CLI_PROGRESS_H
#define TILEGEMM_CLI_PROGRESS_H

#include <stdint.h>

/* Set the first two members. */
typedef struct progress_line {
    const char *verb;
    int64_t part_count; /* They take about equally long. */
    int64_t part;       /* The present one, from 0. */
    int width;          /* Of what is shown. */
} progress_line;

/* A tg_progress_observer, whose context is the line and whose fraction is of the present part. */
void progress_show(void *context, double fraction);

/* Leaves the terminal's line empty. */
void progress_erase(progress_line *line);

#endif
