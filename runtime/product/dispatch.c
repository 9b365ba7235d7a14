#include "product/dispatch.h"

#include "base/error.h"
#include "base/sized_struct.h"
#include "product/batches.h"
#include "product/operands.h"
#include "product/routing.h"
#include "product/slices.h"
#include "product/soundness.h"

#include <inttypes.h>
#include <string.h>

/* A dispatch on its way to being a launch. */
typedef struct lowering {
    tg_dispatch dispatch;
    tg_batch_axis axes[TG_DISPATCH_AXES];
    tg_launch *launch;
    tg_footprint *footprint;
} lowering;

/* Takes the problem's size, unless each dispatch gives its own. */
static tg_status read_size(const tg_product *product, tg_axis axis, int64_t *size, tg_error *error)
{
    const char *field = axis == TG_AXIS_N ? "n" : "k";
    const int64_t planned = axis == TG_AXIS_N ? product->n : product->k;
    if (product->variable_axes >> axis & 1) {
        return tg_check_range(field, *size, 0, planned, error);
    }
    if (*size != 0 && *size != planned) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, field, *size, planned,
                             "%s is %" PRId64 ", but the plan's is %" PRId64
                             "; to give it on each call, plan with TG_VARIABLE_%c",
                             field, *size, planned, axis == TG_AXIS_N ? 'N' : 'K');
    }
    *size = planned;
    return TG_OK;
}

static tg_status read_axis(const char *field, int64_t count, int64_t repeats, tg_batch_axis *axis,
                           tg_error *error)
{
    TG_TRY(tg_check_range(field, repeats, 0, TG_MAX_SIZE, error));
    if (repeats > 1 && count % repeats != 0) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, field, repeats, count,
                             "%s is %" PRId64 ", which does not divide the %" PRId64 " batches",
                             field, repeats, count);
    }
    *axis = (tg_batch_axis){(uint32_t)count, (uint32_t)TG_MAX(repeats, 1)};
    return TG_OK;
}

static tg_status read_sizes(const tg_product *product, lowering *self, tg_error *error)
{
    tg_dispatch *dispatch = &self->dispatch;
    TG_TRY(tg_check_m(product, dispatch->m, error));
    TG_TRY(read_size(product, TG_AXIS_N, &dispatch->n, error));
    TG_TRY(read_size(product, TG_AXIS_K, &dispatch->k, error));
    TG_TRY(tg_check_pairs(tg_is_gated(product), dispatch->n, error));
    const int64_t inner = dispatch->batch_count;
    TG_TRY(tg_check_range("batch_count", inner, 0, product->max_batch_count, error));
    if (dispatch->outer.count != 0) {
        TG_TRY(tg_check_range("outer.count", dispatch->outer.count, 0,
                              inner > 0 ? product->max_batch_count / inner : TG_MAX_SIZE, error));
    }
    TG_TRY(read_axis("b_repeats", inner, dispatch->b_repeats, &self->axes[TG_INNER], error));
    return read_axis("b_outer_repeats", TG_MAX(dispatch->outer.count, 1), dispatch->b_outer_repeats,
                     &self->axes[TG_OUTER], error);
}

static tg_status check_scalars(const tg_product *product, const tg_dispatch *dispatch,
                               tg_error *error)
{
    TG_TRY(tg_check_range("reserved", dispatch->reserved, 0, 0, error));
    if (!tg_is_present(&product->c) && dispatch->beta != 0) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "beta", 0, 0,
                             "beta is %g, but the plan has no C; set c_type in the problem",
                             dispatch->beta);
    }
    if ((product->d.type == TG_TYPE_S32 || tg_is_network(product)) && dispatch->alpha != 1) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "alpha", 0, 1,
                             "alpha is %g, but must be 1 for %s", dispatch->alpha,
                             tg_is_network(product) ? "a network" : "an s32 D");
    }
    if (product->d.type == TG_TYPE_S32 && dispatch->beta != 0 && dispatch->beta != 1) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "beta", 0, 1,
                             "beta is %g, but must be 0 or 1 for an s32 D", dispatch->beta);
    }
    return TG_OK;
}

