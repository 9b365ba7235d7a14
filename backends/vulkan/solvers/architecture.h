/* What Vulkan does not report of a chip, found by its vendor and device identifiers. */
#ifndef TG_VULKAN_SOLVERS_ARCHITECTURE_H
#define TG_VULKAN_SOLVERS_ARCHITECTURE_H

#include "planner/profile.h"

typedef struct tg_architecture {
    /* Multiply-adds of one compute unit in a cycle, into f32 sums: of f32 by ordinary arithmetic,
     * and of f16 by matrix units. The latter is 0 for a chip that has none. */
    uint32_t fma, matrix_fma;
    uint32_t thread_sums;   /* About half of a thread's registers. */
    uint32_t matrix_lanes;  /* The subgroup that its matrix units are made for; 0 if any will do. */
    uint32_t compute_units; /* For when the driver does not say; 0 if they vary too much. */
} tg_architecture;

/* Never NULL: an unknown chip is taken for an ordinary recent GPU. */
const tg_architecture *tg_architecture_of(const tg_profile *profile);

/* Whether its fp8 matrices are reported to keep only 13 bits of an f32 sum's fraction. */
bool tg_truncates_fp8_sums(const tg_profile *profile);

#endif
