#include "conformance/kernels.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NO_FORM = -1 };

/* A solver offers only the kernels that suit a shape, so each is asked about several. */
static const struct probe {
    int m, n;
    bool finds_styles; /* These few find some kernels of each. */
} probes[] = {{1024, 1024, true}, {1, 1024, true},   {2, 1024, false},  {4, 1024, false},
              {8, 1024, true},    {16, 1024, false}, {1024, 1, false},  {1024, 2, false},
              {1024, 4, true},    {1024, 8, false},  {1024, 16, false}, {1, 32, false},
              {2, 32, false},     {4, 32, false},    {8, 32, false},    {16, 32, false}};
enum { PROBE_COUNT = sizeof probes / sizeof probes[0] };

bool same_family(const found_kernel *a, const found_kernel *b)
{
    return strncmp(a->name, b->name, strcspn(a->name, ":") + 1) == 0;
}

int64_t kernel_name_split(const char *name)
{
    const char *split = name ? strstr(name, "split-k=") : NULL;
    return split ? strtoll(strchr(split, '=') + 1, NULL, 10) : 0;
}

/* Whether the first of a filter's parts, which colons and commas divide, is among the name's. */
static bool has_part(const char *name, const char *filter)
{
    const size_t length = strcspn(filter, ":,");
    for (const char *part = name; part != NULL; part = strpbrk(part, ":,")) {
        part += *part == ':' || *part == ',';
        if (strcspn(part, ":,") == length && strncmp(part, filter, length) == 0) {
            return true;
        }
    }
    return false;
}

bool kernel_name_matches(const char *name, const char *filter)
{
    static const char exclusion[] = "without=";
    if (filter == NULL || has_part("auto", filter)) {
        for (const char *part = filter; part && (part = strstr(part, exclusion)) != NULL;) {
            part += strlen(exclusion);
            if (has_part(name, part)) {
                return false;
            }
        }
        return true;
    }
    for (const char *part = filter; part != NULL; part = strpbrk(part, ":,")) {
        part += *part == ':' || *part == ',';
        if (!has_part(name, part)) {
            return false;
        }
    }
    return true;
}

void kernel_name_with_split(const char *name, int64_t split, char text[KERNEL_NAME_SIZE])
{
    snprintf(text, KERNEL_NAME_SIZE, "%s%csplit-k=%" PRId64, name, strchr(name, ':') ? ',' : ':',
             split);
}

/* Copies a kernel's name without its split-k. A style also lacks keys such as tile=8x8, and does
 * not count stages past two, since a longer ring runs the same code. */
static void abridge(const char *name, bool to_style, char text[KERNEL_NAME_SIZE])
{
    static const char ring[] = "stages=2";
    size_t length = strcspn(name, ":");
    snprintf(text, KERNEL_NAME_SIZE, "%.*s", (int)length, name);
    char separator = ':';
    while (name[length] != '\0') {
        name += length + 1;
        length = strcspn(name, ",");
        const size_t key_length = strcspn(name, "=,");
        const bool is_shape = memchr(name + key_length, 'x', length - key_length) != NULL;
        const bool is_ring = to_style && strncmp(name, ring, key_length + 1) == 0 &&
                             strtol(name + key_length + 1, NULL, 10) >= 2;
        if (strncmp(name, "split-k=", key_length + 1) != 0 && !(to_style && is_shape)) {
            const size_t used = strlen(text);
            snprintf(text + used, KERNEL_NAME_SIZE - used, "%c%.*s", separator,
                     (int)(is_ring ? strlen(ring) : length), is_ring ? ring : name);
            separator = ',';
        }
    }
}

int kernel_list_index(const kernel_list *list, const char *name)
{
    int at = list->count - 1;
    while (at >= 0 && strcmp(list->kernels[at].name, name) != 0) {
        at--;
    }
    return at;
}

