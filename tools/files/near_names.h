/* Suggestions for a name that was not found. */
#ifndef TILEGEMM_FILES_NEAR_NAMES_H
#define TILEGEMM_FILES_NEAR_NAMES_H

#include "cli/report.h"

/* The object's few keys that are nearest to `wanted`, each indented on a new line. Earlier keys win
 * ties. */
cli_text near_names_list(json_t *object, const char *wanted);

#endif
