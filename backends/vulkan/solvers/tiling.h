/* What every family's tiles have in common: the shared-memory layout, and the limits on both. The
 * words (tile, part, line, run, block, subtile) are those of shaders/constants.glsl. */
#ifndef TG_VULKAN_SOLVERS_TILING_H
#define TG_VULKAN_SOLVERS_TILING_H

#include "vulkan/solvers/program.h"

enum {
    TG_WORD_BYTES = 4,
    TG_WORD_BITS = 8 * TG_WORD_BYTES,
    TG_VECTOR_BITS = 8 * TG_VECTOR_BYTES,
    /* Twice what any GPU gives a thread. Beyond these, compilers take minutes and spill it all. */
    TG_MAX_THREAD_ACCUMULATORS = 512,
    TG_MAX_THREAD_FETCHES = 128
};

typedef struct tg_tiling {
    uint32_t element_bytes; /* As they are staged and multiplied. */
    uint32_t tile_k;
    uint32_t block_k; /* How much of K is summed before it is scaled, or TG_WHOLE. */
    uint32_t longest_run;
    bool sums_rows; /* Of A over each block, for B's offsets to multiply. */
    struct tg_tiling_input {
        tg_type type; /* As it is stored. */
        bool is_weights, has_block_scales;
        bool k_contiguous;
        uint32_t tile_lines, part_lines;
        uint32_t padding_bytes; /* After each staged row, against bank conflicts. */
    } inputs[TG_INPUT_COUNT];

    uint32_t result_lines;   /* The tile's columns that D may have. */
    uint32_t resident_lines; /* 0, or the columns of a network's layer that scratch memory holds. */

    uint32_t owner_threads; /* 1, or the subgroup size. */
    uint32_t slices;
    uint32_t subgroup_slices; /* So many of them are added up before they reach shared memory. */
    uint32_t stages;          /* Buffers to make room for. */
    uint32_t subtile_granule; /* A subtile takes a multiple of this many rows from each part. */
    uint32_t subtile_words;   /* For each sum of each slice. */
    uint32_t subtile_padding_words;
} tg_tiling;

/* Of a kernel's tile and shortcuts, with no stages and no padding. Each thread owns one of its
 * parts, which have `part_lines` of A and of B. */
tg_tiling tg_tiling_start(const tg_product *product, tg_type element, const tg_kernel *kernel,
                          const uint32_t part_lines[TG_INPUT_COUNT]);

/* For a network, whose layers take so many columns at a time. */
void tg_tiling_hold_layers(tg_tiling *tiling, const tg_product *product, uint32_t hidden_granule,
                           uint32_t last_granule);

/* Of D. */
static inline double tg_tile_elements(const tg_tiling *tiling)
{
    return (double)tiling->inputs[TG_OPERAND_A].tile_lines *
           tiling->inputs[TG_OPERAND_B].tile_lines;
}

/* How much of a staged tile's K has the same scales and the same slice. */
static inline uint32_t tg_span_k(const tg_tiling *tiling)
{
    const uint32_t share = tiling->tile_k / (tiling->stages > 0 ? tiling->slices : 1);
    return tiling->block_k == TG_WHOLE ? share : TG_MIN(share, tiling->block_k);
}

/* The least K of a staged tile: a vector of each input. */
static inline uint32_t tg_least_staged_k(const tg_product *product)
{
    return TG_VECTOR_BITS / TG_MIN(tg_type_bits(product->a.type), tg_strided_bits(product->b.type));
}

/* The most of K that may be decoded together, which has one scale and one word of high bits. */
static inline uint32_t tg_longest_run(const tg_product *product)
{
    const uint32_t depth = tg_scale_depth(product);
    return TG_MIN(depth != TG_WHOLE ? depth : TG_WORD_BITS,
                  TG_WORD_BITS / TG_MAX(tg_high_bits(product->b.type), 1));
}

/* Registers for each element of a part. Sums of blocks need totals beside them, and long sums a
 * second word. */
static inline uint32_t tg_registers_per_accumulator(const tg_product *product, uint32_t block_k)
{
    return block_k == TG_WHOLE && !tg_has_long_sums(product) ? 1 : 2;
}

/* Matrix units want K contiguous, and transposing bytes takes registers of its own. */
static inline bool tg_transposes_bytes(const tg_product *product, uint32_t element_bytes)
{
    return element_bytes == 1 &&
           !(tg_is_k_contiguous(&product->a) && tg_is_k_contiguous(&product->b));
}

/* Declines a tiling that does not fit together or does not fit the device. Otherwise it fills in
 * the kernel's threads and shared memory. */
bool tg_tiling_check(tg_query *query, const tg_tiling *tiling, tg_kernel *kernel);

/* Of a tiling that fits shared memory: whether its rows had room for their padding, and the vectors
 * that each thread moves into a stage. */
bool tg_tiling_is_padded(const tg_profile *profile, const tg_tiling *tiling);
uint32_t tg_tiling_fetches(const tg_tiling *tiling);

/* The constants of a tiling that passed the check. */
void tg_tiling_constants(const tg_profile *profile, const tg_tiling *tiling, bool aligned,
                         uint32_t *constants);

#endif
