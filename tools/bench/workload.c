#include "bench/workload.h"

#include "conformance/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- Sizes --------------------------------------------------------------------------------- */

static input_shape blocks_of(input_shape input, const tg_scaling *scaling, tg_type type)
{
    return (input_shape){type, type != TG_TYPE_NONE ? input.matrices : 0,
                         block_count(input.lines, scaling->lines),
                         block_count(input.length, scaling->depth)};
}

input_shape workload_input(const workload *work, input_id id)
{
    const tg_problem *problem = &work->problem;
    const int64_t groups = problem->group_count > 0 ? problem->group_count : 1;
    const input_shape a = {problem->a_type, 1, work->shape.m, work->shape.k};
    const input_shape b = {type_unpacked(problem->b_type), groups, work->shape.n, work->shape.k};
    switch (id) {
    case INPUT_A: return a;
    case INPUT_B: return b;
    case INPUT_A_SCALES: return blocks_of(a, &problem->a_scaling, problem->a_scaling.scale_type);
    case INPUT_B_SCALES: return blocks_of(b, &problem->b_scaling, problem->b_scaling.scale_type);
    default: return blocks_of(b, &problem->b_scaling, problem->b_scaling.zero_type);
    }
}

static bool is_packed_weights(const workload *work, input_id id)
{
    return id == INPUT_B && has_weights(&work->problem);
}

size_t workload_bytes(const workload *work, input_id id)
{
    const input_shape input = workload_input(work, id);
    const size_t line = is_packed_weights(work, id)
                            ? tg_weights_size(work->problem.b_type, input.length, 1)
                            : (size_t)input.length * type_bytes(input.type);
    return (size_t)input.matrices * (size_t)input.lines * line;
}

size_t workload_d_bytes(const workload *work)
{
    return (size_t)work->shape.m * (size_t)work->shape.n * type_bytes(work->problem.d_type);
}

size_t workload_copy_stride(const workload *work, input_id id)
{
    enum { ALIGNMENT = 256 };
    return (workload_bytes(work, id) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

double workload_flops(const workload *work)
{
    return 2 * (double)work->shape.m * (double)work->shape.n * (double)work->shape.k;
}

double workload_traffic(const workload *work)
{
    const int64_t groups = workload_input(work, INPUT_B).matrices;
    double used = 0;
    for (int64_t group = 0; group < groups; group++) {
        used += work->group_offsets[group + 1] > work->group_offsets[group];
    }
    double bytes = (double)workload_d_bytes(work);
    for (input_id id = 0; id < INPUT_COUNT; id++) {
        const bool of_a = id == INPUT_A || id == INPUT_A_SCALES;
        const double size = (double)workload_bytes(work, id);
        bytes += of_a ? size : size / (double)groups * used;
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

    /* In doubles, because these sizes can pass 2^64. Twice over, for a transposed copy or for a
     * device that shares the host's memory, and the inputs once more for their exact twin. */
    double needed =
        2 * (double)shape.m * (double)shape.n * (double)type_bytes(work->problem.d_type);
    for (input_id id = 0; id < INPUT_COUNT; id++) {
        const input_shape input = workload_input(work, id);
        needed += 3 * (double)input.matrices * (double)input.lines * (double)input.length *
                  (double)type_bytes(input.type);
    }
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
    double input_bytes = 0;
    for (input_id id = 0; id < INPUT_COUNT; id++) {
        input_bytes += (double)workload_bytes(work, id);
    }
    work->copies = (uint32_t)fmax(1, fmin(rotated_bytes / input_bytes, WORKLOAD_MAX_COPIES));
}

void workload_release(workload *work)
{
    for (input_id id = 0; id < INPUT_COUNT; id++) {
        free(work->inputs[id]);
    }
    free(work->group_offsets);
    *work = (workload){0};
}

/* ---- Reading the inputs -------------------------------------------------------------------- */

void workload_load_line(const workload *work, input_id id, int64_t line, double *values)
{
    const int64_t k = work->shape.k;
    const input_shape input = workload_input(work, id);
    for (int64_t i = 0; i < k; i++) {
        values[i] = reference_load(input.type, work->inputs[id], (line * k) + i);
    }

    const tg_scaling *scaling = id == INPUT_A ? &work->problem.a_scaling : &work->problem.b_scaling;
    const input_id scales_id = id == INPUT_A ? INPUT_A_SCALES : INPUT_B_SCALES;
    const input_shape scales = workload_input(work, scales_id);
    const int64_t row =
        (line / input.lines * scales.lines) + block_index(line % input.lines, scaling->lines);
    const int64_t depth = scaling->depth == TG_WHOLE ? k : scaling->depth;
    for (int64_t block = 0; block < scales.length && scales.matrices > 0; block++) {
        const int64_t at = (row * scales.length) + block;
        const double scale = reference_load(scales.type, work->inputs[scales_id], at);
        const double zero =
            scaling->zero_type != TG_TYPE_NONE
                ? reference_load(scaling->zero_type, work->inputs[INPUT_B_ZEROS], at)
                : 0;
        for (int64_t i = block * depth; i < k && i < (block + 1) * depth; i++) {
            values[i] = (values[i] - zero) * scale;
        }
    }
}

/* One matrix, to have K as its outer dimension. */
static void transpose(input_shape input, const char *from, char *to)
{
    enum { STRIP = 32 }; /* Lines whose cache lines stay in use while K is walked. */
    const size_t size = type_bytes(input.type);
    for (int64_t first = 0; first < input.lines; first += STRIP) {
        const int64_t end = first + STRIP < input.lines ? first + STRIP : input.lines;
        for (int64_t i = 0; i < input.length; i++) {
            for (int64_t line = first; line < end; line++) {
                memcpy(to + ((size_t)((i * input.lines) + line) * size),
                       from + ((size_t)((line * input.length) + i) * size), size);
            }
        }
    }
}

cli_exit workload_export(const workload *work, input_id id, cli_layout layout, input_sink *sink,
                         void *context)
{
    const size_t size = workload_bytes(work, id);
    const bool is_transposed = (id == INPUT_A && layout.a == TG_COLUMN_MAJOR) ||
                               (id == INPUT_B && layout.b == TG_ROW_MAJOR);
    if (!is_transposed && !is_packed_weights(work, id)) {
        return sink(context, work->inputs[id], size);
    }
    char *bytes = malloc(size);
    if (bytes == NULL) {
        return CLI_REFUSE("out of host memory for a rearranged input");
    }
    const input_shape input = workload_input(work, id);
    const size_t host_bytes = (size_t)(input.lines * input.length) * type_bytes(input.type);
    tg_error error = TG_ERROR_INIT;
    tg_status packed = TG_OK;
    for (size_t i = 0; i < (size_t)input.matrices && packed == TG_OK; i++) {
        const char *from = (const char *)work->inputs[id] + (i * host_bytes);
        char *to = bytes + (i * (size / (size_t)input.matrices));
        if (is_transposed) {
            transpose(input, from, to);
        } else {
            packed = tg_weights_pack(work->problem.b_type, input.length, input.lines,
                                     TG_COLUMN_MAJOR, from, to, &error);
        }
    }
    const cli_exit status =
        packed == TG_OK ? sink(context, bytes, size) : cli_check(packed, &error);
    free(bytes);
    return status;
}
