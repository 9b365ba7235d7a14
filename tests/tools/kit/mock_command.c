/* The mock's bench and tune, whose figures are all invented. */
#include "bench/request.h"
#include "cli/commands.h"
#include "inspect/description.h"
#include "inspect/packed.h"
#include "inspect/profile.h"
#include "tools/kit/mock.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static const double invented_seconds = 1e-3;

/* Reading a large library from a cold disk: twice as long as a hang, silent, and faulting pages. */
static void load_peer(void)
{
    enum { SECONDS = 30, BYTES = 1 << 20 };
    static volatile char pages[SECONDS][BYTES];
    const bool is_cold = getenv("MOCK_COLD_DISK") != NULL && mock_is_first("peer");
    for (int second = is_cold ? 0 : SECONDS - 1; second < SECONDS; second++) {
        pages[second][0] = (char)(pages[second][0] + 1);
        mock_pass_time(1);
    }
}

/* By its folder, or by that and the product's M, as in "lib 640". */
static bool peer_crashes(const request *asked)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s %" PRId64, asked->peer_folder, asked->shapes.rows[0].shape.m);
    return mock_run(name) == MOCK_FAULT;
}

static cli_exit plan_kernel(const tg_device *device, const tg_problem *problem, json_t **name)
{
    json_auto_t *explanation = NULL;
    CLI_TRY_TG(profile_schedule(tg_device_profile(device), problem, &explanation, &error));
    *name = json_incref(json_object_get(packed_interval(explanation, problem), "kernel"));
    return CLI_SUCCESS;
}

static json_t *invent_timing(const tg_problem *problem, bool verified)
{
    const double flops = 2 * (double)problem->max_m * (double)problem->n * (double)problem->k;
    return json_pack("{sf sf sf sf sb si sf}", "seconds", invented_seconds, "min_seconds",
                     invented_seconds, "max_seconds", invented_seconds, "gflops",
                     flops / invented_seconds * 1e-9, "verified", verified, "bytes", 1, "ratio",
                     1.0);
}

static cli_exit invent_result(const request *asked, const tg_device *device)
{
    const cli_shape shape = asked->shapes.rows[0].shape;
    tg_problem problem =
        recipe_problem(&asked->recipe, shape, (cli_layout){TG_ROW_MAJOR, TG_COLUMN_MAJOR});
    problem.kernel = asked->kernel_count ? asked->kernels[0] : "auto";
    json_t *kernel = NULL;
    CLI_TRY(plan_kernel(device, &problem, &kernel));
    json_t *profile = profile_of_device(device, asked->device);
    if (asked->peer != NULL) {
        load_peer();
    }
    /* Filling and verifying: 11 s at 8192 cubed. */
    mock_pass_time(1 + (5e-8 * (double)((shape.m * shape.n) + ((shape.m + shape.n) * shape.k))));
    const mock_fate fate = mock_run(json_string_value(kernel));
    if (fate == MOCK_FAULT || (asked->peer != NULL && peer_crashes(asked))) {
        raise(SIGKILL);
    }
    json_t *result = describe_as_json(&problem, invent_timing(&problem, fate == MOCK_RIGHT));
    json_object_update_new(
        result, json_pack("{so ss s[]}", "kernel", kernel, "request", problem.kernel, "peers"));
    if (asked->peer != NULL) {
        json_t *other = invent_timing(&problem, true);
        json_object_set_new(other, "peer", json_string(asked->peer->name));
        json_array_append_new(json_object_get(result, "peers"), other);
    }
    json_t *ceilings = asked->no_ceilings
                           ? NULL
                           : json_pack("{sf sf}", "gflops", 1e6, "gigabytes_per_second", 1e3);
    CLI_TRY(cli_print_json(
        json_pack("{so so* s[o]}", "device", profile, "ceilings", ceilings, "results", result)));
    return fate == MOCK_RIGHT ? CLI_SUCCESS : CLI_FAILED;
}

cli_exit bench_command(int argc, char **argv)
{
    request asked;
    tg_device *device = NULL;
    CLI_TRY(request_parse(argc, argv, &asked));
    tg_device_open(asked.device, &device, NULL);
    shape_list_add_suites(&asked.shapes, false);
    for (size_t i = 0; asked.list && i < asked.shapes.count; i++) {
        const cli_shape shape = asked.shapes.rows[i].shape;
        printf(SHAPE_FORMAT "\n", shape.m, shape.n, shape.k);
    }
    const cli_exit status = asked.list ? CLI_SUCCESS : invent_result(&asked, device);
    tg_device_destroy(device);
    free(asked.shapes.rows);
    return status;
}

/* The options end with --budget SECONDS -o FILE, and the others are those of bench. */
cli_exit tune_command(int argc, char **argv)
{
    for (long second = strtol(argv[argc - 3], NULL, 10); second > 0; second--) {
        cli_say("about %ld s left", second);
        mock_pass_time(1);
    }
    return bench_command(argc - 4, argv);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        cli_command *run;
    } commands[] = {{"bench", bench_command},
                    {"check", check_command},
                    {"devices", devices_command},
                    {"report", report_command},
                    {"tune", tune_command}};
    for (size_t i = 0; argc > 1 && i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(argv[1], commands[i].name) == 0) {
            return (int)commands[i].run(argc - 1, argv + 1);
        }
    }
    return argc > 1 && strcmp(argv[1], "--help") == 0 ? CLI_SUCCESS : CLI_REFUSED;
}
