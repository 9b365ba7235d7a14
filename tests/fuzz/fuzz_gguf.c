/* The input is a GGUF file. */
#include "files/gguf.h"
#include "fuzz/arrays.h"
#include "fuzz/target.h"

static cli_exit parse_only(text contents, file_array *array)
{
    return gguf_parse("input", contents, NULL, array);
}

static cli_exit parse_named(text contents, file_array *array)
{
    return gguf_parse("input", contents, "dense.weight", array);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_file(parse_only, data, size);
    try_file(parse_named, data, size);
    return 0;
}
