#include "conformance/kernels.h"

#include <inttypes.h>
#include <string.h>

#include "cli/host.h"
#include "conformance/model_problems.h"
#include "inspect/profile.h"

enum { NO_FORM = -1 };

/* clang-format off */
#define FEW_ROWS(n) {1, n, false}, {2, n, false}, {4, n, false}, {8, n, false}
/* clang-format on */

/* A solver offers only the kernels that suit a shape, so each is asked about several. */
static const struct probe {
    int m, n;
    bool finds_styles; /* These few find some kernels of each. */
} probes[] = {
    /* clang-format off */
    {1024, 1024, true}, {1, 1024, true}, {2, 1024, false}, {4, 1024, false}, {8, 1024, true},
    {16, 1024, false}, {1024, 1, false}, {1024, 2, false}, {1024, 4, true}, {1024, 8, false},
    {1024, 16, false}, {16, 32, false},
    /* On Vulkan, each width of tile for few rows serves a range of N that is four times over. */
    FEW_ROWS(32), FEW_ROWS(128), FEW_ROWS(512), FEW_ROWS(2048), FEW_ROWS(8192), FEW_ROWS(32768),
    FEW_ROWS(131072)};
/* clang-format on */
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
    const bool is_auto = filter != NULL && has_part("auto", filter);
    for (const char *part = filter; part != NULL; part = strpbrk(part, ":,")) {
        part += *part == ':' || *part == ',';
        const bool excludes = strstr(part, exclusion) == part;
        if (is_auto ? excludes && has_part(name, part + strlen(exclusion))
                    : !has_part(name, part)) {
            return false;
        }
    }
    return true;
}

void kernel_name_with_split(const char *name, int64_t split, char text[KERNEL_NAME_SIZE])
{
    snprintf(text, KERNEL_NAME_SIZE, split ? "%s%csplit-k=%" PRId64 : "%s", name,
             strchr(name, ':') ? ',' : ':', split);
}

/* Copies a kernel's name without its split-k. A style also lacks keys such as tile=8x8, and does
 * not count stages past two, since a longer pipeline runs the same code. */
