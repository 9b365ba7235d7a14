/* Allocation for the simulator's own bookkeeping. It only ever runs under test, so it aborts when
 * the host has no memory, which no one can mistake for a verdict on a kernel. */
#ifndef TG_SIMULATOR_HEAP_H
#define TG_SIMULATOR_HEAP_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void *heap_require(void *memory)
{
    if (memory == NULL) {
        fputs("simulator: the host is out of memory\n", stderr);
        abort();
    }
    return memory;
}

static inline void *heap_zeroed(size_t count, size_t size)
{
    return heap_require(calloc(count > 0 ? count : 1, size > 0 ? size : 1));
}

static inline void *heap_copy(const void *from, size_t size)
{
    void *to = heap_zeroed(size, 1);
    return size > 0 ? memcpy(to, from, size) : to;
}

/* Makes room for one more item in an array that has only ever been grown by this function. */
static inline void *heap_grow(void *array, size_t count, size_t size)
{
    if (array != NULL && (count < 4 || (count & (count - 1)) != 0)) {
        return array;
    }
    return heap_require(realloc(array, (count < 4 ? 4 : 2 * count) * size));
}

#endif
