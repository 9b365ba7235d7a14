/* A device that the tuner and the self-check can be tested on without a driver: the Vulkan solvers,
 * buffers in host memory, the conformance reference as every kernel, and whatever times and faults
 * a test wants. */
#ifndef TG_TESTS_RUNTIME_TUNER_HOST_DEVICE_H
#define TG_TESTS_RUNTIME_TUNER_HOST_DEVICE_H

#include "api/backend.h"

typedef enum kernel_fault {
    NO_FAULT,
    LAST_BIT_OF_LAST_ELEMENT,
    WRITES_NOTHING,
    SWAPS_TWO_ROWS,
    DROPS_LAST_TERM,
    READS_STALE_WORKSPACE,
    WRITES_PAST_THE_LAST_ROW,
    TAKES_U8_FOR_S8,
    FORGETS_BIAS,
    MIXES_UP_GELUS,
    FAILS_TO_BUILD,
    LOSES_DEVICE
} kernel_fault;

typedef struct kernel_behaviour {
    double seconds;
    kernel_fault fault;
} kernel_behaviour;

typedef kernel_behaviour behaviour_of(const char *kernel);

typedef struct host_device {
    tg_device base;
    behaviour_of *behaviour;
    int live_objects;
    int runs; /* That were not timed. */
    int faulty_timings;
    int repeated_inputs; /* Timed products that read the same A as the one before. */
    bool is_lost;        /* Set it to fail whatever runs next. */
} host_device;

/* tg_device_destroy releases what the library keeps on it, and leaves it fit for use. */
host_device host_device_with(behaviour_of *behaviour);

#endif
