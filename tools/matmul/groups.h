/* Products in which each row of A has its own matrix of B: by offsets, or by experts' ids. */
#ifndef TILEGEMM_MATMUL_GROUPS_H
#define TILEGEMM_MATMUL_GROUPS_H

#include "matmul/geometry.h"

/* Adds the groups, if there are any, to a geometry that has its inputs. Experts settle its result
 * too. */
cli_exit groups_resolve(const file_array *const arrays[TG_OPERAND_COUNT],
                        product_geometry *geometry);

/* Then refuses ids that name no matrix, and offsets unless they ascend from 0 to M, and notes rows
 * that are in no group. The library would survive any, but a file gets told what is wrong. */
cli_exit groups_check_values(const file_array *const arrays[TG_OPERAND_COUNT],
                             const product_geometry *geometry);

#endif
