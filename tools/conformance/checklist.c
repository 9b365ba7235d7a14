#include "conformance/checklist.h"

#include "conformance/case_sources.h"
#include "conformance/chain.h"
#include "conformance/transfer_cases.h"

#include <string.h>

static void add_transfer_cases(const case_builder *builder)
{
    for (int form = 0; form < TRANSFER_FORMS; form++) {
        case_append(builder, (conformance_case){form + 1, FEATURE_ASSUMPTIONS,
                                                transfer_form_assumption(form), .is_transfer = true,
                                                .subcase_count = TRANSFER_SUBCASES,
                                                .kernel.name = TRANSFER_NAME, .split = 1});
    }
}

cli_exit checklist_select(const tg_profile *profile, const case_request *request, case_list *list)
{
    const unsigned assumptions = 1U << FEATURE_ASSUMPTIONS;
    *list = (case_list){0};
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
    if (builder.architecture > 0 && request->product == NULL &&
        (request->features == 0 || request->features & assumptions)) {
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

void checklist_describe(const conformance_case *which, char text[DESCRIPTION_SIZE])
{
    if (which->is_transfer) {
        transfer_form_describe(which->number - 1, text);
        return;
    }
    case_describe(which, text);
    if (which->about != ASSUMPTION_NONE) {
        DESCRIBE_MORE(text, ", for %s", assumption_name(which->about));
    }
}

bool checklist_run(const conformance_case *which, device_harness *harness, uint64_t seed, int index,
                   char description[DESCRIPTION_SIZE], subcase_finding *finding)
{
    if (which->is_transfer) {
        return transfer_subcase_run(harness->device, which->number - 1, seed, index, description,
                                    finding);
    }
    product_subcase subcase = which->about != ASSUMPTION_NONE
                                  ? assumption_subcase(which, seed, index)
                                  : case_subcase(which, seed, index);
    if (which->about == ASSUMPTION_OVERLAP_IN_GRAPHS) {
        return chain_run(harness->device, subcase.kernel, subcase.data_seed, description, finding);
    }
    subcase.problem.flags |= TG_SKIP_SELF_CHECK; /* It would hide a wrong kernel behind another. */
    subcase_describe(&subcase, description);
    return subcase_run(harness, &subcase, finding);
}
