/* The host reference, against published patterns and against plain loops written for each mode. */
#include "cli/random.h"
#include "support/testing.h"

#include <math.h>
#include <tilegemm/transfer.h>

enum { ELEMENTS = 1 << 16, UNTOUCHED = 0x7EEEEEEE };

/* Element i of the tensor holds i + 1, so that fill stands out. */
static int32_t tensor[ELEMENTS];
static int32_t buffer[ELEMENTS];
static int32_t restored[ELEMENTS];

static int number_the_tensor(void **state)
{
    (void)state;
    for (int32_t i = 0; i < ELEMENTS; i++) {
        tensor[i] = i + 1;
    }
    return 0;
}

static void mark_untouched(int32_t *memory, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        memory[i] = UNTOUCHED;
    }
}

static tg_transfer packed_transfer(tg_list sizes, tg_list tile)
{
    tg_transfer t = TG_TRANSFER_INIT;
    t.element = TG_TYPE_S32;
    t.sizes = t.strides = sizes;
    t.tile = tile;
    for (int64_t i = sizes.count - 1, stride = 1; i >= 0; stride *= sizes.values[i--]) {
        t.strides.values[i] = stride;
    }
    return t;
}

/* Loads into `buffer`, offering no more of it than the lowering asks for. Returns that many dwords.
 */
static size_t load(const tg_transfer *t, tg_target target)
{
    tg_lowering lowering = TG_LOWERING_INIT;
    tg_error error = TG_ERROR_INIT;
    tg_transfer_lower(t, target, &lowering, &error);
    assert_string_equal(error.message, "");
    assert_true(lowering.buffer_bytes < sizeof buffer - 4);
    const size_t dwords = (lowering.buffer_bytes + 3) / 4 % ELEMENTS;
    mark_untouched(buffer, dwords + 1);
    tg_transfer_emulate(t, target, tensor, sizeof tensor, buffer, lowering.buffer_bytes, &error);
    assert_string_equal(error.message, "");
    assert_int_equal(buffer[dwords], UNTOUCHED);
    return dwords;
}

static void store(tg_transfer t, tg_target target, size_t element_count)
{
    t.direction = TG_DIRECTION_STORE;
    mark_untouched(restored, element_count);
    tg_error error = TG_ERROR_INIT;
    tg_transfer_emulate(&t, target, buffer, sizeof buffer, restored, element_count * 4, &error);
    assert_string_equal(error.message, "");
}

static void swizzles_match_the_ptx_manuals_tables(void **state)
{
    (void)state;
    /* Which 16-byte chunk of its 128-byte line each place holds, line by line. */
    static const struct {
        tg_swizzle swizzle;
        int span;
        const char *lines;
    } patterns[] = {
        {TG_SWIZZLE_NONE, 128, "01234567"},
        {TG_SWIZZLE_32, 32, "0123456710325476"},
        {TG_SWIZZLE_64, 64, "01234567103254762301674532107654"},
        {TG_SWIZZLE_128, 128, "0123456710325476230167453210765445670123547610326745230176543210"},
        {TG_SWIZZLE_128_ATOM_32, 128, "01234567230167454567012367452301"},
        {TG_SWIZZLE_128_ATOM_64, 128, "0123456745670123"},
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        const tg_list shape = {2, {2048 / patterns[i].span, patterns[i].span / 4}};
        tg_transfer t = packed_transfer(shape, shape);
        t.swizzle = patterns[i].swizzle;
        for (t.shared_address = 0; t.shared_address <= 1024; t.shared_address += 128) {
            assert_int_equal(load(&t, TG_TARGET_SM_100A), 512);
            for (size_t place = 0; place < 512; place++) {
                const size_t chunk = (t.shared_address / 16) + (place / 4);
                const size_t source =
                    (size_t)(patterns[i].lines[chunk % strlen(patterns[i].lines)] - '0');
                assert_int_equal(buffer[place], (place / 32 * 32) + (source * 4) + (place % 4) + 1);
            }
        }
    }
}

static void nan_fill_is_a_nan_in_every_float_type(void **state)
{
    (void)state;
    static const tg_type types[] = {TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_F32, TG_TYPE_F64};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        tg_transfer t = packed_transfer((tg_list){1, {3}}, (tg_list){1, {8}});
        t.element = types[i];
        t.fill = TG_FILL_NAN;
        load(&t, TG_TARGET_SM_90A);
        double values[8];
        assert_int_equal(tg_convert(types[i], buffer, TG_TYPE_F64, values, 8, NULL), TG_OK);
        for (int j = 0; j < 8; j++) {
            assert_int_equal(isnan(values[j]) != 0, j >= 3);
        }
    }
}

