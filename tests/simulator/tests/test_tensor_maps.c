/* Each of cuda.h's limits on a tensor map, from both sides. */
#include "harness.h"

typedef enum {
    TYPE,
    RANK,
    ADDRESS,
    SIZE,
    STRIDE,
    INNER_BOX,
    OUTER_BOX,
    STEP,
    INTERLEAVE,
    SWIZZLE,
    FILL,
    LOWER,
    UPPER,
    FIELD_COUNT
} field;

static CUresult encode(bool is_im2col, field changed, int64_t value)
{
    int64_t f[FIELD_COUNT] = {[TYPE] = CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
                              [RANK] = 4,
                              [SIZE] = 200,
                              [STRIDE] = 1024,
                              [INNER_BOX] = 32,
                              [OUTER_BOX] = 8,
                              [STEP] = 1,
                              [SWIZZLE] = CU_TENSOR_MAP_SWIZZLE_64B,
                              [FILL] = 1};
    f[changed] = value;
    const cuuint64_t sizes[6] = {64, (cuuint64_t)f[SIZE], 1, 1, 1, 1};
    const cuuint64_t strides[5] = {(cuuint64_t)f[STRIDE]};
    const cuuint32_t box[6] = {(cuuint32_t)f[INNER_BOX], (cuuint32_t)f[OUTER_BOX], 1, 1, 1, 1};
    const cuuint32_t steps[6] = {1, (cuuint32_t)f[STEP], 1, 1, 1, 1};
    CUtensorMap map;
    if (is_im2col) {
        return cuTensorMapEncodeIm2col(
            &map, (unsigned)f[TYPE], (unsigned)f[RANK], (void *)f[ADDRESS], sizes, strides,
            (int[4]){(int)f[LOWER]}, (int[4]){(int)f[UPPER]}, box[0], box[1], steps,
            (unsigned)f[INTERLEAVE], (unsigned)f[SWIZZLE], 0, (unsigned)f[FILL]);
    }
    return cuTensorMapEncodeTiled(&map, (unsigned)f[TYPE], (unsigned)f[RANK], (void *)f[ADDRESS],
                                  sizes, strides, box, steps, (unsigned)f[INTERLEAVE],
                                  (unsigned)f[SWIZZLE], 0, (unsigned)f[FILL]);
}

static void limits_hold_from_both_sides(void **state)
{
    (void)state;
    enum { TILED = 1, IM2COL = 2, BOTH = 3 };
    static const struct {
        int modes;
        field changed;
        int64_t accepted, refused;
    } limits[] = {
        {BOTH, TYPE, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
         CU_TENSOR_MAP_DATA_TYPE_UINT16}, /* NaN fill. */
        {BOTH, RANK, 5, 6},
        {TILED, RANK, 1, 0},
        {IM2COL, RANK, 3, 2},
        {BOTH, ADDRESS, 16, 8},
        {BOTH, SIZE, 1, 0},
        {BOTH, SIZE, INT64_C(1) << 32, (INT64_C(1) << 32) + 1},
        {BOTH, STRIDE, 144, 136},
        {BOTH, STRIDE, (INT64_C(1) << 40) - 16, INT64_C(1) << 40},
        {TILED, INNER_BOX, 8, 4},
        {BOTH, INNER_BOX, 32, 40},
        {BOTH, OUTER_BOX, 1, 0},
        {TILED, OUTER_BOX, 256, 257},
        {IM2COL, OUTER_BOX, 1024, 1025},
        {BOTH, STEP, 8, 9},
        {BOTH, STEP, 1, 0},
        {BOTH, INTERLEAVE, CU_TENSOR_MAP_INTERLEAVE_16B, CU_TENSOR_MAP_INTERLEAVE_32B},
        {BOTH, SWIZZLE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B},
        {BOTH, FILL, 0, 2},
        {IM2COL, LOWER, -128, -129},
        {IM2COL, UPPER, 127, 128},
    };
    for (size_t i = 0; i < COUNT(limits); i++) {
        for (int mode = TILED; mode <= IM2COL; mode++) {
            if ((limits[i].modes & mode) &&
                (encode(mode == IM2COL, limits[i].changed, limits[i].accepted) != CUDA_SUCCESS ||
                 encode(mode == IM2COL, limits[i].changed, limits[i].refused) !=
                     CUDA_ERROR_INVALID_VALUE)) {
                fail_msg("limit %zu does not hold in mode %d", i, mode);
            }
        }
    }
}

static void replacing_the_address_equals_encoding_afresh(void **state)
{
    (void)state;
    CUtensorMap maps[2];
    for (uintptr_t i = 0; i < 2; i++) {
        check(cuTensorMapEncodeTiled(&maps[i], 0, 1, (void *)(16 + 16 * i), (cuuint64_t[]){64},
                                     NULL, (cuuint32_t[]){16}, (cuuint32_t[]){1}, 0, 0, 0, 0));
    }
    assert_cuda(cuTensorMapReplaceAddress(&maps[0], (void *)24), ERROR_INVALID_VALUE);
    assert_memory_not_equal(&maps[0], &maps[1], sizeof *maps);
    check(cuTensorMapReplaceAddress(&maps[0], (void *)32));
    assert_memory_equal(&maps[0], &maps[1], sizeof *maps);
}

static void sm_80_has_no_tensor_maps(void **state)
{
    (void)state;
    use_fresh_context(SM_80);
    assert_cuda(encode(false, STEP, 1), ERROR_NOT_SUPPORTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {SIMULATOR_TEST(limits_hold_from_both_sides),
                                       SIMULATOR_TEST(replacing_the_address_equals_encoding_afresh),
                                       SIMULATOR_TEST(sm_80_has_no_tensor_maps)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
