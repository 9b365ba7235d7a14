/* Linked around a Vulkan example, to run it under synchronisation validation.
 *
 * The layer cannot see accesses through device addresses, so it would pass a product with no
 * barriers at all. Each product is therefore joined by a dispatch that has its operands in
 * descriptors. DROP_BARRIER=N leaves out the Nth of the example's barriers, counting from 1 and
 * passing over those for the host, whose accesses the layer cannot see either. With 0 it leaves out
 * none.
 *
 * It also counts what the library records, and refuses a plan once a product has been recorded. */
#include "backends/vulkan/vulkan_app.h"
#include "gpu.h"
#include "support/wrapped.h"

#include <string.h>

enum {
    INPUT_COUNT = 8,
    OPERAND_COUNT = 12,
    MAX_PLANS = 16,
    MAX_PRODUCTS = 128,
    MAX_BUFFERS = 64,
    OFFSET_ALIGNMENT = 256
};

static struct {
    VkDebugUtilsMessengerEXT messenger;
    VkDevice device;
    VkDescriptorSetLayout bindings;
    VkDescriptorPool pool;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    struct {
        VkBuffer buffer;
        tg_span span;
    } buffers[MAX_BUFFERS];
    int buffer_count;
    tg_problem problems[MAX_PLANS];
    const tg_plan *handles[MAX_PLANS];
    int plans, barriers, in_flight, most_in_flight;

    bool is_in_product;
    int products, own_dispatches, own_barriers; /* The last two are the library's. */
} seen;

/* Without the leak checker, and before the device can run what was complained of. */
static void stop_at_any_message(void)
{
    if (validation_take_message_count() > 0) {
        _Exit(EXIT_FAILURE);
    }
}

/* With a barrier dropped only the stand-ins run, since a product's own would cover for it. */
static bool has_products(void)
{
    return getenv("DROP_BARRIER") == NULL;
}

static void create_pipeline(void)
{
    VkDescriptorSetLayoutBinding bindings[OPERAND_COUNT];
    for (uint32_t i = 0; i < OPERAND_COUNT; i++) {
        bindings[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                     VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    }
    const VkDescriptorSetLayoutCreateInfo set = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, NULL, 0, OPERAND_COUNT, bindings};
    CHECK_VK(vkCreateDescriptorSetLayout(seen.device, &set, NULL, &seen.bindings));
    const VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                       MAX_PRODUCTS * OPERAND_COUNT};
    const VkDescriptorPoolCreateInfo pool = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, NULL, 0, MAX_PRODUCTS, 1, &size};
    CHECK_VK(vkCreateDescriptorPool(seen.device, &pool, NULL, &seen.pool));
    const VkPipelineLayoutCreateInfo layout = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &seen.bindings, 0, NULL};
    CHECK_VK(vkCreatePipelineLayout(seen.device, &layout, NULL, &seen.layout));

    VkShaderModuleCreateInfo module = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                       .codeSize = WHOLE_FILE};
    uint32_t *code = read_file(WITNESS_PATH, 0, &module.codeSize);
    module.pCode = code;
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"},
        .layout = seen.layout};
    CHECK_VK(vkCreateShaderModule(seen.device, &module, NULL, &info.stage.module));
    CHECK_VK(vkCreateComputePipelines(seen.device, VK_NULL_HANDLE, 1, &info, NULL, &seen.pipeline));
    vkDestroyShaderModule(seen.device, info.stage.module, NULL);
    free(code);
}

/* The newest buffer comes first, since it may have the address of one that is gone. */
static VkDescriptorBufferInfo range_of(tg_span span)
{
    for (int i = seen.buffer_count - 1; i >= 0; i--) {
        const uint64_t offset = span.address - seen.buffers[i].span.address;
        if (offset < seen.buffers[i].span.size) {
            const uint64_t slack = offset % OFFSET_ALIGNMENT;
            return (VkDescriptorBufferInfo){seen.buffers[i].buffer, offset - slack,
                                            span.size + slack};
        }
    }
    fail("an operand is in none of the example's buffers");
}

static const tg_problem *problem_of(const tg_plan *plan)
{
    for (int i = 0; i < seen.plans; i++) {
        if (seen.handles[i] == plan) {
            return &seen.problems[i];
        }
    }
    fail("a plan is none of the example's");
}

