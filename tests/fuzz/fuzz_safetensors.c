/* The input is a safetensors file, or a header on one line and then the elements. */
#include "files/safetensors.h"
#include "fuzz/arrays.h"
#include "fuzz/target.h"

static cli_exit parse_only(text contents, file_array *array)
{
    return safetensors_parse("input", contents, NULL, array);
}

static cli_exit parse_named(text contents, file_array *array)
{
    return safetensors_parse("input", contents, "dense.weight", array);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_file(parse_only, data, size);
    try_framed(parse_only, text_of(""), sizeof(uint64_t), data, size);
    try_framed(parse_named, text_of(""), sizeof(uint64_t), data, size);
    return 0;
}
