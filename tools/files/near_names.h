/* Suggestions for a name that was not found. */
#ifndef TILEGEMM_FILES_NEAR_NAMES_H
#define TILEGEMM_FILES_NEAR_NAMES_H

#include "cli/report.h"

enum { NEAR_NAME_COUNT = 5 };

/* Lists the object's keys that are nearest to `wanted`, and returns how many. Earlier keys win
 * ties. The last place is room to sort in. */
size_t near_names_find(json_t *object, const char *wanted, const char *names[NEAR_NAME_COUNT + 1]);

#endif
