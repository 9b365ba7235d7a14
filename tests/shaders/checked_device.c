/* The linker sends the library here to specialise a module, and it gets the checked one. */
#include "shaders/checked_device.h"

#include "backends/vulkan/product.h"
#include "base/text.h"
#include "support/wrapped.h"
#include "vulkan/device.h"

#include <assert.h>
#include <string.h>

static_assert(CHECKED_SPANS == TG_OPERAND_COUNT, "the shaders know every operand");

extern const tg_embedded_file tg_checked_modules[];

static bool is_open;
static const int32_t *changes;

WRAPPED(tg_status, tg_spirv_specialise,
        (const tg_embedded_file *shipped, const uint32_t *constants, uint32_t **words,
         size_t *word_count, tg_error *error))
{
    if (!is_open) {
        return __real_tg_spirv_specialise(shipped, constants, words, word_count, error);
    }
    const tg_embedded_file *checked = tg_embedded_find(tg_checked_modules, shipped->name);
    app_require(checked != NULL, shipped->name);
    uint32_t values[TG_ID_COUNT];
    for (int id = 0; id < TG_ID_COUNT; id++) {
        values[id] = constants[id] + (changes != NULL ? (uint32_t)changes[id] : 0);
    }
    return __real_tg_spirv_specialise(checked, values, words, word_count, error);
}

static tg_status check_report(const checked_report *report, tg_error *error)
{
    static const char *const names[FAULT_COUNT] = {
        "a misaligned matrix",
        "an access out of range",
        "a read with no barrier since another thread's write",
        "a write with no barrier since another thread's read",
        "two threads' writes with no barrier between them",
        "a read of shared memory that nothing wrote",
        "a tensor whose stride or offsets are not allowed",
        "more workgroups than the checks have room for"};
    char found[sizeof error->message] = "";
    for (int i = 0; i < FAULT_COUNT; i++) {
        if (report->faults >> i & 1) {
            tg_append(found, sizeof found, "%s%s", found[0] ? "; " : "", names[i]);
        }
    }
    return report->faults ? TG_FAIL(error, TG_DRIVER_ERROR, "the shader reports %s", found) : TG_OK;
}

static tg_status run(device_harness *base, const tg_plan *plan, const tg_dispatch *dispatch,
                     tg_error *error)
{
    const checked_harness *harness = (checked_harness *)base;
    tg_launch launch;
    TG_TRY(tg_plan_prepare(plan, &tg_vulkan_backend, dispatch, &launch, error));
    if (harness->spoil_launch != NULL) {
        harness->spoil_launch(&launch);
    }
    checked_report *report = harness->report;
    memset(report->history, 0, report->history_words * sizeof *report->history);
    report->faults = report->barriers = report->history_words = 0;
    tg_dispatch spans = *dispatch;
    for (tg_operand role = 0; role < TG_OPERAND_COUNT; role++) {
        report->spans[role] = *dispatch_span(&spans, role);
    }

    const app_commands commands = app_begin(harness->guarded.app);
    const tg_vulkan_device *device = (tg_vulkan_device *)base->device;
    device->vk.CmdPushConstants(commands.buffer, device->layout, VK_SHADER_STAGE_COMPUTE_BIT,
                                TG_CHECKS_OFFSET, sizeof(uint64_t), &harness->memory.span.address);
    tg_vulkan_record_launch(commands.buffer, &launch);
    app_finish(harness->guarded.app, commands);
    return check_report(report, error);
}

checked_harness checked_open(vulkan_app *app, const int32_t *constant_changes)
{
    app_open_extended(app);
    is_open = true;
    changes = constant_changes;

    checked_harness harness = {
        .guarded = guarded_harness_create(app),
        .memory = guarded_create(app, sizeof(checked_report) +
                                          (CHECKED_HISTORY_WORDS * sizeof(uint32_t))),
    };
    harness.guarded.base.run = run;
    harness.report = (void *)harness.memory.bytes;
    return harness;
}

void checked_close(vulkan_app *app, checked_harness *harness)
{
    guarded_harness_destroy(&harness->guarded);
    guarded_destroy(app, &harness->memory);
    app_close(app);
    is_open = false;
}

uint32_t faults_of_problem(checked_harness *harness, const tg_problem *problem)
{
    product_subcase subcase = {.problem = *problem, .dispatch = TG_DISPATCH_INIT};
    kernel_name_with_split(problem->kernel, 1, subcase.kernel);
    subcase.dispatch.m = problem->max_m;
    if (problem->b_layout == TG_ROW_MAJOR) {
        subcase.dispatch.b.leading_dimension = round_up(problem->n, 8);
    } else {
        subcase.dispatch.a.leading_dimension = round_up(problem->k, 8);
    }
    blame_faults_on(&subcase);
    subcase_finding finding;
    if (!subcase_run(&harness->guarded.base, &subcase, &finding) && harness->report->faults == 0) {
        fail_msg("%s fails, but reports nothing: %s", problem->kernel, finding.text);
    }
    return harness->report->faults;
}

uint32_t faults_of(checked_harness *harness, const char *kernel, int64_t m, int64_t n, int64_t k)
{
    const tg_problem problem = plain_problem(kernel, TG_TYPE_F16, m, n, k);
    return faults_of_problem(harness, &problem);
}
