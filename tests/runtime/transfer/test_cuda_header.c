/* The driver's enum values and names, which we repeat so as to build without cuda.h. */
#include "command.h"
#include "forms.h"

#ifdef HAVE_CUDA_HEADER
#include <cuda.h>
#endif

#if defined(CUDA_VERSION) && CUDA_VERSION >= 12080

typedef struct enumerator {
    const char *option; /* Our word for it. */
    int64_t value;
    const char *name;
    int64_t ours;
} enumerator;

#define DRIVER(name) CU_TENSOR_MAP_##name, "\"CU_TENSOR_MAP_" #name "\""

static void assert_printed(const char *option, const enumerator *expected)
{
    const bool is_packed = strstr(expected->name, "DATA_TYPE_16U") != NULL;
    const process_result result =
        run_transfer("--target sm_100a --json --sizes 4,4,128 --strides 512,128,1 --tile 1,1,%s "
                     "%s %s",
                     is_packed ? "128" : "16", option, expected->option);
    assert_string_equal(result.err, "");
    assert_contains(result.out, expected->name);
}

static void data_types_match(void **state)
{
    (void)state;
    static const enumerator types[] = {
        {"u8", DRIVER(DATA_TYPE_UINT8), TG_TYPE_U8},
        {"s8", DRIVER(DATA_TYPE_UINT8), TG_TYPE_S8},
        {"e4m3", DRIVER(DATA_TYPE_UINT8), TG_TYPE_E4M3},
        {"e5m2", DRIVER(DATA_TYPE_UINT8), TG_TYPE_E5M2},
        {"u16", DRIVER(DATA_TYPE_UINT16), TG_ELEMENT_UNSIGNED(16)},
        {"u32", DRIVER(DATA_TYPE_UINT32), TG_ELEMENT_UNSIGNED(32)},
        {"s32", DRIVER(DATA_TYPE_INT32), TG_TYPE_S32},
        {"u64", DRIVER(DATA_TYPE_UINT64), TG_ELEMENT_UNSIGNED(64)},
        {"s64", DRIVER(DATA_TYPE_INT64), TG_ELEMENT_S64},
        {"f16", DRIVER(DATA_TYPE_FLOAT16), TG_TYPE_F16},
        {"f32", DRIVER(DATA_TYPE_FLOAT32), TG_TYPE_F32},
        {"f64", DRIVER(DATA_TYPE_FLOAT64), TG_TYPE_F64},
        {"bf16", DRIVER(DATA_TYPE_BFLOAT16), TG_TYPE_BF16},
        {"f32-ftz", DRIVER(DATA_TYPE_FLOAT32_FTZ), TG_ELEMENT_F32_FTZ},
        {"tf32", DRIVER(DATA_TYPE_TFLOAT32), TG_ELEMENT_TF32},
        {"tf32-ftz", DRIVER(DATA_TYPE_TFLOAT32_FTZ), TG_ELEMENT_TF32_FTZ},
        {"u4", DRIVER(DATA_TYPE_16U4_ALIGN8B), TG_TYPE_U4},
        {"s4", DRIVER(DATA_TYPE_16U4_ALIGN8B), TG_TYPE_S4},
        {"u4-padded", DRIVER(DATA_TYPE_16U4_ALIGN16B), TG_ELEMENT_U4_PADDED},
        {"u6-padded", DRIVER(DATA_TYPE_16U6_ALIGN16B), TG_ELEMENT_U6_PADDED},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        tg_transfer t = TG_TRANSFER_INIT;
        t.element = tg_element_from_name(types[i].option);
        t.sizes = t.tile = (tg_list){1, {128}};
        t.strides = (tg_list){1, {1}};
        tg_lowering lowering = TG_LOWERING_INIT;
        assert_int_equal(t.element, types[i].ours);
        assert_int_equal(tg_transfer_lower(&t, TG_TARGET_SM_100A, &lowering, NULL), TG_OK);
        assert_int_equal(lowering.tensor_map.data_type, types[i].value);
        assert_printed("--type", &types[i]);
    }
}

