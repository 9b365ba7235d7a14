/* Host memory that the device shares, between pages that fault when touched. */
#ifndef TG_TESTS_BACKENDS_VULKAN_GUARDED_H
#define TG_TESTS_BACKENDS_VULKAN_GUARDED_H

#include "backends/vulkan/vulkan_app.h"
#include "conformance/cases.h"

/* Address space that faults when touched, and takes no memory. NULL if there is not that much. */
unsigned char *address_space_reserve(uint64_t size);

typedef struct shared_pages {
    VkBuffer buffer;
    VkDeviceMemory memory;
    uint64_t address; /* On the device. */
} shared_pages;

/* Opens whole pages of reserved address space to the host and to the device. */
shared_pages pages_share(const vulkan_app *app, unsigned char *pages, uint64_t size);
void pages_unshare(const vulkan_app *app, shared_pages shared);

typedef struct guarded_memory {
    unsigned char
        *bytes; /* Zeroed. The last is against a guard, and so is the first if it can be. */
    tg_span span;
    unsigned char *reserved;
    uint64_t reserved_size;
    shared_pages shared;
} guarded_memory;

guarded_memory guarded_create(const vulkan_app *app, uint64_t size);

/* Accepts a zeroed struct. */
void guarded_destroy(const vulkan_app *app, guarded_memory *memory);

/* The conformance harness for an imported device, with each image in guarded memory. */
typedef struct guarded_harness {
    device_harness base;
    const vulkan_app *app;
    guarded_memory images[TG_OPERAND_COUNT];
} guarded_harness;

guarded_harness guarded_harness_create(const vulkan_app *app);
void guarded_harness_destroy(guarded_harness *harness);

/* Runs a subcase, and prints why if it fails, draws a validation message or touches a guard. A
 * guard ends the program. */
bool subcase_passes(device_harness *harness, const product_subcase *subcase);

/* The same for all of a case's subcases. */
bool subcases_pass(device_harness *harness, const conformance_case *which, uint64_t seed);

/* Until the next call, a fault on any thread ends the program with this subcase's description. */
void blame_faults_on(const product_subcase *subcase);

#endif
