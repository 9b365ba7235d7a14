/* tilegemm bench: a run of races for each device and form, and where their results go. */
#include "bench/lineup.h"
#include "bench/overview.h"
#include "bench/page.h"
#include "bench/summary.h"
#include "bench/table.h"
#include "cli/commands.h"
#include "cli/host.h"
#include "files/output.h"
#include "files/rewrite_timer.h"
#include "inspect/cached_device.h"
#include "inspect/description.h"
#include "inspect/each_device.h"
#include "inspect/profile.h"
#include "inspect/tuning_file.h"

#include <stdio.h>
#include <string.h>

typedef struct benchmark {
    request asked;
    json_t *runs, *documents; /* Of the devices that have finished. */
    bool has_printed;
    rewrite_timer page_timer;
} benchmark;

/* The part of it on one device. */
typedef struct device_bench {
    benchmark *whole;
    lineup common; /* What each form's starts as. It owns its shapes, the device and the tuning. */
    lineup *lineups; /* One for each form. */
    json_t *runs;
    json_t *rates;           /* Operations a second, by the type of A. */
    double bytes_per_second; /* 0 until it is measured. */
    bool wrong;              /* Some result of ours was. */
} device_bench;

/* Memory is measured once for a device, and arithmetic once for each type. */
static cli_exit measure_ceilings(device_bench *on, const lineup *form, json_t **ceilings)
{
    const char *type = tg_type_name(form->problem.a_type);
    double operations = member_number(on->rates, type);
    tg_error error = TG_ERROR_INIT;
    if (operations == 0 &&
        tg_device_measure(form->device, form->problem.a_type, &operations,
                          on->bytes_per_second == 0 ? &on->bytes_per_second : NULL,
                          &error) != TG_OK) {
        cli_say("the ceilings are left out: %s", error.message);
        return error.status == TG_DEVICE_LOST ? CLI_FAILED : CLI_SUCCESS;
    }
    json_object_set_new(on->rates, type, json_real(operations));

    /* That rate is of full precision, and these shortcuts can be far faster. */
    const tg_flags unmeasured = member_is(form->profile, "backend", "cuda")
                                    ? TG_ALLOW_TF32
                                    : TG_ALLOW_F16_SUMS | TG_ALLOW_QUANTISED_A;
    operations = tg_problem_shortcuts(&form->problem) & unmeasured ? 0 : operations;
    *ceilings = json_pack("{sf sf}", "gflops", operations * 1e-9, "gigabytes_per_second",
                          on->bytes_per_second * 1e-9);
    return CLI_SUCCESS;
}

/* The run belongs to the device's list. */
static cli_exit begin_run(device_bench *on, const lineup *form, json_t **run)
{
    const request *asked = &form->asked;
    json_t *ceilings = NULL;
    CLI_TRY(asked->no_ceilings ? CLI_SUCCESS : measure_ceilings(on, form, &ceilings));
    json_t *about_peer =
        asked->peer ? json_pack("{ss ss}", "name", asked->peer->name, "version", form->peer_version)
                    : NULL;
    *run = describe_origin(json_pack("{sO so* so* ss ss s[]}", "device", form->profile, "peer",
                                     about_peer, "ceilings", ceilings, "form",
                                     recipe_work(&asked->recipe, &form->problem).string, "unit",
                                     describe_speed_unit(form->problem.a_type), "results"));
    json_array_append_new(on->runs, *run);
    if (asked->is_overview) {
        overview_print_heading(*run, asked->kernel_count > 1);
    } else if (asked->prints_table) {
        table_print_heading(*run, !on->whole->has_printed);
    }
    on->whole->has_printed = true;
    return CLI_SUCCESS;
}

/* As shapes end, so that a run that is cut short still leaves a page. */
static cli_exit update_page(const device_bench *on, json_t *run)
{
    benchmark *bench = on->whole;
    const char *path = bench->asked.report;
    if (path == NULL || output_is_stream(path) || !rewrite_timer_start(&bench->page_timer)) {
        return CLI_SUCCESS;
    }
    json_auto_t *runs = json_copy(bench->runs);
    json_array_extend(runs, on->runs);
    CLI_TRY(summary_add(run));
    CLI_TRY(page_write(path, runs));
    rewrite_timer_stop(&bench->page_timer);
    return CLI_SUCCESS;
}

