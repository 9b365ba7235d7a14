/* How the mma, skinny and portable kernels are shaped, and where they keep A and B in shared
 * memory. Compiled as C for the solvers and as CUDA for the kernels.
 *
 *   line    A row of A or a column of B.
 *   step    The part of K that a tile takes at a time. A stage holds one step of both inputs.
 *   part    What is copied of a step at a time. Only the deepest steps have more than one.
 *   slice   32 bytes of a step, which is what one mma.sync takes.
 *   span    32 k of packed weights, which share a scale whatever the block.
 *   row     Bytes that are contiguous in global memory: a step of a line if K is contiguous, and
 *           otherwise one k of every line. A stage keeps the rows as they were.
 *   chunk   16 bytes of a row.
 *   skewed  Of an input whose rows are too unaligned for cp.async to start at them.
 */
#ifndef TG_CUDA_KERNELS_SM80_LAYOUT_H
#define TG_CUDA_KERNELS_SM80_LAYOUT_H

#include "cuda/kernels/formats/types.h"

#include <limits.h>

enum {
    TG_CHUNK_BYTES = 16,
    TG_SLICE_BYTES = 32,
    TG_SPAN_DEPTH = 32,
    TG_LEAST_BLOCK_DEPTH = 16, /* Of general weights. */
    TG_BYTE_BLOCK_DEPTH = 128, /* Of the scales of 8-bit inputs. */
    TG_LEAST_COPY_BYTES = 4,   /* Of cp.async. */
    TG_LEAST_STAGES = 2,
    TG_PATCH_ROW_BYTES = 8, /* Of a table before the stages, in a kernel that takes images. */

    TG_ALL_BANKS_BYTES = 128,
    TG_BANK_GROUPS = TG_ALL_BANKS_BYTES / TG_CHUNK_BYTES,
    TG_SWIZZLED_BITS = TG_ALL_BANKS_BYTES - TG_CHUNK_BYTES,

    TG_WARPS_DOWN = 2, /* In a tile of mma or portable. */
    TG_PORTABLE_THREADS = 4 * TG_WARP_THREADS,
    TG_MOST_CARRIED_ACCUMULATORS = 64 * 128,
    TG_SKINNY_ROWS = 16,
    TG_SKINNY_THREADS = 8 * TG_WARP_THREADS
};

TG_EITHER_SIDE bool tg_kind_prescales(tg_input_kind kind)
{
    return kind == TG_KIND_P8 || kind == TG_KIND_P4;
}

TG_EITHER_SIDE bool tg_kind_splits_a(tg_input_kind kind)
{
    return kind == TG_KIND_X8 || kind == TG_KIND_X4;
}

TG_EITHER_SIDE bool tg_kind_has_general_weights(tg_input_kind kind)
{
    return kind == TG_KIND_G8 || kind == TG_KIND_G4 || tg_kind_splits_a(kind);
}

TG_EITHER_SIDE bool tg_kind_has_weights(tg_input_kind kind)
{
    return kind == TG_KIND_W8 || kind == TG_KIND_W4 || tg_kind_prescales(kind) ||
           tg_kind_has_general_weights(kind);
}

TG_EITHER_SIDE bool tg_kind_sums_integers(tg_input_kind kind)
{
    return kind == TG_KIND_B8 || kind == TG_KIND_Z8;
}

/* Whether no tensor core could multiply it without loss. */
TG_EITHER_SIDE bool tg_kind_needs_f32(tg_input_kind kind)
{
    return kind == TG_KIND_B32 || kind == TG_KIND_D32;
}

/* Whether its main loop applies scales. */
TG_EITHER_SIDE bool tg_kind_is_scaled(tg_input_kind kind)
{
    return kind == TG_KIND_F8 || tg_kind_has_weights(kind);
}

TG_EITHER_SIDE uint32_t tg_kind_a_bytes(tg_input_kind kind)
{
    if (kind == TG_KIND_B32 || kind == TG_KIND_T32 || kind == TG_KIND_D32 ||
        tg_kind_splits_a(kind)) {
        return 4;
    }
    return tg_kind_sums_integers(kind) || kind == TG_KIND_F8 || kind == TG_KIND_E8 ? 1 : 2;
}

TG_EITHER_SIDE uint32_t tg_kind_b_bits(tg_input_kind kind)
{
    if (tg_kind_has_weights(kind)) {
        return kind == TG_KIND_W4 || kind == TG_KIND_P4 || kind == TG_KIND_G4 || kind == TG_KIND_X4
                   ? 4
                   : CHAR_BIT;
    }
    return tg_kind_a_bytes(kind) * CHAR_BIT;
}

/* Whether a tile of integers has registers for the second words of long_sums.cuh. */
TG_EITHER_SIDE bool tg_tile_carries(tg_input_kind kind, uint32_t rows, uint32_t columns)
{
    return tg_kind_sums_integers(kind) && rows * columns <= TG_MOST_CARRIED_ACCUMULATORS;
}

