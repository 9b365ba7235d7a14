/* The mock's time, its devices, and what they do with the cases of check. */
#include "cli/host.h"
#include "conformance/checklist.h"
#include "inspect/profile.h"
#include "support/wrapped.h"
#include "tools/kit/mock.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

/* The host's own time, as measured on a busy machine with a driver that ran nothing: for the 261
 * ordinary cases of products, and for checking one kernel with all its 35 to 76 cases, first and
 * later. The kit now runs one case to check a kernel, and is still charged all of that. */
static const double case_seconds = 84.0 / 261;
static const double first_kernel_seconds = 33;
static const double later_kernel_seconds = 25;

static const double opening_seconds = 1; /* Assumed, as are the times in mock_command.c. */

static int open_shared(const char *name, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("MOCK_FOLDER"), name);
    return open(path, flags, 0666);
}

bool mock_is_first(const char *name)
{
    const int file = open_shared(name, O_CREAT | O_EXCL | O_WRONLY);
    return file >= 0 && close(file) == 0;
}

void mock_pass_time(double seconds)
{
    static double owed;
    sigset_t continuing;
    sigemptyset(&continuing);
    sigaddset(&continuing, SIGCONT);
    sigprocmask(SIG_BLOCK, &continuing, NULL);
    owed += seconds;
    while (owed > 0) {
        siginfo_t news = {.si_value.sival_int = 10000};
        if (getenv("MOCK_VIRTUAL_TIME") != NULL) {
            raise(SIGSTOP);
            sigwaitinfo(&continuing, &news);
        } else {
            nanosleep(&(struct timespec){.tv_nsec = news.si_value.sival_int * 1000L}, NULL);
        }
        owed -= news.si_value.sival_int * 1e-6;
    }
}

static bool is_scripted(const char *variable, const char *name)
{
    const char *part = getenv(variable);
    return part != NULL && strstr(name, part) != NULL;
}

/* A process that hangs holds a lock until it is killed. */
mock_fate mock_run(const char *name)
{
    const int gpu = open_shared("gpu", O_CREAT | O_RDWR);
    while (getenv("MOCK_STALL") != NULL && flock(gpu, LOCK_SH | LOCK_NB) != 0) {
        mock_pass_time(1);
    }
    if (is_scripted("MOCK_HANG", name)) {
        flock(gpu, getenv("MOCK_STALL") ? LOCK_EX : LOCK_UN);
        signal(SIGTERM, SIG_IGN);
        for (;;) {
            mock_pass_time(1);
        }
    }
    close(gpu);
    if (is_scripted("MOCK_FAULT", name)) {
        return MOCK_FAULT;
    }
    return is_scripted("MOCK_WRONG", name) ? MOCK_WRONG : MOCK_RIGHT;
}

/* ---- Devices, each of which is its profile ------------------------------------------------- */

static tg_profile *profile_for(const char *selector)
{
    tg_profile *profile = NULL;
    tg_profile_from_name(strstr(selector, "cuda") ? "h100" : "nvidia-hopper", &profile, NULL);
    return profile;
}

static void list_device(json_t *devices, const char *selector)
{
    tg_profile *profile = profile_for(selector);
    if (mock_run(selector) == MOCK_RIGHT) {
        json_t *listed = profile_as_json(profile);
        json_object_set_new(listed, "selector", json_string(selector));
        json_array_append_new(devices, listed);
    }
    tg_profile_destroy(profile);
}

/* As in a container, the loader finds the Vulkan driver only when it is told of it. */
WRAPPED(tg_status, tg_device_list, (char **json, tg_error *error))
{
    (void)error;
    mock_pass_time(opening_seconds);
    json_t *list = json_pack("{s[] s[{ss ss}]}", "devices", "unusable", "selector", "cuda:1",
                             "reason", "cannot open '/home/someone/libcuda.so.1'");
    if (getenv("CUDA_VISIBLE_DEVICES") == NULL) {
        list_device(json_object_get(list, "devices"), "cuda:0");
    }
    if (getenv("VK_LOADER_DRIVERS_DISABLE") == NULL && getenv("VK_DRIVER_FILES") != NULL) {
        list_device(json_object_get(list, "devices"), "vulkan:0");
    }
    *json = json_dumps(list, 0);
    json_decref(list);
    return TG_OK;
}

WRAPPED(tg_status, tg_device_open, (const char *selector, tg_device **device, tg_error *error))
{
    (void)error;
    mock_pass_time(opening_seconds);
    *device = (tg_device *)profile_for(selector);
    return TG_OK;
}

WRAPPED(const tg_profile *, tg_device_profile, (const tg_device *device))
{
    return (const tg_profile *)device;
}

WRAPPED(void, tg_device_destroy, (tg_device * device))
{
    tg_profile_destroy((tg_profile *)device);
}

/* ---- Cases --------------------------------------------------------------------------------- */

/* The ordinary list takes a second to make, so the first process saves it for the others. */
WRAPPED(cli_exit, case_list_select,
        (const tg_profile *profile, const case_request *request, case_list *list))
{
    if (request->kernel != NULL || request->features != 0) {
        return __real_case_list_select(profile, request, list);
    }
    json_t *about = profile_as_json(profile);
    const int file = open_shared(member_text(about, "backend"), O_CREAT | O_RDWR);
    json_decref(about);
    *list = (case_list){0};
    for (conformance_case saved; read(file, &saved, sizeof saved) == (ssize_t)sizeof saved;) {
        list->cases = host_grow(list->cases, (size_t)list->count, sizeof saved);
        list->cases[list->count++] = saved;
    }
    bool is_shared = list->count > 0;
    if (!is_shared) {
        CLI_TRY(__real_case_list_select(profile, request, list));
        is_shared = write(file, list->cases, (size_t)list->count * sizeof *list->cases) > 0;
    }
    return is_shared && close(file) == 0 ? CLI_SUCCESS : CLI_FAIL("cannot share the list");
}

WRAPPED(bool, checklist_run,
        (const conformance_case *which, device_harness *harness, uint64_t seed, int index,
         char description[DESCRIPTION_SIZE], subcase_finding *finding))
{
    (void)harness;
    (void)seed;
    static double seconds;
    if (index == 0 && which->feature == FEATURE_TUNED) {
        seconds = mock_is_first("kernel") ? first_kernel_seconds : later_kernel_seconds;
    } else if (index == 0) {
        seconds = case_seconds;
    }
    mock_pass_time(seconds / which->subcase_count);
    const mock_fate fate = mock_run(case_kernel(which));
    snprintf(description, DESCRIPTION_SIZE, "a product of the mock's");
    *finding =
        (subcase_finding){fate == MOCK_FAULT ? TG_DEVICE_LOST : TG_OK, .text = "as scripted"};
    return fate == MOCK_RIGHT;
}
