#include "bench/saved.h"

#include "files/input.h"
#include "inspect/profile.h"

#include <stdlib.h>

enum { MAX_FILE_BYTES = 16 << 20 };

json_t *saved_slot(json_t *table, json_t *key)
{
    char *name = json_dumps(key, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    if (json_object_get(table, name) == NULL) {
        json_object_set_new(table, name, json_object());
    }
    json_t *slot = json_object_get(table, name);
    free(name);
    json_decref(key);
    return slot;
}

static bool is_sound_result(const json_t *result)
{
    static const double largest = 1e12;
    const char *const numbers[] = {"m", "n", "k", "bytes", "seconds", "gflops"};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        const double value = member_number(result, numbers[i]);
        if (value < 1 / largest || value > largest) {
            return false;
        }
    }
    return member_number(result, "batches") <= largest && member_text(result, "form")[0] != '\0' &&
           member_text(result, "request")[0] != '\0';
}

static bool is_sound(const json_t *document)
{
    FOR_EACH_IN (result, document, "results") {
        if (!is_sound_result(result)) {
            return false;
        }
    }
    return json_array_size(json_object_get(document, "results")) > 0 &&
           json_object_get(document, "device") != NULL;
}

/* False if any of its devices' documents is not sound. */
static bool add_run(json_t *run, json_t *documents)
{
    json_auto_t *seen = json_object();
    json_auto_t *alone = json_pack("{s[O]}", "devices", run);
    const bool has_several = json_array_size(json_object_get(run, "devices")) > 0;
    FOR_EACH_IN (document, has_several ? run : alone, "devices") {
        if (!is_sound(document)) {
            return false;
        }
        const json_t *device = json_object_get(document, "device");
        json_t *like = saved_slot(
            seen, json_pack("[ss]", member_text(device, "name"), member_text(device, "backend")));
        const int64_t twin = member_integer(like, "count");
        json_object_set_new(like, "count", json_integer(twin + 1));
        json_object_set_new(document, "twin", json_integer(twin));
        json_array_append(documents, document);
    }
    return true;
}

static cli_exit add_runs(const char *path, text rest, json_t *documents)
{
    for (int number = 1;; number++) {
        text_skip(&rest, " \t\r\n");
        text_take(&rest, BYTE_ORDER_MARK);
        if (text_size(rest) == 0) {
            return number > 1 ? CLI_SUCCESS : CLI_REFUSE("%s: holds no benchmark", path);
        }
        json_error_t error;
        json_auto_t *run = json_loadb(rest.begin, text_size(rest), JSON_DISABLE_EOF_CHECK, &error);
        if (run == NULL) {
            return CLI_REFUSE("%s: document %d is not UTF-8 JSON: %s", path, number, error.text);
        }
        if (!add_run(run, documents)) {
            return CLI_REFUSE("%s: document %d is not what 'bench --json' prints", path, number);
        }
        rest.begin += error.position;
    }
}

cli_exit saved_load(const char *path, json_t **saved)
{
    char *bytes = NULL;
    size_t size = 0;
    CLI_TRY(input_read(path, "a file of benchmarks", MAX_FILE_BYTES, &bytes, &size));
    json_t *name = json_string(path);
    *saved = json_pack("{so s[]}", "file",
                       name ? name : json_string("a file whose name is not UTF-8"), "documents");
    const cli_exit status =
        add_runs(path, (text){bytes, bytes + size}, json_object_get(*saved, "documents"));
    free(bytes);
    return status;
}
