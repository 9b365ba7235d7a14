/* Networks and convolutions as the commands spell them, and the products that they are. */
#ifndef TILEGEMM_INSPECT_LAYERS_H
#define TILEGEMM_INSPECT_LAYERS_H

#include "cli/options.h"

/* The axes of images, and of a convolution's weights, whose first counts the outputs. */
enum { HEIGHT = 1, WIDTH = 2, CHANNELS = 3, IMAGE_RANK = 4 };

enum { FRAME_ROWS = 1920 * 1080 };

/* Zeroed, it is neither. */
typedef struct layer_recipe {
    uint32_t layer_count;                 /* Of a network. */
    uint32_t widths[TG_MAX_LAYERS + 1];   /* Its inputs, and then each layer's outputs. */
    int64_t rows;                         /* Its M. 0: not given. */
    int64_t x[IMAGE_RANK], w[IMAGE_RANK]; /* The shapes of a convolution's images and weights. */
    tg_convolution convolution;           /* Without what those give. */
} layer_recipe;

cli_parser layers_parse_network, layers_parse_rows, layers_parse_convolution;

/* clang-format off */
#define LAYER_OPTIONS(layers) \
    {"mlp", "WIDTH,WIDTH,...", "a network with biases and ReLU: its inputs, then each layer's outputs", \
     layers_parse_network, layers, 0}, \
    {"rows", "M", "of that network (default: a 1920x1080 frame's, or 1/16 of that on a CPU)", \
     layers_parse_rows, layers, 0}, \
    {"conv", "BxHxWxC,OxHxWxC", "a convolution, by the shapes of X and W, as in 8x56x56x64,64x3x3x64", \
     layers_parse_convolution, layers, 0}, \
    CLI_WINDOW_OPTIONS(&(layers)->convolution)
/* clang-format on */

static inline bool layers_are_given(const layer_recipe *layers)
{
    return layers->layer_count > 0 || layers->x[0] > 0;
}

/* Refuses options that do not go together, or that pass a limit. */
cli_exit layers_check(const layer_recipe *layers);

/* The product that they are, once checked. All 0 if none is given. */
cli_shape layers_shape(const layer_recipe *layers, bool on_a_cpu);

/* Refuses a shape that is not theirs. A network takes any M, and a convolution any whole images. */
cli_exit layers_check_shape(const layer_recipe *layers, cli_shape shape);

/* Adds them to a problem that has its types and epilogue. A network's activation is that of its
 * hidden layers. */
void layers_describe(const layer_recipe *layers, tg_problem *problem);

/* The limits, for files too. `owner` starts the message. */
cli_exit layers_check_width(const char *owner, int64_t width);

/* Gives the convolution its image and window from shapes with the same channels, and finds its
 * product. */
cli_exit layers_fit_window(const int64_t x[IMAGE_RANK], const int64_t w[IMAGE_RANK],
                           tg_convolution *convolution, cli_shape *shape);

static inline bool layers_has_images(const tg_problem *problem)
{
    return problem->convolution.window[0] != 0;
}

/* The rows of D that one image gives, or 1 for a problem that has none. */
int64_t layers_image_rows(const tg_problem *problem);

/* The elements of a line of A as it is stored: K, or a pixel's channels. */
int64_t layers_line_length(const tg_problem *problem);

/* Of any problem: K at 0, then each hidden layer's width, and N at hidden_count + 1. */
int64_t layers_width(const tg_problem *problem, uint32_t index);

#endif
