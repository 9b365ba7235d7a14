/* Users store packed weights, so the bytes that these tests spell out must never change. */
#include "cli/random.h"
#include "support/testing.h"

#include <math.h>
#include <tilegemm/tilegemm.h>

static void nibbles_lie_as_documented(void **state)
{
    (void)state;
    const uint8_t counting[] = {0, 1, 2, 3, 4, 5, 6, 7, 15, 14};
    uint8_t packed[16];
    memset(packed, 0xAA, sizeof packed);
    assert_int_equal(tg_weights_pack(TG_TYPE_U4, 10, 1, TG_ROW_MAJOR, counting, packed, NULL),
                     TG_OK);
    const uint8_t unsigned_bytes[16] = {0x20, 0x64, 0x31, 0x75, 0x0F, 0, 0x0E};
    assert_memory_equal(packed, unsigned_bytes, sizeof packed);

    const int8_t extremes[] = {-8, 7, -1};
    assert_int_equal(tg_weights_pack(TG_TYPE_S4, 3, 1, TG_ROW_MAJOR, extremes, packed, NULL),
                     TG_OK);
    const uint8_t signed_bytes[16] = {0xF8, 0, 0x07};
    assert_memory_equal(packed, signed_bytes, sizeof packed);
}

static void high_bits_follow_the_padded_nibbles(void **state)
{
    (void)state;
    uint8_t packed[48];
    const uint8_t fives[34] = {[0] = 0x11, [3] = 0x12, [30] = 0x10, [33] = 0x1F};
    memset(packed, 0xAA, sizeof packed);
    assert_int_equal(tg_weights_size(TG_TYPE_U5, 34, 1), sizeof packed);
    assert_int_equal(tg_weights_pack(TG_TYPE_U5, 34, 1, TG_ROW_MAJOR, fives, packed, NULL), TG_OK);
    const uint8_t of_fives[48] = {[0] = 0x01,  [2] = 0x20,  [18] = 0x0F, [32] = 0x01,
                                  [33] = 0x80, [34] = 0x02, [38] = 0x01};
    assert_memory_equal(packed, of_fives, sizeof packed);

    const int8_t sixes[18] = {[0] = -32, [1] = 31, [2] = -1, [15] = 16, [17] = -17};
    assert_int_equal(tg_weights_size(TG_TYPE_S6, 18, 1), 32);
    assert_int_equal(tg_weights_pack(TG_TYPE_S6, 18, 1, TG_ROW_MAJOR, sixes, packed, NULL), TG_OK);
    const uint8_t of_sixes[32] = {[0] = 0xF0,  [2] = 0x0F,  [10] = 0x0F, [16] = 0x0E,
                                  [18] = 0x01, [19] = 0x40, [22] = 0x02};
    assert_memory_equal(packed, of_sixes, sizeof of_sixes);
}

static void a_code_is_read_from_its_own_bits(void **state)
{
    (void)state;
    const struct {
        tg_type type;
        uint32_t code;
        float value;
    } codes[] = {{TG_TYPE_S4, 0x18, -8},    {TG_TYPE_U4, 0xFF, 15},    {TG_TYPE_S5, 0x10, -16},
                 {TG_TYPE_U5, 0x3F, 31},    {TG_TYPE_S6, 0xFF, -1},    {TG_TYPE_S6, 0x1F, 31},
                 {TG_TYPE_U6, 0x60, 32},    {TG_TYPE_S8, 0x180, -128}, {TG_TYPE_U8, 0x1FF, 255},
                 {TG_TYPE_E2M1, 0x1, 0.5F}, {TG_TYPE_E2M1, 0x1F, -6},  {TG_TYPE_IQ4, 0x0, -127},
                 {TG_TYPE_IQ4, 0xF8, 1},    {TG_TYPE_NF4, 0x7, 0},     {TG_TYPE_NF4, 0xF, 1}};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        assert_true(tg_code_value(codes[i].type, codes[i].code) == codes[i].value);
    }
    const tg_type others[] = {TG_TYPE_NONE, TG_TYPE_F16,    TG_TYPE_S32, TG_TYPE_E4M3,
                              TG_TYPE_E8M0, TG_TYPE_S8_F16, 1000};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_true(isnan(tg_code_value(others[i], 1)));
        assert_int_equal(tg_weights_size(others[i], 32, 1), 0);
    }
}

static void columns_of_bytes_are_padded(void **state)
{
    (void)state;
    const int8_t rows[3][2] = {{1, -128}, {2, 127}, {3, -1}};
    int8_t packed[2][16];
    memset(packed, 0x55, sizeof packed);
    assert_int_equal(tg_weights_pack(TG_TYPE_S8, 3, 2, TG_ROW_MAJOR, rows, packed, NULL), TG_OK);
    const int8_t columns[2][16] = {{1, 2, 3}, {-128, 127, -1}};
    assert_memory_equal(packed, columns, sizeof packed);
}

