#include "planner/kernel_name.h"
#include "support/invented.h"
#include "support/testing.h"
#include "vulkan/physical_device.h"
#include "vulkan/quirks.h"
#include "vulkan/solvers/program.h"

enum { AMD = 0x1002, INTEL = 0x8086, NVIDIA = 0x10DE, QUALCOMM = 0x5143 };

/* ---- A driver that says who it is, and has every feature that it is asked about ------------ */

static struct identity {
    VkDriverId driver;
    uint32_t vendor_id, device_id, api_version;
} pretended;

static VKAPI_ATTR void VKAPI_CALL get_properties(VkPhysicalDevice device,
                                                 VkPhysicalDeviceProperties *properties)
{
    (void)device;
    *properties = (VkPhysicalDeviceProperties){.apiVersion = pretended.api_version,
                                               .vendorID = pretended.vendor_id,
                                               .deviceID = pretended.device_id,
                                               .deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU};
}

static VKAPI_ATTR void VKAPI_CALL get_properties_2(VkPhysicalDevice device,
                                                   VkPhysicalDeviceProperties2 *properties)
{
    (void)device;
    VkBaseOutStructure link;
    for (void *at = properties->pNext; at != NULL; at = link.pNext) {
        memcpy(&link, at, sizeof link);
        if (link.sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES) {
            ((VkPhysicalDeviceVulkan12Properties *)at)->driverID = pretended.driver;
        }
    }
}

static VKAPI_ATTR void VKAPI_CALL get_features(VkPhysicalDevice device,
                                               VkPhysicalDeviceFeatures2 *features)
{
    (void)device;
    (void)features; /* The library sets each flag that it asks about. */
}

static VKAPI_ATTR void VKAPI_CALL get_memory(VkPhysicalDevice device,
                                             VkPhysicalDeviceMemoryProperties *memory)
{
    (void)device;
    memory->memoryHeapCount = 0;
}

static VKAPI_ATTR VkResult VKAPI_CALL list_extensions(VkPhysicalDevice device, const char *layer,
                                                      uint32_t *count, VkExtensionProperties *list)
{
    (void)device;
    (void)layer;
    (void)list;
    *count = 0;
    return VK_SUCCESS;
}

static tg_status read_profile(struct identity identity, tg_profile *profile)
{
    pretended = identity;
    const tg_vulkan_functions vk = {.GetPhysicalDeviceProperties = get_properties,
                                    .GetPhysicalDeviceProperties2 = get_properties_2,
                                    .GetPhysicalDeviceFeatures2 = get_features,
                                    .GetPhysicalDeviceMemoryProperties = get_memory,
                                    .EnumerateDeviceExtensionProperties = list_extensions};
    return tg_vulkan_read_profile(&vk, VK_NULL_HANDLE, profile, NULL);
}

static tg_profile profile_of(VkDriverId driver, uint32_t vendor_id, uint32_t device_id)
{
    tg_profile profile;
    assert_int_equal(
        read_profile((struct identity){driver, vendor_id, device_id, VK_API_VERSION_1_3}, &profile),
        TG_OK);
    return profile;
}

/* ---- Tests --------------------------------------------------------------------------------- */

static void only_old_lavapipe_is_refused(void **state)
{
    (void)state;
    tg_profile profile;
    struct identity mesa = {VK_DRIVER_ID_MESA_LLVMPIPE, 0, 0, VK_MAKE_API_VERSION(0, 1, 3, 230)};
    assert_int_equal(read_profile(mesa, &profile), TG_UNSUPPORTED);
    mesa.driver = VK_DRIVER_ID_MESA_RADV;
    assert_int_equal(read_profile(mesa, &profile), TG_OK);
    mesa = (struct identity){VK_DRIVER_ID_MESA_LLVMPIPE, 0, 0, VK_MAKE_API_VERSION(0, 1, 4, 305)};
    assert_int_equal(read_profile(mesa, &profile), TG_OK);
}

