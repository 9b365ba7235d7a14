/* Suggestions for a name that was not found. */
#ifndef TILEGEMM_FILES_NEAR_NAMES_H
#define TILEGEMM_FILES_NEAR_NAMES_H

#include "cli/report.h"

/* Says that the file `name`, whose tensors are the keys of `tensors`, lacks that one. `tensor` is
 * NULL if none was named. */
cli_exit near_names_refuse_tensor(const char *name, json_t *tensors, const char *tensor);

#endif
