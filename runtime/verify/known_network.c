#include "verify/known_network.h"

#include <math.h>

static uint64_t seed_of(uint64_t group, uint32_t layer)
{
    return tg_scramble(1 + (group % TG_KNOWN_NETWORKS * TG_MAX_LAYERS) + layer);
}

tg_known_layer tg_known_layer_of(const tg_product *product, uint64_t group, uint32_t layer)
{
    return (tg_known_layer){tg_place_of_layer(product, layer), seed_of(group, layer),
                            ~seed_of(product->has_bias_per_group ? group : 0, layer),
                            tg_is_present(&product->bias)};
}

/* An output's first weights are positive, so that ReLU leaves most of a layer alive. */
double tg_known_weight(const tg_known_layer *layer, int64_t input, int64_t output)
{
    const uint64_t inputs = (uint64_t)layer->place.inputs;
    const uint64_t period = TG_MIN(inputs, (uint64_t)layer->place.outputs);
    const double unit = ldexp(1, -ilogb((double)inputs / (double)period));
    const uint64_t bits = tg_scramble(layer->weights_seed + (uint64_t)output);
    if ((uint64_t)input % period == ((uint64_t)output + (layer->weights_seed % period)) % period) {
        return unit;
    }
    const double half = bits & 1 ? 0.5 : -0.5;
    return (uint64_t)input == (bits >> 1) % inputs ? half : 0;
}

double tg_known_layer_bias(const tg_known_layer *layer, int64_t output)
{
    static const double biases[] = {-0.5, 0.5, 1, 1.5};
    const uint64_t bits = tg_scramble(layer->bias_seed + (uint64_t)output);
    return layer->has_bias ? biases[bits % TG_COUNT_OF(biases)] : 0;
}

/* Its terms need not add up exactly, since they come from activations. */
static tg_estimate output_of(const tg_known_layer *layer, const tg_estimate *inputs, int64_t output)
{
    tg_estimate sum = {tg_known_layer_bias(layer, output), 0};
    double magnitude = fabs(sum.value);
    for (int64_t input = 0; input < layer->place.inputs; input++) {
        const double weight = tg_known_weight(layer, input, output);
        sum.value += weight * inputs[input].value;
        sum.error += fabs(weight) * inputs[input].error;
        magnitude += fabs(weight * inputs[input].value);
    }
    sum.error += tg_drift_of(magnitude + sum.error, layer->place.inputs + 1);
    return sum;
}

void tg_known_network_run(const tg_product *product, uint64_t group, const char *line,
                          tg_estimate *outputs)
{
    const tg_type type = product->a.type;
    tg_estimate inputs[TG_MAX_LAYER_WIDTH] = {0};
    for (int64_t k = 0; k < product->k; k++) {
        inputs[k].value = tg_value_of(type, line + (k * tg_type_bytes(type)));
    }
    for (uint32_t number = 0; number < tg_layer_count(product); number++) {
        const tg_known_layer layer = tg_known_layer_of(product, group, number);
        const tg_epilogue epilogue = tg_epilogue_of_layer(product, number);
        for (int64_t output = 0; output < layer.place.outputs; output++) {
            outputs[output] = tg_activated(&epilogue, output_of(&layer, inputs, output));
        }
        for (int64_t output = 0; output < layer.place.outputs; output++) {
            inputs[output] = tg_rounded(type, outputs[output]);
        }
    }
}
