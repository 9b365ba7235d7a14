/* tilegemm tune: a search for each product, saved as soon as it ends. */
#include "bench/workload.h"
#include "cli/commands.h"
#include "cli/host.h"
#include "inspect/planning.h"
#include "inspect/profile.h"
#include "inspect/shape_list.h"
#include "inspect/tuning_file.h"
#include "tune/findings.h"
#include "tune/room.h"

#include <math.h>
#include <stdio.h>

enum { DEFAULT_SECONDS_EACH = 30 };

typedef struct tuning_run {
    shape_list shapes;
    product_recipe recipe;
    planning_options planning;
    const char *selector, *kernel, *earlier_path;
    float budget; /* Seconds for the whole run; 0: not given. */

    json_t *profile;
    tg_tuning *earlier;   /* From --tuning. */
    tg_problem *products; /* Those that need a search. */
    size_t count, started;
    findings found; /* It also holds -o, --json and the device. */

    /* Of the present search. */
    json_t *trials;
    double later_seconds; /* An estimate for those after it. */
} tuning_run;

static cli_exit parse(int argc, char **argv, tuning_run *run)
{
    const cli_option options[] = {
        SHAPE_LIST_OPTIONS(&run->shapes),
        {"output", "FILE", "the tuning to create or add to", cli_parse_text,
         (void *)&run->found.path, 'o'},
        {"budget", "SECONDS", "for the whole run (default 30 for each product)", cli_parse_seconds,
         &run->budget, 0},
        {"kernel", "FAMILY[:KEY=VALUE,...]", "try only the kernels that match", cli_parse_text,
         (void *)&run->kernel, 0},
        {"tuning", "FILE", "leave out the products that this tuning already serves", cli_parse_text,
         (void *)&run->earlier_path, 0},
        WORKSPACE_LIMIT_OPTION(&run->planning),
        LAYER_OPTIONS(&run->recipe.layers),
        RECIPE_OPTIONS(&run->recipe),
        EPILOGUE_OPTIONS(&run->recipe),
        CLI_DEVICE_OPTION((void *)&run->selector),
        CLI_JSON_OPTION(&run->found.is_json),
        {0},
    };
    const cli_syntax syntax = {
        "tune --shape MxNxK... -o FILE [OPTIONS]",
        "Verifies and times the kernels that could run each product, and merges the fastest into\n"
        "FILE, which other commands take as --tuning. An interrupted run keeps what it found.",
        options, 0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));
    CLI_TRY(shape_list_finish(&run->shapes));
    CLI_TRY(layers_check(&run->recipe.layers));
    if (shape_list_is_empty(&run->shapes) && !layers_are_given(&run->recipe.layers)) {
        return CLI_REFUSE("tune needs --shape MxNxK, --shapes FILE, --suite NAME, --mlp or --conv");
    }
    if (run->found.path == NULL) {
        return CLI_REFUSE("-o is missing; usage: tilegemm %s", syntax.usage);
    }
    return CLI_SUCCESS;
}

/* ---- Each product -------------------------------------------------------------------------- */

/* Refuses now what would otherwise be refused after minutes of timing. */
static cli_exit add_product(tuning_run *run, cli_shape shape, cli_layout layout)
{
    const tg_profile *profile = tg_device_profile(run->found.device);
    tg_problem problem = recipe_problem(&run->recipe, shape, layout);
    problem.kernel = run->kernel;
    if (run->planning.workspace_limit.is_given) {
        problem.workspace_limit = run->planning.workspace_limit.value;
    }
    char tuned[TUNING_KERNEL_SIZE] = "";
    CLI_TRY(run->earlier ? tuning_kernel_for(run->earlier, profile, problem, tuned) : CLI_SUCCESS);
    if (tuned[0] == '\0') {
        problem.tuning = run->found.saved; /* Its kernel is timed again, whatever that needs. */
        problem.workspace_limit = planning_workspace_limit(&run->planning, profile, &problem);
        problem.tuning = NULL;
        CLI_TRY(workload_init(&(workload){0}, &run->recipe, shape));
        CLI_TRY_TG(profile_schedule(profile, &problem, NULL, &error));
        run->products = host_grow(run->products, run->count, sizeof problem);
        run->products[run->count++] = problem;
    }
    return CLI_SUCCESS;
}

