/* A network that knows the scene's light. From a point and its normal, it gives the colour that
 * arrives from the sky and the other shapes, and how much of the sun is in view. */
#ifndef RENDERER_NETWORK_H
#define RENDERER_NETWORK_H

#include "shaders/constants.h"

#include <tilegemm/tilegemm.h>

enum {
    HIDDEN_COUNT = 3,
    LAYER_COUNT = HIDDEN_COUNT + 1,
    HIDDEN_WIDTH = 64,
    OUTPUT_COUNT = 4,
    HIDDEN_ACTIVATION = TG_ACTIVATION_SILU,
    WEIGHT_COUNT =
        (FEATURE_COUNT + ((HIDDEN_COUNT - 1) * HIDDEN_WIDTH) + OUTPUT_COUNT) * HIDDEN_WIDTH,
    BIAS_COUNT = (HIDDEN_COUNT * HIDDEN_WIDTH) + OUTPUT_COUNT,
    PARAMETER_COUNT = WEIGHT_COUNT + BIAS_COUNT
};

/* All the layers, as one product. */
tg_problem network_problem(void);

/* The parameters are that product's B and then its bias: all the weights, then all the biases.
 * This gives a layer's places among them. */
tg_layer_place network_layer(uint32_t layer);

/* A file holds f16 values: each layer's weights as [output][input], and then its biases. These two
 * return the parameters, as f16 too, for free(). */
uint16_t *network_load(const char *path);
uint16_t *network_untrained(void);

void network_save(const char *path, const uint16_t *parameters);

/* A file's values in the file's order, for free(). */
uint16_t *network_read(const char *path);

#endif