/* `form` is NO_FORM, or one that the kernel is then known to take. */
static cli_exit add_candidate(kernel_list *list, json_t *candidate, int form, bool narrow)
{
    const char *whole_name = NULL;
    json_int_t tile[3];
    if (json_unpack(candidate, "{s:s, s:[III]}", "kernel", &whole_name, "tile", &tile[0], &tile[1],
                    &tile[2]) != 0) {
        return CLI_FAIL("the library listed a kernel without a name or a tile");
    }
    char name[KERNEL_NAME_SIZE];
    abridge(whole_name, false, name);
    int at = kernel_list_index(list, name);
    if (at < 0) {
        found_kernel *grown = realloc(list->kernels, (size_t)(list->count + 1) * sizeof *grown);
        if (grown == NULL) {
            return CLI_FAIL("out of memory");
        }
        list->kernels = grown;
        at = list->count++;
        found_kernel *kernel = &grown[at];
        *kernel = (found_kernel){.tile = {tile[0], tile[1], tile[2]}};
        memcpy(kernel->name, name, sizeof name);
        abridge(whole_name, true, kernel->style);
        const size_t used = strlen(kernel->style);
        snprintf(kernel->style + used, KERNEL_NAME_SIZE - used, "%s", narrow ? ",narrow" : "");
    }
    if (form != NO_FORM) {
        list->kernels[at].takes[form] = true;
    }
    return CLI_SUCCESS;
}

static tg_problem probe_problem(const char *filter, int form, struct probe probe)
{
    tg_problem problem = form_problem(form_at(form));
    problem.min_m = problem.max_m = probe.m;
    problem.n = probe.n;
    problem.k = 1024;
    problem.kernel = filter;
    return problem;
}

/* The answer is NULL if the filter forces a split on a problem that has none. */
static cli_exit ask(const tg_profile *profile, const tg_problem *problem, json_t **answer)
{
    tg_error error = TG_ERROR_INIT;
    char *text = NULL;
    const tg_status status = tg_profile_list_candidates(profile, problem, &text, &error);
    if (status == TG_UNSUPPORTED && (problem->group_count > 0 || problem->flags != 0)) {
        return CLI_SUCCESS;
    }
    CLI_TRY(cli_check(status, &error));
    return cli_adopt_json(text, answer);
}

static cli_exit add_answer(const tg_profile *profile, const tg_problem *problem, int form,
                           kernel_list *list)
{
    json_t *answer = NULL;
    cli_exit status = ask(profile, problem, &answer);
    const json_t *candidates = json_object_get(answer, "candidates");
    const bool narrow = form != NO_FORM && problem->n < problem->max_m;
    for (size_t i = 0; status == CLI_SUCCESS && i < json_array_size(candidates); i++) {
        status = add_candidate(list, json_array_get(candidates, i), form, narrow);
    }
    json_decref(answer);
    return status;
}

/* A kernel may be a candidate only because the planner would give unaligned inputs to another. */
static cli_exit ask_whether_it_needs_alignment(const tg_profile *profile, found_kernel *kernel)
{
    for (int form = 0; form < FORM_COUNT; form++) {
        if (kernel->takes[form] && !form_at(form).aligned) {
            const tg_problem problem = probe_problem(kernel->name, form, probes[0]);
            tg_error error = TG_ERROR_INIT;
            tg_schedule *schedule = NULL;
            const tg_status status = tg_schedule_create(profile, &problem, &schedule, &error);
            tg_schedule_destroy(schedule);
            kernel->takes[form] = status == TG_OK;
            CLI_TRY(cli_check(status == TG_UNSUPPORTED ? TG_OK : status, &error));
        }
    }
    return CLI_SUCCESS;
}

static cli_exit ask_whether_it_splits(const tg_profile *profile, found_kernel *kernel)
{
    int form = 0;
    while (!kernel->takes[form]) {
        form++;
    }
    char name[KERNEL_NAME_SIZE];
    kernel_name_with_split(kernel->name, 2, name);
    json_t *answer = NULL;
    const tg_problem problem = probe_problem(name, form, probes[0]);
    CLI_TRY(ask(profile, &problem, &answer));
    kernel->splits = json_array_size(json_object_get(answer, "candidates")) > 0;
    json_decref(answer);
    return CLI_SUCCESS;
}

