/* The driver's arguments for known transfers, and the conventions of the public structs. */
#include "forms.h"

static tg_lowering lowered(const tg_transfer *transfer, tg_target target)
{
    tg_lowering lowering = TG_LOWERING_INIT;
    tg_error error = TG_ERROR_INIT;
    tg_transfer_lower(transfer, target, &lowering, &error);
    assert_string_equal(error.message, "");
    return lowering;
}

static void assert_lowers_to(const tg_transfer *transfer, tg_target target, tg_lowering expected)
{
    expected.struct_size = sizeof expected;
    const tg_lowering lowering = lowered(transfer, target);
    assert_memory_equal(&lowering, &expected, sizeof expected);
}

static void tiled_arguments_are_innermost_first_with_byte_strides(void **state)
{
    (void)state;
    tg_transfer t = TG_TRANSFER_INIT;
    t.element = TG_TYPE_BF16;
    t.address = 0x7F1234567890;
    t.sizes = (tg_list){3, {INT64_C(1) << 32, 300, 1000}};
    t.strides = (tg_list){3, {INT64_C(1) << 38, 1008, 1}};
    t.tile = (tg_list){3, {2, 127, 64}};
    t.steps = (tg_list){3, {1, 2, 3}};
    t.swizzle = TG_SWIZZLE_128;
    t.l2_promotion = TG_L2_128;
    t.fill = TG_FILL_NAN;
    assert_lowers_to(&t, TG_TARGET_SM_90A,
                     (tg_lowering){.encoding = TG_ENCODING_TILED,
                                   .moved_bytes = 16384,
                                   .buffer_bytes = 16384,
                                   .tensor_map = {.data_type = 9,
                                                  .rank = 3,
                                                  .global_address = 0x7F1234567890,
                                                  .global_dim = {1000, 300, UINT64_C(1) << 32},
                                                  .global_strides = {2016, UINT64_C(1) << 39},
                                                  .box_dim = {64, 127, 2},
                                                  .element_strides = {3, 2, 1},
                                                  .swizzle = 3,
                                                  .l2_promotion = 2,
                                                  .oob_fill = 1}});
}

static void im2col_corners_put_w_first(void **state)
{
    (void)state;
    tg_transfer t = TG_TRANSFER_INIT;
    t.mode = TG_MODE_IM2COL;
    t.element = TG_TYPE_F32;
    t.sizes = (tg_list){4, {2, 14, 9, 32}};
    t.strides = (tg_list){4, {4032, 288, 32, 1}};
    t.tile = (tg_list){2, {300, 8}};
    t.steps = (tg_list){4, {1, 3, 2, 1}};
    t.lower_corner = (tg_list){2, {-1, -2}};
    t.upper_corner = (tg_list){2, {-3, 4}};
    assert_lowers_to(&t, TG_TARGET_SM_90A,
                     (tg_lowering){.encoding = TG_ENCODING_IM2COL,
                                   .moved_bytes = 9600,
                                   .buffer_bytes = 9600,
                                   .tensor_map = {.data_type = 7,
                                                  .rank = 4,
                                                  .global_dim = {32, 9, 14, 2},
                                                  .global_strides = {128, 1152, 16128},
                                                  .element_strides = {1, 2, 3, 1},
                                                  .lower_corner = {-2, -1},
                                                  .upper_corner = {4, -3},
                                                  .channels_per_pixel = 8,
                                                  .pixels_per_column = 300}});
}

static void assert_bytes(const tg_transfer *t, tg_target target, uint64_t moved, uint64_t buffer)
{
    const tg_lowering lowering = lowered(t, target);
    assert_int_equal(lowering.moved_bytes, moved);
    assert_int_equal(lowering.buffer_bytes, buffer);
}

static void byte_counts_follow_the_mode(void **state)
{
    (void)state;
    tg_transfer t = form_transfer(TG_MODE_TILE_GATHER4, 2); /* Rows of 128 bytes. */
    assert_bytes(&t, TG_TARGET_SM_100A, 512, 512);
    t.tile.values[1] = 8;
    assert_bytes(&t, TG_TARGET_SM_100A, 64, 512);

    t = form_transfer(TG_MODE_IM2COL_W, 4);
    t.offsets = (tg_list){2, {2, 5}};
    assert_bytes(&t, TG_TARGET_SM_100A, 384, 384);
    t.mode = TG_MODE_IM2COL_W_128;
    assert_bytes(&t, TG_TARGET_SM_100A, 17408, 17408);

    t = form_transfer(TG_MODE_TILE, 3);
    t.interleave = TG_INTERLEAVE_16;
    assert_bytes(&t, TG_TARGET_SM_90A, 0, 0);

    t = form_transfer(TG_MODE_TILE, 5);
    t.swizzle = TG_SWIZZLE_NONE;
    t.tile = (tg_list){5, {65535, 65535, 65535, 65535, 65535}};
    assert_bytes(&t, TG_TARGET_GFX1250, UINT64_MAX, UINT64_MAX);
}

static void padded_elements_grow_in_the_buffer(void **state)
{
    (void)state;
    tg_transfer t = TG_TRANSFER_INIT;
    t.element = TG_ELEMENT_U6_PADDED;
    t.sizes = (tg_list){2, {16, 256}};
    t.strides = (tg_list){2, {256, 1}};
    t.tile = (tg_list){2, {2, 128}};
    assert_bytes(&t, TG_TARGET_SM_100A, 192, 256);
    assert_int_equal(lowered(&t, TG_TARGET_SM_100A).tensor_map.global_strides[0], 192);
}

