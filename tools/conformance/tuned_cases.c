/* Cases for the kernels that a tuning names, which need not be ones that the planner offers, and
 * for the kernel of one product. */
#include "conformance/case_sources.h"
#include "inspect/packed.h"
#include "inspect/planning.h"
#include "inspect/profile.h"
#include "inspect/tuning_file.h"

#include <stdlib.h>

static tg_type type_of(const json_t *object, const char *key)
{
    return tg_type_from_name(member_text(object, key));
}

static tg_layout layout_of(const json_t *object, const char *key)
{
    return member_is(object, key, "row-major") ? TG_ROW_MAJOR : TG_COLUMN_MAJOR;
}

static tg_scaling scaling_of(const json_t *scaling)
{
    return (tg_scaling){type_of(scaling, "scale_type"), type_of(scaling, "zero_type"),
                        (uint32_t)member_integer(scaling, "lines"),
                        (uint32_t)member_integer(scaling, "depth")};
}

/* A kernel serves any size of image, so these are cut down to a few windows each way. */
static void read_layers(const json_t *form, tg_problem *problem)
{
    enum { MOST_OUTPUTS = 6 };
    FOR_EACH_IN (width, form, "hidden") {
        problem->hidden[problem->hidden_count++] =
            (tg_hidden_layer){(uint32_t)json_integer_value(width), TG_ACTIVATION_RELU};
    }
    tg_convolution *its = &problem->convolution;
    for (int axis = 0; axis < 2 && json_object_get(form, "window") != NULL; axis++) {
        static const char *const keys[] = {"image", "window", "stride", "padding", "dilation"};
        uint32_t *const pairs[] = {its->image, its->window, its->stride, its->padding,
                                   its->dilation};
        for (size_t i = 0; i < sizeof keys / sizeof keys[0]; i++) {
            const json_t *pair = json_object_get(form, keys[i]);
            pairs[i][axis] = (uint32_t)json_integer_value(json_array_get(pair, (size_t)axis));
        }
        const int64_t spare = larger(output_side(its, axis) - MOST_OUTPUTS, 0);
        its->image[axis] = (uint32_t)larger(its->image[axis] - spare * its->stride[axis], 1);
    }
}

static tg_problem problem_of(const json_t *entry)
{
    const json_t *form = json_object_get(entry, "form");
    tg_problem problem = TG_PROBLEM_INIT;
    problem.n = member_integer(entry, "n");
    problem.k = member_integer(entry, "k");
    problem.a_type = type_of(entry, "a_type");
    problem.b_type = type_of(json_object_get(form, "b_type") ? form : entry, "b_type");
    problem.d_type = type_of(entry, "d_type");
    problem.a_layout = layout_of(entry, "a_layout");
    problem.b_layout = layout_of(entry, "b_layout");
    problem.a_scaling = scaling_of(json_object_get(form, "a_scaling"));
    problem.b_scaling = scaling_of(json_object_get(form, "b_scaling"));
    problem.b_offset_type = type_of(form, "b_offset_type");
    problem.group_count = member_integer(form, "group_count");
    problem.flags = member_flag(form, "batch_invariant") ? TG_BATCH_INVARIANT : 0;
    problem.flags |= member_shortcuts(form);
    problem.input_alignment = member_flag(entry, "aligned") ? TG_FAST_ALIGNMENT : 0;
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    read_layers(form, &problem);
    if (member_flag(form, "training")) {
        problem.d_layout = TG_COLUMN_MAJOR;
        problem.pre_activation_type = problem.d_type != TG_TYPE_S32 ? problem.d_type : TG_TYPE_NONE;
    }
    return problem;
}

/* A case of the named kernel with no epilogue and, if `with_epilogue`, one with all of it. */
static cli_exit add_named(const case_builder *builder, tg_problem form, const char *name,
                          bool with_epilogue)
{
    kernel_list kernels;
    const cli_exit status = kernel_list_of_problem(builder->profile, &form, name, &kernels);
    for (int i = 0; status == CLI_SUCCESS && i < kernels.count; i++) {
        conformance_case added = {.feature = FEATURE_TUNED,
                                  .problem = form,
                                  .kernel = kernels.kernels[i],
                                  .split = larger(kernel_name_split(name), 1),
                                  .plain = true};
        case_append(builder, added);
        if (with_epilogue) {
            added.plain = false;
            added.problem.c_type = has_hidden_layers(&form) ? TG_TYPE_NONE : form.d_type;
            added.problem.bias_type = form.d_type;
            added.problem.activation =
                form.d_type == TG_TYPE_S32 ? TG_ACTIVATION_RELU : TG_ACTIVATION_SILU;
            case_append(builder, added);
        }
    }
    free(kernels.kernels);
    return status;
}

cli_exit case_list_of_product(const tg_profile *profile, const case_request *request,
                              tg_problem product, case_list *list)
{
    const case_builder builder = case_builder_of(profile, request, list);
    tg_problem asked = product;
    asked.kernel = request->kernel;
    asked.tuning = request->tuning;
    json_auto_t *explanation = NULL;
    const tg_problem planned = planning_problem(&(planning_options){0}, profile, &asked);
    CLI_TRY_TG(profile_schedule(profile, &planned, &explanation, &error));
    const char *kernel = member_text(packed_interval(explanation, &asked), "kernel");
    product.min_m = 0;
    CLI_TRY(add_named(&builder, product, kernel, false));
    return list->count > 0 ? CLI_SUCCESS : CLI_REFUSE("no case can force the kernel '%s'", kernel);
}

/* Entries that differ only in their sizes need the same cases. `seen` has a key for each other. */
static bool is_new(json_t *seen, const json_t *entry)
{
    static const char *const sizes[] = {"m", "n", "k", "batch_count", "seconds"};
    json_auto_t *rest = json_deep_copy(entry);
    for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
        json_object_del(rest, sizes[i]);
    }
    const size_t count = json_object_size(seen);
    char *key = json_dumps(rest, JSON_COMPACT);
    json_object_set_new(seen, key, json_null());
    free(key);
    return json_object_size(seen) > count;
}

cli_exit add_tuned_cases(const case_builder *builder)
{
    if (builder->request->tuning == NULL) {
        return CLI_SUCCESS;
    }
    json_auto_t *document = NULL;
    json_auto_t *seen = json_object();
    CLI_TRY_TG(tuning_as_json(builder->request->tuning, &document, &error));
    FOR_EACH_IN (entry, document, "entries") {
        const char *kernel = member_text(entry, "kernel");
        tg_tuning *usable = NULL;
        if (kernel_name_matches(kernel, builder->request->kernel) && is_new(seen, entry)) {
            CLI_TRY_TG(tuning_of_usable_entry(entry, builder->profile, &usable, &error));
        }
        if (usable != NULL) { /* An entry applies whatever the epilogue. */
            tg_tuning_destroy(usable);
            CLI_TRY(add_named(builder, problem_of(entry), kernel, true));
        }
    }
    return CLI_SUCCESS;
}
