/* Recording a checked launch. Nothing here can fail. */
#include "product/routing.h"
#include "vulkan/device.h"

enum {
    /* A larger grid is recorded as several smaller products. Every device allows MAX_GRID_SIDE
     * workgroups along each axis; cutting at a power of two keeps the slices aligned. */
    MAX_GRID_SIDE = 65535,
    SLICE_TILES = 32768
};

/* A group's rows are known only to the device, so a grouped product is cut by its slots instead,
 * and every command has all the rows. */
static void record_slice(VkCommandBuffer commands, const tg_program *program,
                         const tg_launch *slice, uint32_t layers)
{
    const tg_vulkan_device *device = slice->executable->device;
    const tg_product *product = slice->product;
    const tg_kernel *kernel = slice->kernel;
    const uint32_t *constants = program->constants;
    const tg_pass pass = program->arguments.pass;
    const float alpha = slice->epilogue.alpha;
    const float power = pass == TG_PASS_WHOLE ? 1 : tg_alpha_power(product, alpha);

    tg_vulkan_arguments call;
    call.m =
        pass == TG_PASS_SUM_COLUMNS ? tg_tiles_over(slice->m, kernel->values[TG_TILE_M]) : slice->m;
    call.n = slice->n;
    call.k = slice->k;
    call.split_count = kernel->split_k;
    call.split_depth =
        (uint32_t)tg_split_depth(product, slice->k, kernel->values[TG_TILE_K], kernel->split_k);
    call.alpha = pass == TG_PASS_PARTS ? power : alpha / power;
    call.beta = slice->epilogue.beta;
    const uint32_t size =
        tg_pack_operands(&program->arguments, constants, slice, kernel->split_k, &call);

    const uint64_t slots =
        pass == TG_PASS_SUM_COLUMNS ? 1 : tg_row_slots(product, slice->m, constants[TG_ID_TILE_M]);
    for (uint64_t first = 0; first < slots; first += SLICE_TILES) {
        if (product->group_count > 0) {
            call.group_count = (uint32_t)product->group_count;
            call.first_row_slot = (uint32_t)first;
        }
        device->vk.CmdPushConstants(commands, device->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, size,
                                    &call);
        device->vk.CmdDispatch(commands, tg_tiles_over(slice->n, constants[TG_ID_TILE_N]),
                               (uint32_t)TG_MIN(SLICE_TILES, slots - first),
                               slice->batch_count * layers);
    }
}

static void record_pass(VkCommandBuffer commands, const tg_program *program,
                        const tg_launch *launch)
{
    /* Workgroups along z for each batch. */
    const uint32_t layers = program->arguments.pass == TG_PASS_PARTS ? launch->kernel->split_k : 1;
    const uint32_t tile_rows = program->constants[TG_ID_TILE_M]; /* 0 where it takes them all. */
    const uint32_t most[TG_AXIS_COUNT] = {
        [TG_AXIS_M] = launch->product->group_count > 0 ? 0 : SLICE_TILES * tile_rows,
        [TG_AXIS_N] = SLICE_TILES * program->constants[TG_ID_TILE_N],
        [TG_AXIS_BATCH] = program->arguments.has_batch_strides ? MAX_GRID_SIDE / layers : 1,
        TG_ONE_BATCH_AXIS};
    if (tg_is_one_slice(launch, most)) {
        record_slice(commands, program, launch, layers);
        return;
    }
    for (tg_slice box = {{0}, {0}}; tg_next_slice(launch, most, &box);) {
        tg_launch slice = tg_launch_slice(launch, &box);
        if (launch->kernel->sums_columns && program->arguments.pass != TG_PASS_SUM_COLUMNS) {
            slice.workspace.address += (uint64_t)(box.start[TG_AXIS_M] / tile_rows) *
                                       slice.workspace.leading_dimension * TG_SUM_BYTES;
        }
        record_slice(commands, program, &slice, layers);
    }
}

void tg_vulkan_record_compute_barrier(const tg_vulkan_functions *vk, VkCommandBuffer commands)
{
    const VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT,
    };
    vk->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                           VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static void record_routing_pass(VkCommandBuffer commands, const tg_vulkan_device *device,
                                const tg_routing_pass *pass)
{
    device->vk.CmdPushConstants(commands, device->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                sizeof *pass, pass);
    device->vk.CmdDispatch(commands, TG_MIN(pass->across, MAX_GRID_SIDE),
                           TG_MIN(pass->rows, MAX_GRID_SIDE), 1);
}

static void record_routed(VkCommandBuffer commands, const tg_launch *launch)
{
    const tg_executable *executable = launch->executable;
    const tg_vulkan_functions *vk = &executable->device->vk;
    tg_routing_pass passes[TG_MOST_ROUTING_PASSES];
    const uint32_t last = tg_routing_passes(launch, passes) - 1;
    vk->CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, executable->pipelines[1]);
    for (uint32_t i = 0; i < last; i++) {
        record_routing_pass(commands, executable->device, &passes[i]);
        if (i == 0 || i + 1 == last) {
            tg_vulkan_record_compute_barrier(vk, commands);
        }
    }
    vk->CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, executable->pipelines[0]);
    record_pass(commands, &executable->programs[0], launch);
    tg_vulkan_record_compute_barrier(vk, commands);
    vk->CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, executable->pipelines[1]);
    record_routing_pass(commands, executable->device, &passes[last]);
}

void tg_vulkan_record_launch(VkCommandBuffer commands, const tg_launch *launch)
{
    if (tg_launch_is_empty(launch)) {
        return;
    }
    if (tg_is_routed(launch->product)) {
        record_routed(commands, launch);
        return;
    }
    const tg_executable *executable = launch->executable;
    const tg_vulkan_functions *vk = &executable->device->vk;
    for (uint32_t pass = 0; pass < executable->pass_count; pass++) {
        if (pass > 0) {
            tg_vulkan_record_compute_barrier(vk, commands);
        }
        vk->CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, executable->pipelines[pass]);
        record_pass(commands, &executable->programs[pass], launch);
    }
}
