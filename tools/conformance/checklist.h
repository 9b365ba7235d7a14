/* All that `tilegemm check` runs on an opened device, numbered as one list: the cases of products,
 * then those of transfers, then those of assumptions. */
#ifndef TILEGEMM_CONFORMANCE_CHECKLIST_H
#define TILEGEMM_CONFORMANCE_CHECKLIST_H

#include "conformance/cases.h"

/* Finding no case is refused. */
cli_exit checklist_select(const tg_profile *profile, const case_request *request, case_list *list);

/* Runs one subcase, and describes it. */
bool checklist_run(const conformance_case *which, device_harness *harness, uint64_t seed, int index,
                   char description[DESCRIPTION_SIZE], subcase_finding *finding);

#endif
