#ifndef TG_API_CEILINGS_H
#define TG_API_CEILINGS_H

#include "api/backend.h"

/* Refuses a device on which nothing can be timed. */
tg_status tg_device_check_clock(const tg_device *device, tg_error *error);

/* Runs a few steps of a probe on an opened device, which may be simulated, and checks what it
 * wrote.
 */
tg_status tg_probe_check(tg_device *device, const tg_probe *probe, tg_error *error);

#endif
