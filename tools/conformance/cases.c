#include "conformance/cases.h"

#include "conformance/case_sources.h"

#include <stdlib.h>
#include <string.h>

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
    const cli_exit status =
        kernel_list_of_feature(builder->profile, request->kernel, feature, every_kernel, &kernels);
    if (status == CLI_SUCCESS && kernels.count > 0) {
        add_forced_cases(builder, feature, &kernels);
    }
    free(kernels.kernels);
    CLI_TRY(status);
    return add_planned_cases(builder, feature);
}

cli_exit case_list_select(const tg_profile *profile, const case_request *request, case_list *list)
{
    *list = (case_list){0};
    const case_builder builder = case_builder_of(profile, request, list);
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
