/* What a known product's D must be. Everything up to the activation is exact. */
#ifndef TG_VERIFY_KNOWN_RESULT_H
#define TG_VERIFY_KNOWN_RESULT_H

#include "verify/known_product.h"

/* Whether `d` is right, and its padding is still poison. If not, `fault` names the first element
 * that is wrong. `may_drift` is the kernel's family's sums_may_drift. */
bool tg_known_result_matches(const tg_known_product *known, bool may_drift, const char *d,
                             char *fault, size_t fault_size);

#endif
