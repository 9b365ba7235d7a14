#include "bench/kernel_contender.h"
#include "bench/page.h"
#include "bench/request.h"
#include "bench/results.h"
#include "bench/summary.h"
#include "cli/commands.h"
#include "files/output.h"
#include "inspect/description.h"
#include "inspect/profile.h"
#include "inspect/tuning_file.h"

#include <stdio.h>

typedef struct benchmark {
    request asked;
    tg_problem problem; /* Of the form that was asked for, with no shape. */
    tg_device *device;
    json_t *profile;
    tg_tuning *tuning;
    void *peer_state;
    const char *peer_version;
    json_t *results;
    json_t *document; /* What --json prints. It holds the profile and the results. */
    bool wrong;       /* Some result of ours was. */
} benchmark;

/* ---- Before anything is timed -------------------------------------------------------------- */

static const shape_row cpu_shapes[] = {
    {.shape = {512, 512, 512}},
    {.shape = {1024, 1024, 1024}},
    {.shape = {1, 4096, 4096}},
    {.shape = {8, 4096, 4096}},
};

static const shape_row gpu_shapes[] = {
    {.shape = {1024, 1024, 1024}}, {.shape = {2048, 2048, 2048}}, {.shape = {4096, 4096, 4096}},
    {.shape = {4000, 4000, 4000}}, {.shape = {1, 16384, 4096}},   {.shape = {8, 16384, 4096}},
    {.shape = {128, 16384, 4096}},
};

/* Whether the planner takes `kernel` for a row in each of its layouts. Builds nothing. */
static tg_status try_kernel(const benchmark *bench, const workload *work, const shape_row *row,
                            const char *kernel, tg_error *error)
{
    const cli_layout *layouts = NULL;
    const size_t count = shape_list_layouts(&bench->asked.shapes, row, &layouts);
    tg_status status = TG_OK;
    for (size_t i = 0; i < count && status == TG_OK; i++) {
        const tg_problem problem = kernel_contender_problem(work, layouts[i], kernel);
        tg_schedule *schedule = NULL;
        status = tg_schedule_create(tg_device_profile(bench->device), &problem, &schedule, error);
        tg_schedule_destroy(schedule);
    }
    return status;
}

static void add_coopmat_if_possible(benchmark *bench)
{
    request *asked = &bench->asked;
    for (size_t i = 0; i < asked->shapes.count; i++) {
        const shape_row *row = &asked->shapes.rows[i];
        const workload work = {.recipe = &asked->recipe, .shape = row->shape};
        tg_error error = TG_ERROR_INIT;
        if (try_kernel(bench, &work, row, "coopmat", &error) != TG_OK) {
            if (try_kernel(bench, &work, row, "auto", NULL) == TG_OK) {
                cli_say("coopmat is left out: %s", error.message);
            }
            return;
        }
    }
    asked->kernels[asked->kernel_count++] = "coopmat";
}

static cli_exit apply_defaults(benchmark *bench)
{
    request *asked = &bench->asked;
    const bool cpu = profile_is_cpu(bench->profile);
    const bool default_shapes = shape_list_is_empty(&asked->shapes);
    CLI_TRY(shape_list_add_suites(&asked->shapes, cpu));
    if (default_shapes) {
        const size_t size = cpu ? sizeof cpu_shapes : sizeof gpu_shapes;
        CLI_TRY(shape_list_add(&asked->shapes, cpu ? cpu_shapes : gpu_shapes,
                               size / sizeof(shape_row)));
    }
    if (asked->kernel_count == 0) {
        asked->kernels[asked->kernel_count++] = "auto";
        if (default_shapes) {
            add_coopmat_if_possible(bench);
        }
    }
    if (asked->limit_seconds == 0) {
        /* The strictest watchdogs allow about a second. A CPU has none. */
        asked->limit_seconds = cpu ? 4 : 0.25F;
    }
    return CLI_SUCCESS;
}

