/* Encodes tensor maps, under the rules that cuda.h gives for each argument. */
#include "machine/tensor_map.h"
#include "driver/driver.h"

/* The arguments that both modes take. */
typedef struct tensor_arguments {
    CUtensorMapDataType type;
    cuuint32_t rank;
    void *address;
    const cuuint64_t *sizes, *strides;
    const cuuint32_t *steps;
    CUtensorMapInterleave interleave;
    CUtensorMapSwizzle swizzle;
    CUtensorMapL2promotion promotion;
    CUtensorMapFloatOOBfill fill;
} tensor_arguments;

static unsigned alignment_of(const tensor_map *map)
{
    return map->interleave == 32 ? 32 : 16;
}

static CUresult encode_format(const tensor_arguments *a, tensor_map *map)
{
    /* By CUtensorMapDataType. The packed types and the atom swizzles are Blackwell's. */
    static const uint8_t element_bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
    const bool is_blackwell = context_current()->model->major >= 10;
    REQUIRE((unsigned)a->type <= CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B &&
                (unsigned)a->swizzle <= CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B,
            INVALID_VALUE);
    if ((unsigned)a->type >= sizeof element_bytes || a->swizzle > CU_TENSOR_MAP_SWIZZLE_128B) {
        return is_blackwell ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_INVALID_VALUE;
    }
    REQUIRE((unsigned)a->interleave <= CU_TENSOR_MAP_INTERLEAVE_32B &&
                (unsigned)a->promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
            INVALID_VALUE);
    REQUIRE(a->interleave != CU_TENSOR_MAP_INTERLEAVE_32B ||
                a->swizzle == CU_TENSOR_MAP_SWIZZLE_32B,
            INVALID_VALUE);
    map->fills_with_nan = a->fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA;
    REQUIRE(a->fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE ||
                (map->fills_with_nan && a->type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16),
            INVALID_VALUE);
    map->element_bytes = element_bytes[a->type];
    map->converts = a->type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ;
    map->swizzle_span = (uint8_t)(16U << a->swizzle);
    map->interleave = (uint8_t)(16U * a->interleave);
    return CUDA_SUCCESS;
}

static CUresult encode_tensor(const tensor_arguments *a, tensor_map *map)
{
    REQUIRE(context_current()->model->major >= 9, NOT_SUPPORTED);
    TRY(encode_format(a, map));
    REQUIRE(a->rank >= (map->interleave != 0 || map->is_im2col ? 3U : 1U) &&
                a->rank <= MOST_DIMENSIONS,
            INVALID_VALUE);
    REQUIRE(a->sizes != NULL && a->steps != NULL && (a->strides != NULL || a->rank == 1),
            INVALID_VALUE);
    map->magic = TENSOR_MAP_MAGIC;
    map->rank = (uint8_t)a->rank;
    map->address = (uintptr_t)a->address;
    REQUIRE(map->address % alignment_of(map) == 0, INVALID_VALUE);
    for (unsigned i = 0; i < a->rank; i++) {
        map->strides[i] = i == 0 ? 0 : a->strides[i - 1];
        REQUIRE(a->sizes[i] - 1 <= UINT32_MAX && a->steps[i] - 1 < 8, INVALID_VALUE);
        REQUIRE(map->strides[i] % alignment_of(map) == 0 && map->strides[i] >> 40 == 0,
                INVALID_VALUE);
        map->last[i] = (uint32_t)(a->sizes[i] - 1);
        map->steps[i] = (uint8_t)a->steps[i];
    }
    return CUDA_SUCCESS;
}

static bool is_aligned(const CUtensorMap *opaque)
{
    return opaque != NULL && (uintptr_t)opaque % 64 == 0;
}

static CUresult finish(CUtensorMap *opaque, const tensor_map *map)
{
    REQUIRE(is_aligned(opaque), INVALID_VALUE);
    REQUIRE(map->interleave != 0 || map->swizzle_span == 16 ||
                map->box[0] * map->element_bytes <= map->swizzle_span,
            INVALID_VALUE);
    memset((void *)opaque, 0, TENSOR_MAP_BYTES);
    memcpy((void *)opaque, map, sizeof *map);
    return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *tensorMap, CUtensorMapDataType tensorDataType,
                                cuuint32_t tensorRank, void *globalAddress,
                                const cuuint64_t *globalDim, const cuuint64_t *globalStrides,
                                const cuuint32_t *boxDim, const cuuint32_t *elementStrides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion l2Promotion, CUtensorMapFloatOOBfill oobFill)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    tensor_map map = {0};
    TRY(encode_tensor(&(tensor_arguments){tensorDataType, tensorRank, globalAddress, globalDim,
                                          globalStrides, elementStrides, interleave, swizzle,
                                          l2Promotion, oobFill},
                      &map));
    REQUIRE(boxDim != NULL, INVALID_VALUE);
    for (unsigned i = 0; i < tensorRank; i++) {
        REQUIRE(boxDim[i] - 1 < 256, INVALID_VALUE);
        map.box[i] = (uint16_t)boxDim[i];
    }
    REQUIRE(map.interleave != 0 || map.box[0] * map.element_bytes % 16 == 0, INVALID_VALUE);
    return finish(tensorMap, &map);
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap *tensorMap, CUtensorMapDataType tensorDataType,
                                 cuuint32_t tensorRank, void *globalAddress,
                                 const cuuint64_t *globalDim, const cuuint64_t *globalStrides,
                                 const int *pixelBoxLowerCorner, const int *pixelBoxUpperCorner,
                                 cuuint32_t channelsPerPixel, cuuint32_t pixelsPerColumn,
                                 const cuuint32_t *elementStrides, CUtensorMapInterleave interleave,
                                 CUtensorMapSwizzle swizzle, CUtensorMapL2promotion l2Promotion,
                                 CUtensorMapFloatOOBfill oobFill)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    tensor_map map = {.is_im2col = true};
    TRY(encode_tensor(&(tensor_arguments){tensorDataType, tensorRank, globalAddress, globalDim,
                                          globalStrides, elementStrides, interleave, swizzle,
                                          l2Promotion, oobFill},
                      &map));
    REQUIRE(pixelBoxLowerCorner != NULL && pixelBoxUpperCorner != NULL &&
                channelsPerPixel - 1 < 256 && pixelsPerColumn - 1 < 1024,
            INVALID_VALUE);
    for (unsigned i = 0; i + 2 < tensorRank; i++) {
        const int limit = 1 << (16 / (tensorRank - 2) - 1); /* The corners share 16 bits. */
        const int lower = pixelBoxLowerCorner[i];
        const int upper = pixelBoxUpperCorner[i];
        REQUIRE(lower >= -limit && lower < limit && upper >= -limit && upper < limit &&
                    lower <= (int64_t)map.last[i + 1] + upper,
                INVALID_VALUE);
        map.lower[i] = (int16_t)lower;
        map.upper[i] = (int16_t)upper;
    }
    map.box[0] = (uint16_t)channelsPerPixel;
    map.box[1] = (uint16_t)pixelsPerColumn;
    return finish(tensorMap, &map);
}

CUresult cuTensorMapReplaceAddress(CUtensorMap *tensorMap, void *globalAddress)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    REQUIRE(is_aligned(tensorMap), INVALID_VALUE);
    tensor_map map;
    memcpy(&map, (void *)tensorMap, sizeof map);
    map.address = (uintptr_t)globalAddress;
    REQUIRE(map.magic == TENSOR_MAP_MAGIC && map.address % alignment_of(&map) == 0, INVALID_VALUE);
    return finish(tensorMap, &map);
}
