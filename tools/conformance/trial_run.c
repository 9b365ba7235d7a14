/* Runs a trial, and judges every byte that comes back. */
#include "cli/report.h"
#include "conformance/reference.h"
#include "conformance/trial.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Repeated 16-bit patterns. The first two are NaN in f16, bf16 and f32, the first in fp8 too, and
 * they are not zero in any integer type. The rerun's is finite, so that what survives from it
 * changes the result. */
enum { INPUT_POISON = 0x7FFF, OUTPUT_POISON = 0x7FD5, RERUN_POISON = 0x5A3C };

typedef struct operand_image {
    uint64_t size;           /* 0: the role has no image. */
    uint64_t offset, extent; /* Of the operand within it. */
    unsigned char *sent, *fetched;
} operand_image;

typedef struct execution {
    device_harness *harness;
    const product_trial *trial;
    trial_finding *finding;
    tg_error error;
    tg_plan *plan;
    tg_dispatch dispatch;
    operand_image images[ROLE_COUNT];
    unsigned char *first_result; /* D's image after the first run. */
    bool *is_written;            /* For each row of each batch. A row in no group is not. */
    const char *kernel;          /* That the plan runs. */
} execution;

static bool CLI_PRINTF(2, 3) found(execution *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(run->finding->text, sizeof run->finding->text, format, arguments);
    va_end(arguments);
    return false;
}

static bool succeeded(execution *run, tg_status status)
{
    run->finding->status = status;
    return status == TG_OK || found(run, "%s: %s", tg_status_name(status), run->error.message);
}

static bool out_of_memory(execution *run)
{
    run->finding->status = TG_OUT_OF_HOST_MEMORY;
    found(run, "no host memory for the operands");
    return false;
}

/* ---- Sending ------------------------------------------------------------------------------- */

static bool is_used(const product_trial *trial, operand_role role)
{
    return trial_operand(trial, ROLE_D).bytes > 0 && trial_operand(trial, role).bytes > 0 &&
           (role != ROLE_C || trial->dispatch.beta != 0);
}

static bool allocate_images(execution *run)
{
    const product_trial *trial = run->trial;
    for (operand_role role = 0; role < ROLE_COUNT; role++) {
        operand_image *image = &run->images[role];
        if (role == ROLE_WORKSPACE) {
            image->extent =
                tg_plan_workspace_size(run->plan, run->dispatch.m, run->dispatch.batch_count);
            image->offset = -image->extent % IMAGE_GRANULE & -(uint64_t)TG_WORKSPACE_ALIGNMENT;
        } else {
            image->extent = trial_operand(trial, role).bytes;
            image->offset = trial->offsets[role];
        }
        const bool needed = role == ROLE_WORKSPACE ? image->extent > 0 : is_used(trial, role);
        if ((role == ROLE_C && trial->in_place) || (trial->omit_unused && !needed)) {
            continue;
        }
        const uint64_t end = image->offset + (image->extent ? image->extent : 1);
        image->size = (end + IMAGE_GRANULE - 1) / IMAGE_GRANULE * IMAGE_GRANULE;
        image->sent = malloc(image->size);
        image->fetched = malloc(image->size);
        if (image->sent == NULL || image->fetched == NULL) {
            return out_of_memory(run);
        }
    }
    run->first_result = malloc(run->images[ROLE_D].size + 1);
    const operand_shape d = trial_operand(trial, ROLE_D);
    run->is_written = calloc((size_t)(d.batches * d.lines) + 1, sizeof *run->is_written);
    return (run->first_result != NULL && run->is_written != NULL) || out_of_memory(run);
}

static bool send(execution *run, operand_role role, uint16_t poison)
{
    const operand_image *image = &run->images[role];
    if (image->size == 0) {
        return true;
    }
    for (uint64_t at = 0; at < image->size; at += sizeof poison) {
        memcpy(image->sent + at, &poison, sizeof poison);
    }
    const operand_role contents = role == ROLE_D && run->trial->in_place ? ROLE_C : role;
    if (contents < ROLE_D && is_used(run->trial, contents)) {
        trial_fill(run->trial, contents, image->sent + image->offset);
    }
    uint64_t address = 0;
    const tg_status status =
        run->harness->place(run->harness, role, image->sent, image->size, &address, &run->error);
    const tg_span span = {address + image->offset, image->extent};
    *dispatch_span(&run->dispatch, role) = *dispatch_span(&run->dispatch, contents) = span;
    return succeeded(run, status);
}

