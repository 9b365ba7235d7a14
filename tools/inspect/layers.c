#include "inspect/layers.h"

#include <string.h>

/* ---- Limits -------------------------------------------------------------------------------- */

cli_exit layers_check_width(const char *owner, int64_t width)
{
    return width >= 1 && width <= TG_MAX_LAYER_WIDTH
               ? CLI_SUCCESS
               : CLI_REFUSE("%s: has a width of %" PRId64
                            ", but a network's layers are 1 to %d wide",
                            owner, width, TG_MAX_LAYER_WIDTH);
}

/* The library refuses these too, but in the terms of its own fields. */
static cli_exit check_axis(const tg_convolution *convolution, uint32_t axis)
{
    const char *side = axis == 0 ? "high" : "wide";
    const int64_t window = convolution->window[axis];
    const int64_t padded = convolution->image[axis] + (2 * (int64_t)convolution->padding[axis]);
    const int64_t dilation = convolution->dilation[axis] != 0 ? convolution->dilation[axis] : 1;
    if (window < 1 || window > TG_MAX_WINDOW_SIDE) {
        return CLI_REFUSE("the window is %" PRId64 " pixels %s, but must be from 1 to %d", window,
                          side, TG_MAX_WINDOW_SIDE);
    }
    if (convolution->stride[axis] > TG_MAX_WINDOW_SIDE) {
        return CLI_REFUSE("--stride is %u, but may be at most %d", convolution->stride[axis],
                          TG_MAX_WINDOW_SIDE);
    }
    if (convolution->image[axis] == 0 || padded > TG_MAX_IMAGE_SIDE) {
        return CLI_REFUSE("the images are %u pixels %s, and %" PRId64 " with their padding, but "
                          "both must be from 1 to %d",
                          convolution->image[axis], side, padded, TG_MAX_IMAGE_SIDE);
    }
    if (tg_convolution_output(convolution, axis) == 0) {
        return CLI_REFUSE("the window is larger than the image: it is %" PRId64 " pixels %s%s, but "
                          "the image only %" PRId64 " with its padding",
                          ((window - 1) * dilation) + 1, side,
                          dilation > 1 ? " with its dilation" : "", padded);
    }
    return CLI_SUCCESS;
}

static tg_convolution with_sides(tg_convolution convolution, const int64_t x[IMAGE_RANK],
                                 const int64_t w[IMAGE_RANK])
{
    for (int axis = 0; axis < 2; axis++) {
        convolution.image[axis] = (uint32_t)x[HEIGHT + axis];
        convolution.window[axis] = (uint32_t)w[HEIGHT + axis];
    }
    return convolution;
}

static int64_t output_pixels(const tg_convolution *convolution)
{
    return tg_convolution_output(convolution, 0) * tg_convolution_output(convolution, 1);
}

static cli_shape product_of(const tg_convolution *convolution, const int64_t x[IMAGE_RANK],
                            const int64_t w[IMAGE_RANK])
{
    return (cli_shape){x[0] * output_pixels(convolution), w[0], w[HEIGHT] * w[WIDTH] * w[CHANNELS]};
}

cli_exit layers_fit_window(const int64_t x[IMAGE_RANK], const int64_t w[IMAGE_RANK],
                           tg_convolution *convolution, cli_shape *shape)
{
    *convolution = with_sides(*convolution, x, w);
    CLI_TRY(check_axis(convolution, 0));
    CLI_TRY(check_axis(convolution, 1));
    if (x[CHANNELS] == 0) {
        return CLI_REFUSE("the images have no channels");
    }
    *shape = product_of(convolution, x, w);
    const int64_t inputs = x[0] * x[HEIGHT] * x[WIDTH];
    if (shape->m > TG_MAX_SIZE || inputs > TG_MAX_SIZE) {
        return CLI_REFUSE("X has %" PRId64 " pixels and Y %" PRId64 ", but the limit is %d", inputs,
                          shape->m, TG_MAX_SIZE);
    }
    return CLI_SUCCESS;
}

/* ---- Options ------------------------------------------------------------------------------- */

cli_exit layers_parse_network(const char *option, const char *text, void *target)
{
    layer_recipe *layers = target;
    const char *rest = text;
    uint32_t count = 0;
    for (int64_t width = 0; cli_take_size(&rest, &width); count++) {
        CLI_TRY(layers_check_width(cli_format("--%s", option).string, width));
        layers->widths[count % (TG_MAX_LAYERS + 1)] = (uint32_t)width;
    }
    if (count < 3 || *rest != '\0') {
        return CLI_REFUSE("--%s is '%s', but must be three or more widths, such as 32,64,64,64,4",
                          option, text);
    }
    layers->layer_count = count - 1;
    return layers->layer_count <= TG_MAX_LAYERS
               ? CLI_SUCCESS
               : CLI_REFUSE("--%s has %u layers, but a network has at most %d", option,
                            layers->layer_count, TG_MAX_LAYERS);
}

