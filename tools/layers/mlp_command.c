/* tilegemm mlp: the options and files of a network. */
#include "cli/commands.h"
#include "cli/host.h"
#include "layers/network.h"

#include <math.h>
#include <string.h>

/* The lists keep counting past their ends, so that a refusal can say how many there were. */
typedef struct mlp_options {
    layer_request asked;
    const char **operands; /* X, and then each layer's weights. */
    const char *biases[TG_MAX_LAYERS];
    tg_activation activations[TG_MAX_LAYERS];
    int layer_count, bias_count, activation_count;
} mlp_options;

typedef struct mlp_files {
    array_file x, weights[TG_MAX_LAYERS], biases[TG_MAX_LAYERS];
} mlp_files;

static cli_exit parse_bias(const char *option, const char *word, void *target)
{
    mlp_options *options = target;
    const char **path = &options->biases[options->bias_count++ % TG_MAX_LAYERS];
    return strcmp(word, "none") == 0 ? CLI_SUCCESS : cli_parse_text(option, word, (void *)path);
}

static cli_exit parse_activations(const char *option, const char *names, void *target)
{
    mlp_options *options = target;
    options->activation_count = 0;
    for (const char *rest = names;; rest++) {
        const int length = (int)strcspn(rest, ",");
        CLI_TRY(cli_parse_activation(
            option, cli_format("%.*s", length, rest).string,
            &options->activations[options->activation_count++ % TG_MAX_LAYERS]));
        rest += length;
        if (*rest == '\0') {
            return CLI_SUCCESS;
        }
    }
}

static cli_exit settle_layers(mlp_options *options)
{
    const int count = options->layer_count;
    tg_activation *activations = options->activations;
    if (count > TG_MAX_LAYERS) {
        return CLI_REFUSE("there are %d layers, but a network has at most %d", count,
                          TG_MAX_LAYERS);
    }
    if (options->bias_count != 0 && options->bias_count != count) {
        return CLI_REFUSE("the count of --bias is %d, but that of layers is %d; give one for each, "
                          "in order, and '--bias none' for a layer without",
                          options->bias_count, count);
    }
    const bool is_for_each = options->activation_count > 1;
    if (is_for_each && options->activation_count != count) {
        return CLI_REFUSE("--activation has %d names, but must have one, or one for each of the %d "
                          "layers, as in relu,relu,none",
                          options->activation_count, count);
    }
    float *slope = &options->asked.product.problem.slope;
    CLI_TRY(request_settle_slope(slope, activations, count));
    for (int layer = 0; !is_for_each && layer < count; layer++) {
        activations[layer] = layer < count - 1 ? activations[0] : TG_ACTIVATION_NONE;
    }
    *slope = count > 1 ? *slope : 0; /* A single layer is the last, and has no activation. */
    return CLI_SUCCESS;
}

static cli_exit parse_options(int argc, char **argv, mlp_options *options)
{
    layer_request *asked = &options->asked;
    asked->product.problem.slope = NAN; /* Not given. */
    const cli_text activations =
        cli_format("after every layer but the last, or one for each: %s", cli_activation_names());
    const cli_option table[] = {
        OUTPUT_OPTION(&asked->to),
        {"activation", "NAME[,NAME...]", activations.string, parse_activations, options, 0},
        SLOPE_OPTION(&asked->product.problem.slope),
        {"bias", "FILE|none", "the next layer's, given for all or for none", parse_bias, options,
         CLI_REPEATABLE},
        {"transpose-w", NULL, "each W's file holds outputs x inputs, as PyTorch's and GGUF's do",
         cli_parse_flag, &asked->transpose_w, 0},
        {"in-type", "TYPE", "round X and the weights to f16 or bf16", cli_parse_type,
         &asked->in_type, 0},
        LAYER_REQUEST_OPTIONS(asked),
        {0},
    };
    const cli_syntax syntax = {
        "mlp X W1 W2 ... -o Y.npy [OPTIONS]",
        "Runs a network of up to 8 layers, each up to 128 wide, as one dispatch. X is M x K, in "
        "f16\n"
        "or bf16, and each W is inputs x outputs. Values between layers are rounded to X's type.\n"
        "Files are named as for matmul.",
        table, 2};
    int count = 0;
    CLI_TRY(cli_parse_many(&syntax, argc, argv, options->operands, &count));
    options->layer_count = count - 1;
    CLI_TRY(layer_request_check(asked, syntax.usage));
    return settle_layers(options);
}

static cli_exit run(int argc, char **argv, mlp_options *options, mlp_files *files)
{
    CLI_TRY(parse_options(argc, argv, options));
    CLI_TRY(layer_file_open(options->operands[0], &files->x));
    network_layer layers[TG_MAX_LAYERS];
    for (int i = 0; i < options->layer_count; i++) {
        const char *bias = options->biases[i];
        CLI_TRY(layer_file_open(options->operands[1 + i], &files->weights[i]));
        CLI_TRY(bias != NULL ? layer_file_open(bias, &files->biases[i]) : CLI_SUCCESS);
        layers[i] = (network_layer){&files->weights[i].array, bias ? &files->biases[i].array : NULL,
                                    options->activations[i]};
    }
    return network_run(&options->asked, &files->x.array, layers, options->layer_count);
}

cli_exit mlp_command(int argc, char **argv)
{
    mlp_options options = {LAYER_REQUEST_INIT, .operands = (const char **)host_allocate(
                                                   (size_t)argc, sizeof *options.operands)};
    mlp_files files = {.x.array.name = NULL};
    const cli_exit status = run(argc, argv, &options, &files);
    array_file_close(&files.x);
    for (int i = 0; i < TG_MAX_LAYERS; i++) {
        array_file_close(&files.weights[i]);
        array_file_close(&files.biases[i]);
    }
    free((void *)options.operands);
    return status;
}
