/* Every call that the command makes to a POSIX system. */
#define _GNU_SOURCE /* SCHED_IDLE */

#include "cli/host.h"
#include "cli/host_files.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

_Static_assert(CLI_PATH_SIZE >= PATH_MAX, "realpath writes up to PATH_MAX bytes");

static int error_unless(bool succeeded)
{
    return succeeded ? 0 : errno;
}

/* ---- The process ---------------------------------------------------------------------------- */

void host_prepare_streams(void)
{
}

bool host_messages_reach_terminal(void)
{
    return isatty(STDERR_FILENO);
}

double host_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + ((double)now.tv_nsec * 1e-9);
}

double host_memory_bytes(void)
{
    return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}

void host_set_variable(const char *name, const char *value)
{
    (void)(value != NULL ? setenv(name, value, 1) : unsetenv(name));
}

typedef struct idle_job {
    void (*work)(void *);
    void *argument;
    int error;
} idle_job;

static void *work_when_idle(void *argument)
{
    idle_job *job = argument;
#ifdef SCHED_IDLE
    job->error = pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){0});
#endif
    if (job->error == 0) {
        job->work(job->argument);
    }
    return NULL;
}

/* It gets a thread of its own because a thread may not leave SCHED_IDLE again. */
bool host_run_when_idle(void (*work)(void *), void *argument)
{
    idle_job job = {work, argument, 0};
    pthread_t thread;
    return pthread_create(&thread, NULL, work_when_idle, &job) == 0 &&
           pthread_join(thread, NULL) == 0 && job.error == 0;
}

void *host_open_library(const char *path, const char **reason)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    *reason = library == NULL ? dlerror() : "";
    return library;
}

bool host_find_function(void *library, const char *name, void *function_pointer)
{
    const void *address = dlsym(library, name);
    memcpy(function_pointer, (const void *)&address, sizeof address);
    return address != NULL;
}

/* ---- Interruptions -------------------------------------------------------------------------- */

static volatile sig_atomic_t interruption;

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

void host_end_as_interrupted(void)
{
    raise(interruption);
}

