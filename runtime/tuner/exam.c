#include "tuner/exam.h"

#include "api/backend.h"
#include "base/arithmetic.h"
#include "base/types.h"
#include "planner/problem.h"

#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_ALIGNMENT = 256,
    POISON = 0xFF,             /* NaN in every floating-point type. */
    ROTATED_BYTES = 256 << 20, /* Twice the largest last-level cache of today's GPUs. */
    ROTATED_SHARE_OF_MEMORY = 8
};

/* How one copy of an input is stored: its matrices, and then its scales and zeros. Sizes saturate.
 */
typedef struct storage {
    uint64_t leading_dimension, batch_stride; /* Elements. */
    uint64_t pitch;                           /* The leading dimension in bytes. */
    uint64_t part_offsets[TG_BLOCK_PART_COUNT];
    uint64_t bytes; /* Up to where the next copy starts. */
    bool single_line;
} storage;

static storage storage_of(const tg_problem *problem, tg_side side)
{
    const bool is_a = side == TG_SIDE_A;
    const bool by_rows = (is_a ? problem->a_layout : problem->b_layout) == TG_ROW_MAJOR;
    const uint64_t rows = (uint64_t)(is_a ? problem->max_m : problem->k);
    const uint64_t columns = (uint64_t)(is_a ? problem->k : problem->n);
    const uint64_t lines = by_rows ? rows : columns;
    const uint64_t matrices = tg_side_matrices(problem, side);
    const uint64_t bits = tg_type_bits(is_a ? problem->a_type : problem->b_type);
    const uint64_t alignment =
        !is_a && tg_has_weights(problem) ? TG_FAST_ALIGNMENT : problem->input_alignment;

    storage stored = {.single_line = lines == 1 && matrices == 1};
    stored.leading_dimension =
        tg_round_up(by_rows ? columns : rows, TG_MAX(alignment * 8 / bits, 1));
    stored.pitch = stored.leading_dimension * bits / 8;
    stored.batch_stride = lines * stored.leading_dimension;
    stored.bytes =
        tg_round_up(tg_saturating_multiply(lines * matrices, stored.pitch), BUFFER_ALIGNMENT);
    for (tg_block_part part = 0; part < TG_BLOCK_PART_COUNT; part++) {
        stored.part_offsets[part] = stored.bytes;
        stored.bytes = tg_saturating_add(
            stored.bytes, tg_round_up(tg_block_part_bytes(problem, side, part), BUFFER_ALIGNMENT));
    }
    return stored;
}

uint32_t tg_exam_alignment(const tg_exam *exam, tg_side side)
{
    const storage stored = storage_of(&exam->known.problem, side);
    return (uint32_t)tg_greatest_common_divisor(stored.single_line ? 0 : stored.pitch,
                                                TG_FAST_ALIGNMENT);
}

static void point_at_copy(tg_dispatch *dispatch, tg_side side, const storage *stored,
                          uint64_t address)
{
    tg_span parts[TG_BLOCK_PART_COUNT];
    for (tg_block_part part = 0; part < TG_BLOCK_PART_COUNT; part++) {
        const uint64_t offset = stored->part_offsets[part];
        parts[part] = (tg_span){address + offset, stored->bytes - offset};
    }
    const tg_matrix matrix = {{address, stored->bytes},
                              (int64_t)stored->leading_dimension,
                              (int64_t)stored->batch_stride};
    if (side == TG_SIDE_A) {
        dispatch->a = matrix;
        dispatch->a_scales = parts[TG_BLOCK_SCALE];
    } else {
        dispatch->b = matrix;
        dispatch->b_scales = parts[TG_BLOCK_SCALE];
        dispatch->b_zeros = parts[TG_BLOCK_ZERO];
    }
}

static tg_status upload(tg_exam *exam, tg_side side, tg_error *error)
{
    const storage stored = storage_of(&exam->known.problem, side);
    TG_TRY(tg_buffer_create(exam->device, stored.bytes * exam->copy_count, NULL,
                            &exam->inputs[side], error));
    memset(exam->scratch, POISON, stored.bytes);
    tg_known_product_input(&exam->known, side, stored.pitch, exam->scratch);
    for (tg_block_part part = 0; part < TG_BLOCK_PART_COUNT; part++) {
        tg_known_product_blocks(&exam->known, side, part,
                                exam->scratch + stored.part_offsets[part]);
    }
    for (uint32_t copy = 0; copy < exam->copy_count; copy++) {
        const uint64_t offset = copy * stored.bytes;
        TG_TRY(tg_buffer_write(exam->inputs[side], offset, exam->scratch, stored.bytes, error));
        point_at_copy(&exam->dispatches[copy], side, &stored,
                      tg_buffer_span(exam->inputs[side]).address + offset);
    }
    return TG_OK;
}

static tg_status check_fit(const tg_profile *profile, uint64_t total, uint64_t largest,
                           tg_error *error)
{
    if (total > profile->memory_bytes || largest > profile->max_allocation_bytes) {
        return TG_FAIL(error, TG_OUT_OF_DEVICE_MEMORY,
                       "the product is too large to tune: at max_m its operands take %.3g GiB, "
                       "and %s has %.3g GiB, of which one may take %.3g",
                       (double)total / 0x1p30, profile->name,
                       (double)profile->memory_bytes / 0x1p30,
                       (double)profile->max_allocation_bytes / 0x1p30);
    }
    return TG_OK;
}

