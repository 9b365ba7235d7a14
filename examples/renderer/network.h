/* A network that knows the scene's light. From a point and its normal, it gives the colour that
 * arrives from the sky and the other shapes, and how much of the sun is in view. */
#ifndef RENDERER_NETWORK_H
#define RENDERER_NETWORK_H

#include "shaders/constants.h"
#include "vector.h"

#include <tilegemm/tilegemm.h>

enum {
    LAYER_COUNT = 4,
    HIDDEN_WIDTH = 64,
    OUTPUT_COUNT = 4,
    FIRST_PARAMETERS = (FEATURE_COUNT + 1) * HIDDEN_WIDTH,
    INNER_PARAMETERS = (HIDDEN_WIDTH + 1) * HIDDEN_WIDTH,
    LAST_PARAMETERS = (HIDDEN_WIDTH + 1) * OUTPUT_COUNT,
    PARAMETER_COUNT = FIRST_PARAMETERS + ((LAYER_COUNT - 2) * INNER_PARAMETERS) + LAST_PARAMETERS
};

typedef struct network_layer {
    size_t inputs, outputs;
    size_t weights, biases; /* Their places among the parameters: [outputs][inputs], [outputs]. */
    tg_activation activation;
} network_layer;

network_layer network_layer_at(size_t index);

/* Returns the PARAMETER_COUNT f16 values of a file that the fit wrote, for free(). */
uint16_t *network_load(const char *path);

/* The network at one point, on the CPU, for the fit and the check. */
typedef struct network_pass {
    float values[LAYER_COUNT + 1][HIDDEN_WIDTH]; /* Its features, then each layer's outputs. */
    float slopes[LAYER_COUNT][HIDDEN_WIDTH];     /* The activation's derivative at each output. */
} network_pass;

void network_run(const float *parameters, vec3 position, vec3 normal, network_pass *pass);

#endif
