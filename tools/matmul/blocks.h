/* A quantised GGUF tensor as B. The library repacks its blocks, a matrix at a time. */
#ifndef TILEGEMM_MATMUL_BLOCKS_H
#define TILEGEMM_MATMUL_BLOCKS_H

#include "files/array.h"

/* A problem with the type, scaling and type of offsets that hold such a B. */
tg_problem blocks_problem(const file_array *b);

/* Writes B, its scales or its offsets, of `matrix_size` bytes for each matrix. `gate` may be NULL.
 */
cli_exit blocks_import(const file_array *b, const file_array *gate, tg_operand id,
                       size_t matrix_size, void *to);

#endif
