#include "cli/host.h"
#include "conformance/case_sources.h"
#include "conformance/transfer_cases.h"
#include "inspect/profile.h"

#include <string.h>

case_builder case_builder_of(const tg_profile *profile, const case_request *request,
                             case_list *list)
{
    *list = (case_list){0};
    json_auto_t *device = profile_as_json(profile);
    return (case_builder){profile, request, list, member_integer(device, "compute_units"),
                          member_integer(json_object_get(device, "cuda"), "architecture")};
}

void case_append(const case_builder *builder, conformance_case added)
{
    enum { FULL_SUBCASES = 48 };
    static const int usual_subcases[FEATURE_COUNT] = {
        [FEATURE_PLAIN] = 24,  [FEATURE_WEIGHTS] = 16,   [FEATURE_SCALED] = 16,
        [FEATURE_GROUPS] = 21, [FEATURE_SHORTCUTS] = 21, [FEATURE_TUNED] = 24};
    case_list *list = builder->list;
    added.number = added.number ? added.number : list->count + 1;
    added.compute_units = builder->compute_units;
    added.full = builder->request->full;
    if (added.subcase_count == 0) {
        added.subcase_count = added.full ? FULL_SUBCASES : usual_subcases[added.feature];
    }
    list->cases = host_grow(list->cases, (size_t)list->count, sizeof added);
    list->cases[list->count++] = added;
}

const char *case_kernel(const conformance_case *which)
{
    return which->split ? which->kernel.name : PLANNER_NAME;
}

void case_describe(const conformance_case *which, char text[DESCRIPTION_SIZE])
{
    if (which->is_transfer) {
        transfer_form_describe(which->number - 1, text);
        return;
    }
    snprintf(text, DESCRIPTION_SIZE, "%s ", case_kernel(which));
    problem_describe(&which->problem, text);
    DESCRIBE_MORE(text, "%s%s", which->problem.input_alignment ? " aligned" : "",
                  which->split == ANY_SPLIT || which->split > 1 ? " split" : "");
    if (which->about != ASSUMPTION_NONE) {
        DESCRIBE_MORE(text, ", for %s", assumption_name(which->about));
    }
}

static cli_exit add_feature(const case_builder *builder, case_feature feature)
{
    switch (feature) {
    case FEATURE_INVARIANCE: return add_invariance_cases(builder);
    case FEATURE_TUNED: return add_tuned_cases(builder);
    default:
        CLI_TRY((is_of_models(feature) ? add_model_cases : add_forced_cases)(builder, feature));
        return add_planned_cases(builder, feature);
    }
}

cli_exit case_list_select(const tg_profile *profile, const case_request *request, case_list *list)
{
    const case_builder builder = case_builder_of(profile, request, list);
    const unsigned features = request->features ? request->features : ~0U;
    for (case_feature feature = 0; feature <= FEATURE_TUNED; feature++) {
        if (features >> feature & 1) {
            CLI_TRY(add_feature(&builder, feature));
        }
    }
    if (list->count == 0 && features == 1U << FEATURE_TUNED) {
        return CLI_REFUSE("--feature tuned needs a --tuning that names %s for %s",
                          request->kernel ? "such a kernel" : "a kernel", tg_profile_name(profile));
    }
    return list->count > 0 ? CLI_SUCCESS
                           : refuse_for_lack_of_kernels(profile, request->kernel,
                                                        (case_feature)__builtin_ctz(features));
}

cli_exit cli_parse_feature(const char *option, const char *text, void *target)
{
    char names[DESCRIPTION_SIZE] = "";
    for (case_feature feature = 0; feature < FEATURE_COUNT; feature++) {
        if (strcmp(text, feature_name(feature)) == 0) {
            *(unsigned *)target |= 1U << feature;
            return CLI_SUCCESS;
        }
        DESCRIBE_MORE(names, "%s%s", feature ? ", " : "", feature_name(feature));
    }
    return CLI_REFUSE("--%s is '%s', but must be one of %s", option, text, names);
}
