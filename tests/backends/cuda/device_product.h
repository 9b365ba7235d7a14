/* A packed product in the current context's memory, for tests that make their own calls. */
#ifndef TG_TESTS_BACKENDS_CUDA_DEVICE_PRODUCT_H
#define TG_TESTS_BACKENDS_CUDA_DEVICE_PRODUCT_H

#include "backends/cuda/cuda_app.h"

typedef struct device_product {
    product_subcase subcase;
    tg_dispatch dispatch;
    void *a, *b; /* The host's copies. */
    int32_t *offsets;
} device_product;

tg_plan *plan_for_subcase(tg_device *device, const product_subcase *subcase);

/* For a subcase with no C, bias or scales. Its inputs differ with `seed`. */
device_product device_product_create(const product_subcase *subcase, const tg_plan *plan,
                                     uint64_t seed);
void device_product_destroy(device_product *product);

/* Gives a grouped product new offsets, which must be in order. It has none until then. */
void device_product_regroup(device_product *product, subcase_groups kind);

/* Whether all of D is right. It waits for no stream but the default one, and leaves D as NaN. */
bool device_product_take_result(const device_product *product);

#endif