/* ---- One operand --------------------------------------------------------------------------- */

/* The workspace is left to tg_launch_place_workspace. */
static bool is_used(const tg_launch *launch, tg_operand operand)
{
    const tg_phase phase = tg_roles[operand].phase;
    return tg_is_present(&launch->product->formats[operand]) && phase != TG_PHASE_SPLIT &&
           (launch->m > 0 || phase == TG_PHASE_SUM_COLUMNS) &&
           (phase != TG_PHASE_MAIN_LOOP || launch->k > 0) &&
           (operand != TG_OPERAND_C || tg_epilogue_needs(&launch->epilogue, TG_STEP_C));
}

static tg_status check_grain(const char *field, uint64_t elements, uint64_t grain, tg_error *error)
{
    if ((elements & (grain - 1)) != 0) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, field, elements, grain,
                             "%s is %" PRIu64 ", but must be a multiple of %" PRIu64
                             " for these weights",
                             field, elements, grain);
    }
    return TG_OK;
}

/* An operand's matrices along each batch axis. Groups count as the inner one. */
typedef struct stack {
    uint64_t counts[TG_DISPATCH_AXES];
} stack;

static stack stack_of(const lowering *self, tg_operand operand, tg_extent extent)
{
    if (!tg_is_per_batch(self->launch->product, operand)) {
        return (stack){{extent.matrices, 1}};
    }
    const tg_batch_axis *axes = self->axes;
    return tg_roles[operand].owner == TG_OPERAND_B
               ? (stack){{axes[TG_INNER].count / axes[TG_INNER].repeats,
                          axes[TG_OUTER].count / axes[TG_OUTER].repeats}}
               : (stack){{axes[TG_INNER].count, axes[TG_OUTER].count}};
}

static tg_status read_leading_dimension(const tg_product *product, tg_operand operand,
                                        tg_extent extent, int64_t given, tg_placement *place,
                                        tg_error *error)
{
    const tg_role *role = &tg_roles[operand];
    const uint32_t grain = product->formats[operand].grain;
    const int64_t width = (int64_t)extent.width;
    const bool may_overlap = extent.lines <= 1 || (!tg_is_written(product, operand) && grain == 1);
    const int64_t leading = given != 0 ? given : width;
    TG_TRY(tg_check_range(role->leading_dimension, leading, may_overlap ? TG_REPEATED : width,
                          TG_MAX_LEADING_DIMENSION, error));
    place->is_repeated = extent.lines > 1 && leading == TG_REPEATED;
    place->leading_dimension = extent.lines > 1 && leading > 0 ? (uint32_t)leading : 0;
    return check_grain(role->leading_dimension, place->leading_dimension, grain, error);
}

#define OUTER(x) {"outer." #x "_stride", offsetof(tg_outer_batch, x##_stride)}
static const struct {
    const char *field;
    size_t offset;
} outer_strides[TG_OPERAND_COUNT] = {OUTER(a), OUTER(b), OUTER(c), OUTER(d),
                                     [TG_OPERAND_PRE_ACTIVATION] = OUTER(pre_activation)};

static tg_status read_batch_strides(const lowering *self, tg_operand operand, tg_extent extent,
                                    const tg_matrix *given, tg_placement *place, tg_error *error)
{
    const tg_product *product = self->launch->product;
    const tg_format *format = &product->formats[operand];
    const char *const fields[] = {tg_roles[operand].batch_stride, outer_strides[operand].field};
    int64_t strides[TG_DISPATCH_AXES] = {given->batch_stride};
    memcpy(&strides[TG_OUTER], (const char *)&self->dispatch.outer + outer_strides[operand].offset,
           sizeof *strides);
    /* Groups that all shared one matrix would only ever be a forgotten stride. */
    if (tg_is_per_group(product, operand) && given->batch_stride == 0) {
        strides[TG_INNER] =
            (int64_t)extent.lines * TG_MAX(given->leading_dimension, (int64_t)extent.width);
    }
    const stack matrices = stack_of(self, operand, extent);
    for (size_t level = 0; level < TG_DISPATCH_AXES; level++) {
        TG_TRY(tg_check_range(fields[level], strides[level], 0, INT64_MAX, error));
        const uint64_t used = matrices.counts[level] > 1 ? (uint64_t)strides[level] : 0;
        TG_TRY(check_grain(fields[level], used, format->grain, error));
        place->batch_strides[level] = tg_bytes_of(format, used);
    }
    return TG_OK;
}

