/* cmocka, with the headers that its older versions expect to come first. */
#ifndef TG_TESTS_TESTING_H
#define TG_TESTS_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* What a test program returns, after saying why, when it cannot run here at all. */
enum { EXIT_SKIPPED = 77 };

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (strstr(text, part) == NULL) {                                                          \
            fail_msg("\"%s\" does not contain \"%s\"", text, part);                                \
        }                                                                                          \
    } while (0)

#endif