static void tma_stores_clip_rows_to_16_bytes_and_tdm_exactly(void **state)
{
    (void)state;
    tg_transfer t = packed_transfer((tg_list){2, {2, 5}}, (tg_list){2, {3, 12}});
    t.strides.values[0] = 12;
    memcpy(buffer, tensor, 36 * sizeof tensor[0]);
    for (tg_target target = TG_TARGET_SM_90A; target <= TG_TARGET_GFX1250; target++) {
        store(t, target, 36);
        const int written = target == TG_TARGET_GFX1250 ? 5 : 8;
        for (int i = 0; i < 36; i++) {
            assert_int_equal(restored[i], i < 24 && i % 12 < written ? i + 1 : UNTOUCHED);
        }
    }
}

static void gather4_takes_any_rows_and_scatter4_returns_them(void **state)
{
    (void)state;
    tg_transfer t = packed_transfer((tg_list){2, {6, 8}}, (tg_list){2, {1, 4}});
    t.mode = TG_MODE_TILE_GATHER4;
    t.coordinates = (tg_list){5, {5, 0, 9, 2, 4}};
    static const int32_t expected[] = {45, 46, 47, 48, 5, 6, 7, 8, 0, 0, 0, 0, 21, 22, 23, 24};
    assert_int_equal(load(&t, TG_TARGET_SM_100A), 16);
    assert_memory_equal(buffer, expected, sizeof expected);

    store(t, TG_TARGET_SM_100A, 48);
    for (int i = 0; i < 48; i++) {
        const bool is_scattered = i % 8 >= 4 && (i / 8 == 0 || i / 8 == 2 || i / 8 == 5);
        assert_int_equal(restored[i], is_scattered ? i + 1 : UNTOUCHED);
    }
}

static void packed_nibbles_move_in_pairs(void **state)
{
    (void)state;
    tg_transfer t = packed_transfer((tg_list){2, {4, 48}}, (tg_list){2, {2, 32}});
    t.element = TG_ELEMENT_UNSIGNED(4);
    t.strides.values[0] = 64;
    t.coordinates = (tg_list){2, {1, 32}};
    static const int32_t expected[] = {13, 14, 0, 0, 21, 22, 0, 0};
    assert_int_equal(load(&t, TG_TARGET_SM_100A), 8);
    assert_memory_equal(buffer, expected, sizeof expected);
}

static void tdm_pads_and_iterates(void **state)
{
    (void)state;
    enum { U = UNTOUCHED };
    tg_transfer t = packed_transfer((tg_list){2, {2, 3}}, (tg_list){2, {2, 4}});
    t.padding = (tg_padding){2, 1};
    t.iteration = (tg_iteration){100, 13, 2};
    static const int32_t expected[] = {1, 2,   U,   3, 0,   U, 4, 5,   U,   6, 0,   U,
                                       U, 101, 102, U, 103, 0, U, 104, 105, U, 106, 0};
    assert_int_equal(load(&t, TG_TARGET_GFX1250), COUNT_OF(expected));
    assert_memory_equal(buffer, expected, sizeof expected);
}

static void wide_im2col_holds_h_still(void **state)
{
    (void)state;
    tg_transfer t = packed_transfer((tg_list){4, {2, 2, 3, 16}}, (tg_list){2, {8, 16}});
    t.mode = TG_MODE_IM2COL_W;
    t.swizzle = TG_SWIZZLE_64;
    t.lower_corner = t.upper_corner = (tg_list){1, {-1}};
    t.coordinates = (tg_list){4, {0, 1, 0, 0}};
    t.offsets = (tg_list){2, {0, 1}};
    load(&t, TG_TARGET_SM_100A);
    static const int pixels[8] = {4, 5, 9, 10, 11, -1, -1, -1};
    for (size_t row = 0; row < 8; row++) {
        const int32_t first_channel = buffer[(row * 16) + (row / 2 * 4)];
        assert_int_equal(first_channel, pixels[row] < 0 ? 0 : (pixels[row] * 16) + 1);
    }

    t.offsets.values[0] = 1;
    tg_error error = TG_ERROR_INIT;
    tg_transfer_emulate(&t, TG_TARGET_SM_100A, tensor, sizeof tensor, buffer, sizeof buffer,
                        &error);
    assert_contains(error.message, "layout_not_documented: offsets[0] asks for a halo");
}

/* What the tensor holds at an index, or 0 outside it. */
static int32_t element_at(const tg_transfer *t, const int64_t *index)
{
    int64_t offset = 0;
    for (int i = 0; i < t->sizes.count; i++) {
        if (index[i] < 0 || index[i] >= t->sizes.values[i]) {
            return 0;
        }
        offset += index[i] * t->strides.values[i];
    }
    return tensor[offset];
}

