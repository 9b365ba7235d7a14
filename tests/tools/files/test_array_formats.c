#include "tools/files/fixtures.h"

#include "cli/random.h"
#include "files/npy.h"
#include "files/safetensors.h"

#include <stdio.h>
#include <stdlib.h>

#define NPY(descr, shape) "{'descr': " descr ", 'fortran_order': False, 'shape': " shape ", }\n"
#define TENSOR(name, dtype, shape, offsets)                                                        \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

typedef struct sample {
    const char *header;
    size_t data_size;
    const char *expected; /* The array as `parsed` spells it, or the cause of the refusal. */
} sample;

static const char as_npy[] = ""; /* In place of a tensor's name. */
static char parsed[128]; /* "TYPE SHAPE[ big][ fortran] -N": it starts N bytes from the end. */

static cli_exit parse(text contents, const char *tensor)
{
    char *copy = exact_copy(contents.begin, text_size(contents));
    const text own = {copy, copy + text_size(contents)};
    file_array array;
    const cli_exit status = tensor == as_npy ? npy_parse("f", own, &array)
                                             : safetensors_parse("f", own, tensor, &array);
    parsed[0] = '\0';
    if (status == CLI_SUCCESS) {
        const element_span *elements = &array.elements;
        const text rest = {(const char *)elements->bytes, own.end};
        assert_true(rest.begin >= own.begin && rest.begin <= own.end);
        assert_true(elements->count * elements->type->size <= text_size(rest));
        assert_int_equal(elements->count, shape_bytes(&array.shape, 1));
        snprintf(parsed, sizeof parsed, "%s %s%s%s -%zu", elements->type->name,
                 shape_to_text(&array.shape).string, elements->is_big_endian ? " big" : "",
                 array.is_fortran_order ? " fortran" : "", text_size(rest));
    }
    free(copy);
    return status;
}

static void npy_headers_of_every_version_and_spelling_are_read(void **state)
{
    (void)state;
    static const sample samples[] = {
        {NPY("'<f4'", "(2, 3)"), 24, "f32 (2, 3) -24"},
        {NPY("'>f2'", "(5,)"), 10, "f16 (5,) big -10"},
        {NPY("'=f8'", "()"), 8, "f64 () -8"},
        {NPY("'|i1'", "(2L, 1L, 3L)"), 6, "s8 (2, 1, 3) -6"},
        {NPY("'|b1'", "(1,)"), 1, "bool (1,) -1"},
        {NPY("'<i8'", "(2147483647, 2147483647, 0)"), 0, "s64 (2147483647, 2147483647, 0) -0"},
        {"{\"shape\":(2,2,),\"fortran_order\":True,\"descr\":\"u2\"}", 8, "u16 (2, 2) fortran -8"},
        {" { 'descr' : '<u1' ,\n'shape' : ( 4 , 1 ) , 'fortran_order' : False }  \n", 4,
         "u8 (4, 1) -4"},
    };
    for (int version = 1; version <= 3; version++) {
        for (size_t i = 0; i < COUNT_OF(samples); i++) {
            parse(npy_contents(version, samples[i].header, NULL, samples[i].data_size), as_npy);
            assert_string_equal(parsed, samples[i].expected);
        }
    }
    static char long_header[70000]; /* What version 2 exists for. */
    snprintf(long_header, sizeof long_header, "%69999s", samples[0].header);
    parse(npy_contents(2, long_header, NULL, samples[0].data_size), as_npy);
    assert_string_equal(parsed, samples[0].expected);
}

