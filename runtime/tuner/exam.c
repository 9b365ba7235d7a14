#include "tuner/exam.h"

#include "api/backend.h"
#include "base/arithmetic.h"
#include "base/types.h"
#include "verify/known_inputs.h"
#include "verify/known_result.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROTATED_BYTES = 256 << 20, /* Twice the largest last-level cache of today's GPUs. */
    ROTATED_SHARE_OF_MEMORY = 8
};

static tg_status upload(tg_exam *exam, tg_side side, tg_error *error)
{
    const tg_problem *problem = &exam->known.problem;
    const uint64_t bytes = tg_known_input_bytes(problem, side);
    TG_TRY(
        tg_buffer_create(exam->device, bytes * exam->copy_count, NULL, &exam->inputs[side], error));
    tg_known_input_write(&exam->known, side, exam->scratch);
    for (uint32_t copy = 0; copy < exam->copy_count; copy++) {
        const uint64_t offset = copy * bytes;
        TG_TRY(tg_buffer_write(exam->inputs[side], offset, exam->scratch, bytes, error));
        tg_known_input_place(problem, side, tg_buffer_span(exam->inputs[side]).address + offset,
                             &exam->dispatches[copy]);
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
    const uint64_t a_bytes = tg_known_input_bytes(problem, TG_SIDE_A);
    const uint64_t b_bytes = tg_known_input_bytes(problem, TG_SIDE_B);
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
    const uint64_t copies = rotated / TG_MAX(input_bytes, 1);
    exam->copy_count = (uint32_t)TG_MAX(1, TG_MIN(copies, TG_MAX_INPUT_COPIES));
    tg_dispatch dispatch = tg_known_dispatch(&exam->known);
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
    const uint64_t d_bytes = tg_buffer_span(exam->d).size;
    fault[0] = '\0';
    TG_TRY(poison(exam, exam->d, d_bytes, error));
    TG_TRY(poison(exam, exam->workspace, tg_plan_max_workspace_size(plan), error));
    TG_TRY(tg_plan_run(plan, &exam->dispatches[0], error));
    TG_TRY(tg_buffer_read(exam->d, 0, exam->scratch, d_bytes, error));
    tg_known_result_matches(&exam->known, family, exam->scratch, (uint64_t)exam->known.problem.n,
                            fault, fault_size);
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
