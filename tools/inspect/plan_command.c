#include "cli/commands.h"
#include "inspect/description.h"
#include "inspect/packed.h"
#include "inspect/profile.h"
#include "inspect/recipe.h"
#include "inspect/spirv_files.h"
#include "inspect/tuning_file.h"

#include <stdio.h>

typedef struct question {
    cli_shape shape; /* M is negative until it is given. */
    cli_layout layout;
    product_recipe recipe;
    tg_problem epilogue;
    const char *kernel, *device, *profile, *tuning, *spirv_folder;
    bool candidates, list_profiles, json;
} question;

typedef struct answer {
    tg_device *device;
    tg_profile *loaded_profile;
    tg_tuning *tuning;
    tg_plan *plan;         /* On a device, where it may drop kernels that are wrong. */
    tg_schedule *schedule; /* For a profile. */
    json_t *explanation;
    json_t *report;
} answer;

static cli_exit parse(int argc, char **argv, question *asked)
{
    *asked = (question){.shape.m = -1, .layout = {TG_ROW_MAJOR, TG_COLUMN_MAJOR}};
    const cli_option options[] = {
        {"shape", "MxNxK", "the product", cli_parse_shape, &asked->shape, 0},
        CLI_LAYOUT_OPTION(&asked->layout),
        RECIPE_OPTIONS(&asked->recipe),
        EPILOGUE_OPTIONS(&asked->epilogue),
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
        "Explains which kernel packed operands of a shape would run, and why others were "
        "declined.\n"
        "The layout is nt unless --layout says otherwise. On a device the kernel is self-checked.",
        options, 0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));

    if (asked->shape.m < 0 && !asked->list_profiles) {
        return CLI_REFUSE("plan needs --shape MxNxK, or --list-profiles");
    }
    if (asked->profile != NULL && asked->device != NULL) {
        return CLI_REFUSE("give --profile or --device, not both");
    }
    return asked->list_profiles ? CLI_SUCCESS : recipe_check(&asked->recipe, asked->shape.m);
}

static cli_exit list_profiles(bool json)
{
    json_t *names = json_array();
    const char *name = NULL;
    for (uint32_t i = 0; (name = tg_profile_builtin_name(i)) != NULL; i++) {
        if (!json) {
            puts(name);
        } else if (json_array_append_new(names, json_string(name)) != 0) {
            json_decref(names);
            return CLI_REFUSE("out of host memory");
        }
    }
    if (json) {
        return cli_print_json(json_pack("{so}", "profiles", names));
    }
    json_decref(names);
    return CLI_SUCCESS;
}

/* ---- The report ---------------------------------------------------------------------------- */

static tg_problem problem_of(const question *asked)
{
    tg_problem problem = recipe_problem(&asked->recipe, asked->shape, asked->layout);
    problem.kernel = asked->kernel;
    return with_epilogue(problem, &asked->epilogue);
}

static cli_exit find_profile(const question *asked, answer *found, const tg_profile **profile)
{
    if (asked->profile != NULL) {
        CLI_TRY(profile_load(asked->profile, &found->loaded_profile));
        *profile = found->loaded_profile;
        return CLI_SUCCESS;
    }
    tg_error error = TG_ERROR_INIT;
    CLI_TRY(cli_check(tg_device_open(asked->device, &found->device, &error), &error));
    *profile = tg_device_profile(found->device);
    return CLI_SUCCESS;
}

/* Takes over `more`. */
static cli_exit add_members(json_t *report, json_t *more)
{
    return json_object_update_new(report, more) == 0 ? CLI_SUCCESS
                                                     : CLI_REFUSE("out of host memory");
}

static cli_exit add_candidates(json_t *report, const tg_profile *profile, const tg_problem *problem)
{
    tg_error error = TG_ERROR_INIT;
    char *text = NULL;
    json_t *list = NULL;
    CLI_TRY(cli_check(tg_profile_list_candidates(profile, problem, &text, &error), &error));
    CLI_TRY(cli_adopt_json(text, &list));
    return add_members(report, list);
}

