/* The input is a .npy file, or a header on one line and then the elements. */
#include "files/npy.h"
#include "fuzz/arrays.h"
#include "fuzz/target.h"

static cli_exit parse(text contents, file_array *array)
{
    return npy_parse("input", contents, array);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char first[] = NPY_MAGIC "\1";
    static const char third[] = NPY_MAGIC "\3";
    try_file(parse, data, size);
    /* Each string's NUL is the minor version. */
    try_framed(parse, (text){first, first + sizeof first}, sizeof(uint16_t), data, size);
    try_framed(parse, (text){third, third + sizeof third}, sizeof(uint32_t), data, size);
    return 0;
}
