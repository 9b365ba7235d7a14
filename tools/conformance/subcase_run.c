/* Sends a subcase's operands to the device, runs it, and fetches them for subcase_judge.c. */
#include "cli/host.h"
#include "conformance/execution.h"

#include <string.h>

/* Repeated 16-bit patterns. The first two are NaN in f16, bf16 and f32, the first in fp8 too, and
 * they are not zero in any integer type. The rerun's is finite, so that what survives from it
 * changes the result. */
enum { INPUT_POISON = 0x7FFF, OUTPUT_POISON = 0x7FD5, RERUN_POISON = 0x5A3C };

static bool succeeded(execution *run, tg_status status)
{
    return call_succeeded(run->finding, status, &run->error);
}

/* ---- Sending ------------------------------------------------------------------------------- */

static bool is_used(const product_subcase *subcase, tg_operand operand)
{
    return (operand == TG_OPERAND_BIAS_GRADIENT ||
            subcase_operand(subcase, TG_OPERAND_D).bytes > 0) &&
           subcase_operand(subcase, operand).bytes > 0 &&
           (operand != TG_OPERAND_C || subcase->dispatch.beta != 0);
}

static void allocate_image(execution *run, tg_operand operand)
{
    const product_subcase *subcase = run->subcase;
    operand_image *image = &run->images[operand];
    image->extent = subcase_operand(subcase, operand).bytes;
    image->offset = subcase->offsets[operand];
    bool is_needed = is_used(subcase, operand);
    if (operand == TG_OPERAND_WORKSPACE) {
        const int64_t batches = run->dispatch.batch_count * or_one(run->dispatch.outer.count);
        image->extent = tg_plan_workspace_size(run->plan, run->dispatch.m, batches);
        image->offset = -image->extent % IMAGE_GRANULE & -(uint64_t)TG_WORKSPACE_ALIGNMENT;
        is_needed = image->extent > 0;
    }
    const bool lies_in_d = operand != TG_OPERAND_D && operand == subcase_in_place_of_d(subcase);
    if ((is_needed || !subcase->omit_unused) && !lies_in_d) {
        image->size = (uint64_t)round_up((int64_t)image->offset + larger((int64_t)image->extent, 1),
                                         IMAGE_GRANULE);
        image->sent = host_resize(NULL, image->size, 1);
        image->fetched = host_resize(NULL, image->size, 1);
    }
}

static bool send(execution *run, tg_operand operand, uint16_t poison)
{
    const operand_image *image = &run->images[operand];
    if (image->size == 0) {
        return true;
    }
    for (uint64_t at = 0; at < image->size; at += sizeof poison) {
        memcpy(image->sent + at, &poison, sizeof poison);
    }
    const tg_operand contents =
        operand == TG_OPERAND_D ? subcase_in_place_of_d(run->subcase) : operand;
    if (!operand_is_result(&run->subcase->problem, contents) && is_used(run->subcase, contents)) {
        subcase_fill(run->subcase, contents, image->sent + image->offset);
    }
    uint64_t address = 0;
    const tg_status status =
        run->harness->place(run->harness, operand, image->sent, image->size, &address, &run->error);
    const tg_span span = {address + image->offset, image->extent};
    *dispatch_span(&run->dispatch, operand) = *dispatch_span(&run->dispatch, contents) = span;
    return succeeded(run, status);
}

/* ---- Running ------------------------------------------------------------------------------- */

static bool run_and_fetch(execution *run)
{
    device_harness *harness = run->harness;
    tg_status status = harness->run(harness, run->plan, &run->dispatch, &run->error);
    for (tg_operand operand = 0; status == TG_OK && operand < TG_OPERAND_COUNT; operand++) {
        const operand_image *image = &run->images[operand];
        if (image->size > 0) {
            status = harness->fetch(harness, operand, image->fetched, image->size, &run->error);
        }
    }
    return succeeded(run, status);
}

/* A case says nothing about its kernel if another ran. Only a whole name can be compared. */
static bool runs_its_kernel(execution *run)
{
    return succeeded(run, tg_plan_check(run->plan, &run->dispatch, &run->kernel, &run->error)) &&
           (!run->subcase->whole_name || strcmp(run->kernel, run->subcase->kernel) == 0 ||
            FOUND(run->finding, "the plan would run %s instead", run->kernel));
}

