/* What makes a tg_problem sound, on any device. */
#ifndef TG_PLANNER_PROBLEM_H
#define TG_PLANNER_PROBLEM_H

#include <tilegemm/tilegemm.h>

/* Copies and checks the caller's problem, and fills in sum_type. */
tg_status tg_problem_read(const tg_problem *theirs, tg_problem *problem, tg_error *error);

#endif
