/* Each round finds the demand that is worst served, and takes the kernel for it that helps most.
 * Once the allowance is spent, that kernel has to displace another. */
#include "planner/shortlist.h"

#include <math.h>
#include <stdlib.h>

enum { RIVALS = 3 }; /* Kernels that a round weighs. Each is then costed for every demand. */

/* Few calls have another alignment than packed operands would, so kernels for those give way to the
 * others. Padding rows to align them is common enough; misaligning them is not. */
static const double padded_weight = 0.1;
static const double misaligned_weight = 0.001;
static const double misaligned_tolerance = 0.1; /* The least. */

static const double unserved = 1e12; /* The excess of a demand that no kernel can run. */

/* A kernel that is the cheapest somewhere. */
typedef struct contender {
    tg_kernel kernel;
    double *excesses; /* For each demand; a row of `table`, or NULL until they are needed. */
} contender;

/* Of a demand: the two least excesses among the kernels that are held. */
typedef struct service {
    double best, second;
    const contender *server;
    double weight; /* How much those count. */
} service;

typedef struct score {
    double worst, total;
} score;

typedef struct selection {
    const tg_allowance *allowance;
    tg_costing costing;
    const tg_demand *demands;
    service *services;
    size_t demand_count;
    contender *contenders;
    size_t contender_count;
    double *table; /* Has a row for each contender. */
    contender *held[TG_MAX_SHORTLISTED];
    size_t held_count;
} selection;

/* Either may be NULL. */
typedef struct exchange {
    contender *in;
    const contender *out;
    score score;
} exchange;

/* ---- Costs --------------------------------------------------------------------------------- */

/* Packed rows that run along M are aligned for some M and not for others, which matters unless the
 * aligned kernels for the stretch read A an element at a time. */
static bool may_misalign_a(const selection *self, const tg_stretch *stretch)
{
    const tg_format *a = &self->costing.product->a;
    bool matters = false;
    for (size_t i = 0; i < self->demand_count && !tg_is_k_contiguous(a); i++) {
        const tg_stretch *other = &self->demands[i].stretch;
        matters |= other->kernel->aligned &&
                   other->kernel->alignments[TG_OPERAND_A] > tg_bytes_of(a, 1) &&
                   other->min_m <= stretch->max_m && other->max_m >= stretch->min_m;
    }
    return matters;
}

static double weight_of(const selection *self, const tg_stretch *stretch)
{
    const tg_product *product = self->costing.product;
    const int64_t a_length =
        tg_is_k_contiguous(&product->a) ? product->k | tg_pixel_length(&product->a) : 0;
    const int64_t b_length = tg_is_k_contiguous(&product->b) ? product->k : product->n;
    const uint64_t a_bytes = tg_bytes_of(&product->a, (uint64_t)a_length);
    const uint64_t b_bytes =
        product->b.grain > 1 ? 0 : tg_bytes_of(&product->b, (uint64_t)b_length);
    const bool is_odd = product->input_alignment < TG_FAST_ALIGNMENT &&
                        (a_bytes | b_bytes) % TG_FAST_ALIGNMENT != 0;
    if (stretch->kernel->aligned) {
        return is_odd ? padded_weight : 1;
    }
    return is_odd || may_misalign_a(self, stretch) ? 1 : misaligned_weight;
}

/* At the end of the stretch, which is the most that it costs there. */
static double cost_for(const selection *self, const tg_demand *demand, const tg_kernel *kernel)
{
    if (kernel->aligned != demand->stretch.kernel->aligned) {
        return INFINITY;
    }
    tg_costing costing = self->costing;
    costing.m = (uint64_t)demand->stretch.max_m;
    return tg_survey_cost(demand->survey, &costing, kernel, kernel->split_k, &(uint32_t){0});
}

/* How far a cost is beyond the tolerance. One slack is kept back for the envelope of the demands,
 * and one for that of the intervals. */
static double excess_of(const selection *self, const tg_demand *demand, double cost)
{
    if (isinf(cost)) {
        return unserved;
    }
    const tg_stretch *stretch = &demand->stretch;
    const double weight = self->services[demand - self->demands].weight;
    const double tolerance =
        TG_MAX(self->allowance->tolerance, weight == misaligned_weight ? misaligned_tolerance : 0);
    const double least = TG_MAX(stretch->first_cost, stretch->last_cost / (1 + TG_DEMAND_RISE));
    const double allowed = least * (1 + tolerance) / ((1 + TG_COST_SLACK) * (1 + TG_COST_SLACK));
    return cost <= allowed ? 0 : weight * ((cost / allowed) - 1);
}

