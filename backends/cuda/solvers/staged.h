/* What the solvers of mma, skinny and portable share. Their kernels are compiled for a list of
 * tiles, and feed each from a pipeline of stages; kernels/sm80/layout.h defines the words. */
#ifndef TG_CUDA_SOLVERS_STAGED_H
#define TG_CUDA_SOLVERS_STAGED_H

#include "cuda/kernels/sm80/layout.h"
#include "cuda/solvers/program.h"

/* No key spells the kind, since the product and the tile settle it. */
enum { TG_STAGED_STAGES = TG_FIRST_FAMILY_VALUE, TG_STAGED_KIND };

/* A tile of kernels/modules.cmake. Unless it takes images, it has no more rows than columns, and
 * serves the reverse shape by computing the transposed product where that is allowed. A list of
 * these ends with zeros. */
typedef struct tg_staged_tile {
    tg_input_kind kind;
    uint32_t rows, columns, depth;
    uint32_t stages;   /* That cover the latency of memory. */
    uint32_t blocks;   /* On a compute unit, which are worth more than a third stage. */
    bool takes_images; /* And nothing else. */
} tg_staged_tile;

/* How a block's warps share a tile. */
typedef struct tg_staged_warps {
    uint32_t down, across, along_k;
    bool use_tensor_cores;
} tg_staged_warps;

/* How a family orders a sum, given the order of its steps. */
typedef enum tg_staged_order {
    TG_ORDER_EXACT = 1, /* Of integers, which are the same in any order. */
    TG_ORDER_MMA,
    TG_ORDER_SKINNY,
    TG_ORDER_PORTABLE,
    TG_ORDER_NETWORK,
    TG_ORDER_END
} tg_staged_order;

typedef struct tg_staged_solver {
    tg_cuda_solver cuda;
    const tg_staged_tile *tiles;
    tg_staged_warps (*warps)(const tg_staged_tile *tile);
    tg_staged_order order;
} tg_staged_solver;

extern const tg_staged_solver tg_cuda_mma_solver, tg_cuda_skinny_solver, tg_cuda_portable_solver;

/* The panels of one part of a step, and how many parts there are. */
typedef struct tg_staged_panels {
    tg_panel a, b;
    uint32_t parts;
} tg_staged_panels;

tg_staged_panels tg_staged_panels_of(const tg_staged_tile *tile, tg_staged_warps warps);

/* A main loop, and the shortcuts that it takes with some product. */
typedef struct tg_staged_loop {
    tg_input_kind kind;
    uint32_t shortcuts;
} tg_staged_loop;

/* The loop that leaves all of K to the tensor cores where that of tg_cuda_kind_of does not. Its
 * kind is TG_KIND_NONE if the device has none, or if it would take a shortcut unasked. */
tg_staged_loop tg_staged_faster_loop(const tg_query *query);

/* What a workgroup costs. In staged_cost.c. */
void tg_staged_cost(const tg_query *query, const tg_staged_tile *tile, tg_staged_warps warps,
                    tg_kernel *kernel);

bool tg_staged_is_swapped(const tg_product *product, const tg_kernel *kernel);

static inline bool tg_staged_may_be_skewed(const tg_product *product)
{
    return TG_MAX(tg_type_bytes(product->a.type), product->input_alignment) < TG_LEAST_COPY_BYTES;
}

uint32_t tg_staged_stage_bytes(const tg_staged_tile *tile, tg_staged_warps warps, bool skewed);

extern const tg_key tg_staged_keys[];
void tg_staged_enumerate(tg_query *query);
void tg_staged_describe(const tg_product *product, const tg_kernel *kernel,
                        tg_cuda_program *program);

#endif