static cli_exit reserve_operands(const request *asked, const shape_row *row,
                                 device_operands *operands)
{
    const cli_layout *layouts = NULL;
    const size_t count = shape_list_layouts(&asked->shapes, row, &layouts);
    for (size_t i = 0; i < count; i++) {
        CLI_TRY(device_operands_reserve(operands, layouts[i]));
    }
    return CLI_SUCCESS;
}

/* One form of a row's product, and the kernels that are to run it. */
typedef struct entry {
    const product_recipe *recipe;
    const char *const *kernels;
    size_t kernel_count;
    const char *baseline;
    workload work;
    device_operands operands;
} entry;

static entry main_entry(const request *asked)
{
    return (entry){
        .recipe = &asked->recipe, .kernels = asked->kernels, .kernel_count = asked->kernel_count};
}

/* It has no kernels if there is no baseline. */
static entry baseline_entry(const request *asked)
{
    static const char *const planners_choice[] = {"auto"};
    return (entry){.recipe = &asked->baseline_recipe,
                   .kernels = planners_choice,
                   .kernel_count = asked->baseline != NULL,
                   .baseline = asked->baseline};
}

/* Refuses what the planner or the device's memory would. It is quick. */
static cli_exit reserve_entry(const benchmark *bench, const shape_row *row, entry *ours)
{
    if (ours->kernel_count == 0) {
        return CLI_SUCCESS;
    }
    ours->operands =
        (device_operands){.device = bench->device, .work = &ours->work, .tuning = bench->tuning};
    CLI_TRY(workload_init(&ours->work, ours->recipe, row->shape));
    if (!bench->asked.cached) {
        workload_rotate(&ours->work, member_number(bench->profile, "memory_bytes"));
    }
    for (size_t i = 0; i < ours->kernel_count; i++) {
        tg_error error = TG_ERROR_INIT;
        CLI_TRY(cli_check(try_kernel(bench, &ours->work, row, ours->kernels[i], &error), &error));
    }
    return reserve_operands(&bench->asked, row, &ours->operands);
}

static void release_entry(entry *ours)
{
    device_operands_release(&ours->operands);
    workload_release(&ours->work);
}

/* Refuses now what would otherwise be refused after minutes of timing. */
static cli_exit check_row(const benchmark *bench, const shape_row *row)
{
    entry ours = main_entry(&bench->asked);
    entry baseline = baseline_entry(&bench->asked);
    cli_exit status = reserve_entry(bench, row, &ours);
    if (status == CLI_SUCCESS) {
        status = reserve_entry(bench, row, &baseline);
    }
    release_entry(&ours);
    release_entry(&baseline);
    return status;
}

static cli_exit open_device(benchmark *bench)
{
    const request *asked = &bench->asked;
    tg_error error = TG_ERROR_INIT;
    CLI_TRY(cli_check(tg_device_open(asked->device, &bench->device, &error), &error));
    CLI_TRY(profile_of_device(bench->device, asked->device, &bench->profile));
    if (member_flag(bench->profile, "simulated")) {
        return CLI_REFUSE("%s is simulated, so its timings would mean nothing",
                          member_text(bench->profile, "name"));
    }
    CLI_TRY(tuning_file_load(asked->tuning, tg_device_profile(bench->device), &bench->tuning));
    return apply_defaults(bench);
}

static cli_exit prepare(benchmark *bench)
{
    const request *asked = &bench->asked;
    CLI_TRY(asked->report ? output_check(asked->report) : CLI_SUCCESS);
    for (size_t i = 0; i < asked->shapes.count; i++) {
        CLI_TRY(check_row(bench, &asked->shapes.rows[i]));
    }
    if (asked->peer == NULL) {
        return CLI_SUCCESS;
    }
    const peer_setup setup = {asked->peer_folder, bench->profile, &bench->problem};
    return asked->peer->open(&setup, &bench->peer_state, &bench->peer_version);
}

/* ---- One shape ----------------------------------------------------------------------------- */