/* An operand that takes no strides is packed, and batches that share its owner's matrix share its
 * own. */
static void assume_strides(const lowering *self, tg_operand operand, tg_extent extent,
                           tg_placement *place)
{
    const tg_placement *owner = &self->launch->placements[tg_roles[operand].owner];
    const stack matrices = stack_of(self, operand, extent);
    uint64_t bytes =
        tg_bytes_of(&self->launch->product->formats[operand], extent.lines * extent.width);
    for (size_t level = 0; level < TG_DISPATCH_AXES; level++) {
        if (owner == place ? matrices.counts[level] > 1 : owner->batch_strides[level] != 0) {
            place->batch_strides[level] = bytes;
            bytes = tg_saturating_multiply(bytes, matrices.counts[level]);
        }
    }
    const bool has_lines = extent.lines > 1 || owner != place || place->batch_stride != 0;
    place->leading_dimension = has_lines ? (uint32_t)extent.width : 0;
}

static tg_region run_of_bytes(uint64_t address, uint64_t bytes)
{
    return (tg_region){.address = address, .width = bytes, .rows = 1, .batches = 1};
}

static tg_region region_of(const lowering *self, tg_operand operand, tg_extent extent)
{
    const tg_format *format = &self->launch->product->formats[operand];
    const tg_placement *place = &self->launch->placements[operand];
    const stack matrices = stack_of(self, operand, extent);
    const tg_region region = {.address = place->address,
                              .width = tg_bytes_of(format, extent.width),
                              .rows = extent.lines,
                              .row_stride = tg_bytes_of(format, place->leading_dimension),
                              .batches = matrices.counts[TG_INNER],
                              .batch_stride = place->batch_strides[TG_INNER],
                              .further_outer_batches = matrices.counts[TG_OUTER] - 1,
                              .outer_stride = place->batch_strides[TG_OUTER]};
    return tg_takes_strides(operand) ? region
                                     : run_of_bytes(place->address, tg_region_extent(&region));
}

/* Checks that an operand's region lies in `memory`, and starts on a multiple of `alignment`. */
static tg_status check_memory(tg_operand operand, const tg_region *region, tg_span memory,
                              uint64_t alignment, tg_error *error)
{
    const tg_role *role = &tg_roles[operand];
    const uint64_t extent = tg_region_extent(region);
    if (extent > memory.size || extent > TG_MAX_EXTENT) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, role->size, memory.size,
                             TG_MIN(extent, INT64_MAX),
                             "%s is %" PRIu64 ", but %s spans %" PRIu64 " bytes", role->size,
                             memory.size, role->name, extent);
    }
    if (memory.address == 0 || memory.address > UINT64_MAX - extent) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, role->address, memory.address, 0,
                             "%s is 0x%" PRIx64 ", which is no memory", role->address,
                             memory.address);
    }
    if ((memory.address & (alignment - 1)) != 0) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, role->address, memory.address, alignment,
                             "%s is 0x%" PRIx64 ", but must be a multiple of %" PRIu64,
                             role->address, memory.address, alignment);
    }
    return TG_OK;
}

