/* The one application that the tests of a program share. */
#ifndef TG_TESTS_BACKENDS_CUDA_KERNELS_TMA_APP_H
#define TG_TESTS_BACKENDS_CUDA_KERNELS_TMA_APP_H

#include "backends/cuda/cuda_app.h"

/* So few that small products give each block several tiles. */
enum { MULTIPROCESSORS = 8 };

static cuda_app app;

static inline int start_app(void **state)
{
    (void)state;
    cuda_app_start(&app, MULTIPROCESSORS);
    return 0;
}

static inline int stop_app(void **state)
{
    (void)state;
    cuda_app_stop(&app);
    return 0;
}

#endif
