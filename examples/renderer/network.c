#include "network.h"

#include "support.h"

network_layer network_layer_at(size_t index)
{
    network_layer layer = {FEATURE_COUNT, HIDDEN_WIDTH, 0, 0, TG_ACTIVATION_SILU};
    if (index > 0) {
        layer.inputs = HIDDEN_WIDTH;
        layer.weights = FIRST_PARAMETERS + ((index - 1) * INNER_PARAMETERS);
    }
    if (index == LAYER_COUNT - 1) {
        layer.outputs = OUTPUT_COUNT;
        layer.activation = TG_ACTIVATION_NONE;
    }
    layer.biases = layer.weights + (layer.outputs * layer.inputs);
    return layer;
}

uint16_t *network_load(const char *path)
{
    size_t size = WHOLE_FILE;
    uint16_t *parameters = read_file(path, 0, &size);
    if (size != PARAMETER_COUNT * sizeof *parameters) {
        fail("%s has %zu bytes, but the network has %zu", path, size,
             PARAMETER_COUNT * sizeof *parameters);
    }
    return parameters;
}

static void network_encode(vec3 position, vec3 normal, float features[FEATURE_COUNT])
{
    const float coordinates[3] = {position.x, position.y, position.z};
    for (int axis = 0; axis < 3; axis++) {
        *features++ = coordinates[axis] * POSITION_SCALE;
    }
    *features++ = sqrtf(dot(position, position)) * POSITION_SCALE;
    *features++ = normal.x;
    *features++ = normal.y;
    *features++ = normal.z;
    *features++ = dot(normal, (vec3){SUN_DIRECTION});
    for (int octave = 0; octave < OCTAVE_COUNT; octave++) {
        for (int axis = 0; axis < 3; axis++) {
            const float angle = coordinates[axis] * (float)(1 << octave);
            *features++ = sinf(angle);
            *features++ = cosf(angle);
        }
    }
}

void network_run(const float *parameters, vec3 position, vec3 normal, network_pass *pass)
{
    network_encode(position, normal, pass->values[0]);
    for (size_t l = 0; l < LAYER_COUNT; l++) {
        const network_layer layer = network_layer_at(l);
        for (size_t j = 0; j < layer.outputs; j++) {
            const float *weights = parameters + layer.weights + (j * layer.inputs);
            float sum = parameters[layer.biases + j];
            for (size_t i = 0; i < layer.inputs; i++) {
                sum += weights[i] * pass->values[l][i];
            }
            const float gate = layer.activation == TG_ACTIVATION_SILU ? 1 / (1 + expf(-sum)) : 1;
            pass->values[l + 1][j] = sum * gate;
            pass->slopes[l][j] = gate + (sum * gate * (1 - gate));
        }
    }
}
