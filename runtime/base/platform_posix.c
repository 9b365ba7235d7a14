#include "base/platform.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static tg_library *open_with(int flags, const char *name, const char **reason)
{
    tg_library *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | flags);
    if (library == NULL) {
        *reason = dlerror();
    }
    return library;
}

tg_library *tg_library_open(const char *name, const char **reason)
{
    return open_with(0, name, reason);
}

tg_library *tg_library_open_for_good(const char *name, const char **reason)
{
    return open_with(RTLD_NODELETE, name, reason);
}

tg_function tg_library_function(tg_library *library, const char *name)
{
    /* ISO C has no cast from an object pointer to a function pointer; POSIX makes them alike. */
    void *symbol = dlsym(library, name);
    tg_function function = NULL;
    memcpy((void *)&function, (const void *)&symbol, sizeof function);
    return function;
}

void tg_library_close(tg_library *library)
{
    if (library != NULL) {
        dlclose(library);
    }
}

struct tg_mutex {
    pthread_mutex_t handle;
};

tg_mutex *tg_mutex_create(void)
{
    tg_mutex *mutex = malloc(sizeof *mutex);
    if (mutex != NULL && pthread_mutex_init(&mutex->handle, NULL) != 0) {
        free(mutex);
        return NULL;
    }
    return mutex;
}

void tg_mutex_destroy(tg_mutex *mutex)
{
    if (mutex != NULL) {
        pthread_mutex_destroy(&mutex->handle);
        free(mutex);
    }
}

tg_mutex *tg_process_mutex(void)
{
    static tg_mutex mutex = {PTHREAD_MUTEX_INITIALIZER};
    return &mutex;
}

void tg_mutex_lock(tg_mutex *mutex)
{
    pthread_mutex_lock(&mutex->handle);
}

void tg_mutex_unlock(tg_mutex *mutex)
{
    pthread_mutex_unlock(&mutex->handle);
}

double tg_clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + ((double)now.tv_nsec * 1e-9);
}

uint32_t tg_processor_count(void)
{
    const long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (uint32_t)count : 1;
}
