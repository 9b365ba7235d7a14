/* A process shows progress by writing, or by faulting pages in, as it does while it loads a
 * library, compiles or fills its operands. Its CPU time shows nothing: a driver spins while it
 * waits. */
#include "kit/jobs.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    TICKS_PER_SECOND = 20,
    SILENT_PATIENCES = 4,               /* Page faults alone count as progress for this long. */
    DYING_TICKS = 3 * TICKS_PER_SECOND, /* One that is stuck in the kernel is then left behind. */
    CANNOT_START = 127,
    LOGGED_BYTES = 600,
    LOGGED_BYTES_OF_FAILURE = 8000
};

static FILE *log_file;
static double clock_start;

const char *outcome_name(outcome which)
{
    static const char *const names[OUTCOME_COUNT] = {"passed", "not reached", "left out", "refused",
                                                     "wrong",  "faulted",     "hung"};
    return names[which];
}

/* ---- The clock ----------------------------------------------------------------------------- */

void jobs_begin(FILE *log)
{
    log_file = log;
    clock_start = host_seconds();
    host_catch_interruptions(false);
}

double jobs_clock(void)
{
    return host_seconds() - clock_start;
}

static void sleep_a_tick(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000000 / TICKS_PER_SECOND}, NULL);
}

/* ---- One process --------------------------------------------------------------------------- */

/* In the child. It leads a group, so that what a wrapper starts is killed with it. */
static void become(const job *wanted)
{
    static const char *argv[WORDS_SIZE];
    size_t count = 0;
    FOR_EACH_WORD (word, &wanted->command) {
        argv[count++] = word;
    }
    FOR_EACH_WORD (word, &wanted->settings) {
        putenv((char *)word);
    }
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (count > 0 && freopen("/dev/null", "r", stdin) != NULL &&
        dup2(fileno(wanted->output), STDOUT_FILENO) >= 0 &&
        dup2(fileno(wanted->messages), STDERR_FILENO) >= 0) {
        execvp(argv[0], (char *const *)argv);
        perror(argv[0]);
    }
    _exit(CANNOT_START);
}

/* Its output goes to files, because a process that is stuck in a driver would hold a pipe open. */
static void start(job *next)
{
    words_drop_overridden(&next->command);
    next->output = tmpfile();
    next->messages = tmpfile();
    next->start = jobs_clock();
    fflush(NULL);
    next->process = next->output && next->messages ? fork() : -1;
    if (next->process == 0) {
        become(next);
    }
    if (next->process < 0) {
        perror("the kit cannot start a process");
        next->process = 0;
        next->ending = OUTCOME_REFUSED;
    }
}

static uint64_t size_of(FILE *file)
{
    struct stat status;
    return fstat(fileno(file), &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* minflt, cminflt, majflt and cmajflt of proc_pid_stat(5), added up. */
static uint64_t count_page_faults(pid_t process)
{
    enum { FIRST_FIELD = 10, LAST_FIELD = 13 };
    char text[1024];
    snprintf(text, sizeof text, "/proc/%ld/stat", (long)process);
    FILE *file = fopen(text, "r");
    if (file == NULL) {
        return 0;
    }
    /* The second field is a name in brackets, which may hold anything. */
    const char *at = fgets(text, sizeof text, file) ? strrchr(text, ')') : NULL;
    fclose(file);
    uint64_t faults = 0;
    for (int field = 3; field <= LAST_FIELD && at && (at = strchr(at + 1, ' ')) != NULL; field++) {
        faults += field >= FIRST_FIELD ? strtoull(at, NULL, 10) : 0;
    }
    return faults;
}

static bool has_hung(job *running, double seconds)
{
    const uint64_t bytes = size_of(running->output) + size_of(running->messages);
    const uint64_t faults = count_page_faults(running->process);
    const bool wrote = bytes != running->bytes_written;
    running->silent_seconds = wrote ? 0 : running->silent_seconds + seconds;
    running->still_seconds =
        wrote || faults != running->page_faults ? 0 : running->still_seconds + seconds;
    running->bytes_written = bytes;
    running->page_faults = faults;
    return running->still_seconds >= running->patience ||
           running->silent_seconds >= SILENT_PATIENCES * running->patience;
}

static bool has_exited(job *running)
{
    return waitpid(running->process, &running->status, WNOHANG) != 0;
}

static void stop(job *running)
{
    kill(-running->process, SIGKILL);
    kill(running->process, SIGKILL); /* It may not lead its group yet. */
    for (int tick = 0; tick < DYING_TICKS && !has_exited(running); tick++) {
        sleep_a_tick();
    }
}

static void log_end_of(FILE *file, long most)
{
    char bytes[LOGGED_BYTES_OF_FAILURE];
    const long size = (long)size_of(file);
    const ssize_t count = pread(fileno(file), bytes, (size_t)most, size > most ? size - most : 0);
    fwrite(bytes, 1, count > 0 ? (size_t)count : 0, log_file);
}

static void finish(job *done, outcome ending)
{
    done->ending = ending;
    done->process = 0;
    fprintf(log_file, "\n[%.1f s] %s (%s %d) after %.1f s:", done->start,
            ending == OUTCOME_FAULTED ? "failed" : outcome_name(ending),
            WIFEXITED(done->status) ? "status" : "signal",
            WIFEXITED(done->status) ? WEXITSTATUS(done->status) : WTERMSIG(done->status),
            jobs_clock() - done->start);
    FOR_EACH_WORD (word, &done->command) {
        fprintf(log_file, " %s", word);
    }
    fputc('\n', log_file);
    log_end_of(done->messages, ending == OUTCOME_PASSED ? LOGGED_BYTES : LOGGED_BYTES_OF_FAILURE);
    log_end_of(done->output, ending == OUTCOME_PASSED ? 0 : LOGGED_BYTES_OF_FAILURE / 2);
    fflush(log_file);
    fseek(done->output, 0, SEEK_SET);
}

static outcome ending_of(int status)
{
    if (WIFEXITED(status) && WEXITSTATUS(status) == CLI_SUCCESS) {
        return OUTCOME_PASSED;
    }
    return WIFEXITED(status) && WEXITSTATUS(status) == CLI_REFUSED ? OUTCOME_REFUSED
                                                                   : OUTCOME_FAULTED;
}

/* Returns whether it is still running. */
static bool watch(job *running, double seconds, bool is_late)
{
    if (has_exited(running)) {
        finish(running, ending_of(running->status));
    } else if (is_late || has_hung(running, seconds)) {
        stop(running);
        finish(running, is_late ? OUTCOME_NOT_REACHED : OUTCOME_HUNG);
    }
    return running->process != 0;
}

/* ---- Several ------------------------------------------------------------------------------- */

void jobs_run(job *jobs, int count, double deadline)
{
    bool any_running = jobs_clock() < deadline && !host_interruption();
    for (int i = 0; i < count; i++) {
        jobs[i].ending = OUTCOME_NOT_REACHED;
        if (any_running) {
            start(&jobs[i]);
        }
    }
    for (double before = jobs_clock(); any_running;) {
        sleep_a_tick();
        const double now = jobs_clock();
        /* If we were held up for longer, as on a machine that was paused, then so were they. */
        const double seconds = fmin(now - before, 1);
        before = now;
        any_running = false;
        for (int i = 0; i < count; i++) {
            if (jobs[i].process != 0 &&
                watch(&jobs[i], seconds, now >= deadline || host_interruption())) {
                any_running = true;
            }
        }
    }
}

void job_release(job *done)
{
    if (done->output != NULL) {
        fclose(done->output);
    }
    if (done->messages != NULL) {
        fclose(done->messages);
    }
}
