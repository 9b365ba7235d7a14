/* A tilegemm whose GPU is an H100 that computes nothing. Its options, planner, case lists and
 * progress lines are the real command's. Its environment scripts it:
 *
 *   MOCK_HANG, MOCK_FAULT, MOCK_WRONG   whatever has this text in its name does that: a kernel,
 *                                       a device as it is listed, or a copy of the peer
 *   MOCK_STALL                          while one process hangs, the others get nowhere
 *   MOCK_COLD_DISK                      the peer takes half a minute to load, the first time
 *   MOCK_FOLDER                         where the processes keep what they share
 *   MOCK_VIRTUAL_TIME                   it waits as virtual_clock.c wants, and does not sleep */
#ifndef TG_TESTS_TOOLS_KIT_MOCK_H
#define TG_TESTS_TOOLS_KIT_MOCK_H

#include <stdbool.h>

void mock_pass_time(double seconds);

/* True for the first process that asks with that name. */
bool mock_is_first(const char *name);

typedef enum mock_fate { MOCK_RIGHT, MOCK_WRONG, MOCK_FAULT } mock_fate;

/* What the script has in store for it. This never returns if that is a hang. */
mock_fate mock_run(const char *name);

#endif
