/* A known product on a device, on which plans are verified and timed. */
#ifndef TG_TUNER_EXAM_H
#define TG_TUNER_EXAM_H

#include "planner/solver.h"
#include "verify/known_product.h"

enum { TG_MAX_INPUT_COPIES = 256 };

typedef struct tg_exam {
    tg_device *device;
    tg_known_product *known;
    tg_buffer *buffers[TG_OPERAND_COUNT];
    uint32_t alignments[TG_INPUT_COUNT]; /* Bytes, as tg_alignment_of gives them. */
    char *scratch;                       /* As large as any one operand. */
    uint64_t scratch_size;

    /* One for each copy of the inputs. Timed products take turns on them, so that they read from
     * memory, as a network's layers do, rather than from the cache. */
    tg_dispatch dispatches[TG_MAX_INPUT_COPIES];
    uint32_t copy_count, products_timed;
} tg_exam;

/* The product has no epilogue. Release the exam whether or not this succeeds. */
tg_status tg_exam_set(tg_exam *exam, tg_device *device, const tg_product *product, tg_error *error);
void tg_exam_release(tg_exam *exam);

/* Gives every dispatch at least this much workspace. If it fails they keep what they had. */
tg_status tg_exam_reserve(tg_exam *exam, uint64_t workspace_bytes, tg_error *error);

/* Runs the plan, whose kernel is of that family, on a poisoned D and workspace. `fault` is left
 * empty if its result is right. */
tg_status tg_exam_verify(tg_exam *exam, const tg_plan *plan, const tg_solver *family, char *fault,
                         size_t fault_size, tg_error *error);

/* Gives the mean time of `repeats` products in one submission. */
tg_status tg_exam_time(tg_exam *exam, const tg_plan *plan, uint32_t repeats, double *seconds,
                       tg_error *error);

#endif
