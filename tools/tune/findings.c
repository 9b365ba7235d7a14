#include "tune/findings.h"

#include "cli/options.h"
#include "inspect/description.h"
#include "inspect/profile.h"
#include "inspect/tuning_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double noise_ratio = 1.02;   /* As in the search: timings wander by this much. */
static const double retiming_seconds = 5; /* At most. One kernel's samples take far less. */

struct finding {
    finding *next;
    findings *all;
    tg_problem problem;
    tg_tuning *found;
    json_t *winner; /* Its one entry, and later the one that stays. */
    json_t *trials;
    bool is_followed; /* By a plan. A batch-invariant one passes over some kernels. */
};

void findings_log_trial(findings *all, json_t *trials, const tg_trial *trial)
{
    static const char *const outcomes[] = {
        [TG_TRIAL_TIMED] = "timed", [TG_TRIAL_WRONG] = "wrong", [TG_TRIAL_SKIPPED] = "skipped"};
    const bool timed = trial->outcome == TG_TRIAL_TIMED;
    all->wrong |= trial->outcome == TG_TRIAL_WRONG;
    json_array_append_new(trials, json_pack("{ss ss so* ss*}", "kernel", trial->kernel, "outcome",
                                            outcomes[trial->outcome], "seconds",
                                            timed ? json_real(trial->seconds) : NULL, "reason",
                                            timed ? NULL : trial->reason));
}

/* The caller releases it. */
static cli_exit only_entry(const tg_tuning *tuning, json_t **entry)
{
    tg_error error = TG_ERROR_INIT;
    char *json = NULL;
    json_t *document = NULL;
    CLI_TRY(cli_check(tg_tuning_to_json(tuning, &json, &error), &error));
    CLI_TRY(cli_adopt_json(json, &document));
    *entry = json_incref(json_array_get(json_object_get(document, "entries"), 0));
    json_decref(document);
    return CLI_SUCCESS;
}

/* ---- Against the file's kernel ------------------------------------------------------------- */

static bool had_trial(const finding *found, const char *kernel, const char *outcome)
{
    bool had = false;
    for (size_t i = 0; i < json_array_size(found->trials); i++) {
        const json_t *trial = json_array_get(found->trials, i);
        had |= strcmp(member_text(trial, "kernel"), kernel) == 0 &&
               strcmp(member_text(trial, "outcome"), outcome) == 0;
    }
    return had;
}

static int observe_holder(void *context, const tg_trial *trial)
{
    finding *found = context;
    findings_log_trial(found->all, found->trials, trial);
    return 0;
}

/* The file's time is of another day, with other loads and clocks, and may be missing. So the kernel
 * that holds the place is timed again, and keeps it unless it is now slower or wrong. */
static cli_exit challenge(finding *found, const char *holder, bool *wins)
{
    tg_problem problem = found->problem;
    problem.kernel = holder;
    problem.tuning = NULL;
    tg_error error = TG_ERROR_INIT;
    tg_tuning *again = NULL;
    if (tg_tune(found->all->device, &problem, retiming_seconds, observe_holder, found, &again,
                &error) != TG_OK) {
        *wins = had_trial(found, holder, "wrong");
        cli_say("  the file's %s %s: %s", holder, *wins ? "is dropped" : "stays, untimed",
                error.message);
        return CLI_SUCCESS;
    }
    json_t *entry = NULL;
    const cli_exit status = only_entry(again, &entry);
    tg_tuning_destroy(again);
    CLI_TRY(status);
    const double seconds = member_number(entry, "seconds");
    *wins = found->is_followed && member_number(found->winner, "seconds") * noise_ratio < seconds;
    cli_say("  the file's %s takes %.4f ms, and %s", holder, seconds * 1e3,
            *wins ? "is replaced" : "stays");
    json_decref(*wins ? entry : found->winner);
    found->winner = *wins ? found->winner : entry;
    return CLI_SUCCESS;
}

static cli_exit enter(finding *found, tg_tuning **tuning)
{
    const tg_profile *profile = tg_device_profile(found->all->device);
    char followed[TUNING_KERNEL_SIZE];
    CLI_TRY(tuning_kernel_for(found->found, profile, found->problem, followed));
    found->is_followed = followed[0] != '\0';
    if (!found->is_followed) {
        cli_say("  note: a plan passes over this winner, unless it is forced with --kernel %s",
                member_text(found->winner, "kernel"));
    }
    char holder[TUNING_KERNEL_SIZE] = "";
    if (*tuning != NULL) {
        CLI_TRY(tuning_kernel_for(*tuning, profile, found->problem, holder));
    }
    bool wins =
        holder[0] == '\0' || had_trial(found, holder, "timed") || had_trial(found, holder, "wrong");
    CLI_TRY(wins ? CLI_SUCCESS : challenge(found, holder, &wins));
    return wins ? tuning_add(found->found, tuning) : CLI_SUCCESS;
}

static cli_exit enter_unsaved(void *context, tg_tuning **tuning)
{
    for (finding *found = ((findings *)context)->unsaved; found != NULL; found = found->next) {
        CLI_TRY(enter(found, tuning));
    }
    return CLI_SUCCESS;
}

/* ---- Saving -------------------------------------------------------------------------------- */

static cli_exit announce(const finding *found)
{
    const tg_problem *problem = &found->problem;
    const char *kernel = member_text(found->winner, "kernel");
    const char *unit = describe_speed_unit(problem->a_type);
    const double seconds = member_number(found->winner, "seconds");
    const double speed =
        2e-9 * (double)problem->max_m * (double)problem->n * (double)problem->k / seconds;
    if (found->all->prints_lines) {
        printf(SHAPE_FORMAT " %s: %.4f ms, %.2f %s, %s\n", problem->max_m, problem->n, problem->k,
               cli_layout_name((cli_layout){problem->a_layout, problem->b_layout}), seconds * 1e3,
               speed, unit, kernel);
    }
    json_t *result = describe_as_json(problem, json_pack("{ss sf sf ss sO}", "kernel", kernel,
                                                         "seconds", seconds, "gflops", speed,
                                                         "unit", unit, "trials", found->trials));
    return json_array_append_new(found->all->results, result) == 0
               ? CLI_SUCCESS
               : CLI_REFUSE("out of host memory");
}

cli_exit findings_save(findings *all)
{
    cli_exit status =
        all->unsaved ? tuning_file_update(all->path, enter_unsaved, all, &all->saved) : CLI_SUCCESS;
    while (all->unsaved != NULL) {
        finding *found = all->unsaved;
        status = status == CLI_SUCCESS ? announce(found) : status;
        all->unsaved = found->next;
        tg_tuning_destroy(found->found);
        json_decref(found->winner);
        json_decref(found->trials);
        free(found);
    }
    return status;
}

cli_exit findings_add(findings *all, const tg_problem *problem, tg_tuning *found, json_t *trials)
{
    json_t *winner = NULL;
    finding *added = only_entry(found, &winner) == CLI_SUCCESS ? malloc(sizeof *added) : NULL;
    if (added == NULL) {
        json_decref(winner);
        tg_tuning_destroy(found);
        return CLI_REFUSE("out of host memory");
    }
    *added = (finding){NULL, all, *problem, found, winner, json_incref(trials), false};
    *(all->unsaved != NULL ? &all->newest->next : &all->unsaved) = added;
    all->newest = added;
    if (rewrite_timer_start(&all->timer)) {
        CLI_TRY(findings_save(all));
        rewrite_timer_stop(&all->timer);
    }
    return CLI_SUCCESS;
}

void findings_release(findings *all)
{
    json_decref(all->results);
    tg_tuning_destroy(all->saved);
}
