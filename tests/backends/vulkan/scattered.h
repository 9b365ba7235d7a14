/* A harness that runs each product with its lines and batches gigabytes apart. Only the pages that
 * hold elements take memory, so it needs a device whose addresses are the host's. */
#ifndef TG_TESTS_BACKENDS_VULKAN_SCATTERED_H
#define TG_TESTS_BACKENDS_VULKAN_SCATTERED_H

#include "backends/vulkan/guarded.h"

enum { STRIDE_UNIT = 32 }; /* 16 bytes of the smallest elements. */

/* In elements; multiples of that unit, and 2^18 or more apart so that no two lines share a page.
 * The remainders of a subcase's own strides are added, which keeps its operands as aligned as they
 * were. */
typedef struct scattered_strides {
    int64_t line, batch;
} scattered_strides;

bool can_scatter(const vulkan_app *app);

/* As subcase_passes; `runner` runs the scattered product. The subcase must use both A and B. */
bool scattered_subcase_passes(guarded_harness *runner, const product_subcase *subcase,
                              scattered_strides strides);

#endif
