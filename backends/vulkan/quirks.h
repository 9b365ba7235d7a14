/* What depends on who made a driver. solvers/architecture.h has what depends on the chip. */
#ifndef TG_VULKAN_QUIRKS_H
#define TG_VULKAN_QUIRKS_H

#include "planner/profile.h"
#include "vulkan/functions.h"

/* Refuses a driver that is known to be unusable, and notes any doubt about its matrices. The
 * profile already has the driver's name and the device's identifier. */
tg_status tg_apply_quirks(tg_profile *profile, VkDriverId driver, uint32_t api_version,
                          tg_error *error);

/* Fills in what Vulkan does not report: the rates, the compute units if they are still 0, and a
 * doubt about matrices that have no matrix units to run on. */
void tg_assume_rates(tg_profile *profile);

#endif
