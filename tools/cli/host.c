#include "cli/host.h"

#include "cli/report.h"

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

void *host_grow(void *array, size_t count, size_t size)
{
    const bool is_full = (count & (count - 1)) == 0; /* Its room is a power of two. */
    return is_full ? host_resize(array, count == 0 ? 1 : 2 * count, size) : array;
}

static void *allocate_for_json(size_t size)
{
    return host_require(malloc(size));
}

void host_require_json_memory(void)
{
    json_set_alloc_funcs(allocate_for_json, free);
}
