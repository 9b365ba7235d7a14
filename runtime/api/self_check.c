#include "api/self_check.h"

#include "api/dispatch.h"
#include "base/platform.h"
#include "planner/kernel_name.h"
#include "verify/known_inputs.h"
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
    tg_problem problem;
    tg_kernel kernel;
    bool has_long_sums; /* The real problem does, which takes another pipeline. */
} subject;

struct tg_verdict {
    struct tg_verdict *next;
    subject of;
    char fault[TG_REASON_SIZE];
};

static subject subject_of(const tg_problem *problem, const tg_kernel *kernel)
{
    subject small = {*problem, *kernel, tg_has_long_sums(problem)};
    small.kernel.split_k = TG_MIN(kernel->split_k, FEW);
    const int64_t height = (int64_t)kernel->values[TG_TILE_M] * kernel->cluster[TG_TILE_M];
    const int64_t width = (int64_t)kernel->values[TG_TILE_N] * kernel->cluster[TG_TILE_N];
    const int64_t step = TG_MAX(kernel->values[TG_TILE_K], tg_scale_depth(problem));
    const int64_t steps = TG_MAX(tg_kernel_stages(kernel), 1) + 1;

    tg_problem *product = &small.problem;
    product->group_count = problem->group_count > 0 ? FEW : 0;
    product->max_batch_count = problem->max_batch_count > 1 ? FEW : 1;
    product->min_m = product->max_m = (height * TG_MAX(product->group_count, 1)) + RAGGED_EDGE;
    product->n = TG_MAX(width, problem->b_scaling.lines) + RAGGED_EDGE;
    product->k = (step * steps * small.kernel.split_k) + RAGGED_EDGE;
    /* A fallback may count on the lesser alignment that was promised. */
    product->input_alignment =
        kernel->aligned ? TG_FAST_ALIGNMENT : TG_MIN(problem->input_alignment, TG_FAST_ALIGNMENT);
    product->struct_size = sizeof *product;
    product->workspace_limit = TG_NO_WORKSPACE_LIMIT;
    product->kernel = NULL;
    product->tuning = NULL;
    return small;
}

/* ---- One run ------------------------------------------------------------------------------- */

/* The operands, in the order in which they lie in the scratch memory. Only D comes back. */
typedef enum part { D, WORKSPACE, A, B, C, BIAS, GROUP_OFFSETS, PART_COUNT } part;

typedef struct test_run {
    const subject *of;
    tg_known_product known;
    uint64_t leading_dimension;       /* Of C and D. */
    uint64_t offsets[PART_COUNT + 1]; /* In bytes. The last is the end. */
    char *image;                      /* The host's copy of the scratch memory. */
    tg_buffer *buffer;                /* The scratch memory, unless that is lent. */
    tg_executable *executable;
} test_run;

static void lay_out(test_run *run)
{
    const tg_problem *problem = &run->of->problem;
    run->leading_dimension = tg_round_up((uint64_t)problem->n, RESULT_GRAIN);
    const uint64_t elements =
        run->leading_dimension * (uint64_t)(problem->max_m * problem->max_batch_count);
    const uint64_t sizes[PART_COUNT] = {
        [D] = elements * tg_type_bytes(problem->d_type),
        [WORKSPACE] = tg_workspace_bytes(run->of->kernel.split_k, problem->max_m, problem->n,
                                         problem->max_batch_count),
        [A] = tg_known_input_bytes(problem, TG_SIDE_A),
        [B] = tg_known_input_bytes(problem, TG_SIDE_B),
        [C] = elements * tg_type_bytes(problem->c_type),
        [BIAS] = (uint64_t)problem->n * tg_type_bytes(problem->bias_type),
        [GROUP_OFFSETS] = (uint64_t)(problem->group_count + 1) * sizeof(int32_t),
    };
    for (part each = 0; each < PART_COUNT; each++) {
        run->offsets[each + 1] = run->offsets[each] + tg_round_up(sizes[each], TG_KNOWN_ALIGNMENT);
    }
}

static tg_status write_image(test_run *run, tg_error *error)
{
    const tg_known_product *known = &run->known;
    const uint64_t *offsets = run->offsets;
    TG_TRY(tg_known_product_make(&run->known, &run->of->problem, error));
    run->image = malloc(offsets[PART_COUNT]);
    if (run->image == NULL) {
        return TG_FAIL_MEMORY(error, "the operands of a self-check");
    }
    memset(run->image, TG_POISON, offsets[PART_COUNT]);
    tg_known_input_write(known, TG_SIDE_A, run->image + offsets[A]);
    tg_known_input_write(known, TG_SIDE_B, run->image + offsets[B]);
    tg_known_c_write(known, run->leading_dimension, run->image + offsets[C]);
    tg_known_bias_write(known, run->image + offsets[BIAS]);
    memcpy(run->image + offsets[GROUP_OFFSETS], known->group_offsets,
           (size_t)(known->problem.group_count + 1) * sizeof(int32_t));
    return TG_OK;
}

