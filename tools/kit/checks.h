/* Deals the cases of `tilegemm check` out to processes, and carries on after a hang or a fault. */
#ifndef TILEGEMM_KIT_CHECKS_H
#define TILEGEMM_KIT_CHECKS_H

#include "kit/kit.h"

/* The ordinary list, with the cases of assumptions first. */
void check_all_cases(const kit_run *run, target *on);

/* Sets `kernel` to the one that the request gives a product, less its split. `product` is the
 * options that describe it. Runs nothing on the device. */
outcome find_kernel(const kit_run *run, const target *on, const char *product, const char *request,
                    char kernel[NAME_SIZE]);

/* Checks that kernel on the product's form. Any failure bars its family. */
outcome check_product(const kit_run *run, target *on, const char *product, const char *request,
                      const char *kernel);

#endif
