#include "cli/commands.h"
#include "inspect/description.h"
#include "inspect/packed.h"
#include "inspect/planning.h"
#include "inspect/profile.h"
#include "inspect/recipe.h"
#include "inspect/spirv_files.h"
#include "inspect/tuning_file.h"

#include <stdio.h>

typedef struct question {
    cli_shape shape; /* M is negative until it is given. */
    cli_layout layout;
    product_recipe recipe;
    planning_options planning;
    const char *kernel, *device, *profile, *tuning, *spirv_folder;
    bool candidates, list_profiles, json;
} question;

typedef struct answer {
    tg_device *device;
    tg_profile *loaded_profile;
    tg_tuning *tuning;
    tg_schedule *whole;  /* Only if all its modules are to be written. */
    tg_schedule *chosen; /* Of the kernel that runs, at that M alone. */
    json_t *report;
} answer;

static cli_exit check_shape(const question *asked, cli_shape shape)
{
    CLI_TRY(planning_check(&asked->planning, shape.m));
    return recipe_check_shape(&asked->recipe, shape);
}

static cli_exit parse(int argc, char **argv, question *asked)
{
    *asked = (question){.shape.m = -1, .layout = {TG_ROW_MAJOR, TG_COLUMN_MAJOR}};
    const cli_option options[] = {
        {"shape", "MxNxK", "the product", cli_parse_shape, &asked->shape, 0},
        CLI_LAYOUT_OPTION(&asked->layout),
        LAYER_OPTIONS(&asked->recipe.layers),
        RECIPE_OPTIONS(&asked->recipe),
        EPILOGUE_OPTIONS(&asked->recipe),
        MAX_M_OPTION(&asked->planning),
        WORKSPACE_LIMIT_OPTION(&asked->planning),
        CLI_KERNEL_OPTION((void *)&asked->kernel),
        CLI_TUNING_OPTION((void *)&asked->tuning),
        CLI_DEVICE_OPTION((void *)&asked->device),
        {"profile", "NAME|FILE", "plan for a built-in or saved profile, with no device",
         cli_parse_text, (void *)&asked->profile, 0},
        {"list-profiles", NULL, "print the built-in profiles' names", cli_parse_flag,
         &asked->list_profiles, 0},
        {"candidates", NULL, "list every kernel that could run it", cli_parse_flag,
         &asked->candidates, 0},
        {"emit-spirv", "DIR", "write the modules, with their constants frozen", cli_parse_text,
         (void *)&asked->spirv_folder, 0},
        CLI_JSON_OPTION(&asked->json),
        {0},
    };
    const cli_syntax syntax = {
        "plan --shape MxNxK [OPTIONS]",
        "Explains which kernel packed operands of a shape would run in a plan with the API's\n"
        "defaults, and why others were declined. The layout is nt unless --layout says otherwise.\n"
        "On a device the kernel is self-checked.",
        options, 0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));

    CLI_TRY(layers_check(&asked->recipe.layers));
    if (asked->shape.m < 0 && !layers_are_given(&asked->recipe.layers) && !asked->list_profiles) {
        return CLI_REFUSE("plan needs --shape MxNxK, --mlp, --conv or --list-profiles");
    }
    if (asked->profile != NULL && asked->device != NULL) {
        return CLI_REFUSE("give --profile or --device, not both");
    }
    return asked->list_profiles || asked->shape.m < 0 ? CLI_SUCCESS
                                                      : check_shape(asked, asked->shape);
}

static cli_exit list_profiles(bool json)
{
    json_auto_t *names = json_array();
    const char *name = NULL;
    for (uint32_t i = 0; (name = tg_profile_builtin_name(i)) != NULL; i++) {
        json_array_append_new(names, json_string(name));
        if (!json) {
            puts(name);
        }
    }
    return json ? cli_print_json(json_pack("{sO}", "profiles", names)) : CLI_SUCCESS;
}

/* ---- The report ---------------------------------------------------------------------------- */

/* A schedule gives an interval's figures at its last M, and the alternatives at the last of all. So
 * those at the shape's M come from schedules for it alone. */
