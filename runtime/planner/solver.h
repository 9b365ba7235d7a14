/* A solver stands for one kernel family. Asked about a product, it offers the kernels that could
 * run it, with what each costs, or says why it has none. */
#ifndef TG_PLANNER_SOLVER_H
#define TG_PLANNER_SOLVER_H

#include "base/error.h"
#include "planner/profile.h"
#include "product/slices.h"

typedef struct tg_solver tg_solver;

/* A kernel's parameters are a row of numbers. It starts with the tile; the rest is the family's. */
enum { TG_TILE_M, TG_TILE_N, TG_TILE_K, TG_FIRST_FAMILY_VALUE };
enum { TG_MAX_VALUES = 12 };

/* A key of a kernel's name, and the values that it spells with an "x" between them. */
typedef struct tg_key {
    const char *name;
    uint32_t first, count;
    uint32_t least; /* Of each value. */
} tg_key;

/* Zeroed where fp8 is summed in f32. Otherwise an instruction adds `instruction_depth` terms and
 * keeps `fraction_bits`, and the sum is moved to an f32 after every `promotion_depth` terms, unless
 * the kernel takes TG_ALLOW_UNPROMOTED_FP8. */
typedef struct tg_fp8_accumulator {
    uint32_t fraction_bits, instruction_depth, promotion_depth;
} tg_fp8_accumulator;

typedef struct tg_kernel {
    const tg_solver *solver;
    uint32_t values[TG_MAX_VALUES];
    bool aligned;     /* For inputs that have TG_FAST_ALIGNMENT. */
    uint32_t split_k; /* Workgroups that share a tile. The planner chooses it. */

    /* Bytes that an aligned kernel really needs of A and of B; 0 stands for TG_FAST_ALIGNMENT. */
    uint32_t alignments[2];
    /* Workgroups along M and along N that are scheduled together and share what they load; 0
     * stands for 1. */
    uint32_t cluster[2];
    /* Up to this many parts of K are added up on the chip, in the same launch. */
    uint32_t most_on_chip_parts;
    /* If it is not 0, so many clusters share the last wave's steps of K evenly, and a second pass
     * adds up their sums from the workspace. Such a kernel takes no other split. */
    uint32_t stream_k_clusters;
    /* Kernels of one backend that have the same number here give every element of D the same bits,
     * wherever it lies in their tiles. 0 promises nothing, and rules out batch invariance. */
    uint32_t summation;
    uint32_t shortcuts;                 /* Those of the product's that it takes. */
    tg_fp8_accumulator fp8_accumulator; /* If it is zeroed, the solver's holds. */
    /* Each row of its tiles leaves a row of sums in the workspace, and a second pass adds those up
     * into the bias gradient. tg_offer sets it. */
    bool sums_columns;
    bool is_asynchronous; /* It needs no more threads than it has to keep a compute unit busy. */
    uint32_t threads;
    uint32_t shared_bytes;
    /* What one workgroup costs a busy compute unit: for each element along K, and once. */
    double cycles_per_k;
    double cycles_per_tile;
    /* What a launch costs once after its last tile, and what it saves of the profile's launch. */
    double cycles_at_end, hidden_cycles;
    double idle_gain; /* The share of a wave's idle units' time that the others make up for. */
} tg_kernel;

/* Of D, under one cluster. `side` is TG_TILE_M or TG_TILE_N. */
static inline uint32_t tg_cluster_extent(const tg_kernel *kernel, int side)
{
    return kernel->values[side] * kernel->cluster[side];
}

/* How many matrices of sums a split leaves in the workspace for a second pass; 1 stands for none.
 */
static inline uint32_t tg_workspace_parts(const tg_kernel *kernel, uint32_t split_k)
{
    return split_k <= kernel->most_on_chip_parts ? 1 : split_k;
}

static inline bool tg_uses_workspace(const tg_kernel *kernel)
{
    return kernel->stream_k_clusters > 0 || tg_workspace_parts(kernel, kernel->split_k) > 1;
}

