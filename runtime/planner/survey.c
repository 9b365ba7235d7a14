#include "planner/survey.h"

#include "base/arithmetic.h"
#include "planner/kernel_name.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 48,
    NO_SUMMATION = INT32_MAX, /* That of no kernel. */
    INVARIANT_M = 512 /* The M whose best kernel settles how a batch-invariant product sums. */
};

static bool make_room(tg_survey *survey)
{
    if (survey->count == survey->capacity) {
        const size_t capacity = survey->capacity ? 2 * survey->capacity : FIRST_CAPACITY;
        tg_kernel *kernels = realloc(survey->kernels, capacity * sizeof *kernels);
        if (kernels == NULL) {
            survey->out_of_memory = true;
            return false;
        }
        survey->kernels = kernels;
        survey->capacity = capacity;
    }
    return true;
}

static bool is_left_out(const tg_survey *survey, const tg_solver *solver)
{
    for (uint32_t i = 0; survey->request.without >> i != 0; i++) {
        if ((survey->request.without >> i & 1U) && survey->solvers[i] == solver) {
            return true;
        }
    }
    return false;
}

static bool have_same_parameters(const tg_kernel *a, const tg_kernel *b)
{
    return a->solver == b->solver && memcmp(a->values, b->values, sizeof a->values) == 0;
}

/* A batch-invariant product has nothing but its model's family to fall back on, so the model
 * outlasts the rest of that. */
static bool is_dropped(const tg_survey *survey, const tg_kernel *kernel)
{
    uint32_t strikes = 0;
    for (uint32_t i = 0; i < survey->dropped_count; i++) {
        const tg_kernel *wrong = &survey->dropped->all[i].kernel;
        if (wrong->split_k == 1 && wrong->solver == kernel->solver) {
            if (have_same_parameters(wrong, kernel) && wrong->aligned == kernel->aligned) {
                return true;
            }
            strikes++;
        }
    }
    return strikes >= TG_FAMILY_STRIKES && !have_same_parameters(kernel, &survey->model);
}

static bool splits_on_chip(const tg_kernel *kernel)
{
    return kernel->split_k > 1 && !tg_uses_workspace(kernel);
}

static bool may_split_on_chip(const tg_survey *survey)
{
    for (uint32_t i = 0; i < survey->dropped_count; i++) {
        if (splits_on_chip(&survey->dropped->all[i].kernel)) {
            return false;
        }
    }
    return true;
}

const char *tg_survey_objection(const tg_survey *survey, const tg_product *product,
                                const tg_kernel *kernel)
{
    const uint32_t settled = survey->model.summation;
    if (is_left_out(survey, kernel->solver)) {
        return "it was asked to be left out";
    }
    if (is_dropped(survey, kernel) || (splits_on_chip(kernel) && !may_split_on_chip(survey))) {
        return "it gives wrong results on this device";
    }
    if (product->is_batch_invariant &&
        (kernel->summation == 0 || (settled != 0 && settled != kernel->summation))) {
        return "does not sum in the one order that batch invariance keeps";
    }
    return NULL;
}

static uint64_t usable_workspace(const tg_product *product)
{
    return TG_MIN(product->workspace_limit, INT64_MAX);
}

void tg_offer(tg_query *query, const tg_kernel *kernel)
{
    tg_survey *survey = query->survey;
    if (kernel->threads > query->profile->max_threads) {
        tg_decline(query, "needs %u threads; the device allows %u", kernel->threads,
                   query->profile->max_threads);
        return;
    }
    const uint32_t split_k = query->request->split_k;
    const uint32_t least = tg_least_split(query->product, kernel->values[TG_TILE_K]);
    if (split_k > 1 && split_k < least) {
        tg_decline(query,
                   "split-k is %u, but must be 1 or at least %u, or a part could wrap an s32",
                   split_k, least);
        return;
    }
    tg_kernel kept = *kernel;
    kept.solver = query->solver;
    kept.aligned = query->aligned;
    kept.split_k = 1;
    kept.sums_columns = tg_sums_columns(query->product);
    kept.most_on_chip_parts = may_split_on_chip(survey) ? kept.most_on_chip_parts : 0;
    for (size_t i = 0; i < TG_COUNT_OF(kept.alignments); i++) {
        kept.alignments[i] = kept.alignments[i] ? kept.alignments[i] : TG_FAST_ALIGNMENT;
        kept.cluster[i] = TG_MAX(kept.cluster[i], 1);
    }
    const char *objection = tg_survey_objection(survey, query->product, &kept);
    if (objection != NULL) {
        tg_decline(query, "%s", objection);
        return;
    }
    const tg_product *product = query->product;
    const uint64_t workspace = tg_split_workspace(&kept, TG_MAX(split_k, 1), product->max_m,
                                                  product->n, product->max_batch_count);
    if (workspace > usable_workspace(product)) {
        survey->lacked_workspace = survey->lacked_workspace ? survey->lacked_workspace : workspace;
        tg_decline(query, "it needs more workspace than workspace_limit");
        return;
    }
    for (size_t i = survey->count - query->offered; i < survey->count; i++) {
        if (have_same_parameters(&survey->kernels[i], &kept)) {
            return;
        }
    }
    if (make_room(survey)) {
        survey->kernels[survey->count++] = kept;
        query->offered++;
    }
}

