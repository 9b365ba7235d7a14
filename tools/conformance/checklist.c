#include "conformance/checklist.h"

#include "conformance/chain.h"
#include "conformance/transfer_cases.h"
#include "inspect/profile.h"

#include <stdlib.h>
#include <string.h>

enum { HOPPER = 90 };

/* 0 for a device that is not CUDA's. */
static cli_exit read_architecture(const tg_profile *profile, int64_t *architecture)
{
    json_t *document = NULL;
    CLI_TRY(profile_as_json(profile, &document));
    *architecture =
        json_integer_value(json_object_get(json_object_get(document, "cuda"), "architecture"));
    json_decref(document);
    return CLI_SUCCESS;
}

static cli_exit add_assumptions(const tg_profile *profile, int64_t architecture, const char *filter,
                                checklist *list)
{
    list->assumptions = calloc((size_t)assumption_case_count(), sizeof *list->assumptions);
    if (list->assumptions == NULL) {
        return CLI_FAIL("out of memory");
    }
    for (int i = 0; i < assumption_case_count(); i++) {
        assumption_case *made = &list->assumptions[list->assumption_count];
        CLI_TRY(assumption_case_make(profile, i, made));
        const bool needs_hopper = made->about == ASSUMPTION_OVERLAP_IN_STREAMS ||
                                  made->about == ASSUMPTION_OVERLAP_IN_GRAPHS;
        list->assumption_count += made->about != ASSUMPTION_NONE &&
                                  (architecture >= HOPPER || !needs_hopper) &&
                                  kernel_name_matches(made->product.kernel.name, filter);
    }
    return CLI_SUCCESS;
}

cli_exit checklist_select(const tg_profile *profile, const case_request *request, checklist *list)
{
    const unsigned assumptions = 1U << FEATURE_ASSUMPTIONS;
    *list = (checklist){0};
    int64_t architecture = 0;
    CLI_TRY(read_architecture(profile, &architecture));
    if (request->kernel != NULL && strcmp(request->kernel, TRANSFER_NAME) == 0) {
        list->transfer_count = TRANSFER_FORMS;
        return architecture == HOPPER
                   ? CLI_SUCCESS
                   : CLI_REFUSE("the transfer cases need a CUDA device of sm_90, which %s is not",
                                tg_profile_name(profile));
    }
    if (request->features != assumptions) {
        CLI_TRY(case_list_select(profile, request, &list->products));
    }
    if (architecture > 0 && request->product == NULL &&
        (request->features == 0 || request->features & assumptions)) {
        list->transfer_count = architecture == HOPPER && !request->kernel ? TRANSFER_FORMS : 0;
        CLI_TRY(add_assumptions(profile, architecture, request->kernel, list));
    }
    return checklist_count(list) > 0
               ? CLI_SUCCESS
               : CLI_REFUSE("%s has no such case of an assumption; they are of CUDA's kernels",
                            tg_profile_name(profile));
}

void checklist_release(checklist *list)
{
    free(list->products.cases);
    free(list->assumptions);
}

int checklist_count(const checklist *list)
{
    return list->products.count + list->transfer_count + list->assumption_count;
}

checklist_entry checklist_at(const checklist *list, int number)
{
    checklist_entry entry = {.number = number, .transfer_form = number - 1 - list->products.count};
    if (entry.transfer_form < 0) {
        entry.product = &list->products.cases[number - 1];
    } else if (entry.transfer_form >= list->transfer_count) {
        entry.assumed = &list->assumptions[entry.transfer_form - list->transfer_count];
        entry.product = &entry.assumed->product;
        entry.about = entry.assumed->about;
    } else {
        entry.kernel = TRANSFER_NAME;
        entry.about = transfer_form_assumption(entry.transfer_form);
        entry.subcase_count = TRANSFER_SUBCASES;
        transfer_form_describe(entry.transfer_form, entry.description);
        return entry;
    }
    entry.kernel = entry.product->split ? entry.product->kernel.name : PLANNER_NAME;
    entry.subcase_count = entry.product->subcase_count;
    case_describe(entry.product, entry.description);
    if (entry.assumed != NULL) {
        describe_more(entry.description, ", for %s", assumption_name(entry.about));
    }
    return entry;
}

bool checklist_run(const checklist_entry *entry, device_harness *harness, uint64_t seed, int index,
                   char description[DESCRIPTION_SIZE], subcase_finding *finding)
{
    if (entry->product == NULL) {
        return transfer_subcase_run(harness->device, entry->transfer_form, seed, index, description,
                                    finding);
    }
    product_subcase subcase = entry->assumed ? assumption_subcase(entry->assumed, seed, index)
                                             : case_subcase(entry->product, seed, index);
    if (entry->about == ASSUMPTION_OVERLAP_IN_GRAPHS) {
        return chain_run(harness->device, subcase.kernel, subcase.data_seed, description, finding);
    }
    subcase.problem.flags |= TG_SKIP_SELF_CHECK; /* It would hide a wrong kernel behind another. */
    subcase_describe(&subcase, description);
    return subcase_run(harness, &subcase, finding);
}
