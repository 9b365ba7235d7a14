/* The feed-forward example on files that are odd or wrong. */
#include "support/process.h"
#include "support/testing.h"

#include <stdio.h>

#define TENSOR(name, dtype, shape, offsets)                                                        \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"
#define UP_WEIGHT TENSOR("up.weight", "BF16", "5,3", "0,30")
#define UP_BIAS TENSOR("up.bias", "F16", "5", "30,40")
#define DOWN                                                                                       \
    TENSOR("down.weight", "F16", "3,5", "40,70") "," TENSOR("down.bias", "F32", "3", "70,82")

enum { DATA_BYTES = 82 };

/* Bytes from 0x30 to 0x3F make a number below 2 in any of the three types. */
static process_result run_on(const char *header, const char *type, int first_byte)
{
    FILE *file = fopen("model.safetensors", "wb");
    assert_non_null(file);
    const uint64_t size = strlen(header);
    fwrite(&size, sizeof size, 1, file);
    fputs(header, file);
    for (int i = 0; i < DATA_BYTES; i++) {
        fputc(first_byte + (i * 7 % 16), file);
    }
    assert_int_equal(fclose(file), 0);
    const char *const program = BUILT "/feed_forward/feed_forward_vulkan";
    return run_program(
        (const char *const[]){program, "model.safetensors", type, "up", "down", NULL});
}

static void any_type_and_width_is_right(void **state)
{
    (void)state;
    const char *const header = "{\"__metadata__\":{}," UP_WEIGHT "," UP_BIAS "," DOWN "}  ";
    assert_int_equal(run_on(header, "f16", 0x30).status, 0);
    assert_int_equal(run_on(header, "u4", 0x30).status, 0);
}

static void weights_beyond_f16_are_not_called_right(void **state)
{
    (void)state;
    const process_result result = run_on("{" UP_WEIGHT "," UP_BIAS "," DOWN "}", "f16", 0x50);
    assert_int_equal(result.status, 1);
    assert_contains(result.out, "WRONG");
}

static void a_bad_file_is_refused_with_the_reason(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"{", "is not a safetensors file"},
        {"{" UP_WEIGHT "}", "has no tensor named up.bias"},
        {"{" TENSOR("up.weight", "I8", "5,3", "0,15") "}", "up.weight is I8"},
        {"{" TENSOR("up.weight", "F16", "15", "0,30") "}", "must have rank 2"},
        {"{" TENSOR("up.weight", "F16", "-5,-3", "0,30") "}", "sides from 1"},
        {"{" TENSOR("up.weight", "F16", "5,3", "0,28") "}", "do not fit its shape"},
        {"{" TENSOR("up.weight", "F16", "5,3", "60,90") "}", "is cut short"},
        {"{" TENSOR("up.weight", "F16", "3,5", "0,30") "," UP_BIAS "}", "[outputs][inputs]"},
        {"{" TENSOR("up.weight", "F16", "5,2", "0,20") "," UP_BIAS "," DOWN "}", "must go back"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const process_result result = run_on(cases[i][0], "f16", 0x30);
        assert_int_equal(result.status, 1);
        assert_contains(result.err, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_type_and_width_is_right),
        cmocka_unit_test(weights_beyond_f16_are_not_called_right),
        cmocka_unit_test(a_bad_file_is_refused_with_the_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
