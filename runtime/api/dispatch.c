#include "api/dispatch.h"

#include "base/arithmetic.h"
#include "base/region.h"
#include "base/sized_struct.h"
#include "base/types.h"
#include "planner/cost.h"

#include <inttypes.h>
#include <string.h>

/* Those that are written come last. */
typedef enum role {
    ROLE_A,
    ROLE_B,
    ROLE_C,
    ROLE_BIAS,
    ROLE_A_SCALES,
    ROLE_B_SCALES,
    ROLE_B_ZEROS,
    ROLE_GROUP_OFFSETS,
    ROLE_D,
    ROLE_WORKSPACE,
    ROLE_COUNT
} role;

/* How errors spell each operand and its members. */
typedef struct spelling {
    const char *name, *address, *size, *leading_dimension, *batch_stride;
} spelling;

#define MATRIX(x)                                                                                  \
    {x, x ".memory.address", x ".memory.size", x ".leading_dimension", x ".batch_stride"}
#define SPAN(x) {x, x ".address", x ".size", NULL, NULL}
static const spelling spellings[ROLE_COUNT] = {
    MATRIX("a"),      MATRIX("b"),     MATRIX("c"),           SPAN("bias"), SPAN("a_scales"),
    SPAN("b_scales"), SPAN("b_zeros"), SPAN("group_offsets"), MATRIX("d"),  SPAN("workspace")};
#undef MATRIX
#undef SPAN

typedef struct checker {
    const tg_problem *problem;
    tg_dispatch dispatch;
    tg_region regions[ROLE_COUNT]; /* Empty for operands that the call does not use. */
    tg_error *error;
} checker;

static tg_status check_scalars(const checker *check)
{
    const tg_problem *problem = check->problem;
    const tg_dispatch *dispatch = &check->dispatch;
    tg_error *error = check->error;
    TG_TRY(tg_check_range("reserved", dispatch->reserved, 0, 0, error));
    TG_TRY(tg_check_range("m", dispatch->m, problem->min_m, problem->max_m, error));
    TG_TRY(
        tg_check_range("batch_count", dispatch->batch_count, 0, problem->max_batch_count, error));
    if (problem->c_type == TG_TYPE_NONE && dispatch->beta != 0) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "beta", 0, 0,
                             "beta is %g, but the plan has no C; set c_type in the problem",
                             dispatch->beta);
    }
    if (problem->d_type == TG_TYPE_S32 && dispatch->alpha != 1) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "alpha", 0, 1,
                             "alpha is %g, but must be 1 for an s32 D", dispatch->alpha);
    }
    if (problem->d_type == TG_TYPE_S32 && dispatch->beta != 0 && dispatch->beta != 1) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "beta", 0, 1,
                             "beta is %g, but must be 0 or 1 for an s32 D", dispatch->beta);
    }
    return TG_OK;
}

/* Checks that the region of `which` lies in `memory`, and starts on a multiple of `alignment`. */
static tg_status check_memory(const checker *check, role which, tg_span memory, uint64_t alignment)
{
    const spelling *spelt = &spellings[which];
    const uint64_t extent = tg_region_extent(&check->regions[which]);
    if (extent > memory.size || extent > TG_MAX_EXTENT) {
        return TG_FAIL_FIELD(check->error, TG_INVALID_ARGUMENT, spelt->size, memory.size,
                             TG_MIN(extent, INT64_MAX),
                             "%s is %" PRIu64 ", but %s spans %" PRIu64 " bytes", spelt->size,
                             memory.size, spelt->name, extent);
    }
    if (memory.address == 0 || memory.address > UINT64_MAX - extent) {
        return TG_FAIL_FIELD(check->error, TG_INVALID_ARGUMENT, spelt->address, memory.address, 0,
                             "%s is 0x%" PRIx64 ", which is no memory", spelt->address,
                             memory.address);
    }
    if ((memory.address & (alignment - 1)) != 0) {
        return TG_FAIL_FIELD(check->error, TG_INVALID_ARGUMENT, spelt->address, memory.address,
                             alignment, "%s is 0x%" PRIx64 ", but must be a multiple of %" PRIu64,
                             spelt->address, memory.address, alignment);
    }
    return TG_OK;
}

