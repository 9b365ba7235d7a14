/* Where the command keeps a driver's cache. lavapipe's is always empty, so this one stands in. */
#include "cli/host.h"
#include "cli/host_files.h"
#include "inspect/cached_device.h"
#include "support/wrapped.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

static const char compiled[] = "\r\n\x1a compiled";
static bool has_loaded_it;

WRAPPED(tg_status, tg_device_save_cache,
        (tg_device * device, void **bytes, size_t *size, tg_error *error))
{
    (void)device;
    (void)error;
    *size = sizeof compiled;
    *bytes = memcpy(host_allocate(*size, 1), compiled, *size);
    return TG_OK;
}

WRAPPED(tg_status, tg_device_load_cache,
        (tg_device * device, const void *bytes, size_t size, tg_error *error))
{
    (void)device;
    (void)error;
    has_loaded_it = size == sizeof compiled && memcmp(bytes, compiled, size) == 0;
    return TG_OK;
}

static void it_is_kept_in_the_users_local_data(void **state)
{
    (void)state;
    const cli_text home = cli_format("%s\\données 行列 %.6f", getenv("TEMP"), host_seconds());
    wchar_t wide[MAX_PATH];
    assert_true(MultiByteToWideChar(CP_UTF8, 0, home.string, -1, wide, MAX_PATH) > 0);
    assert_int_equal(_wputenv_s(L"LOCALAPPDATA", wide), 0);
    for (int run = 0; run < 2; run++) {
        tg_device *device = NULL;
        assert_int_equal(cached_device_open("vulkan", &device), CLI_SUCCESS);
        assert_int_equal(has_loaded_it, run);
        cached_device_close(device);
    }
    assert_int_equal(host_file_at(cli_format("%s\\tilegemm", home.string).string).kind,
                     HOST_FOLDER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_is_kept_in_the_users_local_data)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
