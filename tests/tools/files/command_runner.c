#include "tools/files/command_runner.h"

#include "support/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_LINE = 512, MAX_WORDS = 32 };

const char *command_path;

int run_command(const char *arguments)
{
    char line[MAX_LINE];
    snprintf(line, sizeof line, "%s", arguments);
    const char *words[MAX_WORDS + 1] = {command_path, strtok(line, " ")};
    for (int i = 2; i < MAX_WORDS && words[i - 1] != NULL; i++) {
        words[i] = strtok(NULL, " ");
    }
    const int out = open("stdout", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (out < 0) {
        return -1;
    }
    const int status = run_program_into(words, out, STDERR_FILENO);
    close(out);
    return status;
}

int run_matmul(const char *arguments)
{
    char line[MAX_LINE];
    snprintf(line, sizeof line, "matmul %s", arguments);
    return run_command(line);
}
