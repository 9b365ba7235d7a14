/* Recording a checked launch. Nothing here can fail. */
#include "base/arithmetic.h"
#include "base/types.h"
#include "planner/cost.h"
#include "vulkan/device.h"

#include <limits.h>

enum {
    /* A larger grid is recorded as several smaller products. Every device allows MAX_GRID_SIDE
     * workgroups along each axis; cutting at a power of two keeps the pieces aligned. */
    MAX_GRID_SIDE = 65535,
    PIECE_TILES = 32768
};

/* Bytes by which an operand moves for each row, column and batch of D. */
typedef struct steps {
    uint64_t row, column, batch;
} steps;

typedef struct pass {
    const tg_pipeline *pipeline;
    tg_vulkan_arguments whole; /* As if there were no limit to a grid, and no scales or groups. */
    steps a, b, c, d, bias;
    uint32_t layers;         /* Workgroups along z for each batch. */
    const tg_launch *scaled; /* The launch, if this pass reads its scales. */
    const tg_launch *grouped;
} pass;

/* What one command computes. A group's rows are known only to the device, so a grouped product is
 * cut by its slots, and every piece has all the rows. */
typedef struct piece {
    uint64_t row, column, batch; /* Of its first element. */
    uint32_t rows, columns, batches;
    uint32_t first_slot, slots; /* Rows of tiles. */
} piece;

static uint64_t offset_of(steps step, const piece *part)
{
    return (step.row * part->row) + (step.column * part->column) + (step.batch * part->batch);
}

/* Of the scales or zeros for an input's `line`, which is the first of a block. */
static uint64_t blocks_at(const tg_placement *array, const tg_scaling *scaling, tg_type type,
                          uint64_t line, uint64_t batch)
{
    const uint64_t row = scaling->lines == TG_WHOLE ? 0 : line / scaling->lines;
    return array->address + (batch * array->batch_stride) +
           (row * array->leading_dimension * tg_type_bytes(type));
}

static void place_scales(tg_vulkan_arguments *call, const tg_launch *launch, const piece *part)
{
    const tg_scaling *a = &launch->problem->a_scaling;
    const tg_scaling *b = &launch->problem->b_scaling;
    if (b->zero_type != TG_TYPE_NONE) {
        call->b_zeros = blocks_at(&launch->b_zeros, b, b->zero_type, part->column, part->batch);
    } else {
        call->a_scales = blocks_at(&launch->a_scales, a, a->scale_type, part->row, part->batch);
    }
    call->b_scales = blocks_at(&launch->b_scales, b, b->scale_type, part->column, part->batch);
}

static void place_groups(tg_vulkan_arguments *call, const tg_launch *launch, const piece *part)
{
    const tg_problem *problem = launch->problem;
    call->group_offsets = launch->group_offsets;
    call->group_count = (uint32_t)problem->group_count;
    call->first_row_slot = part->first_slot;
    if (launch->b_scales.batch_stride != 0) {
        call->group_scale_rows = (uint32_t)tg_scale_blocks(problem->n, problem->b_scaling.lines);
    }
}

static void record_piece(const tg_vulkan_device *device, VkCommandBuffer commands, const pass *work,
                         const piece *part)
{
    tg_vulkan_arguments call = work->whole;
    call.a += offset_of(work->a, part);
    call.b += offset_of(work->b, part);
    call.c += offset_of(work->c, part);
    call.d += offset_of(work->d, part);
    call.bias += offset_of(work->bias, part);
    call.m = part->rows;
    call.n = part->columns;
    if (work->scaled != NULL) {
        place_scales(&call, work->scaled, part);
    }
    if (work->grouped != NULL) {
        place_groups(&call, work->grouped, part);
    }
    const uint32_t tile_n = work->pipeline->program.constants[TG_ID_TILE_N];
    device->vk.CmdPushConstants(commands, device->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                sizeof call, &call);
    device->vk.CmdDispatch(commands, (uint32_t)tg_divide_up(call.n, tile_n), part->slots,
                           part->batches * work->layers);
}

static void record_pass(const tg_vulkan_device *device, VkCommandBuffer commands, const pass *work,
                        const tg_launch *launch)
{
    const uint32_t *constants = work->pipeline->program.constants;
    const uint64_t m = work->whole.m;
    const uint64_t slots = tg_row_slots(launch->problem, m, constants[TG_ID_TILE_M]);
    const uint64_t rows = work->grouped ? m : (uint64_t)PIECE_TILES * constants[TG_ID_TILE_M];
    const uint64_t columns = (uint64_t)PIECE_TILES * constants[TG_ID_TILE_N];
    const uint64_t batches = work->scaled ? 1 : MAX_GRID_SIDE / work->layers;

    device->vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, work->pipeline->handle);
    piece part;
    for (part.batch = 0; part.batch < launch->batch_count; part.batch += batches) {
        part.batches = (uint32_t)TG_MIN(batches, launch->batch_count - part.batch);
        for (part.first_slot = 0; part.first_slot < slots; part.first_slot += PIECE_TILES) {
            part.slots = (uint32_t)TG_MIN(PIECE_TILES, slots - part.first_slot);
            part.row = work->grouped ? 0 : (uint64_t)part.first_slot * constants[TG_ID_TILE_M];
            part.rows = (uint32_t)TG_MIN(rows, m - part.row);
            for (part.column = 0; part.column < work->whole.n; part.column += columns) {
                part.columns = (uint32_t)TG_MIN(columns, work->whole.n - part.column);
                record_piece(device, commands, work, &part);
            }
        }
    }
}