/* ---- Judging ------------------------------------------------------------------------------- */

static const void *sent_operand(const execution *run, operand_role role)
{
    const operand_image *image = &run->images[role];
    return image->size ? image->sent + image->offset : NULL;
}

/* Where a row of D starts in its image. Rows are counted on through the batches. */
static uint64_t row_start(const execution *run, const operand_shape *d, int64_t line)
{
    const int64_t first = line / d->lines * d->batch_stride + line % d->lines * d->line_stride;
    return run->images[ROLE_D].offset + (uint64_t)(first * d->element_bytes);
}

/* Whether a row of D is the product with B's matrix `index`, of the batches or of the groups. */
static bool row_matches(execution *run, const reference_product *product, int64_t line,
                        int64_t index)
{
    const operand_shape d = trial_operand(run->trial, ROLE_D);
    const unsigned char *elements = run->images[ROLE_D].fetched + row_start(run, &d, line);
    const int64_t row = line % d.lines;
    for (int64_t column = 0; column < d.length; column++) {
        const reference_value expected = reference_element(product, index, row, column);
        const double actual = reference_load(d.type, elements, column);
        if (!reference_accepts(expected, actual)) {
            return found(run,
                         "%s %" PRId64 ", row %" PRId64 ", column %" PRId64
                         " of D is %.10g, but must be from %.10g to %.10g",
                         product->problem->group_count > 0 ? "group" : "batch", index, row, column,
                         actual, expected.least, expected.most);
        }
    }
    return true;
}

static bool are_sound(const int32_t *offsets, int64_t groups, int64_t m)
{
    for (int64_t group = 0; group < groups; group++) {
        if (offsets[group] > offsets[group + 1]) {
            return false;
        }
    }
    return offsets[0] >= 0 && offsets[groups] <= m;
}

/* Under offsets that are not sound, a row may take any one matrix or none. */
static bool row_takes_one_matrix_or_none(execution *run, const reference_product *product,
                                         int64_t row)
{
    const operand_shape d = trial_operand(run->trial, ROLE_D);
    const operand_image *image = &run->images[ROLE_D];
    const uint64_t at = row_start(run, &d, row);
    run->is_written[row] =
        memcmp(image->fetched + at, image->sent + at, (size_t)(d.length * d.element_bytes)) != 0;
    bool passed = !run->is_written[row];
    for (int64_t group = 0; !passed && group < product->problem->group_count; group++) {
        passed = row_matches(run, product, row, group);
    }
    return passed || found(run, "row %" PRId64 " of D was written, but is no group's product", row);
}

static bool groups_match(execution *run, const reference_product *product)
{
    const int32_t *offsets = sent_operand(run, ROLE_GROUP_OFFSETS);
    const int64_t groups = product->problem->group_count;
    bool passed = true;
    if (!are_sound(offsets, groups, run->dispatch.m)) {
        for (int64_t row = 0; passed && row < run->dispatch.m; row++) {
            passed = row_takes_one_matrix_or_none(run, product, row);
        }
        return passed;
    }
    for (int64_t group = 0; group < groups; group++) {
        for (int64_t row = offsets[group]; passed && row < offsets[group + 1]; row++) {
            run->is_written[row] = true;
            passed = row_matches(run, product, row, group);
        }
    }
    return passed;
}

static bool matches_reference(execution *run)
{
    const operand_shape d = trial_operand(run->trial, ROLE_D);
    const reference_product product = {&run->trial->problem,
                                       &run->dispatch,
                                       sent_operand(run, ROLE_A),
                                       sent_operand(run, ROLE_B),
                                       sent_operand(run, run->trial->in_place ? ROLE_D : ROLE_C),
                                       sent_operand(run, ROLE_BIAS),
                                       sent_operand(run, ROLE_A_SCALES),
                                       sent_operand(run, ROLE_B_SCALES),
                                       sent_operand(run, ROLE_B_ZEROS),
                                       run->kernel};
    if (run->trial->problem.group_count > 0 && d.bytes > 0) {
        return groups_match(run, &product);
    }
    bool passed = true;
    for (int64_t line = 0; passed && line < d.batches * d.lines; line++) {
        run->is_written[line] = true;
        passed = row_matches(run, &product, line, line / d.lines);
    }
    return passed;
}

