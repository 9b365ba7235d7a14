#include "api/self_check.h"

#include "base/platform.h"
#include "planner/kernel_name.h"
#include "product/convolution.h"
#include "product/dispatch.h"
#include "product/key.h"
#include "product/routing.h"
#include "verify/known_operands.h"
#include "verify/known_result.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    RAGGED_EDGE = 3, /* Elements past the last whole tile. No vector has so many. */
    FEW = 2, /* Batches, groups, splits or persistent clusters, where there may be several. */
    /* Elements. Rows of C and D are then aligned, so that the tiles inside take the fast stores. */
    RESULT_GRAIN = 8
};

/* All that a verdict depends on. */
typedef struct subject {
    tg_product product;
    tg_kernel kernel;
    bool has_long_sums; /* The real product does, which takes another pipeline. */
} subject;

struct tg_verdict {
    struct tg_verdict *next;
    subject of;
    char fault[TG_REASON_SIZE];
};

/* Gives it at least as many rows and as long a K as it has, in a few small images. The channels
 * keep as much of their divisibility as a kernel can count on. */
static void shrink_images(tg_product *small, const tg_product *real, int64_t step)
{
    enum { OUTPUT_SIDE = 7 };
    tg_convolution its = real->convolution;
    for (uint32_t axis = 0; axis < TG_IMAGE_AXES; axis++) {
        its.dilation[axis] = TG_MIN(its.dilation[axis], FEW);
        its.padding[axis] = TG_MIN(its.padding[axis], FEW + axis);
        its.image[axis] = ((OUTPUT_SIDE + axis) * its.stride[axis]) +
                          ((its.window[axis] - 1) * its.dilation[axis]);
    }
    const uint64_t taps = tg_taps_of(&its);
    const uint64_t channels = real->a.fixed_length;
    const uint64_t grain = tg_lowest_bit(channels | (uint64_t)step);
    const uint64_t grains = tg_divide_up((uint64_t)small->k, taps * grain);
    small->k = (int64_t)(taps * TG_MIN(channels, (grains | 1) * grain));
    const uint64_t pixels = tg_output_pixels(&its);
    small->min_m = small->max_m =
        (int64_t)(TG_MAX(tg_divide_up((uint64_t)small->max_m, pixels), FEW) * pixels);
    tg_set_convolution(small, &its);
}

static subject subject_of(const tg_product *real, const tg_kernel *kernel)
{
    /* Through the workspace, the fewest parts stand for any number. */
    const uint32_t split_k = tg_workspace_parts(kernel, kernel->split_k) > 1
                                 ? TG_MAX(kernel->most_on_chip_parts + 1, FEW)
                                 : kernel->split_k;
    const int64_t height = tg_cluster_extent(kernel, TG_TILE_M);
    const int64_t step =
        TG_MAX(kernel->values[TG_TILE_K], TG_MIN(tg_scale_depth(real), TG_SCALE_BLOCK));
    const int64_t steps = TG_MAX(tg_kernel_stages(kernel), 1) + 1;

    tg_product small = *real;
    small.routing.choices = TG_MIN(real->routing.choices, FEW);
    small.routing.choices_in_row = TG_MIN(real->routing.choices_in_row, FEW);
    small.variable_axes = 0;
    tg_set_group_count(&small, real->group_count > 0 ? FEW : 0);
    small.max_batch_count = real->max_batch_count > 1 ? FEW : 1;
    small.max_m = (height * TG_MAX(small.group_count, 1)) + RAGGED_EDGE;
    small.min_m = small.max_m += small.max_m % tg_rows_of(&small, 1);
    small.n =
        TG_MAX(tg_cluster_extent(kernel, TG_TILE_N), real->b_scales.block[TG_AXIS_N]) + RAGGED_EDGE;
    small.n += small.n % real->d.block[TG_AXIS_N];
    small.k = TG_MAX(step * steps * split_k, tg_scale_depth(real)) + RAGGED_EDGE;
    /* A fallback may count on the lesser alignment that was promised. */
    small.input_alignment =
        kernel->aligned ? TG_FAST_ALIGNMENT : TG_MIN(real->input_alignment, TG_FAST_ALIGNMENT);
    small.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    if (tg_is_convolution(real)) {
        shrink_images(&small, real, step);
    } else if (tg_is_network(real)) {
        small.n = real->n;
        small.k = real->k;
    }

    subject wanted = {small, *kernel, tg_has_long_sums(real)};
    wanted.kernel.split_k = split_k;
    /* An odd number cannot share the product's items out whole. */
    wanted.kernel.stream_k_clusters = TG_MIN(kernel->stream_k_clusters, FEW + 1);
    return wanted;
}

