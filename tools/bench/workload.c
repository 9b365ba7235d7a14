#include "bench/workload.h"

#include "cli/host.h"

#include <math.h>
#include <stdlib.h>

bool workload_has_input(const workload *work, tg_operand operand)
{
    return work->shapes[operand].size > 0 && operand != TG_OPERAND_D;
}

uint32_t workload_copies(const workload *work, tg_operand operand)
{
    return operand == TG_OPERAND_D ? 1 : work->copies;
}

size_t workload_copy_stride(const workload *work, tg_operand operand)
{
    enum { ALIGNMENT = 256 };
    return (work->shapes[operand].size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

void workload_describe_call(const workload *work, tg_dispatch *dispatch)
{
    dispatch->m = work->shape.m;
    dispatch->alpha = work->alpha;
    dispatch->beta = work->beta;
    dispatch->batch_count = work->problem.max_batch_count;
    if (dispatch->batch_count > 1) {
        dispatch->a.batch_stride = work->shapes[TG_OPERAND_A].batch_stride;
        dispatch->b.batch_stride = work->shapes[TG_OPERAND_B].batch_stride;
        dispatch->c.batch_stride = work->shapes[TG_OPERAND_C].batch_stride;
        dispatch->d.batch_stride = work->shapes[TG_OPERAND_D].batch_stride;
        dispatch->pre_activation.batch_stride =
            work->shapes[TG_OPERAND_PRE_ACTIVATION].batch_stride;
    }
}

static double groups_in_use(const workload *work)
{
    bool *is_used = host_allocate((size_t)work->shapes[TG_OPERAND_B].matrices, sizeof *is_used);
    double count = 0;
    for (int64_t row = 0; row < product_rows(&work->problem, work->shape.m); row++) {
        const int64_t group = workload_group_of(work, row);
        count += !is_used[group];
        is_used[group] = true;
    }
    free(is_used);
    return count;
}

double workload_traffic(const workload *work)
{
    const int64_t groups = work->shapes[TG_OPERAND_B].matrices;
    const double used = work->problem.group_count > 1 ? groups_in_use(work) : (double)groups;
    double bytes = 0;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        const tg_operand_shape *shape = &work->shapes[operand];
        const double share = shape->matrices > 1 ? used / (double)groups : 1;
        bytes += operand != TG_OPERAND_GROUP_OFFSETS ? round((double)shape->size * share) : 0;
    }
    return bytes;
}

static double input_bytes(const workload *work)
{
    double bytes = 0;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        bytes += workload_has_input(work, operand) ? (double)work->shapes[operand].size : 0;
    }
    return bytes;
}

cli_exit workload_init(workload *work, const product_recipe *recipe, cli_shape shape)
{
    const cli_layout nt = {TG_ROW_MAJOR, TG_COLUMN_MAJOR};
    *work = (workload){recipe, shape, recipe_problem(recipe, shape, nt), .alpha = 1, .copies = 1};
    CLI_TRY(recipe_check_shape(recipe, shape));
    if (shape.m == 0 || shape.n == 0 || shape.k == 0) {
        return CLI_REFUSE(SHAPE_FORMAT " is empty, so there is nothing to time", shape.m, shape.n,
                          shape.k);
    }

    const int64_t batches = work->problem.max_batch_count;
    if (shape.m * batches > TG_MAX_SIZE) {
        return CLI_REFUSE(SHAPE_FORMAT " is too large: its batches have over %d rows in all",
                          shape.m, shape.n, shape.k, TG_MAX_SIZE);
    }
    if (work->problem.c_type != TG_TYPE_NONE) {
        work->beta = recipe->beta != 0 ? recipe->beta : 1;
    }

    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        tg_operand_shape *each = &work->shapes[operand];
        *each = (tg_operand_shape)TG_OPERAND_SHAPE_INIT;
        CLI_TRY_TG(tg_problem_operand(&work->problem, operand, shape.m, batches, each, &error));
    }

    /* Twice over, for a transposed copy or for a device that shares the host's memory, and the
     * inputs once more for their exact twin. */
    const double needed = (2 * (double)work->shapes[TG_OPERAND_D].size) + (3 * input_bytes(work));
    const double memory = host_memory_bytes();
    if (needed > memory) {
        return CLI_REFUSE(SHAPE_FORMAT " is too large: timing and verifying it needs %.3g GiB of "
                                       "host memory, and this machine has %.3g GiB",
                          shape.m, shape.n, shape.k, needed / 0x1p30, memory / 0x1p30);
    }
    return CLI_SUCCESS;
}

void workload_rotate(workload *work, double memory_bytes)
{
    /* Twice the largest last-level cache of today's GPUs, for each layout and peer. */
    const double rotated_bytes = fmin(0x1p28, memory_bytes / 16);
    work->copies = (uint32_t)fmax(1, fmin(rotated_bytes / input_bytes(work), WORKLOAD_MAX_COPIES));
}

void workload_release(workload *work)
{
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        free(work->values[operand]);
    }
    free((void *)work->gguf.start);
    tg_known_product_destroy(work->known);
    *work = (workload){0};
}