bool tg_decline(tg_query *query, const char *format, ...)
{
    if (query->offered == 0 && query->reason[0] == '\0') {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(query->reason, TG_REASON_SIZE, format, arguments);
        va_end(arguments);
    }
    return false;
}

static bool allows(const tg_survey *survey, const tg_solver *solver, const tg_product *product,
                   int64_t m)
{
    return survey->request.solver == solver || solver->narrow_side == 0 ||
           tg_rows_in_group(product, m) <= solver->narrow_side || product->n <= solver->narrow_side;
}

double tg_survey_cost(const tg_survey *survey, const tg_costing *costing, const tg_kernel *kernel,
                      uint32_t forced, uint32_t *split_k)
{
    const tg_product *product = costing->product;
    const int64_t m = (int64_t)costing->m;
    if ((kernel->solver->by_name_only && survey->request.solver == NULL) ||
        !allows(survey, kernel->solver, product, m) ||
        tg_split_workspace(kernel, TG_MAX(forced, 1), m, product->n, product->max_batch_count) >
            product->workspace_limit) {
        return INFINITY;
    }
    return tg_choose_split(costing, kernel, forced, split_k);
}

double tg_survey_choose(const tg_survey *survey, const tg_costing *costing, tg_kernel *chosen)
{
    double best = INFINITY;
    for (size_t i = 0; i < survey->count; i++) {
        const tg_kernel *kernel = &survey->kernels[i];
        uint32_t split_k = 1;
        const double cost =
            tg_survey_cost(survey, costing, kernel, survey->request.split_k, &split_k);
        if (cost < best) {
            best = cost;
            *chosen = *kernel;
            chosen->split_k = split_k;
        }
    }
    return best;
}

bool tg_kernels_equal(const tg_kernel *a, const tg_kernel *b)
{
    return have_same_parameters(a, b) && a->aligned == b->aligned && a->split_k == b->split_k &&
           tg_uses_workspace(a) == tg_uses_workspace(b);
}

static_assert(TG_OPERAND_COUNT == 16, "a new operand needs an ability, or kernels would ignore it");

/* What the product needs and the solver cannot do, or NULL. */
static const char *first_lacking(const tg_solver *solver, const tg_product *product)
{
    const struct {
        bool is_needed;
        tg_ability ability;
        const char *name;
    } needs[] = {
        {tg_has_weights(product), TG_TAKES_WEIGHTS, "packed weights"},
        {tg_type_is_fp8(product->a.type), TG_TAKES_FP8, "fp8"},
        {tg_has_scales(product) && !tg_has_weights(product), TG_TAKES_SCALES, "scales"},
        {product->group_count > 0, TG_TAKES_GROUPS, "groups"},
        {tg_has_general_formats(product), TG_TAKES_GENERAL_FORMATS, "these formats"},
        {tg_has_zero_points(product), TG_TAKES_ZERO_POINTS, "zero points of 8-bit inputs"},
        {tg_is_gated(product), TG_TAKES_GATES, "a gate"},
        {tg_trains(product), TG_TAKES_TRAINING, "this epilogue"},
        {tg_is_convolution(product), TG_TAKES_IMAGES, "convolutions"},
        {tg_is_network(product), TG_TAKES_NETWORKS, "networks"},
    };
    for (size_t i = 0; i < TG_COUNT_OF(needs); i++) {
        if (needs[i].is_needed && !(solver->abilities & needs[i].ability)) {
            return needs[i].name;
        }
    }
    return NULL;
}

static void ask(tg_query *query)
{
    const tg_solver *solver = query->solver;
    const tg_solver *forced = query->request->solver;
    const char *lacking = first_lacking(solver, query->product);
    if (forced != NULL && forced != solver) {
        tg_decline(query, "%s was asked for", forced->family);
    } else if (lacking != NULL) {
        tg_decline(query, "does not take %s", lacking);
    } else if (!allows(query->survey, solver, query->product, query->product->min_m)) {
        tg_decline(query, "neither M nor N is %u or less", solver->narrow_side);
    } else {
        solver->enumerate(query);
    }
    if (query->offered > 0) {
        query->reason[0] = '\0';
    }
}

