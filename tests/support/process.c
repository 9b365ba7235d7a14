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
    if (!WIFEXITED(status)) {
        fail_msg("%s died of signal %d: %s", argv[0], WTERMSIG(status), read_back(err, err_text));
    }
    return (process_result){WEXITSTATUS(status), read_back(out, out_text),
                            read_back(err, err_text)};
}
