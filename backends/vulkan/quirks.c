#include "vulkan/quirks.h"

#include "base/arithmetic.h"
#include "base/platform.h"

static const struct {
    VkDriverId driver;
    uint32_t first_good_version;
    const char *reason;
} faults[] = {
    {VK_DRIVER_ID_MESA_LLVMPIPE, VK_MAKE_API_VERSION(0, 25, 0, 0),
     "old versions of lavapipe silently end a shader's loops after 65,535 iterations, and Mesa "
     "25.0 is the oldest known not to"},
};

const char *tg_driver_fault(VkDriverId driver, uint32_t version)
{
    for (size_t i = 0; i < TG_COUNT_OF(faults); i++) {
        if (faults[i].driver == driver && version < faults[i].first_good_version) {
            return faults[i].reason;
        }
    }
    return NULL;
}

enum { VENDOR_AMD = 0x1002, DISCRETE_UNITS = 48, INTEGRATED_UNITS = 8 };

/* Fitted to timings of lavapipe. */
static const tg_rates cpu_rates = {
    .fma = 8,
    .matrix_fma = 0.9,
    .load_bytes = 1.7,
    .shared_bytes = 1,
    .busy_threads = 1,
    .launch_cycles = 50000,
};

/* The proportions of a recent GPU's multiprocessor; not fitted to any timing. */
static const tg_rates gpu_rates = {
    .fma = 128,
    .matrix_fma = 512,
    .load_bytes = 48,
    .shared_bytes = 128,
    .busy_threads = 256,
    .launch_cycles = 4000,
};

void tg_assume_rates(tg_profile *profile)
{
    if (profile->kind == TG_KIND_CPU) {
        profile->rates = cpu_rates;
        profile->compute_units = tg_processor_count();
        return;
    }
    profile->rates = gpu_rates;
    if (profile->vendor_id == VENDOR_AMD) {
        profile->rates.matrix_fma /= 2; /* A compute unit is half of a workgroup processor. */
    }
    if (profile->compute_units == 0) {
        profile->compute_units =
            profile->kind == TG_KIND_DISCRETE ? DISCRETE_UNITS : INTEGRATED_UNITS;
    }
}