/* Copies D's written rows, and not its padding, from one copy of its image to another. */
static void copy_result(const execution *run, const unsigned char *from, unsigned char *to)
{
    const operand_shape d = trial_operand(run->trial, ROLE_D);
    for (int64_t line = 0; line < d.batches * d.lines; line++) {
        if (run->is_written[line]) {
            const uint64_t at = row_start(run, &d, line);
            memcpy(to + at, from + at, (size_t)(d.length * d.element_bytes));
        }
    }
}

/* Whether the fetched image is the sent one. */
static bool is_unchanged(execution *run, operand_role role, const char *complaint)
{
    const operand_image *image = &run->images[role];
    if (image->size == 0 || memcmp(image->sent, image->fetched, image->size) == 0) {
        return true;
    }
    uint64_t at = 0;
    while (image->sent[at] == image->fetched[at]) {
        at++;
    }
    return found(run, "%s, at byte %" PRId64 " from the start of %s", complaint,
                 (int64_t)(at - image->offset), role_name(role));
}

static bool wrote_only_its_outputs(execution *run)
{
    const operand_image *workspace = &run->images[ROLE_WORKSPACE];
    if (workspace->size > 0) {
        memcpy(workspace->sent + workspace->offset, workspace->fetched + workspace->offset,
               workspace->extent);
    }
    copy_result(run, run->images[ROLE_D].fetched, run->images[ROLE_D].sent);
    bool passed = true;
    for (operand_role role = 0; passed && role < ROLE_COUNT; role++) {
        passed = is_unchanged(run, role, "a stray write");
    }
    return passed;
}

/* ---- Running ------------------------------------------------------------------------------- */

static bool run_and_fetch(execution *run)
{
    device_harness *harness = run->harness;
    tg_status status = harness->run(harness, run->plan, &run->dispatch, &run->error);
    for (operand_role role = 0; status == TG_OK && role < ROLE_COUNT; role++) {
        const operand_image *image = &run->images[role];
        if (image->size > 0) {
            status = harness->fetch(harness, role, image->fetched, image->size, &run->error);
        }
    }
    return succeeded(run, status);
}

/* A case says nothing about its kernel if another ran. Only a whole name can be compared. */
static bool runs_its_kernel(execution *run)
{
    return succeeded(run, tg_plan_check(run->plan, &run->dispatch, &run->kernel, &run->error)) &&
           (!run->trial->whole_name || strcmp(run->kernel, run->trial->kernel) == 0 ||
            found(run, "the plan would run %s instead", run->kernel));
}

static bool first_run(execution *run)
{
    for (operand_role role = 0; role < ROLE_COUNT; role++) {
        if (!send(run, role, role == ROLE_D ? OUTPUT_POISON : INPUT_POISON)) {
            return false;
        }
    }
    return runs_its_kernel(run) && run_and_fetch(run) && matches_reference(run) &&
           wrote_only_its_outputs(run);
}

static bool second_run(execution *run)
{
    const operand_image *d = &run->images[ROLE_D];
    if (d->size == 0) {
        return true;
    }
    memcpy(run->first_result, d->fetched, d->size);
    run->images[ROLE_WORKSPACE].offset = 0; /* It ended its image, and now starts it. */
    if (!send(run, ROLE_D, RERUN_POISON) || !send(run, ROLE_WORKSPACE, RERUN_POISON) ||
        !run_and_fetch(run) || !wrote_only_its_outputs(run)) {
        return false;
    }
    copy_result(run, run->first_result, d->sent);
    return is_unchanged(run, ROLE_D, "a second run gave other bits");
}

bool trial_run(device_harness *harness, const product_trial *trial, trial_finding *finding)
{
    execution run = {harness, trial, finding, .error = TG_ERROR_INIT, .dispatch = trial->dispatch};
    tg_problem problem = trial->problem;
    problem.kernel = trial->kernel[0] ? trial->kernel : NULL;
    const bool passed =
        succeeded(&run, tg_plan_create(harness->device, &problem, &run.plan, &run.error)) &&
        allocate_images(&run) && first_run(&run) && second_run(&run);
    tg_plan_destroy(run.plan);
    for (operand_role role = 0; role < ROLE_COUNT; role++) {
        free(run.images[role].sent);
        free(run.images[role].fetched);
    }
    free(run.first_result);
    free(run.is_written);
    return passed;
}
