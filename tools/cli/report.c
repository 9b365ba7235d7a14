#include "cli/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void cli_say(const char *format, ...)
{
    fflush(stdout); /* Keeps the two streams in order when they share a file. */
    fputs("tilegemm: ", stderr);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

cli_text cli_format(const char *format, ...)
{
    cli_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.string, sizeof result.string, format, arguments);
    va_end(arguments);
    return result;
}

void cli_append(char *buffer, size_t size, const char *format, ...)
{
    const size_t used = strlen(buffer);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer + used, size - used, format, arguments);
    va_end(arguments);
}

cli_exit cli_print_json(json_t *document)
{
    enum { SIGNIFICANT_DIGITS = 9 };
    if (document == NULL) {
        return CLI_FAIL("cannot build the JSON report");
    }
    const int failed =
        json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    json_decref(document);
    fputc('\n', stdout);
    /* Now, because a driver may crash or hang as its device is closed. */
    return fflush(stdout) != 0 || failed ? CLI_FAIL("cannot write the JSON report") : CLI_SUCCESS;
}
