#include "process.h"

#include "support/testing.h"

#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

enum { LONGEST_OUTPUT = 1 << 16, MOST_ARGUMENTS = 64 };

static const char *read_back(FILE *file, char *text)
{
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    text[fread(text, 1, LONGEST_OUTPUT - 1, file)] = '\0';
    fclose(file);
    return text;
}

process_result run_program(const char *const *argv)
{
    static char out_text[LONGEST_OUTPUT];
    static char err_text[LONGEST_OUTPUT];
    FILE *out = tmpfile();
    FILE *err = tmpfile();
    assert_non_null(out);
    assert_non_null(err);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(out), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(err), STDERR_FILENO);
    pid_t child = 0;
    assert_int_equal(posix_spawn(&child, argv[0], &actions, NULL, (char *const *)argv, environ), 0);
    posix_spawn_file_actions_destroy(&actions);

    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return (process_result){WEXITSTATUS(status), read_back(out, out_text),
                            read_back(err, err_text)};
}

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