static cli_exit report_at_m(const product_recipe *recipe, const tg_profile *profile,
                            const tg_problem *packed, const json_t *explanation, answer *found)
{
    const json_t *interval = packed_interval(explanation, packed);
    const tg_problem forced = planning_narrow(packed, packed, explanation);
    CLI_TRY_TG(tg_schedule_create(profile, &forced, &found->chosen, &error));
    json_auto_t *of_chosen = schedule_as_json(found->chosen);
    json_auto_t *of_all = NULL;
    CLI_TRY_TG(profile_schedule(profile, packed, &of_all, &error));

    json_t *report = found->report =
        recipe_as_json(recipe, packed, json_incref(packed_interval(of_chosen, packed)));
    json_object_del(report, "min_m");
    json_object_del(report, "max_m");
    if (packed->experts_per_token > 0) { /* The kernel's own figure leaves out the routing's. */
        json_object_set(report, "workspace_bytes", json_object_get(of_chosen, "workspace_bytes"));
    }
    json_object_set(report, "tuned", json_object_get(interval, "tuned"));
    json_object_set(report, "alternatives", json_object_get(of_all, "alternatives"));
    json_object_set(report, "declined", json_object_get(of_all, "declined"));
    return CLI_SUCCESS;
}

static cli_exit build_report(const question *asked, answer *found)
{
    CLI_TRY(asked->profile ? profile_load(asked->profile, &found->loaded_profile) : CLI_SUCCESS);
    CLI_TRY_TG(asked->profile ? TG_OK : tg_device_open(asked->device, &found->device, &error));
    const tg_profile *profile =
        found->device ? tg_device_profile(found->device) : found->loaded_profile;
    CLI_TRY(tuning_file_load(asked->tuning, profile, &found->tuning));
    cli_shape shape = asked->shape;
    if (shape.m < 0) { /* A network's usual M depends on the device. */
        json_auto_t *device = profile_as_json(profile);
        shape = layers_shape(&asked->recipe.layers, profile_is_cpu(device));
        CLI_TRY(check_shape(asked, shape));
    }
    tg_problem packed = recipe_problem(&asked->recipe, shape, asked->layout);
    packed.kernel = asked->kernel;
    packed.tuning = found->tuning;
    const tg_problem problem = planning_problem(&asked->planning, profile, &packed);
    packed.workspace_limit = problem.workspace_limit;
    json_auto_t *explanation = NULL;
    tg_plan *plan = NULL; /* It goes with the device. */
    CLI_TRY_TG(found->device
                   ? planning_create(found->device, &problem, &packed, &plan, &explanation, &error)
                   : profile_schedule(profile, &problem, &explanation, &error));
    CLI_TRY(report_at_m(&asked->recipe, profile, &packed, explanation, found));
    json_t *report = found->report;
    json_object_set_new(report, "planned", planning_as_json(&problem));
    json_object_set(report, "intervals", json_object_get(explanation, "intervals"));
    json_object_set(report, "dropped", json_object_get(explanation, "dropped"));
    json_object_set_new(report, "device", profile_as_json(profile));
    if (asked->candidates) {
        json_t *candidates = NULL;
        CLI_TRY_TG(profile_candidates(profile, &packed, &candidates, &error));
        json_object_update_new(report, candidates);
    }
    if (asked->spirv_folder == NULL) {
        return CLI_SUCCESS;
    }
    if (asked->planning.max_m.is_given) {
        CLI_TRY_TG(tg_schedule_create(profile, &problem, &found->whole, &error));
    }
    return spirv_files_write(found->whole ? found->whole : found->chosen, asked->spirv_folder,
                             report);
}

/* ---- The report as text -------------------------------------------------------------------- */