static tg_status place_span(checker *check, role which, tg_span memory, uint64_t bytes,
                            uint64_t alignment)
{
    check->regions[which] = (tg_region){memory.address, bytes, 1, 0, 1, 0};
    return check_memory(check, which, memory, alignment);
}

typedef struct matrix_shape {
    tg_type type;
    tg_layout layout;
    int64_t rows, columns;
    int64_t count; /* Of batches or groups. */
    /* Elements that its address and strides are multiples of, and its lines are padded to. */
    int64_t grain;
} matrix_shape;

static tg_status check_grain(const checker *check, const char *field, int64_t elements,
                             int64_t grain)
{
    if ((elements & (grain - 1)) != 0) {
        return TG_FAIL_FIELD(check->error, TG_INVALID_ARGUMENT, field, elements, grain,
                             "%s is %" PRId64 ", but must be a multiple of %" PRId64
                             " for these packed weights",
                             field, elements, grain);
    }
    return TG_OK;
}

/* Saturates. With 4 bits, the count is even. */
static uint64_t bytes_of(int64_t elements, tg_type type)
{
    const uint32_t bytes = tg_type_bytes(type);
    return bytes ? tg_saturating_multiply((uint64_t)elements, bytes) : (uint64_t)elements / 2;
}

static tg_status place_matrix(checker *check, role which, const tg_matrix *matrix,
                              matrix_shape shape, tg_placement *operand)
{
    const spelling *spelt = &spellings[which];
    const int64_t lines = shape.layout == TG_ROW_MAJOR ? shape.rows : shape.columns;
    const int64_t length = shape.layout == TG_ROW_MAJOR ? shape.columns : shape.rows;
    const int64_t width = (length + shape.grain - 1) & -shape.grain;
    const int64_t leading = matrix->leading_dimension ? matrix->leading_dimension : width;
    TG_TRY(tg_check_range(spelt->leading_dimension, leading, lines > 1 ? width : 0,
                          TG_MAX_LEADING_DIMENSION, check->error));
    TG_TRY(tg_check_range(spelt->batch_stride, matrix->batch_stride, 0, INT64_MAX, check->error));

    const int64_t line_stride = lines > 1 ? leading : 0;
    /* Groups that all shared one matrix would only ever be a forgotten stride. */
    const bool is_packed =
        which == ROLE_B && check->problem->group_count > 0 && matrix->batch_stride == 0;
    const int64_t packed_stride = lines * TG_MAX(leading, width);
    const int64_t stride = is_packed ? packed_stride : matrix->batch_stride;
    const int64_t batch_stride = shape.count > 1 ? stride : 0;
    TG_TRY(check_grain(check, spelt->leading_dimension, line_stride, shape.grain));
    TG_TRY(check_grain(check, spelt->batch_stride, batch_stride, shape.grain));
    *operand = (tg_placement){matrix->memory.address, (uint32_t)line_stride,
                              bytes_of(batch_stride, shape.type)};
    check->regions[which] = (tg_region){
        .address = operand->address,
        .width = bytes_of(width, shape.type),
        .rows = (uint64_t)lines,
        .row_stride = bytes_of(line_stride, shape.type),
        .batches = (uint64_t)shape.count,
        .batch_stride = operand->batch_stride,
    };
    return check_memory(check, which, matrix->memory, bytes_of(shape.grain, shape.type));
}

/* Scales or zeros, of `type`, for an input that has been placed. */
static tg_status place_blocks(checker *check, role which, tg_span memory, tg_type type,
                              tg_placement *operand)
{
    if (type == TG_TYPE_NONE) {
        return TG_OK;
    }
    const tg_problem *problem = check->problem;
    const bool of_a = which == ROLE_A_SCALES;
    const tg_scaling *scaling = of_a ? &problem->a_scaling : &problem->b_scaling;
    const tg_region *input = &check->regions[of_a ? ROLE_A : ROLE_B];
    const uint64_t rows = tg_scale_blocks(of_a ? check->dispatch.m : problem->n, scaling->lines);
    const uint64_t columns = tg_scale_blocks(problem->k, scaling->depth);
    const uint64_t bytes = rows * columns * tg_type_bytes(type);
    const bool is_shared = input->batch_stride == 0;
    *operand = (tg_placement){memory.address, (uint32_t)columns, is_shared ? 0 : bytes};
    return place_span(check, which, memory,
                      tg_saturating_multiply(bytes, is_shared ? 1 : input->batches),
                      tg_type_bytes(type));
}

