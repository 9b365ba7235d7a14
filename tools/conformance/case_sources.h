/* Where the cases of a list come from, and how their subcases are drawn. */
#ifndef TILEGEMM_CONFORMANCE_CASE_SOURCES_H
#define TILEGEMM_CONFORMANCE_CASE_SOURCES_H

#include "conformance/cases.h"

/* A list while it is made. */
typedef struct case_builder {
    const tg_profile *profile;
    const case_request *request;
    case_list *list;
    int64_t compute_units;
    int64_t architecture; /* CUDA's, or 0. */
} case_builder;

/* Starts the list empty. */
case_builder case_builder_of(const tg_profile *profile, const case_request *request,
                             case_list *list);

/* Gives the case what it needs to know of the device. Unless it has its own, it also gets the next
 * number, and its feature's usual count of subcases. */
void case_append(const case_builder *builder, conformance_case added);

/* Each source appends its own cases. Those of a feature of forms or models either force each of its
 * kernels, or leave the kernel to the planner. A CUDA device gets the assumptions whose kernels it
 * has. */
cli_exit add_forced_cases(const case_builder *builder, case_feature feature);
cli_exit add_model_cases(const case_builder *builder, case_feature feature);
cli_exit add_planned_cases(const case_builder *builder, case_feature feature);
cli_exit add_invariance_cases(const case_builder *builder);
cli_exit add_tuned_cases(const case_builder *builder);
cli_exit add_assumption_cases(const case_builder *builder);
void add_transfer_cases(const case_builder *builder);

/* Draws all of a subcase but its sizes: its split, where its operands lie, and what they hold.
 * Unless `aligned`, A or B is not. */
product_subcase draw_subcase(const conformance_case *which, random_source *random,
                             const tg_problem *problem, int64_t m, int64_t batch_count,
                             bool aligned);

/* The same with the case's problem at these sizes. `count` is of the groups, if the case has them,
 * and otherwise of the batches. A gated N is rounded up to whole pairs, and M to whole images. A
 * network keeps its N and K, and a convolution its K. */
product_subcase sized_subcase(const conformance_case *which, random_source *random, int64_t m,
                              int64_t n, int64_t k, int64_t count);

/* Up to `tiles` tiles, and mostly beside the edge of a tile or of a vector. */
int64_t draw_size(random_source *random, int64_t tile, int64_t tiles);

enum { MODEL_SUBCASES = 16, LAYER_SUBCASES = 10 };
enum { MAX_CARRYING_TILE = 64 * 128 }; /* A larger one may decline a K that could wrap. */

product_subcase model_subcase(const conformance_case *which, random_source *random, int index);
product_subcase network_subcase(const conformance_case *which, random_source *random, int index);
product_subcase convolution_subcase(const conformance_case *which, random_source *random,
                                    int index);
product_subcase invariance_subcase(const conformance_case *which, random_source *random, int index);
product_subcase assumption_subcase(const conformance_case *which, random_source *random, int index);

#endif
