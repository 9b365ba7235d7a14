/* Running other programs, without a shell. */
#ifndef TG_TESTS_PROCESS_H
#define TG_TESTS_PROCESS_H

/* The text lasts until the next run. */
typedef struct process_result {
    int status;
    const char *out, *err;
} process_result;

process_result run_program(const char *const *argv);

#endif
