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

/* "--wide" and "--full" ask a program for the work that the tests with those labels add. */
static inline bool has_argument(int argc, char **argv, const char *argument)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], argument) == 0) {
            return true;
        }
    }
    return false;
}

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (strstr(text, part) == NULL) {                                                          \
            fail_msg("\"%s\" does not contain \"%s\"", text, part);                                \
        }                                                                                          \
    } while (0)

/* Fails the test, with the library's message, unless `call` succeeds. */
#define assert_tg_ok(call, error)                                                                  \
    do {                                                                                           \
        if ((call) != TG_OK) {                                                                     \
            fail_msg("%s: %s", #call, (error).message);                                            \
        }                                                                                          \
    } while (0)

#endif