static cli_exit list_products(tuning_run *run)
{
    const tg_profile *profile = tg_device_profile(run->found.device);
    CLI_TRY(tuning_file_load(run->earlier_path, profile, &run->earlier));
    shape_list_add_layers(&run->shapes, &run->recipe.layers, profile_is_cpu(run->profile));
    shape_list_add_suites(&run->shapes, profile_is_cpu(run->profile));
    for (size_t row = 0; row < run->shapes.count; row++) {
        const cli_layout *layouts = NULL;
        const size_t count = shape_list_layouts(&run->shapes, &run->shapes.rows[row], &layouts);
        for (size_t i = 0; i < count; i++) {
            CLI_TRY(add_product(run, run->shapes.rows[row].shape, layouts[i]));
        }
    }
    if (run->count == 0) {
        cli_say("%s, with any built-in tuning, already serves every product", run->earlier_path);
    }
    return room_check(run->found.path, run->found.saved, profile, run->products, run->count);
}

static int observe(void *context, const tg_trial *trial)
{
    tuning_run *run = context;
    findings_log_trial(run->trials, trial);
    const double left = trial->remaining_seconds + run->later_seconds;
    if (trial->outcome == TG_TRIAL_TIMED) {
        cli_say("  [%u/%u, about %.0f s left] %10.4f ms  %s", trial->number, trial->count, left,
                trial->seconds * 1e3, trial->kernel);
    } else {
        cli_say("  [%u/%u, about %.0f s left] %13s  %s: %s", trial->number, trial->count, left,
                trial->outcome == TG_TRIAL_WRONG ? "WRONG" : "skipped", trial->kernel,
                trial->reason);
    }
    return host_interruption();
}

/* Each search gets an equal share of the time that is left. */
static cli_exit search(tuning_run *run)
{
    const double start = host_seconds();
    const double budget = run->budget > 0 ? run->budget : DEFAULT_SECONDS_EACH * (double)run->count;
    for (double spent = 0; spent < budget && run->started < run->count && !host_interruption();) {
        const size_t rest = run->count - run->started;
        const double share = (budget - spent) / (double)rest;
        const double usual = run->started ? spent / (double)run->started : share;
        run->later_seconds = fmin(usual, share) * (double)(rest - 1);
        tg_problem problem = run->products[run->started++];
        cli_say("tuning " SHAPE_FORMAT " %s (%zu of %zu)", problem.max_m, problem.n, problem.k,
                cli_layout_name(cli_layout_of(&problem)), run->started, run->count);

        json_auto_t *trials = run->trials = json_array();
        problem.tuning = run->found.saved; /* A search that is cut short then loses nothing. */
        tg_tuning *found = NULL;
        CLI_TRY_TG(tg_tune(run->found.device, &problem, share, observe, run, &found, &error));
        CLI_TRY(findings_add(&run->found, &problem, found, trials));
        spent = host_seconds() - start;
    }
    return CLI_SUCCESS;
}

/* ---- The command --------------------------------------------------------------------------- */

static cli_exit tune(tuning_run *run, int argc, char **argv)
{
    CLI_TRY(parse(argc, argv, run));
    CLI_TRY(tuning_file_check(run->found.path, &run->found.saved));
    CLI_TRY_TG(tg_device_open(run->selector, &run->found.device, &error));
    run->profile = profile_of_device(run->found.device, run->selector);
    CLI_TRY(list_products(run));

    host_catch_interruptions(true); /* The first ends the search after its present trial. */
    const cli_exit searched = search(run);
    const cli_exit saved = findings_save(&run->found);
    const cli_exit status = searched != CLI_SUCCESS ? searched : saved;
    if (status == CLI_SUCCESS && (run->started < run->count || host_interruption() != 0)) {
        cli_say("%s after %zu of %zu products; %s has what was found",
                host_interruption() ? "interrupted" : "the budget ran out", run->started,
                run->count, run->found.path);
    }
    if (run->found.is_json && (status == CLI_SUCCESS || json_array_size(run->found.results) > 0)) {
        CLI_TRY(cli_print_json(
            json_pack("{sO sO}", "device", run->profile, "results", run->found.results)));
    }
    CLI_TRY(status);
    return run->found.wrong
               ? CLI_FAIL(
                     "kernels that computed wrongly or faulted were dropped; run 'tilegemm check'")
               : CLI_SUCCESS;
}

cli_exit tune_command(int argc, char **argv)
{
    tuning_run run = {.found.results = json_array(), .found.recipe = &run.recipe};
    const cli_exit status = tune(&run, argc, argv);
    findings_release(&run.found);
    free(run.products);
    json_decref(run.profile);
    tg_tuning_destroy(run.earlier);
    tg_device_destroy(run.found.device);
    free(run.shapes.rows);
    /* A shell stops its script only for a child that the signal ended. */
    if (host_interruption() != 0) {
        fflush(stdout);
        host_end_as_interrupted();
    }
    return status;
}
