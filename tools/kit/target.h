/* A device with one build of the library, and what the run has learnt of its kernel families. */
#ifndef TILEGEMM_KIT_TARGET_H
#define TILEGEMM_KIT_TARGET_H

#include "kit/jobs.h"

enum { MAX_FAMILIES = 32, NAME_SIZE = 256 };

typedef enum standing {
    STANDING_SOUND,
    STANDING_DOUBTED, /* Wrong in some case. It is timed only where no sound family can be. */
    STANDING_BARRED   /* It hung or faulted, or failed on a product to be timed. */
} standing;

typedef struct family {
    char name[NAME_SIZE];
    standing standing;
    int hangs, faults, failures;
} family;

typedef enum ceilings_state { UNTRIED, WORKS, BROKEN } ceilings_state;

typedef struct peer_choice {
    const char *name;
    const char *folder; /* Of the copy in use. NULL if there is none, or none is left. */
    bool has_worked;
    int failures; /* Since then. */
} peer_choice;

typedef struct target {
    /* Its part of the summary, which owns it: "selector", "measured_on", "profile" and the rest. */
    json_t *record;
    const char *selector, *measured_on;
    const char *variant; /* NULL, or how it differs from the device with the library as built. */
    char label[NAME_SIZE];
    bool is_cuda, is_cpu, is_simulated;

    const char *library; /* NULL, or the folder of another libtilegemm. */
    bool may_be_refused; /* A kernel that does not load is then a finding, and no fault of ours. */
    bool is_sanitized;

    family families[MAX_FAMILIES];
    int family_count;

    word_list checked; /* Each kernel that has passed check_product, with the form. */
    bool has_headline; /* All of those products have been timed. */
    ceilings_state ceilings;
    peer_choice peer;
} target;

/* Of a kernel's name. It is added if it is new. */
family *family_of(target *on, const char *kernel);

/* Whether it has hung or faulted. The planner's cases count as every family's. */
bool family_is_troubled(target *on, const char *kernel);

/* Whether it has done so too often for its other cases to be worth their time. */
bool family_is_written_off(target *on, const char *kernel);

/* The kernel request for the planner's best among families of at least that standing. */
cli_text target_request(const target *on, standing worst);

#endif
