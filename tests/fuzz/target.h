/* What every fuzz target has in common. */
#ifndef TG_TESTS_FUZZ_TARGET_H
#define TG_TESTS_FUZZ_TARGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each target defines this. The input is an allocation of exactly its size. Returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Ends the program unless the condition holds. */
#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)

static inline void require(bool holds, const char *condition, const char *file, int line)
{
    if (!holds) {
        printf("%s:%d: this does not hold: %s\n", file, line, condition);
        fflush(stdout);
        abort();
    }
}

/* The bytes before the first `separator`, or all of them. */
static inline size_t size_before(const uint8_t *data, size_t size, char separator)
{
    const uint8_t *found = memchr(data, separator, size);
    return found ? (size_t)(found - data) : size;
}

/* A copy that ends in NUL, for the caller to free. */
static inline char *string_of(const uint8_t *data, size_t size)
{
    char *string = calloc(size + 1, 1);
    REQUIRE(string != NULL);
    return memcpy(string, data, size);
}

#endif
