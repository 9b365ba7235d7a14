/* What Vulkan does not report of a chip, found by its vendor and device identifiers. */
#ifndef TG_VULKAN_SOLVERS_ARCHITECTURE_H
#define TG_VULKAN_SOLVERS_ARCHITECTURE_H

#include "planner/profile.h"

/* What limits the workgroups that are resident on a compute unit. Registers have 32 bits. */
typedef struct tg_unit_limits {
    uint32_t thread_registers, registers, shared_bytes;
    uint32_t thread_sums; /* What a thread can hold beside all else, with no spills. */
    /* A matrix of factors is spread over at most so many lanes, and repeated in the rest. */
    uint32_t factor_lanes;
    /* Its compiler starts all the loads of a step of K at once, and so holds their addresses and
     * their results together. */
    bool hoists_loads;
} tg_unit_limits;

typedef struct tg_architecture {
    /* Multiply-adds of one compute unit in a cycle, into f32 sums: of f32 by ordinary arithmetic,
     * and of f16 by matrix units. The latter is 0 for a chip that has none. */
    uint32_t fma, matrix_fma;
    const tg_unit_limits *unit;
    uint32_t matrix_lanes;  /* The subgroup that its matrix units are made for; 0 if any will do. */
    uint32_t compute_units; /* For when the driver does not say; 0 if they vary too much. */
    const char *matrix_doubt; /* NULL, or why the planner should leave its matrix units alone. */
} tg_architecture;

/* Never NULL: an unknown chip is taken for an ordinary recent GPU. */
const tg_architecture *tg_architecture_of(const tg_profile *profile);

static inline uint32_t tg_thread_sums(const tg_profile *profile)
{
    return tg_architecture_of(profile)->unit->thread_sums;
}

/* Whether it is a GPU whose threads hold no more sums than an 8x8 part has, as on Adreno. */
static inline bool tg_has_small_threads(const tg_profile *profile)
{
    return profile->kind != TG_KIND_CPU && tg_thread_sums(profile) <= 64;
}

/* Whether a thread's addresses alone take half of its registers, as on Mali. */
static inline bool tg_has_tiny_threads(const tg_profile *profile)
{
    return tg_architecture_of(profile)->unit->thread_registers <= 64;
}

/* The subgroup size for a kernel that needs one: that of the matrix units, or else the default. */
uint32_t tg_preferred_lanes(const tg_profile *profile);

/* The Adreno driver whose matrices are doubted is reported to get these wrong too. */
bool tg_doubts_lane_indices(const tg_profile *profile);

bool tg_has_rdna3_arithmetic(const tg_profile *profile);
bool tg_is_nvidia(const tg_profile *profile);

/* Whether its fp8 matrices are reported to keep only 13 bits of an f32 sum's fraction. */
bool tg_truncates_fp8_sums(const tg_profile *profile);

#endif
