/* What makes a tg_problem sound, on any device. */
#ifndef TG_PLANNER_PROBLEM_H
#define TG_PLANNER_PROBLEM_H

#include <tilegemm/tilegemm.h>

/* Inputs whose addresses and strides are multiples of this many bytes get the fast kernels. */
enum { TG_FAST_ALIGNMENT = 16 };

/* Copies and checks the caller's problem, and fills in sum_type. */
tg_status tg_problem_read(const tg_problem *theirs, tg_problem *problem, tg_error *error);

#endif
