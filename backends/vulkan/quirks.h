/* All that depends on who made a device or its driver. */
#ifndef TG_VULKAN_QUIRKS_H
#define TG_VULKAN_QUIRKS_H

#include "planner/profile.h"
#include "vulkan/functions.h"

/* Why a driver must not be used, or NULL. */
const char *tg_driver_fault(VkDriverId driver, uint32_t version);

/* Fills in what Vulkan does not report: the rates, and the compute units if they are still 0. */
void tg_assume_rates(tg_profile *profile);

#endif
