/* What the shapes of files of scales, zeros and offsets say about their blocks. */
#ifndef TILEGEMM_MATMUL_SCALES_H
#define TILEGEMM_MATMUL_SCALES_H

#include "matmul/types.h"

/* How a file's last two axes lie: as the M x K or K x N operand, or as its input's own file. */
typedef enum scales_order { SCALES_UNSAID, SCALES_AS_OPERAND, SCALES_AS_FILE } scales_order;

typedef struct scale_wishes {
    scales_order order; /* --scales-as */
    uint32_t block;     /* --scale-block, or 0. */
} scale_wishes;

/* Finds the scaling of TG_OPERAND_A or TG_OPERAND_B, and adds to the geometry the views that lay
 * its scales, zeros and offsets out as the library takes them. A file with several readings is
 * refused. */
cli_exit scales_resolve(const file_array *const arrays[TG_OPERAND_COUNT],
                        const type_choice types[TG_OPERAND_COUNT], tg_operand id,
                        scale_wishes wishes, product_geometry *geometry, tg_scaling *scaling);

/* Then gives that input smaller blocks, over which its values repeat. A new side divides the old.
 */
void scales_refine(tg_operand id, uint32_t lines, uint32_t depth, product_geometry *geometry,
                   tg_scaling *scaling);

#endif