static steps row_major_steps(const tg_placement *operand, tg_type type)
{
    const uint64_t row_bits = (uint64_t)operand->leading_dimension * tg_type_bits(type);
    return (steps){row_bits / CHAR_BIT, tg_type_bytes(type), operand->batch_stride};
}

static void read_inputs(pass *work, const tg_launch *launch)
{
    const tg_problem *problem = launch->problem;
    tg_vulkan_arguments *call = &work->whole;
    call->a = launch->a.address;
    call->b = launch->b.address;
    call->a_stride = launch->a.batch_stride;
    call->b_stride = launch->b.batch_stride;
    call->lda = launch->a.leading_dimension;
    call->ldb = launch->b.leading_dimension;
    call->k = launch->k;
    call->split_depth = (uint32_t)tg_split_depth(problem, launch->kernel, call->split_count);

    const steps a = row_major_steps(&launch->a, problem->a_type);
    const steps b = row_major_steps(&launch->b, problem->b_type);
    work->a = (steps){problem->a_layout == TG_ROW_MAJOR ? a.row : a.column, 0, a.batch};
    work->b = (steps){0, problem->b_layout == TG_ROW_MAJOR ? b.column : b.row, b.batch};
    work->scaled = tg_has_scales(problem) ? launch : NULL;
    work->grouped = problem->group_count > 0 ? launch : NULL;
}

static void write_result(pass *work, const tg_launch *launch)
{
    const tg_problem *problem = launch->problem;
    tg_vulkan_arguments *call = &work->whole;
    call->c = launch->c.address;
    call->d = launch->d.address;
    call->bias = launch->bias;
    call->c_stride = launch->c.batch_stride;
    call->d_stride = launch->d.batch_stride;
    call->ldc = launch->c.leading_dimension;
    call->ldd = launch->d.leading_dimension;
    call->alpha = launch->alpha;
    call->beta = launch->beta;
    work->c = row_major_steps(&launch->c, problem->c_type);
    work->d = row_major_steps(&launch->d, problem->d_type);
    work->bias = (steps){.column = tg_type_bytes(problem->bias_type)};
}

/* The product writes its sums to the workspace as D, and the reduction reads them as A. */
static void meet_in_workspace(pass *product, pass *reduction, const tg_launch *launch)
{
    const tg_placement sums = tg_partial_sums(launch);
    product->whole.d = reduction->whole.a = sums.address;
    product->whole.d_stride = reduction->whole.a_stride = sums.batch_stride;
    product->whole.ldd = reduction->whole.lda = sums.leading_dimension;
    product->whole.alpha = tg_alpha_power(launch->problem, launch->alpha);
    reduction->whole.alpha = launch->alpha / product->whole.alpha;
    product->layers = launch->kernel->split_k;
    product->d = row_major_steps(&sums, launch->problem->sum_type);
    product->d.batch *= product->layers;
    reduction->a = product->d;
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

void tg_vulkan_record_launch(VkCommandBuffer commands, const tg_launch *launch)
{
    if (tg_launch_is_empty(launch)) {
        return;
    }
    const tg_executable *executable = launch->executable;
    const tg_vulkan_device *device = executable->device;
    pass product = {
        .pipeline = executable->product,
        .whole = {.m = launch->m, .n = launch->n, .split_count = launch->kernel->split_k},
        .layers = 1,
    };
    pass reduction = product;
    reduction.pipeline = executable->reduction;

    read_inputs(&product, launch);
    if (reduction.pipeline == NULL) {
        write_result(&product, launch);
        record_pass(device, commands, &product, launch);
        return;
    }
    write_result(&reduction, launch);
    meet_in_workspace(&product, &reduction, launch);
    record_pass(device, commands, &product, launch);
    tg_vulkan_record_compute_barrier(&device->vk, commands);
    record_pass(device, commands, &reduction, launch);
}

tg_status tg_vulkan_record(const tg_plan *plan, VkCommandBuffer commands,
                           const tg_dispatch *dispatch, tg_error *error)
{
    TG_REQUIRE(commands, error);
    tg_launch launch;
    TG_TRY(tg_plan_prepare(plan, &tg_vulkan_backend, dispatch, &launch, error));
    const tg_labels *labels = &launch.executable->device->labels;
    tg_label_begin(labels, commands, &launch);
    tg_vulkan_record_launch(commands, &launch);
    tg_label_end(labels, commands);
    return TG_OK;
}
