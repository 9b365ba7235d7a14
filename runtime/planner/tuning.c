#include "planner/tuning.h"

#include "planner/problem.h"
#include "planner/survey.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

tg_tuning *tg_tuning_allocate(size_t count)
{
    tg_tuning *tuning = calloc(1, sizeof *tuning + (count * sizeof *tuning->entries));
    if (tuning != NULL) {
        tuning->count = count;
    }
    return tuning;
}

void tg_tuning_destroy(tg_tuning *tuning)
{
    free(tuning);
}

static size_t count_of(const tg_tuning *tuning)
{
    return tuning ? tuning->count : 0;
}

/* ---- Entries ------------------------------------------------------------------------------- */

tg_tuning_entry tg_tuning_entry_for(const tg_profile *profile, const tg_problem *problem,
                                    bool aligned)
{
    tg_tuning_entry entry = {
        .m = (uint32_t)problem->max_m,
        .n = (uint32_t)problem->n,
        .k = (uint32_t)problem->k,
        .batch_count = (uint32_t)problem->max_batch_count,
        .a_type = problem->a_type,
        .b_type = problem->b_type,
        .d_type = problem->d_type,
        .a_layout = problem->a_layout,
        .b_layout = problem->b_layout,
        .aligned = aligned,
        .a_scaling = problem->a_scaling,
        .b_scaling = problem->b_scaling,
        .group_count = (uint32_t)problem->group_count,
        .batch_invariant = tg_is_batch_invariant(problem),
        .standing = TG_STANDING_CURRENT,
    };
    snprintf(entry.backend, sizeof entry.backend, "%s", tg_backend_name(profile->backend));
    memcpy(entry.device, profile->name, sizeof entry.device);
    memcpy(entry.driver, profile->driver, sizeof entry.driver);
    return entry;
}

tg_problem tg_tuning_problem(const tg_tuning_entry *entry)
{
    tg_problem problem = TG_PROBLEM_INIT;
    problem.min_m = problem.max_m = entry->m;
    problem.n = entry->n;
    problem.k = entry->k;
    problem.max_batch_count = entry->batch_count;
    problem.a_type = entry->a_type;
    problem.b_type = entry->b_type;
    problem.d_type = entry->d_type;
    problem.a_layout = entry->a_layout;
    problem.b_layout = entry->b_layout;
    problem.a_scaling = entry->a_scaling;
    problem.b_scaling = entry->b_scaling;
    problem.group_count = entry->group_count;
    problem.flags = entry->batch_invariant ? TG_BATCH_INVARIANT : 0;
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    return problem;
}

bool tg_tuning_entry_holds(const tg_tuning_entry *entry, const tg_profile *profile)
{
    return entry->standing != TG_STANDING_OUTDATED && entry->foreign_form[0] == '\0' &&
           strcmp(entry->backend, tg_backend_name(profile->backend)) == 0 &&
           strcmp(entry->device, profile->name) == 0 &&
           (entry->standing == TG_STANDING_BUILT_IN || strcmp(entry->driver, profile->driver) == 0);
}

/* At some M. */
static bool is_for(const tg_tuning_entry *entry, const tg_problem *problem, bool aligned)
{
    return entry->n == problem->n && entry->k == problem->k &&
           entry->batch_count == problem->max_batch_count && entry->a_type == problem->a_type &&
           entry->b_type == problem->b_type && entry->d_type == problem->d_type &&
           entry->a_layout == problem->a_layout && entry->b_layout == problem->b_layout &&
           memcmp(&entry->a_scaling, &problem->a_scaling, sizeof(tg_scaling)) == 0 &&
           memcmp(&entry->b_scaling, &problem->b_scaling, sizeof(tg_scaling)) == 0 &&
           entry->group_count == problem->group_count &&
           entry->batch_invariant == tg_is_batch_invariant(problem) && entry->aligned == aligned;
}

const tg_tuning_entry *tg_tuning_find(const tg_tuning *tuning, const tg_profile *profile,
                                      const tg_problem *problem, int64_t last_m, bool aligned)
{
    const tg_tuning_entry *nearest = NULL;
    for (size_t i = 0; i < count_of(tuning); i++) {
        const tg_tuning_entry *entry = &tuning->entries[i];
        if (entry->m >= problem->min_m && entry->m <= last_m && is_for(entry, problem, aligned) &&
            tg_tuning_entry_holds(entry, profile) &&
            (nearest == NULL ||
             llabs(entry->m - problem->max_m) <= llabs(nearest->m - problem->max_m))) {
            nearest = entry;
        }
    }
    return nearest;
}

