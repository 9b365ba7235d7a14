/* How the cases reach a device: all that differs between backends, and between an opened device and
 * an imported one. */
#ifndef TILEGEMM_CONFORMANCE_HARNESS_H
#define TILEGEMM_CONFORMANCE_HARNESS_H

#include <tilegemm/tilegemm.h>

/* An operand travels inside an image: a whole number of these, so that a harness can put a guard
 * page against each end. */
enum { IMAGE_GRANULE = 4096 };

typedef struct device_harness device_harness;
struct device_harness {
    tg_device *device;
    /* Replaces the operand's image, and returns its address, which is a multiple of 256. */
    tg_status (*place)(device_harness *harness, tg_operand operand, const void *image,
                       uint64_t size, uint64_t *address, tg_error *error);
    /* Runs a product and waits for it. */
    tg_status (*run)(device_harness *harness, const tg_plan *plan, const tg_dispatch *dispatch,
                     tg_error *error);
    tg_status (*fetch)(device_harness *harness, tg_operand operand, void *image, uint64_t size,
                       tg_error *error);
};

enum { KEPT_BUFFERS = 64 }; /* For each operand. */

/* The harness for an opened device of any backend. */
typedef struct opened_harness {
    device_harness base;
    tg_buffer *buffers[TG_OPERAND_COUNT][KEPT_BUFFERS];
} opened_harness;

/* Borrows `device`. */
opened_harness opened_harness_create(tg_device *device);
void opened_harness_destroy(opened_harness *harness);

#endif