/* ---- One run ------------------------------------------------------------------------------- */

typedef struct test_run {
    const subject *of;
    tg_compiling compiling;
    tg_product padded; /* As its operands lie. */
    tg_known_product *known;
    tg_span places[TG_OPERAND_COUNT]; /* From the start of the scratch memory. */
    uint64_t size, result_size;       /* Of them all, and of those that are read back. */
    char *image;                      /* The host's copy of the scratch memory. */
    tg_buffer *buffer;                /* The scratch memory, unless that is lent. */
    tg_executable *executable;
} test_run;

static bool is_result(const test_run *run, tg_operand operand)
{
    return tg_is_present(&run->padded.formats[operand]) && operand != TG_OPERAND_WORKSPACE &&
           tg_is_written(&run->padded, operand);
}

/* The results come first, since only they are read back. */
static void lay_out(test_run *run)
{
    run->padded = tg_with_padded_inputs(tg_callers_view(&run->of->product));
    run->padded.c.grain = run->padded.d.grain = run->padded.pre_activation.grain = RESULT_GRAIN;
    const tg_product *product = &run->padded;
    const uint64_t workspace =
        tg_kernel_workspace(&run->of->kernel, product->max_m, product->n,
                            product->max_batch_count) +
        tg_routing_workspace(&run->of->product, product->max_m, product->n, product->k);
    for (tg_operand i = 0; i < 2 * TG_OPERAND_COUNT; i++) {
        const tg_operand operand = i % TG_OPERAND_COUNT;
        if (is_result(run, operand) != (i < TG_OPERAND_COUNT)) {
            continue;
        }
        const uint64_t size =
            operand == TG_OPERAND_WORKSPACE ? workspace : tg_known_shape(product, operand).size;
        run->places[operand] = (tg_span){run->size, tg_round_up(size, TG_KNOWN_ALIGNMENT)};
        run->size += run->places[operand].size;
        run->result_size = i < TG_OPERAND_COUNT ? run->size : run->result_size;
    }
}

static tg_status write_image(test_run *run, tg_error *error)
{
    TG_TRY(tg_known_product_make(&run->padded, NULL, &run->known, error));
    run->image = malloc(run->size);
    if (run->image == NULL) {
        return TG_FAIL_MEMORY(error, "the operands of a self-check");
    }
    memset(run->image, TG_POISON, run->size);
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        tg_known_product_write(run->known, operand, run->image + run->places[operand].address);
    }
    return TG_OK;
}

static tg_status prepare_launch(const test_run *run, uint64_t scratch, tg_launch *launch,
                                tg_error *error)
{
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    tg_known_product_dispatch(run->known, &dispatch);
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        const tg_operand_shape shape = tg_known_shape(&run->padded, operand);
        const tg_span place = run->places[operand];
        tg_dispatch_bind(&dispatch, operand, (tg_span){scratch + place.address, place.size},
                         &shape);
    }
    tg_footprint footprint;
    TG_TRY(tg_dispatch_lower(&run->of->product, &dispatch, launch, &footprint, error));
    launch->kernel = &run->of->kernel;
    launch->executable = run->executable;
    launch->resident_limit = FEW;
    return tg_launch_place_workspace(launch, tg_launch_workspace(launch), &footprint, error);
}

static tg_status run_on_own_queue(test_run *run, tg_device *device, tg_error *error)
{
    TG_TRY(tg_buffer_create(device, run->size, run->image, &run->buffer, error));
    tg_launch launch;
    TG_TRY(prepare_launch(run, run->buffer->span.address, &launch, error));
    const tg_sequence once = tg_sequence_of(&launch);
    TG_TRY(device->backend->run(device, &once, NULL, error));
    return tg_buffer_read(run->buffer, 0, run->image, run->result_size, error);
}

