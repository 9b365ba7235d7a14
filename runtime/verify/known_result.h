/* What a known product must write. Everything up to the activation is exact. */
#ifndef TG_VERIFY_KNOWN_RESULT_H
#define TG_VERIFY_KNOWN_RESULT_H

#include "verify/known_product.h"

/* Whether an operand that it writes is right, and its padding is still poison. If not, `fault`
 * names the first element that is wrong. `may_drift` is the kernel's family's sums_may_drift. */
bool tg_known_result_matches(const tg_known_product *known, bool may_drift, tg_operand operand,
                             const char *result, char *fault, size_t fault_size);

#endif
