#include "conformance/checklist.h"

#include "conformance/case_sources.h"
#include "conformance/chain.h"
#include "conformance/transfer_cases.h"

#include <string.h>

cli_exit checklist_select(const tg_profile *profile, const case_request *request, case_list *list)
{
    const unsigned assumptions = 1U << FEATURE_ASSUMPTIONS;
    const case_builder builder = case_builder_of(profile, request, list);
    if (request->kernel != NULL && strcmp(request->kernel, TRANSFER_NAME) == 0) {
        add_transfer_cases(&builder);
        return builder.architecture == HOPPER
                   ? CLI_SUCCESS
                   : CLI_REFUSE("the transfer cases need a CUDA device of sm_90, which %s is not",
                                tg_profile_name(profile));
    }
    if (request->features != assumptions) {
        CLI_TRY(case_list_select(profile, request, list));
    }
    if (builder.architecture > 0 && (request->features == 0 || request->features & assumptions)) {
        if (builder.architecture == HOPPER && request->kernel == NULL) {
            add_transfer_cases(&builder);
        }
        CLI_TRY(add_assumption_cases(&builder));
    }
    return list->count > 0
               ? CLI_SUCCESS
               : CLI_REFUSE("%s has no such case of an assumption; they are of CUDA's kernels",
                            tg_profile_name(profile));
}

bool checklist_run(const conformance_case *which, device_harness *harness, uint64_t seed, int index,
                   char description[DESCRIPTION_SIZE], subcase_finding *finding)
{
    if (which->is_transfer) {
        return transfer_subcase_run(harness->device, which->number - 1, seed, index, description,
                                    finding);
    }
    product_subcase subcase = case_subcase(which, seed, index);
    if (which->about == ASSUMPTION_OVERLAP_IN_GRAPHS) {
        return chain_run(harness->device, subcase.kernel, subcase.data_seed, description, finding);
    }
    subcase.problem.flags |= TG_SKIP_SELF_CHECK; /* It would hide a wrong kernel behind another. */
    subcase_describe(&subcase, description);
    return subcase_run(harness, &subcase, finding);
}