/* An im2col load must give one tap of a convolution's patch matrix, from any output pixel on. */
static void check_convolution(random_source *random)
{
    const int rank = (int)random_between(random, 3, 5);
    tg_list sizes = {rank, {2}};
    int64_t padding[TG_MAX_RANK] = {0};
    int64_t reach[TG_MAX_RANK] = {0}; /* (filter - 1) * dilation */
    for (int i = 1; i < rank - 1; i++) {
        padding[i] = random_between(random, 0, 2);
        reach[i] = random_between(random, 0, 4);
        sizes.values[i] = reach[i] + random_between(random, 1, 5);
    }
    sizes.values[rank - 1] = 8;
    tg_transfer t = packed_transfer(sizes, (tg_list){2, {random_between(random, 1, 99), 4}});
    t.mode = TG_MODE_IM2COL;
    t.steps = t.coordinates = (tg_list){rank, {1, 1, 1, 1, 1}};
    t.lower_corner.count = t.upper_corner.count = t.offsets.count = rank - 2;
    t.coordinates.values[0] = 0;
    t.coordinates.values[rank - 1] = 4;

    int64_t outputs[TG_MAX_RANK] = {0};
    int64_t first_output = 0;
    for (int i = 1; i < rank - 1; i++) {
        const int64_t stride = t.steps.values[i] = random_between(random, 1, 3);
        outputs[i] = ((sizes.values[i] + 2 * padding[i] - reach[i] - 1) / stride) + 1;
        const int64_t start = random_between(random, 0, outputs[i] - 1);
        first_output = (first_output * outputs[i]) + start;
        t.lower_corner.values[i - 1] = -padding[i];
        t.upper_corner.values[i - 1] = padding[i] - reach[i];
        t.offsets.values[i - 1] = random_between(random, 0, reach[i]);
        t.coordinates.values[i] = (start * stride) - padding[i];
    }
    const size_t count = load(&t, TG_TARGET_SM_90A);
    assert_int_equal(count, t.tile.values[0] * 4);
    for (size_t place = 0; place < count; place++) {
        int64_t index[TG_MAX_RANK] = {0};
        int64_t output = first_output + (int64_t)(place / 4);
        for (int i = rank - 2; i > 0; output /= outputs[i--]) {
            index[i] =
                (output % outputs[i] * t.steps.values[i]) - padding[i] + t.offsets.values[i - 1];
        }
        index[0] = output;
        index[rank - 1] = 4 + (int64_t)(place % 4);
        assert_int_equal(buffer[place], element_at(&t, index));
    }
}

static void im2col_gives_a_convolutions_patches(void **state)
{
    (void)state;
    random_source random = {90};
    for (int trial = 0; trial < 1000; trial++) {
        check_convolution(&random);
    }
}

static tg_transfer random_tile(random_source *random, bool is_tma, bool may_start_outside)
{
    const int rank = (int)random_between(random, 1, 5);
    tg_list sizes = {rank, {0}};
    tg_list tile = {rank, {0}};
    for (int i = 0; i < rank; i++) {
        sizes.values[i] =
            i == rank - 1 ? 4 * random_between(random, 2, 10) : random_between(random, 1, 5);
        tile.values[i] = random_between(random, 1, 5);
    }
    tg_transfer t = packed_transfer(sizes, tile);
    t.sizes.values[rank - 1] -= is_tma ? 4 : random_between(random, 0, 7); /* Leaves a gap. */
    if (!is_tma) {
        return t;
    }
    t.swizzle = (tg_swizzle)random_between(random, TG_SWIZZLE_NONE, TG_SWIZZLE_128);
    t.tile.values[rank - 1] = t.swizzle ? 4 << t.swizzle : 4 * tile.values[rank - 1];
    t.shared_address = 128 * (uint64_t)random_between(random, 0, 15);
    t.steps.count = t.coordinates.count = rank;
    for (int i = 0; i < rank; i++) {
        t.steps.values[i] = random_between(random, 1, 3);
        t.coordinates.values[i] = random_between(random, may_start_outside ? -1 : 0, 1);
    }
    t.coordinates.values[rank - 1] *= 4;
    return t;
}

/* The element at a place in the plain image. TMA ignores the innermost step. */
static int32_t tile_element(const tg_transfer *t, size_t place)
{
    int64_t index[TG_MAX_RANK] = {0};
    int64_t rest = (int64_t)place;
    for (int64_t i = t->sizes.count - 1; i >= 0; i--) {
        const int64_t step =
            t->steps.count == 0 || i == t->sizes.count - 1 ? 1 : t->steps.values[i];
        const int64_t taken = (t->tile.values[i] + step - 1) / step;
        index[i] = t->coordinates.values[i] + (rest % taken * step);
        rest /= taken;
    }
    assert_int_equal(rest, 0);
    return element_at(t, index);
}