static tg_status run_on_lent_queue(test_run *run, const tg_lent_queue *lent, tg_error *error)
{
    const uint64_t size = run->size;
    if (size > lent->scratch.size) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "scratch.size", lent->scratch.size, size,
                             "scratch.size is %" PRIu64 ", but %" PRIu64 " bytes are needed",
                             lent->scratch.size, size);
    }
    tg_launch launch;
    TG_TRY(prepare_launch(run, lent->scratch.address, &launch, error));
    return lent->run(lent, &launch, run->image, size, run->result_size, error);
}

/* The kernel is built for the real product, so that it is the one that a plan gets. */
static tg_status examine(test_run *run, tg_device *device, const tg_lent_queue *lent,
                         const tg_product *product, char fault[TG_REASON_SIZE], tg_error *error)
{
    TG_TRY(device->backend->build(device, product, &run->of->kernel, run->compiling,
                                  &run->executable, error));
    lay_out(run);
    TG_TRY(write_image(run, error));
    TG_TRY(lent ? run_on_lent_queue(run, lent, error) : run_on_own_queue(run, device, error));

    const tg_product *small = &run->of->product;
    char finding[TG_REASON_SIZE / 2];
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT && fault[0] == '\0'; operand++) {
        if (is_result(run, operand) &&
            !tg_known_result_matches(run->known, run->of->kernel.solver->sums_may_drift, operand,
                                     run->image + run->places[operand].address, finding,
                                     sizeof finding)) {
            snprintf(fault, TG_REASON_SIZE,
                     "it is wrong on a known product of %" PRId64 "x%" PRId64 "x%" PRId64 ": %s",
                     small->max_m, small->n, small->k, finding);
        }
    }
    return TG_OK;
}

static void release(test_run *run, const tg_device *device)
{
    if (run->executable != NULL) {
        device->backend->release(run->executable);
    }
    tg_buffer_destroy(run->buffer);
    free(run->image);
    tg_known_product_destroy(run->known);
}

/* ---- Verdicts ------------------------------------------------------------------------------ */

/* The list only grows at its head, so a walk needs the lock only to find that. */
static const struct tg_verdict *find_verdict(const tg_device *device, const subject *wanted)
{
    tg_mutex_lock(tg_process_mutex());
    const struct tg_verdict *verdict = device->verdicts;
    tg_mutex_unlock(tg_process_mutex());
    while (verdict != NULL && !(tg_kernels_equal(&verdict->of.kernel, &wanted->kernel) &&
                                verdict->of.has_long_sums == wanted->has_long_sums &&
                                tg_products_equal(&verdict->of.product, &wanted->product))) {
        verdict = verdict->next;
    }
    return verdict;
}

tg_status tg_self_check(tg_device *device, const tg_lent_queue *lent, const tg_product *product,
                        const tg_kernel *kernel, tg_compiling compiling, char fault[TG_REASON_SIZE],
                        tg_error *error)
{
    const subject wanted = subject_of(product, kernel);
    const struct tg_verdict *verdict = find_verdict(device, &wanted);
    if (verdict == NULL) {
        struct tg_verdict *reached = calloc(1, sizeof *reached);
        if (reached == NULL) {
            return TG_FAIL_MEMORY(error, "a self-check");
        }
        reached->of = wanted;
        test_run run = {.of = &reached->of, .compiling = compiling};
        const tg_status status = examine(&run, device, lent, product, reached->fault, error);
        release(&run, device);
        if (status != TG_OK) {
            free(reached);
            return status;
        }
        tg_mutex_lock(tg_process_mutex());
        reached->next = device->verdicts;
        verdict = device->verdicts = reached;
        tg_mutex_unlock(tg_process_mutex());
    }
    memcpy(fault, verdict->fault, TG_REASON_SIZE);
    return TG_OK;
}

void tg_verdicts_release(tg_device *device)
{
    while (device->verdicts != NULL) {
        struct tg_verdict *first = device->verdicts;
        device->verdicts = first->next;
        free(first);
    }
}
