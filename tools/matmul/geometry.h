/* How arrays of rank 0 to 4 become the matrices of one batched product, by NumPy's rules. */
#ifndef TILEGEMM_MATMUL_GEOMETRY_H
#define TILEGEMM_MATMUL_GEOMETRY_H

#include "cli/options.h"
#include "matmul/view.h"

typedef struct product_geometry {
    cli_shape shape;
    int64_t group_count; /* 0, or the matrices of B, which are then no batch. */
    int64_t choices;     /* 0, or how many of them each of the M tokens takes. */
    bool has_row_per_choice;
    bool is_folded;     /* All of A's matrices run as the rows of one. */
    bool is_unbatched;  /* No axis is a batch: each view is all of one operand, as images are. */
    array_shape result; /* Without the axes that vectors and single matrices lack. */
    matrix_view views[TG_OPERAND_COUNT]; /* D's has just the sizes of the batch. */
} product_geometry;

/* All but A and B may be NULL. It leaves the views of scales, zeros and offsets to scales_resolve.
 */
cli_exit geometry_resolve(const file_array *const arrays[TG_OPERAND_COUNT], bool transpose_a,
                          bool transpose_b, product_geometry *geometry);

/* Through both batch axes. */
int64_t geometry_batch_count(const product_geometry *geometry);

/* Which of an operand's own matrices a product of the batch takes. */
int64_t geometry_matrix_of(const product_geometry *geometry, tg_operand id, int64_t batch);

#endif
