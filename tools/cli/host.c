#include "cli/host.h"

#include "cli/report.h"

#include <signal.h>
#include <time.h>

static volatile sig_atomic_t interruption;

void *host_require(void *memory)
{
    if (memory == NULL) {
        exit(CLI_REFUSE("out of host memory"));
    }
    return memory;
}

void *host_allocate(size_t count, size_t size)
{
    return host_require(calloc(count > 0 ? count : 1, size));
}

void *host_resize(void *array, size_t count, size_t size)
{
    return host_require(realloc(array, count * size));
}

static void *allocate_for_json(size_t size)
{
    return host_require(malloc(size));
}

void host_require_json_memory(void)
{
    json_set_alloc_funcs(allocate_for_json, free);
}

double host_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + ((double)now.tv_nsec * 1e-9);
}

static void note_interruption(int number)
{
    interruption = number;
}

void host_catch_interruptions(bool only_once)
{
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            action.sa_handler = note_interruption;
            action.sa_flags = (int)(SA_RESTART | (only_once ? SA_RESETHAND : 0));
            sigaction(numbers[i], &action, NULL);
        }
    }
}

int host_interruption(void)
{
    return interruption;
}
