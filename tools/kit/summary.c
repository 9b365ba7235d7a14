#include "kit/summary.h"

#include "files/input.h"
#include "inspect/profile.h"

#include <stdlib.h>

enum { MAX_SUMMARY_BYTES = 16 << 20 };

const char *summary_measured_on(bool is_mock, const json_t *profile, const char *usual)
{
    if (is_mock) {
        return "mock";
    }
    if (member_flag(profile, "simulated")) {
        return "simulator";
    }
    return profile_is_cpu(profile) ? "CPU" : usual;
}

cli_exit summary_read(const char *path, json_t **summary)
{
    char *bytes = NULL;
    size_t size = 0;
    CLI_TRY(input_read(path, "a summary", MAX_SUMMARY_BYTES, &bytes, &size));
    text rest = {bytes, bytes + size};
    text_take(&rest, BYTE_ORDER_MARK);
    json_error_t error;
    *summary = json_loadb(rest.begin, text_size(rest), JSON_REJECT_DUPLICATES, &error);
    free(bytes);
    if (*summary == NULL) {
        return CLI_REFUSE("%s: is not UTF-8 JSON: line %d: %s", path, error.line, error.text);
    }
    if (member_number(*summary, "kit_summary") != SUMMARY_FORMAT ||
        json_array_size(json_object_get(*summary, "runs")) == 0) {
        return CLI_REFUSE("%s: is not the summary.json of a GPU kit, with \"kit_summary\": %d",
                          path, SUMMARY_FORMAT);
    }
    return CLI_SUCCESS;
}
