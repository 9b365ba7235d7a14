/* The cases run in rounds. A process ends at a hang or a fault, and the next round takes up the
 * cases that it had left.
 *
 * One process's hang can stall the others, and a reset takes the device from them all. So trouble
 * in company only makes a case a suspect, and it counts once the case has met it alone. After that
 * its family's cases wait until the others are done, and run in one process. */
#include "kit/checks.h"

#include "inspect/profile.h"
#include "kit/devices.h"
#include "kit/record.h"

#include <string.h>

enum { MOST_CASES_IN_A_JOB = 1000 };

typedef struct listed_case {
    int number;
    const char *kernel, *description, *assumption;
    bool is_settled;
    outcome result;
    outcome suspicion; /* OUTCOME_PASSED, or the trouble that it met in company. */
} listed_case;

typedef struct checking {
    const kit_run *run;
    target *on;
    const char *options; /* Those that make the list. */
    standing penalty;    /* The least, for any failure. */
    listed_case *cases;  /* In the order of running. */
    int count;
    int changes; /* How often a case has been settled or suspected. */
} checking;

/* ---- Outcomes ------------------------------------------------------------------------------ */

static void settle(checking *check, listed_case *which, outcome result)
{
    which->is_settled = true;
    which->result = result;
    check->changes++;
    record_count(check->on, NULL, result);
    if (which->assumption != NULL) {
        record_count(check->on, which->assumption, result);
    }
}

static void fail(checking *check, listed_case *which, const char *kernel, outcome result,
                 const char *finding)
{
    static const standing penalties[OUTCOME_COUNT] = {[OUTCOME_WRONG] = STANDING_DOUBTED,
                                                      [OUTCOME_FAULTED] = STANDING_BARRED,
                                                      [OUTCOME_HUNG] = STANDING_BARRED};
    const cli_text detail = cli_format("case %d (%s)%s%s", which->number, which->description,
                                       finding[0] ? ": " : "", finding);
    settle(check, which, result);
    record_failure(check->run, check->on, kernel, result,
                   penalties[result] > check->penalty ? penalties[result] : check->penalty,
                   detail.string);
}

static void meet_trouble(checking *check, listed_case *which, const char *kernel, outcome trouble,
                         const char *finding, bool is_alone)
{
    if (is_alone) {
        fail(check, which, kernel, trouble, finding);
    } else {
        which->suspicion = trouble;
        check->changes++;
    }
}

static void read_result(checking *check, listed_case *which, const char *kernel, const json_t *line,
                        bool is_alone)
{
    const json_t *failure = json_object_get(line, "failure");
    const char *status = member_text(failure, "status");
    const char *finding = member_text(failure, "finding");
    if (member_flag(line, "passed")) {
        settle(check, which, OUTCOME_PASSED);
        if (which->suspicion != OUTCOME_PASSED) {
            RECORD_NOTE(check->run, "%s: case %d %s beside other processes, but passed alone.",
                        check->on->label, which->number, outcome_name(which->suspicion));
            json_array_append_new(json_object_get(check->on->record, "unsteady"),
                                  json_pack("{ss ss}", "description", which->description, "outcome",
                                            outcome_name(which->suspicion)));
        }
    } else if (strcmp(status, tg_status_name(TG_DEVICE_LOST)) == 0) {
        meet_trouble(check, which, kernel, OUTCOME_FAULTED, finding, is_alone);
    } else {
        /* A kernel that fails its self-check gives a driver error. So may one that never loads. */
        const bool is_wrong = strcmp(status, tg_status_name(TG_OK)) == 0 ||
                              (strcmp(status, tg_status_name(TG_DRIVER_ERROR)) == 0 &&
                               strstr(finding, "cuModuleLoadData") == NULL);
        fail(check, which, kernel, is_wrong ? OUTCOME_WRONG : OUTCOME_REFUSED, finding);
    }
}