static tg_status place_operand(lowering *self, tg_operand operand, tg_error *error)
{
    const tg_product *product = self->launch->product;
    const tg_format *format = &product->formats[operand];
    const tg_extent extent = tg_extent_at(product, operand, self->launch->sizes);
    const void *given = (const char *)&self->dispatch + tg_roles[operand].offset;
    const tg_span memory = *(const tg_span *)given; /* A tg_matrix starts with one too. */
    tg_placement *place = &self->launch->placements[operand];
    place->address = memory.address;
    if (tg_takes_strides(operand)) {
        const tg_matrix *matrix = given;
        TG_TRY(read_leading_dimension(product, operand, extent, matrix->leading_dimension, place,
                                      error));
        TG_TRY(read_batch_strides(self, operand, extent, matrix, place, error));
    } else {
        assume_strides(self, operand, extent, place);
    }
    tg_region *region = &self->footprint->regions[operand];
    *region = region_of(self, operand, extent);
    return check_memory(operand, region, memory, tg_bytes_of(format, format->grain), error);
}

/* ---- All of them --------------------------------------------------------------------------- */

static tg_status check_promise(const lowering *self, tg_operand input, tg_error *error)
{
    const tg_role *role = &tg_roles[input];
    const tg_region *region = &self->footprint->regions[input];
    const uint64_t promised = self->launch->product->input_alignment;
    if (self->launch->placements[input].is_repeated &&
        promised > tg_type_bytes(self->launch->product->formats[input].type)) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, role->leading_dimension, TG_REPEATED, 0,
                             "%s is TG_REPEATED, which needs the kernels for unaligned inputs, but "
                             "input_alignment is %" PRIu64,
                             role->leading_dimension, promised);
    }
    const char *const fields[] = {role->address, role->leading_dimension, role->batch_stride,
                                  outer_strides[input].field};
    const uint64_t bytes[] = {region->address, region->row_stride, region->batch_stride,
                              region->outer_stride};
    for (size_t i = 0; promised != 0 && i < TG_COUNT_OF(bytes); i++) {
        if ((bytes[i] & (promised - 1)) != 0) {
            return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, fields[i], bytes[i], promised,
                                 "%s comes to %" PRIu64 " bytes, but input_alignment promised a "
                                 "multiple of %" PRIu64,
                                 fields[i], bytes[i], promised);
        }
    }
    return TG_OK;
}

static const char *overlap_words(tg_overlap overlap)
{
    return overlap == TG_OVERLAPPING ? "overlaps"
                                     : "has strides too irregular to prove it clear of";
}

/* That what is written shares no byte with itself or with another operand. */
static tg_status check_clear(const tg_product *product, const tg_region regions[TG_OPERAND_COUNT],
                             tg_operand written, tg_error *error)
{
    const tg_role *role = &tg_roles[written];
    const tg_region *region = &regions[written];
    const tg_overlap inner = tg_batches_overlap(region);
    const tg_overlap with_itself = inner != TG_DISJOINT ? inner : tg_outer_batches_overlap(region);
    if (with_itself != TG_DISJOINT) {
        const bool is_inner = inner != TG_DISJOINT;
        const char *field = is_inner ? role->batch_stride : outer_strides[written].field;
        const uint64_t stride = (is_inner ? region->batch_stride : region->outer_stride) /
                                tg_type_bytes(product->formats[written].type);
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, field, stride, 0,
                             "%s is %" PRIu64 ", so one batch of %s %s another", field, stride,
                             role->name, overlap_words(with_itself));
    }
    for (tg_operand other = 0; other < TG_OPERAND_COUNT; other++) {
        /* Equal widths mean equal element sizes, so a thread reads just the bytes that it writes.
         */
        const bool in_place = written == TG_OPERAND_D && !tg_is_written(product, other) &&
                              (other == TG_OPERAND_C || other == TG_OPERAND_PRE_ACTIVATION) &&
                              memcmp(region, &regions[other], sizeof *region) == 0;
        const tg_overlap overlap = other == written || in_place || regions[other].width == 0
                                       ? TG_DISJOINT
                                       : tg_regions_overlap(region, &regions[other]);
        if (overlap != TG_DISJOINT) {
            return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, role->name, region->address, 0,
                                 "%s %s %s", role->name, overlap_words(overlap),
                                 tg_roles[other].name);
        }
    }
    return TG_OK;
}

