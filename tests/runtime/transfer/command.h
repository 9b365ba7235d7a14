/* Running the transfer command. */
#ifndef TG_TESTS_RUNTIME_TRANSFER_COMMAND_H
#define TG_TESTS_RUNTIME_TRANSFER_COMMAND_H

#include "support/process.h"

#include <jansson.h>

/* Runs `tilegemm transfer` with arguments that are separated by spaces. */
process_result run_transfer(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The JSON of a run that must have succeeded. The caller owns it. */
json_t *result_json(process_result result);

/* Checks that a run exited with 2, printed no result, and gave this cause. */
void assert_refused(process_result result, const char *cause);

#endif
