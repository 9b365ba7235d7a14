/* Users store packed weights, so the bytes that these tests spell out must never change. */
#include "cli/random.h"
#include "support/testing.h"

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
        const tg_type type = trial % 2 ? TG_TYPE_U4 : TG_TYPE_U8;
        const int64_t k = random_between(&random, 0, MOST);
        const int64_t n = random_between(&random, 0, MOST);
        uint8_t values[2][MOST * MOST];
        for (int64_t i = 0; i < k * n; i++) {
            values[TG_ROW_MAJOR][i] = values[TG_COLUMN_MAJOR][(i % n * k) + (i / n)] =
                (uint8_t)random_between(&random, 0, 15);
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
                 {TG_TYPE_U4, -1, "is 255"}};
    for (size_t i = 0; i < COUNT_OF(unfit); i++) {
        const int8_t values[] = {1, 2, unfit[i].value};
        uint8_t packed[16] = {0x77};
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
        cmocka_unit_test(columns_of_bytes_are_padded),
        cmocka_unit_test(either_layout_packs_alike_and_within_its_size),
        cmocka_unit_test(sizes_round_each_column_up),
        cmocka_unit_test(a_value_that_does_not_fit_is_named_before_anything_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