/* Bytes, with that split. Under stream-K a cluster leaves the sums of at most two items. */
static inline uint64_t tg_split_workspace(const tg_kernel *kernel, uint32_t split_k, int64_t m,
                                          int64_t n, int64_t batch_count)
{
    if (kernel->sums_columns) {
        const uint64_t rows = tg_divide_up((uint64_t)m, kernel->values[TG_TILE_M]);
        return tg_saturating_multiply(rows * (uint64_t)n, (uint64_t)batch_count * TG_SUM_BYTES);
    }
    if (kernel->stream_k_clusters > 0 && m > 0 && n > 0 && batch_count > 0) {
        return tg_workspace_bytes(2 * kernel->stream_k_clusters,
                                  tg_cluster_extent(kernel, TG_TILE_M),
                                  tg_cluster_extent(kernel, TG_TILE_N), 1);
    }
    return tg_workspace_bytes(tg_workspace_parts(kernel, split_k), m, n, batch_count);
}

static inline uint64_t tg_kernel_workspace(const tg_kernel *kernel, int64_t m, int64_t n,
                                           int64_t batch_count)
{
    return tg_split_workspace(kernel, kernel->split_k, m, n, batch_count);
}

static inline uint64_t tg_launch_workspace(const tg_launch *launch)
{
    return tg_kernel_workspace(launch->kernel, launch->m, launch->n, tg_launch_batches(launch));
}

/* What the caller forced through tg_problem.kernel. */
typedef struct tg_request {
    const tg_solver *solver; /* NULL: any. */
    uint32_t values[TG_MAX_VALUES];
    uint32_t given;   /* A bit for each value. */
    uint32_t split_k; /* 0: any. */
    uint32_t without; /* A bit for each family that is left out, by its place in the list. */
} tg_request;

static inline bool tg_is_requested(const tg_request *request, uint32_t value)
{
    return (request->given >> value) & 1U;
}

static inline uint32_t tg_requested_or(const tg_request *request, uint32_t value,
                                       uint32_t otherwise)
{
    return tg_is_requested(request, value) ? request->values[value] : otherwise;
}

enum { TG_REASON_SIZE = 200 };

/* A question to a solver, and its answers so far. */
typedef struct tg_query {
    const tg_profile *profile;
    const tg_product *product;
    const tg_request *request;
    const tg_solver *solver;
    bool aligned;

    struct tg_survey *survey;
    size_t offered;
    char *reason; /* TG_REASON_SIZE bytes. */
} tg_query;

/* What a product may ask for beyond a plain product. */
typedef enum tg_ability {
    TG_TAKES_WEIGHTS = 1, /* With their scales and zeros. */
    TG_TAKES_FP8 = 2,
    TG_TAKES_SCALES = 4, /* Of 8-bit inputs. */
    TG_TAKES_GROUPS = 8,
    TG_TAKES_GENERAL_FORMATS = 16, /* Some of them, at least. */
    TG_TAKES_ZERO_POINTS = 32,     /* Of 8-bit inputs. */
    TG_TAKES_GATES = 64,
    TG_TAKES_MATRICES = 127, /* All of the above. */
    TG_TAKES_TRAINING = 128, /* Each of TG_TRAINING_STEPS. */
    TG_TAKES_IMAGES = 256,
    TG_TAKES_NETWORKS = 512
} tg_ability;

struct tg_solver {
    const char *family;
    const tg_key *keys; /* Besides tile and split-k. Ends with a row whose name is NULL. */

    uint32_t abilities; /* It is not asked about a product that needs others. */

    /* Unless it is forced, the family is used only while a group's M, or N, is at most this; 0 for
     * no limit. */
    uint32_t narrow_side;

    /* The family has yet to pass `tilegemm check` on a device that can run it. Its kernels are
     * listed as candidates, but the cost model never picks one unless the family is forced. That is
     * not needed where all that has not run is one scalar instruction, which the self-check tries.
     */
    bool by_name_only;

    /* Its floating-point sums may be a little off even where f32 holds every partial sum. Vulkan
     * leaves the precision of matrices and dot products to the driver, and RDNA3's matrices are
     * reported to miss sums of small integers: https://github.com/ROCm/rocm-systems/issues/12056 */
    bool sums_may_drift;

    tg_fp8_accumulator fp8_accumulator; /* Of those of its kernels that state none. */

    /* Calls tg_offer for each kernel that agrees with the request, and tg_decline for each that it
     * cannot run. */
    void (*enumerate)(tg_query *query);
};

/* Fills in the kernel's solver, alignment and split. An offer that repeats another is dropped. */
void tg_offer(tg_query *query, const tg_kernel *kernel);

/* The first reason given is reported if the solver ends up offering nothing, so try the likeliest
 * kernel first. Returns false. */
bool tg_decline(tg_query *query, const char *format, ...) TG_PRINTF(2, 3);

#endif
