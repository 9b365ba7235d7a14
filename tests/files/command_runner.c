#include "files/command_runner.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_LINE = 512, MAX_WORDS = 32 };

extern char **environ;

const char *command_path;

int run_command(const char *arguments)
{
    char line[MAX_LINE];
    snprintf(line, sizeof line, "tilegemm %s", arguments);
    char *words[MAX_WORDS + 1] = {strtok(line, " ")};
    for (int i = 1; i < MAX_WORDS && words[i - 1] != NULL; i++) {
        words[i] = strtok(NULL, " ");
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "stdout",
                                     O_WRONLY | O_CREAT | O_TRUNC, 0666);
    pid_t child = 0;
    int status = 0;
    const int error = posix_spawn(&child, command_path, &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error == 0 && waitpid(child, &status, 0) == child && WIFEXITED(status)
               ? WEXITSTATUS(status)
               : -1;
}

int run_matmul(const char *arguments)
{
    char line[MAX_LINE];
    snprintf(line, sizeof line, "matmul %s", arguments);
    return run_command(line);
}
