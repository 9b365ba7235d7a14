/* Buffers with memory of their own. */
#include "vulkan/device.h"

/* Other flags need features that are not enabled, or do not suit buffers. */
static const VkMemoryPropertyFlags ordinary_flags =
    VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
    VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

/* Tries the types that have the preferred flags, and then the others, until one has room. */
static tg_status allocate_memory(const tg_vulkan_device *device, uint32_t allowed_types,
                                 tg_memory_use use, VkMemoryAllocateInfo info,
                                 VkDeviceMemory *memory, tg_error *error)
{
    VkPhysicalDeviceMemoryProperties has;
    device->vk.GetPhysicalDeviceMemoryProperties(device->physical_device, &has);
    tg_error failure = TG_ERROR_INIT;
    tg_status status = TG_FAIL(&failure, TG_OUT_OF_DEVICE_MEMORY,
                               "the device has no kind of memory that could hold the buffer");
    for (uint32_t turn = 0; turn < 2 * has.memoryTypeCount && status == TG_OUT_OF_DEVICE_MEMORY;
         turn++) {
        info.memoryTypeIndex = turn % has.memoryTypeCount;
        const VkMemoryType type = has.memoryTypes[info.memoryTypeIndex];
        const bool is_preferred = (type.propertyFlags & use.preferred) == use.preferred;
        const bool suits = (allowed_types >> info.memoryTypeIndex & 1U) &&
                           (type.propertyFlags & use.required) == use.required &&
                           (type.propertyFlags & ~ordinary_flags) == 0 &&
                           has.memoryHeaps[type.heapIndex].size >= info.allocationSize;
        if (suits && is_preferred == (turn < has.memoryTypeCount)) {
            status = TG_VK_CREATE(&device->vk, &failure, AllocateMemory, memory, device->handle,
                                  &info, NULL);
        }
    }
    return status == TG_OK ? TG_OK : tg_error_forward(error, &failure);
}

tg_status tg_vulkan_allocate(const tg_vulkan_device *device, uint64_t size, tg_memory_use use,
                             tg_allocation *allocation, tg_error *error)
{
    const tg_vulkan_functions *vk = &device->vk;
    const VkBufferCreateInfo buffer = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size,
        .usage = use.usage | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    };
    TG_TRY(
        TG_VK_CREATE(vk, error, CreateBuffer, &allocation->buffer, device->handle, &buffer, NULL));
    VkMemoryRequirements needs;
    vk->GetBufferMemoryRequirements(device->handle, allocation->buffer, &needs);

    const VkMemoryAllocateFlagsInfo addressable = {.sType =
                                                       VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                                   .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo memory = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .pNext = use.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT ? &addressable : NULL,
        .allocationSize = needs.size,
    };
    TG_TRY(allocate_memory(device, needs.memoryTypeBits, use, memory, &allocation->memory, error));
    return TG_VK(vk, error, BindBufferMemory, device->handle, allocation->buffer,
                 allocation->memory, 0);
}

void tg_vulkan_allocation_destroy(const tg_vulkan_device *device, tg_allocation *allocation)
{
    device->vk.DestroyBuffer(device->handle, allocation->buffer, NULL);
    device->vk.FreeMemory(device->handle, allocation->memory, NULL);
    *allocation = (tg_allocation){0};
}
