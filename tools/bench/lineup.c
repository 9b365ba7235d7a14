#include "bench/lineup.h"

#include "bench/kernel_contender.h"
#include "bench/results.h"
#include "inspect/description.h"
#include "inspect/profile.h"

#include <string.h>

/* One form of a row's product, and the kernels of ours that are to run it. */
typedef struct team {
    const product_recipe *recipe;
    const char *const *kernels;
    size_t kernel_count; /* 0 for a baseline that was not asked for. */
    const char *baseline;
    device_operands operands;
} team;

/* Whether the planner takes `kernel` for a row in each of its layouts. Builds nothing. */
static tg_status try_kernel(const lineup *self, const product_recipe *recipe, const shape_row *row,
                            const char *kernel, tg_error *error)
{
    const cli_layout *layouts = NULL;
    const size_t count = shape_list_layouts(&self->asked.shapes, row, &layouts);
    const tg_profile *profile = tg_device_profile(self->device);
    tg_status status = TG_OK;
    for (size_t i = 0; i < count && status == TG_OK; i++) {
        tg_problem problem = recipe_problem(recipe, row->shape, layouts[i]);
        problem.kernel = kernel;
        problem = planning_problem(&self->asked.planning, profile, &problem);
        status = profile_schedule(profile, &problem, NULL, error);
    }
    return status;
}

/* Refuses what the planner or the device's memory would. It is quick. */
static cli_exit reserve(const lineup *self, const shape_row *row, team *ours)
{
    if (ours->kernel_count == 0) {
        return CLI_SUCCESS;
    }
    /* A dense baseline of routed experts does the same arithmetic, with a row for each choice. */
    cli_shape shape = row->shape;
    planning_options *planning = &ours->operands.planning;
    if (ours->recipe->experts_per_token == 0) {
        shape.m = product_rows(&self->problem, shape.m);
        const int64_t rows = product_rows(&self->problem, (int64_t)planning->max_m.value);
        planning->max_m.value = (uint64_t)(rows < TG_MAX_SIZE ? rows : TG_MAX_SIZE);
    }
    CLI_TRY(planning_check(planning, shape.m));
    CLI_TRY(workload_init(&ours->operands.work, ours->recipe, shape));
    if (!self->asked.cached) {
        workload_rotate(&ours->operands.work, member_number(self->profile, "memory_bytes"));
    }
    for (size_t i = 0; i < ours->kernel_count; i++) {
        CLI_TRY_TG(try_kernel(self, ours->recipe, row, ours->kernels[i], &error));
    }
    const cli_layout *layouts = NULL;
    const size_t count = shape_list_layouts(&self->asked.shapes, row, &layouts);
    for (size_t i = 0; i < count; i++) {
        CLI_TRY(device_operands_reserve(&ours->operands, layouts[i]));
    }
    return CLI_SUCCESS;
}

static cli_exit enter_ours(const lineup *self, const shape_row *row, team *ours, race *event)
{
    if (ours->kernel_count == 0) {
        return CLI_SUCCESS;
    }
    CLI_TRY(workload_fill(&ours->operands.work));
    const cli_layout *layouts = NULL;
    const size_t layout_count = shape_list_layouts(&self->asked.shapes, row, &layouts);
    for (size_t layout = 0; layout < layout_count; layout++) {
        for (size_t kernel = 0; kernel < ours->kernel_count; kernel++) {
            contender *entrant = NULL;
            const cli_exit planned = kernel_contender_create(&ours->operands, layouts[layout],
                                                             ours->kernels[kernel], &entrant);
            entrant->baseline = ours->baseline;
            contender_append(&event->contenders, entrant);
            CLI_TRY(planned);
            if (entrant->tuned && entrant->planned.workspace_limit > 0 &&
                !self->asked.planning.workspace_limit.is_given) {
                cli_say(
                    "the tuning splits K, so an application needs a workspace_limit of %" PRIu64,
                    entrant->planned.workspace_limit);
            }
            /* The kernels of a layout share their inputs. */
            CLI_TRY(kernel == 0 ? contender_upload(entrant) : CLI_SUCCESS);
            CLI_TRY(race_probe(event, entrant));
        }
    }
    return CLI_SUCCESS;
}

/* They take the network's own operands. */
static cli_exit enter_layers(const lineup *self, team *ours, race *event)
{
    contender *entrant = NULL;
    const cli_exit planned = kernel_contender_of_layers(&ours->operands, &entrant);
    entrant->baseline = self->asked.baseline;
    contender_append(&event->contenders, entrant);
    CLI_TRY(planned);
    return race_probe(event, entrant);
}

