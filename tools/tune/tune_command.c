/* tilegemm tune: a search for each product, saved as soon as it ends. */
#include "bench/workload.h"
#include "cli/commands.h"
#include "cli/host.h"
#include "inspect/profile.h"
#include "inspect/shape_list.h"
#include "inspect/tuning_file.h"
#include "tune/findings.h"
#include "tune/room.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>

enum { DEFAULT_SECONDS_EACH = 30 };

typedef struct tuning_run {
    shape_list shapes;
    product_recipe recipe;
    const char *output, *selector, *kernel, *earlier_path;
    float budget; /* Seconds for the whole run; 0: not given. */
    bool json;

    tg_device *device;
    json_t *profile;
    tg_tuning *earlier;    /* From --tuning. */
    size_t count, started; /* Products that need a search. */
    double deadline, searched_seconds;
    tuning_room room;
    findings found;

    /* Of the present search. */
    json_t *trials;
    double later_seconds; /* An estimate for those after it. */
} tuning_run;

static cli_exit parse(int argc, char **argv, tuning_run *run)
{
    const cli_option options[] = {
        SHAPE_LIST_OPTIONS(&run->shapes),
        {"output", "FILE", "the tuning to create or add to", cli_parse_text, (void *)&run->output,
         'o'},
        {"budget", "SECONDS", "for the whole run (default 30 for each product)", cli_parse_seconds,
         &run->budget, 0},
        {"kernel", "FAMILY[:KEY=VALUE,...]", "try only the kernels that match", cli_parse_text,
         (void *)&run->kernel, 0},
        {"tuning", "FILE", "leave out the products that this tuning already serves", cli_parse_text,
         (void *)&run->earlier_path, 0},
        RECIPE_OPTIONS(&run->recipe),
        EPILOGUE_OPTIONS(&run->recipe),
        CLI_DEVICE_OPTION((void *)&run->selector),
        CLI_JSON_OPTION(&run->json),
        {0},
    };
    const cli_syntax syntax = {
        "tune --shape MxNxK... -o FILE [OPTIONS]",
        "Verifies and times the kernels that could run each product, and merges the fastest into\n"
        "FILE, which other commands take as --tuning. An interrupted run keeps what it found.",
        options, 0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));
    CLI_TRY(shape_list_finish(&run->shapes));
    if (shape_list_is_empty(&run->shapes)) {
        return CLI_REFUSE("tune needs --shape MxNxK, --shapes FILE or --suite NAME");
    }
    if (run->output == NULL) {
        return CLI_REFUSE("-o is missing; usage: tilegemm %s", syntax.usage);
    }
    return CLI_SUCCESS;
}

/* ---- Each product -------------------------------------------------------------------------- */

typedef cli_exit product_action(tuning_run *run, tg_problem problem);

static cli_exit for_each_product(tuning_run *run, product_action *act)
{
    for (size_t row = 0; row < run->shapes.count; row++) {
        const cli_shape shape = run->shapes.rows[row].shape;
        const cli_layout *layouts = NULL;
        const size_t count = shape_list_layouts(&run->shapes, &run->shapes.rows[row], &layouts);
        for (size_t i = 0; i < count && host_interruption() == 0; i++) {
            tg_problem problem = recipe_problem(&run->recipe, shape, layouts[i]);
            problem.kernel = run->kernel;
            char tuned[TUNING_KERNEL_SIZE] = "";
            if (run->earlier != NULL) {
                CLI_TRY(tuning_kernel_for(run->earlier, tg_device_profile(run->device), problem,
                                          tuned));
            }
            CLI_TRY(tuned[0] != '\0' ? CLI_SUCCESS : act(run, problem));
        }
    }
    return CLI_SUCCESS;
}

/* Refuses now what would otherwise be refused after minutes of timing. */
static cli_exit count_product(tuning_run *run, tg_problem problem)
{
    workload work;
    CLI_TRY(workload_init(&work, &run->recipe, (cli_shape){problem.max_m, problem.n, problem.k}));
    CLI_TRY_TG(profile_schedule(tg_device_profile(run->device), &problem, NULL, &error));
    run->count++;
    return room_reserve(&run->room, &problem);
}

static int observe(void *context, const tg_trial *trial)
{
    tuning_run *run = context;
    findings_log_trial(&run->found, run->trials, trial);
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
static cli_exit tune_product(tuning_run *run, tg_problem problem)
{
    const double start = host_seconds();
    if (start >= run->deadline && run->started > 0) {
        return CLI_SUCCESS;
    }
    const size_t rest = run->count - run->started;
    const double share = fmax(0, run->deadline - start) / (double)rest;
    const double usual = run->started ? run->searched_seconds / (double)run->started : share;
    run->later_seconds = fmin(usual, share) * (double)(rest - 1);
    cli_say("tuning " SHAPE_FORMAT " %s (%zu of %zu)", problem.max_m, problem.n, problem.k,
            cli_layout_name(cli_layout_of(&problem)), ++run->started, run->count);

    json_decref(run->trials);
    run->trials = json_array();
    problem.tuning = run->found.saved; /* A search that is cut short then loses nothing. */
    tg_tuning *found = NULL;
    CLI_TRY_TG(tg_tune(run->device, &problem, share, observe, run, &found, &error));
    const cli_exit status = findings_add(&run->found, &problem, found, run->trials);
    run->searched_seconds += host_seconds() - start;
    return status;
}

/* ---- The command --------------------------------------------------------------------------- */

static cli_exit tune(tuning_run *run, int argc, char **argv)
{
    CLI_TRY(parse(argc, argv, run));
    CLI_TRY(tuning_file_check(run->output, &run->found.saved));
    CLI_TRY_TG(tg_device_open(run->selector, &run->device, &error));
    run->profile = profile_of_device(run->device, run->selector);
    CLI_TRY(tuning_file_load(run->earlier_path, tg_device_profile(run->device), &run->earlier));
    shape_list_add_suites(&run->shapes, profile_is_cpu(run->profile));
    CLI_TRY(
        room_measure(&run->room, run->output, run->found.saved, tg_device_profile(run->device)));
    CLI_TRY(for_each_product(run, count_product));
    if (run->count == 0) {
        cli_say("%s, with any built-in tuning, already serves every product", run->earlier_path);
    }

    run->deadline = host_seconds() +
                    (run->budget > 0 ? run->budget : DEFAULT_SECONDS_EACH * (double)run->count);
    run->found.path = run->output;
    run->found.device = run->device;
    run->found.prints_lines = !run->json;
    host_catch_interruptions(true); /* The first ends the search after its present trial. */
    const cli_exit searched = for_each_product(run, tune_product);
    const cli_exit saved = findings_save(&run->found);
    const cli_exit status = searched != CLI_SUCCESS ? searched : saved;
    if (status == CLI_SUCCESS && (run->started < run->count || host_interruption() != 0)) {
        cli_say("%s after %zu of %zu products; %s has what was found",
                host_interruption() ? "interrupted" : "the budget ran out", run->started,
                run->count, run->output);
    }
    if (run->json && (status == CLI_SUCCESS || json_array_size(run->found.results) > 0)) {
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
    tuning_run run = {.found.results = json_array()};
    const cli_exit status = tune(&run, argc, argv);
    json_decref(run.trials);
    findings_release(&run.found);
    room_release(&run.room);
    json_decref(run.profile);
    tg_tuning_destroy(run.earlier);
    tg_device_destroy(run.device);
    free(run.shapes.rows);
    if (host_interruption() !=
        0) { /* A shell stops its script only for a child that the signal ended. */
        fflush(stdout);
        raise(host_interruption());
    }
    return status;
}
