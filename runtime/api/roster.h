/* Listing a backend's devices, and choosing one. A driver may fail, or crash, when it is asked
 * about a device, so one that fails is only unusable, and none is read that need not be. */
#ifndef TG_API_ROSTER_H
#define TG_API_ROSTER_H

#include "api/backend.h"

/* Backends extend it. */
typedef struct tg_roster {
    tg_backend_id backend;
    uint32_t count; /* At least 1. */
    /* TG_UNSUPPORTED says why a sound device is of no use. The name is filled in if it is known. */
    tg_status (*read)(const struct tg_roster *self, uint32_t index, tg_profile *profile,
                      tg_error *error);
    /* What can be told without reading a device. NULL if the driver lists the best first. */
    tg_device_kind (*kind)(const struct tg_roster *self, uint32_t index);
} tg_roster;

tg_status tg_roster_visit(const tg_roster *roster, tg_device_visitor *visit, void *context,
                          tg_error *error);

/* `wanted` is an index, or TG_BEST_DEVICE for the first usable one of the best kind. If there is
 * none, this gives the first failure of a driver, or else TG_NO_DEVICE with each device's reason.
 */
tg_status tg_roster_choose(const tg_roster *roster, int64_t wanted, uint32_t *index,
                           tg_profile *profile, tg_error *error);

#endif
