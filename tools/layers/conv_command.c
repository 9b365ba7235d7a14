/* tilegemm conv: images and weights from files, as one product. */
#include "cli/commands.h"
#include "inspect/layers.h"
#include "layers/layer_request.h"

#include <math.h>

enum { IMAGES, WEIGHTS, BIAS, FILE_COUNT };

static cli_exit parse_options(int argc, char **argv, layer_request *asked,
                              const char *paths[FILE_COUNT])
{
    tg_problem *problem = &asked->product.problem;
    problem->slope = NAN; /* Not given. */
    const cli_option options[] = {
        OUTPUT_OPTION(&asked->to),
        CLI_WINDOW_OPTIONS(&problem->convolution),
        {"bias", "FILE", "add one value to each output channel", cli_parse_text,
         (void *)&paths[BIAS], 0},
        CLI_ACTIVATION_OPTION(&problem->activation),
        SLOPE_OPTION(&problem->slope),
        {"transpose-w", NULL, "W's file holds outputs x inputs x height x width, as PyTorch's do",
         cli_parse_flag, &asked->transpose_w, 0},
        {"in-type", "TYPE", "round X and W to f16, bf16 or f32", cli_parse_type, &asked->in_type,
         0},
        LAYER_REQUEST_OPTIONS(asked),
        {0},
    };
    const cli_syntax syntax = {"conv X W -o Y.npy [OPTIONS]",
                               "Computes Y = activation(X cross-correlated with W + bias), as "
                               "PyTorch's conv2d does. X and\n"
                               "Y are batch x height x width x channels, and W is outputs x height "
                               "x width x inputs. Files\n"
                               "are named as for matmul. Inputs of two types are widened to one.",
                               options, 2};
    CLI_TRY(cli_parse(&syntax, argc, argv, paths));
    CLI_TRY(layer_request_check(asked, syntax.usage));
    if (asked->in_type != TG_TYPE_NONE && !type_is_wide_float(asked->in_type)) {
        return CLI_REFUSE("--in-type is %s, but a convolution runs in f16, bf16 or f32",
                          tg_type_name(asked->in_type));
    }
    return request_settle_slope(&problem->slope, &problem->activation, 1);
}

/* The type that a kernel takes and that loses least of the array. */
static tg_type nearest_type(const file_array *array)
{
    const tg_type own = array->elements.type->type;
    return type_is_wide_float(own) ? own : TG_TYPE_F32;
}

/* Every wider float holds fp8 and bytes exactly, so those take the type of what they meet. */
static tg_type common_type(const file_array *x, const file_array *w)
{
    const bool is_x_narrow = x->elements.type->size == 1;
    const bool is_w_narrow = w->elements.type->size == 1;
    if (is_x_narrow || is_w_narrow) {
        return is_x_narrow && is_w_narrow ? TG_TYPE_F16 : nearest_type(is_x_narrow ? w : x);
    }
    return nearest_type(x) == nearest_type(w) ? nearest_type(x) : TG_TYPE_F32;
}

/* Packed by columns, it runs through the outputs, the window's rows, its pixels and the inputs. */
static matrix_view view_of_weights(const file_array *w, bool inputs_come_second)
{
    const int inputs_after = inputs_come_second ? 0 : 1; /* The window's axes. */
    return (matrix_view){.outer = view_axis_from_end(w, 3),
                         .batch = view_axis_from_end(w, 1 + inputs_after),
                         .columns = view_axis_from_end(w, inputs_after),
                         .rows = view_axis_from_end(w, inputs_come_second ? 2 : 0),
                         .layout = TG_COLUMN_MAJOR};
}

static cli_exit check_shapes(const file_array *x, const file_array *w, bool transpose_w)
{
    if (x->shape.rank != IMAGE_RANK) {
        return CLI_REFUSE("%s: has shape %s, but X must be batch x height x width x channels",
                          x->name, shape_to_text(&x->shape).string);
    }
    if (w->shape.rank != IMAGE_RANK) {
        return CLI_REFUSE("%s: has shape %s, but W must be outputs x %s", w->name,
                          shape_to_text(&w->shape).string,
                          transpose_w ? "inputs x height x width" : "height x width x inputs");
    }
    const int64_t channels = x->shape.sizes[CHANNELS];
    const int64_t inputs = view_of_weights(w, transpose_w).rows.size;
    if (inputs == channels) {
        return CLI_SUCCESS;
    }
    const char *hint = "";
    if (view_of_weights(w, !transpose_w).rows.size == channels) {
        hint = transpose_w ? "; they would agree without --transpose-w"
                           : "; if W's inputs come second, as in PyTorch, add --transpose-w";
    }
    return CLI_REFUSE("the channels differ: %s with shape %s has %" PRId64 ", but %s with shape %s "
                      "takes %" PRId64 "%s",
                      x->name, shape_to_text(&x->shape).string, channels, w->name,
                      shape_to_text(&w->shape).string, inputs, hint);
}

static cli_exit convolve(layer_request *asked, const char *const paths[FILE_COUNT],
                         array_file files[FILE_COUNT])
{
    for (int i = 0; i < FILE_COUNT; i++) {
        CLI_TRY(paths[i] != NULL ? layer_file_open(paths[i], &files[i]) : CLI_SUCCESS);
    }
    const file_array *x = &files[IMAGES].array;
    const file_array *w = &files[WEIGHTS].array;
    CLI_TRY(check_shapes(x, w, asked->transpose_w));
    const matrix_view weights = view_of_weights(w, asked->transpose_w);
    const int64_t w_sizes[IMAGE_RANK] = {weights.outer.size, weights.batch.size,
                                         weights.columns.size, weights.rows.size};
    tg_convolution *convolution = &asked->product.problem.convolution;
    cli_shape shape;
    CLI_TRY(layers_fit_window(x->shape.sizes, w_sizes, convolution, &shape));
    if (paths[BIAS] != NULL) {
        const file_array *bias = &files[BIAS].array;
        matrix_view view;
        CLI_TRY(layer_bias_view(bias, w, shape.n, &view));
        layer_request_add(asked, TG_OPERAND_BIAS, bias, view, nearest_type(bias));
    }
    const tg_type type = asked->in_type != TG_TYPE_NONE ? asked->in_type : common_type(x, w);
    layer_request_add(asked, TG_OPERAND_A, x, view_of(x, false), type);
    layer_request_add(asked, TG_OPERAND_B, w, weights, type);
    const array_shape result = {IMAGE_RANK,
                                {x->shape.sizes[0], tg_convolution_output(convolution, 0),
                                 tg_convolution_output(convolution, 1), shape.n}};
    return layer_request_run(asked, shape, result);
}

cli_exit conv_command(int argc, char **argv)
{
    layer_request asked = LAYER_REQUEST_INIT;
    const char *paths[FILE_COUNT] = {NULL};
    CLI_TRY(parse_options(argc, argv, &asked, paths));
    array_file files[FILE_COUNT] = {{.array.name = NULL}};
    const cli_exit status = convolve(&asked, paths, files);
    for (int i = 0; i < FILE_COUNT; i++) {
        array_file_close(&files[i]);
    }
    return status;
}
