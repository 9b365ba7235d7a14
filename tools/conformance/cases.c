#include "conformance/case_sources.h"

#include "inspect/profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

cli_exit case_append(const case_builder *builder, const conformance_case *added)
{
    case_list *list = builder->list;
    conformance_case *grown = realloc(list->cases, (size_t)(list->count + 1) * sizeof *added);
    if (grown == NULL) {
        return CLI_FAIL("out of memory");
    }
    list->cases = grown;
    grown[list->count] = *added;
    grown[list->count].number = list->count + 1;
    grown[list->count].compute_units = builder->compute_units;
    grown[list->count].full = builder->request->full;
    list->count++;
    return CLI_SUCCESS;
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

cli_exit read_compute_units(const tg_profile *profile, int64_t *count)
{
    json_t *document = NULL;
    CLI_TRY(profile_as_json(profile, &document));
    *count = json_integer_value(json_object_get(document, "compute_units"));
    json_decref(document);
    return CLI_SUCCESS;
}

static cli_exit add_feature(const case_builder *builder, case_feature feature)
{
    if (feature == FEATURE_INVARIANCE) {
        return add_invariance_cases(builder);
    }
    if (feature == FEATURE_TUNED) {
        return add_tuned_cases(builder);
    }
    const case_request *request = builder->request;
    const bool every_kernel = feature == FEATURE_PLAIN || request->full || request->kernel != NULL;
    kernel_list kernels;
    cli_exit status =
        kernel_list_of_feature(builder->profile, request->kernel, feature, every_kernel, &kernels);
    if (status == CLI_SUCCESS && kernels.count > 0) {
        status = add_forced_cases(builder, feature, &kernels);
    }
    free(kernels.kernels);
    CLI_TRY(status);
    return add_planned_cases(builder, feature);
}

cli_exit case_list_select(const tg_profile *profile, const case_request *request, case_list *list)
{
    *list = (case_list){0};
    case_builder builder = {profile, request, .list = list};
    CLI_TRY(read_compute_units(profile, &builder.compute_units));
    if (request->product != NULL) {
        return add_product_case(&builder);
    }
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

cli_exit case_list_create(const tg_profile *profile, const char *kernel, bool full, case_list *list)
{
    const case_request request = {.kernel = kernel, .features = 1U << FEATURE_PLAIN, .full = full};
    return case_list_select(profile, &request, list);
}

cli_exit cli_parse_feature(const char *option, const char *text, void *target)
{
    char names[DESCRIPTION_SIZE] = "";
    for (case_feature feature = 0; feature < FEATURE_COUNT; feature++) {
        if (strcmp(text, feature_name(feature)) == 0) {
            *(unsigned *)target |= 1U << feature;
            return CLI_SUCCESS;
        }
        describe_more(names, "%s%s", feature ? ", " : "", feature_name(feature));
    }
    return CLI_REFUSE("--%s is '%s', but must be one of %s", option, text, names);
}

void case_describe(const conformance_case *which, char text[DESCRIPTION_SIZE])
{
    snprintf(text, DESCRIPTION_SIZE, "%s ", which->split ? which->kernel.name : "planner");
    problem_describe(&which->problem, text);
    describe_more(text, "%s%s", which->problem.input_alignment ? " aligned" : "",
                  which->split == ANY_SPLIT || which->split > 1 ? " split" : "");
}