static void work_out_excesses(const selection *self, contender *of)
{
    if (of->excesses != NULL) {
        return;
    }
    of->excesses = &self->table[(size_t)(of - self->contenders) * self->demand_count];
    for (size_t i = 0; i < self->demand_count; i++) {
        const tg_demand *demand = &self->demands[i];
        of->excesses[i] = excess_of(self, demand, cost_for(self, demand, &of->kernel));
    }
}

/* ---- Exchanges ----------------------------------------------------------------------------- */

static score score_after(const selection *self, const contender *in, const contender *out)
{
    score after = {0, 0};
    for (size_t i = 0; i < self->demand_count; i++) {
        const service *now = &self->services[i];
        const double kept = now->server == out ? now->second : now->best;
        const double excess = in != NULL ? TG_MIN(kept, in->excesses[i]) : kept;
        after.worst = TG_MAX(after.worst, excess);
        after.total += excess;
    }
    return after;
}

static bool is_better(score a, score b)
{
    return a.worst != b.worst ? a.worst < b.worst : a.total < b.total;
}

static bool share_a_build(const tg_kernel *a, const tg_kernel *b)
{
    tg_kernel resplit = *b;
    resplit.split_k = a->split_k;
    return tg_uses_workspace(a) && tg_uses_workspace(b) && tg_kernels_equal(a, &resplit);
}

static bool can_afford(const selection *self, const contender *in, const contender *out)
{
    const tg_kernel *kernels[TG_MAX_SHORTLISTED + 1] = {&in->kernel};
    size_t count = 1;
    for (size_t i = 0; i < self->held_count; i++) {
        if (self->held[i] != out) {
            kernels[count++] = &self->held[i]->kernel;
        }
    }
    uint32_t builds = 0;
    bool reduces = false;
    for (size_t i = 0; i < count; i++) {
        bool is_shared = false;
        for (size_t j = 0; j < i && tg_uses_workspace(kernels[i]) && !is_shared; j++) {
            is_shared = share_a_build(kernels[i], kernels[j]);
        }
        builds += !is_shared;
        reduces |= tg_uses_workspace(kernels[i]) || kernels[i]->sums_columns;
    }
    return count <= TG_MAX_SHORTLISTED && builds + reduces <= self->allowance->builds;
}

static void serve(selection *self, const contender *with)
{
    for (size_t i = 0; i < self->demand_count; i++) {
        service *now = &self->services[i];
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it loses track of demand_count. */
        const double excess = with->excesses[i];
        if (excess < now->best) {
            *now = (service){excess, now->best, with, now->weight};
        } else {
            now->second = TG_MIN(now->second, excess);
        }
    }
}

/* Takes a kernel out of those that are held; with NULL, none. */
static void let_go(selection *self, const contender *out)
{
    for (size_t i = 0; i < self->demand_count; i++) {
        self->services[i] = (service){unserved, unserved, NULL, self->services[i].weight};
    }
    const size_t count = self->held_count;
    self->held_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (self->held[i] != out) {
            self->held[self->held_count++] = self->held[i];
            serve(self, self->held[i]);
        }
    }
}

/* Makes `best` the best of itself and the ways to take the kernel in. */
static void weigh(const selection *self, contender *in, exchange *best)
{
    work_out_excesses(self, in);
    const size_t ways = can_afford(self, in, NULL) ? 0 : self->held_count;
    for (size_t i = 0; i < TG_MAX(ways, 1); i++) {
        const contender *out = ways > 0 ? self->held[i] : NULL;
        const score after = score_after(self, in, out);
        if (is_better(after, best->score) && can_afford(self, in, out)) {
            *best = (exchange){in, out, after};
        }
    }
}

/* ---- Rounds -------------------------------------------------------------------------------- */

