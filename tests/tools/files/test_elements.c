#include "tools/files/fixtures.h"

#include "cli/random.h"
#include "files/elements.h"

#include <math.h>

static conversion_losses losses; /* Of the last conversion. */

static element_span span_of(const char *npy_name, bool is_big_endian, const void *bytes,
                            size_t count)
{
    return (element_span){element_type_named(text_of(npy_name), true), is_big_endian, bytes, count};
}

static void every_type_is_read_in_both_byte_orders(void **state)
{
    (void)state;
    static const struct {
        const char *type;
        uint64_t bits;
        double value;
    } samples[] = {
        {"f2", 0xC100, -2.5},
        {"f4", 0x3FC00000, 1.5},
        {"f8", 0x3FF0000000000001, 1 + 0x1p-52},
        {"i1", 0x80, -128},
        {"i2", 0xFFFE, -2},
        {"i4", 0x80000001, -2147483647},
        {"i8", UINT64_C(1) << 63, -0x1p63},
        {"u1", 0xFF, 255},
        {"u2", 0xFFFE, 65534},
        {"u4", 0x80000001, 2147483649},
        {"u8", UINT64_C(1) << 63, 0x1p63},
        {"b1", 2, 1},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(samples); i++) {
        unsigned char bytes[9] = {0}; /* The element starts at an odd address. */
        const element_span span = span_of(samples[i / 2].type, i % 2 == 1, bytes + 1, 1);
        for (size_t byte = 0; byte < span.type->size; byte++) {
            bytes[span.is_big_endian ? span.type->size - byte : 1 + byte] =
                (unsigned char)(samples[i / 2].bits >> (8 * byte));
        }
        double value = 0;
        assert_int_equal(elements_convert("f", &span, TG_TYPE_F64, &value, &losses), CLI_SUCCESS);
        assert_true(value == samples[i / 2].value);
    }
}

static void values_are_rounded_only_once(void **state)
{
    (void)state;
    /* Just above a tie between two f16 values; f32 would put it on the tie. */
    const double above_tie = 1 + 0x1p-11 + 0x1p-40;
    element_span span = span_of("f8", false, &above_tie, 1);
    uint16_t half = 0;
    assert_int_equal(elements_convert("f", &span, TG_TYPE_F16, &half, &losses), CLI_SUCCESS);
    assert_int_equal(half, 0x3C01);

    /* Likewise for integers beside a tie between two f32 values, and f64. */
    random_source source = {3};
    for (int trial = 0; trial < 1000; trial++) {
        const int64_t below = random_between(&source, 1 << 23, (1 << 24) - 1);
        const int64_t step = INT64_C(1) << random_between(&source, 2, 39);
        const int64_t side = random_between(&source, -1, 1);
        const int64_t sign = trial % 2 == 0 ? 1 : -1;
        const int64_t integer = sign * ((below * step) + (step / 2) + side);
        const bool rounds_up = side > 0 || (side == 0 && below % 2 == 1);
        span = span_of("i8", false, &integer, 1);
        float rounded = 0;
        assert_int_equal(elements_convert("f", &span, TG_TYPE_F32, &rounded, &losses), CLI_SUCCESS);
        assert_true(rounded == (float)(sign * (below + rounds_up)) * (float)step);
    }
}

static void long_arrays_are_converted_and_measured_to_the_end(void **state)
{
    (void)state;
    enum { COUNT = 5000 };
    static int16_t values[COUNT];
    static int32_t widened[COUNT];
    for (int i = 0; i < COUNT; i++) {
        values[i] = (int16_t)((i % 101) - 7);
    }
    values[COUNT - 1] = 300;
    const element_span span = span_of("i2", false, values, COUNT);
    assert_int_equal(elements_convert("f", &span, TG_TYPE_S32, widened, &losses), CLI_SUCCESS);
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(widened[i], values[i]);
    }
    const value_range range = elements_census(&span).range;
    assert_true(range.least == -7 && range.most == 300);
    assert_refused(elements_convert("f", &span, TG_TYPE_S8, widened, &losses),
                   "f: element 4999 is 300, which s8 cannot hold");
}

static void values_that_overflow_or_vanish_are_counted(void **state)
{
    (void)state;
    const double values[] = {65519, 65520, -1e9,   0x1p-25,  0x1.1p-25,
                             0,     1e-40, -1e-50, INFINITY, NAN};
    element_span span = span_of("f8", false, values, COUNT_OF(values));
    uint16_t rounded[2 * COUNT_OF(values)];
    assert_int_equal(elements_convert("f", &span, TG_TYPE_F16, rounded, &losses), CLI_SUCCESS);
    assert_true(losses.overflowed == 2 && losses.vanished == 3 && losses.faded == 0);
    assert_memory_equal(rounded, ((uint16_t[]){0x7BFF, 0x7C00, 0xFC00, 0, 1}), 10);
    assert_int_equal(elements_convert("f", &span, TG_TYPE_F32, rounded, &losses), CLI_SUCCESS);
    assert_true(losses.overflowed == 0 && losses.vanished == 1 && losses.faded == 1);

    span = span_of("f8", false, (double[]){3, 0.4}, 2);
    assert_refused(elements_convert("f", &span, TG_TYPE_S8, rounded, &losses), "element 1 is 0.4");
}

static void a_bare_exponent_is_a_power_of_two(void **state)
{
    (void)state;
    const element_span span = {element_type_named(text_of("F8_E8M0"), false), false,
                               (const unsigned char[]){0, 127, 254, 255}, 4};
    float values[4];
    assert_int_equal(elements_convert("f", &span, TG_TYPE_F32, values, &losses), CLI_SUCCESS);
    assert_true(values[0] == 0x1p-127F && values[1] == 1 && values[2] == 0x1p127F &&
                isnan(values[3]));
    assert_int_equal(losses.overflowed + losses.vanished + losses.faded, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_is_read_in_both_byte_orders),
        cmocka_unit_test(values_are_rounded_only_once),
        cmocka_unit_test(long_arrays_are_converted_and_measured_to_the_end),
        cmocka_unit_test(values_that_overflow_or_vanish_are_counted),
        cmocka_unit_test(a_bare_exponent_is_a_power_of_two),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
