/* The weights and biases of a subcase's network.
 *
 * A layer multiplies the uncertainty of its inputs by the sum of its weights' sizes, and their
 * values only by the root of the sum of their squares. Several dense layers would leave a range so
 * wide that anything passed. So one layer is dense, and the others are sparse. */
#include "conformance/encoding.h"

#include <math.h>

typedef struct layer_draw {
    const product_subcase *subcase;
    tg_layer_place place;
    uint32_t number;
    random_source random;
} layer_draw;

/* About 1 in size, and never 0, so that every term counts. */
static double draw_unit(layer_draw *layer)
{
    random_source *random = &layer->random;
    const double sign = one_in(random, 2) ? 1 : -1;
    switch (layer->subcase->data) {
    case DATA_ALL_BITS:
    case DATA_REPEATING_ROWS: return sign * (0.875 + 0.375 * random_real(random));
    /* The first layer's sums are exact, with a digit or two more than A's type holds. */
    case DATA_TIES: return sign * (double)random_between(random, 33, 80) / 64;
    default: return sign * (double)random_between(random, 1, 3) / 2;
    }
}

/* Brings the first layer's sums to where the activations bend, or else some past the largest f16.
 */
static int exponent_for_inputs(const layer_draw *layer)
{
    if (layer->number > 0) {
        return 0;
    }
    switch (layer->subcase->data) {
    case DATA_TIES: return -4;
    case DATA_LARGEST: return 13;
    default: return 0;
    }
}

/* In a sparse layer each input feeds some output, and each output has one more input besides. */
static void fill_weights(layer_draw *layer, unsigned char *network)
{
    const tg_layer_place *place = &layer->place;
    const bool is_dense = layer->number == layer->subcase->dense_layer;
    const int64_t narrower = place->inputs < place->outputs ? place->inputs : place->outputs;
    const int64_t period = is_dense ? 1 : narrower;
    const int64_t shift = random_between(&layer->random, 0, period - 1);
    const int64_t terms = place->inputs / period;
    const int exponent = exponent_for_inputs(layer) - ilogb((double)terms) / 2;
    for (int64_t output = 0; output < place->outputs; output++) {
        const int64_t first = place->weights + output * place->leading_dimension;
        const int64_t other = random_between(&layer->random, 0, place->inputs - 1);
        for (int64_t input = 0; input < place->inputs; input++) {
            const bool counts = input % period == (output + shift) % period || input == other;
            encode_element(layer->subcase->problem.b_type, network, 0, first + input,
                           counts ? ldexp(draw_unit(layer), exponent) : 0);
        }
    }
}

/* Most are positive, so that ReLU leaves most of a layer alive. */
static void fill_bias(layer_draw *layer, unsigned char *network)
{
    const double unit = layer->subcase->data == DATA_SUBNORMAL ? 0x1p-23 : 0.5;
    for (int64_t output = 0; output < layer->place.outputs; output++) {
        const double size = unit * fabs(draw_unit(layer));
        encode_element(layer->subcase->problem.bias_type, network, 0, layer->place.bias + output,
                       one_in(&layer->random, 4) ? -size : size);
    }
}

void subcase_fill_layers(const product_subcase *subcase, tg_operand operand, void *first_element)
{
    const operand_shape shape = subcase_operand(subcase, operand);
    for (int64_t group = 0; group < shape.batches; group++) {
        const int64_t kind = subcase->data == DATA_REPEATING_ROWS ? 0 : group;
        for (uint32_t number = 0; number <= subcase->problem.hidden_count; number++) {
            layer_draw layer = {
                subcase, place_of_layer(&subcase->problem, number), number,
                random_sequence(subcase_input_seed(subcase, operand), kind, number)};
            (operand == TG_OPERAND_B ? fill_weights : fill_bias)(
                &layer, (unsigned char *)first_element + operand_line_start(&shape, group));
        }
    }
}