static cli_exit time_shapes(device_bench *on, const lineup *form)
{
    const request *asked = &form->asked;
    json_t *run = NULL;
    CLI_TRY(begin_run(on, form, &run));
    for (size_t i = 0; i < asked->shapes.count; i++) {
        const cli_shape shape = asked->shapes.rows[i].shape;
        if (!asked->is_overview) {
            cli_say("timing " SHAPE_FORMAT " (%zu of %zu)", shape.m, shape.n, shape.k, i + 1,
                    asked->shapes.count);
        }
        json_auto_t *results = NULL;
        CLI_TRY(lineup_race(form, &asked->shapes.rows[i], &results));
        summary_take_results(run, results);
        if (asked->is_overview) {
            overview_print_race(run, results);
        } else if (asked->prints_table) {
            table_print_results(results);
        }
        CLI_TRY(update_page(on, run));
    }
    CLI_TRY(summary_add(run));
    if (asked->prints_table) {
        (asked->is_overview ? overview_print_summary : table_print_summary)(run);
    }
    FOR_EACH_IN (result, run, "results") {
        on->wrong |=
            result_is_wrong(result) || result_is_wrong(json_object_get(result, "baseline"));
    }
    return CLI_SUCCESS;
}

static cli_exit open_device(lineup *common, const char *selector)
{
    request *asked = &common->asked;
    CLI_TRY(cached_device_open(selector, &common->device));
    common->profile = profile_of_device(common->device, selector);
    if (member_flag(common->profile, "simulated")) {
        return CLI_REFUSE("%s is simulated, so its timings would mean nothing",
                          member_text(common->profile, "name"));
    }
    request_apply_defaults(asked, profile_is_cpu(common->profile));
    return tuning_file_load(asked->tuning, tg_device_profile(common->device), &common->tuning);
}

static cli_exit time_forms(device_bench *on)
{
    const request *asked = &on->common.asked;
    if (asked->list) {
        for (size_t i = 0; i < asked->shapes.count; i++) {
            const cli_shape shape = asked->shapes.rows[i].shape;
            printf(SHAPE_FORMAT "\n", shape.m, shape.n, shape.k);
        }
        return CLI_SUCCESS;
    }
    for (size_t i = 0; i < request_form_count(asked); i++) {
        on->lineups[i] = on->common;
        CLI_TRY(request_narrow(&on->lineups[i].asked, i));
        CLI_TRY(lineup_prepare(&on->lineups[i]));
    }
    if (asked->is_overview) {
        printf("%s", on->whole->has_printed ? "\n" : "");
        overview_print_device(on->common.profile);
    } else if (!asked->prints_table && profile_is_cpu(on->common.profile)) {
        cli_say(CPU_NOTE);
    }
    for (size_t i = 0; i < request_form_count(asked); i++) {
        CLI_TRY(time_shapes(on, &on->lineups[i]));
    }
    json_array_append_new(on->whole->documents, host_require(summary_join(on->runs)));
    json_array_extend(on->whole->runs, on->runs);
    return on->wrong ? CLI_FAILED : CLI_SUCCESS;
}

static cli_exit publish(const benchmark *bench, bool is_overview)
{
    const request *asked = &bench->asked;
    if (json_array_size(bench->runs) == 0) {
        return CLI_SUCCESS;
    }
    if (is_overview) {
        overview_print_advice();
    }
    CLI_TRY(asked->json ? each_device_print_json(asked->device, bench->documents) : CLI_SUCCESS);
    return asked->report ? page_write(asked->report, bench->runs) : CLI_SUCCESS;
}

static cli_exit bench_device(void *context, const char *selector, bool is_last)
{
    benchmark *bench = context;
    const size_t form_count = request_form_count(&bench->asked);
    device_bench on = {.whole = bench,
                       .common.asked = bench->asked,
                       .lineups = host_allocate(form_count, sizeof *on.lineups),
                       .runs = json_array(),
                       .rates = json_object()};
    shape_list *shapes = &on.common.asked.shapes; /* The device's kind decides what is added. */
    shapes->rows = NULL;
    shapes->count = 0;
    if (bench->asked.shapes.count > 0) {
        shape_list_add(shapes, bench->asked.shapes.rows, bench->asked.shapes.count);
    }
    cli_exit status = open_device(&on.common, selector);
    status = status ? status : time_forms(&on);
    /* Now, because a driver may crash or hang as its device is closed. */
    const cli_exit published = is_last ? publish(bench, on.common.asked.is_overview) : CLI_SUCCESS;

    for (size_t i = 0; i < form_count; i++) {
        if (on.lineups[i].peer_state != NULL) {
            bench->asked.peer->close(on.lineups[i].peer_state);
        }
    }
    free(on.lineups);
    json_decref(on.runs);
    json_decref(on.rates);
    json_decref(on.common.profile);
    tg_tuning_destroy(on.common.tuning);
    cached_device_close(on.common.device);
    free(shapes->rows);
    return published ? published : status;
}

cli_exit bench_command(int argc, char **argv)
{
    benchmark bench = {.runs = json_array(), .documents = json_array()};
    cli_exit status = request_parse(argc, argv, &bench.asked);
    status = status ? status : each_device_visit(bench.asked.device, bench_device, &bench);
    json_decref(bench.runs);
    json_decref(bench.documents);
    free(bench.asked.shapes.rows);
    return status;
}
