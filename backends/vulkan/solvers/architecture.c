/* docs/internals/planner.md says which figures have a source, and which are assumed. */
#include "vulkan/solvers/architecture.h"

#include "base/arithmetic.h"

enum { AMD = 0x1002, NVIDIA = 0x10DE, ARM = 0x13B5, QUALCOMM = 0x5143, INTEL = 0x8086 };

enum { ALL_LANES = 128 };

static const tg_unit_limits turing_unit = {255, 65536, 64 << 10, 128, ALL_LANES, false};
static const tg_unit_limits ampere_unit = {255, 65536, 100 << 10, 128, ALL_LANES, false};
static const tg_unit_limits a100_unit = {255, 65536, 164 << 10, 128, ALL_LANES, false};
static const tg_unit_limits hopper_unit = {255, 65536, 228 << 10, 128, ALL_LANES, false};
static const tg_unit_limits rdna2_unit = {256, 65536, 64 << 10, 128, ALL_LANES, false};
static const tg_unit_limits rdna3_unit = {256, 98304, 64 << 10, 128, 16, false};
static const tg_unit_limits rdna4_unit = {256, 98304, 64 << 10, 128, ALL_LANES, false};
/* A hardware thread has 128 registers, each as wide as the narrowest subgroup. Its messages to
 * memory take some of them. */
static const tg_unit_limits xe_unit = {112, 131072, 128 << 10, 32, ALL_LANES, true};
static const tg_unit_limits adreno_unit = {128, 65536, 32 << 10, 64, ALL_LANES, false};
static const tg_unit_limits mali_unit = {64, 65536, 64 << 10, 16, ALL_LANES, false};

/* A GeForce sums in f32 at half the rate of its f16 sums. This is also Ampere and Ada. */
static const tg_architecture ordinary = {128, 256, .unit = &ampere_unit};

static const tg_architecture turing_without_matrices = {64, 0, .unit = &turing_unit};
static const tg_architecture turing = {64, 256, .unit = &turing_unit};
static const tg_architecture a100 = {64, 1024, .unit = &a100_unit};
/* As far as KHR's matrices reach. */
static const tg_architecture hopper = {128, 1280, .unit = &hopper_unit};
static const tg_architecture b200 = {128, 1024, .unit = &hopper_unit};

static const tg_architecture before_rdna3 = {64, 0, .unit = &rdna2_unit};
static const tg_architecture rdna3 = {64, 256, .unit = &rdna3_unit};
static const tg_architecture rdna4 = {64, 512, .unit = &rdna4_unit};

static const char arc_a_doubt[] =
    "Arc A's matrices spill with Mesa, and are reported to be slow with Intel's own driver";
static const tg_architecture xe_without_matrices = {128, 0, .unit = &xe_unit};
static const tg_architecture small_arc_a = {128, 1024, &xe_unit, 8, 8, arc_a_doubt};
static const tg_architecture large_arc_a = {128, 1024, &xe_unit, 8, 32, arc_a_doubt};
static const tg_architecture xe2 = {128, 1024, &xe_unit, 16, 0, NULL};
static const tg_architecture battlemage = {128, 1024, &xe_unit, 16, 20, NULL};

/* Neither maker publishes a rate for its matrices, so those are the ordinary one. */
static const tg_architecture adreno = {128, 256, .unit = &adreno_unit};
static const tg_architecture mali = {128, 256, .unit = &mali_unit};

