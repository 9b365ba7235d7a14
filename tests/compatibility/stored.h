/* The files that earlier versions wrote. */
#ifndef TG_TESTS_STORED_H
#define TG_TESTS_STORED_H

#include <stddef.h>

typedef struct stored_file {
    char bytes[16384]; /* Followed by a NUL. */
    size_t size;
} stored_file;

/* The name starts with a version's folder. Fails the test if there is no such file. */
stored_file stored(const char *name);

#endif