static tg_status check_forced_split(const tg_product *product, uint32_t split_k, tg_error *error)
{
    if (split_k > 1 && !tg_may_split_k(product)) {
        const char *usual =
            product->group_count > 0 ? "grouped product" : "batch-invariant product";
        const char *neural = tg_is_network(product) ? "network" : "product with a bias gradient";
        return TG_FAIL_FIELD(
            error, TG_UNSUPPORTED, "kernel", split_k, 1, "split-k is %u, but a %s does not split K",
            split_k, product->group_count > 0 || product->is_batch_invariant ? usual : neural);
    }
    return TG_OK;
}

static tg_status refuse_workspace(const tg_product *product, uint32_t split_k, uint64_t bytes,
                                  tg_error *error)
{
    char cause[TG_REASON_SIZE];
    snprintf(cause, sizeof cause, split_k > 1 ? "split-k=%u" : "stream-k=1", split_k);
    const uint64_t limit = usable_workspace(product);
    return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "workspace_limit", limit, TG_MIN(bytes, INT64_MAX),
                         "%s needs %" PRIu64 " bytes of workspace at M = %" PRId64
                         ", but workspace_limit is %" PRIu64,
                         tg_sums_columns(product) ? "the bias gradient" : cause, bytes,
                         product->max_m, limit);
}

static void ask_all(tg_survey *survey, const tg_profile *profile, const tg_product *product,
                    bool aligned)
{
    for (size_t i = 0; survey->solvers[i] != NULL; i++) {
        ask(&(tg_query){.profile = profile,
                        .product = product,
                        .request = &survey->request,
                        .solver = survey->solvers[i],
                        .aligned = aligned,
                        .survey = survey,
                        .reason = survey->reasons[i]});
    }
}

tg_product tg_invariant_form(const tg_product *product)
{
    tg_product general = *product;
    general.min_m = 0;
    general.max_m = TG_MAX_SIZE;
    general.max_batch_count = 1;
    tg_set_group_count(&general, 0);
    general.routing = (tg_routing){0};
    general.has_bias_per_group = false;
    general.input_alignment = 0;
    general.workspace_limit = tg_sums_columns(product) ? TG_NO_WORKSPACE_LIMIT : 0;
    return general;
}

/* The model takes unaligned inputs. A forced kernel that cannot take those has to sum as the
 * planner's choice does. */
static void settle_summation(tg_survey *survey, const tg_profile *profile,
                             const tg_product *product)
{
    const tg_product general = tg_invariant_form(product);
    const tg_request requests[] = {survey->request, {.without = survey->request.without}};
    tg_kernel best = {.summation = NO_SUMMATION};
    for (size_t i = 0; i < TG_COUNT_OF(requests) && best.solver == NULL; i++) {
        tg_survey unaligned = {.solvers = survey->solvers,
                               .request = requests[i],
                               .dropped = survey->dropped,
                               .dropped_count =
                                   survey->dropped ? survey->dropped->settling_count : 0};
        ask_all(&unaligned, profile, &general, false);
        tg_survey_choose(&unaligned, &(tg_costing){profile, &general, INVARIANT_M}, &best);
        survey->out_of_memory |= unaligned.out_of_memory;
        tg_survey_release(&unaligned);
    }
    survey->model = best;
}

tg_status tg_survey_take(tg_survey *survey, tg_planner planner, const tg_order *order, bool aligned,
                         tg_error *error)
{
    const tg_product *product = &order->product;
    *survey = (tg_survey){.solvers = planner.solvers,
                          .dropped = planner.dropped,
                          .dropped_count = planner.dropped ? planner.dropped->count : 0};
    TG_TRY(tg_request_parse(order->kernel, planner.solvers, &survey->request, error));
    TG_TRY(check_forced_split(product, survey->request.split_k, error));
    if (product->is_batch_invariant) {
        settle_summation(survey, planner.profile, product);
    }
    ask_all(survey, planner.profile, product, aligned);
    if (survey->out_of_memory) {
        return TG_FAIL_MEMORY(error, "the candidate kernels");
    }
    return survey->count == 0 && survey->lacked_workspace > 0
               ? refuse_workspace(product, survey->request.split_k, survey->lacked_workspace, error)
               : TG_OK;
}

void tg_survey_release(tg_survey *survey)
{
    free(survey->kernels);
    survey->kernels = NULL;
}
