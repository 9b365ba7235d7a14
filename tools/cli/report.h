/* What the command tells its user, and the exit status that goes with it. Results go to stdout, and
 * everything else to stderr. */
#ifndef TILEGEMM_CLI_REPORT_H
#define TILEGEMM_CLI_REPORT_H

#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <tilegemm/tilegemm.h>

typedef enum cli_exit {
    CLI_SUCCESS = 0,
    CLI_FAILED = 1, /* A wrong result or a device failure. */
    CLI_REFUSED = 2 /* Bad input or an unsupported request. */
} cli_exit;

#ifdef __MINGW32__ /* Where GCC takes "printf" to mean one that predates C99. */
#define CLI_PRINTF_STYLE __MINGW_PRINTF_FORMAT
#else
#define CLI_PRINTF_STYLE printf
#endif
#define CLI_PRINTF(format_index, first_index)                                                      \
    __attribute__((format(CLI_PRINTF_STYLE, format_index, first_index)))

/* Prints one line on stderr, after the command's name. */
void cli_say(const char *format, ...) CLI_PRINTF(1, 2);

/* Say why, and evaluate to the exit status. */
#define CLI_REFUSE(...) (cli_say(__VA_ARGS__), CLI_REFUSED)
#define CLI_FAIL(...) (cli_say(__VA_ARGS__), CLI_FAILED)

/* Returns from the enclosing function unless `call` gives CLI_SUCCESS. */
#define CLI_TRY(call)                                                                              \
    do {                                                                                           \
        const cli_exit tried_exit = (call);                                                        \
        if (tried_exit != CLI_SUCCESS) {                                                           \
            return tried_exit;                                                                     \
        }                                                                                          \
    } while (0)

/* Turns the outcome of a library call into an exit status, printing its message if it failed. */
static inline cli_exit cli_check(tg_status status, const tg_error *error)
{
    if (status == TG_OK) {
        return CLI_SUCCESS;
    }
    cli_say("%s", error->message);
    return status == TG_DEVICE_LOST || status == TG_DRIVER_ERROR ? CLI_FAILED : CLI_REFUSED;
}

/* CLI_TRY for a call of the library, whose last argument is &error. */
#define CLI_TRY_TG(call)                                                                           \
    do {                                                                                           \
        tg_error error = TG_ERROR_INIT;                                                            \
        CLI_TRY(cli_check((call), &error));                                                        \
    } while (0)

enum { CLI_PATH_SIZE = 4096 };

/* Text that can be returned by value. It has room for any path. */
typedef struct cli_text {
    char string[CLI_PATH_SIZE];
} cli_text;

cli_text cli_format(const char *format, ...) CLI_PRINTF(1, 2);

/* Adds to the string in a buffer of `size` bytes, as much as fits. */
void cli_append(char *buffer, size_t size, const char *format, ...) CLI_PRINTF(3, 4);
#define CLI_APPEND(array, ...) cli_append(array, sizeof(array), __VA_ARGS__)

/* Declares `key`, and loops over those of a JSON object. */
#define FOR_EACH_KEY(key, object)                                                                  \
    for (const char *(key) = json_object_iter_key(json_object_iter(object)); (key) != NULL;        \
         (key) =                                                                                   \
             json_object_iter_key(json_object_iter_next(object, json_object_key_to_iter(key))))

/* Prints a document on stdout and releases it. NULL stands for one that could not be built. */
cli_exit cli_print_json(json_t *document);

#endif
