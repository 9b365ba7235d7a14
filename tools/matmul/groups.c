#include "matmul/groups.h"

#include <inttypes.h>

cli_exit groups_check(const file_array *offsets, int64_t m, row_range *rows)
{
    const element_span *elements = &offsets->elements;
    int32_t values[TG_MAX_GROUP_COUNT + 1];
    if (elements->count > sizeof values / sizeof *values) {
        return CLI_REFUSE("%s: makes %zu groups, but the limit is %d", offsets->name,
                          elements->count - 1, TG_MAX_GROUP_COUNT);
    }
    CLI_TRY(elements_check_whole(offsets->name, elements, (value_range){0, (double)m},
                                 "offsets into the rows of A"));
    CLI_TRY(
        elements_convert(offsets->name, elements, TG_TYPE_S32, values, &(conversion_losses){0}));
    for (size_t i = 1; i < elements->count; i++) {
        if (values[i] < values[i - 1]) {
            return CLI_REFUSE("%s: element %zu is %d, after %d, but offsets must ascend; they are "
                              "the running sum of the groups' sizes",
                              offsets->name, i, values[i], values[i - 1]);
        }
    }
    *rows = (row_range){values[0], values[elements->count - 1]};
    if (rows->end - rows->first < m) {
        cli_say("note: %s: %" PRId64 " of %" PRId64 " rows are in no group, and are zeros in D",
                offsets->name, m - (rows->end - rows->first), m);
    }
    return CLI_SUCCESS;
}
