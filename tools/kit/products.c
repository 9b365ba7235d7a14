#include "kit/products.h"

#include "bench/summary.h"
#include "conformance/case.h"
#include "inspect/profile.h"
#include "kit/checks.h"
#include "kit/devices.h"
#include "kit/record.h"

#include <string.h>

enum { MOST_PEER_FAILURES = 2 };

static const char usual_form[] = "--in-type bf16 --out-type bf16";

static bool has_ggml(const target *on)
{
    return strcmp(on->peer.name, "ggml") == 0;
}

static cli_text options_of(const kit_run *run, const target *on, const timed_product *product)
{
    const bool needs_f32 = has_ggml(on) && product->baseline == NULL; /* It has no other D. */
    const char *users = product->form ? "" : run->setup.options;
    return cli_format("--shape %s %s%s%s%s", product->shape,
                      product->form ? product->form : usual_form,
                      needs_f32 ? " --out-type f32" : "", users[0] ? " " : "", users);
}

static json_t *first_result(const json_t *document)
{
    return json_array_get(json_object_get(document, "results"), 0);
}

static job bench_job(const kit_run *run, const target *on, const char *request, const char *options)
{
    job made = job_on(run, on, "bench");
    words_split(&made.command, "--json --kernel %s %s %s", request, options,
                on->ceilings == WORKS ? "" : "--no-ceilings");
    return made;
}

void try_ceilings(const kit_run *run, target *on)
{
    if (on->ceilings != UNTRIED) {
        return;
    }
    const cli_text options = options_of(run, on, &(timed_product){.shape = "64x64x64"});
    on->ceilings = WORKS;
    job probe = bench_job(run, on, target_request(on, STANDING_DOUBTED).string, options.string);
    words_split(&probe.command, "--rounds 1");
    json_auto_t *document = job_ask(run, &probe);
    if (json_object_set(on->record, "ceilings", json_object_get(document, "ceilings")) != 0) {
        on->ceilings = BROKEN;
        RECORD_NOTE(run, "%s: its ceilings could not be measured.", on->label);
    }
}

/* ---- Timing -------------------------------------------------------------------------------- */

/* The report would take a variant's result for a later one of the same product. */
static void keep_for_report(const kit_run *run, const target *on, json_t *document)
{
    json_t *device = json_object_get(document, "device");
    if (run->setup.is_mock) {
        json_object_set_new(device, "name",
                            json_sprintf("A mock, and no GPU: %s", member_text(device, "name")));
    }
    if (on->variant == NULL) {
        json_dumpf(document, run->benchmarks, JSON_COMPACT | JSON_REAL_PRECISION(9));
        fputc('\n', run->benchmarks);
        fflush(run->benchmarks);
    }
}

/* A wrong result bars the family that gave it. */
static outcome keep_result(const kit_run *run, target *on, json_t *document, const char *options)
{
    json_t *result = first_result(document);
    keep_for_report(run, on, document);
    record_figure(run, on, result, json_object_get(document, "peer"));
    const json_t *const timed[] = {json_object_get(result, "baseline"), result};
    for (size_t i = 0; i < 2; i++) {
        if (result_is_wrong(timed[i])) {
            record_failure(run, on, member_text(timed[i], "kernel"), OUTCOME_WRONG, STANDING_BARRED,
                           options);
        }
    }
    return result_is_wrong(result) ? OUTCOME_WRONG : OUTCOME_PASSED;
}

static outcome bench_once(const kit_run *run, target *on, const timed_product *product,
                          const char *options, bool with_peer)
{
    job bench = bench_job(run, on, product->request, options);
    if (with_peer) {
        words_split(&bench.command, "--peer %s --peer-path", on->peer.name);
        words_add(&bench.command, "%s", on->peer.folder);
    }
    /* A baseline is the planner's choice among all families, so it might meet one that hangs. */
    if (product->baseline != NULL) {
        words_split(&bench.command, "--baseline %s",
                    family_is_troubled(on, PLANNER_NAME) ? "none" : product->baseline);
    }
    json_auto_t *document = job_ask(run, &bench);
    if (first_result(document) != NULL) {
        return keep_result(run, on, document, options);
    }
    return bench.ending == OUTCOME_PASSED ? OUTCOME_FAULTED : bench.ending;
}

/* The peer was to blame. Returns whether there is another copy to try in its place. */
static bool blame_peer(const kit_run *run, target *on, outcome failure, const char *options)
{
    peer_choice *peer = &on->peer;
    if (peer->has_worked) {
        RECORD_PROBLEM(run, "%s: %s %s beside %s, but passed alone.", on->label, options,
                       outcome_name(failure), peer->name);
        peer->folder = ++peer->failures < MOST_PEER_FAILURES ? peer->folder : NULL;
        return false;
    }
    const bool has_others = !has_ggml(on) && failure != OUTCOME_HUNG; /* They would hang too. */
    peer->folder = has_others ? words_next(&run->setup.cublaslt_folders, peer->folder) : NULL;
    RECORD_NOTE(run, "%s: that has no ratio, as a copy of %s %s.", on->label, peer->name,
                failure == OUTCOME_REFUSED ? "was refused" : outcome_name(failure));
    return peer->folder != NULL;
}