static void print_choice(const json_t *report)
{
    const json_t *tile = json_object_get(report, "tile");
    printf("%.0fx%.0fx%.0f, layout %s, %s, on %s\n\n", member_number(report, "m"),
           member_number(report, "n"), member_number(report, "k"), member_text(report, "layout"),
           member_text(report, "form"), member_text(json_object_get(report, "device"), "name"));
    printf("kernel         %s%s\n", member_text(report, "kernel"),
           member_flag(report, "tuned") ? " (tuned)" : "");
    printf("tile           %.0fx%.0fx%.0f, %.0f threads\n",
           json_number_value(json_array_get(tile, 0)), json_number_value(json_array_get(tile, 1)),
           json_number_value(json_array_get(tile, 2)), member_number(report, "threads"));
    printf("loads          %s\n", member_flag(report, "aligned")
                                      ? "aligned"
                                      : "unaligned: packed rows are no multiple of 16 bytes");
    FOR_EACH_IN (shortcut, report, "shortcuts") {
        printf("shortcut       %s\n", json_string_value(shortcut));
    }
    printf("shared memory  %.0f bytes\n", member_number(report, "shared_bytes"));
    printf("workspace      %.0f bytes\n", member_number(report, "workspace_bytes"));
    printf("cost           %.4g (it ranks kernels, and is not a time)\n",
           member_number(report, "cost"));
}

static void print_planned(const json_t *report)
{
    const json_t *planned = json_object_get(report, "planned");
    json_auto_t *kernels = json_object();
    FOR_EACH_IN (interval, report, "intervals") {
        const cli_text key =
            cli_format("%d%s", member_flag(interval, "aligned"), member_text(interval, "kernel"));
        json_object_set(kernels, key.string, interval);
    }
    const size_t count = json_object_size(kernels);
    printf("plan           %zu kernel%s for M from %.0f to %.0f, ", count, count == 1 ? "" : "s",
           member_number(planned, "min_m"), member_number(planned, "max_m"));
    if (json_is_null(json_object_get(planned, "workspace_limit"))) {
        printf("any workspace");
    } else {
        printf("workspace_limit %.0f", member_number(planned, "workspace_limit"));
    }
    printf(", input_alignment %.0f\n", member_number(planned, "input_alignment"));
}

static void print_title(const json_t *report, const char *key, const char *title)
{
    if (json_array_size(json_object_get(report, key)) > 0) {
        printf("\n%s:\n", title);
    }
}

static void print_report(const question *asked, const json_t *report)
{
    print_choice(report);
    print_planned(report);
    printf("\n%s%s:\n", asked->candidates ? "Every candidate" : "The best of each family",
           member_flag(report, "aligned") ? "" : ", were the inputs aligned");
    printf("%11s %8s %8s %11s  %s\n", "cost", "threads", "shared", "workspace", "kernel");
    FOR_EACH_IN (kernel, report, asked->candidates ? "candidates" : "alternatives") {
        printf("%11.4g %8.0f %8.0f %11.0f  %s%s\n", member_number(kernel, "cost"),
               member_number(kernel, "threads"), member_number(kernel, "shared_bytes"),
               member_number(kernel, "workspace_bytes"), member_text(kernel, "kernel"),
               member_flag(kernel, "by_name_only") ? " (only if forced or tuned)" : "");
    }
    print_title(report, "declined", "Declined");
    FOR_EACH_IN (entry, report, "declined") {
        printf("  %s: %s\n", member_text(entry, "family"), member_text(entry, "reason"));
    }
    print_title(report, "dropped", "Dropped by the self-check");
    FOR_EACH_IN (entry, report, "dropped") {
        printf("  %s\n", member_text(entry, "kernel"));
    }
    print_title(report, "spirv", "Wrote");
    FOR_EACH_IN (file, report, "spirv") {
        printf("  %s/%s\n", asked->spirv_folder, json_string_value(file));
    }
}

cli_exit plan_command(int argc, char **argv)
{
    question asked;
    CLI_TRY(parse(argc, argv, &asked));
    if (asked.list_profiles) {
        return list_profiles(asked.json);
    }

    answer found = {0};
    cli_exit status = build_report(&asked, &found);
    if (status == CLI_SUCCESS && asked.json) {
        status = cli_print_json(json_incref(found.report));
    } else if (status == CLI_SUCCESS) {
        print_report(&asked, found.report);
    }
    json_decref(found.report);
    tg_schedule_destroy(found.whole);
    tg_schedule_destroy(found.chosen);
    tg_tuning_destroy(found.tuning);
    tg_profile_destroy(found.loaded_profile);
    tg_device_destroy(found.device);
    return status;
}
