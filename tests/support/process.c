#include "support/process.h"

#include "support/testing.h"

#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

enum { LONGEST_OUTPUT = 1 << 20 };

static const char *read_back(FILE *file, char *text)
{
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    text[fread(text, 1, LONGEST_OUTPUT - 1, file)] = '\0';
    assert_true(feof(file));
    fclose(file);
    return text;
}

int run_program_into(const char *const *argv, int out, int err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
    pid_t child = 0;
    int status = 0;
    const int error = posix_spawn(&child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    assert_int_equal(error, 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

process_result run_program(const char *const *argv)
{
    static char out_text[LONGEST_OUTPUT];
    static char err_text[LONGEST_OUTPUT];
    FILE *out = tmpfile();
    FILE *err = tmpfile();
    assert_non_null(out);
    assert_non_null(err);

    const int status = run_program_into(argv, fileno(out), fileno(err));
    if (status < 0) {
        fail_msg("%s died of signal %d: %s", argv[0], -status, read_back(err, err_text));
    }
    return (process_result){status, read_back(out, out_text), read_back(err, err_text)};
}