/* The first row that matches counts. */
static const struct {
    uint32_t vendor_id, first_device_id, last_device_id;
    const tg_architecture *architecture;
} chips[] = {
    {NVIDIA, 0x1F09, 0x1F0A, &turing_without_matrices}, /* TU106, sold as a GTX 16 */
    {NVIDIA, 0x1E00, 0x1F7F, &turing},
    {NVIDIA, 0x1F80, 0x1FFF, &turing_without_matrices}, /* TU117 */
    {NVIDIA, 0x2080, 0x20FF, &a100},
    {NVIDIA, 0x2180, 0x21FF, &turing_without_matrices}, /* TU116 */
    {NVIDIA, 0x2300, 0x237F, &hopper},
    {NVIDIA, 0x2900, 0x29FF, &b200}, /* GB100 and GB102 */
    {NVIDIA, 0x3180, 0x327F, &b200}, /* GB110 and GB112 */

    {AMD, 0x1300, 0x1506, &before_rdna3}, /* Kaveri to Mendocino */
    {AMD, 0x15D8, 0x164E, &before_rdna3}, /* Picasso to Raphael */
    {AMD, 0x1681, 0x1681, &before_rdna3}, /* Rembrandt */
    {AMD, 0x73F0, 0x73F0, &rdna3},        /* One Navi 33 is numbered among RDNA2. */
    {AMD, 0x6600, 0x743F, &before_rdna3}, /* Discrete GCN, RDNA1 and RDNA2 */
    {AMD, 0x7500, 0x75FF, &rdna4},
    {AMD, 0x9830, 0x98E4, &before_rdna3}, /* Kabini to Stoney */
    {AMD, 0, UINT32_MAX, &rdna3},

    {INTEL, 0x5690, 0x5692, &large_arc_a},
    {INTEL, 0x56A0, 0x56A2, &large_arc_a},
    {INTEL, 0x56BE, 0x56C0, &large_arc_a}, /* A750E, A580E and Flex 170 */
    {INTEL, 0x56C2, 0x56C2, &large_arc_a}, /* Flex 170V */
    {INTEL, 0x5690, 0x56C2, &small_arc_a},
    {INTEL, 0x7D51, 0x7D51, &small_arc_a}, /* Arrow Lake H */
    {INTEL, 0x7DD1, 0x7DD1, &small_arc_a},
    {INTEL, 0xE200, 0xE2FF, &battlemage},
    {INTEL, 0, 0x5AFF, &xe_without_matrices},      /* Skylake to Alder Lake */
    {INTEL, 0x7D00, 0xA7FF, &xe_without_matrices}, /* Ice Lake to Meteor Lake and Arrow Lake */
    {INTEL, 0xB640, 0xB640, &xe_without_matrices},
    {INTEL, 0, UINT32_MAX, &xe2},

    {QUALCOMM, 0, UINT32_MAX, &adreno},
    {ARM, 0, UINT32_MAX, &mali},
};

const tg_architecture *tg_architecture_of(const tg_profile *profile)
{
    for (size_t i = 0; i < TG_COUNT_OF(chips); i++) {
        if (chips[i].vendor_id == profile->vendor_id &&
            profile->device_id >= chips[i].first_device_id &&
            profile->device_id <= chips[i].last_device_id) {
            return chips[i].architecture;
        }
    }
    return &ordinary;
}

uint32_t tg_preferred_lanes(const tg_profile *profile)
{
    const uint32_t native = tg_architecture_of(profile)->matrix_lanes;
    const bool can_have = profile->can_require_subgroup_size &&
                          native >= profile->min_subgroup_size &&
                          native <= profile->max_subgroup_size;
    return can_have ? native : profile->subgroup_size;
}

bool tg_has_rdna3_arithmetic(const tg_profile *profile)
{
    return tg_architecture_of(profile) == &rdna3;
}

bool tg_doubts_lane_indices(const tg_profile *profile)
{
    return profile->vendor_id == QUALCOMM && profile->matrix_doubt[0] != '\0';
}

bool tg_is_nvidia(const tg_profile *profile)
{
    return profile->vendor_id == NVIDIA;
}

bool tg_truncates_fp8_sums(const tg_profile *profile)
{
    enum {
        FIRST_HOPPER = 0x2300,
        LAST_ADA = 0x28FF
    }; /* The Ampere chips between them have no fp8. */
    return tg_is_nvidia(profile) && profile->device_id >= FIRST_HOPPER &&
           profile->device_id <= LAST_ADA;
}
