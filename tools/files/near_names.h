/* Suggestions for a name that was not found. */
#ifndef TILEGEMM_FILES_NEAR_NAMES_H
#define TILEGEMM_FILES_NEAR_NAMES_H

#include <stddef.h>

enum { NEAR_NAME_COUNT = 5 };

/* Set `wanted`, and zero the rest. */
typedef struct near_names {
    const char *wanted;
    size_t count;
    struct {
        const char *name;
        size_t distance;
    } nearest[NEAR_NAME_COUNT + 1]; /* Nearest first; the last is room to sort in. */
} near_names;

/* Keeps `name`, which it borrows, if it is among the nearest so far. Earlier names win ties. */
void near_names_offer(near_names *names, const char *name);

#endif
