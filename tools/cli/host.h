/* What the tools ask of the machine that they run on: memory, the time, and interruptions. */
#ifndef TILEGEMM_CLI_HOST_H
#define TILEGEMM_CLI_HOST_H

#include <stdbool.h>
#include <stdlib.h>

/* Returns `memory`, or ends the program if it is NULL. This is for a tool's own bookkeeping; memory
 * whose size the user chose deserves a refusal that names what needed it. */
void *host_require(void *memory);

/* Under that rule: zeroed memory, and more room for an array. Release them with free. */
void *host_allocate(size_t count, size_t size);
void *host_resize(void *array, size_t count, size_t size);

/* Puts Jansson under that rule too, so that no document is quietly left incomplete. Each program
 * calls it first. */
void host_require_json_memory(void);

/* By a monotonic clock. */
double host_seconds(void);

/* Has SIGINT, SIGTERM and SIGHUP noted, unless they are ignored. With `only_once`, a second one
 * ends the process. */
void host_catch_interruptions(bool only_once);

/* The signal that was last noted, or 0. */
int host_interruption(void);

#endif
