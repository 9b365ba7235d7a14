/* tilegemm transfer: its output, its defaults, and what it says of bad input. */
#include "runtime/transfer/command.h"
#include "support/testing.h"

#include <stdlib.h>

#define TENSOR "--type f16 --sizes 300,1000 --strides 1008,1 "
#define MATRIX TENSOR "--tile 128,64 "
#define UNSTRIDED "--target sm_90a --type f16 --sizes 300,1000 --tile 128,64 "
#define HOPPER "--target sm_90a " MATRIX
#define IMAGES "--sizes 2,14,9,64 --strides 8064,576,64,1 "

/* Checks part of the JSON, written without spaces and with ' for ". */
static void assert_json_has(process_result result, const char *part)
{
    json_t *document = result_json(result);
    char *text = json_dumps(document, JSON_COMPACT);
    assert_non_null(text);
    for (char *quote = text; (quote = strchr(quote, '"')) != NULL;) {
        *quote = '\'';
    }
    assert_contains(text, part);
    free(text);
    json_decref(document);
}

static void json_has_the_encode_arguments(void **state)
{
    (void)state;
    assert_json_has(
        run_transfer(HOPPER "--json --swizzle 128 --address 0x7f00000010"),
        "'function':'cuTensorMapEncodeTiled','tensor_map':{"
        "'tensorDataType':'CU_TENSOR_MAP_DATA_TYPE_FLOAT16','tensorRank':2,"
        "'globalAddress':545460846608,'globalDim':[1000,300],'globalStrides':[2016],"
        "'boxDim':[64,128],'elementStrides':[1,1],'interleave':'CU_TENSOR_MAP_INTERLEAVE_NONE',"
        "'swizzle':'CU_TENSOR_MAP_SWIZZLE_128B','l2Promotion':'CU_TENSOR_MAP_L2_PROMOTION_NONE',"
        "'oobFill':'CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE'}");
    assert_json_has(run_transfer("--json --target sm_90a --mode im2col " IMAGES
                                 "--tile 96,32 --lower-corner -1,-2 --upper-corner -3,0 "
                                 "--steps 1,2,3,1"),
                    "'pixelBoxLowerCorner':[-2,-1],'pixelBoxUpperCorner':[0,-3],"
                    "'channelsPerPixel':32,'pixelsPerColumn':96,'elementStrides':[1,3,2,1]");
    assert_json_has(run_transfer("--json --target sm_100a --mode im2col_w " IMAGES
                                 "--tile 96,32 --lower-corner -1 --upper-corner 2"),
                    "'pixelBoxLowerCornerWidth':-1,'pixelBoxUpperCornerWidth':2,");
}

static void text_has_the_same_facts(void **state)
{
    (void)state;
    const process_result tma = run_transfer(HOPPER "--store");
    assert_contains(tma.out, "globalDim                 [1000, 300]\n");
    assert_contains(tma.out, "cp.async.bulk.tensor.2d.global.shared::cta.tile.bulk_group\n");
    assert_contains(tma.out, "Moves 16384 bytes");
    assert_contains(run_transfer("--target gfx1250 " MATRIX "--shared-address 0x40").out,
                    "group 0  00000001 00000040 00000000 80000000\n");
}

static void defaults_follow_from_the_other_options(void **state)
{
    (void)state;
    assert_json_has(run_transfer(HOPPER "--json"), "2d.shared::cta.global");
    assert_json_has(run_transfer(HOPPER "--json --multicast 3"), "2d.shared::cluster.global");
    assert_refused(run_transfer(HOPPER "--multicast 3 --destination cta"),
                   "multicast_needs_cluster");

    const char *wide = "--json --target sm_100a --mode im2col_w " IMAGES "--tile 1,4,8,64";
    assert_json_has(run_transfer("%s", wide), "'channelsPerPixel':64,'pixelsPerColumn':32");
    assert_json_has(run_transfer("%s", wide), "SWIZZLE_128B'");
    assert_refused(run_transfer("%s --swizzle 0", wide), "wide_swizzle: swizzle is none");
}

static void numbers_are_decimal_or_hexadecimal(void **state)
{
    (void)state;
    assert_json_has(
        run_transfer("--json --target sm_90a --sizes 010,0X10 --strides 16,1 --tile 8,8"),
        "'globalDim':[16,10]");
}