static void record_witness(const tg_plan *plan, VkCommandBuffer commands,
                           const tg_dispatch *dispatch)
{
    const bool is_backward = problem_of(plan)->flags & TG_ACTIVATION_GRADIENT;
    const tg_span none = {0, 0};
    const tg_span read = is_backward ? dispatch->pre_activation.memory : none;
    const tg_span kept = is_backward ? none : dispatch->pre_activation.memory;
    const tg_span spans[OPERAND_COUNT] = {dispatch->a.memory,
                                          dispatch->b.memory,
                                          dispatch->c.memory,
                                          dispatch->bias,
                                          dispatch->b_scales,
                                          dispatch->b_offsets,
                                          dispatch->group_offsets,
                                          read,
                                          dispatch->d.memory,
                                          dispatch->workspace,
                                          kept,
                                          dispatch->bias_gradient};
    VkDescriptorBufferInfo ranges[OPERAND_COUNT];
    for (int i = 0; i < OPERAND_COUNT; i++) {
        const tg_span stand_in = i < INPUT_COUNT ? dispatch->a.memory : dispatch->d.memory;
        ranges[i] = range_of(spans[i].size > 0 ? spans[i] : stand_in);
    }
    const VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                              seen.pool, 1, &seen.bindings};
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .descriptorCount = OPERAND_COUNT,
                                  .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                  .pBufferInfo = ranges};
    CHECK_VK(vkAllocateDescriptorSets(seen.device, &info, &write.dstSet));
    vkUpdateDescriptorSets(seen.device, 1, &write, 0, NULL);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, seen.pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, seen.layout, 0, 1,
                            &write.dstSet, 0, NULL);
    vkCmdDispatch(commands, 1, 1, 1);
}

/* ---- The library's calls ------------------------------------------------------------------- */

static void count_dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z)
{
    seen.own_dispatches += seen.is_in_product;
    vkCmdDispatch(commands, x, y, z);
}

static void count_barrier(VkCommandBuffer commands, VkPipelineStageFlags earlier,
                          VkPipelineStageFlags later, VkDependencyFlags flags, uint32_t count,
                          const VkMemoryBarrier *barriers, uint32_t buffer_count,
                          const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                          const VkImageMemoryBarrier *images)
{
    seen.own_barriers += seen.is_in_product;
    vkCmdPipelineBarrier(commands, earlier, later, flags, count, barriers, buffer_count, buffers,
                         image_count, images);
}

static PFN_vkVoidFunction get_device_function(VkDevice device, const char *name)
{
    if (strcmp(name, "vkCmdDispatch") == 0) {
        return (PFN_vkVoidFunction)count_dispatch;
    }
    return strcmp(name, "vkCmdPipelineBarrier") == 0 ? (PFN_vkVoidFunction)count_barrier
                                                     : vkGetDeviceProcAddr(device, name);
}

WRAPPED(PFN_vkVoidFunction, vkGetInstanceProcAddr, (VkInstance instance, const char *name))
{
    return strcmp(name, "vkGetDeviceProcAddr") == 0 ? (PFN_vkVoidFunction)get_device_function
                                                    : __real_vkGetInstanceProcAddr(instance, name);
}

/* ---- The example's calls ------------------------------------------------------------------- */

WRAPPED(VkResult, vkCreateInstance,
        (const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
         VkInstance *instance))
{
    (void)allocator;
    setenv("VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "true", 1);
    return validated_instance_create(info, instance, &seen.messenger);
}

WRAPPED(VkDeviceAddress, vkGetBufferDeviceAddress,
        (VkDevice device, const VkBufferDeviceAddressInfo *info))
{
    app_require(seen.buffer_count < MAX_BUFFERS, "room for the example's buffers");
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, info->buffer, &needs);
    const VkDeviceAddress address = __real_vkGetBufferDeviceAddress(device, info);
    seen.device = device;
    seen.buffers[seen.buffer_count].buffer = info->buffer;
    seen.buffers[seen.buffer_count++].span = (tg_span){address, needs.size};
    return address;
}

