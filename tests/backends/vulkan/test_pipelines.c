/* What the library asks of the driver, where a right result on one device would prove nothing. */
#include "backends/vulkan/product.h"
#include "backends/vulkan/spy.h"
#include "inspect/profile.h"

#include <stdlib.h>

static vulkan_app app;

static int remove_hooks(void **state)
{
    spy.edit_properties = NULL;
    spy.on_pipeline = NULL;
    spy.on_dispatch = NULL;
    spy.on_barrier = NULL;
    app_close(&app);
    return expect_no_messages(state);
}

/* ---- Subgroup sizes ------------------------------------------------------------------------ */

static struct subgroup_sizes {
    uint32_t least, usual, most;
} pretended;

static void pretend_subgroup_sizes(VkPhysicalDeviceProperties2 *properties)
{
    for (VkBaseOutStructure *link = properties->pNext; link != NULL; link = link->pNext) {
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES) {
            ((VkPhysicalDeviceVulkan11Properties *)link)->subgroupSize = pretended.usual;
        } else if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES) {
            ((VkPhysicalDeviceVulkan13Properties *)link)->minSubgroupSize = pretended.least;
            ((VkPhysicalDeviceVulkan13Properties *)link)->maxSubgroupSize = pretended.most;
        }
    }
}

static uint32_t required_size;
static VkPipelineShaderStageCreateFlags stage_flags;

/* The real device may have no such size, so the pipeline goes no further. */
static VkResult note_required_size(VkPipelineCache cache, const VkComputePipelineCreateInfo *info)
{
    (void)cache;
    required_size = 0;
    stage_flags = info->stage.flags;
    for (const VkBaseInStructure *link = info->stage.pNext; link != NULL; link = link->pNext) {
        if (link->sType ==
            VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO) {
            required_size = ((const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo *)link)
                                ->requiredSubgroupSize;
        }
    }
    return VK_ERROR_UNKNOWN;
}

static void assert_requires_its_size(const json_t *candidate, tg_problem problem)
{
    problem.kernel = json_string_value(json_object_get(candidate, "kernel"));
    char *rest = NULL;
    const long down =
        strtol(strstr(problem.kernel, "subgroups=") + strlen("subgroups="), &rest, 10);
    const long across = strtol(rest + 1, NULL, 10);
    const long slices = strtol(strstr(rest, "slices=") + strlen("slices="), NULL, 10);
    tg_plan *plan = NULL;
    assert_int_equal(tg_plan_create(app.device, &problem, &plan, NULL), TG_DRIVER_ERROR);
    assert_true(pretended.least <= required_size && required_size <= pretended.most);
    assert_int_equal(required_size * down * across * slices,
                     json_integer_value(json_object_get(candidate, "threads")));
    assert_true(stage_flags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT);
}

static bool has_f16_matrices(void)
{
    app_open_extended(&app);
    const tg_problem problem = plain_problem("coopmat", TG_TYPE_F16, 64, 64, 64);
    tg_schedule *schedule = NULL;
    const tg_status status =
        tg_schedule_create(tg_device_profile(app.device), &problem, &schedule, NULL);
    tg_schedule_destroy(schedule);
    app_close(&app);
    return status == TG_OK;
}

static void matrix_pipelines_require_the_subgroup_size_they_assume(void **state)
{
    (void)state;
    static const struct subgroup_sizes devices[] = {
        {32, 64, 64}, {8, 32, 32}, {16, 16, 32}, {64, 64, 128}};
    if (!has_f16_matrices()) {
        print_message("This device has no f16 matrices.\n");
        skip();
    }
    spy.edit_properties = pretend_subgroup_sizes;
    spy.on_pipeline = note_required_size;
    size_t checked = 0;
    for (size_t device = 0; device < sizeof devices / sizeof devices[0]; device++) {
        pretended = devices[device];
        app_open_extended(&app);
        const tg_problem problem = plain_problem("coopmat:split-k=1", TG_TYPE_F16, 64, 64, 64);
        char *text = NULL;
        json_t *answer = NULL;
        assert_int_equal(
            tg_profile_list_candidates(tg_device_profile(app.device), &problem, &text, NULL),
            TG_OK);
        answer = library_document(text);
        const json_t *candidates = json_object_get(answer, "candidates");
        for (size_t i = 0; i < json_array_size(candidates); i++, checked++) {
            assert_requires_its_size(json_array_get(candidates, i), problem);
        }
        json_decref(answer);
        app_close(&app);
    }
    assert_true(checked > 0);
}