static void tiled_loads_match_plain_loops(void **state)
{
    (void)state;
    random_source random = {100};
    for (int trial = 0; trial < 2000; trial++) {
        const bool is_tma = trial % 2 == 0;
        tg_transfer t = random_tile(&random, is_tma, true);
        t.swizzle = TG_SWIZZLE_NONE;
        if (!is_tma) {
            t.padding =
                (tg_padding){2 << random_between(&random, 0, 4), random_between(&random, 1, 5)};
        }
        const size_t count = load(&t, is_tma ? TG_TARGET_SM_90A : TG_TARGET_GFX1250);
        const size_t interval = is_tma ? count : (size_t)t.padding.interval;
        size_t plain_place = 0;
        for (size_t place = 0; place < count; place++) {
            const bool is_padding = place % (interval + (size_t)t.padding.amount) >= interval;
            assert_int_equal(buffer[place],
                             is_padding ? UNTOUCHED : tile_element(&t, plain_place++));
        }
    }
}

static void a_store_returns_exactly_what_a_load_took(void **state)
{
    (void)state;
    random_source random = {120};
    static bool was_taken[ELEMENTS + 1];
    int taken_count = 0;
    for (int trial = 0; trial < 2000; trial++) {
        const tg_target target =
            (tg_target)random_between(&random, TG_TARGET_SM_90A, TG_TARGET_GFX1250);
        const tg_transfer t = random_tile(&random, target != TG_TARGET_GFX1250, false);
        const size_t tensor_count = (size_t)(t.strides.values[0] * t.sizes.values[0]);
        const size_t count = load(&t, target);
        memset(was_taken, 0, tensor_count + 1);
        for (size_t place = 0; place < count; place++) {
            was_taken[tile_element(&t, place)] = true;
        }
        store(t, target, tensor_count);
        for (size_t i = 0; i < tensor_count; i++) {
            assert_int_equal(restored[i], was_taken[i + 1] ? tensor[i] : UNTOUCHED);
            taken_count += was_taken[i + 1];
        }
    }
    assert_true(taken_count > 20000);
}

static void an_im2col_store_returns_what_its_load_took(void **state)
{
    (void)state;
    tg_transfer t = packed_transfer((tg_list){4, {2, 3, 4, 8}}, (tg_list){2, {20, 8}});
    t.mode = TG_MODE_IM2COL;
    t.swizzle = TG_SWIZZLE_32;
    t.lower_corner = (tg_list){2, {0, 1}};
    t.upper_corner = (tg_list){2, {-1, 0}};
    load(&t, TG_TARGET_SM_90A);
    store(t, TG_TARGET_SM_90A, 192);
    for (int i = 0; i < 192; i++) {
        assert_int_equal(restored[i], i / 8 % 4 >= 1 && i / 32 % 3 < 2 ? i + 1 : UNTOUCHED);
    }
}

static void a_refused_store_writes_nothing(void **state)
{
    (void)state;
    tg_transfer t = packed_transfer((tg_list){2, {4, 4}}, (tg_list){2, {4, 4}});
    t.direction = TG_DIRECTION_STORE;
    mark_untouched(restored, 16);
    assert_int_equal(tg_transfer_emulate(&t, TG_TARGET_SM_90A, tensor, 64, restored, 63, NULL),
                     TG_INVALID_ARGUMENT);
    for (int i = 0; i < 16; i++) {
        assert_int_equal(restored[i], UNTOUCHED);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(swizzles_match_the_ptx_manuals_tables),
        cmocka_unit_test(nan_fill_is_a_nan_in_every_float_type),
        cmocka_unit_test(tma_stores_clip_rows_to_16_bytes_and_tdm_exactly),
        cmocka_unit_test(gather4_takes_any_rows_and_scatter4_returns_them),
        cmocka_unit_test(packed_nibbles_move_in_pairs),
        cmocka_unit_test(tdm_pads_and_iterates),
        cmocka_unit_test(wide_im2col_holds_h_still),
        cmocka_unit_test(im2col_gives_a_convolutions_patches),
        cmocka_unit_test(tiled_loads_match_plain_loops),
        cmocka_unit_test(a_store_returns_exactly_what_a_load_took),
        cmocka_unit_test(an_im2col_store_returns_what_its_load_took),
        cmocka_unit_test(a_refused_store_writes_nothing),
    };
    return cmocka_run_group_tests(tests, number_the_tensor, NULL);
}