/* Where no product runs, a copy of its problem stands for a plan, which spares its pipelines. */
WRAPPED(tg_status, tg_vulkan_plan_create,
        (tg_device * device, const tg_problem *problem, const tg_vulkan_self_check *self_check,
         tg_plan **plan, tg_error *error))
{
    app_require(seen.plans < MAX_PLANS, "room for the example's problems");
    if (seen.products > 0) {
        fail("a plan was made after start-up");
    }
    seen.problems[seen.plans] = *problem;
    *plan = (tg_plan *)&seen.problems[seen.plans];
    const tg_status status =
        has_products() ? __real_tg_vulkan_plan_create(device, problem, self_check, plan, error)
                       : TG_OK;
    seen.handles[seen.plans++] = *plan;
    return status;
}

WRAPPED(uint64_t, tg_plan_operand_size,
        (const tg_plan *plan, tg_operand operand, int64_t m, int64_t batch_count))
{
    if (has_products()) {
        return __real_tg_plan_operand_size(plan, operand, m, batch_count);
    }
    tg_operand_shape shape = TG_OPERAND_SHAPE_INIT;
    tg_problem_operand(problem_of(plan), operand, m, batch_count, &shape, NULL);
    return shape.size;
}

WRAPPED(uint64_t, tg_plan_max_workspace_size, (const tg_plan *plan))
{
    return has_products() ? __real_tg_plan_max_workspace_size(plan) : OFFSET_ALIGNMENT;
}

WRAPPED(void, tg_plan_destroy, (tg_plan * plan))
{
    __real_tg_plan_destroy(has_products() ? plan : NULL);
}

WRAPPED(tg_status, tg_vulkan_record,
        (const tg_plan *plan, VkCommandBuffer commands, const tg_dispatch *dispatch,
         tg_error *error))
{
    if (seen.pipeline == VK_NULL_HANDLE) {
        create_pipeline();
    }
    record_witness(plan, commands, dispatch);
    seen.products++;
    seen.is_in_product = true;
    const tg_status status =
        has_products() ? __real_tg_vulkan_record(plan, commands, dispatch, error) : TG_OK;
    seen.is_in_product = false;
    return status;
}

WRAPPED(void, vkCmdPipelineBarrier2, (VkCommandBuffer commands, const VkDependencyInfo *dependency))
{
    const char *dropped = getenv("DROP_BARRIER");
    const bool for_host = dependency->memoryBarrierCount > 0 &&
                          dependency->pMemoryBarriers->dstStageMask == VK_PIPELINE_STAGE_2_HOST_BIT;
    seen.barriers += !for_host;
    if (for_host || dropped == NULL || seen.barriers != strtol(dropped, NULL, 10)) {
        __real_vkCmdPipelineBarrier2(commands, dependency);
    }
}

WRAPPED(VkResult, vkQueueSubmit,
        (VkQueue queue, uint32_t count, const VkSubmitInfo *submits, VkFence fence))
{
    stop_at_any_message();
    const VkResult result = __real_vkQueueSubmit(queue, count, submits, fence);
    stop_at_any_message();
    if (++seen.in_flight > seen.most_in_flight) {
        seen.most_in_flight = seen.in_flight;
    }
    return result;
}

WRAPPED(VkResult, vkWaitForFences,
        (VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all, uint64_t timeout))
{
    seen.in_flight--;
    return __real_vkWaitForFences(device, count, fences, all, timeout);
}

WRAPPED(void, vkDestroyDevice, (VkDevice device, const VkAllocationCallbacks *allocator))
{
    vkDestroyPipeline(device, seen.pipeline, NULL);
    vkDestroyPipelineLayout(device, seen.layout, NULL);
    vkDestroyDescriptorPool(device, seen.pool, NULL);
    vkDestroyDescriptorSetLayout(device, seen.bindings, NULL);
    __real_vkDestroyDevice(device, allocator);
}

WRAPPED(void, vkDestroyInstance, (VkInstance instance, const VkAllocationCallbacks *allocator))
{
    (void)allocator;
    validated_instance_destroy(instance, seen.messenger);
    stop_at_any_message();
    printf("%d plans, %d barriers, %d in flight\n", seen.plans, seen.barriers, seen.most_in_flight);
    printf("%d products, as %d dispatches and %d barriers\n", seen.products, seen.own_dispatches,
           seen.own_barriers);
}
