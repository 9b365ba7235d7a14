/* Runs a feed-forward block on a different count of tokens each time, and checks every result. */
#include "block.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* A token's error, as a share of its length. Each of the two roundings to f16 is within 2^-11. */
static const double tolerance = 0x1p-10;

static double linear_output(const linear_layer *layer, const float *weights, const double *input,
                            size_t output)
{
    double sum = layer->bias[output];
    for (size_t i = 0; i < layer->inputs; i++) {
        sum += weights[(output * layer->inputs) + i] * input[i];
    }
    return sum;
}

/* How far one token's output is from the CPU's, with these weights. */
static double token_error(const linear_layer layers[LAYER_COUNT], const float *up,
                          const float *down, const double *input, const double *output)
{
    double *hidden = allocate(layers[UP].outputs, sizeof *hidden);
    for (size_t j = 0; j < layers[UP].outputs; j++) {
        const double sum = linear_output(&layers[UP], up, input, j);
        hidden[j] = sum / 2 * (1 + erf(sum / sqrt(2)));
    }
    double error = 0;
    double length = 0;
    for (size_t j = 0; j < layers[DOWN].outputs; j++) {
        const double expected = linear_output(&layers[DOWN], down, hidden, j) + input[j];
        error = hypot(error, output[j] - expected);
        length = hypot(length, expected);
    }
    free(hidden);
    return isnan(error / length) ? INFINITY : error / length;
}

static bool run_and_check(const block_runner *runner, const linear_layer layers[LAYER_COUNT],
                          int tokens, uint64_t *random)
{
    const size_t width = layers[UP].inputs;
    const size_t count = (size_t)tokens * width;
    uint16_t *input = allocate(count, sizeof *input);
    uint16_t *output = allocate(count, sizeof *output);
    for (size_t i = 0; i < count; i++) {
        const float value = (2 * random_unit(random)) - 1;
        CHECK_TG(tg_convert(TG_TYPE_F32, &value, TG_TYPE_F16, &input[i], 1, &error));
    }
    runner_run(runner, tokens, input, output);

    double *x = converted(TG_TYPE_F16, input, TG_TYPE_F64, count);
    double *y = converted(TG_TYPE_F16, output, TG_TYPE_F64, count);
    double error = 0;
    double loss = 0;
    for (size_t at = 0; at < count; at += width) {
        error = fmax(error,
                     token_error(layers, layers[UP].weights, layers[DOWN].weights, x + at, y + at));
        loss = fmax(loss, token_error(layers, layers[UP].file_weights, layers[DOWN].file_weights,
                                      x + at, y + at));
    }
    printf("%-7s %6d %12.1e %15.1e  %s\n", tg_type_name(layers[UP].weight_type), tokens, error,
           loss, error <= tolerance ? "right" : "WRONG");
    free(y);
    free(x);
    free(output);
    free(input);
    return error <= tolerance;
}

int main(int argc, char **argv)
{
    const tg_type type = argc > 2 ? tg_type_from_name(argv[2]) : TG_TYPE_NONE;
    if ((argc != 3 && argc != 5) || (type != TG_TYPE_F16 && type != TG_TYPE_U4)) {
        fail("usage: %s MODEL.safetensors f16|u4 [UP_LAYER DOWN_LAYER]", argv[0]);
    }
    const char *up = argc == 5 ? argv[3] : "encoder.layer.0.intermediate.dense"; /* BERT's names. */
    const char *down = argc == 5 ? argv[4] : "encoder.layer.0.output.dense";
    const linear_layer layers[LAYER_COUNT] = {linear_load(argv[1], up, type),
                                              linear_load(argv[1], down, type)};
    if (layers[DOWN].inputs != layers[UP].outputs || layers[DOWN].outputs != layers[UP].inputs) {
        fail("%s goes from %zu to %zu, so %s must go back, but goes from %zu to %zu", up,
             layers[UP].inputs, layers[UP].outputs, down, layers[DOWN].inputs,
             layers[DOWN].outputs);
    }

    block_runner *runner = runner_create(layers);
    printf("Weights Tokens  From the CPU  From the file\n");
    const int token_counts[] = {1, 23, 3, MAX_TOKENS, 7, 1, 40};
    uint64_t random = 1;
    int wrong = 0;
    for (size_t i = 0; i < sizeof token_counts / sizeof *token_counts; i++) {
        wrong += !run_and_check(runner, layers, token_counts[i], &random);
    }
    runner_destroy(runner);
    linear_destroy(&layers[UP]);
    linear_destroy(&layers[DOWN]);
    return wrong > 0;
}
