/* Runs a feed-forward block on a different count of tokens each time, and checks every result. */
#include "block.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* A token's error, as a share of its length. Each of the two roundings to f16 is within 2^-11. */
static const double tolerance = 0x1p-10;

static double column_product(const linear_layer *layer, const float *weights, int64_t column,
                             const double *input)
{
    double sum = 0;
    for (int64_t k = 0; k < layer->problem.k; k++) {
        sum += weights[(column * layer->problem.k) + k] * input[k];
    }
    return sum;
}

/* How far one token's output is from the CPU's. */
static double token_error(const linear_layer layers[LAYER_COUNT], float *const weights[LAYER_COUNT],
                          const double *input, const double *output)
{
    double *hidden = allocate((size_t)layers[DOWN].problem.k, sizeof *hidden);
    for (int64_t j = 0; j < layers[DOWN].problem.k; j++) {
        const double gate = column_product(&layers[UP], weights[UP], 2 * j, input);
        const double up = column_product(&layers[UP], weights[UP], (2 * j) + 1, input);
        hidden[j] = gate / (1 + exp(-gate)) * up;
    }
    double error = 0;
    double length = 0;
    for (int64_t j = 0; j < layers[DOWN].problem.n; j++) {
        const double expected = column_product(&layers[DOWN], weights[DOWN], j, hidden) + input[j];
        error = hypot(error, output[j] - expected);
        length = hypot(length, expected);
    }
    free(hidden);
    return isnan(error / length) ? INFINITY : error / length;
}

static bool run_and_check(const block_runner *runner, const linear_layer layers[LAYER_COUNT],
                          float *const weights[LAYER_COUNT], int tokens, uint64_t *random)
{
    const size_t width = (size_t)layers[UP].problem.k;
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
    for (size_t at = 0; at < count; at += width) {
        error = fmax(error, token_error(layers, weights, x + at, y + at));
    }
    printf("%6d %13.1e  %s\n", tokens, error, error <= tolerance ? "right" : "WRONG");
    free(y);
    free(x);
    free(output);
    free(input);
    return error <= tolerance;
}

static float *decoded(const linear_layer *layer)
{
    const tg_problem *problem = &layer->problem;
    float *weights = allocate((size_t)(problem->n * problem->k), sizeof *weights);
    for (int64_t column = 0; column < problem->n; column++) {
        linear_decode(layer, column, weights + (column * problem->k));
    }
    return weights;
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3) {
        fail("usage: %s MODEL.gguf [BLOCK]", argv[0]);
    }
    const int block = argc == 3 ? (int)parse_number("BLOCK", argv[2], 0, INT32_MAX) : 0;
    gguf_file *file = gguf_open(argv[1]);
    const linear_layer layers[LAYER_COUNT] = {linear_load(file, block, "ffn_up", "ffn_gate"),
                                              linear_load(file, block, "ffn_down", NULL)};
    gguf_close(file);
    const int width = (int)layers[UP].problem.k;
    const int hidden_width = (int)(layers[UP].problem.n / 2);
    if (layers[DOWN].problem.k != hidden_width || layers[DOWN].problem.n != width) {
        fail("ffn_up goes from %d to %d, so ffn_down must go back", width, hidden_width);
    }

    block_runner *runner = runner_create(layers);
    float *const weights[LAYER_COUNT] = {decoded(&layers[UP]), decoded(&layers[DOWN])};
    printf("From %d to %d in %s, and back in %s\nTokens  From the CPU\n", width, hidden_width,
           layers[UP].format, layers[DOWN].format);
    const int token_counts[] = {1, 23, 3, MAX_TOKENS, 7, 1, 40};
    uint64_t random = 1;
    int wrong = 0;
    for (size_t i = 0; i < sizeof token_counts / sizeof *token_counts; i++) {
        wrong += !run_and_check(runner, layers, weights, token_counts[i], &random);
    }
    runner_destroy(runner);
    for (int layer = 0; layer < LAYER_COUNT; layer++) {
        free(weights[layer]);
        linear_destroy(&layers[layer]);
    }
    return wrong > 0;
}
