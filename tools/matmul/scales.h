/* What the shapes of files of scales and zeros say about their blocks. */
#ifndef TILEGEMM_MATMUL_SCALES_H
#define TILEGEMM_MATMUL_SCALES_H

#include "matmul/types.h"

/* Finds the scaling of OPERAND_A or OPERAND_B, and adds to the geometry the views that lay its
 * scales and zeros out as the library takes them. `block` is --scale-block, or 0. */
cli_exit scales_resolve(const file_array *const arrays[OPERAND_COUNT], const product_types *types,
                        operand_id id, int64_t block, product_geometry *geometry,
                        tg_scaling *scaling);

#endif
