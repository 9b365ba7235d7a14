#include "bench/kernel_contender.h"
#include "bench/page.h"
#include "bench/request.h"
#include "bench/results.h"
#include "bench/summary.h"
#include "cli/commands.h"
#include "files/output.h"
#include "files/rewrite_timer.h"
#include "inspect/description.h"
#include "inspect/profile.h"
#include "inspect/tuning_file.h"

#include <stdio.h>

/* What the benchmarks of one command share. */
typedef struct shared_state {
    request asked;
    tg_device *device;
    json_t *profile;
    tg_tuning *tuning;
    json_t *runs;
    bool prints_table;
    bool wrong; /* Some result of ours was. */
    rewrite_timer page_timer;
} shared_state;

/* That of one type of input. */
typedef struct benchmark {
    shared_state *shared;
    request asked;
    tg_problem problem; /* Of the form that was asked for, with no shape. */
    void *peer_state;
    const char *peer_version;
    json_t *run; /* It belongs to the shared runs. */
} benchmark;

/* ---- Before anything is timed -------------------------------------------------------------- */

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
        status = tg_schedule_create(tg_device_profile(bench->shared->device), &problem, &schedule,
                                    error);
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
    ours->operands = (device_operands){
        .device = bench->shared->device, .work = &ours->work, .tuning = bench->shared->tuning};
    CLI_TRY(workload_init(&ours->work, ours->recipe, row->shape));
    if (!bench->asked.cached) {
        workload_rotate(&ours->work, member_number(bench->shared->profile, "memory_bytes"));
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

static cli_exit prepare(benchmark *bench)
{
    request *asked = &bench->asked;
    bench->problem = recipe_problem(&asked->recipe, (cli_shape){0}, (cli_layout){0});
    if (asked->kernel_count == 0) {
        asked->kernels[asked->kernel_count++] = "auto";
        if (asked->has_default_shapes) {
            add_coopmat_if_possible(bench);
        }
    }
    for (size_t i = 0; i < asked->shapes.count; i++) {
        CLI_TRY(check_row(bench, &asked->shapes.rows[i]));
    }
    if (asked->peer == NULL) {
        return CLI_SUCCESS;
    }
    const peer_setup setup = {asked->peer_folder, bench->shared->profile, &bench->problem};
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
    bool fits = profile_is_cpu(bench->shared->profile);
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
        bench->shared->wrong |= entrant->peer == NULL && !entrant->verified;
    }
    json_t *results = results_from_race(event);
    const bool kept = summary_add_shares(bench->run, results) &&
                      json_array_extend(json_object_get(bench->run, "results"), results) == 0;
    if (kept && bench->shared->prints_table) {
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

/* ---- One type ------------------------------------------------------------------------------ */

static cli_exit measure_ceilings(const benchmark *bench, json_t **ceilings)
{
    double operations = 0;
    double bytes = 0;
    tg_error error = TG_ERROR_INIT;
    if (tg_device_measure(bench->shared->device, bench->problem.a_type, &operations, &bytes,
                          &error) == TG_OK) {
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
    bench->run =
        json_pack("{sO so* so* ss ss s[]}", "device", bench->shared->profile, "peer", about_peer,
                  "ceilings", ceilings, "form", describe_form(&bench->problem).string, "unit",
                  describe_speed_unit(bench->problem.a_type), "results");
    if (json_array_append_new(bench->shared->runs, bench->run) != 0) {
        return CLI_REFUSE("out of host memory");
    }
    if (bench->shared->prints_table) {
        printf("%s", json_array_size(bench->shared->runs) > 1 ? "\n" : "");
        results_print_heading(bench->run);
    }
    return CLI_SUCCESS;
}

/* As shapes end, so that a run that is cut short still leaves a page. */
static cli_exit update_page(const benchmark *bench)
{
    const char *path = bench->asked.report;
    rewrite_timer *timer = &bench->shared->page_timer;
    if (path == NULL || output_is_stream(path) || !rewrite_timer_start(timer)) {
        return CLI_SUCCESS;
    }
    CLI_TRY(summary_add(bench->run));
    CLI_TRY(page_write(path, bench->shared->runs));
    rewrite_timer_stop(timer);
    return CLI_SUCCESS;
}

static cli_exit time_all(benchmark *bench)
{
    const shape_list *shapes = &bench->asked.shapes;
    CLI_TRY(introduce(bench));
    for (size_t i = 0; i < shapes->count; i++) {
        const cli_shape shape = shapes->rows[i].shape;
        cli_say("timing " SHAPE_FORMAT " (%zu of %zu)", shape.m, shape.n, shape.k, i + 1,
                shapes->count);
        CLI_TRY(time_row(bench, &shapes->rows[i]));
        CLI_TRY(update_page(bench));
    }
    CLI_TRY(summary_add(bench->run));
    if (bench->shared->prints_table) {
        summary_print(bench->run);
    }
    return CLI_SUCCESS;
}

/* ---- The command --------------------------------------------------------------------------- */

static cli_exit open_device(shared_state *shared)
{
    request *asked = &shared->asked;
    tg_error error = TG_ERROR_INIT;
    CLI_TRY(cli_check(tg_device_open(asked->device, &shared->device, &error), &error));
    shared->profile = profile_of_device(shared->device, asked->device);
    if (member_flag(shared->profile, "simulated")) {
        return CLI_REFUSE("%s is simulated, so its timings would mean nothing",
                          member_text(shared->profile, "name"));
    }
    CLI_TRY(tuning_file_load(asked->tuning, tg_device_profile(shared->device), &shared->tuning));
    return request_apply_defaults(asked, profile_is_cpu(shared->profile));
}

static cli_exit run(shared_state *shared, benchmark *benches)
{
    const request *asked = &shared->asked;
    CLI_TRY(open_device(shared));
    if (asked->list) {
        for (size_t i = 0; i < asked->shapes.count; i++) {
            const cli_shape shape = asked->shapes.rows[i].shape;
            printf(SHAPE_FORMAT "\n", shape.m, shape.n, shape.k);
        }
        return CLI_SUCCESS;
    }
    for (size_t i = 0; i < asked->type_count; i++) {
        benches[i] = (benchmark){.shared = shared, .asked = *asked};
        CLI_TRY(request_narrow(&benches[i].asked, asked->in_types[i]));
        CLI_TRY(prepare(&benches[i]));
    }
    shared->prints_table = !asked->json && !output_is_stdout(asked->report);
    if (!shared->prints_table && profile_is_cpu(shared->profile)) {
        cli_say(RESULTS_CPU_NOTE);
    }
    for (size_t i = 0; i < asked->type_count; i++) {
        CLI_TRY(time_all(&benches[i]));
    }
    CLI_TRY(asked->json ? cli_print_json(summary_join(shared->runs)) : CLI_SUCCESS);
    CLI_TRY(asked->report ? page_write(asked->report, shared->runs) : CLI_SUCCESS);
    return shared->wrong ? CLI_FAILED : CLI_SUCCESS;
}

cli_exit bench_command(int argc, char **argv)
{
    shared_state shared = {.runs = json_array()};
    benchmark benches[REQUEST_MAX_TYPES] = {{.shared = NULL}};
    cli_exit status = request_parse(argc, argv, &shared.asked);
    if (status == CLI_SUCCESS) {
        status = run(&shared, benches);
    }
    for (size_t i = 0; i < shared.asked.type_count; i++) {
        if (benches[i].peer_state != NULL) {
            shared.asked.peer->close(benches[i].peer_state);
        }
    }
    json_decref(shared.runs);
    json_decref(shared.profile);
    tg_tuning_destroy(shared.tuning);
    tg_device_destroy(shared.device);
    request_release(&shared.asked);
    return status;
}
