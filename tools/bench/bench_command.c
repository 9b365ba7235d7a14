/* tilegemm bench: a run of races for each type of input, and where their results go. */
#include "bench/lineup.h"
#include "bench/page.h"
#include "bench/summary.h"
#include "bench/table.h"
#include "cli/commands.h"
#include "files/output.h"
#include "files/rewrite_timer.h"
#include "inspect/cached_device.h"
#include "inspect/description.h"
#include "inspect/profile.h"
#include "inspect/tuning_file.h"

#include <stdio.h>
#include <string.h>

typedef struct benchmark {
    lineup common; /* What each type's starts as. It owns the shapes, the device and the tuning. */
    lineup lineups[REQUEST_MAX_TYPES];
    json_t *runs;
    bool prints_table;
    bool wrong; /* Some result of ours was. */
    rewrite_timer page_timer;
} benchmark;

static cli_exit measure_ceilings(const lineup *type, json_t **ceilings)
{
    double operations = 0;
    double bytes = 0;
    tg_error error = TG_ERROR_INIT;
    if (tg_device_measure(type->device, type->problem.a_type, &operations, &bytes, &error) ==
        TG_OK) {
        /* No probe takes these shortcuts, which can be far faster than what was measured. */
        const char *backend = json_string_value(json_object_get(type->profile, "backend"));
        const tg_flags unmeasured =
            strcmp(backend, "cuda") == 0 ? TG_ALLOW_TF32 : TG_ALLOW_F16_SUMS | TG_ALLOW_QUANTISED_A;
        operations = tg_problem_shortcuts(&type->problem) & unmeasured ? 0 : operations;
        *ceilings =
            json_pack("{sf sf}", "gflops", operations * 1e-9, "gigabytes_per_second", bytes * 1e-9);
        return CLI_SUCCESS;
    }
    cli_say("the ceilings are left out: %s", error.message);
    return error.status == TG_DEVICE_LOST ? CLI_FAILED : CLI_SUCCESS;
}

/* The run belongs to the benchmark. */
static cli_exit begin_run(benchmark *bench, const lineup *type, json_t **run)
{
    const peer *other = type->asked.peer;
    json_t *ceilings = NULL;
    CLI_TRY(type->asked.no_ceilings ? CLI_SUCCESS : measure_ceilings(type, &ceilings));
    json_t *about_peer =
        other ? json_pack("{ss ss}", "name", other->name, "version", type->peer_version) : NULL;
    *run =
        json_pack("{sO so* so* ss ss s[]}", "device", type->profile, "peer", about_peer, "ceilings",
                  ceilings, "form", recipe_form(&type->asked.recipe, &type->problem).string, "unit",
                  describe_speed_unit(type->problem.a_type), "results");
    json_array_append_new(bench->runs, *run);
    if (bench->prints_table) {
        table_print_heading(*run, json_array_size(bench->runs) == 1);
    }
    return CLI_SUCCESS;
}

/* As shapes end, so that a run that is cut short still leaves a page. */
static cli_exit update_page(benchmark *bench, json_t *run)
{
    const char *path = bench->common.asked.report;
    if (path == NULL || output_is_stream(path) || !rewrite_timer_start(&bench->page_timer)) {
        return CLI_SUCCESS;
    }
    CLI_TRY(summary_add(run));
    CLI_TRY(page_write(path, bench->runs));
    rewrite_timer_stop(&bench->page_timer);
    return CLI_SUCCESS;
}

static cli_exit time_shapes(benchmark *bench, const lineup *type)
{
    const shape_list *shapes = &type->asked.shapes;
    json_t *run = NULL;
    CLI_TRY(begin_run(bench, type, &run));
    for (size_t i = 0; i < shapes->count; i++) {
        const cli_shape shape = shapes->rows[i].shape;
        cli_say("timing " SHAPE_FORMAT " (%zu of %zu)", shape.m, shape.n, shape.k, i + 1,
                shapes->count);
        json_auto_t *results = NULL;
        CLI_TRY(lineup_race(type, &shapes->rows[i], &results));
        summary_take_results(run, results);
        if (bench->prints_table) {
            table_print_results(results);
        }
        CLI_TRY(update_page(bench, run));
    }
    CLI_TRY(summary_add(run));
    if (bench->prints_table) {
        table_print_summary(run);
    }
    FOR_EACH_IN (result, run, "results") {
        bench->wrong |=
            result_is_wrong(result) || result_is_wrong(json_object_get(result, "baseline"));
    }
    return CLI_SUCCESS;
}

static cli_exit open_device(lineup *common)
{
    request *asked = &common->asked;
    CLI_TRY(cached_device_open(asked->device, &common->device));
    common->profile = profile_of_device(common->device, asked->device);
    if (member_flag(common->profile, "simulated")) {
        return CLI_REFUSE("%s is simulated, so its timings would mean nothing",
                          member_text(common->profile, "name"));
    }
    request_apply_defaults(asked, profile_is_cpu(common->profile));
    return tuning_file_load(asked->tuning, tg_device_profile(common->device), &common->tuning);
}

static cli_exit run_command(benchmark *bench, int argc, char **argv)
{
    request *asked = &bench->common.asked;
    CLI_TRY(request_parse(argc, argv, asked));
    CLI_TRY(open_device(&bench->common));
    if (asked->list) {
        for (size_t i = 0; i < asked->shapes.count; i++) {
            const cli_shape shape = asked->shapes.rows[i].shape;
            printf(SHAPE_FORMAT "\n", shape.m, shape.n, shape.k);
        }
        return CLI_SUCCESS;
    }
    for (size_t i = 0; i < asked->type_count; i++) {
        bench->lineups[i] = bench->common;
        CLI_TRY(request_narrow(&bench->lineups[i].asked, asked->in_types[i]));
        CLI_TRY(lineup_prepare(&bench->lineups[i]));
    }
    bench->prints_table = !asked->json && !output_is_stdout(asked->report);
    if (!bench->prints_table && profile_is_cpu(bench->common.profile)) {
        cli_say(CPU_NOTE);
    }
    for (size_t i = 0; i < asked->type_count; i++) {
        CLI_TRY(time_shapes(bench, &bench->lineups[i]));
    }
    CLI_TRY(asked->json ? cli_print_json(summary_join(bench->runs)) : CLI_SUCCESS);
    CLI_TRY(asked->report ? page_write(asked->report, bench->runs) : CLI_SUCCESS);
    return bench->wrong ? CLI_FAILED : CLI_SUCCESS;
}

cli_exit bench_command(int argc, char **argv)
{
    benchmark bench = {.runs = json_array()};
    const cli_exit status = run_command(&bench, argc, argv);
    for (size_t i = 0; i < REQUEST_MAX_TYPES; i++) {
        if (bench.lineups[i].peer_state != NULL) {
            bench.common.asked.peer->close(bench.lineups[i].peer_state);
        }
    }
    json_decref(bench.runs);
    json_decref(bench.common.profile);
    tg_tuning_destroy(bench.common.tuning);
    cached_device_close(bench.common.device);
    free(bench.common.asked.shapes.rows);
    return status;
}
