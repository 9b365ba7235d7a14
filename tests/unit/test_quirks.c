#include "support/testing.h"
#include "vulkan/quirks.h"

static bool has(tg_quirk quirk, VkDriverId driver, uint32_t device_id, uint32_t api_version)
{
    return tg_find_quirk(quirk, (tg_driver_identity){driver, device_id, api_version}) != NULL;
}

static void only_old_lavapipe_is_refused(void **state)
{
    (void)state;
    const uint32_t mesa_22_3 = VK_MAKE_API_VERSION(0, 1, 3, 230);
    const uint32_t mesa_25_0 = VK_MAKE_API_VERSION(0, 1, 4, 305);
    assert_true(has(TG_QUIRK_UNUSABLE, VK_DRIVER_ID_MESA_LLVMPIPE, 0, mesa_22_3));
    assert_false(has(TG_QUIRK_UNUSABLE, VK_DRIVER_ID_MESA_LLVMPIPE, 0, mesa_25_0));
    assert_false(has(TG_QUIRK_UNUSABLE, VK_DRIVER_ID_MESA_RADV, 0, mesa_22_3));
}

static void matrices_are_doubted_only_where_they_were_reported_wrong(void **state)
{
    (void)state;
    enum { PANTHER_LAKE = 0xB0A0, BATTLEMAGE = 0xE20B };
    const uint32_t version = VK_API_VERSION_1_4;
    assert_true(has(TG_QUIRK_WRONG_MATRICES, VK_DRIVER_ID_QUALCOMM_PROPRIETARY, 1, version));
    assert_false(has(TG_QUIRK_UNUSABLE, VK_DRIVER_ID_QUALCOMM_PROPRIETARY, 1, version));
    assert_true(
        has(TG_QUIRK_WRONG_MATRICES, VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, PANTHER_LAKE, version));
    assert_false(
        has(TG_QUIRK_WRONG_MATRICES, VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, BATTLEMAGE, version));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_old_lavapipe_is_refused),
        cmocka_unit_test(matrices_are_doubted_only_where_they_were_reported_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
