/* Stands between the library and all that it calls: Vulkan, the allocator and its mutexes. It
 * counts those calls, can make any one fail, and validates the instances that the library creates.
 * A Vulkan function that it does not know ends the program, so none can go unwatched. */
#ifndef TG_TESTS_BACKENDS_VULKAN_SPY_H
#define TG_TESTS_BACKENDS_VULKAN_SPY_H

#include "backends/vulkan/vulkan_app.h"

#include <stdatomic.h>

typedef struct spy_state {
    /* These only grow. Allocations include Jansson's, and the test's own. */
    atomic_long allocations, locks;
    atomic_long calls;                    /* To Vulkan, of which: */
    atomic_long commands, fallible_calls; /* vkCmd functions, and those that return a VkResult. */

    /* Created and not yet destroyed. */
    atomic_long live_allocations, live_objects, live_libraries;

    /* The value of `allocations` or `fallible_calls` at which to fail, or 0. After a call has
     * failed with VK_ERROR_DEVICE_LOST, so does every submission and wait. */
    long failing_allocation, failing_call;
    VkResult failure;
    const char *failed; /* What was made to fail; NULL until then. */
    bool no_loader;

    /* NULL, or a table that ends with a NULL name. The library gets these in place of the spy's
     * own stand-ins, which they reach through SPY_CALL. */
    const struct spy_override {
        const char *name;
        PFN_vkVoidFunction function;
    } *overrides;

    /* Hooks, or NULL. A pipeline is built only if its hook returns VK_SUCCESS. */
    void (*edit_properties)(VkPhysicalDeviceProperties2 *properties);
    VkResult (*on_pipeline)(VkPipelineCache cache, const VkComputePipelineCreateInfo *info);
    void (*on_dispatch)(void);
    void (*on_barrier)(VkPipelineStageFlags from, VkPipelineStageFlags to,
                       const VkMemoryBarrier *barrier);
} spy_state;

extern spy_state spy;

/* As app_start, but the library reaches Vulkan through the spy. */
void spy_start(vulkan_app *app);

/* What the library gets in place of the loader's vkGetInstanceProcAddr. */
VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL spy_get_instance_proc_addr(VkInstance instance,
                                                                    const char *name);

PFN_vkVoidFunction spy_stand_in(const char *name);
#define SPY_CALL(name, ...) ((PFN_vk##name)spy_stand_in("vk" #name))(__VA_ARGS__)
/* The conditional makes the compiler check the signature. */
#define SPY_OVERRIDE(name, function)                                                               \
    {"vk" #name, (PFN_vkVoidFunction)(true ? (function) : (PFN_vk##name)NULL)}

/* Finds the functions that the stand-ins pass their calls to. spy_start calls it. */
void spy_load_functions(VkInstance instance);

#endif