static void matrices_are_doubted_only_where_they_were_reported_wrong(void **state)
{
    (void)state;
    enum { PANTHER_LAKE = 0xB0A0, NOVA_LAKE = 0xD741, WILDCAT_LAKE = 0xFD81, BATTLEMAGE = 0xE20B };
    static const struct {
        VkDriverId driver;
        uint32_t vendor_id, device_id;
        bool is_doubted;
    } cases[] = {
        {VK_DRIVER_ID_QUALCOMM_PROPRIETARY, QUALCOMM, 0x44050A31, true},
        {VK_DRIVER_ID_MESA_TURNIP, QUALCOMM, 0x44050A31, false},
        {VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, INTEL, PANTHER_LAKE, true},
        {VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, INTEL, NOVA_LAKE, true},
        {VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, INTEL, WILDCAT_LAKE, true},
        {VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, INTEL, BATTLEMAGE, false},
        {VK_DRIVER_ID_INTEL_PROPRIETARY_WINDOWS, INTEL, PANTHER_LAKE, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const tg_profile profile =
            profile_of(cases[i].driver, cases[i].vendor_id, cases[i].device_id);
        assert_int_equal(profile.matrix_doubt[0] != '\0', cases[i].is_doubted);
    }
}

/* The same Adreno driver mishandled lane indices, so nothing that it is left with may use one. */
static void a_doubted_adreno_runs_neither_matrices_nor_subgroup_operations(void **state)
{
    (void)state;
    enum { OP_CAPABILITY = 17, FIRST_SUBGROUP_CAPABILITY = 61, LAST_SUBGROUP_CAPABILITY = 68 };
    random_source random = {2};
    for (int trial = 0; trial < 500; trial++) {
        tg_profile profile = random_capabilities(&random);
        profile.matrix_doubt[0] = '?';
        profile.vendor_id = QUALCOMM;
        const tg_problem problem = random_problem(&random);
        tg_schedule *schedule = schedule_for(&profile, &problem);
        for (size_t i = 0; i < schedule->survey.count; i++) {
            tg_program programs[TG_MAX_PASSES];
            tg_kernel_programs(&profile, &schedule->product, &schedule->survey.kernels[i],
                               programs);
            assert_int_equal(programs[0].subgroup_size, 0);
            if (strncmp(programs[0].module->name, "skinny", strlen("skinny")) == 0) {
                assert_int_equal(programs[0].constants[TG_ID_SUBGROUP_SLICES], 1);
                continue; /* It has the code, which that constant turns off. */
            }
            for (const uint32_t *at = programs[0].module->words + TG_SPIRV_HEADER_WORDS;
                 tg_spirv_opcode(at) == OP_CAPABILITY; at += tg_spirv_length(at)) {
                assert_true(at[1] < FIRST_SUBGROUP_CAPABILITY || at[1] > LAST_SUBGROUP_CAPABILITY);
            }
        }
        tg_schedule_destroy(schedule);
    }
}

static void matrices_are_doubted_on_every_chip_that_emulates_them(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        uint32_t vendor_id, device_id;
        bool has_matrix_units;
    } chips[] = {
        {"RX 580", AMD, 0x67DF, false},
        {"RX 5700 XT", AMD, 0x731F, false},
        {"RX 6800 XT", AMD, 0x73BF, false},
        {"RX 6500 XT", AMD, 0x743F, false},
        {"Van Gogh", AMD, 0x163F, false},
        {"Radeon 680M", AMD, 0x1681, false},
        {"Radeon 610M", AMD, 0x164E, false},
        {"Radeon 780M", AMD, 0x15BF, true},
        {"Radeon 8060S", AMD, 0x1586, true},
        {"Pro W7900", AMD, 0x7448, true},
        {"RX 9070 XT", AMD, 0x7550, true},
        {"Coffee Lake", INTEL, 0x3E92, false},
        {"Tiger Lake", INTEL, 0x9A49, false},
        {"Alder Lake", INTEL, 0x4680, false},
        {"Raptor Lake", INTEL, 0xA780, false},
        {"Meteor Lake", INTEL, 0x7D55, false},
        {"Arrow Lake S", INTEL, 0xB640, false},
        {"Arrow Lake H", INTEL, 0x7D51, true},
        {"Arc A380", INTEL, 0x56A5, true},
        {"Arc A770", INTEL, 0x56A0, true},
        {"Lunar Lake", INTEL, 0x64A0, true},
        {"Arc B580", INTEL, 0xE20B, true},
        {"Panther Lake", INTEL, 0xB0A0, true},
        {"RTX 3090", NVIDIA, 0x2204, true},
        {"RTX 2060", NVIDIA, 0x1F08, true},
        {"Quadro RTX 3000", NVIDIA, 0x1F76, true},
        {"GTX 1650", NVIDIA, 0x1F82, false},
        {"Quadro T1000", NVIDIA, 0x1FF9, false},
        {"GTX 1660 Ti", NVIDIA, 0x2182, false},
        {"RX 6650 XT", AMD, 0x73EF, false},
        {"RX 7600M XT", AMD, 0x73F0, true},
        {"RX 6600", AMD, 0x73FF, false},
        {"GTX 1660 SUPER of TU106", NVIDIA, 0x1F09, false},
        {"GTX 1650 of TU106", NVIDIA, 0x1F0A, false},
        {"Kabini", AMD, 0x9830, false},
        {"Stoney", AMD, 0x98E4, false},
        {"an unknown maker's", 1, 0x73BF, true},
    };
    for (size_t i = 0; i < COUNT_OF(chips); i++) {
        const tg_profile profile =
            profile_of(VK_DRIVER_ID_MAX_ENUM, chips[i].vendor_id, chips[i].device_id);
        if ((strstr(profile.matrix_doubt, "emulated") == NULL) != chips[i].has_matrix_units ||
            (profile.rates.matrix_fma > profile.rates.fma) != chips[i].has_matrix_units) {
            fail_msg("%s: \"%s\"", chips[i].name, profile.matrix_doubt);
        }
        assert_true(profile.compute_units > 0 && profile.rates.matrix_fma > 0);
    }
}

