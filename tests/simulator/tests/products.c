#include "products.h"
#include "cli/random.h"
#include "kernels/gemm_shapes.h"

#include <tilegemm/tilegemm.h>

enum { MOST_ELEMENTS = 512 * 512 };

static float a[MOST_ELEMENTS], b[MOST_ELEMENTS], c[MOST_ELEMENTS];
static uint16_t halves[MOST_ELEMENTS];

static CUdeviceptr random_matrix(random_source *random, float *values, int rows, int columns)
{
    const size_t count = (size_t)rows * (size_t)columns;
    assert_true(count <= MOST_ELEMENTS);
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)random_between(random, -2, 2);
    }
    assert_int_equal(tg_convert(TG_TYPE_F32, values, TG_TYPE_F16, halves, count, NULL), TG_OK);
    return upload(halves, 2 * count);
}

static void encode(CUtensorMap *map, CUdeviceptr address, int rows, int columns,
                   cuuint32_t box_rows)
{
    check(cuTensorMapEncodeTiled(
        map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, (void *)address,
        (cuuint64_t[]){(cuuint64_t)columns, (cuuint64_t)rows},
        (cuuint64_t[]){2 * (cuuint64_t)columns}, (cuuint32_t[]){64, box_rows}, (cuuint32_t[]){1, 1},
        CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
}

static CUresult run(product p, CUdeviceptr on_device[3])
{
    CUfunction f = load_kernel(p.kernel, p.kernel, p.mark, p.replacement);
    if (strcmp(p.kernel, "mma_gemm") == 0) {
        return run_kernel(
            f, (unsigned)(p.n + MMA_N - 1) / MMA_N, (unsigned)(p.m + MMA_M - 1) / MMA_M,
            MMA_THREADS, 0,
            (void *[]){&on_device[0], &on_device[1], &on_device[2], &p.m, &p.n, &p.k});
    }
    CUtensorMap maps[3];
    encode(&maps[0], on_device[0], p.m, p.k, WGMMA_M);
    encode(&maps[1], on_device[1], p.n, p.k, WGMMA_N / 2);
    encode(&maps[2], on_device[2], p.m, p.n, WGMMA_M / 2);
    return run_kernel(f, 2 * p.clusters, 1, WGMMA_THREADS, WGMMA_SHARED_BYTES,
                      (void *[]){&maps[0], &maps[1], &maps[2], &p.m, &p.n, &p.k});
}

CUresult run_product(product p, size_t *wrong)
{
    random_source random = {1};
    CUdeviceptr on_device[3];
    on_device[0] = random_matrix(&random, a, p.m, p.k);
    on_device[1] = random_matrix(&random, b, p.n, p.k);
    const size_t count = (size_t)p.m * (size_t)p.n;
    assert_true(count <= MOST_ELEMENTS);
    check(cuMemAlloc(&on_device[2], 2 * count));
    const CUresult result = run(p, on_device);
    *wrong = 0;
    if (result != CUDA_SUCCESS) {
        return result;
    }
    check(cuMemcpyDtoH(halves, on_device[2], 2 * count));
    assert_int_equal(tg_convert(TG_TYPE_F16, halves, TG_TYPE_F32, c, count, NULL), TG_OK);
    for (int i = 0; i < p.m * p.n; i++) {
        float sum = 0;
        for (int k = 0; k < p.k; k++) {
            sum += a[i / p.n * p.k + k] * b[i % p.n * p.k + k];
        }
        *wrong += c[i] != sum;
    }
    return result;
}
