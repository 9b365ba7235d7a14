/* Cases for the kernels that a tuning names, which need not be ones that the planner offers, and
 * for the kernel of one product. */
#include "conformance/case_sources.h"

#include <stdlib.h>
#include <string.h>

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static int64_t number_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static tg_type type_of(const json_t *object, const char *key)
{
    return tg_type_from_name(text_of(object, key));
}

static tg_layout layout_of(const json_t *object, const char *key)
{
    return strcmp(text_of(object, key), "row-major") == 0 ? TG_ROW_MAJOR : TG_COLUMN_MAJOR;
}

static tg_scaling scaling_of(const json_t *scaling)
{
    return (tg_scaling){type_of(scaling, "scale_type"), type_of(scaling, "zero_type"),
                        (uint32_t)number_of(scaling, "lines"),
                        (uint32_t)number_of(scaling, "depth")};
}

static tg_problem problem_of(const json_t *entry)
{
    const json_t *form = json_object_get(entry, "form");
    tg_problem problem = TG_PROBLEM_INIT;
    problem.n = number_of(entry, "n");
    problem.k = number_of(entry, "k");
    problem.a_type = type_of(entry, "a_type");
    problem.b_type = type_of(entry, "b_type");
    problem.d_type = type_of(entry, "d_type");
    problem.a_layout = layout_of(entry, "a_layout");
    problem.b_layout = layout_of(entry, "b_layout");
    problem.a_scaling = scaling_of(json_object_get(form, "a_scaling"));
    problem.b_scaling = scaling_of(json_object_get(form, "b_scaling"));
    problem.group_count = number_of(form, "group_count");
    problem.flags = json_is_true(json_object_get(form, "batch_invariant")) ? TG_BATCH_INVARIANT : 0;
    problem.input_alignment =
        json_is_true(json_object_get(entry, "aligned")) ? TG_FAST_ALIGNMENT : 0;
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    return problem;
}

/* The library counts the usable entries of a tuning, so it is shown a tuning of this one. */
static cli_exit ask_whether_it_is_usable(const tg_profile *profile, const json_t *document,
                                         json_t *entry, bool *is_usable)
{
    json_t *alone =
        json_pack("{s:O, s:[O]}", "format", json_object_get(document, "format"), "entries", entry);
    char *text = alone ? json_dumps(alone, JSON_COMPACT) : NULL;
    json_decref(alone);
    if (text == NULL) {
        return CLI_FAIL("out of memory");
    }
    tg_error error = TG_ERROR_INIT;
    tg_tuning *tuning = NULL;
    uint32_t usable = 0;
    uint32_t stale = 0;
    tg_status status = tg_tuning_from_json(text, strlen(text), &tuning, &error);
    if (status == TG_OK) {
        status = tg_tuning_count(tuning, profile, &usable, &stale, &error);
    }
    tg_tuning_destroy(tuning);
    free(text);
    *is_usable = usable > 0;
    return cli_check(status, &error);
}

/* A case of the named kernel with no epilogue and, if `with_epilogue`, one with all of it. */
static cli_exit add_named(const case_builder *builder, const tg_problem *form, const char *name,
                          bool with_epilogue)
{
    conformance_case added = {.feature = FEATURE_TUNED,
                              .subcase_count = forced_subcase_count(builder, FEATURE_TUNED),
                              .problem = *form,
                              .split = kernel_name_split(name) ? kernel_name_split(name) : 1};
    tg_problem *problem = &added.problem;
    tg_problem forced = *problem;
    forced.kernel = name;
    const int each = 1 + with_epilogue;
    kernel_list kernels;
    cli_exit status = kernel_list_of_problem(builder->profile, &forced, &kernels);
    for (int i = 0; status == CLI_SUCCESS && i < each * kernels.count; i++) {
        const tg_activation activation =
            problem->d_type == TG_TYPE_S32 ? TG_ACTIVATION_RELU : TG_ACTIVATION_SILU;
        added.kernel = kernels.kernels[i / each];
        added.plain = i % each == 0;
        problem->c_type = problem->bias_type = added.plain ? TG_TYPE_NONE : problem->d_type;
        problem->activation = added.plain ? TG_ACTIVATION_NONE : activation;
        status = case_append(builder, &added);
    }
    free(kernels.kernels);
    return status;
}

cli_exit add_product_case(const case_builder *builder)
{
    tg_problem form = *builder->request->product;
    form.min_m = 0;
    form.kernel = NULL;
    form.tuning = NULL;
    return add_named(builder, &form, builder->request->kernel, false);
}

/* Entries that differ only in their sizes need the same cases. `seen` has a key for each other. */
static cli_exit ask_whether_it_is_new(json_t *seen, const json_t *entry, bool *is_new)
{
    static const char *const sizes[] = {"m", "n", "k", "batch_count", "seconds"};
    json_t *rest = json_deep_copy(entry);
    for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
        json_object_del(rest, sizes[i]);
    }
    char *key = rest ? json_dumps(rest, JSON_COMPACT) : NULL;
    json_decref(rest);
    *is_new = json_object_get(seen, key) == NULL;
    const int failed = json_object_set_new(seen, key, json_null());
    free(key);
    return failed ? CLI_FAIL("out of memory") : CLI_SUCCESS;
}

static cli_exit add_entries(const case_builder *builder, const json_t *document, json_t *seen)
{
    const json_t *entries = json_object_get(document, "entries");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        bool is_wanted = kernel_name_matches(text_of(entry, "kernel"), builder->request->kernel);
        if (is_wanted) {
            CLI_TRY(ask_whether_it_is_new(seen, entry, &is_wanted));
        }
        if (is_wanted) {
            CLI_TRY(ask_whether_it_is_usable(builder->profile, document, entry, &is_wanted));
        }
        if (is_wanted) { /* An entry applies whatever the epilogue. */
            const tg_problem form = problem_of(entry);
            CLI_TRY(add_named(builder, &form, text_of(entry, "kernel"), true));
        }
    }
    return CLI_SUCCESS;
}

cli_exit add_tuned_cases(const case_builder *builder)
{
    if (builder->request->tuning == NULL) {
        return CLI_SUCCESS;
    }
    tg_error error = TG_ERROR_INIT;
    char *text = NULL;
    json_t *document = NULL;
    CLI_TRY(cli_check(tg_tuning_to_json(builder->request->tuning, &text, &error), &error));
    CLI_TRY(cli_adopt_json(text, &document));
    json_t *seen = json_object();
    const cli_exit status = add_entries(builder, document, seen);
    json_decref(seen);
    json_decref(document);
    return status;
}
