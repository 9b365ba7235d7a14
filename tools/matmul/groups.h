/* The offsets of a grouped product. The library survives any; a file gets told what is wrong. */
#ifndef TILEGEMM_MATMUL_GROUPS_H
#define TILEGEMM_MATMUL_GROUPS_H

#include "files/array.h"

typedef struct row_range {
    int64_t first, end;
} row_range;

/* Refuses two or more offsets unless they ascend from 0 to `m`, and gives the rows that they span.
 */
cli_exit groups_check(const file_array *offsets, int64_t m, row_range *rows);

#endif
