#include "base/platform.h"

#include <stdlib.h>

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

/* Drivers install their libraries in the system's folder. The usual search would first take a file
 * of that name from beside the program, which may be a folder of downloads. */
tg_library *tg_library_open(const char *name, const char **reason)
{
    const HMODULE library = LoadLibraryExA(name, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    if (library == NULL) {
        *reason = GetLastError() == ERROR_MOD_NOT_FOUND
                      ? "its DLL, or one that it needs, is not in Windows's system folder"
                      : "its DLL is in Windows's system folder, but is damaged or does not start";
    }
    return (tg_library *)library;
}

/* The reference that is never given up keeps it loaded. */
tg_library *tg_library_open_for_good(const char *name, const char **reason)
{
    return tg_library_open(name, reason);
}

tg_function tg_library_function(tg_library *library, const char *name)
{
    return (tg_function)GetProcAddress((HMODULE)library, name);
}

void tg_library_close(tg_library *library)
{
    if (library != NULL) {
        FreeLibrary((HMODULE)library);
    }
}

struct tg_mutex {
    SRWLOCK handle;
};

tg_mutex *tg_mutex_create(void)
{
    tg_mutex *mutex = malloc(sizeof *mutex);
    if (mutex != NULL) {
        InitializeSRWLock(&mutex->handle);
    }
    return mutex;
}

void tg_mutex_destroy(tg_mutex *mutex)
{
    free(mutex);
}

tg_mutex *tg_process_mutex(void)
{
    static tg_mutex mutex = {SRWLOCK_INIT};
    return &mutex;
}

void tg_mutex_lock(tg_mutex *mutex)
{
    AcquireSRWLockExclusive(&mutex->handle);
}

void tg_mutex_unlock(tg_mutex *mutex)
{
    ReleaseSRWLockExclusive(&mutex->handle);
}

double tg_clock_seconds(void)
{
    LARGE_INTEGER ticks;
    LARGE_INTEGER ticks_per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&ticks_per_second);
    return (double)ticks.QuadPart / (double)ticks_per_second.QuadPart;
}

uint32_t tg_processor_count(void)
{
    const DWORD count = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return count > 0 ? count : 1;
}
