/* The winners of searches, on their way into a tuning's file, where none replaces a faster one. */
#ifndef TILEGEMM_TUNE_FINDINGS_H
#define TILEGEMM_TUNE_FINDINGS_H

#include "files/rewrite_timer.h"
#include "inspect/recipe.h"

typedef struct finding finding;

/* Set the first six members, and zero the rest. */
typedef struct findings {
    const char *path;
    tg_device *device;
    const product_recipe *recipe;
    bool is_json;     /* Otherwise each winner is printed as it is saved. */
    json_t *results;  /* One for each winner that was saved, as --json prints them. */
    tg_tuning *saved; /* What the file held when last seen, or NULL. */

    bool wrong; /* Some kernel was, in a search that has been saved. */
    finding *unsaved;
    size_t unsaved_count;
    rewrite_timer timer;
} findings;

/* An observer that adds each trial to a JSON array, as --json prints it. */
tg_trial_observer findings_log_trial;

/* Takes over what a search found, and saves it unless saving has been taking most of the time. */
cli_exit findings_add(findings *all, const tg_problem *problem, tg_tuning *found, json_t *trials);

/* Saves all that were put off. */
cli_exit findings_save(findings *all);

void findings_release(findings *all);

#endif