tg_status tg_tuning_kernel(const tg_tuning_entry *entry, const tg_solver *const *solvers,
                           const tg_profile *profile, const tg_problem *problem, tg_kernel *kernel,
                           tg_error *error)
{
    *kernel = (tg_kernel){0};
    tg_problem forced;
    if (tg_problem_read(problem, &forced, NULL) != TG_OK) {
        return TG_OK;
    }
    forced.kernel = entry->kernel;
    tg_survey survey;
    tg_error refusal = TG_ERROR_INIT;
    const tg_status status =
        tg_survey_take(&survey, solvers, profile, &forced, entry->aligned, &refusal);
    if (status == TG_OK) {
        tg_survey_choose(&survey, &(tg_workload){profile, &forced, (uint64_t)forced.max_m}, kernel);
    }
    tg_survey_release(&survey);
    return status == TG_OUT_OF_HOST_MEMORY ? tg_error_forward(error, &refusal) : TG_OK;
}

/* ---- Merging ------------------------------------------------------------------------------- */

/* Orders pointers to entries by their keys: all but the kernel, its time and the standing. */
static int compare_keys(const void *left, const void *right)
{
    const tg_tuning_entry *a = *(const tg_tuning_entry *const *)left;
    const tg_tuning_entry *b = *(const tg_tuning_entry *const *)right;
    int order = 0;
#define BY_VALUE(field) (order = order ? order : memcmp(&a->field, &b->field, sizeof a->field))
#define BY_TEXT(field) (order = order ? order : strcmp(a->field, b->field))
    BY_VALUE(m), BY_VALUE(n), BY_VALUE(k), BY_VALUE(batch_count), BY_VALUE(aligned);
    BY_VALUE(a_type), BY_VALUE(b_type), BY_VALUE(d_type), BY_VALUE(a_layout), BY_VALUE(b_layout);
    BY_VALUE(a_scaling), BY_VALUE(b_scaling), BY_VALUE(group_count), BY_VALUE(batch_invariant);
    BY_TEXT(backend), BY_TEXT(device), BY_TEXT(driver), BY_TEXT(revision), BY_TEXT(foreign_form);
#undef BY_VALUE
#undef BY_TEXT
    return order;
}

tg_status tg_tuning_merge(const tg_tuning *older, const tg_tuning *newer, tg_tuning **merged,
                          tg_error *error)
{
    TG_CLEAR_RESULT(merged, error);
    const size_t count = count_of(newer);
    const tg_tuning_entry **sorted = (const tg_tuning_entry **)calloc(count + 1, sizeof *sorted);
    tg_tuning *all = sorted ? tg_tuning_allocate(count_of(older) + count) : NULL;
    if (all == NULL) {
        free((void *)sorted);
        return TG_FAIL_MEMORY(error, "a tuning");
    }
    for (size_t i = 0; i < count; i++) {
        sorted[i] = &newer->entries[i];
    }
    qsort((void *)sorted, count, sizeof *sorted, compare_keys);
    all->count = 0;
    for (size_t i = 0; i < count_of(older); i++) {
        const tg_tuning_entry *entry = &older->entries[i];
        if (bsearch((void *)&entry, (void *)sorted, count, sizeof *sorted, compare_keys) == NULL) {
            all->entries[all->count++] = *entry;
        }
    }
    for (size_t i = 0; i < count; i++) {
        all->entries[all->count++] = newer->entries[i];
    }
    free((void *)sorted);
    *merged = all;
    return TG_OK;
}

/* ---- Built-in tunings ---------------------------------------------------------------------- */

static bool mentions(const tg_embedded_file *file, const char *name)
{
    const char *text = (const char *)file->words;
    const size_t length = strlen(name);
    for (size_t at = 0; at + length <= file->size; at++) {
        if (text[at] == name[0] && memcmp(text + at, name, length) == 0) {
            return true;
        }
    }
    return false;
}

static tg_status add_file(const tg_embedded_file *file, tg_tuning **tuning, tg_error *error)
{
    tg_tuning *read = NULL;
    TG_TRY(tg_tuning_read((const char *)file->words, file->size, &read, error));
    for (size_t i = 0; i < read->count; i++) {
        read->entries[i].standing = TG_STANDING_BUILT_IN;
    }
    tg_tuning *earlier = *tuning;
    const tg_status status = tg_tuning_merge(earlier, read, tuning, error);
    tg_tuning_destroy(earlier);
    tg_tuning_destroy(read);
    return status;
}

/* The library keeps no state, so the files are read for each schedule; only those that name the
 * device are parsed. An entry would force matrices on a driver where they are in doubt. */
tg_status tg_tuning_built_in(const tg_profile *profile, tg_tuning **tuning, tg_error *error)
{
    *tuning = NULL;
    tg_status status = TG_OK;
    for (const tg_embedded_file *file = tg_builtin_tunings; file->name && status == TG_OK; file++) {
        if (profile->matrix_doubt[0] == '\0' && mentions(file, profile->name)) {
            status = add_file(file, tuning, error);
        }
    }
    if (status != TG_OK) {
        tg_tuning_destroy(*tuning);
        *tuning = NULL;
    }
    return status;
}