static tg_status place_operands(lowering *self, tg_error *error)
{
    const tg_launch *launch = self->launch;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        if (is_used(launch, operand)) {
            TG_TRY(place_operand(self, operand, error));
        }
    }
    for (tg_operand input = 0; input < TG_INPUT_COUNT; input++) {
        TG_TRY(check_promise(self, input, error));
    }
    for (tg_operand operand = TG_OPERAND_D; operand < TG_OPERAND_COUNT; operand++) {
        if (self->footprint->regions[operand].width > 0 &&
            tg_is_written(launch->product, operand)) {
            TG_TRY(check_clear(launch->product, self->footprint->regions, operand, error));
        }
    }
    return TG_OK;
}

static tg_status claim_workspace(const tg_product *product, uint64_t bytes, tg_footprint *footprint,
                                 tg_error *error)
{
    tg_region *region = &footprint->regions[TG_OPERAND_WORKSPACE];
    *region = run_of_bytes(footprint->workspace.address, bytes);
    TG_TRY(check_memory(TG_OPERAND_WORKSPACE, region, footprint->workspace, TG_WORKSPACE_ALIGNMENT,
                        error));
    return check_clear(product, footprint->regions, TG_OPERAND_WORKSPACE, error);
}

static tg_status place_routed_operands(lowering *self, tg_error *error)
{
    tg_launch *launch = self->launch;
    const tg_product *product = launch->product;
    const tg_product view = tg_callers_view(product);
    launch->product = &view;
    const tg_status status = place_operands(self, error);
    launch->product = product;
    TG_TRY(status);
    TG_TRY(claim_workspace(product, tg_routing_workspace(product, launch->m, launch->n, launch->k),
                           self->footprint, error));
    tg_route(launch, self->footprint->workspace.address);
    return TG_OK;
}

tg_status tg_dispatch_lower(const tg_product *product, const tg_dispatch *theirs, tg_launch *launch,
                            tg_footprint *footprint, tg_error *error)
{
    lowering self;
    self.launch = launch;
    self.footprint = footprint;
    const tg_dispatch *dispatch = &self.dispatch;
    TG_TRY(tg_sized_struct_read(theirs, &self.dispatch, sizeof self.dispatch,
                                TG_SIZE_THROUGH(tg_dispatch, group_offsets), "dispatch", error));
    TG_TRY(read_sizes(product, &self, error));
    TG_TRY(check_scalars(product, dispatch, error));
    *footprint = (tg_footprint){.workspace = dispatch->workspace};
    *launch = (tg_launch){
        .product = product,
        .sizes = {(uint32_t)tg_rows_of(product, dispatch->m), (uint32_t)dispatch->n,
                  dispatch->alpha != 0 ? (uint32_t)dispatch->k : 0, /* As in BLAS. */
                  (uint32_t)dispatch->batch_count, TG_ONE_BATCH_AXIS},
        .epilogue = tg_epilogue_with(product->epilogue, dispatch->alpha, dispatch->beta),
    };
    if (tg_launch_is_empty(launch)) {
        return TG_OK;
    }
    TG_TRY((tg_is_routed(product) ? place_routed_operands : place_operands)(&self, error));
    if (self.axes[TG_OUTER].count > 1 || self.axes[TG_INNER].repeats > 1) {
        tg_arrange_batches(launch, self.axes);
    }
    return TG_OK;
}

tg_status tg_launch_place_workspace(tg_launch *launch, uint64_t bytes, tg_footprint *footprint,
                                    tg_error *error)
{
    if (bytes == 0) {
        return TG_OK;
    }
    launch->workspace =
        (tg_placement){footprint->workspace.address, .leading_dimension = launch->n};
    uint64_t stride = bytes / tg_launch_batches(launch);
    for (size_t level = 0; level < TG_BATCH_LEVELS; level++) {
        const uint32_t count = launch->sizes[TG_AXIS_BATCH + level];
        launch->workspace.batch_strides[level] = level == 0 || count > 1 ? stride : 0;
        stride *= count;
    }
    return claim_workspace(launch->product, bytes, footprint, error);
}
