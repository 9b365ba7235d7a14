/* The steps of a run, with what matters most first. */
#ifndef TILEGEMM_KIT_STEPS_H
#define TILEGEMM_KIT_STEPS_H

#include "kit/kit.h"

/* Refuses a name that is no step's. */
cli_exit steps_check(const word_list *names);

/* Runs those steps in that order, or all if there are none. */
void steps_run(kit_run *run, const word_list *names);

#endif