static void public_enums_match(void **state)
{
    (void)state;
    static const enumerator enumerators[] = {
        {"--swizzle none", DRIVER(SWIZZLE_NONE), TG_SWIZZLE_NONE},
        {"--swizzle 32", DRIVER(SWIZZLE_32B), TG_SWIZZLE_32},
        {"--swizzle 64", DRIVER(SWIZZLE_64B), TG_SWIZZLE_64},
        {"--swizzle 128", DRIVER(SWIZZLE_128B), TG_SWIZZLE_128},
        {"--swizzle 128-atom-32", DRIVER(SWIZZLE_128B_ATOM_32B), TG_SWIZZLE_128_ATOM_32},
        {"--swizzle 128-atom-32-flip-8", DRIVER(SWIZZLE_128B_ATOM_32B_FLIP_8B),
         TG_SWIZZLE_128_ATOM_32_FLIP_8},
        {"--swizzle 128-atom-64", DRIVER(SWIZZLE_128B_ATOM_64B), TG_SWIZZLE_128_ATOM_64},
        {"--interleave none", DRIVER(INTERLEAVE_NONE), TG_INTERLEAVE_NONE},
        {"--interleave 16", DRIVER(INTERLEAVE_16B), TG_INTERLEAVE_16},
        {"--interleave 32 --swizzle 32", DRIVER(INTERLEAVE_32B), TG_INTERLEAVE_32},
        {"--l2-promotion none", DRIVER(L2_PROMOTION_NONE), TG_L2_NONE},
        {"--l2-promotion 64", DRIVER(L2_PROMOTION_L2_64B), TG_L2_64},
        {"--l2-promotion 128", DRIVER(L2_PROMOTION_L2_128B), TG_L2_128},
        {"--l2-promotion 256", DRIVER(L2_PROMOTION_L2_256B), TG_L2_256},
        {"--fill zero", DRIVER(FLOAT_OOB_FILL_NONE), TG_FILL_ZERO},
        {"--fill nan", DRIVER(FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA), TG_FILL_NAN},
    };
    for (size_t i = 0; i < COUNT_OF(enumerators); i++) {
        assert_int_equal(enumerators[i].ours, enumerators[i].value);
        assert_printed("", &enumerators[i]);
    }
}

static void wide_modes_match(void **state)
{
    (void)state;
    static const enumerator modes[] = {
        {"im2col_w", DRIVER(IM2COL_WIDE_MODE_W), TG_MODE_IM2COL_W},
        {"im2col_w_128", DRIVER(IM2COL_WIDE_MODE_W128), TG_MODE_IM2COL_W_128},
    };
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        const tg_transfer t = form_transfer((tg_transfer_mode)modes[i].ours, 3);
        tg_lowering lowering = TG_LOWERING_INIT;
        assert_int_equal(tg_transfer_lower(&t, TG_TARGET_SM_100A, &lowering, NULL), TG_OK);
        assert_int_equal(lowering.tensor_map.wide_mode, modes[i].value);
        assert_printed("--mode", &modes[i]);
    }
}

/* The arrays go to the driver with no cast. */
#define ARRAY(member) (((tg_tensor_map_arguments *)0)->member)
_Static_assert(_Generic(ARRAY(global_dim), cuuint64_t *: 1), "");
_Static_assert(_Generic(ARRAY(global_strides), cuuint64_t *: 1), "");
_Static_assert(_Generic(ARRAY(box_dim), cuuint32_t *: 1), "");
_Static_assert(_Generic(ARRAY(element_strides), cuuint32_t *: 1), "");
_Static_assert(_Generic(ARRAY(lower_corner), int *: 1), "");

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_types_match),
        cmocka_unit_test(public_enums_match),
        cmocka_unit_test(wide_modes_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

int main(void)
{
    puts("Skipped: no cuda.h of version 12.8 or later was found when the build was configured.");
    return EXIT_SKIPPED;
}

#endif