static tg_status prepare_launch(const test_run *run, uint64_t scratch, tg_launch *launch,
                                tg_error *error)
{
    const tg_problem *problem = &run->of->problem;
    tg_span spans[PART_COUNT];
    for (part each = 0; each < PART_COUNT; each++) {
        spans[each] =
            (tg_span){scratch + run->offsets[each], run->offsets[each + 1] - run->offsets[each]};
    }
    const int64_t leading = (int64_t)run->leading_dimension;
    tg_dispatch dispatch = tg_known_dispatch(&run->known);
    tg_known_input_place(problem, TG_SIDE_A, spans[A].address, &dispatch);
    tg_known_input_place(problem, TG_SIDE_B, spans[B].address, &dispatch);
    dispatch.c = (tg_matrix){spans[C], leading, leading * problem->max_m};
    dispatch.d = (tg_matrix){spans[D], leading, leading * problem->max_m};
    dispatch.bias = spans[BIAS];
    dispatch.workspace = spans[WORKSPACE];
    dispatch.group_offsets = spans[GROUP_OFFSETS];
    TG_TRY(tg_dispatch_check_for(problem, &run->of->kernel, &dispatch, launch, error));
    launch->executable = run->executable;
    launch->resident_limit = FEW;
    return TG_OK;
}

static tg_status run_on_own_queue(test_run *run, tg_device *device, tg_error *error)
{
    TG_TRY(tg_buffer_create(device, run->offsets[PART_COUNT], run->image, &run->buffer, error));
    tg_launch launch;
    TG_TRY(prepare_launch(run, run->buffer->span.address, &launch, error));
    const tg_sequence product = tg_sequence_of(&launch);
    TG_TRY(device->backend->run(device, &product, NULL, error));
    return tg_buffer_read(run->buffer, 0, run->image, run->offsets[D + 1], error);
}

static tg_status run_on_lent_queue(test_run *run, const tg_lent_queue *lent, tg_error *error)
{
    const uint64_t size = run->offsets[PART_COUNT];
    if (size > lent->scratch.size) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "scratch.size", lent->scratch.size, size,
                             "scratch.size is %" PRIu64 ", but %" PRIu64 " bytes are needed",
                             lent->scratch.size, size);
    }
    tg_launch launch;
    TG_TRY(prepare_launch(run, lent->scratch.address, &launch, error));
    return lent->run(lent, &launch, run->image, size, run->offsets[D + 1], error);
}

/* The kernel is built for the real problem, so that it is the one that a plan gets. */
static tg_status examine(test_run *run, tg_device *device, const tg_lent_queue *lent,
                         const tg_problem *problem, char fault[TG_REASON_SIZE], tg_error *error)
{
    lay_out(run);
    TG_TRY(write_image(run, error));
    TG_TRY(device->backend->build(device, problem, &run->of->kernel, &run->executable, error));
    TG_TRY(lent ? run_on_lent_queue(run, lent, error) : run_on_own_queue(run, device, error));

    const tg_problem *small = &run->of->problem;
    char finding[TG_REASON_SIZE / 2];
    if (!tg_known_result_matches(&run->known, run->of->kernel.solver, run->image,
                                 run->leading_dimension, finding, sizeof finding)) {
        snprintf(fault, TG_REASON_SIZE,
                 "it is wrong on a known product of %" PRId64 "x%" PRId64 "x%" PRId64 ": %s",
                 small->max_m, small->n, small->k, finding);
    }
    return TG_OK;
}

static tg_status reach_verdict(struct tg_verdict *verdict, tg_device *device,
                               const tg_lent_queue *lent, const tg_problem *problem,
                               tg_error *error)
{
    test_run run = {.of = &verdict->of};
    const tg_status status = examine(&run, device, lent, problem, verdict->fault, error);
    if (run.executable != NULL) {
        device->backend->release(run.executable);
    }
    tg_buffer_destroy(run.buffer);
    free(run.image);
    tg_known_product_release(&run.known);
    return status;
}

/* ---- Verdicts ------------------------------------------------------------------------------ */

/* The list only grows at its head, so a walk needs the lock only to find that. */
static const struct tg_verdict *find_verdict(const tg_device *device, const subject *wanted)
{
    tg_mutex_lock(tg_process_mutex());
    const struct tg_verdict *verdict = device->verdicts;
    tg_mutex_unlock(tg_process_mutex());
    while (verdict != NULL &&
           !(tg_kernels_equal(&verdict->of.kernel, &wanted->kernel) &&
             verdict->of.has_long_sums == wanted->has_long_sums &&
             memcmp(&verdict->of.problem, &wanted->problem, sizeof wanted->problem) == 0)) {
        verdict = verdict->next;
    }
    return verdict;
}

tg_status tg_self_check(tg_device *device, const tg_lent_queue *lent, const tg_problem *problem,
                        const tg_kernel *kernel, char fault[TG_REASON_SIZE], tg_error *error)
{
    const subject wanted = subject_of(problem, kernel);
    const struct tg_verdict *verdict = find_verdict(device, &wanted);
    if (verdict == NULL) {
        struct tg_verdict *reached = calloc(1, sizeof *reached);
        if (reached == NULL) {
            return TG_FAIL_MEMORY(error, "a self-check");
        }
        reached->of = wanted;
        const tg_status status = reach_verdict(reached, device, lent, problem, error);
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
