/* The terms that the families' costs have in common. */
#ifndef TG_VULKAN_SOLVERS_TILING_COST_H
#define TG_VULKAN_SOLVERS_TILING_COST_H

#include "vulkan/solvers/tiling.h"

enum { TG_SPILL_SLOWDOWN = 4 }; /* Enough that kernels which fit in registers are preferred. */

/* Cycles for each k to multiply with matrices, and to bring both tiles into a stage; and once for
 * each tile to write it out. */
double tg_matrix_cycles(const tg_rates *rates, const tg_tiling *tiling);
double tg_staging_cycles(const tg_rates *rates, const tg_tiling *tiling, bool aligned);
double tg_epilogue_cycles(const tg_rates *rates, const tg_tiling *tiling);

/* Cycles to dequantise one element of an input, if it is narrow, and to apply the scales of a block
 * once to the whole tile. */
double tg_dequantisation_cycles(const tg_rates *rates, const tg_tiling *tiling, tg_operand input);
double tg_scaling_cycles(const tg_rates *rates, const tg_tiling *tiling);

/* Of a kernel whose cost so far is that of a tile as wide as its own, for each k: adds what the
 * hidden layers cost, where each takes whole granules of columns. */
void tg_add_layers_cost(const tg_query *query, const tg_tiling *tiling, uint32_t granule,
                        tg_kernel *kernel);

#endif
