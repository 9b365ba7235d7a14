/* What tilegemm.h says of networks and convolutions, restated without the library's code. */
#ifndef TILEGEMM_CONFORMANCE_LAYERS_H
#define TILEGEMM_CONFORMANCE_LAYERS_H

#include "cli/kinds.h"

/* For the counts in which 0 stands for 1. */
static inline int64_t or_one(int64_t count)
{
    return count > 0 ? count : 1;
}

/* ---- Networks ------------------------------------------------------------------------------ */

static inline bool has_hidden_layers(const tg_problem *problem)
{
    return problem->hidden_count > 0;
}

static inline tg_activation activation_of_layer(const tg_problem *problem, uint32_t layer)
{
    return layer < problem->hidden_count ? problem->hidden[layer].activation : problem->activation;
}

/* The layer after the last has no outputs, and starts where B and the bias end. */
static inline tg_layer_place place_of_layer(const tg_problem *problem, uint32_t layer)
{
    enum { WEIGHTS_IN_16_BYTES = 8 };
    int64_t widths[TG_MAX_LAYERS + 2] = {problem->k};
    for (uint32_t each = 0; each <= problem->hidden_count; each++) {
        widths[each + 1] = each < problem->hidden_count ? problem->hidden[each].width : problem->n;
    }
    tg_layer_place place = {widths[layer], widths[layer + 1],
                            .leading_dimension = round_up(widths[layer], WEIGHTS_IN_16_BYTES)};
    for (uint32_t before = 0; before < layer; before++) {
        place.weights += round_up(widths[before], WEIGHTS_IN_16_BYTES) * widths[before + 1];
        place.bias += widths[before + 1];
    }
    return place;
}

static inline tg_layer_place end_of_layers(const tg_problem *problem)
{
    return place_of_layer(problem, problem->hidden_count + 1);
}

/* ---- Convolutions -------------------------------------------------------------------------- */

enum { IN_THE_PADDING = -1 };

static inline bool has_images(const tg_problem *problem)
{
    return problem->convolution.window[0] != 0;
}

static inline int64_t window_pixels(const tg_problem *problem)
{
    return (int64_t)problem->convolution.window[0] * problem->convolution.window[1];
}

static inline int64_t channel_count(const tg_problem *problem)
{
    return problem->k / or_one(window_pixels(problem));
}

/* From the window's first pixel to its last. */
static inline int64_t window_reach(const tg_convolution *its, int axis)
{
    return (its->window[axis] - 1) * or_one(its->dilation[axis]) + 1;
}

/* Counts the places where the window fits. */
static inline int64_t output_side(const tg_convolution *its, int axis)
{
    const int64_t places =
        its->image[axis] + 2 * (int64_t)its->padding[axis] - window_reach(its, axis) + 1;
    return (places + or_one(its->stride[axis]) - 1) / or_one(its->stride[axis]);
}

static inline int64_t image_pixels(const tg_problem *problem)
{
    return (int64_t)problem->convolution.image[0] * problem->convolution.image[1];
}

/* M is a multiple of this: an image's pixels of output, or else 1. */
static inline int64_t rows_of_image(const tg_problem *problem)
{
    const tg_convolution *its = &problem->convolution;
    return has_images(problem) ? output_side(its, 0) * output_side(its, 1) : 1;
}

/* The pixel under one of the window's, counted on through the images, or IN_THE_PADDING. */
static inline int64_t pixel_under(const tg_problem *problem, int64_t row, int64_t tap)
{
    const tg_convolution *its = &problem->convolution;
    const int64_t in_output[] = {row / output_side(its, 1) % output_side(its, 0),
                                 row % output_side(its, 1)};
    const int64_t in_window[] = {tap / its->window[1], tap % its->window[1]};
    int64_t pixel = row / rows_of_image(problem);
    for (int axis = 0; axis < 2; axis++) {
        const int64_t at = in_output[axis] * or_one(its->stride[axis]) +
                           in_window[axis] * or_one(its->dilation[axis]) - its->padding[axis];
        if (at < 0 || at >= its->image[axis]) {
            return IN_THE_PADDING;
        }
        pixel = pixel * its->image[axis] + at;
    }
    return pixel;
}

/* Gives a problem an N and a K, but for those that its layers or its channels settle. */
static inline void problem_set_sizes(tg_problem *problem, int64_t n, int64_t k)
{
    if (!has_hidden_layers(problem)) {
        problem->n = n;
        problem->k = has_images(problem) ? problem->k : k;
    }
}

/* ---- Training ------------------------------------------------------------------------------ */

static inline bool keeps_pre_activation(const tg_problem *problem)
{
    return problem->pre_activation_type != TG_TYPE_NONE &&
           !(problem->flags & TG_ACTIVATION_GRADIENT);
}

static inline bool has_training_epilogue(const tg_problem *problem)
{
    return problem->pre_activation_type != TG_TYPE_NONE || problem->d_layout == TG_COLUMN_MAJOR ||
           problem->flags & (TG_BIAS_PER_ROW | TG_BIAS_GRADIENT);
}

#endif
