/* The tiles that coopmat and coopmat-nv try when none is asked for. */
#ifndef TG_VULKAN_SOLVERS_COOPMAT_PRESETS_H
#define TG_VULKAN_SOLVERS_COOPMAT_PRESETS_H

#include "planner/profile.h"
#include "product/product.h"

enum {
    TG_PRESET_THREAD_SUMS = 128, /* Half of a GPU thread's registers. */
    TG_MAX_COOPMAT_PRESETS = 24
};

typedef struct tg_coopmat_preset {
    uint32_t matrices_m, matrices_n; /* In a subgroup's part. */
    uint32_t subgroups_m, subgroups_n;
    uint32_t matrices_k; /* In the tile. */
    uint32_t stages, slices;
    uint32_t lanes; /* In a subgroup; 0 for the default. */
} tg_coopmat_preset;

/* Lists the presets that suit a matrix shape, likeliest first, and returns their number. `lanes` is
 * the subgroup size that was asked for, which overrides theirs, or 0. The solver declines any that
 * does not fit the device. */
size_t tg_coopmat_presets(const tg_profile *profile, const tg_product *product,
                          const tg_matrix_shape *matrix, uint32_t lanes, bool aligned,
                          tg_coopmat_preset presets[TG_MAX_COOPMAT_PRESETS]);

/* Gives a GPU's preset twice the subgroups, and keeps its parts nearly square. False if they are
 * single matrices already. */
bool tg_coopmat_halve_parts(tg_coopmat_preset *preset, const tg_matrix_shape *matrix);

#endif
