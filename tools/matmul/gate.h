/* A gate is a second B, whose columns go between B's own. So do its scales and the rest. */
#ifndef TILEGEMM_MATMUL_GATE_H
#define TILEGEMM_MATMUL_GATE_H

#include "matmul/request.h"

/* Given a request that is settled as if it had no gate, gives both sides the same types, layouts
 * and blocks. */
cli_exit gate_resolve(product_request *request, request_wishes wishes);

/* Takes `unit` bytes from each in turn, the gate's first, until each has given `size`. */
void gate_interleave(const void *gates, const void *own, size_t unit, size_t size, void *to);

#endif
