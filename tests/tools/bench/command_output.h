/* What the built command prints, for tests that run in a scratch folder. */
#ifndef TG_TESTS_TOOLS_BENCH_COMMAND_OUTPUT_H
#define TG_TESTS_TOOLS_BENCH_COMMAND_OUTPUT_H

#include "inspect/profile.h"
#include "tools/files/command_runner.h"
#include "tools/files/fixtures.h"

#include <stdio.h>

/* Asserts that the command succeeds and that its stdout is one JSON document and nothing else. The
 * caller releases it. */
static inline json_t *json_from(const char *arguments)
{
    assert_int_equal(run_command(arguments), 0);
    json_t *document = json_load_file("stdout", JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(document);
    return document;
}

/* Asserts exit status 2, with `cause` on stderr and nothing on stdout. */
static inline void assert_command_refused(const char *arguments, const char *cause)
{
    assert_refused(run_command(arguments), cause);
    assert_string_equal(read_file("stdout"), "");
}

static inline const json_t *entry_of(const json_t *document, const char *list, size_t index)
{
    const json_t *entry = json_array_get(json_object_get(document, list), index);
    assert_non_null(entry);
    return entry;
}

static inline size_t count_of(const json_t *document, const char *list)
{
    return json_array_size(json_object_get(document, list));
}

/* The text of page.html, until the next call. */
static inline const char *read_page(void)
{
    static char page[1 << 16];
    FILE *file = fopen("page.html", "r");
    assert_non_null(file);
    page[fread(page, 1, sizeof page - 1, file)] = '\0';
    fclose(file);
    return page;
}

/* Says why if there is none. */
static inline bool has_vulkan_device(void)
{
    tg_device *device = NULL;
    tg_error error = TG_ERROR_INIT;
    const tg_status status = tg_device_open("vulkan", &device, &error);
    tg_device_destroy(device);
    if (status == TG_NO_DEVICE) {
        printf("Skipped: %s\n", error.message);
    }
    return status != TG_NO_DEVICE;
}

#endif
