/* Running the built command, whose path is the test program's last argument. */
#ifndef TG_TESTS_TOOLS_FILES_COMMAND_RUNNER_H
#define TG_TESTS_TOOLS_FILES_COMMAND_RUNNER_H

extern const char *command_path;

/* Runs `tilegemm` with these words, and returns its exit status, or less than 0 if it had none. Its
 * stdout goes to the file "stdout", and its stderr is ours. */
int run_command(const char *arguments);

/* The same, with "matmul" before the words. */
int run_matmul(const char *arguments);

#endif