tg_status tg_exam_set(tg_exam *exam, tg_device *device, const tg_problem *problem, tg_error *error)
{
    memset(exam, 0, sizeof *exam);
    exam->device = device;
    const uint64_t a_bytes = storage_of(problem, TG_SIDE_A).bytes;
    const uint64_t b_bytes = storage_of(problem, TG_SIDE_B).bytes;
    const uint64_t input_bytes = tg_saturating_add(a_bytes, b_bytes);
    const uint64_t d_bytes =
        tg_saturating_multiply((uint64_t)(problem->max_m * problem->n),
                               (uint64_t)problem->max_batch_count * tg_type_bytes(problem->d_type));
    exam->scratch_size = TG_MAX(TG_MAX(a_bytes, b_bytes), d_bytes);
    TG_TRY(check_fit(&device->profile, tg_saturating_add(input_bytes, d_bytes), exam->scratch_size,
                     error));
    TG_TRY(tg_buffer_create(device, d_bytes, NULL, &exam->d, error));
    TG_TRY(tg_known_product_make(&exam->known, problem, error));
    TG_TRY(tg_buffer_create(device, (uint64_t)(problem->group_count + 1) * sizeof(int32_t),
                            exam->known.group_offsets, &exam->group_offsets, error));
    exam->scratch = malloc(exam->scratch_size);
    if (exam->scratch == NULL) {
        return TG_FAIL_MEMORY(error, "a copy of an operand");
    }

    const uint64_t rotated =
        TG_MIN(ROTATED_BYTES, device->profile.memory_bytes / ROTATED_SHARE_OF_MEMORY);
    exam->copy_count = (uint32_t)TG_MAX(1, TG_MIN(rotated / input_bytes, TG_MAX_INPUT_COPIES));
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.alpha = exam->known.alpha;
    dispatch.m = problem->max_m;
    dispatch.batch_count = problem->max_batch_count;
    dispatch.group_offsets = tg_buffer_span(exam->group_offsets);
    dispatch.d = (tg_matrix){tg_buffer_span(exam->d), 0, problem->max_m * problem->n};
    for (uint32_t copy = 0; copy < exam->copy_count; copy++) {
        exam->dispatches[copy] = dispatch;
    }
    TG_TRY(upload(exam, TG_SIDE_A, error));
    return upload(exam, TG_SIDE_B, error);
}

void tg_exam_release(tg_exam *exam)
{
    tg_buffer_destroy(exam->inputs[TG_SIDE_A]);
    tg_buffer_destroy(exam->inputs[TG_SIDE_B]);
    tg_buffer_destroy(exam->group_offsets);
    tg_buffer_destroy(exam->d);
    tg_buffer_destroy(exam->workspace);
    tg_known_product_release(&exam->known);
    free(exam->scratch);
}

tg_status tg_exam_reserve(tg_exam *exam, uint64_t workspace_bytes, tg_error *error)
{
    if (workspace_bytes > tg_buffer_span(exam->workspace).size) {
        tg_buffer *larger = NULL;
        TG_TRY(tg_buffer_create(exam->device, workspace_bytes, NULL, &larger, error));
        tg_buffer_destroy(exam->workspace);
        exam->workspace = larger;
        for (uint32_t copy = 0; copy < exam->copy_count; copy++) {
            exam->dispatches[copy].workspace = tg_buffer_span(larger);
        }
    }
    return TG_OK;
}

static tg_status poison(tg_exam *exam, tg_buffer *buffer, uint64_t size, tg_error *error)
{
    memset(exam->scratch, POISON, TG_MIN(size, exam->scratch_size));
    for (uint64_t offset = 0; offset < size; offset += exam->scratch_size) {
        TG_TRY(tg_buffer_write(buffer, offset, exam->scratch,
                               TG_MIN(size - offset, exam->scratch_size), error));
    }
    return TG_OK;
}

tg_status tg_exam_verify(tg_exam *exam, const tg_plan *plan, char *fault, size_t fault_size,
                         tg_error *error)
{
    const uint64_t d_bytes = tg_buffer_span(exam->d).size;
    fault[0] = '\0';
    TG_TRY(poison(exam, exam->d, d_bytes, error));
    TG_TRY(poison(exam, exam->workspace, tg_plan_max_workspace_size(plan), error));
    TG_TRY(tg_plan_run(plan, &exam->dispatches[0], error));
    TG_TRY(tg_buffer_read(exam->d, 0, exam->scratch, d_bytes, error));
    tg_known_product_matches(&exam->known, exam->scratch, fault, fault_size);
    return TG_OK;
}

tg_status tg_exam_time(tg_exam *exam, const tg_plan *plan, uint32_t repeats, double *seconds,
                       tg_error *error)
{
    const tg_dispatch *turns[TG_MAX_INPUT_COPIES];
    const uint32_t count = TG_MIN(exam->copy_count, repeats);
    for (uint32_t i = 0; i < count; i++) {
        turns[i] = &exam->dispatches[(exam->products_timed + i) % exam->copy_count];
    }
    exam->products_timed += repeats;
    TG_TRY(tg_plan_time(plan, turns, count, repeats, seconds, error));
    *seconds /= repeats;
    return TG_OK;
}
