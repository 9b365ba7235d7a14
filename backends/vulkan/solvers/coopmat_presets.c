#include "vulkan/solvers/coopmat_presets.h"

#include "base/arithmetic.h"
#include "base/types.h"
#include "vulkan/solvers/architecture.h"
#include "vulkan/solvers/tiling.h"

#include <assert.h>

enum {
    MAX_SUBGROUPS = 32,
    MAX_LANE_CHOICES = 2,
    MAX_TILE_REGISTERS = 32768 /* Half of those that an NVIDIA workgroup may have. */
};

/* A GPU's tile is the same whatever its matrices, since that decides how often inputs are read. */
typedef struct gpu_tile {
    uint32_t rows, columns;
    uint32_t depth_bytes;
    uint32_t subgroups_m, subgroups_n; /* The fewest that share each slice of it. */
    uint32_t slices;
} gpu_tile;

static const gpu_tile gpu_tiles[] = {
    {128, 128, 64, 2, 2, 1},
    {256, 128, 64, 4, 2, 1},
    {128, 64, 64, 2, 1, 1},
    {64, 64, 64, 2, 2, 1},
    /* For few rows. */
    {32, 128, 64, 1, 4, 1},
    {16, 64, 128, 1, 4, 1},
    {32, 16, 64, 2, 1, 1},
    /* For too few tiles to fill the device. Slices of K give each enough threads. */
    {64, 64, 256, 1, 2, 4},
    {16, 32, 512, 1, 1, 8},
    /* Between those two. More sizes would need more pipelines than a plan has, but a fallback for
     * misaligned inputs has to serve the whole range of M. */
    {32, 64, 256, 1, 2, 4},
    {32, 32, 512, 1, 1, 8},
};
enum { TILES_FOR_FALLBACKS = 2 }; /* The last ones. */

/* A CPU's are counted in matrices, since that decides how long they take to compile. */
static const tg_coopmat_preset cpu_presets[] = {
    {4, 4, 2, 2, 2, 2, 1, 0},
    {4, 2, 2, 2, 2, 2, 1, 0},
    {2, 2, 2, 2, 2, 2, 1, 0},
    {1, 1, 1, 4, 4, 2, 1, 0},
    {1, 1, 2, 1, 4, 1, 2, 0},
    /* Its shared memory is no nearer than the cache, and a barrier switches coroutines. */
    {4, 4, 1, 1, 1, 0, 1, 0},
    {2, 2, 2, 2, 1, 0, 1, 0},
};

static_assert(TG_COUNT_OF(gpu_tiles) * MAX_LANE_CHOICES <= TG_MAX_COOPMAT_PRESETS &&
                  TG_COUNT_OF(cpu_presets) <= TG_MAX_COOPMAT_PRESETS,
              "the caller has room for them all");

static uint32_t part_sums(const tg_coopmat_preset *preset, const tg_matrix_shape *matrix)
{
    return preset->matrices_m * matrix->m * preset->matrices_n * matrix->n;
}

bool tg_coopmat_halve_parts(tg_coopmat_preset *preset, const tg_matrix_shape *matrix)
{
    if (preset->matrices_m * preset->matrices_n == 1) {
        return false;
    }
    const bool is_tall = preset->matrices_m * matrix->m > preset->matrices_n * matrix->n;
    if (preset->matrices_n == 1 || (is_tall && preset->matrices_m > 1)) {
        preset->subgroups_m *= 2;
        preset->matrices_m /= 2;
    } else {
        preset->subgroups_n *= 2;
        preset->matrices_n /= 2;
    }
    return true;
}

/* Among the fewest subgroups that have at most `most_sums` each, or a single matrix. */
static tg_coopmat_preset share_tile(gpu_tile tile, const tg_matrix_shape *matrix,
                                    uint32_t most_sums)
{
    const uint32_t down = TG_MAX(tile.rows / matrix->m, 1);
    const uint32_t across = TG_MAX(tile.columns / matrix->n, 1);
    tg_coopmat_preset preset = {.subgroups_m = TG_MIN(tile.subgroups_m, down),
                                .subgroups_n = TG_MIN(tile.subgroups_n, across),
                                .slices = tile.slices};
    preset.matrices_m = down / preset.subgroups_m;
    preset.matrices_n = across / preset.subgroups_n;
    preset.matrices_k =
        TG_MAX(tile.depth_bytes / (matrix->k * tg_type_bytes(matrix->input)), tile.slices);
    preset.stages = 2;
    while (part_sums(&preset, matrix) > most_sums && tg_coopmat_halve_parts(&preset, matrix)) {
    }
    return preset;
}

/* The size that the matrix units are made for; else the default, and the narrowest beside it. */
static uint32_t choose_lanes(const tg_profile *profile, uint32_t choices[MAX_LANE_CHOICES])
{
    choices[0] = tg_preferred_lanes(profile);
    choices[1] = profile->min_subgroup_size;
    const bool has_choice = profile->can_require_subgroup_size && choices[1] != choices[0] &&
                            choices[0] != tg_architecture_of(profile)->matrix_lanes;
    return has_choice ? 2 : 1;
}

size_t tg_coopmat_presets(const tg_profile *profile, const tg_product *product,
                          const tg_matrix_shape *matrix, uint32_t lanes, bool aligned,
                          tg_coopmat_preset presets[TG_MAX_COOPMAT_PRESETS])
{
    const bool transposes_bytes = tg_transposes_bytes(product, tg_type_bytes(matrix->input));
    const uint32_t each = tg_registers_per_accumulator(product, tg_staged_block_k(product));
    const uint32_t thread_sums = tg_thread_sums(profile) / (transposes_bytes ? 2U : 1U) / each;
    uint32_t choices[MAX_LANE_CHOICES] = {lanes};
    const uint32_t choice_count = lanes ? 1 : choose_lanes(profile, choices);

    size_t count = 0;
    if (profile->kind == TG_KIND_CPU) {
        for (size_t i = 0; i < TG_COUNT_OF(cpu_presets); i++) {
            if (part_sums(&cpu_presets[i], matrix) <= thread_sums * choices[0]) {
                presets[count++] = cpu_presets[i];
            }
        }
        return count;
    }
    const size_t tile_count = TG_COUNT_OF(gpu_tiles) - (aligned ? TILES_FOR_FALLBACKS : 0);
    for (uint32_t choice = 0; choice < choice_count; choice++) {
        for (size_t i = 0; i < tile_count; i++) {
            tg_coopmat_preset preset =
                share_tile(gpu_tiles[i], matrix, thread_sums * choices[choice]);
            preset.lanes = choices[choice];
            const uint32_t registers =
                gpu_tiles[i].rows * gpu_tiles[i].columns * preset.slices * each;
            if (preset.subgroups_m * preset.subgroups_n * preset.slices <= MAX_SUBGROUPS &&
                registers <= MAX_TILE_REGISTERS) {
                presets[count++] = preset;
            }
        }
    }
    return count;
}