static void of_intels_matrix_units_only_arc_as_are_doubted(void **state)
{
    (void)state;
    assert_contains(profile_of(VK_DRIVER_ID_MAX_ENUM, INTEL, 0x56A0).matrix_doubt, "spill");
    assert_contains(profile_of(VK_DRIVER_ID_MAX_ENUM, INTEL, 0x56A5).matrix_doubt, "spill");
    assert_string_equal(profile_of(VK_DRIVER_ID_MAX_ENUM, INTEL, 0xE20B).matrix_doubt, "");
}

static void large_chips_are_told_from_their_small_relatives(void **state)
{
    (void)state;
    const uint32_t large_arcs[] = {0x56A0, 0x56BE, 0x56BF, 0x56C0, 0x56C2};
    for (size_t i = 0; i < COUNT_OF(large_arcs); i++) {
        assert_int_equal(profile_of(VK_DRIVER_ID_MAX_ENUM, INTEL, large_arcs[i]).compute_units, 32);
    }
    assert_int_equal(profile_of(VK_DRIVER_ID_MAX_ENUM, INTEL, 0x56C1).compute_units, 8);

    const double geforce = profile_of(VK_DRIVER_ID_MAX_ENUM, NVIDIA, 0x2B85).rates.matrix_fma;
    const uint32_t datacentre[] = {0x2900, 0x29F1, 0x3182};
    for (size_t i = 0; i < COUNT_OF(datacentre); i++) {
        assert_true(profile_of(VK_DRIVER_ID_MAX_ENUM, NVIDIA, datacentre[i]).rates.matrix_fma >
                    geforce);
    }
}

static void a_forced_tile_keeps_the_subgroups_that_suit_the_chip(void **state)
{
    (void)state;
    static const struct {
        const char *profile, *kernel, *expected;
    } cases[] = {
        {"intel-arc-a", "coopmat:tile=128x128x32", "lanes=8,"},
        {"intel-xe2", "coopmat:tile=128x128x32", "lanes=16,"},
        {"intel-xe2", "coopmat:tile=128x128x32,lanes=32", "lanes=32,"},
        {"radv-rdna3", "coopmat:tile=128x128x32", "lanes=64,"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tg_profile *profile = NULL;
        assert_int_equal(tg_profile_from_name(cases[i].profile, &profile, NULL), TG_OK);
        tg_problem problem = problem_of_shape(4096, 4096, 4096);
        problem.kernel = cases[i].kernel;
        tg_schedule *schedule = schedule_for(profile, &problem);
        char name[TG_KERNEL_NAME_SIZE];
        tg_kernel_name(schedule->intervals[0].kernel, name);
        assert_contains(name, cases[i].expected);
        tg_schedule_destroy(schedule);
        tg_profile_destroy(profile);
    }
}

/* Otherwise a plan for the profile would not be the plan that the device gets. */
static void built_in_profiles_assume_what_their_devices_would(void **state)
{
    (void)state;
    int count = 0;
    for (tg_profile stored; builtin_vulkan_profile(count, &stored); count++) {
        tg_profile assumed = stored;
        assumed.matrix_doubt[0] = '\0';
        tg_assume_rates(&assumed);
        json_t *documents[] = {tg_profile_json(&stored), tg_profile_json(&assumed)};
        if (!json_equal(json_object_get(documents[0], "rates"),
                        json_object_get(documents[1], "rates"))) {
            fail_msg("the rates of %s are out of date", stored.name);
        }
        json_decref(documents[0]);
        json_decref(documents[1]);
        assert_contains(stored.matrix_doubt, assumed.matrix_doubt);
        assert_true(strstr(stored.origin, "the driver") || strstr(stored.origin, "published"));
    }
    assert_true(count > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_old_lavapipe_is_refused),
        cmocka_unit_test(matrices_are_doubted_only_where_they_were_reported_wrong),
        cmocka_unit_test(a_doubted_adreno_runs_neither_matrices_nor_subgroup_operations),
        cmocka_unit_test(matrices_are_doubted_on_every_chip_that_emulates_them),
        cmocka_unit_test(of_intels_matrix_units_only_arc_as_are_doubted),
        cmocka_unit_test(large_chips_are_told_from_their_small_relatives),
        cmocka_unit_test(a_forced_tile_keeps_the_subgroups_that_suit_the_chip),
        cmocka_unit_test(built_in_profiles_assume_what_their_devices_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
