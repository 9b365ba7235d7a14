#include "planner/tuning.h"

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

tg_tuning_entry tg_tuning_entry_for(const tg_profile *profile, const tg_product *product,
                                    bool aligned)
{
    tg_tuning_entry entry = {
        .key = tg_key_of(product), .aligned = aligned, .standing = TG_STANDING_CURRENT};
    snprintf(entry.backend, sizeof entry.backend, "%s", tg_backend_name(profile->backend));
    memcpy(entry.device, profile->name, sizeof entry.device);
    memcpy(entry.driver, profile->driver, sizeof entry.driver);
    return entry;
}

bool tg_tuning_entry_holds(const tg_tuning_entry *entry, const tg_profile *profile)
{
    return entry->standing != TG_STANDING_OUTDATED && entry->key.foreign_form[0] == '\0' &&
           strcmp(entry->backend, tg_backend_name(profile->backend)) == 0 &&
           strcmp(entry->device, profile->name) == 0 &&
           (entry->standing == TG_STANDING_BUILT_IN || strcmp(entry->driver, profile->driver) == 0);
}

const tg_tuning_entry *tg_tuning_find(const tg_tuning *tuning, const tg_profile *profile,
                                      const tg_product *product, int64_t last_m, bool aligned)
{
    tg_product_key wanted = tg_key_of(product);
    const tg_tuning_entry *nearest = NULL;
    for (size_t i = 0; i < count_of(tuning); i++) {
        const tg_tuning_entry *entry = &tuning->entries[i];
        const int64_t m = wanted.m = entry->key.m;
        if (m >= product->min_m && m <= last_m && entry->aligned == aligned &&
            tg_keys_compare(&entry->key, &wanted) == 0 && tg_tuning_entry_holds(entry, profile) &&
            (nearest == NULL ||
             llabs(m - product->max_m) <= llabs(nearest->key.m - product->max_m))) {
            nearest = entry;
        }
    }
    return nearest;
}

tg_status tg_tuning_kernel(const tg_tuning_entry *entry, const tg_solver *const *solvers,
                           const tg_profile *profile, const tg_product *product, tg_kernel *kernel,
                           tg_error *error)
{
    *kernel = (tg_kernel){0};
    const tg_order forced = {.product = *product, .kernel = entry->kernel};
    tg_survey survey;
    tg_error refusal = TG_ERROR_INIT;
    const tg_status status = tg_survey_take(&survey, (tg_planner){solvers, profile, NULL}, &forced,
                                            entry->aligned, &refusal);
    if (status == TG_OK) {
        tg_survey_choose(&survey, &(tg_costing){profile, product, (uint64_t)product->max_m},
                         kernel);
    }
    tg_survey_release(&survey);
    return status == TG_OUT_OF_HOST_MEMORY ? tg_error_forward(error, &refusal) : TG_OK;
}

/* ---- Merging ------------------------------------------------------------------------------- */

/* Orders pointers to entries by all but the kernel, its time and the standing. */
static int compare_keys(const void *left, const void *right)
{
    const tg_tuning_entry *a = *(const tg_tuning_entry *const *)left;
    const tg_tuning_entry *b = *(const tg_tuning_entry *const *)right;
    int order = tg_keys_compare(&a->key, &b->key);
    order = order ? order : a->aligned - b->aligned;
    order = order ? order : strcmp(a->backend, b->backend);
    order = order ? order : strcmp(a->device, b->device);
    order = order ? order : strcmp(a->driver, b->driver);
    return order ? order : strcmp(a->revision, b->revision);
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