static void bad_npy_files_are_refused_with_the_cause(void **state)
{
    (void)state;
    static const sample samples[] = {
        {NPY("'<f4'", "(2, 3)"), 23,
         "f: truncated: shape (2, 3) of f32 takes 24 bytes, but it has 23"},
        {NPY("'<f4'", "(2, 3)"), 48, "too much data"},
        {NPY("'<f4'", "(1073741824, 1073741824, 4)"), 0, "takes over"}, /* 2^64 bytes. */
        {NPY("'<f4'", "(2147483648, 0)"), 0, "axis 0 is longer than the limit"},
        {NPY("'<f4'", "(1, 18446744073709551617)"), 4, "axis 1 is longer than the limit"},
        {NPY("'<f4'", "(1, 1, 1, 1, 1)"), 4, "rank is above the limit of 4"},
        {NPY("'<f4'", "(-1,)"), 4, "a tuple of sizes"},
        {NPY("'<f4'", "(1 1)"), 4, "a tuple of sizes"},
        {NPY("'<c8'", "(1,)"), 8, "dtype is '<c8'"},
        {NPY("'|O'", "(1,)"), 8, "dtype is '|O'"},
        {NPY("'<f16'", "(1,)"), 16, "dtype is '<f16'"},
        {NPY("'<V2'", "(1,)"), 2, "save bf16 and fp8 arrays as safetensors"},
        {NPY("[('x', '<f4')]", "(1,)"), 4, "structured array"},
        {NPY("'<f4'", "(1,)") "x", 4, "only padding"},
        {"{'descr': '<f4', 'shape': (1,)}", 4, "once each"},
        {"{'descr': '<f4', 'shape': (1,), 'shape': (1,)}", 4, "once each"},
        {"{'descr': '<f4', 'fortran_order': 1, 'shape': (1,)}", 4, "True or False"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const text contents = npy_contents(1, samples[i].header, NULL, samples[i].data_size);
        assert_refused(parse(contents, as_npy), samples[i].expected);
    }
    assert_refused(parse(npy_contents(4, samples[0].header, NULL, 24), as_npy), "version is 4.0");
    assert_refused(parse(text_of("1,2\n3,4\n"), as_npy), "is not a .npy file");
}

static text model(void)
{
    /* clang-format off */
    return safetensors_contents("{\"__metadata__\":{\"format\":\"pt\\u0000\"},"
        TENSOR("enc.0.dense.weight", "BF16", "[2,3]", "[1,13]") ","
        TENSOR("enc.0.dense.bias", "F8_E4M3", "[1]", "[0,1]") ","
        TENSOR("enc.1.dense.weight", "F8_E5M2", "[1,1,2]", "[13,15]") ","
        TENSOR("empty", "I32", "[0,9]", "[13,13]") ","
        TENSOR("filter", "F4", "[1,1,1,2]", "[15,16]") ","
        TENSOR("caf\\u00e9:0", "F64", "[]", "[16,24]") "}  ", NULL, 24);
    /* clang-format on */
}

static void tensors_are_found_whatever_their_neighbours_hold(void **state)
{
    (void)state;
    static const char *const tensors[][2] = {{"enc.0.dense.weight", "bf16 (2, 3) -23"},
                                             {"enc.0.dense.bias", "e4m3 (1,) -24"},
                                             {"enc.1.dense.weight", "e5m2 (1, 1, 2) -11"},
                                             {"empty", "s32 (0, 9) -11"},
                                             {"caf\u00e9:0", "f64 () -8"}};
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        parse(model(), tensors[i][0]);
        assert_string_equal(parsed, tensors[i][1]);
    }
    parse(safetensors_contents("{\"__metadata__\":{}," TENSOR("x", "U8", "[2]", "[0,2]") "}", NULL,
                               2),
          NULL);
    assert_string_equal(parsed, "u8 (2,) -2");
}

static void a_wrong_name_lists_the_nearest(void **state)
{
    (void)state;
    assert_refused(parse(model(), "enc.1.dense.wieght"),
                   "are:\n  enc.1.dense.weight\n  enc.0.dense.weight\n");
    assert_refused(parse(model(), "Dense.Bias"), "are:\n  enc.0.dense.bias\n");
    assert_refused(parse(model(), "model.enc.0.dense.weight"), "are:\n  enc.0.dense.weight\n");
    assert_refused(parse(model(), "__metadata__"), "no such tensor; of the file's 6");
    assert_refused(parse(model(), NULL), "holds 6 tensors; name one");
}

