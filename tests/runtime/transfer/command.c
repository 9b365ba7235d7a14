#include "command.h"

#include "support/testing.h"

#include <stdio.h>

enum { MOST_ARGUMENTS = 64 };

process_result run_transfer(const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    const char *argv[MOST_ARGUMENTS + 1] = {COMMAND_PATH, "transfer"};
    int count = 2;
    char *rest = NULL;
    for (const char *word = strtok_r(line, " ", &rest); word != NULL && count < MOST_ARGUMENTS;
         word = strtok_r(NULL, " ", &rest)) {
        argv[count++] = word;
    }
    return run_program(argv);
}

json_t *result_json(process_result result)
{
    if (result.status != 0) {
        fail_msg("exit status %d: %s", result.status, result.err);
    }
    json_t *document = json_loads(result.out, 0, NULL);
    assert_non_null(document);
    return document;
}

void assert_refused(process_result result, const char *cause)
{
    assert_contains(result.err, cause);
    assert_int_equal(result.status, 2);
    assert_string_equal(result.out, "");
}
