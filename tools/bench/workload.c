#include "bench/workload.h"

#include "conformance/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- Sizes --------------------------------------------------------------------------------- */

bool workload_has_input(const workload *work, tg_operand operand)
{
    return work->shapes[operand].size > 0 && operand != TG_OPERAND_D &&
           operand != TG_OPERAND_GROUP_OFFSETS;
}

size_t workload_copy_stride(const workload *work, tg_operand operand)
{
    enum { ALIGNMENT = 256 };
    return (work->shapes[operand].size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

double workload_flops(const workload *work)
{
    return 2 * (double)work->shape.m * (double)work->shape.n * (double)work->shape.k;
}

double workload_traffic(const workload *work)
{
    const int64_t groups = work->shapes[TG_OPERAND_B].matrices;
    double used = 0;
    for (int64_t group = 0; group < groups; group++) {
        used += work->group_offsets[group + 1] > work->group_offsets[group];
    }
    double bytes = (double)work->shapes[TG_OPERAND_D].size;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        const tg_operand_shape *shape = &work->shapes[operand];
        const double share = shape->matrices > 1 ? used / (double)groups : 1;
        bytes += workload_has_input(work, operand) ? round((double)shape->size * share) : 0;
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
    CLI_TRY(recipe_check(recipe, shape.m));
    if (shape.m == 0 || shape.n == 0 || shape.k == 0) {
        return CLI_REFUSE(SHAPE_FORMAT " is empty, so there is nothing to time", shape.m, shape.n,
                          shape.k);
    }

    tg_error error = TG_ERROR_INIT;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        tg_operand_shape *each = &work->shapes[operand];
        *each = (tg_operand_shape)TG_OPERAND_SHAPE_INIT;
        CLI_TRY(cli_check(tg_problem_operand(&work->problem, operand, shape.m, 1, each, &error),
                          &error));
    }

    /* Twice over, for a transposed copy or for a device that shares the host's memory, and the
     * inputs once more for their exact twin. */
    const double needed = (2 * (double)work->shapes[TG_OPERAND_D].size) + (3 * input_bytes(work));
    const double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    if (needed > memory) {
        return CLI_REFUSE(SHAPE_FORMAT " is too large: timing and verifying it needs %.3g GiB of "
                                       "host memory, and this machine has %.3g GiB",
                          shape.m, shape.n, shape.k, needed / 0x1p30, memory / 0x1p30);
    }
    return CLI_SUCCESS;
}

void workload_rotate(workload *work, double memory_bytes)
{
    /* Twice the largest last-level cache of today's GPUs. Each layout and peer has its own copies.
     */
    const double rotated_bytes = fmin(0x1p28, memory_bytes / 16);
    work->copies = (uint32_t)fmax(1, fmin(rotated_bytes / input_bytes(work), WORKLOAD_MAX_COPIES));
}

void workload_release(workload *work)
{
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        free(work->values[operand]);
    }
    free(work->group_offsets);
    tg_known_product_destroy(work->known);
    *work = (workload){0};
}

/* ---- Reading the inputs -------------------------------------------------------------------- */

void workload_load_line(const workload *work, tg_operand operand, int64_t line, double *values)
{
    const int64_t k = work->shape.k;
    const tg_operand_shape *input = &work->shapes[operand];
    for (int64_t i = 0; i < k; i++) {
        values[i] = reference_load(input->type, work->values[operand],
                                   (line * input->leading_dimension) + i);
    }

    const bool is_a = operand == TG_OPERAND_A;
    const tg_scaling *scaling = is_a ? &work->problem.a_scaling : &work->problem.b_scaling;
    const tg_operand of_scales = is_a ? TG_OPERAND_A_SCALES : TG_OPERAND_B_SCALES;
    const tg_operand_shape *scales = &work->shapes[of_scales];
    const int64_t lines = is_a ? work->shape.m : work->shape.n;
    const int64_t row = (line / lines * scales->rows) + block_index(line % lines, scaling->lines);
    const int64_t depth = scaling->depth == TG_WHOLE ? k : scaling->depth;
    for (int64_t block = 0; block < scales->columns; block++) {
        const int64_t at = (row * scales->columns) + block;
        const double scale = reference_load(scales->type, work->values[of_scales], at);
        const double zero =
            scaling->zero_type != TG_TYPE_NONE
                ? reference_load(scaling->zero_type, work->values[TG_OPERAND_B_ZEROS], at)
                : 0;
        for (int64_t i = block * depth; i < k && i < (block + 1) * depth; i++) {
            values[i] = (values[i] - zero) * scale;
        }
    }
}

/* One matrix of so many lines, to have K as its outer dimension. */
static void transpose(size_t lines, size_t k, size_t size, const char *from, char *to)
{
    enum { AT_A_TIME = 32 }; /* Lines whose cache lines stay in use while K is walked. */
    for (size_t first = 0; first < lines; first += AT_A_TIME) {
        for (size_t i = 0; i < k; i++) {
            for (size_t line = first; line < lines && line < first + AT_A_TIME; line++) {
                memcpy(to + (((i * lines) + line) * size), from + (((line * k) + i) * size), size);
            }
        }
    }
}

cli_exit workload_export(const workload *work, tg_operand operand, cli_layout layout,
                         input_sink *sink, void *context)
{
    const tg_operand_shape *shape = &work->shapes[operand];
    const char *values = work->values[operand];
    if ((operand != TG_OPERAND_A || layout.a == shape->layout) &&
        (operand != TG_OPERAND_B || layout.b == shape->layout || has_weights(&work->problem))) {
        return sink(context, values, shape->size);
    }
    char *bytes = malloc(shape->size);
    if (bytes == NULL) {
        return CLI_REFUSE("out of host memory for a transposed input");
    }
    const size_t k = (size_t)work->shape.k;
    for (size_t at = 0; at < shape->size; at += shape->size / (size_t)shape->matrices) {
        transpose((size_t)shape->batch_stride / k, k, type_bytes(shape->type), values + at,
                  bytes + at);
    }
    const cli_exit status = sink(context, bytes, shape->size);
    free(bytes);
    return status;
}
