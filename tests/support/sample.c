/* Greedy: the next case is the one with the most traits that no case before it has. */
#include "support/sample.h"

#include "conformance/model_problems.h"

#include <stdlib.h>
#include <string.h>

enum { TRAIT_COUNT = 20, FIRST_OF_FAMILY = 14, NO_VALUE = -1 };

/* Two cases share a trait if it has one value in both. From FIRST_OF_FAMILY on, they must also be
 * of one family. */
typedef struct traits {
    int64_t values[TRAIT_COUNT];
    bool is_covered[TRAIT_COUNT];
} traits;

static int64_t pair(int64_t first, int64_t second)
{
    enum { MORE_THAN_ANY_SECOND = 1 << 16 };
    return (first * MORE_THAN_ANY_SECOND) + second;
}

/* The number of the first case whose kernel has the same style. */
static int style_of(const case_list *list, const conformance_case *which)
{
    const conformance_case *first = list->cases;
    while (strcmp(first->kernel.style, which->kernel.style) != 0) {
        first++;
    }
    return first->number;
}

/* These cases have so many options that the sample takes only each feature, and each family's
 * general formats, gate, networks, convolutions and training. */
static traits traits_of_models(const conformance_case *which)
{
    traits made = {{0}, {false}};
    for (int t = 0; t < TRAIT_COUNT; t++) {
        made.values[t] = NO_VALUE;
        made.is_covered[t] = true;
    }
    if (which->split != 0 && is_of_models(which->feature)) {
        made.values[0] = pair(which->feature, false);
        made.is_covered[0] = false;
        const tg_problem *problem = &which->problem;
        const bool has[] = {is_in_general_formats(problem), problem->flags & TG_GATED,
                            has_hidden_layers(problem), has_images(problem),
                            has_training_epilogue(problem)};
        _Static_assert(FIRST_OF_FAMILY + sizeof has / sizeof has[0] <= TRAIT_COUNT, "they fit");
        for (size_t t = 0; t < sizeof has / sizeof has[0]; t++) {
            made.values[FIRST_OF_FAMILY + t] = NO_VALUE - has[t];
            made.is_covered[FIRST_OF_FAMILY + t] = !has[t];
        }
    }
    return made;
}

static traits traits_of(const case_list *list, const conformance_case *which)
{
    const tg_problem *problem = &which->problem;
    if (is_of_models(which->feature) || has_options_of_models(problem)) {
        return traits_of_models(which);
    }
    const tg_scaling a = problem->a_scaling;
    const tg_scaling b = problem->b_scaling;
    const int64_t feature = which->feature;
    const bool is_planned = which->split == 0;
    return (traits){.values = {
                        pair(feature, is_planned),
                        pair(feature, which->long_sum),
                        style_of(list, which),
                        pair(problem->a_type, tg_type_bits(problem->b_type)),
                        problem->b_type,
                        problem->c_type,
                        problem->bias_type,
                        problem->activation,
                        a.scale_type,
                        b.scale_type,
                        pair(a.lines, a.depth),
                        b.lines,
                        b.depth,
                        (int64_t)problem->flags,
                        /* Of each family: */
                        feature,
                        tg_type_bits(problem->a_type),
                        pair(problem->a_layout, problem->b_layout),
                        pair(problem->input_alignment != 0, which->split == ANY_SPLIT),
                        problem->d_type,
                        b.zero_type != TG_TYPE_NONE,
                    }};
}

static int count_new(const traits *of)
{
    int count = 0;
    for (int t = 0; t < TRAIT_COUNT; t++) {
        count += !of->is_covered[t];
    }
    return count;
}

/* A small tile is quicker both to compile and to simulate. */
static int64_t tile_area(const conformance_case *which)
{
    return which->kernel.tile[0] * which->kernel.tile[1];
}

/* -1 once every trait is covered. */
static int next_case(const case_list *list, const traits *all)
{
    int best = -1;
    int most = 0;
    for (int i = 0; i < list->count; i++) {
        const int count = count_new(&all[i]);
        if (count > most || (count == most && best >= 0 &&
                             tile_area(&list->cases[i]) < tile_area(&list->cases[best]))) {
            best = i;
            most = count;
        }
    }
    return best;
}

static void cover(const case_list *list, traits *all, int chosen)
{
    for (int i = 0; i < list->count; i++) {
        const bool is_kin = same_family(&list->cases[i].kernel, &list->cases[chosen].kernel);
        for (int t = 0; t < (is_kin ? TRAIT_COUNT : FIRST_OF_FAMILY); t++) {
            all[i].is_covered[t] |= all[i].values[t] == all[chosen].values[t];
        }
    }
}

bool *sample_choose(const case_list *list)
{
    traits *all = calloc((size_t)list->count, sizeof *all);
    bool *sampled = all ? calloc((size_t)list->count, sizeof *sampled) : NULL;
    if (sampled != NULL) {
        for (int i = 0; i < list->count; i++) {
            all[i] = traits_of(list, &list->cases[i]);
        }
        for (int chosen = next_case(list, all); chosen >= 0; chosen = next_case(list, all)) {
            sampled[chosen] = true;
            cover(list, all, chosen);
        }
    }
    free(all);
    return sampled;
}
