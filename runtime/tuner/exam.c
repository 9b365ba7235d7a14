#include "tuner/exam.h"

#include "api/backend.h"
#include "verify/known_operands.h"
#include "verify/known_result.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROTATED_BYTES = 256 << 20, /* Twice the largest last-level cache of today's GPUs. */
    ROTATED_SHARE_OF_MEMORY = 8
};

static bool is_rotated(tg_operand operand)
{
    return tg_roles[operand].phase == TG_PHASE_MAIN_LOOP;
}

static tg_status upload(tg_exam *exam, tg_operand operand, tg_error *error)
{
    const tg_operand_shape shape = tg_known_shape(&exam->known->product, operand);
    const uint64_t stride = tg_round_up(shape.size, TG_KNOWN_ALIGNMENT);
    const uint32_t copies = is_rotated(operand) ? exam->copy_count : 1;
    tg_buffer **buffer = &exam->buffers[operand];
    TG_TRY(
        tg_buffer_create(exam->device, (stride * (copies - 1)) + shape.size, NULL, buffer, error));
    tg_known_product_write(exam->known, operand, exam->scratch);
    for (uint32_t copy = 0; copy < copies; copy++) {
        TG_TRY(tg_buffer_write(*buffer, copy * stride, exam->scratch, shape.size, error));
    }
    for (uint32_t turn = 0; turn < exam->copy_count; turn++) {
        const uint64_t offset = turn < copies ? turn * stride : 0;
        const tg_span memory = {(*buffer)->span.address + offset, shape.size};
        tg_dispatch_bind(&exam->dispatches[turn], operand, memory, &shape);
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

static uint32_t alignment_of(const tg_product *product, tg_operand input)
{
    const tg_extent extent = tg_extent_of(product, input, product->max_m, product->max_batch_count);
    const uint32_t stride = extent.matrices * extent.lines > 1 ? (uint32_t)extent.width : 0;
    return tg_alignment_of(&product->formats[input], &(tg_placement){.leading_dimension = stride});
}

tg_status tg_exam_set(tg_exam *exam, tg_device *device, const tg_product *product, tg_error *error)
{
    memset(exam, 0, sizeof *exam);
    exam->device = device;
    const tg_product padded = tg_with_padded_inputs(*product);
    uint64_t total = 0;
    uint64_t input_bytes = 0;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        const uint64_t size = tg_known_shape(&padded, operand).size;
        total = tg_saturating_add(total, size);
        input_bytes += is_rotated(operand) ? tg_round_up(size, TG_KNOWN_ALIGNMENT) : 0;
        exam->scratch_size = TG_MAX(exam->scratch_size, size);
    }
    TG_TRY(check_fit(&device->profile, total, exam->scratch_size, error));
    TG_TRY(tg_known_product_make(&padded, NULL, &exam->known, error));
    exam->scratch = malloc(exam->scratch_size);
    if (exam->scratch == NULL) {
        return TG_FAIL_MEMORY(error, "a copy of an operand");
    }

    const uint64_t rotated =
        TG_MIN(ROTATED_BYTES, device->profile.memory_bytes / ROTATED_SHARE_OF_MEMORY);
    const uint64_t copies = rotated / TG_MAX(input_bytes, 1);
    exam->copy_count = (uint32_t)TG_MAX(1, TG_MIN(copies, TG_MAX_INPUT_COPIES));
    for (uint32_t turn = 0; turn < exam->copy_count; turn++) {
        exam->dispatches[turn] = (tg_dispatch)TG_DISPATCH_INIT;
        tg_known_product_dispatch(exam->known, &exam->dispatches[turn]);
    }
    for (tg_operand input = 0; input < TG_INPUT_COUNT; input++) {
        exam->alignments[input] = alignment_of(&padded, input);
    }
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        TG_TRY(upload(exam, operand, error));
    }
    return TG_OK;
}

void tg_exam_release(tg_exam *exam)
{
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        tg_buffer_destroy(exam->buffers[operand]);
    }
    tg_known_product_destroy(exam->known);
    free(exam->scratch);
}

tg_status tg_exam_reserve(tg_exam *exam, uint64_t workspace_bytes, tg_error *error)
{
    if (workspace_bytes > tg_buffer_span(exam->buffers[TG_OPERAND_WORKSPACE]).size) {
        tg_buffer *larger = NULL;
        TG_TRY(tg_buffer_create(exam->device, workspace_bytes, NULL, &larger, error));
        tg_buffer_destroy(exam->buffers[TG_OPERAND_WORKSPACE]);
        exam->buffers[TG_OPERAND_WORKSPACE] = larger;
        for (uint32_t copy = 0; copy < exam->copy_count; copy++) {
            exam->dispatches[copy].workspace = tg_buffer_span(larger);
        }
    }
    return TG_OK;
}

static tg_status poison(tg_exam *exam, tg_buffer *buffer, uint64_t size, tg_error *error)
{
    memset(exam->scratch, TG_POISON, TG_MIN(size, exam->scratch_size));
    for (uint64_t offset = 0; offset < size; offset += exam->scratch_size) {
        TG_TRY(tg_buffer_write(buffer, offset, exam->scratch,
                               TG_MIN(size - offset, exam->scratch_size), error));
    }
    return TG_OK;
}

tg_status tg_exam_verify(tg_exam *exam, const tg_plan *plan, const tg_solver *family, char *fault,
                         size_t fault_size, tg_error *error)
{
    const uint64_t d_bytes = tg_buffer_span(exam->buffers[TG_OPERAND_D]).size;
    fault[0] = '\0';
    TG_TRY(poison(exam, exam->buffers[TG_OPERAND_D], d_bytes, error));
    TG_TRY(
        poison(exam, exam->buffers[TG_OPERAND_WORKSPACE], tg_plan_max_workspace_size(plan), error));
    TG_TRY(tg_plan_run(plan, &exam->dispatches[0], error));
    TG_TRY(tg_buffer_read(exam->buffers[TG_OPERAND_D], 0, exam->scratch, d_bytes, error));
    tg_known_result_matches(exam->known, family->sums_may_drift, TG_OPERAND_D, exam->scratch, fault,
                            fault_size);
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
