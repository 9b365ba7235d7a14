/* The networks, the windows of convolutions and the epilogues of training that model_problems.h
 * draws. */
#ifndef TILEGEMM_CONFORMANCE_LAYER_PROBLEMS_H
#define TILEGEMM_CONFORMANCE_LAYER_PROBLEMS_H

#include "conformance/subcase.h"

tg_problem draw_network(random_source *random);

/* Gives a problem its types of input, its window and its K. */
void draw_convolution(random_source *random, tg_problem *problem);

/* What is unusual about a convolution. */
typedef enum window_kind {
    WINDOW_USUAL,
    WINDOW_POINTWISE,
    WINDOW_UNEVEN,      /* The axes differ in their window, stride, padding and dilation. */
    WINDOW_OVERHANGING, /* Some windows lie wholly in the padding. */
    WINDOW_ONE_PLACE,   /* Each image gives one pixel. */
    WINDOW_FAR,         /* Its stride or its reach is more than a TMA can follow. */
    WINDOW_KIND_COUNT
} window_kind;

window_kind kind_of_window(const tg_problem *problem);

/* Adds at least one part of training to an epilogue. Groups and an s32 D rule some out. */
void draw_training(random_source *random, tg_problem *problem);

/* All that an epilogue has, in a product that would otherwise take a kernel's quickest way out. */
typedef enum lone_part {
    NO_LONE_PART,
    LONE_KEPT,
    LONE_GRADIENT,
    LONE_SUMS,
    LONE_ROW_BIAS,
    LONE_TRANSPOSE,
    LONE_PART_COUNT
} lone_part;

tg_problem draw_lone_part(random_source *random);
lone_part lone_part_of(const tg_problem *problem);

#endif
