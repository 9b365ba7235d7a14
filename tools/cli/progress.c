#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

void progress_show(void *context, double fraction)
{
    progress_line *line = context;
    if (isatty(STDERR_FILENO)) {
        const double done = ((double)line->part + fraction) / (double)line->part_count;
        line->width = fprintf(stderr, "\rtilegemm: %s: %3d%%", line->verb, (int)(100 * done)) - 1;
    }
}

void progress_erase(progress_line *line)
{
    if (line->width > 0) {
        fprintf(stderr, "\r%*s\r", line->width, "");
        line->width = 0;
    }
}