static listed_case *unsettled_case(const checking *check, const json_t *line)
{
    for (listed_case *which = check->cases; which < check->cases + check->count; which++) {
        if (which->number == member_integer(line, "case")) {
            return which->is_settled ? NULL : which;
        }
    }
    return NULL;
}

/* Lines that are not JSON are a wrapper's or a driver's. */
static void read_progress(checking *check, const job *done, bool is_alone)
{
    listed_case *present = NULL;
    char kernel[NAME_SIZE] = "";
    bool any_failed = false;
    char *text = NULL;
    for (size_t size = 0; done->output != NULL && getline(&text, &size, done->output) > 0;) {
        json_auto_t *line = json_loads(text, 0, NULL);
        listed_case *which = unsettled_case(check, line);
        if (which != NULL && json_object_get(line, "passed") == NULL) {
            present = which;
            snprintf(kernel, sizeof kernel, "%s", member_text(line, "kernel"));
        } else if (which != NULL) {
            present = NULL;
            any_failed |= !member_flag(line, "passed");
            read_result(check, which, kernel, line, is_alone);
        }
    }
    free(text);
    if (present != NULL && done->ending >= OUTCOME_FAULTED) {
        meet_trouble(check, present, kernel, done->ending, "", is_alone);
    } else if (done->ending >= OUTCOME_REFUSED && !any_failed) {
        RECORD_PROBLEM(check->run, "%s: check %s outside any case. log.txt has its messages.",
                       check->on->label, outcome_name(done->ending));
    }
}

/* ---- Rounds -------------------------------------------------------------------------------- */

/* In the order in which they are run. */
typedef enum queue_id {
    SUSPECTS,
    ORDINARY,
    OF_TROUBLED_FAMILIES,
    SUSPECTS_OF_TROUBLED_FAMILIES,
    NO_QUEUE
} queue_id;

static queue_id queue_of(const checking *check, const listed_case *which)
{
    const bool is_suspect = which->suspicion != OUTCOME_PASSED;
    if (which->is_settled || family_is_written_off(check->on, which->kernel)) {
        return NO_QUEUE;
    }
    if (family_is_troubled(check->on, which->kernel)) {
        return is_suspect ? SUSPECTS_OF_TROUBLED_FAMILIES : OF_TROUBLED_FAMILIES;
    }
    return is_suspect ? SUSPECTS : ORDINARY;
}

/* Returns how many of the jobs have cases. */
static int deal(const checking *check, queue_id queue, job jobs[MAX_JOBS])
{
    const int64_t wanted = queue == ORDINARY ? check->run->setup.cores : 1;
    const int most = (int)(wanted < MAX_JOBS ? wanted : MAX_JOBS);
    char numbers[MAX_JOBS][MOST_CASES_IN_A_JOB * sizeof ",99999"] = {""};
    int dealt = 0;
    for (int i = 0; i < check->count && dealt < most * MOST_CASES_IN_A_JOB; i++) {
        if (queue_of(check, &check->cases[i]) == queue) {
            char *list = numbers[dealt++ % most];
            cli_append(list, sizeof *numbers, "%s%d", list[0] ? "," : "", check->cases[i].number);
        }
    }
    const int count = dealt < most ? dealt : most;
    for (int i = 0; i < count; i++) {
        jobs[i] = job_on(check->run, check->on, "check");
        words_split(&jobs[i].command, "%s --progress --case %s", check->options, numbers[i]);
    }
    return count;
}

/* Returns whether it got anywhere. */
static bool run_round(checking *check)
{
    static job jobs[MAX_JOBS];
    int count = 0;
    for (queue_id queue = 0; queue < NO_QUEUE && count == 0; queue++) {
        count = deal(check, queue, jobs);
    }
    jobs_run(jobs, count, check->run->deadline);
    const int changes = check->changes;
    for (int i = 0; i < count; i++) {
        read_progress(check, &jobs[i], count == 1);
        job_release(&jobs[i]);
    }
    record_save(check->run);
    return check->changes > changes;
}