static tg_status place_inputs(checker *check, tg_launch *launch)
{
    const tg_problem *problem = check->problem;
    const tg_dispatch *dispatch = &check->dispatch;
    const int64_t batches = dispatch->batch_count;
    const matrix_shape a = {problem->a_type, problem->a_layout, dispatch->m,
                            problem->k,      batches,           1};
    const matrix_shape b = {problem->b_type,
                            problem->b_layout,
                            problem->k,
                            problem->n,
                            problem->group_count > 0 ? problem->group_count : batches,
                            tg_has_weights(problem) ? tg_weights_per_vector(problem->b_type) : 1};
    TG_TRY(place_matrix(check, ROLE_A, &dispatch->a, a, &launch->a));
    TG_TRY(place_matrix(check, ROLE_B, &dispatch->b, b, &launch->b));
    TG_TRY(place_blocks(check, ROLE_A_SCALES, dispatch->a_scales, problem->a_scaling.scale_type,
                        &launch->a_scales));
    TG_TRY(place_blocks(check, ROLE_B_SCALES, dispatch->b_scales, problem->b_scaling.scale_type,
                        &launch->b_scales));
    return place_blocks(check, ROLE_B_ZEROS, dispatch->b_zeros, problem->b_scaling.zero_type,
                        &launch->b_zeros);
}

static matrix_shape shape_of_result(const checker *check, tg_type type)
{
    const tg_dispatch *dispatch = &check->dispatch;
    return (matrix_shape){type, TG_ROW_MAJOR, dispatch->m, check->problem->n, dispatch->batch_count,
                          1};
}

static tg_status place_operands(checker *check, tg_launch *launch)
{
    const tg_problem *problem = check->problem;
    const tg_dispatch *dispatch = &check->dispatch;
    if (launch->k > 0) {
        TG_TRY(place_inputs(check, launch));
    }
    if (problem->group_count > 0) {
        TG_TRY(place_span(check, ROLE_GROUP_OFFSETS, dispatch->group_offsets,
                          (uint64_t)(problem->group_count + 1) * sizeof(int32_t), sizeof(int32_t)));
        launch->group_offsets = dispatch->group_offsets.address;
    }
    if (dispatch->beta != 0) {
        const matrix_shape c = shape_of_result(check, problem->c_type);
        TG_TRY(place_matrix(check, ROLE_C, &dispatch->c, c, &launch->c));
    }
    if (problem->bias_type != TG_TYPE_NONE) {
        const uint64_t bytes = tg_type_bytes(problem->bias_type);
        TG_TRY(place_span(check, ROLE_BIAS, dispatch->bias, (uint64_t)problem->n * bytes, bytes));
        launch->bias = dispatch->bias.address;
    }
    const matrix_shape d = shape_of_result(check, problem->d_type);
    return place_matrix(check, ROLE_D, &dispatch->d, d, &launch->d);
}

static tg_status check_promise(const checker *check, const char *field, uint64_t bytes)
{
    const uint64_t promised = check->problem->input_alignment;
    if (promised != 0 && (bytes & (promised - 1)) != 0) {
        return TG_FAIL_FIELD(check->error, TG_INVALID_ARGUMENT, field, bytes, promised,
                             "%s comes to %" PRIu64 " bytes, but input_alignment promised a "
                             "multiple of %" PRIu64,
                             field, bytes, promised);
    }
    return TG_OK;
}

/* Finds whether the inputs suit `fast`, the aligned kernel for this M. */
static tg_status find_alignment(const checker *check, const tg_kernel *fast, bool *aligned)
{
    *aligned = true;
    for (role input = ROLE_A; input <= ROLE_B; input++) {
        const tg_region *region = &check->regions[input];
        TG_TRY(check_promise(check, spellings[input].address, region->address));
        TG_TRY(check_promise(check, spellings[input].leading_dimension, region->row_stride));
        TG_TRY(check_promise(check, spellings[input].batch_stride, region->batch_stride));
        const uint64_t bits = region->address | region->row_stride | region->batch_stride;
        *aligned = *aligned && (bits & (fast->alignments[input] - 1)) == 0;
    }
    return TG_OK;
}

