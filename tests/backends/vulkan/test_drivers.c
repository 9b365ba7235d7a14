/* What real drivers report and lavapipe does not. The spy reports it in their place. */
#include "backends/vulkan/product.h"
#include "backends/vulkan/spy.h"

static vulkan_app app;

static int stop_pretending(void **state)
{
    spy.overrides = NULL;
    spy.edit_properties = NULL;
    return expect_no_messages(state);
}

static tg_device *opened(const char *selector)
{
    tg_error error = TG_ERROR_INIT;
    tg_device *device = NULL;
    assert_tg_ok(tg_device_open(selector, &device, &error), error);
    return device;
}

/* ---- VK_NV_cooperative_matrix2, as ANV has it ---------------------------------------------- */

static uint32_t largest_side;
static bool has_enabled_matrices2;

static void limit_sides(VkPhysicalDeviceProperties2 *properties)
{
    VkPhysicalDeviceCooperativeMatrix2PropertiesNV *limits = properties->pNext;
    if (limits->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_PROPERTIES_NV) {
        limits->cooperativeMatrixFlexibleDimensionsMaxDimension = largest_side;
    }
}

static bool enables_matrices2(const VkDeviceCreateInfo *info)
{
    bool is_named = false;
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        is_named |= strcmp(info->ppEnabledExtensionNames[i],
                           VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME) == 0;
    }
    return is_named;
}

static VKAPI_ATTR VkResult VKAPI_CALL note_extensions(VkPhysicalDevice physical,
                                                      const VkDeviceCreateInfo *info,
                                                      const VkAllocationCallbacks *allocator,
                                                      VkDevice *device)
{
    has_enabled_matrices2 = enables_matrices2(info);
    return SPY_CALL(CreateDevice, physical, info, allocator, device);
}

static void an_extension_that_would_outlaw_matrices_is_left_off(void **state)
{
    (void)state;
    spy.overrides = (const struct spy_override[]){SPY_OVERRIDE(CreateDevice, note_extensions), {0}};
    tg_device_destroy(opened("vulkan"));
    if (!has_enabled_matrices2) {
        print_message("the device has no VK_NV_cooperative_matrix2 to spoil\n");
        skip();
    }
    spy.edit_properties = limit_sides;
    for (largest_side = 0; largest_side <= 4; largest_side += 4) {
        tg_device_destroy(opened("vulkan"));
        assert_false(has_enabled_matrices2);

        VkDeviceCreateInfo info = app_create_info(&app);
        tg_vulkan_additions *additions = NULL;
        assert_int_equal(tg_vulkan_extend_create_info(&app.context, &info, &additions, NULL), 0);
        assert_false(enables_matrices2(&info));
        tg_vulkan_additions_destroy(additions);
    }
}

/* ---- One device of two fails --------------------------------------------------------------- */

static int devices_read, failing_read;

