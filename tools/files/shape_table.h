/* Tables of product shapes, with columns m, n, k and optionally trans_a and trans_b, or layout. */
#ifndef TILEGEMM_FILES_SHAPE_TABLE_H
#define TILEGEMM_FILES_SHAPE_TABLE_H

#include "cli/options.h"

enum { SHAPE_TABLE_MAX_BYTES = 4 << 20 };

typedef struct shape_row {
    cli_shape shape;
    bool has_layout; /* The table says what is transposed; otherwise `layout` is nn. */
    cli_layout layout;
} shape_row;

/* Reads a table of at least one row; the caller frees `*rows`, which is NULL on failure. `name` is
 * only for messages. With `column_major` the table follows BLAS, and each row becomes the row-major
 * product that touches the same memory: m swaps with n, and trans_a with trans_b. */
cli_exit shape_table_parse(const char *name, const char *bytes, size_t size, bool column_major,
                           shape_row **rows, size_t *count);

#endif