cli_exit refuse_for_lack_of_kernels(const tg_profile *profile, const char *filter,
                                    case_feature feature)
{
    int form = 0;
    while ((int)feature < FORM_FEATURE_COUNT && form_feature(form_at(form)) != feature) {
        form++;
    }
    json_t *answer = NULL;
    tg_problem problem = probe_problem(filter, form, probes[0]);
    problem.flags = feature == FEATURE_INVARIANCE ? TG_BATCH_INVARIANT : 0;
    tg_error error = TG_ERROR_INIT;
    char *text = NULL;
    CLI_TRY(cli_check(tg_profile_list_candidates(profile, &problem, &text, &error), &error));
    CLI_TRY(cli_adopt_json(text, &answer));
    const json_t *declined = json_object_get(answer, "declined");
    for (size_t i = 0; i < json_array_size(declined); i++) {
        const json_t *entry = json_array_get(declined, i);
        cli_say("%s: %s", json_string_value(json_object_get(entry, "family")),
                json_string_value(json_object_get(entry, "reason")));
    }
    json_decref(answer);
    return CLI_REFUSE("%s has no such kernel, for any type", tg_profile_name(profile));
}

cli_exit schedule_explanation(const tg_profile *profile, const tg_problem *problem,
                              json_t **explanation)
{
    *explanation = NULL;
    tg_error error = TG_ERROR_INIT;
    tg_schedule *schedule = NULL;
    tg_status status = tg_schedule_create(profile, problem, &schedule, &error);
    if (status == TG_UNSUPPORTED) {
        return CLI_SUCCESS;
    }
    char *text = NULL;
    if (status == TG_OK) {
        status = tg_schedule_explain(schedule, &text, &error);
    }
    tg_schedule_destroy(schedule);
    CLI_TRY(cli_check(status, &error));
    return cli_adopt_json(text, explanation);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const found_kernel *)left)->name, ((const found_kernel *)right)->name);
}

/* The library's order follows its costs, and retuning those should not reshuffle the cases. */
static void sort(kernel_list *list)
{
    if (list->count > 0) {
        qsort(list->kernels, (size_t)list->count, sizeof *list->kernels, compare_names);
    }
}

cli_exit kernel_list_of_problem(const tg_profile *profile, const tg_problem *problem,
                                kernel_list *list)
{
    *list = (kernel_list){0};
    for (size_t probe = 0; probe < PROBE_COUNT; probe++) {
        tg_problem probed = *problem;
        probed.min_m = probed.max_m = probes[probe].m;
        CLI_TRY(add_answer(profile, &probed, NO_FORM, list));
    }
    sort(list);
    return CLI_SUCCESS;
}

cli_exit kernel_list_of_feature(const tg_profile *profile, const char *filter, case_feature feature,
                                bool every_kernel, kernel_list *list)
{
    *list = (kernel_list){0};
    for (int form = 0; form < FORM_COUNT; form++) {
        const bool belongs = form_feature(form_at(form)) == feature;
        for (size_t probe = 0; belongs && probe < PROBE_COUNT; probe++) {
            if (every_kernel || probes[probe].finds_styles) {
                const tg_problem problem = probe_problem(filter, form, probes[probe]);
                CLI_TRY(add_answer(profile, &problem, form, list));
            }
        }
    }
    sort(list);
    for (int i = 0; i < list->count; i++) {
        CLI_TRY(ask_whether_it_needs_alignment(profile, &list->kernels[i]));
        CLI_TRY(ask_whether_it_splits(profile, &list->kernels[i]));
    }
    return CLI_SUCCESS;
}

cli_exit kernel_list_find(const tg_profile *profile, const char *filter, kernel_list *list)
{
    CLI_TRY(kernel_list_of_feature(profile, filter, FEATURE_PLAIN, true, list));
    return list->count > 0 ? CLI_SUCCESS
                           : refuse_for_lack_of_kernels(profile, filter, FEATURE_PLAIN);
}