static void strides_may_overlap_unless_nesting_is_asked_for(void **state)
{
    (void)state;
    tg_transfer t = form_transfer(TG_MODE_TILE, 3);
    t.strides = (tg_list){3, {64, 4096, 1}}; /* Strips of a matrix, several to a load. */
    assert_int_equal(tg_transfer_verify(&t, TG_TARGET_SM_90A, NULL), TG_OK);
    t.flags = TG_TRANSFER_NESTED_STRIDES;
    assert_int_equal(tg_transfer_verify(&t, TG_TARGET_SM_90A, NULL), TG_INVALID_ARGUMENT);
}

static void structs_of_a_later_release_work(void **state)
{
    (void)state;
    struct {
        tg_transfer transfer;
        uint64_t addition;
    } in = {form_transfer(TG_MODE_TILE, 2), 0};
    struct {
        tg_lowering lowering;
        uint64_t addition;
    } out = {TG_LOWERING_INIT, 0};
    in.transfer.struct_size = sizeof in;
    out.lowering.struct_size = sizeof out;
    assert_int_equal(tg_transfer_lower(&in.transfer, TG_TARGET_SM_90A, &out.lowering, NULL), TG_OK);
    assert_int_equal(out.lowering.struct_size, sizeof out);
    assert_int_equal(out.lowering.tensor_map.rank, 2);
    assert_int_equal(out.addition, 0);

    in.addition = 1;
    assert_int_equal(tg_transfer_verify(&in.transfer, TG_TARGET_SM_90A, NULL), TG_UNSUPPORTED);
}

static void missing_and_unset_arguments_are_refused(void **state)
{
    (void)state;
    const tg_transfer t = form_transfer(TG_MODE_TILE, 2);
    const tg_target target = TG_TARGET_SM_90A;
    tg_lowering unset_lowering = {0};
    tg_ptx_form unset_form = {0};
    char byte = 0;
    const tg_status statuses[] = {
        tg_transfer_verify(NULL, target, NULL),
        tg_transfer_verify(&(tg_transfer){0}, target, NULL),
        tg_transfer_verify(&t, TG_TARGET_NONE, NULL),
        tg_transfer_verify(&t, TG_TARGET_GFX1250 + 1, NULL),
        tg_transfer_lower(&t, target, NULL, NULL),
        tg_transfer_lower(&t, target, &unset_lowering, NULL),
        tg_transfer_ptx(&t, target, NULL, NULL),
        tg_transfer_ptx(&t, target, &unset_form, NULL),
        tg_transfer_fold(&t, target, NULL, NULL),
        tg_transfer_bind(NULL, NULL, NULL, NULL),
        tg_transfer_emulate(&t, target, NULL, SIZE_MAX, &byte, SIZE_MAX, NULL),
        tg_transfer_emulate(&t, target, &byte, SIZE_MAX, NULL, SIZE_MAX, NULL),
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        assert_int_equal(statuses[i], TG_INVALID_ARGUMENT);
    }
    tg_folded_transfer_destroy(NULL);
}

static void every_type_is_an_element(void **state)
{
    (void)state;
    tg_transfer t = form_transfer(TG_MODE_TILE, 2);
    t.swizzle = TG_SWIZZLE_NONE;
    for (t.element = TG_TYPE_F16; t.element <= TG_TYPE_U4; t.element++) {
        const uint32_t bits = tg_type_bits(t.element);
        assert_int_equal(tg_element_from_name(tg_type_name(t.element)), t.element);
        assert_int_equal(tg_element_bits(t.element), bits);
        assert_int_equal(lowered(&t, TG_TARGET_SM_100A).moved_bytes, t.tile.values[1] * bits / 8);
    }
    /* Codes of weights have layouts that no transfer knows. */
    assert_int_equal(tg_element_from_name("u6"), TG_ELEMENT_UNSIGNED(6));
    assert_int_equal(tg_element_from_name("nf4"), TG_TYPE_NONE);
}

static void names_are_read_strictly(void **state)
{
    (void)state;
    for (tg_target target = TG_TARGET_SM_90A; target <= TG_TARGET_GFX1250; target++) {
        assert_int_equal(tg_target_from_name(tg_target_name(target)), target);
    }
    assert_null(tg_target_name(TG_TARGET_NONE));
    assert_null(tg_target_name(TG_TARGET_GFX1250 + 1));
    assert_int_equal(tg_element_bits(tg_element_from_name("u24")), 24);
    assert_int_equal(tg_element_bits(tg_element_from_name("u6-padded")), 6);

    const char *const wrong[] = {NULL,  "",    "u",      "u0",    "u08",
                                 "u-8", "u8x", "u65536", "sm_90", "none"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_int_equal(tg_element_from_name(wrong[i]), TG_TYPE_NONE);
        assert_int_equal(tg_target_from_name(wrong[i]), TG_TARGET_NONE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiled_arguments_are_innermost_first_with_byte_strides),
        cmocka_unit_test(im2col_corners_put_w_first),
        cmocka_unit_test(byte_counts_follow_the_mode),
        cmocka_unit_test(padded_elements_grow_in_the_buffer),
        cmocka_unit_test(strides_may_overlap_unless_nesting_is_asked_for),
        cmocka_unit_test(structs_of_a_later_release_work),
        cmocka_unit_test(missing_and_unset_arguments_are_refused),
        cmocka_unit_test(every_type_is_an_element),
        cmocka_unit_test(names_are_read_strictly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