static void run_rounds(checking *check)
{
    while (has_time(check->run) && run_round(check)) {
    }
    for (listed_case *which = check->cases; which < check->cases + check->count; which++) {
        if (which->is_settled) {
            continue;
        }
        if (family_is_written_off(check->on, which->kernel)) {
            settle(check, which, OUTCOME_LEFT_OUT);
        } else if (which->suspicion != OUTCOME_PASSED) {
            fail(check, which, which->kernel, which->suspicion, "it was not tried again alone");
        } else {
            settle(check, which, OUTCOME_NOT_REACHED);
        }
    }
}

/* ---- Lists --------------------------------------------------------------------------------- */

/* Assumptions come first. The rest are scattered by the golden ratio, so that a run which is cut
 * short has met every family and feature. */
static uint32_t place_in_order(const listed_case *which)
{
    enum { GOLDEN_16_BITS = 40503 };
    const uint32_t scattered = (uint16_t)((uint32_t)which->number * GOLDEN_16_BITS);
    return scattered + (which->assumption ? 0 : UINT16_MAX + 1);
}

static int compare_places(const void *left, const void *right)
{
    return (int)place_in_order(left) - (int)place_in_order(right);
}

static outcome ask_for_list(const kit_run *run, const target *on, const char *options,
                            json_t **list)
{
    target plain = *on;
    plain.is_sanitized = false; /* A sanitizer would write among the JSON. */
    job question = job_on(run, &plain, "check");
    words_split(&question.command, "%s --list --json", options);
    *list = job_ask(run, &question);
    if (json_array_size(json_object_get(*list, "cases")) > 0) {
        return OUTCOME_PASSED;
    }
    return question.ending == OUTCOME_PASSED ? OUTCOME_FAULTED : question.ending;
}

void check_all_cases(const kit_run *run, target *on)
{
    checking check = {run, on, run->setup.check_options, .penalty = STANDING_SOUND};
    json_auto_t *list = NULL;
    const outcome listing = ask_for_list(run, on, check.options, &list);
    check.cases =
        host_allocate(json_array_size(json_object_get(list, "cases")), sizeof *check.cases);
    FOR_EACH_IN (entry, list, "cases") {
        check.cases[check.count] =
            (listed_case){(int)member_number(entry, "case"), member_text(entry, "kernel"),
                          member_text(entry, "description"),
                          .assumption = json_string_value(json_object_get(entry, "assumption"))};
        check.count += regexec(&run->wanted_kernels, member_text(entry, "kernel"), 0, NULL, 0) == 0;
    }
    qsort(check.cases, (size_t)check.count, sizeof *check.cases, compare_places);
    run_rounds(&check);
    int passed = 0;
    for (int i = 0; i < check.count; i++) {
        passed += check.cases[i].result == OUTCOME_PASSED;
    }
    RECORD_NOTE(run, "%s: %d of %d cases passed.", on->label, passed, check.count);
    if (passed == 0) {
        RECORD_PROBLEM(run, "%s: no case passed; listing them %s.", on->label,
                       outcome_name(listing));
    }
    free(check.cases);
}

outcome find_kernel(const kit_run *run, const target *on, const char *product, const char *request,
                    char kernel[NAME_SIZE])
{
    const cli_text options = cli_format("--kernel %s %s", request, product);
    json_auto_t *list = NULL;
    const outcome listing = ask_for_list(run, on, options.string, &list);
    snprintf(kernel, NAME_SIZE, "%s",
             member_text(json_array_get(json_object_get(list, "cases"), 0), "kernel"));
    return listing;
}

outcome check_product(const kit_run *run, target *on, const char *product, const char *request,
                      const char *kernel)
{
    const cli_text options = cli_format("--kernel %s %s", request, product);
    listed_case only = {1, kernel, .description = product};
    checking check = {run, on, options.string, STANDING_BARRED, &only, .count = 1};
    run_rounds(&check);
    return only.result;
}
