/* Writing a file so that a failure leaves the old one as it was, and nothing else behind. */
#ifndef TILEGEMM_FILES_OUTPUT_H
#define TILEGEMM_FILES_OUTPUT_H

#include "cli/report.h"
#include "files/text.h"

/* Refuses a path that output_write could not write, and changes nothing. Call it before the work.
 */
cli_exit output_check(const char *path);

/* Whether `path` is a pipe or a device, which is written in place. */
bool output_is_stream(const char *path);

/* Writes `pieces` in order. A file that exists keeps its permissions, and a link to it stays one.
 */
cli_exit output_write(const char *path, const text *pieces, size_t count);

#endif