static void the_image_shows_swizzle_fill_and_padding(void **state)
{
    (void)state;
    assert_json_has(run_transfer("--json --image --target sm_90a --type f64 --sizes 90000,3 "
                                 "--strides 4,1 --tile 5,4 --swizzle 32 --coordinates 80000,0"),
                    "320013,320014,'fill',320018,'fill',320016,320017]");
    const char *padded = "--image --target gfx1250 --type f32 --sizes 2,3 --strides 10,1 "
                         "--tile 2,4 --pad 4,1";
    assert_json_has(run_transfer("%s --json", padded),
                    "'cell_bytes':4,'cells':[0,1,2,'fill',null,10,11,12,'fill']");
    assert_contains(run_transfer("%s", padded).out, "0x00000   0  1  2  *  . 10 11 12  *\n");
}

static void rules_can_be_listed(void **state)
{
    (void)state;
    assert_contains(run_transfer("--list-rules").out, "\nrow_over_swizzle ");
    assert_json_has(run_transfer("--list-rules --json"), "{'name':'row_over_swizzle','summary':'");
}

static void bad_input_names_its_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {MATRIX, "--target is missing"},
        {HOPPER "--target sm_80", "--target is 'sm_80'"},
        {HOPPER "--type half", "--type is 'half'"},
        {HOPPER "--swizzle 12", "must be one of none|32|64|128"},
        {HOPPER "--mode im2", "--mode is 'im2'"},
        {HOPPER "--cta-group 3", "--cta-group is '3'"},
        {HOPPER "--sizes 3,,4", "--sizes is '3,,4'"},
        {HOPPER "--sizes 3,4,", "--sizes is '3,4,'"},
        {HOPPER "--sizes 3x4", "--sizes is '3x4'"},
        {HOPPER "--sizes 0x,4", "--sizes is '0x,4'"},
        {HOPPER "--sizes 1.5,4", "--sizes is '1.5,4'"},
        {HOPPER "--sizes 9223372036854775808,4", "below 2^63"},
        {HOPPER "--sizes -9223372036854775808,4", "below 2^63"},
        {HOPPER "--address -16", "--address is '-16'"},
        {HOPPER "--multicast 0x100000001", "multicast_mask is 0x100000001"},
        {HOPPER "--pad 8", "must be INTERVAL,AMOUNT"},
        {HOPPER "--pad 0,0", "must be at least 1"},
        {HOPPER "--iterate 0,0,0", "must be at least 1"},
        {HOPPER "--pad 8,1", "sm_90a has no padding"},
        {MATRIX "--target gfx1250 --swizzle 128", "gfx1250 has no swizzle"},
        {HOPPER "--swizzle 64", "row_over_swizzle: tile[1] is 64, but must be at most 32"},
        {HOPPER "--buffer-type bf16", "element_type_mismatch"},
        {HOPPER "--buffer-shape 64,128", "buffer_shape_mismatch"},
        {HOPPER "--coordinates 0,0,0", "coordinate_count"},
        {UNSTRIDED "--strides 992,1 --nested-strides", "strides_not_nested"},
        {HOPPER "--image --store", "--image shows a load"},
        {UNSTRIDED "--image --strides 0x10000000,1", "at most 268435456 bytes into its tensor"},
        {TENSOR "--image --target gfx1250 --tile 4096,4096", "a buffer of at most 1048576"},
        {TENSOR "--target sm_90a --image --tile 8,8 --swizzle 128", "layout_not_documented"},
        {"--target sm_100a " MATRIX "--image --swizzle 128-atom-32-flip-8",
         "layout_not_documented"},
        {HOPPER "stray", "unexpected argument 'stray'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(run_transfer("%s", cases[i][0]), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_has_the_encode_arguments),
        cmocka_unit_test(text_has_the_same_facts),
        cmocka_unit_test(defaults_follow_from_the_other_options),
        cmocka_unit_test(numbers_are_decimal_or_hexadecimal),
        cmocka_unit_test(the_image_shows_swizzle_fill_and_padding),
        cmocka_unit_test(rules_can_be_listed),
        cmocka_unit_test(bad_input_names_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
