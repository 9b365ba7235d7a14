/* The steps of a run, with what matters most first. */
#ifndef TILEGEMM_KIT_STEPS_H
#define TILEGEMM_KIT_STEPS_H

#include "cli/options.h"
#include "kit/kit.h"

cli_parser steps_parse; /* Adds the name of a step to a word_list. */

/* Runs those steps in that order, or all if there are none. */
void steps_run(kit_run *run, const word_list *names);

#endif
