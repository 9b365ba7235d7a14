/* Whether a product's results fit their type. A kernel wraps or rounds them without a word. */
#ifndef TILEGEMM_MATMUL_RANGE_H
#define TILEGEMM_MATMUL_RANGE_H

#include "matmul/request.h"

/* Refuses an s32 result of which some element, before its activation, does not fit. It is exact,
 * and multiplies on the host only for the elements that no bound clears. Every operand must fit the
 * type that was chosen for it. */
cli_exit range_check_integers(const product_request *request);

/* Given the f32 result, counts the elements that overflowed in a note. Where the files are f64 and
 * nobody asked for f32, it refuses those, and any that may have vanished. */
cli_exit range_check_floats(const product_request *request, const element_span *result);

#endif
