/* The optional members of tg_vulkan_context: debug labels, and the application's allocator. */
#include "backends/vulkan/product.h"
#include "backends/vulkan/spy.h"

#include <stdlib.h>

static vulkan_app app;

#define REAL(name) ((PFN_##name)loader_entry_point()(app.context.instance, #name))
#define APPEND(array, ...)                                                                         \
    snprintf((array) + strlen(array), sizeof(array) - strlen(array), __VA_ARGS__)

/* In a function that finds the one called `name`: answers with a stand-in for `function`. */
#define STAND_IN(function, ours)                                                                   \
    if (strcmp(name, #function) == 0) {                                                            \
        return (PFN_vkVoidFunction)(ours);                                                         \
    }

/* ---- Labels -------------------------------------------------------------------------------- */

static struct {
    char commands[16]; /* "(" and ")" for a label's two ends, and "d" for a dispatch. */
    char label[256];
    char names[256]; /* Of pipelines, each followed by a semicolon. */
    VkResult naming_result;
    bool is_missing;
} seen;

static void note_dispatch(void)
{
    APPEND(seen.commands, "d");
}

static VKAPI_ATTR void VKAPI_CALL note_begin(VkCommandBuffer commands,
                                             const VkDebugUtilsLabelEXT *label)
{
    APPEND(seen.commands, "(");
    APPEND(seen.label, "%s", label->pLabelName);
    REAL(vkCmdBeginDebugUtilsLabelEXT)(commands, label);
}

static VKAPI_ATTR void VKAPI_CALL note_end(VkCommandBuffer commands)
{
    APPEND(seen.commands, ")");
    REAL(vkCmdEndDebugUtilsLabelEXT)(commands);
}

static VKAPI_ATTR VkResult VKAPI_CALL note_name(VkDevice device,
                                                const VkDebugUtilsObjectNameInfoEXT *info)
{
    APPEND(seen.names, "%s;", info->pObjectName);
    APP_CHECK(REAL(vkSetDebugUtilsObjectNameEXT)(device, info));
    return seen.naming_result;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL find_function(VkInstance instance, const char *name)
{
    if (seen.is_missing && strstr(name, "DebugUtils") != NULL) {
        return NULL;
    }
    STAND_IN(vkCmdBeginDebugUtilsLabelEXT, note_begin)
    STAND_IN(vkCmdEndDebugUtilsLabelEXT, note_end)
    STAND_IN(vkSetDebugUtilsObjectNameEXT, note_name)
    return spy_get_instance_proc_addr(instance, name);
}

static tg_problem split_problem(void)
{
    return plain_problem("portable:tile=32x64x16,split-k=2", TG_TYPE_F32, 16, 24, 32);
}

static void a_label_encloses_each_product_and_costs_no_allocation(void **state)
{
    (void)state;
    app.context.flags = TG_VULKAN_DEBUG_UTILS;
    app_open_extended(&app);
    const tg_problem problem = split_problem();
    tg_plan *plan = plan_of(&app, &problem);
    assert_string_equal(seen.names, "tilegemm portable_f32 32x64;tilegemm reduce_f32 4x64;");

    host_product product = product_create(&app, &problem, plan, 0);
    const long costs = spy.allocations + spy.locks;
    product_run(&product, plan);
    assert_int_equal(spy.allocations + spy.locks, costs);
    product_verify(&product);
    assert_string_equal(seen.commands, "(dd)");
    const char *kernel = NULL;
    assert_int_equal(tg_plan_check(plan, &product.dispatch, &kernel, NULL), TG_OK);
    char expected[sizeof seen.label] = "";
    APPEND(expected, "tilegemm 16x24x32 %s", kernel);
    assert_string_equal(seen.label, expected);

    /* A product that is refused leaves no label open. */
    product.dispatch.a.memory.size = 1;
    assert_int_equal(app_run(&app, plan, &product.dispatch, NULL), TG_INVALID_ARGUMENT);
    assert_string_equal(seen.commands, "(dd)");
    product_destroy(&product);
    tg_plan_destroy(plan);
}

static void nothing_is_labelled_unless_the_application_asks(void **state)
{
    (void)state;
    app_open_extended(&app);
    const tg_problem problem = split_problem();
    assert_computes(&app, &problem);
    assert_string_equal(seen.commands, "dd");
    assert_string_equal(seen.names, "");
}

static void a_name_that_cannot_be_set_fails_nothing(void **state)
{
    (void)state;
    app.context.flags = TG_VULKAN_DEBUG_UTILS;
    seen.naming_result = VK_ERROR_OUT_OF_HOST_MEMORY;
    app_open_extended(&app);
    const tg_problem problem = split_problem();
    assert_computes(&app, &problem);
}

static void assert_flags_refused(tg_vulkan_flags flags, tg_status status, const char *cause)
{
    VkDeviceCreateInfo info = app_create_info(&app);
    tg_vulkan_additions *additions = NULL;
    tg_error error = TG_ERROR_INIT;
    assert_tg_ok(tg_vulkan_extend_create_info(&app.context, &info, &additions, &error), error);
    app.context.flags = flags;
    assert_int_equal(app_open(&app, &info, &error), status);
    assert_string_equal(error.field, "flags");
    assert_contains(error.message, cause);
    tg_vulkan_additions_destroy(additions);
    app_close(&app);
}

static void flags_that_cannot_be_honoured_are_refused(void **state)
{
    (void)state;
    seen.is_missing = true;
    assert_flags_refused(TG_VULKAN_DEBUG_UTILS, TG_INVALID_ARGUMENT, "VK_EXT_debug_utils");
    assert_flags_refused(UINT64_C(1) << 40, TG_UNSUPPORTED, "0x10000000000");
}

/* ---- The allocator ------------------------------------------------------------------------- */

typedef struct heap {
    atomic_long live;
} heap;

/* What lies just before each block. */
typedef struct block_header {
    void *start;
    size_t size;
} block_header;

static VKAPI_ATTR void *VKAPI_CALL allocate(void *user, size_t size, size_t alignment,
                                            VkSystemAllocationScope scope)
{
    (void)scope;
    ((heap *)user)->live++;
    const size_t room = alignment > sizeof(block_header) ? alignment : sizeof(block_header);
    void *start = NULL;
    app_require(posix_memalign(&start, room, room + size) == 0, "allocating for the driver");
    block_header *block = (void *)((char *)start + room);
    block[-1] = (block_header){start, size};
    return block;
}

static VKAPI_ATTR void VKAPI_CALL release(void *user, void *memory)
{
    if (memory != NULL) {
        ((heap *)user)->live--;
        free(((block_header *)memory)[-1].start);
    }
}

static VKAPI_ATTR void *VKAPI_CALL reallocate(void *user, void *old, size_t size, size_t alignment,
                                              VkSystemAllocationScope scope)
{
    void *moved = size > 0 ? allocate(user, size, alignment, scope) : NULL;
    if (moved != NULL && old != NULL) {
        const size_t old_size = ((block_header *)old)[-1].size;
        memcpy(moved, old, old_size < size ? old_size : size);
    }
    release(user, old);
    return moved;
}

static heap counts;

/* A driver need not use the callbacks that it is given, so the calls themselves are watched. A
 * letter is noted for each object that is created with ours. */
static char created[8];

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter lists. */
#define CREATE(name, letter, parameters, arguments)                                                \
    static VKAPI_ATTR VkResult VKAPI_CALL note_##name parameters                                   \
    {                                                                                              \
        APPEND(created, "%c", ours != NULL && ours->pUserData == &counts ? (letter) : '?');        \
        return REAL(name) arguments;                                                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

CREATE(vkCreatePipelineLayout, 'l',
       (VkDevice device, const VkPipelineLayoutCreateInfo *info, const VkAllocationCallbacks *ours,
        VkPipelineLayout *layout),
       (device, info, ours, layout))
CREATE(vkCreateShaderModule, 'm',
       (VkDevice device, const VkShaderModuleCreateInfo *info, const VkAllocationCallbacks *ours,
        VkShaderModule *module),
       (device, info, ours, module))
CREATE(vkCreateComputePipelines, 'p',
       (VkDevice device, VkPipelineCache cache, uint32_t count,
        const VkComputePipelineCreateInfo *info, const VkAllocationCallbacks *ours,
        VkPipeline *pipeline),
       (device, cache, count, info, ours, pipeline))

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL watch_device(VkDevice device, const char *name)
{
    STAND_IN(vkCreatePipelineLayout, note_vkCreatePipelineLayout)
    STAND_IN(vkCreateShaderModule, note_vkCreateShaderModule)
    STAND_IN(vkCreateComputePipelines, note_vkCreateComputePipelines)
    return REAL(vkGetDeviceProcAddr)(device, name);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL watch_instance(VkInstance instance,
                                                               const char *name)
{
    STAND_IN(vkGetDeviceProcAddr, watch_device)
    return loader_entry_point()(instance, name);
}

/* Validation objects if one that was created with callbacks is destroyed without. */
static void every_object_is_made_with_the_applications_allocator(void **state)
{
    (void)state;
    VkAllocationCallbacks callbacks = {&counts, allocate, reallocate, release, NULL, NULL};
    app.context.get_instance_proc_addr = watch_instance;
    app.context.allocator = &callbacks;
    app_open_extended(&app);
    callbacks = (VkAllocationCallbacks){0}; /* The library keeps a copy. */

    const tg_problem problem = split_problem();
    assert_computes(&app, &problem);
    assert_string_equal(created, "lmpmp");
    tg_device_destroy(app.device);
    app.device = NULL;
    assert_int_equal(counts.live, 0);
}

static int start_afresh(void **state)
{
    memset(&seen, 0, sizeof seen);
    app.context.flags = 0;
    app.context.allocator = NULL;
    app.context.get_instance_proc_addr = find_function;
    app_close(&app);
    return expect_no_messages(state);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, start_afresh)
    const struct CMUnitTest tests[] = {
        TEST(a_label_encloses_each_product_and_costs_no_allocation),
        TEST(nothing_is_labelled_unless_the_application_asks),
        TEST(a_name_that_cannot_be_set_fails_nothing),
        TEST(flags_that_cannot_be_honoured_are_refused),
        TEST(every_object_is_made_with_the_applications_allocator),
    };
    spy_start(&app);
    app.context.get_instance_proc_addr = find_function;
    spy.on_dispatch = note_dispatch;
    return app_stop(&app, cmocka_run_group_tests(tests, NULL, NULL));
}
