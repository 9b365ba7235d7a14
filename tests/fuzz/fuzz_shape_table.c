/* The input is a table of shapes, which is read in both conventions. */
#include "files/shape_table.h"
#include "fuzz/target.h"

static bool is_size(int64_t size)
{
    return size >= 0 && size <= TG_MAX_SIZE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    shape_row *rows = NULL;
    shape_row *swapped = NULL;
    size_t count = 0;
    size_t swapped_count = 0;
    const cli_exit status = shape_table_parse("input", bytes, size, false, &rows, &count);
    REQUIRE(status == (count > 0 ? CLI_SUCCESS : CLI_REFUSED));
    REQUIRE(shape_table_parse("input", bytes, size, true, &swapped, &swapped_count) == status);
    REQUIRE(swapped_count == count);
    for (size_t i = 0; i < count; i++) {
        const cli_shape shape = rows[i].shape;
        REQUIRE(is_size(shape.m) && is_size(shape.n) && is_size(shape.k));
        REQUIRE(swapped[i].shape.m == shape.n && swapped[i].shape.n == shape.m &&
                swapped[i].shape.k == shape.k);
    }
    free(rows);
    free(swapped);
    return 0;
}
