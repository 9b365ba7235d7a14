/* The library's calls to the allocator and to its platform layer. */
#include "backends/vulkan/spy.h"
#include "base/platform.h"
#include "support/wrapped.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>

spy_state spy;

static bool allocation_fails(void)
{
    if (++spy.allocations != spy.failing_allocation) {
        return false;
    }
    spy.failed = "a host allocation";
    errno = ENOMEM;
    return true;
}

static void *counted(void *memory)
{
    spy.live_allocations += memory != NULL;
    return memory;
}

WRAPPED(void *, malloc, (size_t size))
{
    return allocation_fails() ? NULL : counted(__real_malloc(size));
}

WRAPPED(void *, calloc, (size_t count, size_t size))
{
    return allocation_fails() ? NULL : counted(__real_calloc(count, size));
}

WRAPPED(void *, realloc, (void *memory, size_t size))
{
    if (allocation_fails()) {
        return NULL;
    }
    return memory ? __real_realloc(memory, size) : counted(__real_realloc(NULL, size));
}

WRAPPED(void, free, (void *memory))
{
    spy.live_allocations -= memory != NULL;
    __real_free(memory);
}

WRAPPED(void, tg_mutex_lock, (tg_mutex * mutex))
{
    spy.locks++;
    __real_tg_mutex_lock(mutex);
}

WRAPPED(tg_library *, tg_library_open, (const char *name, const char **reason))
{
    tg_library *library = __real_tg_library_open(spy.no_loader ? "libabsent.so.1" : name, reason);
    spy.live_libraries += library != NULL;
    return library;
}

WRAPPED(void, tg_library_close, (tg_library * library))
{
    spy.live_libraries -= library != NULL;
    __real_tg_library_close(library);
}

WRAPPED(tg_function, tg_library_function, (tg_library * library, const char *name))
{
    return strcmp(name, "vkGetInstanceProcAddr") == 0 ? (tg_function)spy_get_instance_proc_addr
                                                      : __real_tg_library_function(library, name);
}

void spy_start(vulkan_app *app)
{
    json_set_alloc_funcs(__wrap_malloc, __wrap_free);
    app_start(app);
    spy_load_functions(app->context.instance);
    app->context.get_instance_proc_addr = spy_get_instance_proc_addr;
}
