#include "tune/findings.h"

#include "cli/host.h"
#include "cli/options.h"
#include "inspect/description.h"
#include "inspect/profile.h"
#include "inspect/tuning_file.h"

#include <stdio.h>

static const double noise_ratio = 1.02;   /* As in the search: timings wander by this much. */
static const double retiming_seconds = 5; /* At most. One kernel's samples take far less. */

struct finding {
    tg_problem problem;
    tg_tuning *found;
    json_t *winner; /* Its one entry, and later the one that stays. */
    json_t *trials;
    bool is_followed; /* By a plan. A batch-invariant one passes over some kernels. */
};

int findings_log_trial(void *trials, const tg_trial *trial)
{
    static const char *const outcomes[] = {
        [TG_TRIAL_TIMED] = "timed", [TG_TRIAL_WRONG] = "wrong", [TG_TRIAL_SKIPPED] = "skipped"};
    const bool timed = trial->outcome == TG_TRIAL_TIMED;
    json_array_append_new(trials, json_pack("{ss ss so* ss*}", "kernel", trial->kernel, "outcome",
                                            outcomes[trial->outcome], "seconds",
                                            timed ? json_real(trial->seconds) : NULL, "reason",
                                            timed ? NULL : trial->reason));
    return 0;
}

/* The caller releases it. One entry is never too many to write, so only memory can be lacking. */
static json_t *only_entry(const tg_tuning *tuning)
{
    json_auto_t *document = NULL;
    tuning_as_json(tuning, &document, NULL);
    return json_incref(json_array_get(json_object_get(host_require(document), "entries"), 0));
}

/* ---- Against the file's kernel ------------------------------------------------------------- */

/* With a NULL kernel, whether any had. */
static bool had_trial(const finding *found, const char *kernel, const char *outcome)
{
    bool had = false;
    for (size_t i = 0; i < json_array_size(found->trials); i++) {
        const json_t *trial = json_array_get(found->trials, i);
        had |=
            (!kernel || member_is(trial, "kernel", kernel)) && member_is(trial, "outcome", outcome);
    }
    return had;
}

/* The file's time is of another day, with other loads and clocks, and may be missing. So the kernel
 * that holds the place is timed again, and keeps it unless it is now slower or wrong. */
static bool beats(tg_device *device, finding *found, const char *holder)
{
    tg_problem problem = found->problem;
    problem.kernel = holder;
    problem.tuning = NULL;
    tg_error error = TG_ERROR_INIT;
    tg_tuning *again = NULL;
    if (tg_tune(device, &problem, retiming_seconds, findings_log_trial, found->trials, &again,
                &error) != TG_OK) {
        const bool is_wrong = had_trial(found, holder, "wrong");
        cli_say("  the file's %s %s: %s", holder, is_wrong ? "is dropped" : "stays, untimed",
                error.message);
        return is_wrong;
    }
    json_t *entry = only_entry(again);
    tg_tuning_destroy(again);
    const double seconds = member_number(entry, "seconds");
    const bool wins =
        found->is_followed && member_number(found->winner, "seconds") * noise_ratio < seconds;
    cli_say("  the file's %s takes %.4f ms, and %s", holder, seconds * 1e3,
            wins ? "is replaced" : "stays");
    json_decref(wins ? entry : found->winner);
    found->winner = wins ? found->winner : entry;
    return wins;
}

static cli_exit enter(tg_device *device, finding *found, tg_tuning **tuning)
{
    const tg_profile *profile = tg_device_profile(device);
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
    const bool wins = holder[0] == '\0' || had_trial(found, holder, "timed") ||
                      had_trial(found, holder, "wrong") || beats(device, found, holder);
    return wins ? tuning_add(found->found, tuning) : CLI_SUCCESS;
}

static cli_exit enter_unsaved(void *context, tg_tuning **tuning)
{
    const findings *all = context;
    for (size_t i = 0; i < all->unsaved_count; i++) {
        CLI_TRY(enter(all->device, &all->unsaved[i], tuning));
    }
    return CLI_SUCCESS;
}

/* ---- Saving -------------------------------------------------------------------------------- */

static void announce(findings *all, const finding *found)
{
    const tg_problem *problem = &found->problem;
    const char *kernel = member_text(found->winner, "kernel");
    const char *unit = describe_speed_unit(problem->a_type);
    const double seconds = member_number(found->winner, "seconds");
    const double speed = 1e-9 * describe_operations(problem) / seconds;
    if (!all->is_json) {
        printf(SHAPE_FORMAT " %s: %.4f ms, %.2f %s, %s\n", problem->max_m, problem->n, problem->k,
               cli_layout_name(cli_layout_of(problem)), seconds * 1e3, speed, unit, kernel);
    }
    json_t *result =
        recipe_as_json(all->recipe, problem,
                       json_pack("{ss sf sf ss sO}", "kernel", kernel, "seconds", seconds, "gflops",
                                 speed, "unit", unit, "trials", found->trials));
    json_array_append_new(all->results, result);
    all->wrong |= had_trial(found, NULL, "wrong");
}

cli_exit findings_save(findings *all)
{
    const cli_exit status = all->unsaved_count > 0
                                ? tuning_file_update(all->path, enter_unsaved, all, &all->saved)
                                : CLI_SUCCESS;
    for (size_t i = 0; i < all->unsaved_count; i++) {
        const finding *found = &all->unsaved[i];
        if (status == CLI_SUCCESS) {
            announce(all, found);
        }
        tg_tuning_destroy(found->found);
        json_decref(found->winner);
        json_decref(found->trials);
    }
    all->unsaved_count = 0;
    return status;
}

cli_exit findings_add(findings *all, const tg_problem *problem, tg_tuning *found, json_t *trials)
{
    all->unsaved = host_grow(all->unsaved, all->unsaved_count, sizeof *all->unsaved);
    all->unsaved[all->unsaved_count++] =
        (finding){*problem, found, only_entry(found), json_incref(trials), false};
    if (rewrite_timer_start(&all->timer)) {
        CLI_TRY(findings_save(all));
        rewrite_timer_stop(&all->timer);
    }
    return CLI_SUCCESS;
}

void findings_release(findings *all)
{
    free(all->unsaved);
    json_decref(all->results);
    tg_tuning_destroy(all->saved);
}
