/* Recording a checked launch. Nothing here can fail. */
#include "base/arithmetic.h"
#include "base/types.h"
#include "planner/cost.h"
#include "vulkan/device.h"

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
    tg_vulkan_arguments whole; /* As if there were no limit to a grid. */
    steps a, b, c, d, bias;
    uint32_t layers; /* Workgroups along z for each batch. */
} pass;

static uint64_t offset_of(steps step, uint64_t row, uint64_t column, uint64_t batch)
{
    return (step.row * row) + (step.column * column) + (step.batch * batch);
}

static void record_piece(const tg_vulkan_device *device, VkCommandBuffer commands, const pass *work,
                         const uint64_t first[3], const uint32_t size[3])
{
    tg_vulkan_arguments piece = work->whole;
    piece.a += offset_of(work->a, first[0], first[1], first[2]);
    piece.b += offset_of(work->b, first[0], first[1], first[2]);
    piece.c += offset_of(work->c, first[0], first[1], first[2]);
    piece.d += offset_of(work->d, first[0], first[1], first[2]);
    piece.bias += offset_of(work->bias, first[0], first[1], first[2]);
    piece.m = size[0];
    piece.n = size[1];

    const uint32_t *constants = work->pipeline->program.constants;
    device->vk.CmdPushConstants(commands, device->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                sizeof piece, &piece);
    device->vk.CmdDispatch(commands, (uint32_t)tg_divide_up(piece.n, constants[TG_ID_TILE_N]),
                           (uint32_t)tg_divide_up(piece.m, constants[TG_ID_TILE_M]),
                           size[2] * work->layers);
}

static void record_pass(const tg_vulkan_device *device, VkCommandBuffer commands, const pass *work,
                        uint32_t batch_count)
{
    const uint32_t *constants = work->pipeline->program.constants;
    const uint64_t rows = (uint64_t)PIECE_TILES * constants[TG_ID_TILE_M];
    const uint64_t columns = (uint64_t)PIECE_TILES * constants[TG_ID_TILE_N];
    const uint64_t batches = MAX_GRID_SIDE / work->layers;

    device->vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, work->pipeline->handle);
    for (uint64_t batch = 0; batch < batch_count; batch += batches) {
        for (uint64_t row = 0; row < work->whole.m; row += rows) {
            for (uint64_t column = 0; column < work->whole.n; column += columns) {
                const uint32_t size[] = {(uint32_t)TG_MIN(rows, work->whole.m - row),
                                         (uint32_t)TG_MIN(columns, work->whole.n - column),
                                         (uint32_t)TG_MIN(batches, batch_count - batch)};
                record_piece(device, commands, work, (uint64_t[]){row, column, batch}, size);
            }
        }
    }
}

static steps row_major_steps(const tg_operand *operand, tg_type type)
{
    const uint64_t bytes = tg_type_bytes(type);
    return (steps){operand->leading_dimension * bytes, bytes, operand->batch_stride};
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
    call->k = (uint32_t)problem->k;
    call->split_depth = (uint32_t)tg_split_depth(problem, launch->kernel, call->split_count);

    const steps a = row_major_steps(&launch->a, problem->a_type);
    const steps b = row_major_steps(&launch->b, problem->b_type);
    work->a = (steps){problem->a_layout == TG_ROW_MAJOR ? a.row : a.column, 0, a.batch};
    work->b = (steps){0, problem->b_layout == TG_ROW_MAJOR ? b.column : b.row, b.batch};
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
    const uint32_t n = product->whole.n;
    const uint64_t matrix_bytes = (uint64_t)launch->m * n * TG_SUM_BYTES;
    product->whole.d = reduction->whole.a = launch->workspace;
    product->whole.d_stride = reduction->whole.a_stride = matrix_bytes;
    product->whole.ldd = reduction->whole.lda = n;
    product->whole.alpha = 1;
    product->layers = launch->kernel->split_k;
    product->d = reduction->a =
        (steps){(uint64_t)n * TG_SUM_BYTES, TG_SUM_BYTES, matrix_bytes * product->layers};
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
    if (launch->m == 0 || launch->problem->n == 0 || launch->batch_count == 0) {
        return;
    }
    const tg_executable *executable = launch->executable;
    const tg_vulkan_device *device = executable->device;
    pass product = {
        .pipeline = executable->product,
        .whole = {.m = launch->m,
                  .n = (uint32_t)launch->problem->n,
                  .split_count = launch->kernel->split_k},
        .layers = 1,
    };
    pass reduction = product;
    reduction.pipeline = executable->reduction;

    read_inputs(&product, launch);
    if (reduction.pipeline == NULL) {
        write_result(&product, launch);
        record_pass(device, commands, &product, launch->batch_count);
        return;
    }
    meet_in_workspace(&product, &reduction, launch);
    write_result(&reduction, launch);
    record_pass(device, commands, &product, launch->batch_count);
    tg_vulkan_record_compute_barrier(&device->vk, commands);
    record_pass(device, commands, &reduction, launch->batch_count);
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
