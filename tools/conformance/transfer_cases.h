/* The transfer cases. Each takes one sm_90a form of the transfer descriptor, has the device perform
 * random transfers of that form, and compares every byte with tg_transfer_emulate. */
#ifndef TILEGEMM_CONFORMANCE_TRANSFER_CASES_H
#define TILEGEMM_CONFORMANCE_TRANSFER_CASES_H

#include "conformance/subcase.h"

#include <tilegemm/transfer.h>

enum { TRANSFER_LOAD_FORMS = 48, TRANSFER_FORMS = 64, TRANSFER_SUBCASES = 12 };

/* Forms are numbered from 0, and the loads come first. */
void transfer_form_describe(int form, char text[DESCRIPTION_SIZE]);

/* `device` is an opened CUDA device of sm_90. `description` receives the transfer's. */
bool transfer_subcase_run(tg_device *device, int form, uint64_t seed, int index,
                          char description[DESCRIPTION_SIZE], subcase_finding *finding);

#endif
