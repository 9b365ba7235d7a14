#include "conformance/case.h"

#include "cli/host.h"
#include "inspect/profile.h"

case_builder case_builder_of(const tg_profile *profile, const case_request *request,
                             case_list *list)
{
    json_auto_t *device = profile_as_json(profile);
    return (case_builder){profile, request, list, member_integer(device, "compute_units"),
                          member_integer(json_object_get(device, "cuda"), "architecture")};
}

void case_append(const case_builder *builder, conformance_case added)
{
    case_list *list = builder->list;
    added.number = added.number ? added.number : list->count + 1;
    added.compute_units = builder->compute_units;
    added.full = builder->request->full;
    list->cases = host_resize(list->cases, (size_t)list->count + 1, sizeof added);
    list->cases[list->count++] = added;
}

int forced_subcase_count(const case_builder *builder, case_feature feature)
{
    enum { PLAIN_SUBCASES = 24, OTHER_SUBCASES = 16, GROUP_SUBCASES = 21, FULL_SUBCASES = 48 };
    if (builder->request->full) {
        return FULL_SUBCASES;
    }
    if (feature == FEATURE_GROUPS) {
        return GROUP_SUBCASES;
    }
    return feature == FEATURE_PLAIN || feature == FEATURE_TUNED ? PLAIN_SUBCASES : OTHER_SUBCASES;
}

const char *case_kernel(const conformance_case *which)
{
    return which->split ? which->kernel.name : PLANNER_NAME;
}

void case_describe(const conformance_case *which, char text[DESCRIPTION_SIZE])
{
    snprintf(text, DESCRIPTION_SIZE, "%s ", case_kernel(which));
    problem_describe(&which->problem, text);
    DESCRIBE_MORE(text, "%s%s", which->problem.input_alignment ? " aligned" : "",
                  which->split == ANY_SPLIT || which->split > 1 ? " split" : "");
}
