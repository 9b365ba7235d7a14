/* A Vulkan application, such as one that would import its device, with Khronos validation on and
 * robustness off. Its own Vulkan calls end the program if they fail. */
#ifndef TG_TESTS_BACKENDS_VULKAN_VULKAN_APP_H
#define TG_TESTS_BACKENDS_VULKAN_VULKAN_APP_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <tilegemm/vulkan.h>

/* clang-format off */
#define APP_FUNCTIONS(X)                                                                           \
    X(AllocateCommandBuffers) X(AllocateMemory) X(BeginCommandBuffer) X(BindBufferMemory)          \
    X(CmdPipelineBarrier) X(CreateBuffer) X(CreateCommandPool)                                     \
    X(CreateDevice) X(CreatePipelineCache) X(DestroyBuffer) X(DestroyCommandPool)                  \
    X(DestroyDevice) X(DestroyPipelineCache)                                                       \
    X(EndCommandBuffer) X(EnumerateDeviceExtensionProperties) X(EnumeratePhysicalDevices)          \
    X(FreeMemory) X(GetBufferDeviceAddress) X(GetBufferMemoryRequirements) X(GetDeviceQueue)       \
    X(GetMemoryHostPointerPropertiesEXT) X(GetPhysicalDeviceMemoryProperties)                      \
    X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceQueueFamilyProperties) X(QueueSubmit)       \
    X(QueueWaitIdle)
/* clang-format on */

typedef struct app_commands {
    VkCommandPool pool;
    VkCommandBuffer buffer;
} app_commands;

typedef struct vulkan_app {
#define APP_DECLARE(name) PFN_vk##name name;
    APP_FUNCTIONS(APP_DECLARE)
#undef APP_DECLARE
    /* A test may replace its get_instance_proc_addr, to watch what the library calls. */
    tg_vulkan_context context;
    VkDebugUtilsMessengerEXT messenger;
    VkPhysicalDeviceProperties properties;
    uint64_t import_alignment; /* Of host memory, in bytes. */
    VkDeviceQueueCreateInfo queue_info;
    VkQueue queue;
    tg_device *device;
} vulkan_app;

/* The loader's vkGetInstanceProcAddr. Skips the program if there is no loader. */
PFN_vkGetInstanceProcAddr loader_entry_point(void);

/* As vkCreateInstance, but with validation on and its messages printed and counted. Destroy the
 * instance with validated_instance_destroy. Skips the program if the layer is missing. */
VkResult validated_instance_create(const VkInstanceCreateInfo *info, VkInstance *instance,
                                   VkDebugUtilsMessengerEXT *messenger);
void validated_instance_destroy(VkInstance instance, VkDebugUtilsMessengerEXT messenger);

/* Warnings and errors since the last call, from any instance. */
int validation_take_message_count(void);

/* Creates the instance and picks a device, or skips the program and says why. */
void app_start(vulkan_app *app);

/* Returns the program's exit status: a failure if `failures` or any message is outstanding. */
int app_stop(vulkan_app *app, int failures);

/* Stops the application, and skips the program for this reason. */
_Noreturn void app_skip(vulkan_app *app, const char *reason);

/* One queue, the extension that imports host memory, and no features. */
VkDeviceCreateInfo app_create_info(const vulkan_app *app);

/* Creates the device from `info` and imports it. Close it whatever the outcome. */
tg_status app_open(vulkan_app *app, const VkDeviceCreateInfo *info, tg_error *error);

/* The same, with all that tg_vulkan_extend_create_info adds. */
void app_open_extended(vulkan_app *app);
void app_close(vulkan_app *app);

/* A command buffer, in a pool of its own, that is ready to record. */
app_commands app_begin(const vulkan_app *app);

/* Submits the commands, waits until the host can see their writes, and destroys them. */
void app_finish(const vulkan_app *app, app_commands commands);

/* Records one product, and runs it. */
tg_status app_run(const vulkan_app *app, const tg_plan *plan, const tg_dispatch *dispatch,
                  tg_error *error);

/* Ends the program, naming `what`, unless it holds. */
static inline void app_require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        abort();
    }
}

#define APP_CHECK(call) app_require((call) == VK_SUCCESS, #call)

#endif