static void abridge(const char *name, bool to_style, char text[KERNEL_NAME_SIZE])
{
    cli_text parts = cli_format("%s", name);
    char *rest = NULL;
    snprintf(text, KERNEL_NAME_SIZE, "%s", strtok_r(parts.string, ":", &rest));
    for (const char *key; (key = strtok_r(NULL, "=", &rest)) != NULL;) {
        const char *value = strtok_r(NULL, ",", &rest);
        const bool is_deep = to_style && strcmp(key, "stages") == 0 && strtol(value, NULL, 10) > 2;
        if (strcmp(key, "split-k") != 0 && !(to_style && strchr(value, 'x') != NULL)) {
            cli_append(text, KERNEL_NAME_SIZE, "%c%s=%s", strchr(text, ':') ? ',' : ':', key,
                       is_deep ? "2" : value);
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

void kernel_module(const json_t *candidate, char module[KERNEL_NAME_SIZE])
{
    const char *name = member_text(candidate, "kernel");
    const size_t swap = has_part(name, "swap=1");
    if (!swap && !has_part(name, "swap=0")) {
        abridge(name, false, module);
        return;
    }
    const json_t *tile = json_object_get(candidate, "tile");
    snprintf(module, KERNEL_NAME_SIZE, "%s:%lldx%lldx%lld%s", member_text(candidate, "family"),
             json_integer_value(json_array_get(tile, swap)),
             json_integer_value(json_array_get(tile, !swap)),
             json_integer_value(json_array_get(tile, 2)),
             has_part(name, "ping-pong=1") ? ",ping-pong" : "");
}

/* Finds the candidate in the list, or inserts it by name. The library's order follows its costs,
 * and retuning those should not reshuffle the cases. */
static found_kernel *listed(kernel_list *list, const json_t *candidate, bool narrow)
{
    char name[KERNEL_NAME_SIZE];
    abridge(member_text(candidate, "kernel"), false, name);
    int at = 0;
    while (at < list->count && strcmp(list->kernels[at].name, name) < 0) {
        at++;
    }
    if (at < list->count && strcmp(list->kernels[at].name, name) == 0) {
        return &list->kernels[at];
    }
    list->kernels = host_grow(list->kernels, (size_t)list->count, sizeof *list->kernels);
    found_kernel *kernel = &list->kernels[at];
    memmove(kernel + 1, kernel, (size_t)(list->count++ - at) * sizeof *kernel);
    *kernel = (found_kernel){0};
    memcpy(kernel->name, name, sizeof name);
    abridge(member_text(candidate, "kernel"), true, kernel->style);
    CLI_APPEND(kernel->style, "%s", narrow ? ",narrow" : "");
    for (size_t side = 0; side < 3; side++) {
        kernel->tile[side] =
            json_integer_value(json_array_get(json_object_get(candidate, "tile"), side));
    }
    kernel_module(candidate, kernel->module);
    return kernel;
}

static tg_problem sized_for_probe(tg_problem problem, const char *filter, struct probe probe)
{
    problem.min_m = problem.max_m = round_up(probe.m, rows_of_image(&problem));
    problem_set_sizes(&problem, probe.n, 1024);
    problem.kernel = filter;
    return problem;
}

static tg_problem probe_problem(const char *filter, int form, struct probe probe)
{
    return sized_for_probe(form_problem(form_at(form)), filter, probe);
}

/* `form` is NO_FORM, or that of the problem, which the candidates are then known to take. If it
 * allows a shortcut, those that take none are left to the form that allows none. */
static cli_exit add_candidates(const tg_profile *profile, const tg_problem *problem, int form,
                               kernel_list *list)
{
    tg_error error = TG_ERROR_INIT;
    json_auto_t *answer = NULL;
    const tg_status status = profile_candidates(profile, problem, &answer, &error);
    FOR_EACH_IN (candidate, answer, "candidates") {
        if (form != NO_FORM && member_shortcuts(candidate) != allowed_shortcuts(problem)) {
            continue;
        }
        found_kernel *kernel =
            listed(list, candidate, form != NO_FORM && problem->n < problem->max_m);
        if (form != NO_FORM) {
            kernel->takes[form] = true;
        }
    }
    /* The filter may force a split, which these rule out. */
    const bool cannot_split = problem->group_count > 0 || has_hidden_layers(problem) ||
                              problem->flags & (TG_BATCH_INVARIANT | TG_BIAS_GRADIENT);
    return cli_check(status == TG_UNSUPPORTED && cannot_split ? TG_OK : status, &error);
}

/* A kernel may be a candidate only because the planner would give unaligned inputs to another. */
static cli_exit ask_whether_it_needs_alignment(const tg_profile *profile, found_kernel *kernel)
{
    for (int form = 0; form < FORM_COUNT; form++) {
        if (kernel->takes[form] && !form_at(form).aligned) {
            const tg_problem problem = probe_problem(kernel->name, form, probes[0]);
            tg_error error = TG_ERROR_INIT;
            const tg_status status = profile_schedule(profile, &problem, NULL, &error);
            kernel->takes[form] = status == TG_OK;
            CLI_TRY(cli_check(status == TG_UNSUPPORTED ? TG_OK : status, &error));
        }
    }
    return CLI_SUCCESS;
}

static void ask_whether_it_splits(const tg_profile *profile, found_kernel *kernel)
{
    int form = 0;
    while (!kernel->takes[form]) {
        form++;
    }
    char name[KERNEL_NAME_SIZE];
    kernel_name_with_split(kernel->name, 2, name);
    const tg_problem problem = probe_problem(name, form, probes[0]);
    json_auto_t *answer = NULL;
    profile_candidates(profile, &problem, &answer, NULL);
    kernel->splits = json_array_size(json_object_get(answer, "candidates")) > 0;
}

cli_exit refuse_for_lack_of_kernels(const tg_profile *profile, const char *filter,
                                    case_feature feature)
{
    int form = 0;
    while ((int)feature < FORM_FEATURE_COUNT && form_feature(form_at(form)) != feature) {
        form++;
    }
    json_auto_t *answer = NULL;
    tg_problem problem = probe_problem(filter, form, probes[0]);
    if (is_of_models(feature)) {
        problem = sized_for_probe(typical_problem(feature), filter, probes[0]);
    }
    problem.flags |= feature == FEATURE_INVARIANCE ? TG_BATCH_INVARIANT : 0;
    CLI_TRY_TG(profile_candidates(profile, &problem, &answer, &error));
    FOR_EACH_IN (entry, answer, "declined") {
        cli_say("%s: %s", member_text(entry, "family"), member_text(entry, "reason"));
    }
    return CLI_REFUSE("%s has no such kernel, for any type", tg_profile_name(profile));
}

cli_exit schedule_if_supported(const tg_profile *profile, const tg_problem *problem,
                               json_t **explanation)
{
    tg_error error = TG_ERROR_INIT;
    const tg_status status = profile_schedule(profile, problem, explanation, &error);
    return cli_check(status == TG_UNSUPPORTED ? TG_OK : status, &error);
}

cli_exit kernel_list_of_problem(const tg_profile *profile, const tg_problem *problem,
                                const char *filter, kernel_list *list)
{
    *list = (kernel_list){0};
    for (size_t probe = 0; probe < PROBE_COUNT; probe++) {
        tg_problem probed = *problem;
        probed.kernel = filter;
        probed.min_m = probed.max_m = round_up(probes[probe].m, rows_of_image(problem));
        CLI_TRY(add_candidates(profile, &probed, NO_FORM, list));
    }
    return CLI_SUCCESS;
}

cli_exit kernel_list_at_size(const tg_profile *profile, const tg_problem *problem,
                             const char *filter, int m, int n, kernel_list *list)
{
    *list = (kernel_list){0};
    const tg_problem probed = sized_for_probe(*problem, filter, (struct probe){m, n, true});
    return add_candidates(profile, &probed, NO_FORM, list);
}

bool kernel_serves(const tg_profile *profile, const tg_problem *problem, const char *name,
                   int64_t split)
{
    char whole_name[KERNEL_NAME_SIZE];
    kernel_name_with_split(name, split, whole_name);
    const tg_problem probed = sized_for_probe(*problem, whole_name, probes[0]);
    return profile_schedule(profile, &probed, NULL, NULL) == TG_OK;
}

cli_exit kernel_list_of_feature(const tg_profile *profile, const char *filter, case_feature feature,
                                bool every_kernel, kernel_list *list)
{
    *list = (kernel_list){0};
    /* CUDA has so many candidates that asking is slow, and its tiles are not made to measure. */
    json_auto_t *described = profile_as_json(profile);
    const bool asks_all = every_kernel && json_object_get(described, "cuda") == NULL;
    for (int form = 0; form < FORM_COUNT; form++) {
        const bool belongs = form_feature(form_at(form)) == feature;
        for (size_t probe = 0; belongs && probe < PROBE_COUNT; probe++) {
            if (asks_all || probes[probe].finds_styles) {
                const tg_problem problem = probe_problem(filter, form, probes[probe]);
                CLI_TRY(add_candidates(profile, &problem, form, list));
            }
        }
    }
    for (int i = 0; i < list->count; i++) {
        CLI_TRY(ask_whether_it_needs_alignment(profile, &list->kernels[i]));
        ask_whether_it_splits(profile, &list->kernels[i]);
    }
    return CLI_SUCCESS;
}