/* A signal mask would not do: it is one thread's, and a driver's threads would take the signal. */
static const int held[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
enum { HELD_COUNT = sizeof held / sizeof *held };

static struct sigaction usual_actions[HELD_COUNT];
static atomic_uint_least64_t pending; /* A bit for each signal, by its number. */
static atomic_bool is_holding;

static void raise_pending(void)
{
    for (uint64_t left = atomic_exchange(&pending, 0); left != 0; left &= left - 1) {
        raise(__builtin_ctzll(left));
    }
}

static void put_off(int number)
{
    pending |= UINT64_C(1) << number;
    if (!is_holding) { /* The release has overtaken this thread. */
        raise_pending();
    }
}

void host_hold_interruptions(void)
{
    struct sigaction action = {.sa_handler = put_off, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    is_holding = true;
    for (size_t i = 0; i < HELD_COUNT; i++) {
        sigaction(held[i], &action, &usual_actions[i]);
    }
}

void host_release_interruptions(void)
{
    for (size_t i = 0; i < HELD_COUNT; i++) {
        sigaction(held[i], &usual_actions[i], NULL);
    }
    is_holding = false;
    raise_pending();
}

/* ---- Files ---------------------------------------------------------------------------------- */

static host_file file_from(int outcome, const struct stat *status)
{
    if (outcome != 0) {
        return (host_file){.error = errno};
    }
    host_file file = {HOST_OTHER, 0, (uint64_t)status->st_size, (uint64_t)status->st_dev,
                      status->st_ino};
    if (S_ISREG(status->st_mode)) {
        file.kind = HOST_REGULAR;
    } else if (S_ISDIR(status->st_mode)) {
        file.kind = HOST_FOLDER;
    } else if (S_ISFIFO(status->st_mode) || S_ISCHR(status->st_mode)) {
        file.kind = HOST_STREAM;
    }
    return file;
}

host_file host_file_at(const char *path)
{
    struct stat status;
    return file_from(stat(path, &status), &status);
}

host_file host_file_of(FILE *stream)
{
    struct stat status;
    return file_from(fstat(fileno(stream), &status), &status);
}

const char *host_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

FILE *host_open(const char *path, const char *mode)
{
    return fopen(path, mode);
}

int host_check_writing(const char *path)
{
    return error_unless(faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0);
}

int host_map(const char *path, size_t size, const char **bytes)
{
    const int file = open(path, O_RDONLY);
    if (file < 0) {
        return errno;
    }
    *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    const int error = error_unless(*bytes != MAP_FAILED);
    close(file);
    return error;
}

void host_unmap(const char *bytes, size_t size)
{
    munmap((void *)bytes, size);
}

static int find_target(const char *path, host_draft *draft, mode_t *mode)
{
    struct stat status;
    if (lstat(path, &status) != 0) {
        const int error = errno;
        const mode_t mask = umask(0);
        umask(mask);
        *mode = 0666 & ~mask;
        snprintf(draft->target, sizeof draft->target, "%s", path);
        return error == ENOENT ? 0 : error;
    }
    if (realpath(path, draft->target) == NULL || stat(path, &status) != 0) {
        return errno;
    }
    *mode = status.st_mode & 0777;
    return 0;
}

int host_start_draft(const char *path, host_draft *draft)
{
    mode_t mode = 0;
    int error = find_target(path, draft, &mode);
    if (error != 0) {
        return error;
    }
    signal(SIGXFSZ, SIG_IGN); /* A limit on file size is then an error like any other. */
    snprintf(draft->path, sizeof draft->path, "%.*s.tilegemm-XXXXXX",
             (int)(host_base_name(draft->target) - draft->target), draft->target);
    const int file = mkstemp(draft->path);
    if (file < 0) {
        return errno;
    }
    fchmod(file, mode); /* Some file systems have no permissions to set. */
    draft->stream = fdopen(file, "wb");
    if (draft->stream == NULL) {
        error = errno;
        close(file);
        unlink(draft->path);
    }
    return error;
}

int host_finish_draft(host_draft *draft, bool keep)
{
    int error = error_unless(!keep || fsync(fileno(draft->stream)) == 0);
    error = fclose(draft->stream) == 0 || error != 0 ? error : errno;
    if (keep && error == 0) {
        error = error_unless(rename(draft->path, draft->target) == 0);
    }
    if (!keep || error != 0) {
        unlink(draft->path);
    }
    return error;
}

FILE *host_open_memory(char **bytes, size_t *size)
{
    return open_memstream(bytes, size);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the stream writes to them by itself. */
int host_close_memory(FILE *stream, char **bytes, size_t *size)
{
    (void)bytes;
    (void)size;
    return error_unless(fclose(stream) == 0);
}

int host_make_folder(const char *path, bool is_private)
{
    return error_unless(mkdir(path, is_private ? 0700 : 0777) == 0);
}

/* That of the XDG Base Directory Specification, which ignores a relative path. */
cli_text host_cache_folder(void)
{
    const char *chosen = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (chosen != NULL && chosen[0] == '/') {
        return cli_format("%s", chosen);
    }
    return home != NULL && home[0] == '/' ? cli_format("%s/.cache", home) : (cli_text){""};
}

intptr_t host_lock_folder_of(const char *path)
{
    char resolved[CLI_PATH_SIZE];
    const char *file = realpath(path, resolved) != NULL ? resolved : path;
    const cli_text name = cli_format("%.*s.", (int)(host_base_name(file) - file), file);
    const int folder = open(name.string, O_RDONLY | O_DIRECTORY);
    if (folder >= 0) {
        flock(folder, LOCK_EX);
    }
    return folder;
}

void host_unlock_folder(intptr_t lock)
{
    if (lock >= 0) {
        close((int)lock);
    }
}
