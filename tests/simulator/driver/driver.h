/* What the files of the stand-in driver share. One lock guards all of it. */
#ifndef TG_SIMULATOR_DRIVER_H
#define TG_SIMULATOR_DRIVER_H

#include "heap.h"
#include "machine/launch.h"

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

typedef struct device_model {
    const char *architecture, *name;
    int major, minor, multiprocessors;
    int threads_per_multiprocessor, blocks_per_multiprocessor;
    int shared_per_multiprocessor, l2_bytes;
    int memory_gib, memory_bus_bits, memory_khz, clock_khz;
} device_model;

enum {
    MOST_DEVICES = 8,
    REGISTERS_PER_BLOCK = 65536,
    MOST_BLOCK_THREADS = 1024,
    DEFAULT_SHARED_LIMIT = 48 * 1024
};

typedef enum {
    OBJECT_CONTEXT,
    OBJECT_ALLOCATION,
    OBJECT_HOST_ALLOCATION,
    OBJECT_MODULE,
    OBJECT_FUNCTION,
    OBJECT_STREAM,
    OBJECT_EVENT,
    OBJECT_GRAPH,
    OBJECT_EXECUTABLE
} object_kind;

/* The first member of everything that has a handle, so that a stale handle is refused. */
typedef struct object {
    object_kind kind;
    CUcontext context;
    void (*release)(void *self); /* Frees what it owns; may be NULL. */
    struct object *next;
} object;

struct CUctx_st {
    object header;
    CUdevice device;
    const device_model *model;
    CUstream default_stream;
    size_t allocated;
    CUresult failure; /* A kernel's fault, which every later call returns. */
};

struct CUfunc_st {
    object header;
    CUmodule module;
    const kernel *kernel;
    int dynamic_shared_limit;
    bool allows_large_clusters;
};

/* One end of a copy. */
typedef struct endpoint {
    CUdeviceptr device;
    void *host; /* NULL for device memory. */
} endpoint;

typedef struct work {
    enum { WORK_KERNEL, WORK_COPY, WORK_FILL } kind;
    CUfunction function;
    launch launch;
    adversary adversary;
    endpoint to, from;
    size_t size;
    uint32_t pattern;
    uint8_t *bytes; /* Owned: a kernel's parameters, or a copy's source from pageable memory. */
    size_t byte_count;
} work;

typedef struct work_list {
    work *items;
    size_t count;
} work_list;

struct CUstream_st {
    object header;
    bool is_blocking; /* Ordered with the default stream. */
    work_list queue;
    uint64_t submitted, finished; /* Counts of work. */
    CUgraph capture;
    uint64_t captured,
        joined; /* Steps taken in the capture, and how many of them lead to another stream. */
};

struct CUgraph_st {
    object header;
    work_list work;
    CUstream origin; /* While it is being captured. */
    CUstreamCaptureMode mode;
    const void *thread;
    bool is_invalidated;
};

/* ---- call.c ---- */

typedef enum { NEEDS_NOTHING, NEEDS_INIT, NEEDS_CONTEXT } call_needs;

CUresult call_enter(call_needs needs, const char *name); /* No name: it is not a driver call. */
void call_leave(const CUresult *unused);

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const CUresult tried_ = (call);                                                            \
        if (tried_ != CUDA_SUCCESS)                                                                \
            return tried_;                                                                         \
    } while (0)

#define REQUIRE(condition, error) TRY((condition) ? CUDA_SUCCESS : CUDA_ERROR_##error)

/* Opens every entry point: holds the lock until the function returns. */
#define DRIVER_CALL(needs) DRIVER_CALL_NAMED(needs, __func__)
#define DRIVER_CALL_NAMED(needs, name)                                                             \
    __attribute__((cleanup(call_leave))) const CUresult entered_ = call_enter(needs, name);        \
    TRY(entered_)

/* The same for the simulator's own exports, which cannot fail. */
#define HOLD_LOCK()                                                                                \
    __attribute__((cleanup(call_leave), unused)) const CUresult entered_ =                         \
        call_enter(NEEDS_NOTHING, NULL)

char *call_edit_ptx(char *text); /* Through the test's hook. */

void *object_create(object_kind kind, size_t size, void (*release)(void *));
bool object_is(const void *handle, object_kind kind);
void *object_after(const void *previous, object_kind kind); /* The first, if `previous` is NULL. */
void object_destroy(void *handle);
void objects_destroy_in(CUcontext context);

/* ---- The other files ---- */

bool driver_is_initialised(void);
const device_model *device_model_of(CUdevice device); /* NULL if there is no such device. */
CUcontext context_current(void);
bool adversary_from_environment(adversary *a);
int multiprocessors_of(const device_model *model);
int driver_version(void);
void report_publish(const tg_simulator_report *report);

/* The PTX of a cubin or fat binary that this build made, which the caller frees; otherwise NULL.
 * `registers` receives the count that ptxas gave a cubin's kernel. */
char *image_source(const void *image, bool *is_machine_code, uint32_t *registers);

uint32_t function_thread_limit(const kernel *k);
uint32_t function_registers(const kernel *k);

void work_append(work_list *list, const work *w); /* Copies its bytes. */
void work_clear(work_list *list);
CUresult work_run(const work *w);

CUstream stream_create(bool is_blocking);
CUresult stream_resolve(CUstream *stream); /* Replaces the default stream's aliases. */
CUresult stream_submit(CUstream stream, const work *w);
CUresult stream_run(CUstream stream, uint64_t until);
CUresult stream_order_with_default(CUstream stream); /* Runs what must precede its next work. */
CUresult context_run(CUcontext context);

/* Events outlive the stream, or the capture, that they were recorded in. */
void events_forget(CUstream stream, CUgraph capture);

CUresult capture_refuse(CUgraph graph, CUresult error); /* Invalidates it, and returns the error. */
CUresult capture_check_unsafe_call(void);

#endif
