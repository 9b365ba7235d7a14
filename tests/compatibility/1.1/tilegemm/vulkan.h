/* Tilegemm on the application's own Vulkan 1.3 device and command buffers.
 *
 *  1. tg_vulkan_extend_create_info adds what the kernels need to your VkDeviceCreateInfo.
 *  2. You create the device, and hand it to tg_vulkan_import with that same create-info.
 *  3. tg_vulkan_plan_create builds pipelines and checks them.
 *  4. tg_vulkan_record records them into a command buffer.
 *
 * The library calls Vulkan only through the vkGetInstanceProcAddr that it is given. */
#ifndef TILEGEMM_VULKAN_H
#define TILEGEMM_VULKAN_H

#include <tilegemm/tilegemm.h>
#include <vulkan/vulkan_core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the application has enabled that Vulkan cannot be asked about. */
typedef uint64_t tg_vulkan_flags;
enum {
    /* The instance has VK_EXT_debug_utils. Pipelines are then named, and each product is recorded
     * inside a label that gives its shape and kernel. */
    TG_VULKAN_DEBUG_UTILS = 1
};

/* The application's Vulkan objects. They must outlive the tg_device; the structs need not. */
typedef struct tg_vulkan_context {
    uint32_t struct_size;
    uint32_t api_version; /* The instance's VkApplicationInfo::apiVersion; at least 1.3. */
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    VkInstance instance;
    VkPhysicalDevice physical_device;

    /* The rest is read by tg_vulkan_import alone. */
    VkDevice device;
    /* What `device` was created from, because Vulkan cannot be asked which features are enabled. */
    const VkDeviceCreateInfo *create_info;
    VkPipelineCache pipeline_cache; /* Optional; not an externally synchronised one. */
    /* Optional; for the Vulkan objects that the library creates, and not for its own memory. */
    const VkAllocationCallbacks *allocator;
    tg_vulkan_flags flags;
} tg_vulkan_context;

/* Vulkan 1.3. Set get_instance_proc_addr, instance and physical_device, and later device and
 * create_info. */
/* clang-format off */
#define TG_VULKAN_CONTEXT_INIT {sizeof(tg_vulkan_context), VK_API_VERSION_1_3, NULL, \
    VK_NULL_HANDLE, VK_NULL_HANDLE, VK_NULL_HANDLE, NULL, VK_NULL_HANDLE, NULL, 0}
/* clang-format on */

/* Owns the structs and the extension list that were added to a create-info. */
typedef struct tg_vulkan_additions tg_vulkan_additions;

/* Enables, in `create_info`, every feature and extension that the kernels can use and that the
 * physical device has. A feature whose struct is already in the pNext chain, aggregate or
 * standalone, is switched on there, so those structs must be writable; the others arrive in new
 * structs at the head of the chain. Nothing is ever switched off, and a failure changes nothing.
 * Destroy `additions` once the device is created and imported. */
TG_API tg_status tg_vulkan_extend_create_info(const tg_vulkan_context *context,
                                              VkDeviceCreateInfo *create_info,
                                              tg_vulkan_additions **additions, tg_error *error);

/* The create-info that they were added to is then no longer valid. */
TG_API void tg_vulkan_additions_destroy(tg_vulkan_additions *additions);

/* Borrows a device. It must have bufferDeviceAddress and maintenance4 enabled; a kernel that needs
 * any other feature which is off is declined by name. The tg_device has no queue and no buffers. */
TG_API tg_status tg_vulkan_import(const tg_vulkan_context *context, tg_device **device,
                                  tg_error *error);

/* What a self-check borrows. Nothing else may use the queue or the memory during the call. */
typedef struct tg_vulkan_self_check {
    uint32_t struct_size;
    uint32_t queue_family_index; /* Of `queue`. The family computes. */
    VkQueue queue;
    /* Host-visible, host-coherent memory with a device address that is a multiple of 16. It is
     * overwritten; see TG_SELF_CHECK_BYTES. */
    tg_span scratch;
    void *mapped_scratch; /* The host's pointer to the same bytes. */
} tg_vulkan_self_check;

#define TG_VULKAN_SELF_CHECK_INIT {sizeof(tg_vulkan_self_check), 0, VK_NULL_HANDLE, {0, 0}, NULL}

/* As tg_plan_create, with the self-check that an opened device gets. It submits to the queue and
 * waits, unless the kernels have been checked already. */
TG_API tg_status tg_vulkan_plan_create(tg_device *device, const tg_problem *problem,
                                       const tg_vulkan_self_check *self_check, tg_plan **plan,
                                       tg_error *error);

/* Checks a product and then records it, outside any render pass. It never compiles, allocates,
 * locks, submits or waits.
 *
 * Operands lie in buffers made with VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT. You synchronise them
 * as storage accesses of the compute shader stage: writes of D, of a pre-activation that is kept
 * and of the bias gradient, reads and writes of the workspace, and reads of all the others. A
 * product that uses workspace records compute barriers between its own passes. The bound compute
 * pipeline and the push constants are overwritten; descriptor sets are left alone. */
TG_API tg_status tg_vulkan_record(const tg_plan *plan, VkCommandBuffer commands,
                                  const tg_dispatch *dispatch, tg_error *error);

#ifdef __cplusplus
}
#endif

#endif
