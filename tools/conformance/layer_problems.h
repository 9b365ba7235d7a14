/* The layers of networks and the windows of convolutions that model_problems.h draws. */
#ifndef TILEGEMM_CONFORMANCE_LAYER_PROBLEMS_H
#define TILEGEMM_CONFORMANCE_LAYER_PROBLEMS_H

#include "conformance/subcase.h"

/* Of leaky ReLU: the default, an exact one, or one that is steep and negative. */
float draw_slope(random_source *random);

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

#endif
