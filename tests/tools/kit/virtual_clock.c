/* Preloaded into the kit's runner, this makes its minutes pass in moments, with its limits as they
 * are. Time moves only while the runner sleeps, and only once each of its children has stopped
 * itself to wait for that, so the outcome does not depend on how busy the machine is. A child is
 * continued with the microseconds that have passed. Other programs are left alone. */
#define _GNU_SOURCE /* RTLD_NEXT, program_invocation_short_name */

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MOST_CHILDREN = 64, MILLION = 1000000, THOUSAND = 1000 };

static pid_t children[MOST_CHILDREN];
static int64_t microseconds;

static bool is_runner(void)
{
    return strcmp(program_invocation_short_name, "tilegemm-kit") == 0;
}

static void find_original(const char *name, void *function)
{
    void *symbol = dlsym(RTLD_NEXT, name);
    memcpy(function, (const void *)&symbol, sizeof symbol);
}

/* Forgets those that the runner has reaped. */
static void await_children(void)
{
    for (pid_t *child = children; child < children + MOST_CHILDREN; child++) {
        siginfo_t state;
        if (*child != 0 && waitid(P_PID, (id_t)*child, &state, WSTOPPED | WEXITED | WNOWAIT) != 0) {
            *child = 0;
        }
    }
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */

pid_t fork(void)
{
    pid_t (*original)(void) = NULL;
    find_original("fork", (void *)&original);
    const pid_t made = original();
    pid_t *slot = children;
    while (*slot != 0 && slot < children + MOST_CHILDREN - 1) {
        slot++;
    }
    *slot = is_runner() && made > 0 ? made : 0;
    return made;
}

int nanosleep(const struct timespec *length, struct timespec *left)
{
    if (!is_runner()) {
        int (*original)(const struct timespec *, struct timespec *) = NULL;
        find_original("nanosleep", (void *)&original);
        return original(length, left);
    }
    const int passing = (int)((length->tv_sec * MILLION) + (length->tv_nsec / THOUSAND));
    await_children();
    microseconds += passing;
    for (const pid_t *child = children; child < children + MOST_CHILDREN; child++) {
        if (*child != 0) {
            sigqueue(*child, SIGCONT, (union sigval){.sival_int = passing});
        }
    }
    await_children();
    return 0;
}

int clock_gettime(clockid_t which, struct timespec *now)
{
    if (!is_runner() || which != CLOCK_MONOTONIC) {
        int (*original)(clockid_t, struct timespec *) = NULL;
        find_original("clock_gettime", (void *)&original);
        return original(which, now);
    }
    *now = (struct timespec){microseconds / MILLION, microseconds % MILLION * THOUSAND};
    return 0;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
