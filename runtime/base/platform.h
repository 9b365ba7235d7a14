/* Every call that the library makes to the operating system, for which there is one file each. */
#ifndef TG_BASE_PLATFORM_H
#define TG_BASE_PLATFORM_H

#include <stdint.h>

/* The loader's names are tried in turn. An Apple application may carry MoltenVK and no loader. */
#ifdef _WIN32
#define TG_VULKAN_LOADER_NAMES "vulkan-1.dll"
#define TG_CUDA_DRIVER_NAME "nvcuda.dll"
#else
#ifdef __APPLE__
#define TG_VULKAN_LOADER_NAMES                                                                     \
    "libvulkan.1.dylib", "/usr/local/lib/libvulkan.1.dylib",                                       \
        "/opt/homebrew/lib/libvulkan.1.dylib", "libMoltenVK.dylib"
#elif defined __ANDROID__
#define TG_VULKAN_LOADER_NAMES "libvulkan.so"
#else
#define TG_VULKAN_LOADER_NAMES "libvulkan.so.1"
#endif
#define TG_CUDA_DRIVER_NAME "libcuda.so.1"
#endif

typedef struct tg_library tg_library;
typedef void (*tg_function)(void);

/* On failure returns NULL, and points `reason` at text that lasts until this thread's next call. */
tg_library *tg_library_open(const char *name, const char **reason);
/* The same for a library that must never be unloaded, and so is not closed. */
tg_library *tg_library_open_for_good(const char *name, const char **reason);
tg_function tg_library_function(tg_library *library, const char *name);
void tg_library_close(tg_library *library);

typedef struct tg_mutex tg_mutex;

/* NULL when out of memory. */
tg_mutex *tg_mutex_create(void);
void tg_mutex_destroy(tg_mutex *mutex);
/* One that always exists, for holds too short and rare to deserve their own. */
tg_mutex *tg_process_mutex(void);
void tg_mutex_lock(tg_mutex *mutex);
void tg_mutex_unlock(tg_mutex *mutex);

/* A monotonic clock. */
double tg_clock_seconds(void);

/* At least 1. */
uint32_t tg_processor_count(void);

#endif
