/* Running products on an opened device's own queue, in submissions that no watchdog minds.
 *
 * Drivers reset a GPU whose submission runs for about two seconds. The cost model says how long
 * work should take, but its rates are assumed, and a small GPU may be fifty times slower. So a
 * kernel's first submission is short even on such a one, and the next grow as far as the clock
 * allows. Where a product is cut never changes its bits. */
#ifndef TG_API_SUBMIT_H
#define TG_API_SUBMIT_H

#include "product/launch.h"

#include <stdatomic.h>

/* What is known of one kernel's speed. Threads may overwrite each other's findings. */
typedef struct tg_pace {
    _Atomic double cycles; /* By the cost model, that one submission may take. */
} tg_pace;

void tg_pace_init(tg_pace *pace);

#define TG_USUAL_LIMIT_SECONDS 0.25

typedef struct tg_submission {
    tg_device *device;
    double limit_seconds;           /* That each should keep to. */
    double *seconds;                /* NULL, or receives the time by the device's clock. */
    uint64_t *count;                /* Given with `seconds`, and receives how many there were. */
    tg_progress_observer *observer; /* NULL, or hears of each slice of a long product. */
    void *context;
} tg_submission;

/* Runs the products, and waits for them. */
tg_status tg_submit(const tg_submission *how, tg_sequence products, tg_error *error);

#endif