static cli_exit enter_ours(const benchmark *bench, const shape_row *row, entry *ours, race *event)
{
    if (ours->kernel_count == 0) {
        return CLI_SUCCESS;
    }
    CLI_TRY(reserve_entry(bench, row, ours));
    CLI_TRY(workload_fill(&ours->work));
    CLI_TRY(device_operands_upload(&ours->operands));
    const cli_layout *layouts = NULL;
    const size_t layout_count = shape_list_layouts(&bench->asked.shapes, row, &layouts);
    for (size_t layout = 0; layout < layout_count; layout++) {
        for (size_t kernel = 0; kernel < ours->kernel_count; kernel++) {
            contender *entrant = NULL;
            CLI_TRY(kernel_contender_create(&ours->operands, layouts[layout], ours->kernels[kernel],
                                            &entrant));
            entrant->baseline = ours->baseline;
            contender_append(&event->contenders, entrant);
            CLI_TRY(race_probe(event, entrant));
        }
    }
    return CLI_SUCCESS;
}

static cli_exit enter_peer(const benchmark *bench, const shape_row *row, const workload *work,
                           race *event)
{
    /* A peer takes the product in one piece, and our own speed is the only guide to its length. */
    bool fits = profile_is_cpu(bench->profile);
    for (const contender *ours = event->contenders; ours != NULL; ours = ours->next) {
        fits |= ours->probe_seconds <= event->limit_seconds;
    }
    if (!fits) {
        cli_say("%s is left out: one product would pass the submission limit of %g s",
                bench->asked.peer->name, event->limit_seconds);
        return CLI_SUCCESS;
    }
    const cli_layout *layouts = NULL;
    const size_t count = shape_list_layouts(&bench->asked.shapes, row, &layouts);
    CLI_TRY(bench->asked.peer->enter(bench->peer_state, work, layouts, count, &event->contenders));
    for (contender *entrant = event->contenders; entrant != NULL; entrant = entrant->next) {
        if (entrant->peer != NULL) {
            CLI_TRY(race_probe(event, entrant));
        }
    }
    return CLI_SUCCESS;
}

static cli_exit keep_results(benchmark *bench, const race *event)
{
    for (const contender *entrant = event->contenders; entrant != NULL; entrant = entrant->next) {
        bench->wrong |= entrant->peer == NULL && !entrant->verified;
    }
    json_t *results = results_from_race(event);
    const bool kept = summary_add_shares(bench->document, results) &&
                      json_array_extend(bench->results, results) == 0;
    if (kept && !bench->asked.json) {
        results_print(results);
    }
    json_decref(results);
    return kept ? CLI_SUCCESS : CLI_REFUSE("out of host memory for the results");
}

static cli_exit race_row(benchmark *bench, const shape_row *row, entry *ours, entry *baseline,
                         race *event)
{
    CLI_TRY(enter_ours(bench, row, ours, event));
    if (bench->asked.peer != NULL) {
        CLI_TRY(enter_peer(bench, row, &ours->work, event));
    }
    CLI_TRY(enter_ours(bench, row, baseline, event));
    CLI_TRY(race_run(event));
    return keep_results(bench, event);
}

static cli_exit time_row(benchmark *bench, const shape_row *row)
{
    entry ours = main_entry(&bench->asked);
    entry baseline = baseline_entry(&bench->asked);
    race event = {.limit_seconds = bench->asked.limit_seconds, .rounds = (int)bench->asked.rounds};
    const cli_exit status = race_row(bench, row, &ours, &baseline, &event);
    contender_destroy_all(event.contenders);
    release_entry(&ours);
    release_entry(&baseline);
    return status;
}

/* ---- The command --------------------------------------------------------------------------- */