/* Of equals, that of the largest M, since a kernel that can run it can run any smaller one. */
static size_t worst_served(const selection *self)
{
    size_t worst = 0;
    for (size_t i = 0; i < self->demand_count; i++) {
        worst = self->services[i].best >= self->services[worst].best ? i : worst;
    }
    return worst;
}

/* The cheapest few that would serve a demand better, cheapest first. The rest stay NULL. */
static void find_rivals(const selection *self, size_t index, contender *rivals[RIVALS])
{
    const tg_demand *demand = &self->demands[index];
    double costs[RIVALS] = {0};
    for (size_t i = 0; i < self->contender_count; i++) {
        contender *next = &self->contenders[i];
        double cost = cost_for(self, demand, &next->kernel);
        if (excess_of(self, demand, cost) >= self->services[index].best) {
            continue;
        }
        for (size_t place = 0; place < RIVALS && next != NULL; place++) {
            if (rivals[place] == NULL || cost < costs[place]) {
                contender *const displaced = rivals[place];
                const double its_cost = costs[place];
                rivals[place] = next;
                costs[place] = cost;
                next = displaced;
                cost = its_cost;
            }
        }
    }
}

/* It ends, because every round lowers the score. */
static void hold_rounds(selection *self)
{
    for (size_t i = 0; i < self->demand_count; i++) {
        self->services[i].weight = weight_of(self, &self->demands[i].stretch);
    }
    let_go(self, NULL);
    for (;;) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses track of what the caller frees. */
        contender *rivals[RIVALS] = {NULL};
        find_rivals(self, worst_served(self), rivals);
        exchange best = {.score = score_after(self, NULL, NULL)};
        for (size_t i = 0; i < RIVALS && rivals[i] != NULL; i++) {
            weigh(self, rivals[i], &best);
        }
        /* A kernel that is far from the cheapest for that demand may still be a good compromise. */
        const bool is_stuck = best.in == NULL && best.score.worst > 0;
        for (size_t i = 0; i < self->contender_count && is_stuck; i++) {
            weigh(self, &self->contenders[i], &best);
        }
        if (best.in == NULL) {
            return;
        }
        if (best.out != NULL) {
            let_go(self, best.out);
        }
        self->held[self->held_count++] = best.in;
        serve(self, best.in);
    }
}

/* Later kernels may between them have taken over all the work of an earlier one. */
static void let_idle_go(selection *self)
{
    for (size_t i = self->held_count; i-- > 0;) {
        if (!is_better(score_after(self, NULL, NULL), score_after(self, NULL, self->held[i]))) {
            let_go(self, self->held[i]);
        }
    }
}

/* Returns how many there are, which is at most one for each demand. */
static size_t list_contenders(const tg_demand *demands, size_t demand_count, contender *contenders)
{
    size_t count = 0;
    for (size_t i = 0; i < demand_count; i++) {
        tg_kernel kernel = *demands[i].stretch.kernel;
        kernel.split_k = demands[i].stretch.split_k;
        size_t place = count;
        while (place > 0 && !tg_kernels_equal(&contenders[place - 1].kernel, &kernel)) {
            place--;
        }
        if (place == 0) {
            contenders[count++] = (contender){kernel, NULL};
        }
    }
    return count;
}

tg_status tg_shortlist_draw(tg_shortlist *shortlist, const tg_allowance *allowance,
                            const tg_costing *costing, const tg_demand *demands, size_t count,
                            tg_error *error)
{
    shortlist->count = 0;
    if (count == 0) {
        return TG_OK;
    }
    selection self = {.allowance = allowance,
                      .costing = *costing,
                      .demands = demands,
                      .services = calloc(count, sizeof(service)),
                      .demand_count = count,
                      .contenders = calloc(count, sizeof(contender))};
    if (self.services != NULL && self.contenders != NULL) {
        self.contender_count = list_contenders(demands, count, self.contenders);
        self.table = calloc(self.contender_count * count, sizeof *self.table);
    }
    const tg_status status = self.table ? TG_OK : TG_FAIL_MEMORY(error, "the choice of kernels");
    if (self.table != NULL) {
        hold_rounds(&self);
        let_idle_go(&self);
    }
    for (size_t i = 0; i < self.held_count; i++) {
        shortlist->kernels[shortlist->count++] = self.held[i]->kernel;
    }
    free(self.table);
    free(self.contenders);
    free(self.services);
    return status;
}