/* What fails beside the peer is run again without it, since the peer may be what failed. */
static outcome bench(const kit_run *run, target *on, const timed_product *product,
                     const char *options)
{
    if (on->peer.folder == NULL || product->baseline != NULL) {
        return bench_once(run, on, product, options, false);
    }
    for (bool ours_passed = false;; ours_passed = true) {
        const outcome beside = bench_once(run, on, product, options, true);
        if (beside != OUTCOME_REFUSED && beside < OUTCOME_FAULTED) {
            on->peer.has_worked |= beside == OUTCOME_PASSED;
            return beside;
        }
        const outcome alone =
            ours_passed ? OUTCOME_PASSED : bench_once(run, on, product, options, false);
        const bool lacks_the_form = beside == OUTCOME_REFUSED && product->form != NULL;
        if (alone != OUTCOME_PASSED || lacks_the_form || !blame_peer(run, on, beside, options)) {
            return alone;
        }
    }
}

/* Checks the kernel, unless it has passed on this form before. */
static outcome check_first(const kit_run *run, target *on, const char *options, const char *request,
                           const char *kernel)
{
    const cli_text key = cli_format("%s%s", kernel, strchr(options + strlen("--shape "), ' '));
    if (words_hold(&on->checked, key.string)) {
        return OUTCOME_PASSED;
    }
    const outcome result = check_product(run, on, options, request, kernel);
    if (result == OUTCOME_PASSED) {
        words_add(&on->checked, "%s", key.string);
    }
    return result;
}

static outcome try_request(const kit_run *run, target *on, timed_product product,
                           const char *request)
{
    const cli_text words = options_of(run, on, &product);
    const char *options = words.string;
    product.request = request;
    char kernel[NAME_SIZE] = "";
    outcome result = OUTCOME_PASSED;
    if (product.is_checked_first) {
        result = find_kernel(run, on, options, request, kernel);
        result = result ? result : check_first(run, on, options, request, kernel);
    }
    if (result != OUTCOME_PASSED || on->is_simulated) {
        return result;
    }
    result = bench(run, on, &product, options);
    if (result >= OUTCOME_FAULTED) {
        const bool is_known = kernel[0] || find_kernel(run, on, options, request, kernel) == 0;
        record_failure(run, on, is_known ? kernel : PLANNER_NAME, result, STANDING_BARRED, options);
    }
    return result;
}

/* It tries again for as long as each failure leaves another family out. Doubted families come last,
 * so that one fault in an epilogue that all of them share does not cost every figure. */
outcome time_product(const kit_run *run, target *on, timed_product product)
{
    if (product.request != NULL) {
        return family_of(on, product.request)->standing == STANDING_BARRED
                   ? OUTCOME_LEFT_OUT
                   : try_request(run, on, product, product.request);
    }
    outcome result = OUTCOME_REFUSED;
    cli_text tried = {""};
    for (standing worst = STANDING_SOUND; worst < STANDING_BARRED && result == OUTCOME_REFUSED;
         worst++) {
        while (result != OUTCOME_PASSED &&
               strcmp(tried.string, target_request(on, worst).string) != 0) {
            tried = target_request(on, worst);
            result = try_request(run, on, product, tried.string);
        }
    }
    return result;
}

/* ---- Tuning -------------------------------------------------------------------------------- */

outcome tune_product(const kit_run *run, target *on, const char *shape, int seconds)
{
    job tune = job_on(run, on, "tune");
    words_split(&tune.command, "--json --shape %s %s --kernel %s %s --budget %d -o", shape,
                usual_form, target_request(on, STANDING_SOUND).string, run->setup.options, seconds);
    words_add(&tune.command, "%s", record_path(run, "tuning.json").string);
    json_auto_t *document = job_ask(run, &tune);
    json_array_extend(json_object_get(on->record, "searches"),
                      json_object_get(document, "results"));
    FOR_EACH_IN (trial, first_result(document), "trials") {
        if (json_object_get(trial, "reason") != NULL) {
            json_object_set_new(trial, "reason", without_paths(member_text(trial, "reason")));
        }
        if (member_is(trial, "outcome", "wrong")) {
            record_failure(run, on, member_text(trial, "kernel"), OUTCOME_WRONG, STANDING_BARRED,
                           member_text(trial, "reason"));
        }
    }
    if (first_result(document) == NULL && tune.ending >= OUTCOME_REFUSED) {
        RECORD_PROBLEM(run, "%s: tuning %s %s.", on->label, shape, outcome_name(tune.ending));
    }
    record_save(run);
    return first_result(document) ? OUTCOME_PASSED : tune.ending;
}
