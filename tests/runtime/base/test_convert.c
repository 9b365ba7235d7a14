#include "base/arithmetic.h"
#include "base/types.h"
#include "support/testing.h"

#include <math.h>

static const tg_type narrow_floats[] = {TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_E4M3, TG_TYPE_E5M2};

static double value_of(tg_type type, uint32_t bits)
{
    double value = 0;
    assert_int_equal(tg_convert(type, &bits, TG_TYPE_F64, &value, 1, NULL), TG_OK);
    return value;
}

static uint32_t bits_of(tg_type type, double value)
{
    uint32_t bits = 0;
    assert_int_equal(tg_convert(TG_TYPE_F64, &value, type, &bits, 1, NULL), TG_OK);
    return bits;
}

static void known_values_have_their_bits(void **state)
{
    (void)state;
    static const struct {
        tg_type type;
        uint32_t bits;
        double value;
    } known[] = {
        {TG_TYPE_F16, 0x3C00, 1},
        {TG_TYPE_F16, 0x7BFF, 65504},
        {TG_TYPE_F16, 0x0001, 0x1p-24},
        {TG_TYPE_F16, 0xFC00, -INFINITY},
        {TG_TYPE_BF16, 0xC049, -3.140625},
        {TG_TYPE_BF16, 0x0001, 0x1p-133},
        {TG_TYPE_F32, 0x00000001, 0x1p-149},
        {TG_TYPE_F32, 0x7F7FFFFF, 0x1.fffffep127},
        {TG_TYPE_E4M3, 0x7E, 448},
        {TG_TYPE_E4M3, 0x78, 256},
        {TG_TYPE_E4M3, 0x01, 0x1p-9},
        {TG_TYPE_E5M2, 0x7B, 57344},
        {TG_TYPE_E5M2, 0x7C, INFINITY},
        {TG_TYPE_S8, 0x80, -128},
        {TG_TYPE_U8, 0xFF, 255},
        {TG_TYPE_S32, 0x80000000, -0x1p31},
    };
    for (size_t i = 0; i < TG_COUNT_OF(known); i++) {
        assert_true(value_of(known[i].type, known[i].bits) == known[i].value);
        assert_int_equal(bits_of(known[i].type, known[i].value), known[i].bits);
    }
}

static void every_gap_rounds_to_nearest_even(void **state)
{
    (void)state;
    for (size_t i = 0; i < TG_COUNT_OF(narrow_floats); i++) {
        const tg_type type = narrow_floats[i];
        const uint32_t sign = 1U << (tg_type_bits(type) - 1);
        for (uint32_t low = 0; isfinite(value_of(type, low + 1)); low++) {
            const double middle = (value_of(type, low) + value_of(type, low + 1)) / 2;
            assert_int_equal(bits_of(type, -value_of(type, low)), sign | low);
            assert_int_equal(bits_of(type, nextafter(middle, 0)), low);
            assert_int_equal(bits_of(type, middle), low + (low % 2));
            assert_int_equal(bits_of(type, nextafter(middle, INFINITY)), low + 1);
        }
    }
}

/* By the OCP specification's formulas. */
static double fp8_by_definition(tg_type type, uint32_t bits)
{
    const int fraction_bits = type == TG_TYPE_E4M3 ? 3 : 2;
    const int bias = type == TG_TYPE_E4M3 ? 7 : 15;
    const int exponent = (int)(bits & 0x7F) >> fraction_bits;
    const double fraction = ldexp(bits % (1U << fraction_bits), -fraction_bits);
    double magnitude = exponent ? ldexp(1 + fraction, exponent - bias) : ldexp(fraction, 1 - bias);
    if (type == TG_TYPE_E4M3 ? (bits & 0x7F) == 0x7F : exponent == 31) {
        magnitude = fraction == 0 ? INFINITY : NAN;
    }
    return bits & 0x80 ? -magnitude : magnitude;
}

static void every_fp8_value_widens_exactly_and_comes_back(void **state)
{
    (void)state;
    const tg_type wider[] = {TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_F32};
    for (tg_type type = TG_TYPE_E4M3; type <= TG_TYPE_E5M2; type++) {
        for (uint32_t i = 0; i < 256 * TG_COUNT_OF(wider); i++) {
            const uint32_t bits = i % 256;
            uint32_t wide = 0;
            uint32_t back = 0;
            assert_int_equal(tg_convert(type, &bits, wider[i / 256], &wide, 1, NULL), TG_OK);
            assert_int_equal(tg_convert(wider[i / 256], &wide, type, &back, 1, NULL), TG_OK);
            const double expected = fp8_by_definition(type, bits);
            if (isnan(expected)) {
                assert_true(isnan(value_of(wider[i / 256], wide)));
                assert_true(isnan(fp8_by_definition(type, back)));
            } else {
                assert_true(value_of(wider[i / 256], wide) == expected);
                assert_int_equal(back, bits);
            }
        }
    }
}

static void floats_overflow_and_keep_nan(void **state)
{
    (void)state;
    assert_int_equal(bits_of(TG_TYPE_F16, 65519.99), 0x7BFF);
    assert_int_equal(bits_of(TG_TYPE_F16, 65520), 0x7C00);
    assert_int_equal(bits_of(TG_TYPE_E4M3, 464), 0x7E);
    assert_true(isnan(value_of(TG_TYPE_E4M3, bits_of(TG_TYPE_E4M3, 465))));
    assert_int_equal(bits_of(TG_TYPE_F32, 1e300), 0x7F800000);
    assert_int_equal(bits_of(TG_TYPE_F32, 1e-300), 0);
    for (size_t i = 0; i < TG_COUNT_OF(narrow_floats); i++) {
        assert_true(isnan(value_of(narrow_floats[i], bits_of(narrow_floats[i], NAN))));
    }
}

static void integers_round_or_name_what_does_not_fit(void **state)
{
    (void)state;
    assert_int_equal(bits_of(TG_TYPE_U8, 2.5), 2);
    assert_int_equal(bits_of(TG_TYPE_U8, 3.5), 4);
    assert_int_equal(bits_of(TG_TYPE_U8, -0.5), 0);
    const double unfit[] = {127.5, -129, NAN, INFINITY};
    for (size_t i = 0; i < TG_COUNT_OF(unfit); i++) {
        int8_t to[2];
        tg_error error = TG_ERROR_INIT;
        assert_int_equal(
            tg_convert(TG_TYPE_F64, (double[]){1, unfit[i]}, TG_TYPE_S8, to, 2, &error),
            TG_INVALID_ARGUMENT);
        assert_int_equal(error.value, 1);
        assert_contains(error.message, "s8 cannot hold");
    }
    assert_int_equal(tg_convert(99, unfit, TG_TYPE_S8, NULL, 0, NULL), TG_INVALID_ARGUMENT);
    assert_int_equal(tg_convert(TG_TYPE_F64, unfit, TG_TYPE_S4, NULL, 0, NULL), TG_UNSUPPORTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_values_have_their_bits),
        cmocka_unit_test(every_gap_rounds_to_nearest_even),
        cmocka_unit_test(every_fp8_value_widens_exactly_and_comes_back),
        cmocka_unit_test(floats_overflow_and_keep_nan),
        cmocka_unit_test(integers_round_or_name_what_does_not_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