static void bad_safetensors_files_are_refused_with_the_cause(void **state)
{
    (void)state;
    static const sample samples[] = {
        {"{}", 0, "holds no tensors"},
        {"[]", 0, "is not a safetensors file"},
        {"{\"x\":", 0, "damaged header"},
        {"{\"x\":3}", 0, "data_offsets of 'x'"},
        {"{\"x\":{\"data_offsets\":[0,0]}}", 0, "needs a dtype and a shape"},
        {"{" TENSOR("x", "U8", "[1]", "[-1,0]") "}", 0, "data_offsets of 'x'"},
        {"{" TENSOR("x", "U8", "[1]", "[2,1]") "}", 1, "data_offsets of 'x'"},
        {"{" TENSOR("x", "U8", "[1]", "[0,1]") "}", 2, "too much data"},
        {"{" TENSOR("x", "F32", "[3]", "[0,8]") "}", 8, "takes 12 bytes, but it has 8"},
        {"{" TENSOR("x", "U8", "[1.0]", "[0,1]") "}", 1, "axis 0 of the shape is no size"},
        {"{" TENSOR("x", "U8", "[-1,-1]", "[0,1]") "}", 1, "axis 0 of the shape is no size"},
        {"{" TENSOR("x", "U8", "[1,1,1,1,1]", "[0,1]") "}", 1, "rank is above"},
        {"{" TENSOR("x", "F8_E4M3FNUZ", "[1]", "[0,1]") "}", 1, "dtype is 'F8_E4M3FNUZ'"},
        {"{" TENSOR("x", "U8", "[1]", "[0,1]") "," TENSOR("x", "U8", "[1]", "[1,2]") "}", 2,
         "duplicate"},
        {"{" TENSOR("x", "U8", "[2]", "[0,2]") "," TENSOR("y", "U8", "[1]", "[1,2]") "}", 2,
         "overlap those of 'y'"},
        {"{" TENSOR("x", "U8", "[1]", "[0,1]") "," TENSOR("y", "U8", "[1]",
                                                          "[1,9223372036854775807]") "}",
         2, "truncated"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const text contents = safetensors_contents(samples[i].header, NULL, samples[i].data_size);
        assert_refused(parse(contents, "x"), samples[i].expected);
    }
    static char huge[SAFETENSORS_MAX_HEADER_BYTES + 9];
    memcpy(huge, &(uint64_t){SAFETENSORS_MAX_HEADER_BYTES + 1}, 8);
    huge[8] = '{';
    assert_refused(parse((text){huge, huge + sizeof huge}, "x"), "limit of 32 MiB");
}

static void check_damage(text clean, const char *tensor, size_t magic_size)
{
    for (size_t size = magic_size; size < text_size(clean); size++) {
        assert_refused(parse((text){clean.begin, clean.begin + size}, tensor), "f: truncated");
    }
    static const char damage[] = "0129-,:'\"()[]{} \xFF";
    random_source source = {2};
    for (int trial = 0; trial < 2000; trial++) {
        char *copy = exact_copy(clean.begin, text_size(clean));
        for (int hits = 0; hits <= trial % 3; hits++) {
            copy[random_bits(&source) % text_size(clean)] =
                damage[random_bits(&source) % sizeof damage];
        }
        begin_capture();
        const cli_exit status = parse((text){copy, copy + text_size(clean)}, tensor);
        assert_int_equal(status == CLI_REFUSED, strstr(end_capture(), "f: ") != NULL);
        free(copy);
    }
}

static void damaged_files_are_explained_or_stay_in_bounds(void **state)
{
    (void)state;
    check_damage(npy_contents(1, NPY("'<f4'", "(2, 3)"), NULL, 24), as_npy, strlen(NPY_MAGIC));
    check_damage(npy_contents(3, NPY("'>i2'", "(10, 0, 3)"), NULL, 0), as_npy, strlen(NPY_MAGIC));
    check_damage(model(), "enc.0.dense.weight", 0);
}

static void written_headers_follow_the_formats(void **state)
{
    (void)state;
    const array_shape longest = {3, {TG_MAX_SIZE, TG_MAX_SIZE, 0}};
    char header[SAFETENSORS_HEADER_SIZE + 1] = "";
    npy_format_header(element_type_of(TG_TYPE_F16), &longest, header);
    assert_memory_equal(header, "\x93NUMPY\1\0\x76\0", 10);
    assert_contains(
        header + 10,
        "{'descr': '<f2', 'fortran_order': False, 'shape': (2147483647, 2147483647, 0), } ");
    assert_string_equal(header + NPY_HEADER_SIZE - 2, " \n");

    safetensors_format_header(element_type_of(TG_TYPE_BF16), &(array_shape){2, {2, 3}}, header);
    assert_memory_equal(header, "\xF8\0\0\0\0\0\0\0", 8);
    assert_contains(header + 8, "{" TENSOR("D", "BF16", "[2,3]", "[0,12]") "} ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(npy_headers_of_every_version_and_spelling_are_read),
        cmocka_unit_test(bad_npy_files_are_refused_with_the_cause),
        cmocka_unit_test(tensors_are_found_whatever_their_neighbours_hold),
        cmocka_unit_test(a_wrong_name_lists_the_nearest),
        cmocka_unit_test(bad_safetensors_files_are_refused_with_the_cause),
        cmocka_unit_test(damaged_files_are_explained_or_stay_in_bounds),
        cmocka_unit_test(written_headers_follow_the_formats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
