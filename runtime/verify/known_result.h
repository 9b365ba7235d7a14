/* A known product's epilogue, and what D must then be. Everything up to the activation is exact.
 *
 * C and D have `leading_dimension` elements from row to row, and each batch follows the last. */
#ifndef TG_VERIFY_KNOWN_RESULT_H
#define TG_VERIFY_KNOWN_RESULT_H

#include "planner/solver.h"
#include "verify/known_product.h"

/* A dispatch of the whole product with its alpha and beta, and no operands yet. */
tg_dispatch tg_known_dispatch(const tg_known_product *known);

/* These write nothing if the problem has no such operand, and leave C's padding as it is. */
void tg_known_c_write(const tg_known_product *known, uint64_t leading_dimension, char *to);
void tg_known_bias_write(const tg_known_product *known, char *to);

/* Whether `d` is what a kernel of that family should give, and its padding is still poison. If not,
 * `fault` names the first element that is wrong. */
bool tg_known_result_matches(const tg_known_product *known, const tg_solver *family, const char *d,
                             uint64_t leading_dimension, char *fault, size_t fault_size);

#endif