static VKAPI_ATTR VkResult VKAPI_CALL list_twice(VkInstance instance, uint32_t *count,
                                                 VkPhysicalDevice *devices)
{
    *count = 1;
    SPY_CALL(EnumeratePhysicalDevices, instance, count, devices);
    devices[(*count)++] = devices[0];
    devices_read = 0;
    return VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL fail_one_read(VkPhysicalDevice device, const char *layer,
                                                    uint32_t *count, VkExtensionProperties *list)
{
    if (list == NULL && ++devices_read == failing_read) {
        return VK_ERROR_INITIALIZATION_FAILED;
    }
    return SPY_CALL(EnumerateDeviceExtensionProperties, device, layer, count, list);
}

static void a_device_that_fails_takes_no_other_with_it(void **state)
{
    (void)state;
    spy.overrides = (const struct spy_override[]){
        SPY_OVERRIDE(EnumeratePhysicalDevices, list_twice),
        SPY_OVERRIDE(EnumerateDeviceExtensionProperties, fail_one_read),
        {0}};
    failing_read = 2;
    tg_device_destroy(opened("vulkan:1"));
    tg_device_destroy(opened("vulkan"));
    assert_int_equal(devices_read, 1);

    failing_read = 1;
    tg_device_destroy(opened("vulkan"));
    assert_int_equal(devices_read, 2);
    tg_error error = TG_ERROR_INIT;
    tg_device *device = NULL;
    assert_int_equal(tg_device_open("vulkan:0", &device, &error), TG_DRIVER_ERROR);
    assert_int_equal(error.driver_code, VK_ERROR_INITIALIZATION_FAILED);

    char *text = NULL;
    assert_int_equal(tg_device_list(&text, NULL), TG_OK);
    char *unusable = strstr(text, "\"unusable\"");
    assert_contains(unusable, "vulkan:0");
    assert_contains(unusable, "vkEnumerateDeviceExtensionProperties");
    *unusable = '\0';
    assert_contains(text, "vulkan:1");
    tg_free(text);
}

/* ---- MoltenVK, and a loader from before it could be hidden --------------------------------- */

static bool loader_is_old, has_asked_for_all, device_is_subset, has_enabled_subset;

static VKAPI_ATTR VkResult VKAPI_CALL note_portability(const VkInstanceCreateInfo *info,
                                                       const VkAllocationCallbacks *allocator,
                                                       VkInstance *instance)
{
    has_asked_for_all = info->flags & VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    assert_int_equal(info->enabledExtensionCount, has_asked_for_all);
    return loader_is_old && has_asked_for_all ? VK_ERROR_EXTENSION_NOT_PRESENT
                                              : SPY_CALL(CreateInstance, info, allocator, instance);
}

static VKAPI_ATTR VkResult VKAPI_CALL list_subset(VkPhysicalDevice device, const char *layer,
                                                  uint32_t *count, VkExtensionProperties *list)
{
    const VkResult result =
        SPY_CALL(EnumerateDeviceExtensionProperties, device, layer, count, list);
    if (list != NULL && device_is_subset) {
        list[0] = (VkExtensionProperties){"VK_KHR_portability_subset", 1};
    }
    return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL note_subset(VkPhysicalDevice physical,
                                                  const VkDeviceCreateInfo *info,
                                                  const VkAllocationCallbacks *allocator,
                                                  VkDevice *device)
{
    VkDeviceCreateInfo without = *info;
    has_enabled_subset = info->enabledExtensionCount > 0 &&
                         strcmp(info->ppEnabledExtensionNames[0], "VK_KHR_portability_subset") == 0;
    without.enabledExtensionCount -= has_enabled_subset;
    without.ppEnabledExtensionNames += has_enabled_subset;
    return SPY_CALL(CreateDevice, physical, &without, allocator, device);
}

static void portability_is_asked_for_just_where_it_is_offered(void **state)
{
    (void)state;
    spy.overrides =
        (const struct spy_override[]){SPY_OVERRIDE(CreateInstance, note_portability),
                                      SPY_OVERRIDE(EnumerateDeviceExtensionProperties, list_subset),
                                      SPY_OVERRIDE(CreateDevice, note_subset),
                                      {0}};
    for (int is_offered = 0; is_offered <= 1; is_offered++) {
        loader_is_old = !is_offered;
        device_is_subset = is_offered;
        tg_device_destroy(opened("vulkan"));
        assert_int_equal(has_asked_for_all, is_offered);
        assert_int_equal(has_enabled_subset, is_offered);
    }
}

/* ---- An APU's memory ----------------------------------------------------------------------- */

enum { CARVE_OUT = 16 << 20, SYSTEM_MEMORY = 256 << 20 };
enum { CARVED, SYSTEM, TYPE_COUNT };
static uint64_t allocated[TYPE_COUNT];
static VkPhysicalDeviceType device_type;

static VKAPI_ATTR void VKAPI_CALL report_type(VkPhysicalDevice device,
                                              VkPhysicalDeviceProperties *properties)
{
    SPY_CALL(GetPhysicalDeviceProperties, device, properties);
    properties->deviceType = device_type;
}

static VKAPI_ATTR void VKAPI_CALL report_heaps(VkPhysicalDevice device,
                                               VkPhysicalDeviceMemoryProperties *memory)
{
    (void)device;
    *memory = (VkPhysicalDeviceMemoryProperties){
        .memoryTypeCount = TYPE_COUNT,
        .memoryTypes = {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, CARVED},
                        {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                         SYSTEM}},
        .memoryHeapCount = TYPE_COUNT,
        .memoryHeaps = {{CARVE_OUT, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {SYSTEM_MEMORY, 0}}};
}

static VKAPI_ATTR void VKAPI_CALL allow_both_types(VkDevice device, VkBuffer buffer,
                                                   VkMemoryRequirements *needs)
{
    SPY_CALL(GetBufferMemoryRequirements, device, buffer, needs);
    needs->memoryTypeBits = (1 << TYPE_COUNT) - 1;
}

static VKAPI_ATTR VkResult VKAPI_CALL allocate_from_heap(VkDevice device,
                                                         const VkMemoryAllocateInfo *info,
                                                         const VkAllocationCallbacks *allocator,
                                                         VkDeviceMemory *memory)
{
    const uint64_t size = info->memoryTypeIndex == CARVED ? CARVE_OUT : SYSTEM_MEMORY;
    assert_true(info->allocationSize <= size); /* VUID-vkAllocateMemory-pAllocateInfo-01713 */
    if (allocated[info->memoryTypeIndex] + info->allocationSize > size) {
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    allocated[info->memoryTypeIndex] += info->allocationSize;
    VkMemoryAllocateInfo real = *info;
    real.memoryTypeIndex = 0;
    return SPY_CALL(AllocateMemory, device, &real, allocator, memory);
}

static tg_status allocate(tg_device *device, uint64_t size)
{
    tg_buffer *buffer = NULL;
    return tg_buffer_create(device, size, NULL, &buffer, NULL);
}

static void only_an_apu_goes_on_into_the_hosts_memory(void **state)
{
    (void)state;
    spy.overrides =
        (const struct spy_override[]){SPY_OVERRIDE(GetPhysicalDeviceProperties, report_type),
                                      SPY_OVERRIDE(GetPhysicalDeviceMemoryProperties, report_heaps),
                                      SPY_OVERRIDE(GetBufferMemoryRequirements, allow_both_types),
                                      SPY_OVERRIDE(AllocateMemory, allocate_from_heap),
                                      {0}};
    for (int is_apu = 0; is_apu <= 1; is_apu++) {
        device_type =
            is_apu ? VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU : VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
        const tg_status beyond = is_apu ? TG_OK : TG_OUT_OF_DEVICE_MEMORY;
        allocated[CARVED] = allocated[SYSTEM] = 0;
        tg_device *device = opened("vulkan");
        assert_int_equal(allocate(device, CARVE_OUT / 2), TG_OK);
        assert_int_equal(allocated[SYSTEM], 0);
        assert_int_equal(allocate(device, CARVE_OUT / 2), beyond);
        assert_int_equal(allocate(device, 4 * (uint64_t)CARVE_OUT), beyond);
        assert_int_equal(allocate(device, SYSTEM_MEMORY), TG_OUT_OF_DEVICE_MEMORY);
        tg_device_destroy(device);
    }
}

/* ---- Queue families ------------------------------------------------------------------------ */

static uint32_t chosen_family, compute_clock_bits;

static VKAPI_ATTR void VKAPI_CALL report_families(VkPhysicalDevice device, uint32_t *count,
                                                  VkQueueFamilyProperties *families)
{
    (void)device;
    families[0] = (VkQueueFamilyProperties){VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT, 1,
                                            .timestampValidBits = 64};
    families[1] = (VkQueueFamilyProperties){VK_QUEUE_TRANSFER_BIT, 1, .timestampValidBits = 64};
    families[2] = (VkQueueFamilyProperties){VK_QUEUE_COMPUTE_BIT, 1,
                                            .timestampValidBits = compute_clock_bits};
    *count = 3;
}

static VKAPI_ATTR VkResult VKAPI_CALL note_family(VkPhysicalDevice physical,
                                                  const VkDeviceCreateInfo *info,
                                                  const VkAllocationCallbacks *allocator,
                                                  VkDevice *device)
{
    (void)physical;
    (void)allocator;
    *device = VK_NULL_HANDLE;
    chosen_family = info->pQueueCreateInfos->queueFamilyIndex;
    return VK_ERROR_INITIALIZATION_FAILED; /* The real device has no such family. */
}

static void a_compute_queue_comes_before_the_graphics_one_if_it_has_a_clock(void **state)
{
    (void)state;
    spy.overrides = (const struct spy_override[]){
        SPY_OVERRIDE(GetPhysicalDeviceQueueFamilyProperties, report_families),
        SPY_OVERRIDE(CreateDevice, note_family),
        {0}};
    for (compute_clock_bits = 0; compute_clock_bits <= 64; compute_clock_bits += 64) {
        tg_device *device = NULL;
        assert_int_equal(tg_device_open("vulkan", &device, NULL), TG_DRIVER_ERROR);
        assert_int_equal(chosen_family, compute_clock_bits ? 2 : 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(an_extension_that_would_outlaw_matrices_is_left_off,
                                  stop_pretending),
        cmocka_unit_test_teardown(a_device_that_fails_takes_no_other_with_it, stop_pretending),
        cmocka_unit_test_teardown(portability_is_asked_for_just_where_it_is_offered,
                                  stop_pretending),
        cmocka_unit_test_teardown(only_an_apu_goes_on_into_the_hosts_memory, stop_pretending),
        cmocka_unit_test_teardown(a_compute_queue_comes_before_the_graphics_one_if_it_has_a_clock,
                                  stop_pretending),
    };
    spy_start(&app);
    return app_stop(&app, cmocka_run_group_tests(tests, NULL, NULL));
}
