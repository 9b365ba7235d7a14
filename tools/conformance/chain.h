/* A chain of products in one submission, each of which reads what the one before wrote, and
 * overwrites what that one read. It is wrong if any starts early. On CUDA it is a graph. */
#ifndef TILEGEMM_CONFORMANCE_CHAIN_H
#define TILEGEMM_CONFORMANCE_CHAIN_H

#include "conformance/subcase.h"

/* `device` is an opened one, and `kernel` takes aligned bf16 in layout nt. */
bool chain_run(tg_device *device, const char *kernel, uint64_t seed,
               char description[DESCRIPTION_SIZE], subcase_finding *finding);

#endif