/* Four warps, or eight where each of four would have more than 64x64 accumulators. Scaling sums
 * halves that, since it keeps partial ones beside the totals. */
TG_EITHER_SIDE uint32_t tg_mma_threads(tg_input_kind kind, uint32_t rows, uint32_t columns)
{
    const bool scales_sums = tg_kind_is_scaled(kind) && !tg_kind_prescales(kind);
    const uint32_t accumulators = rows * columns * (scales_sums ? 2 : 1);
    return (accumulators > 4 * 64 * 64 ? 8 : 4) * TG_WARP_THREADS;
}

/* A block copies a chunk with each thread, and at least eight rows at a time. */
TG_EITHER_SIDE uint32_t tg_part_depth(tg_input_kind kind, uint32_t depth, uint32_t threads)
{
    const uint32_t most = threads / TG_BANK_GROUPS * TG_CHUNK_BYTES / tg_kind_a_bytes(kind);
    return depth < most ? depth : most;
}

/* One input's part of a stage. Every size is a power of two. */
typedef struct tg_panel {
    uint32_t lines, depth;
    uint32_t element_bytes;
    bool meets_weights; /* So that lanes read their own pieces of it; see tg_span_k. */
    bool is_tf32;
} tg_panel;

TG_EITHER_SIDE tg_panel tg_a_panel(tg_input_kind kind, uint32_t lines, uint32_t depth)
{
    const tg_panel panel = {lines, depth, tg_kind_a_bytes(kind), tg_kind_has_weights(kind),
                            kind == TG_KIND_T32};
    return panel;
}

/* Packed weights are staged as bytes. */
TG_EITHER_SIDE tg_panel tg_b_panel(tg_input_kind kind, uint32_t lines, uint32_t depth)
{
    const tg_panel bytes = {lines, depth * tg_kind_b_bits(kind) / CHAR_BIT, 1, false, false};
    return tg_kind_has_weights(kind) ? bytes : tg_a_panel(kind, lines, depth);
}

TG_EITHER_SIDE uint32_t tg_panel_row_bytes(tg_panel panel, bool k_contiguous)
{
    return (k_contiguous ? panel.depth : panel.lines) * panel.element_bytes;
}

/* A skewed row straddles one chunk more than it fills, and those follow the panel. */
TG_EITHER_SIDE uint32_t tg_panel_bytes(tg_panel panel, bool may_be_skewed)
{
    const uint32_t most_rows = panel.lines > panel.depth ? panel.lines : panel.depth;
    return (panel.lines * panel.depth * panel.element_bytes) +
           (may_be_skewed ? most_rows * TG_CHUNK_BYTES : 0);
}

/* Where a byte of a row is kept. Chunks change places within each 128 bytes, so that the eight rows
 * which are read together lie in different banks. Those are consecutive for 16-bit elements. For
 * the others they agree in one low bit and differ in bit 3, which therefore stands in for it. To
 * meet weights, two rows of four chunks or four rows of two are read together, so the key is
 * reversed.
 *
 * The function is linear over exclusive or, and it moves only TG_SWIZZLED_BITS. */
TG_EITHER_SIDE uint32_t tg_panel_offset(tg_panel panel, bool k_contiguous, uint32_t row,
                                        uint32_t byte)
{
    const uint32_t row_bytes = tg_panel_row_bytes(panel, k_contiguous);
    const uint32_t plain = (row * row_bytes) + byte;
    if (panel.element_bytes == 4 && !k_contiguous) {
        /* A warp reads one row at a time, or for mma.sync two chunks from each of four. */
        return panel.is_tf32 ? plain ^ (row % 4 * 2 * TG_CHUNK_BYTES) : plain;
    }
    if (panel.meets_weights && k_contiguous) {
        return plain ^ (((row << 2 & 4) | (row & 2) | (row >> 2 & 1)) * TG_CHUNK_BYTES);
    }
    const uint32_t agreed_bit = k_contiguous ? 1 : 2;
    const uint32_t flip = panel.element_bytes == 2 ? 0 : row / TG_BANK_GROUPS % 2 * agreed_bit;
    const uint32_t rows_abreast =
        row_bytes < TG_ALL_BANKS_BYTES ? TG_ALL_BANKS_BYTES / row_bytes : 1;
    const uint32_t key = (row ^ flip) % TG_BANK_GROUPS / rows_abreast;
    return plain ^ (((flip * row_bytes) ^ (key * TG_CHUNK_BYTES)) & TG_SWIZZLED_BITS);
}

TG_EITHER_SIDE uint32_t tg_element_offset(tg_panel panel, bool k_contiguous, uint32_t line,
                                          uint32_t k)
{
    return k_contiguous ? tg_panel_offset(panel, true, line, k * panel.element_bytes)
                        : tg_panel_offset(panel, false, k, line * panel.element_bytes);
}

