/* What the API asks of a backend. By the time a backend sees a request, it has been checked. */
#ifndef TG_API_BACKEND_H
#define TG_API_BACKEND_H

#include "api/owned.h"
#include "base/embedded.h"
#include "planner/probe.h"
#include "planner/schedule.h"

typedef struct tg_backend tg_backend;

/* Backends extend these two by making them the first member of their own. */
struct tg_device {
    const tg_backend *backend;
    tg_profile profile;
    bool imported; /* It has no queue, and makes no buffers. */
    tg_owned *owned;
    struct tg_verdict *verdicts; /* Of the self-check. */
    tg_buffer *workspace;        /* NULL until a plan needs it. */
};

struct tg_buffer {
    tg_device *device;
    tg_span span;
    tg_owned owned;
};

/* Receives each device of a backend in turn. `unusable` says why it cannot be opened, or is NULL.
 */
typedef void tg_device_visitor(void *context, uint32_t index, const tg_profile *profile,
                               const char *unusable);

enum { TG_BEST_DEVICE = -1, TG_BUFFER_ALIGNMENT = 256 };

enum { TG_MOST_MODULE_TABLES = 3 };

struct tg_backend {
    const tg_solver *const *solvers; /* Ends with NULL. */
    const tg_allowance *allowance;
    /* NULL, or why it was left out of the build. It then has none of what follows. */
    const char *absence;

    /* An application can have streams of its own on a device that the library opened. */
    bool shares_opened_devices;

    /* All of its kernels, in tables of which a device runs one: that of `modules_for`, or the first
     * if that is NULL. A change in a device's table outdates its tunings. */
    const tg_embedded_file *modules[TG_MOST_MODULE_TABLES];
    const tg_embedded_file *(*modules_for)(const tg_profile *profile);
    tg_probe_lister *list_probes;

    /* TG_NO_DEVICE says why the backend has no devices at all. */
    tg_status (*list)(tg_device_visitor *visit, void *context, tg_error *error);
    /* A device comes from tg_device_allocate. Destroying it works at every stage of its making, and
     * frees it. */
    size_t device_size;
    tg_status (*open)(tg_device *device, int64_t index, tg_error *error);
    void (*destroy)(tg_device *device);

    tg_status (*build)(tg_device *device, const tg_product *product, const tg_kernel *kernel,
                       tg_compiling compiling, tg_executable **executable, tg_error *error);
    void (*release)(void *executable);

    /* The rest of these need an opened device. A buffer and TG_BUFFER_ALIGNMENT bytes more fit one
     * allocation, and no copy is empty. The API makes and frees a buffer's struct, and the backend
     * gives it memory and an address. It is destroyed even if that fails. */
    size_t buffer_size;
    tg_status (*buffer_create)(tg_buffer *buffer, tg_error *error);
    void (*buffer_destroy)(tg_buffer *buffer);
    /* From the host or to it: one of those two is NULL. */
    tg_status (*buffer_copy)(const tg_buffer *buffer, uint64_t offset, const void *from, void *to,
                             uint64_t size, tg_error *error);

    /* NULL in a backend whose driver gives out no compiled kernels. The caller frees what is saved,
     * which starts after `headroom` bytes that are its own; or is NULL if there is nothing. What is
     * loaded was saved by the same driver. */
    tg_status (*save_cache)(tg_device *device, size_t headroom, void **bytes, size_t *size,
                            tg_error *error);
    tg_status (*load_cache)(tg_device *device, const void *bytes, size_t size, tg_error *error);

    /* Runs the products in one submission, and waits. `seconds` may be NULL. */
    tg_status (*run)(tg_device *device, const tg_sequence *products, double *seconds,
                     tg_error *error);

    /* NULL in a backend that has no SPIR-V. Otherwise as in tilegemm.h. */
    uint32_t (*module_count)(const tg_schedule *schedule);
    tg_status (*spirv)(const tg_schedule *schedule, uint32_t index, char **name, uint32_t **words,
                       size_t *word_count, tg_error *error);
};

extern const tg_backend tg_vulkan_backend, tg_cuda_backend;
const tg_backend *tg_backend_of(tg_backend_id id);

/* These two enclose an open or an import. The first gives a device that is zero but for its
 * backend. The second passes it on if `status` is TG_OK, destroys it if not, and returns that. */
tg_status tg_device_allocate(const tg_backend *backend, tg_device **made, tg_error *error);
tg_status tg_device_hand_over(tg_device *made, tg_status status, tg_device **device);

static inline tg_planner tg_planner_for(const tg_profile *profile)
{
    return (tg_planner){tg_backend_of(profile->backend)->solvers, profile, NULL};
}

/* An application's queue or stream, and its memory, lent for the self-checks of one plan. Backends
 * extend it. */
typedef struct tg_lent_queue {
    tg_span scratch;
    /* Copies `size` bytes of the image to the scratch memory, runs the launch, waits, and copies
     * the first `result_size` bytes back. */
    tg_status (*run)(const struct tg_lent_queue *self, const tg_launch *launch, void *image,
                     uint64_t size, uint64_t result_size, tg_error *error);
} tg_lent_queue;

/* As tg_plan_create. `lent` is NULL, or the queue of an imported device. */
tg_status tg_plan_build(tg_device *device, const tg_order *order, const tg_lent_queue *lent,
                        tg_plan **plan, tg_error *error);

/* As tg_plan_create, but checks that the device is one that `backend` imported, and runs the
 * self-checks on the lent queue. */
tg_status tg_plan_create_on(tg_device *device, const tg_backend *backend, const tg_problem *problem,
                            const tg_lent_queue *lent, tg_plan **plan, tg_error *error);

/* For the entry points that take a backend's own objects: checks that the plan belongs to
 * `backend`, checks the dispatch, and picks a kernel that needs no workspace of the device's. */
tg_status tg_plan_prepare(const tg_plan *plan, const tg_backend *backend,
                          const tg_dispatch *dispatch, tg_launch *launch, tg_error *error);

#endif
