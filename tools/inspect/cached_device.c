#include "inspect/cached_device.h"

#include "cli/host_files.h"
#include "files/input.h"
#include "files/output.h"
#include "inspect/profile.h"

#include <string.h>

enum { MOST_BYTES = 64 << 20 }; /* A cache that outgrows this starts afresh. */

/* Two drivers of one GPU each have a file, and a driver's new version takes over the old one's. */
static cli_text cache_file(const char *caches, const tg_device *device)
{
    json_auto_t *profile = profile_as_json(tg_device_profile(device));
    const char *driver = member_text(profile, "driver");
    const size_t name_length =
        strspn(driver, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
    return cli_format("%s/tilegemm/%s-%04x-%04x-%.*s.cache", caches,
                      member_text(profile, "backend"),
                      (unsigned)member_integer(profile, "vendor_id"),
                      (unsigned)member_integer(profile, "device_id"), (int)name_length, driver);
}

cli_exit cached_device_open(const char *selector, tg_device **device)
{
    CLI_TRY_TG(tg_device_open(selector, device, &error));
    const cli_text caches = host_cache_folder();
    if (caches.string[0] != '\0') {
        text saved = input_map_if_there(cache_file(caches.string, *device).string);
        if (text_size(saved) <= MOST_BYTES) {
            (void)tg_device_load_cache(*device, saved.begin, text_size(saved), NULL);
        }
        input_unmap(&saved);
    }
    return CLI_SUCCESS;
}

static void keep(const char *caches, const tg_device *device, text compiled)
{
    const cli_text file = cache_file(caches, device);
    text saved = input_map_if_there(file.string);
    const bool is_known = text_size(saved) == text_size(compiled) &&
                          memcmp(saved.begin, compiled.begin, text_size(saved)) == 0;
    input_unmap(&saved);
    if (!is_known) {
        (void)host_make_folder(caches, true);
        (void)host_make_folder(cli_format("%s/tilegemm", caches).string, true);
        output_write_if_possible(file.string, compiled);
    }
}

void cached_device_close(tg_device *device)
{
    const cli_text caches = host_cache_folder();
    void *bytes = NULL;
    size_t size = 0;
    if (caches.string[0] != '\0' && tg_device_save_cache(device, &bytes, &size, NULL) == TG_OK &&
        size > 0) {
        keep(caches.string, device, (text){bytes, (const char *)bytes + size});
    }
    tg_free(bytes);
    tg_device_destroy(device);
}