/* The chunk that a lane names to ldmatrix, for `row` of the 8x8 matrix which has one half of the
 * first 16 lines and one half of the first slice.
 *
 * ldmatrix transposes only pairs of bytes, so 8-bit halves are the even lines and the odd lines. If
 * K is not contiguous, both matrices bring both halves, with two k out of every four, and the
 * reader then sorts their bytes. tf32 takes ldmatrix only if K is contiguous. */
TG_EITHER_SIDE uint32_t tg_matrix_row_offset(tg_panel panel, bool k_contiguous, uint32_t line_half,
                                             uint32_t k_half, uint32_t row)
{
    const uint32_t k = k_half * TG_CHUNK_BYTES / panel.element_bytes;
    if (panel.element_bytes > 1) {
        return k_contiguous ? tg_element_offset(panel, true, (8 * line_half) + row, k)
                            : tg_element_offset(panel, false, 8 * line_half, k + row);
    }
    return k_contiguous ? tg_element_offset(panel, true, (2 * row) + line_half, k)
                        : tg_element_offset(panel, false, 0,
                                            k + (row / 2 * 4) + (2 * line_half) + (row % 2));
}

/* Where K is not contiguous in tf32, each lane loads its own element of such a matrix. */
TG_EITHER_SIDE uint32_t tg_matrix_element_offset(tg_panel panel, uint32_t lane)
{
    return tg_element_offset(panel, false, lane / 4, lane % 4);
}

/* mma.sync takes K in any order that both inputs agree on, and packed weights set it: ldmatrix
 * gives each of a line's four lanes one word of every chunk. This is the first k of one of the four
 * pairs that a lane thus has in a span. */
TG_EITHER_SIDE uint32_t tg_span_k(uint32_t weight_bits, uint32_t lane_in_line, uint32_t pair)
{
    const uint32_t word = sizeof(uint32_t) * CHAR_BIT / weight_bits;
    return (2 * pair / word * 4 * word) + (lane_in_line * word) + (2 * pair % word);
}

/* Where K is not contiguous in A, ldmatrix transposes rows that are picked to match. They would
 * share banks, so a lane takes pair i in register i ^ twist, and then sorts them. */
TG_EITHER_SIDE uint32_t tg_span_twist(uint32_t weight_bits, uint32_t lane_in_line)
{
    return weight_bits == 4 ? lane_in_line : lane_in_line / 2;
}

TG_EITHER_SIDE uint32_t tg_span_matrix_k(uint32_t weight_bits, uint32_t matrix, uint32_t row)
{
    return tg_span_k(weight_bits, row / 2, matrix ^ tg_span_twist(weight_bits, row / 2)) +
           (row % 2);
}

/* Two tables of a scaled input's scales follow the pipeline. A table has a row for each of its
 * blocks, with an entry for each line: an f32, for weights the zero too, and for general ones a
 * CodeEntry. Padding staggers the rows. */
enum { TG_SCALE_TABLES = 2 };

typedef struct tg_scale_table {
    uint32_t blocks, row_bytes;
} tg_scale_table;

/* It covers a step, and has an entry for every thread. */
TG_EITHER_SIDE tg_scale_table tg_scale_table_of(tg_input_kind kind, uint32_t lines, uint32_t depth,
                                                uint32_t threads)
{
    const bool weights = tg_kind_has_weights(kind);
    const bool general = tg_kind_has_general_weights(kind);
    const uint32_t block_of_weights = general ? TG_LEAST_BLOCK_DEPTH : TG_SPAN_DEPTH;
    const uint32_t in_step = depth / (weights ? block_of_weights : TG_BYTE_BLOCK_DEPTH);
    const uint32_t entry_bytes =
        general ? TG_CHUNK_BYTES : (weights ? 2 : 1) * (uint32_t)sizeof(float);
    const tg_scale_table table = {in_step > threads / lines ? in_step : threads / lines,
                                  (lines * entry_bytes) + TG_CHUNK_BYTES};
    return table;
}

TG_EITHER_SIDE uint32_t tg_scale_tables_bytes(tg_scale_table table)
{
    return TG_SCALE_TABLES * table.blocks * table.row_bytes;
}

/* Without tensor cores, a warp is 4 lanes by 8, and each has a quad of 4 adjacent lines on either
 * side. The lanes are in Z order, which lets shared memory serve half a warp's quads at once. */
enum { TG_QUAD_LINES = 4, TG_QUADS_DOWN = 4, TG_QUADS_ACROSS = 8 };

TG_EITHER_SIDE uint32_t tg_quad_row(uint32_t lane)
{
    return ((lane >> 1 & 1) | (lane >> 2 & 2)) * TG_QUAD_LINES;
}

TG_EITHER_SIDE uint32_t tg_quad_column(uint32_t lane)
{
    return ((lane & 1) | (lane >> 1 & 2) | (lane >> 2 & 4)) * TG_QUAD_LINES;
}

#endif