static cli_exit enter_peer(const lineup *self, const shape_row *row, const workload *work,
                           race *event)
{
    /* A peer takes the product in one piece, and our own speed is the only guide to its length. */
    bool fits = profile_is_cpu(self->profile);
    for (const contender *ours = event->contenders; ours != NULL; ours = ours->next) {
        fits |= ours->probe_seconds <= event->limit_seconds;
    }
    if (!fits) {
        cli_say("%s is left out: one product would pass the submission limit of %g s",
                self->asked.peer->name, event->limit_seconds);
        return CLI_SUCCESS;
    }
    const cli_layout *layouts = NULL;
    const size_t count = shape_list_layouts(&self->asked.shapes, row, &layouts);
    CLI_TRY(self->asked.peer->enter(self->peer_state, work, layouts, count, &event->contenders));
    for (contender *entrant = event->contenders; entrant != NULL; entrant = entrant->next) {
        CLI_TRY(entrant->peer != NULL ? race_probe(event, entrant) : CLI_SUCCESS);
    }
    return CLI_SUCCESS;
}

static cli_exit hold_race(const lineup *self, const shape_row *row, team *ours, team *baseline,
                          race *event, json_t **results)
{
    CLI_TRY(reserve(self, row, ours));
    CLI_TRY(reserve(self, row, baseline));
    if (results == NULL) {
        return CLI_SUCCESS;
    }
    CLI_TRY(enter_ours(self, row, ours, event));
    CLI_TRY(self->asked.times_layers_singly ? enter_layers(self, ours, event) : CLI_SUCCESS);
    CLI_TRY(self->asked.peer ? enter_peer(self, row, &ours->operands.work, event) : CLI_SUCCESS);
    CLI_TRY(enter_ours(self, row, baseline, event));
    CLI_TRY(race_run(event));
    *results = results_from_race(event);
    return CLI_SUCCESS;
}

cli_exit lineup_race(const lineup *self, const shape_row *row, json_t **results)
{
    static const char *const planners_choice[] = {"auto"};
    const request *asked = &self->asked;
    const device_operands empty = {self->device, self->tuning,
                                   .limit_seconds = asked->limit_seconds,
                                   .planning = asked->planning};
    team ours = {&asked->recipe, asked->kernels, asked->kernel_count, NULL, empty};
    team baseline = {&asked->baseline_recipe, planners_choice,
                     asked->baseline != NULL && !asked->times_layers_singly, asked->baseline,
                     empty};
    race event = {.limit_seconds = asked->limit_seconds,
                  .rounds = (int)asked->rounds,
                  .is_quiet = asked->is_overview};
    const cli_exit status = hold_race(self, row, &ours, &baseline, &event, results);
    contender_destroy_all(event.contenders);
    device_operands_release(&ours.operands);
    device_operands_release(&baseline.operands);
    return status;
}

static bool takes_coopmat(const lineup *self)
{
    const request *asked = &self->asked;
    for (size_t i = 0; i < asked->shapes.count; i++) {
        const shape_row *row = &asked->shapes.rows[i];
        tg_error error = TG_ERROR_INIT;
        if (try_kernel(self, &asked->recipe, row, "coopmat", &error) != TG_OK) {
            if (!asked->is_overview &&
                try_kernel(self, &asked->recipe, row, "auto", NULL) == TG_OK) {
                cli_say("coopmat is left out: %s", error.message);
            }
            return false;
        }
    }
    return true;
}

cli_exit lineup_prepare(lineup *self)
{
    request *asked = &self->asked;
    self->problem = recipe_problem(&asked->recipe, layers_shape(&asked->recipe.layers, false),
                                   (cli_layout){TG_ROW_MAJOR, TG_COLUMN_MAJOR});
    const cli_text extras = describe_extras(&self->problem);
    if (asked->peer != NULL && extras.string[0] != '\0') {
        return CLI_REFUSE("--peer %s is timed only on one product with no epilogue, so it would do "
                          "less work than this one, which has: %s",
                          asked->peer->name, extras.string + strlen(", "));
    }
    if (asked->kernel_count == 0) {
        asked->kernels[asked->kernel_count++] = "auto";
        if (asked->has_default_shapes && takes_coopmat(self)) {
            asked->kernels[asked->kernel_count++] = "coopmat";
        }
    }
    for (size_t i = 0; i < asked->shapes.count; i++) {
        CLI_TRY(lineup_race(self, &asked->shapes.rows[i], NULL));
    }
    const peer_setup setup = {asked->peer_folder, self->profile, &self->problem};
    return asked->peer ? asked->peer->open(&setup, &self->peer_state, &self->peer_version)
                       : CLI_SUCCESS;
}