static bool first_run(execution *run)
{
    const product_subcase *subcase = run->subcase;
    const tg_problem problem = subcase_problem(subcase);
    run->error = (tg_error)TG_ERROR_INIT;
    run->dispatch = subcase->dispatch;
    run->dispatch.n = problem.flags & TG_VARIABLE_N ? subcase->problem.n : 0;
    run->dispatch.k = problem.flags & TG_VARIABLE_K ? subcase->problem.k : 0;
    run->d = rows_of_result(subcase, TG_OPERAND_D);
    run->kept = rows_of_result(subcase, TG_OPERAND_PRE_ACTIVATION);
    run->sums = rows_of_result(subcase, TG_OPERAND_BIAS_GRADIENT);
    if (!succeeded(run, tg_plan_create(run->harness->device, &problem, &run->plan, &run->error))) {
        return false;
    }
    run->is_written = host_allocate((size_t)run->d.count, sizeof(bool));
    run->expected = host_allocate((size_t)run->d.columns, sizeof *run->expected);
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        allocate_image(run, operand);
        if (!send(run, operand,
                  operand_is_result(&problem, operand) ? OUTPUT_POISON : INPUT_POISON)) {
            return false;
        }
    }
    return runs_its_kernel(run) && run_and_fetch(run) && matches_reference(run) &&
           wrote_only_its_outputs(run);
}

static bool second_run(execution *run)
{
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        operand_image *image = &run->images[operand];
        if (image->size > 0 && operand_is_result(&run->subcase->problem, operand)) {
            image->first_result =
                memcpy(host_allocate(image->size, 1), image->fetched, image->size);
            if (!send(run, operand, RERUN_POISON)) {
                return false;
            }
        }
    }
    run->images[TG_OPERAND_WORKSPACE].offset = 0; /* It ended its image, and now starts it. */
    return send(run, TG_OPERAND_WORKSPACE, RERUN_POISON) && run_and_fetch(run) &&
           wrote_only_its_outputs(run) && repeats_first_result(run);
}

static void finish(execution *run)
{
    tg_plan_destroy(run->plan);
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        free(run->images[operand].sent);
        free(run->images[operand].fetched);
        free(run->images[operand].first_result);
    }
    free(run->is_written);
    free(run->expected);
}

static product_subcase baseline_of(const product_subcase *subcase)
{
    product_subcase baseline = {.problem = subcase->problem,
                                .spare_n = subcase->spare_n,
                                .spare_k = subcase->spare_k,
                                .dispatch = TG_DISPATCH_INIT,
                                .data = subcase->data,
                                .data_seed = subcase->data_seed,
                                .dense_layer = subcase->dense_layer};
    memcpy(baseline.kernel, subcase->baseline_kernel, sizeof baseline.kernel);
    tg_problem *problem = &baseline.problem;
    problem->min_m = problem->max_m = baseline.dispatch.m = ROW_KINDS;
    problem->max_batch_count = 1;
    problem->group_count = problem->experts_per_token > 0;
    problem->flags &= ~(tg_flags)TG_BIAS_PER_GROUP;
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
    bool passed = first_run(&baseline);
    if (passed) {
        const operand_image *d = &baseline.images[TG_OPERAND_D];
        for (uint64_t at = 0; at < d->extent; at++) {
            run->finding->digest = digest_more(run->finding->digest, d->fetched[at] + 1U);
        }
        passed = repeats_rows(run, d->fetched);
    } else {
        DESCRIBE_MORE(run->finding->text, " (in the baseline)");
    }
    finish(&baseline);
    return passed;
}

bool subcase_run(device_harness *harness, const product_subcase *subcase, subcase_finding *finding)
{
    execution run = {harness, subcase, .finding = finding};
    finding->digest = 0;
    const bool passed = first_run(&run) && second_run(&run) &&
                        (subcase->data != DATA_REPEATING_ROWS || repeats_baseline(&run));
    finish(&run);
    return passed;
}
