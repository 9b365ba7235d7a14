/* The input is a safetensors file, or a header on one line and then the elements. */
#include "files/format.h"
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

/* It is also tried as an index, whose shards stay in its folder, and as an output to replace. */
static void try_other_uses(text contents)
{
    char shard[32];
    if (safetensors_find_shard("input", contents, "dense.weight", shard, sizeof shard) ==
        CLI_SUCCESS) {
        REQUIRE(shard[0] != '\0' && shard[0] != '/' && strstr(shard, "../") == NULL);
    }
    if (format_of(contents) == FORMAT_SAFETENSORS && safetensors_holds_only_output(contents)) {
        file_array array;
        REQUIRE(parse_named(contents, &array) == CLI_REFUSED);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_other_uses((text){(const char *)data, (const char *)data + size});
    try_file(parse_only, data, size);
    try_framed(parse_only, text_of(""), sizeof(uint64_t), data, size);
    try_framed(parse_named, text_of(""), sizeof(uint64_t), data, size);
    return 0;
}
