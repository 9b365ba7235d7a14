/* Runs processes that may crash or hang, and tells a hang from a slow host. */
#ifndef TILEGEMM_KIT_JOBS_H
#define TILEGEMM_KIT_JOBS_H

#include "cli/host.h"
#include "kit/words.h"

#include <stdio.h>
#include <sys/types.h>

/* What became of a process, a case or a product, from the best to the worst. */
typedef enum outcome {
    OUTCOME_PASSED,
    OUTCOME_NOT_REACHED, /* The time ran out before it, or under it. */
    OUTCOME_LEFT_OUT,    /* Its family had failed too often. */
    OUTCOME_REFUSED,
    OUTCOME_WRONG,
    OUTCOME_FAULTED, /* A crash, a lost device or another error of the driver's. */
    OUTCOME_HUNG,
    OUTCOME_COUNT
} outcome;

const char *outcome_name(outcome which);

typedef struct job {
    word_list command;  /* Of an option that is given twice, the later counts. */
    word_list settings; /* NAME=VALUE, for its environment. */
    double patience;    /* Seconds without a sign of progress, after which it has hung. */

    /* Set by jobs_run. An exit status of 1 is OUTCOME_FAULTED: only the output can say more. */
    outcome ending;
    FILE *output; /* Rewound. NULL if it never started. */

    FILE *messages;
    pid_t process;
    int status;
    double start, still_seconds, silent_seconds;
    uint64_t bytes_written, page_faults;
} job;

/* Starts the clock. From then on SIGINT, SIGTERM and SIGHUP end the jobs, and no more start. */
void jobs_begin(FILE *log);

double jobs_clock(void);

/* Runs them all at once, until each has ended or hung, or the clock reaches the deadline. */
void jobs_run(job *jobs, int count, double deadline);

void job_release(job *done);

#endif