static cli_exit measure_ceilings(const benchmark *bench, json_t **ceilings)
{
    double operations = 0;
    double bytes = 0;
    tg_error error = TG_ERROR_INIT;
    if (tg_device_measure(bench->device, bench->problem.a_type, &operations, &bytes, &error) ==
        TG_OK) {
        *ceilings =
            json_pack("{sf sf}", "gflops", operations * 1e-9, "gigabytes_per_second", bytes * 1e-9);
        return CLI_SUCCESS;
    }
    cli_say("the ceilings are left out: %s", error.message);
    return error.status == TG_DEVICE_LOST ? CLI_FAILED : CLI_SUCCESS;
}

static cli_exit introduce(benchmark *bench)
{
    const request *asked = &bench->asked;
    json_t *ceilings = NULL;
    CLI_TRY(asked->no_ceilings ? CLI_SUCCESS : measure_ceilings(bench, &ceilings));
    json_t *about_peer = asked->peer ? json_pack("{ss ss}", "name", asked->peer->name, "version",
                                                 bench->peer_version)
                                     : NULL;
    bench->document = json_pack("{sO so* so* sO}", "device", bench->profile, "peer", about_peer,
                                "ceilings", ceilings, "results", bench->results);
    if (!asked->json) {
        results_print_heading(bench->document, describe_form(&bench->problem).string);
    } else if (profile_is_cpu(bench->profile)) {
        cli_say(RESULTS_CPU_NOTE);
    }
    return bench->document ? CLI_SUCCESS : CLI_REFUSE("out of host memory");
}

/* After each shape, so that a run that is cut short still leaves a page. */
static cli_exit update_report(benchmark *bench)
{
    CLI_TRY(summary_add(bench->document));
    if (bench->asked.report == NULL) {
        return CLI_SUCCESS;
    }
    json_t *runs = json_pack("[O]", bench->document);
    if (runs == NULL) {
        return CLI_REFUSE("out of host memory");
    }
    const cli_exit status = page_write(bench->asked.report, runs);
    json_decref(runs);
    return status;
}

static cli_exit time_all(benchmark *bench)
{
    const request *asked = &bench->asked;
    const size_t count = asked->shapes.count;
    CLI_TRY(prepare(bench));
    CLI_TRY(introduce(bench));
    for (size_t i = 0; i < count; i++) {
        const cli_shape shape = asked->shapes.rows[i].shape;
        cli_say("timing " SHAPE_FORMAT " (%zu of %zu)", shape.m, shape.n, shape.k, i + 1, count);
        CLI_TRY(time_row(bench, &asked->shapes.rows[i]));
        if (i + 1 == count || (asked->report != NULL && !output_is_stream(asked->report))) {
            CLI_TRY(update_report(bench));
        }
    }
    if (asked->json) {
        CLI_TRY(cli_print_json(json_incref(bench->document)));
    } else {
        summary_print(bench->document);
    }
    return bench->wrong ? CLI_FAILED : CLI_SUCCESS;
}

static cli_exit run(benchmark *bench, int argc, char **argv)
{
    const request *asked = &bench->asked;
    CLI_TRY(request_parse(argc, argv, &bench->asked));
    bench->problem = recipe_problem(&asked->recipe, (cli_shape){0}, (cli_layout){0});
    CLI_TRY(open_device(bench));
    if (!asked->list) {
        return time_all(bench);
    }
    for (size_t i = 0; i < asked->shapes.count; i++) {
        const cli_shape shape = asked->shapes.rows[i].shape;
        printf(SHAPE_FORMAT "\n", shape.m, shape.n, shape.k);
    }
    return CLI_SUCCESS;
}

cli_exit bench_command(int argc, char **argv)
{
    benchmark bench = {.results = json_array()};
    const cli_exit status = run(&bench, argc, argv);
    if (bench.peer_state != NULL) {
        bench.asked.peer->close(bench.peer_state);
    }
    json_decref(bench.document);
    json_decref(bench.results);
    json_decref(bench.profile);
    tg_tuning_destroy(bench.tuning);
    tg_device_destroy(bench.device);
    request_release(&bench.asked);
    return status;
}
