/* Kernels that find a device's peaks. A backend builds and runs them as it does a product, of the
 * probe's input type, in which a workgroup takes one row of an f32 D. No plan ever holds one.
 *
 * Each thread adds K, a multiple of the tile's, to its element of D. It gets there by all of the
 * work that it is credited with, so a probe that skips some is wrong. Alpha is 1. */
#ifndef TG_PLANNER_PROBE_H
#define TG_PLANNER_PROBE_H

#include "planner/solver.h"

typedef enum tg_unit {
    /* For each k, a thread reads a vector of A whose floats add up to 1. A is packed, as
     * [row][k][thread]. */
    TG_UNIT_MEMORY,
    /* These multiply and add ones, which they already hold. */
    TG_UNIT_VECTOR,
    TG_UNIT_MATRIX
} tg_unit;

typedef struct tg_probe {
    tg_unit unit;
    tg_matrix_shape shape; /* Of one instruction: a thread's, unless the unit is matrices. */
    uint32_t terms;        /* A workgroup's multiply-adds for each k. */
    bool has_narrow_sums;  /* They stop growing when K is long. */
    tg_kernel kernel;      /* Its solver, tile, threads and shared bytes. */
} tg_probe;

enum { TG_MAX_PROBES = TG_MAX_MATRIX_SHAPES + 8 };

/* Gives those that the device can run, of which the first is that of memory, and returns how many.
 */
typedef uint32_t tg_probe_lister(const tg_profile *profile, tg_probe probes[TG_MAX_PROBES]);

tg_probe_lister tg_vulkan_list_probes, tg_cuda_list_probes;

#endif