static void either_layout_packs_alike_and_within_its_size(void **state)
{
    (void)state;
    enum { MOST = 70, ROOM = (MOST * 80) + 1 };
    random_source random = {8};
    for (int trial = 0; trial < 100; trial++) {
        const tg_type type =
            (const tg_type[]){TG_TYPE_U4, TG_TYPE_U5, TG_TYPE_U6, TG_TYPE_U8}[trial % 4];
        const int64_t k = random_between(&random, 0, MOST);
        const int64_t n = random_between(&random, 0, MOST);
        uint8_t values[2][MOST * MOST];
        for (int64_t i = 0; i < k * n; i++) {
            values[TG_ROW_MAJOR][i] = values[TG_COLUMN_MAJOR][(i % n * k) + (i / n)] =
                (uint8_t)random_between(&random, 0, (1 << tg_type_bits(type)) - 1);
        }
        uint8_t packed[2][ROOM];
        const uint64_t size = tg_weights_size(type, k, n);
        for (tg_layout layout = 0; layout < 2; layout++) {
            memset(packed[layout], 0xA0 + (int)layout, ROOM);
            assert_int_equal(
                tg_weights_pack(type, k, n, layout, values[layout], packed[layout], NULL), TG_OK);
            assert_int_equal(packed[layout][size], 0xA0 + layout);
        }
        assert_memory_equal(packed[0], packed[1], size);
    }
}

static void sizes_round_each_column_up(void **state)
{
    (void)state;
    assert_int_equal(tg_weights_size(TG_TYPE_S4, 32, 3), 48);
    assert_int_equal(tg_weights_size(TG_TYPE_S4, 33, 3), 96);
    assert_int_equal(tg_weights_size(TG_TYPE_U8, 17, 3), 96);
    assert_int_equal(tg_weights_size(TG_TYPE_S8, TG_MAX_SIZE, TG_MAX_SIZE),
                     (UINT64_C(1) << 31) * TG_MAX_SIZE);
    assert_int_equal(tg_weights_size(TG_TYPE_F16, 32, 3), 0);
    assert_int_equal(tg_weights_size(TG_TYPE_S4, -1, 3), 0);
}

static void a_value_that_does_not_fit_is_named_before_anything_is_written(void **state)
{
    (void)state;
    const struct {
        tg_type type;
        int8_t value;
        const char *words;
    } unfit[] = {{TG_TYPE_S4, 8, "is 8, but s4 holds -8 to 7"},
                 {TG_TYPE_S4, -9, "is -9"},
                 {TG_TYPE_U4, 16, "is 16, but u4 holds 0 to 15"},
                 {TG_TYPE_U4, -1, "is 255"},
                 {TG_TYPE_S5, 16, "is 16, but s5 holds -16 to 15"},
                 {TG_TYPE_U5, 32, "is 32, but u5 holds 0 to 31"},
                 {TG_TYPE_S6, -33, "is -33, but s6 holds -32 to 31"},
                 {TG_TYPE_U6, 64, "is 64, but u6 holds 0 to 63"},
                 {TG_TYPE_NF4, 16, "is 16, but nf4 holds 0 to 15"}};
    for (size_t i = 0; i < COUNT_OF(unfit); i++) {
        const int8_t values[] = {1, 2, unfit[i].value};
        uint8_t packed[32] = {0x77};
        tg_error error = TG_ERROR_INIT;
        assert_int_equal(tg_weights_pack(unfit[i].type, 3, 1, TG_ROW_MAJOR, values, packed, &error),
                         TG_INVALID_ARGUMENT);
        assert_int_equal(error.value, 2);
        assert_contains(error.message, unfit[i].words);
        assert_int_equal(packed[0], 0x77);
    }
    assert_int_equal(tg_weights_pack(TG_TYPE_S32, 0, 0, TG_ROW_MAJOR, NULL, NULL, NULL),
                     TG_INVALID_ARGUMENT);
    assert_int_equal(tg_weights_pack(TG_TYPE_S8, 1, 1, TG_ROW_MAJOR, NULL, NULL, NULL),
                     TG_INVALID_ARGUMENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nibbles_lie_as_documented),
        cmocka_unit_test(high_bits_follow_the_padded_nibbles),
        cmocka_unit_test(a_code_is_read_from_its_own_bits),
        cmocka_unit_test(columns_of_bytes_are_padded),
        cmocka_unit_test(either_layout_packs_alike_and_within_its_size),
        cmocka_unit_test(sizes_round_each_column_up),
        cmocka_unit_test(a_value_that_does_not_fit_is_named_before_anything_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
