/* What the targets that reach the planner share. */
#ifndef TG_TESTS_FUZZ_PLANNING_H
#define TG_TESTS_FUZZ_PLANNING_H

#include <stdbool.h>
#include <tilegemm/tilegemm.h>

/* The built-in profile of that name, or NULL. It lasts as long as the program. */
const tg_profile *builtin_profile(const char *name);

/* A problem that is sound if its sizes are, from a line of numbers: the kind of product, the first
 * and last M, N, K, the batch count, the group count, and a bit for each of several options. */
tg_problem problem_from(const uint8_t *line, size_t size);

/* Checks that a failed call has blamed its input, and has said why. */
void require_refusal(tg_status status, const tg_error *error);

/* Checks that the problem is refused, or that its kernels fit the device and answer to their names.
 * Returns whether there was a schedule. */
bool try_schedule(const tg_profile *profile, const tg_problem *problem);

#endif
