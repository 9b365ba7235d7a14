#include "linear.h"

#include "safetensors.h"

#include <math.h>
#include <stdlib.h>

enum { TOP_LEVEL = 15 };

static void store_as_f16(linear_layer *layer)
{
    const size_t count = layer->outputs * layer->inputs;
    layer->parameters[TG_OPERAND_B] =
        converted(TG_TYPE_F32, layer->file_weights, TG_TYPE_F16, count);
    layer->weights = converted(TG_TYPE_F16, layer->parameters[TG_OPERAND_B], TG_TYPE_F32, count);
}

static uint8_t nearest_level(float value)
{
    return (uint8_t)fminf(fmaxf(roundf(value), 0), TOP_LEVEL);
}

/* Spreads the 16 levels over a group's range, so that a weight is near (level - zero) * scale. */
static void quantise_group(const float *weights, size_t count, uint8_t *levels, float *scale,
                           uint8_t *zero)
{
    float least = 0;
    float most = 0;
    for (size_t i = 0; i < count; i++) {
        least = fminf(least, weights[i]);
        most = fmaxf(most, weights[i]);
    }
    *scale = fmaxf((most - least) / TOP_LEVEL, 0x1p-24F); /* The least that f16 holds. */
    round_to_f16(scale, 1);
    *zero = nearest_level(-least / *scale);
    for (size_t i = 0; i < count; i++) {
        levels[i] = nearest_level((weights[i] / *scale) + (float)*zero);
    }
}

static void store_as_u4(linear_layer *layer)
{
    /* Scales and zeros are [outputs][groups], and a row's last group may be short. */
    const size_t groups = layer->outputs * ((layer->inputs + GROUP_SIZE - 1) / GROUP_SIZE);
    const size_t count = layer->outputs * layer->inputs;
    float *scales = allocate(groups, sizeof *scales);
    uint8_t *zeros = allocate(groups, 1);
    uint8_t *levels = allocate(count, 1);
    layer->weights = allocate(count, sizeof(float));
    for (size_t group = 0, at = 0; group < groups; group++) {
        const size_t rest_of_row = layer->inputs - (at % layer->inputs);
        const size_t end = at + (rest_of_row < GROUP_SIZE ? rest_of_row : GROUP_SIZE);
        quantise_group(layer->file_weights + at, end - at, levels + at, &scales[group],
                       &zeros[group]);
        for (; at < end; at++) {
            layer->weights[at] = (float)(levels[at] - zeros[group]) * scales[group];
        }
    }

    const int64_t k = (int64_t)layer->inputs;
    const int64_t n = (int64_t)layer->outputs;
    void *packed = layer->parameters[TG_OPERAND_B] = allocate(tg_weights_size(TG_TYPE_U4, k, n), 1);
    CHECK_TG(tg_weights_pack(TG_TYPE_U4, k, n, TG_COLUMN_MAJOR, levels, packed, &error));
    layer->parameters[TG_OPERAND_B_SCALES] = converted(TG_TYPE_F32, scales, TG_TYPE_F16, groups);
    layer->parameters[TG_OPERAND_B_ZEROS] = zeros;
    free(levels);
    free(scales);
}

linear_layer linear_load(const char *path, const char *name, tg_type weight_type)
{
    size_t shape[2];
    linear_layer layer = {.weight_type = weight_type};
    layer.file_weights = safetensors_read(path, name, "weight", 2, shape);
    layer.bias = safetensors_read(path, name, "bias", 1, &layer.outputs);
    if (shape[0] != layer.outputs) {
        fail("%s has %zu rows of weights but %zu biases; weights must be [outputs][inputs]", name,
             shape[0], layer.outputs);
    }
    layer.inputs = shape[1];
    layer.parameters[TG_OPERAND_BIAS] = layer.bias; /* It has a type of its own, so stays f32. */
    if (weight_type == TG_TYPE_U4) {
        store_as_u4(&layer);
    } else {
        store_as_f16(&layer);
    }
    return layer;
}

void linear_destroy(const linear_layer *layer)
{
    for (tg_operand i = 0; i < TG_OPERAND_COUNT; i++) {
        free(layer->parameters[i]);
    }
    free(layer->weights);
    free(layer->file_weights);
}
