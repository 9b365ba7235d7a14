/* An application that owns a context on the simulated driver, and lends it to the library. */
#ifndef TG_TESTS_BACKENDS_CUDA_CUDA_APP_H
#define TG_TESTS_BACKENDS_CUDA_CUDA_APP_H

#include "conformance/subcase.h"
#include "simulator.h"
#include "support/testing.h"

#include <cuda.h>
#include <tilegemm/cuda.h>

#define assert_cuda_ok(call) assert_int_equal(call, CUDA_SUCCESS)

/* It is also a harness for subcases. Kernels may touch nothing but the spans that the dispatch
 * names, to the byte, and no part of C when beta is 0. Each run has the next scheduling seed. */
typedef struct cuda_app {
    device_harness harness;
    CUcontext context;
    CUstream stream;
    unsigned seed;
    CUdeviceptr images[TG_OPERAND_COUNT];
} cuda_app;

/* Makes a context current on the first of the simulator's devices, and imports it. The device has
 * that many multiprocessors, or all of its own if that is 0. */
void cuda_app_start(cuda_app *app, int multiprocessors);
void cuda_app_stop(cuda_app *app);

void use_simulator_seed(unsigned seed);

/* Says on stderr what failed. */
bool cuda_app_passes(cuda_app *app, const product_subcase *subcase);

/* A packed, aligned product of small integers: f16 inputs with K contiguous, and an f32 D. `kernel`
 * may be "" for the planner's choice. */
product_subcase simple_subcase(const char *kernel, int64_t m, int64_t n, int64_t k);

#endif
