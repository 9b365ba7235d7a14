/* Running other programs, without a shell. */
#ifndef TG_TESTS_PROCESS_H
#define TG_TESTS_PROCESS_H

/* The text lasts until the next run. */
typedef struct process_result {
    int status;
    const char *out, *err;
} process_result;

/* Runs it with those two descriptors as its stdout and stderr. Returns its exit status, or minus
 * the signal that ended it. */
int run_program_into(const char *const *argv, int out, int err);

process_result run_program(const char *const *argv);

#endif
