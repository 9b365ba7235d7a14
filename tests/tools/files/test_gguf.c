#include "tools/files/fixtures.h"

#include "files/array_file.h"
#include "files/gguf.h"

#include <stdlib.h>

enum { F32 = 0, F16 = 1, Q4_K = 12, IQ2_XXS = 16, BF16 = 30 };
enum { U32 = 4, STRING = 8, ARRAY = 9, U64 = 10 };

static char file[1024];
static size_t length;
static bool is_big_endian;

static void put(uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        file[length++] = (char)(value >> (8 * (is_big_endian ? size - 1 - i : i)));
    }
}

static void put_string(const char *string)
{
    put(strlen(string), 8);
    for (; *string != '\0'; string++) {
        file[length++] = *string;
    }
}

static void start(uint32_t version, uint64_t tensors, uint64_t metadata)
{
    memset(file, 0, sizeof file);
    length = strlen(strcpy(file, "GGUF"));
    put(version, 4);
    put(tensors, 8);
    put(metadata, 8);
}

/* It has 2 rows of 3. */
static void put_tensor(const char *name, uint32_t type, uint64_t offset)
{
    put_string(name);
    put(2, 4);
    put(3, 8);
    put(2, 8);
    put(type, 4);
    put(offset, 8);
}

static void put_array(uint32_t type, uint64_t count)
{
    put(type, 4);
    put(count, 8);
}

/* Its second tensor is of f16, and holds 0, 2, 0, 0, 0 and -1. */
static void write_model(uint32_t version, uint32_t alignment, uint32_t first_type)
{
    start(version, 2, 3);
    put_string("tokenizer.ggml.tokens");
    put(ARRAY, 4);
    put_array(STRING, 2);
    put_string("");
    put_string("caf\xC3\xA9");
    put_string("nested");
    put(ARRAY, 4);
    put_array(ARRAY, 2);
    put_array(U64, 1);
    put(7, 8);
    put_array(STRING, 0);
    put_string("general.alignment");
    put(U32, 4);
    put(alignment, 4);
    put_tensor("blk.0.ffn_up.weight", first_type, 0);
    put_tensor("output.weight", F16, 128);
    length = ((length + alignment - 1) / alignment * alignment) + 128;
    static const uint16_t halves[] = {0, 0x4000, 0, 0, 0, 0xBC00};
    for (size_t i = 0; i < COUNT_OF(halves); i++) {
        put(halves[i], 2);
    }
}

static cli_exit parse(size_t size, const char *tensor)
{
    char *copy = exact_copy(file, size);
    const cli_exit status = gguf_parse("f", (text){copy, copy + size}, tensor, &(file_array){0});
    free(copy);
    return status;
}

static void a_tensor_is_read_with_numpy_s_axes(void **state)
{
    (void)state;
    for (uint32_t variant = 0; variant < 8; variant++) {
        is_big_endian = variant & 1;
        write_model(variant & 2 ? 2 : 3, variant & 4 ? 128 : 32, Q4_K);
        write_file("model", file, length);
        array_file opened;
        assert_int_equal(array_file_open("model:output.weight", &opened), CLI_SUCCESS);
        assert_string_equal(shape_to_text(&opened.array.shape).string, "(2, 3)");
        assert_true(element_at(&opened.array.elements, 1) == 2);
        assert_true(element_at(&opened.array.elements, 5) == -1);
        array_file_close(&opened);
    }
    is_big_endian = false;
    write_model(3, 32, BF16);
    assert_int_equal(parse(length, "blk.0.ffn_up.weight"), CLI_SUCCESS);
}

static void a_file_that_is_cut_anywhere_is_refused(void **state)
{
    (void)state;
    write_model(3, 32, F32);
    for (size_t size = strlen("GGUF"); size < length; size++) {
        assert_refused(parse(size, "output.weight"), "truncated");
    }
    assert_refused(parse(length - 20, "blk.0.ffn_up.weight"), "its last tensor");
}

static void what_cannot_be_read_is_refused_by_name(void **state)
{
    (void)state;
    write_model(3, 32, Q4_K);
    assert_refused(parse(length, "blk.0.ffn_up.weight"), "rows of 3 are not whole Q4_K blocks");
    write_model(3, 32, IQ2_XXS);
    assert_refused(parse(length, "blk.0.ffn_up.weight"), "its type is IQ2_XXS");
    assert_refused(parse(length, "blk.0.ffn_up"), "nearest names are:\n  blk.0.ffn_up.weight");
    assert_refused(parse(length, NULL), "holds 2 tensors");
    write_model(3, 32, 1000);
    assert_refused(parse(length, "blk.0.ffn_up.weight"), "its type is number 1000");
    write_model(1, 32, F32);
    assert_refused(parse(length, NULL), "version 1 of GGUF");

    start(3, 2, 0);
    put_tensor("twin", F32, 0);
    put_tensor("twin", F32, 32);
    assert_refused(parse(sizeof file, "twin"), "several tensors");
}

static void blocks_must_be_whole_and_little_endian(void **state)
{
    (void)state;
    enum { DATA_START = 96, BLOCK_BYTES = 144 };
    for (int order = 1; order >= 0; order--) {
        is_big_endian = order;
        start(3, 1, 0);
        put_string("w");
        put(2, 4);
        put(256, 8);
        put(2, 8);
        put(Q4_K, 4);
        put(0, 8);
        assert_refused(parse(DATA_START + (2 * BLOCK_BYTES) - 1, NULL),
                       is_big_endian ? "must be little-endian" : "truncated");
    }
    file_array array;
    assert_int_equal(gguf_parse("f", (text){file, file + sizeof file}, NULL, &array), CLI_SUCCESS);
    assert_string_equal(array.block_format, "Q4_K");
    assert_string_equal(shape_to_text(&array.shape).string, "(2, 256)");
    assert_ptr_equal(array.elements.bytes, file + DATA_START);
    assert_int_equal(array.elements.count, 2 * BLOCK_BYTES);
}

static void each_limit_is_stated(void **state)
{
    (void)state;
    start(3, GGUF_MAX_TENSORS + 1, 0);
    assert_refused(parse(length, NULL), "more tensors than the limit");
    for (int depth = GGUF_MAX_NESTING; depth <= GGUF_MAX_NESTING + 1; depth++) {
        start(3, 0, 1);
        put_string("deep");
        put(ARRAY, 4);
        for (int level = 1; level <= depth; level++) {
            put_array(level < depth ? ARRAY : U32, level < depth);
        }
        assert_refused(parse(length, NULL), depth > GGUF_MAX_NESTING ? "deeper" : "no tensors");
    }
    start(3, 0, UINT64_MAX);
    put_string("endless");
    put(ARRAY, 4);
    put_array(U64, UINT64_C(1) << 61); /* 2^64 bytes. */
    assert_refused(parse(sizeof file, NULL), "truncated");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_tensor_is_read_with_numpy_s_axes),
        cmocka_unit_test(a_file_that_is_cut_anywhere_is_refused),
        cmocka_unit_test(what_cannot_be_read_is_refused_by_name),
        cmocka_unit_test(blocks_must_be_whole_and_little_endian),
        cmocka_unit_test(each_limit_is_stated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