static const char *overlap_words(tg_overlap overlap)
{
    return overlap == TG_OVERLAPPING ? "overlaps"
                                     : "has strides too irregular to prove it clear of";
}

static tg_status check_overlaps(const checker *check)
{
    const tg_region *regions = check->regions;
    const tg_overlap with_itself = tg_batches_overlap(&regions[ROLE_D]);
    if (with_itself != TG_DISJOINT) {
        return TG_FAIL_FIELD(check->error, TG_INVALID_ARGUMENT, spellings[ROLE_D].batch_stride,
                             check->dispatch.d.batch_stride, 0,
                             "d.batch_stride is %" PRId64 ", so one batch of d %s another",
                             check->dispatch.d.batch_stride, overlap_words(with_itself));
    }
    /* Equal widths mean equal element sizes, so each thread reads just the bytes that it writes. */
    const bool in_place = memcmp(&regions[ROLE_C], &regions[ROLE_D], sizeof *regions) == 0;
    for (role written = ROLE_D; written < ROLE_COUNT; written++) {
        for (role other = ROLE_A; other < written; other++) {
            const tg_overlap overlap = in_place && other == ROLE_C
                                           ? TG_DISJOINT
                                           : tg_regions_overlap(&regions[written], &regions[other]);
            if (overlap != TG_DISJOINT) {
                return TG_FAIL_FIELD(check->error, TG_INVALID_ARGUMENT, spellings[written].name,
                                     regions[written].address, 0, "%s %s %s",
                                     spellings[written].name, overlap_words(overlap),
                                     spellings[other].name);
            }
        }
    }
    return TG_OK;
}

/* All that does not depend on the kernel. */
static tg_status check_operands(checker *check, const tg_dispatch *theirs, tg_launch *launch)
{
    const tg_problem *problem = check->problem;
    const tg_dispatch *dispatch = &check->dispatch;
    TG_TRY(tg_sized_struct_read(theirs, &check->dispatch, sizeof check->dispatch,
                                TG_SIZE_THROUGH(tg_dispatch, group_offsets), "dispatch",
                                check->error));
    TG_TRY(check_scalars(check));
    *launch = (tg_launch){
        .problem = problem,
        .m = (uint32_t)dispatch->m,
        .batch_count = (uint32_t)dispatch->batch_count,
        .n = (uint32_t)problem->n,
        .k = dispatch->alpha != 0 ? (uint32_t)problem->k : 0, /* As in BLAS. */
        .alpha = dispatch->alpha,
        .beta = dispatch->beta,
    };
    return tg_launch_is_empty(launch) ? TG_OK : place_operands(check, launch);
}

static tg_status check_with_kernel(checker *check, const tg_kernel *kernel, tg_launch *launch)
{
    const uint64_t workspace =
        tg_workspace_bytes(kernel->split_k, launch->m, launch->n, launch->batch_count);
    launch->kernel = kernel;
    if (workspace > 0) {
        TG_TRY(place_span(check, ROLE_WORKSPACE, check->dispatch.workspace, workspace,
                          TG_WORKSPACE_ALIGNMENT));
        launch->workspace = check->dispatch.workspace.address;
    }
    return check_overlaps(check);
}

tg_status tg_dispatch_check(const tg_schedule *schedule, const tg_dispatch *theirs,
                            tg_launch *launch, uint32_t *interval, tg_error *error)
{
    checker check = {.problem = &schedule->problem, .error = error};
    TG_TRY(check_operands(&check, theirs, launch));
    bool aligned = false;
    *interval = tg_schedule_find(schedule, launch->m, true);
    TG_TRY(find_alignment(&check, &schedule->intervals[*interval].kernel, &aligned));
    if (!aligned) {
        *interval = tg_schedule_find(schedule, launch->m, false);
    }
    return check_with_kernel(&check, &schedule->intervals[*interval].kernel, launch);
}

tg_status tg_dispatch_check_for(const tg_problem *problem, const tg_kernel *kernel,
                                const tg_dispatch *theirs, tg_launch *launch, tg_error *error)
{
    checker check = {.problem = problem, .error = error};
    TG_TRY(check_operands(&check, theirs, launch));
    return check_with_kernel(&check, kernel, launch);
}