/* ---- Barriers ------------------------------------------------------------------------------ */

/* A letter for each command: d for a dispatch, b for a barrier that makes one dispatch's writes
 * visible to the next, and ? for any other barrier. */
static char recorded[16];

static void note(char letter)
{
    assert_true(strlen(recorded) + 1 < sizeof recorded);
    recorded[strlen(recorded)] = letter;
}

static void note_dispatch(void)
{
    note('d');
}

static void note_barrier(VkPipelineStageFlags from, VkPipelineStageFlags to,
                         const VkMemoryBarrier *barrier)
{
    const bool orders = (from & to & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) && barrier != NULL &&
                        (barrier->srcAccessMask & VK_ACCESS_SHADER_WRITE_BIT) &&
                        (barrier->dstAccessMask & VK_ACCESS_SHADER_READ_BIT);
    note(orders ? 'b' : '?');
}

static void assert_commands(const char *kernel, const char *expected)
{
    memset(recorded, 0, sizeof recorded);
    const tg_problem problem = plain_problem(kernel, TG_TYPE_F32, 16, 16, 16);
    assert_computes(&app, &problem);
    assert_string_equal(recorded, expected);
}

/* Synchronisation validation cannot see accesses through device addresses. */
static void a_barrier_separates_passes_and_nothing_else(void **state)
{
    (void)state;
    spy.on_dispatch = note_dispatch;
    spy.on_barrier = note_barrier;
    app_open_extended(&app);
    assert_commands("portable:split-k=1", "d");
    assert_commands("portable:split-k=2", "dbd");
}

/* ---- The application's cache --------------------------------------------------------------- */

static int pipelines_built;

static VkResult count_pipeline(VkPipelineCache cache, const VkComputePipelineCreateInfo *info)
{
    (void)info;
    assert_true(cache == app.context.pipeline_cache);
    pipelines_built++;
    return VK_SUCCESS;
}

static void plans_share_pipelines_built_with_the_applications_cache(void **state)
{
    (void)state;
    spy.on_pipeline = count_pipeline;
    VkDeviceCreateInfo info = app_create_info(&app);
    tg_vulkan_additions *additions = NULL;
    tg_error error = TG_ERROR_INIT;
    assert_tg_ok(tg_vulkan_extend_create_info(&app.context, &info, &additions, &error), error);
    APP_CHECK(app.CreateDevice(app.context.physical_device, &info, NULL, &app.context.device));
    const VkPipelineCacheCreateInfo cache = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
    APP_CHECK(
        app.CreatePipelineCache(app.context.device, &cache, NULL, &app.context.pipeline_cache));
    app.context.create_info = &info;
    assert_tg_ok(tg_vulkan_import(&app.context, &app.device, &error), error);
    tg_vulkan_additions_destroy(additions);
    app.GetDeviceQueue(app.context.device, app.queue_info.queueFamilyIndex, 0, &app.queue);

    const tg_problem problem = plain_problem("portable:split-k=1", TG_TYPE_F32, 16, 16, 16);
    tg_plan *first = NULL;
    assert_tg_ok(tg_plan_create(app.device, &problem, &first, &error), error);
    /* The second time, the first plan's pipeline has outlived another plan that used it. */
    assert_computes(&app, &problem);
    assert_computes(&app, &problem);
    assert_int_equal(pipelines_built, 1);
    tg_plan_destroy(first);
    app.DestroyPipelineCache(app.context.device, app.context.pipeline_cache, NULL);
    app.context.pipeline_cache = VK_NULL_HANDLE;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(matrix_pipelines_require_the_subgroup_size_they_assume,
                                  remove_hooks),
        cmocka_unit_test_teardown(a_barrier_separates_passes_and_nothing_else, remove_hooks),
        cmocka_unit_test_teardown(plans_share_pipelines_built_with_the_applications_cache,
                                  remove_hooks),
    };
    spy_start(&app);
    return app_stop(&app, cmocka_run_group_tests(tests, NULL, NULL));
}