static cli_exit build_report(const question *asked, answer *found)
{
    const tg_profile *profile = NULL;
    CLI_TRY(find_profile(asked, found, &profile));
    CLI_TRY(tuning_file_load(asked->tuning, profile, &found->tuning));
    tg_problem problem = problem_of(asked);
    problem.tuning = found->tuning;
    tg_error error = TG_ERROR_INIT;
    CLI_TRY(cli_check(found->device
                          ? tg_plan_create(found->device, &problem, &found->plan, &error)
                          : tg_schedule_create(profile, &problem, &found->schedule, &error),
                      &error));
    const tg_schedule *schedule = found->plan ? tg_plan_schedule(found->plan) : found->schedule;
    json_t *kernel = NULL;
    CLI_TRY(packed_explain(schedule, &problem, &found->explanation, &kernel));
    json_t *device = NULL;
    CLI_TRY(profile_as_json(profile, &device));

    found->report = describe_as_json(&problem, json_object());
    json_t *rest = json_pack("{sO sO sO so}", "alternatives",
                             json_object_get(found->explanation, "alternatives"), "declined",
                             json_object_get(found->explanation, "declined"), "dropped",
                             json_object_get(found->explanation, "dropped"), "device", device);
    json_object_del(kernel, "min_m");
    json_object_del(kernel, "max_m");
    if (json_object_update(found->report, kernel) != 0) {
        json_decref(rest);
        return CLI_REFUSE("out of host memory");
    }
    CLI_TRY(add_members(found->report, rest));

    if (asked->candidates) {
        CLI_TRY(add_candidates(found->report, profile, &problem));
    }
    if (asked->spirv_folder != NULL) {
        CLI_TRY(add_members(found->report, json_pack("{s[]}", "spirv")));
        return spirv_files_write(schedule, asked->spirv_folder,
                                 json_object_get(found->report, "spirv"));
    }
    return CLI_SUCCESS;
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
    printf("shared memory  %.0f bytes\n", member_number(report, "shared_bytes"));
    printf("workspace      %.0f bytes\n", member_number(report, "workspace_bytes"));
    printf("cost           %.4g (it ranks kernels, and is not a time)\n",
           member_number(report, "cost"));
}

static void print_ranking(const char *title, const json_t *kernels, bool aligned)
{
    printf("\n%s%s:\n%11s %8s %8s %11s  %s\n", title, aligned ? "" : ", were the inputs aligned",
           "cost", "threads", "shared", "workspace", "kernel");
    for (size_t i = 0; i < json_array_size(kernels); i++) {
        const json_t *kernel = json_array_get(kernels, i);
        printf("%11.4g %8.0f %8.0f %11.0f  %s%s\n", member_number(kernel, "cost"),
               member_number(kernel, "threads"), member_number(kernel, "shared_bytes"),
               member_number(kernel, "workspace_bytes"), member_text(kernel, "kernel"),
               member_flag(kernel, "by_name_only") ? " (only if forced or tuned)" : "");
    }
}

static void print_report(const question *asked, const json_t *report)
{
    print_choice(report);
    print_ranking(asked->candidates ? "Every candidate" : "The best of each family",
                  json_object_get(report, asked->candidates ? "candidates" : "alternatives"),
                  member_flag(report, "aligned"));

    const json_t *declined = json_object_get(report, "declined");
    for (size_t i = 0; i < json_array_size(declined); i++) {
        const json_t *entry = json_array_get(declined, i);
        printf("%s  %s: %s\n", i == 0 ? "\nDeclined:\n" : "", member_text(entry, "family"),
               member_text(entry, "reason"));
    }
    const json_t *dropped = json_object_get(report, "dropped");
    for (size_t i = 0; i < json_array_size(dropped); i++) {
        printf("%s  %s\n", i == 0 ? "\nDropped by the self-check:\n" : "",
               member_text(json_array_get(dropped, i), "kernel"));
    }
    const json_t *files = json_object_get(report, "spirv");
    for (size_t i = 0; i < json_array_size(files); i++) {
        printf("%s  %s/%s\n", i == 0 ? "\nWrote:\n" : "", asked->spirv_folder,
               json_string_value(json_array_get(files, i)));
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
    json_decref(found.explanation);
    tg_schedule_destroy(found.schedule);
    tg_plan_destroy(found.plan);
    tg_tuning_destroy(found.tuning);
    tg_profile_destroy(found.loaded_profile);
    tg_device_destroy(found.device);
    return status;
}
