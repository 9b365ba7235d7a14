/* Sends a subcase's operands to the device, runs it, and fetches them for subcase_judge.c. */
#include "conformance/execution.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Repeated 16-bit patterns. The first two are NaN in f16, bf16 and f32, the first in fp8 too, and
 * they are not zero in any integer type. The rerun's is finite, so that what survives from it
 * changes the result. */
enum { INPUT_POISON = 0x7FFF, OUTPUT_POISON = 0x7FD5, RERUN_POISON = 0x5A3C };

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

static bool is_used(const product_subcase *subcase, operand_role role)
{
    return subcase_operand(subcase, ROLE_D).bytes > 0 && subcase_operand(subcase, role).bytes > 0 &&
           (role != ROLE_C || subcase->dispatch.beta != 0);
}

static bool allocate_images(execution *run)
{
    const product_subcase *subcase = run->subcase;
    for (operand_role role = 0; role < ROLE_COUNT; role++) {
        operand_image *image = &run->images[role];
        if (role == ROLE_WORKSPACE) {
            image->extent =
                tg_plan_workspace_size(run->plan, run->dispatch.m, run->dispatch.batch_count);
            image->offset = -image->extent % IMAGE_GRANULE & -(uint64_t)TG_WORKSPACE_ALIGNMENT;
        } else {
            image->extent = subcase_operand(subcase, role).bytes;
            image->offset = subcase->offsets[role];
        }
        const bool needed = role == ROLE_WORKSPACE ? image->extent > 0 : is_used(subcase, role);
        if ((role == ROLE_C && subcase->in_place) || (subcase->omit_unused && !needed)) {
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
    const operand_shape d = subcase_operand(subcase, ROLE_D);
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
    const operand_role contents = role == ROLE_D && run->subcase->in_place ? ROLE_C : role;
    if (contents < ROLE_D && is_used(run->subcase, contents)) {
        subcase_fill(run->subcase, contents, image->sent + image->offset);
    }
    uint64_t address = 0;
    const tg_status status =
        run->harness->place(run->harness, role, image->sent, image->size, &address, &run->error);
    const tg_span span = {address + image->offset, image->extent};
    *dispatch_span(&run->dispatch, role) = *dispatch_span(&run->dispatch, contents) = span;
    return succeeded(run, status);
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
           (!run->subcase->whole_name || strcmp(run->kernel, run->subcase->kernel) == 0 ||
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
    return send(run, ROLE_D, RERUN_POISON) && send(run, ROLE_WORKSPACE, RERUN_POISON) &&
           run_and_fetch(run) && wrote_only_its_outputs(run) && repeats_first_result(run);
}

static bool start(execution *run)
{
    const product_subcase *subcase = run->subcase;
    tg_problem problem = subcase->problem;
    problem.kernel = subcase->kernel[0] ? subcase->kernel : NULL;
    run->error = (tg_error)TG_ERROR_INIT;
    run->dispatch = subcase->dispatch;
    return succeeded(run,
                     tg_plan_create(run->harness->device, &problem, &run->plan, &run->error)) &&
           allocate_images(run) && first_run(run);
}

static void finish(execution *run)
{
    tg_plan_destroy(run->plan);
    for (operand_role role = 0; role < ROLE_COUNT; role++) {
        free(run->images[role].sent);
        free(run->images[role].fetched);
    }
    free(run->first_result);
    free(run->is_written);
}

static product_subcase baseline_of(const product_subcase *subcase)
{
    product_subcase baseline = {.problem = subcase->problem,
                                .dispatch = TG_DISPATCH_INIT,
                                .data = subcase->data,
                                .data_seed = subcase->data_seed};
    memcpy(baseline.kernel, subcase->baseline_kernel, sizeof baseline.kernel);
    tg_problem *problem = &baseline.problem;
    problem->min_m = problem->max_m = baseline.dispatch.m = ROW_KINDS;
    problem->max_batch_count = 1;
    problem->group_count = 0;
    problem->input_alignment = 0;
    problem->workspace_limit = 0;
    problem->tuning = NULL;
    baseline.dispatch.alpha = subcase->dispatch.alpha;
    baseline.dispatch.beta = subcase->dispatch.beta;
    return baseline;
}

static bool repeats_baseline(execution *run)
{
    const product_subcase subcase = baseline_of(run->subcase);
    execution baseline = {run->harness, &subcase, .finding = run->finding};
    bool passed = start(&baseline);
    if (passed) {
        const operand_image *d = &baseline.images[ROLE_D];
        for (uint64_t at = 0; at < d->extent; at++) {
            run->finding->digest = digest_more(run->finding->digest, d->fetched[at] + 1U);
        }
        passed = repeats_rows(run, d->fetched);
    } else {
        describe_more(run->finding->text, " (in the baseline)");
    }
    finish(&baseline);
    return passed;
}

bool subcase_run(device_harness *harness, const product_subcase *subcase, subcase_finding *finding)
{
    execution run = {harness, subcase, .finding = finding};
    finding->digest = 0;
    const bool passed = start(&run) && second_run(&run) &&
                        (subcase->data != DATA_REPEATING_ROWS || repeats_baseline(&run));
    finish(&run);
    return passed;
}
