#include "tuner/candidates.h"

#include "base/arithmetic.h"

#include <stdlib.h>

enum { LARGEST_SPLIT = 256, ROOM_FOR_SPLITS = 64 };

static bool suits(const tg_kernel *kernel, const uint32_t alignments[2])
{
    return !kernel->aligned ||
           (kernel->alignments[0] <= alignments[0] && kernel->alignments[1] <= alignments[1]);
}

static tg_candidate candidate_of(const tg_candidates *list, const tg_kernel *kernel)
{
    return (tg_candidate){*kernel, .cost = tg_cost(&list->costing, kernel, kernel->split_k)};
}

static void add(tg_candidates *list, const tg_kernel *kernel)
{
    for (size_t i = 0; i < list->count; i++) {
        if (tg_kernels_equal(&list->all[i].kernel, kernel)) {
            return;
        }
    }
    if (list->count < TG_MAX_CANDIDATES) {
        list->all[list->count++] = candidate_of(list, kernel);
    }
}

/* The cost model is at its least sure between families, so the best of each goes early. */
static int compare_candidates(const void *left, const void *right)
{
    const tg_candidate *a = left;
    const tg_candidate *b = right;
    if (a->leads_family != b->leads_family) {
        return a->leads_family ? -1 : 1;
    }
    return (a->cost > b->cost) - (a->cost < b->cost);
}

/* Adds the likeliest of the surveys' kernels, which may be more than the list can hold. */
static tg_status add_offers(tg_candidates *list, const tg_survey surveys[2],
                            const uint32_t alignments[2], tg_error *error)
{
    tg_candidate *offers = calloc(surveys[0].count + surveys[1].count + 1, sizeof *offers);
    if (offers == NULL) {
        return TG_FAIL_MEMORY(error, "the candidate kernels");
    }
    size_t count = 0;
    for (const tg_survey *survey = surveys; survey < surveys + 2; survey++) {
        for (size_t i = 0; i < survey->count; i++) {
            tg_kernel kernel = survey->kernels[i];
            tg_choose_split(&list->costing, &survey->kernels[i], survey->request.split_k,
                            &kernel.split_k);
            if (suits(&kernel, alignments)) {
                offers[count++] = candidate_of(list, &kernel);
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        offers[i].leads_family = true;
        for (size_t j = 0; j < count && offers[i].leads_family; j++) {
            offers[i].leads_family = offers[j].kernel.solver != offers[i].kernel.solver ||
                                     offers[j].cost >= offers[i].cost;
        }
    }
    qsort(offers, count, sizeof *offers, compare_candidates);
    for (size_t i = 0; i < count && list->count < TG_MAX_CANDIDATES - ROOM_FOR_SPLITS; i++) {
        add(list, &offers[i].kernel);
    }
    free(offers);
    return TG_OK;
}

tg_status tg_candidates_list(tg_candidates *list, const tg_schedule *schedule, const char *request,
                             const uint32_t alignments[2], tg_error *error)
{
    const tg_product *product = &schedule->product;
    list->costing = (tg_costing){&schedule->profile, product, (uint64_t)product->max_m};
    list->count = 0;

    /* A fallback runs only on inputs that do not suit the aligned kernel. */
    const bool falls_back = !suits(schedule->intervals[0].kernel, alignments);
    add(list, schedule->intervals[falls_back ? 1 : 0].kernel);
    const tg_planner planner = {schedule->survey.solvers, &schedule->profile, NULL};
    const tg_order order = {*product, .kernel = request};
    tg_survey surveys[2] = {schedule->survey};
    tg_status status =
        falls_back ? tg_survey_take(&surveys[1], planner, &order, false, error) : TG_OK;
    status = status ? status : add_offers(list, surveys, alignments, error);
    tg_survey_release(&surveys[1]);
    return status;
}

void tg_candidates_add_splits(tg_candidates *list, const tg_kernel *kernel)
{
    const tg_product *product = list->costing.product;
    const uint32_t own = kernel->split_k;
    const uint32_t splits[] = {2 * own,
                               own / 2,
                               own + ((own + 1) / 2),
                               own - (own / 4),
                               1,
                               own > kernel->most_on_chip_parts ? kernel->most_on_chip_parts : own};
    for (size_t i = 0;
         i < TG_COUNT_OF(splits) && tg_may_split_k(product) && kernel->stream_k_clusters == 0;
         i++) {
        tg_kernel other = *kernel;
        other.split_k = TG_MAX(splits[i], 1);
        const uint64_t depth =
            tg_split_depth(product, product->k, other.values[TG_TILE_K], other.split_k);
        const bool all_have_work = depth * (other.split_k - 1) < (uint64_t)product->k;
        const uint64_t bytes =
            tg_kernel_workspace(&other, product->max_m, product->n, product->max_batch_count);
        const bool is_exact =
            other.split_k == 1 || other.split_k >= tg_least_split(product, other.values[TG_TILE_K]);
        if (other.split_k <= LARGEST_SPLIT && is_exact && all_have_work &&
            bytes <= (tg_parts_lose_exactness(product) ? 0 : product->workspace_limit)) {
            add(list, &other);
        }
    }
}