cli_exit layers_parse_rows(const char *option, const char *text, void *target)
{
    layer_recipe *layers = target;
    CLI_TRY(cli_parse_size(option, text, &layers->rows));
    return layers->rows > 0 ? CLI_SUCCESS : CLI_REFUSE("--%s is 0, but must be above that", option);
}

cli_exit layers_parse_convolution(const char *option, const char *text, void *target)
{
    layer_recipe *layers = target;
    const char *rest = cli_read_sizes(text, IMAGE_RANK, layers->x);
    rest = rest != NULL && *rest == ',' ? cli_read_sizes(rest + 1, IMAGE_RANK, layers->w) : NULL;
    if (rest == NULL || *rest != '\0' || layers->x[0] == 0) {
        return CLI_REFUSE(
            "--%s is '%s', but must be X's batch, height, width and channels, and then "
            "W's outputs, height, width and inputs, as in 8x56x56x64,64x3x3x64",
            option, text);
    }
    if (layers->x[CHANNELS] != layers->w[CHANNELS]) {
        return CLI_REFUSE("--%s is '%s', but X's channels and W's inputs must be the same", option,
                          text);
    }
    return CLI_SUCCESS;
}

cli_exit layers_check(const layer_recipe *layers)
{
    tg_convolution convolution = layers->convolution;
    if (layers->rows > 0 && layers->layer_count == 0) {
        return CLI_REFUSE("--rows needs --mlp");
    }
    if (layers->x[0] == 0) {
        return memcmp(&convolution, &(tg_convolution){0}, sizeof convolution) == 0
                   ? CLI_SUCCESS
                   : CLI_REFUSE("--stride, --padding and --dilation need --conv");
    }
    if (layers->layer_count > 0) {
        return CLI_REFUSE("give --mlp or --conv, not both");
    }
    return layers_fit_window(layers->x, layers->w, &convolution, &(cli_shape){0});
}

/* ---- The product --------------------------------------------------------------------------- */

cli_shape layers_shape(const layer_recipe *layers, bool on_a_cpu)
{
    enum { CPU_SHARE = 16 }; /* A frame of 480x270. */
    if (layers->layer_count > 0) {
        const int64_t usual = on_a_cpu ? FRAME_ROWS / CPU_SHARE : FRAME_ROWS;
        return (cli_shape){layers->rows > 0 ? layers->rows : usual,
                           layers->widths[layers->layer_count], layers->widths[0]};
    }
    const tg_convolution convolution = with_sides(layers->convolution, layers->x, layers->w);
    return product_of(&convolution, layers->x, layers->w);
}

cli_exit layers_check_shape(const layer_recipe *layers, cli_shape shape)
{
    CLI_TRY(layers_check(layers));
    const cli_shape own = layers_shape(layers, false);
    const bool has_rows = layers->rows == 0 || shape.m == layers->rows;
    if (layers_are_given(layers) && (shape.n != own.n || shape.k != own.k || !has_rows)) {
        return CLI_REFUSE("the shape is " SHAPE_FORMAT ", but --%s is a product of " SHAPE_FORMAT
                          "; it needs no other shape",
                          shape.m, shape.n, shape.k, layers->layer_count > 0 ? "mlp" : "conv",
                          own.m, own.n, own.k);
    }
    return CLI_SUCCESS;
}

void layers_describe(const layer_recipe *layers, tg_problem *problem)
{
    problem->convolution = with_sides(layers->convolution, layers->x, layers->w);
    if (layers->layer_count == 0) {
        return;
    }
    const tg_activation activation =
        problem->activation != TG_ACTIVATION_NONE ? problem->activation : TG_ACTIVATION_RELU;
    problem->hidden_count = layers->layer_count - 1;
    for (uint32_t layer = 0; layer < problem->hidden_count; layer++) {
        problem->hidden[layer] = (tg_hidden_layer){layers->widths[layer + 1], activation};
    }
    problem->activation = TG_ACTIVATION_NONE;
    problem->bias_type = problem->bias_type != TG_TYPE_NONE ? problem->bias_type : TG_TYPE_F32;
}

int64_t layers_image_rows(const tg_problem *problem)
{
    return layers_has_images(problem) ? output_pixels(&problem->convolution) : 1;
}

int64_t layers_line_length(const tg_problem *problem)
{
    const uint32_t *window = problem->convolution.window;
    return layers_has_images(problem) ? problem->k / ((int64_t)window[0] * window[1]) : problem->k;
}

int64_t layers_width(const tg_problem *problem, uint32_t index)
{
    if (index == 0) {
        return problem->k;
    }
    return index <= problem->hidden_count ? problem->hidden[index - 1].width : problem->n;
}
