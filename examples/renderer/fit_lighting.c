/* Fits the network to path-traced light, with Adam, and writes its parameters as f16. */
#include "network.h"
#include "scene.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DEFAULT_STEPS = 40000,
    BATCH = 128,
    PATHS = 8,
    BOUNCES = 3,
    TEST_POINTS = 1000,
    TEST_PATHS = 256
};

static const vec3 sky_colour = {0.36F, 0.46F, 0.66F};
static const float sun_radius = 0.1F; /* In radians. A large sun casts soft shadows. */
static const float pi = 3.14159265F;

/* ---- The true light ------------------------------------------------------------------------ */

static vec3 random_direction(uint64_t *random)
{
    const float height = (2 * random_unit(random)) - 1;
    const float angle = 2 * pi * random_unit(random);
    const float across = sqrtf(1 - (height * height));
    return (vec3){across * cosf(angle), height, across * sinf(angle)};
}

static scene_hit trace_from(scene_hit from, vec3 direction)
{
    return scene_trace(add_scaled(from.position, from.normal, 1e-3F), normalised(direction));
}

static float sun_in_view(scene_hit at, uint64_t *random)
{
    const vec3 to_sun = add_scaled((vec3){SUN_DIRECTION}, random_direction(random), sun_radius);
    return trace_from(at, to_sun).shape == NULL ? 1 : 0;
}

/* The light along one path, whose directions are weighted by the cosine. */
static vec3 ambient_light(scene_hit at, uint64_t *random)
{
    vec3 light = {0, 0, 0};
    vec3 kept = {1, 1, 1};
    for (int bounce = 0; bounce < BOUNCES; bounce++) {
        at = trace_from(at, add_scaled(at.normal, random_direction(random), 0.999F));
        if (at.shape == NULL) {
            return add_scaled(light, times(kept, sky_colour), 1);
        }
        kept = times(kept, at.shape->albedo);
        const float facing = fmaxf(dot(at.normal, (vec3){SUN_DIRECTION}), 0);
        light =
            add_scaled(light, times(kept, (vec3){SUN_COLOUR}), facing * sun_in_view(at, random));
    }
    return light;
}

/* One point that the camera may see. */
typedef struct sample {
    network_pass pass;
    float errors[OUTPUT_COUNT]; /* The network's light less the true one. */
} sample;

static void take_sample(const float *parameters, int paths, uint64_t *random, sample *taken)
{
    scene_hit hit = {0};
    while (hit.shape == NULL) {
        const float frame = ((FRAME_COUNT + 2) * random_unit(random)) - 1.5F;
        const scene_camera camera = scene_camera_at(frame, 2.5F);
        const float x = random_unit(random);
        hit = scene_look(&camera, x, random_unit(random));
    }
    network_run(parameters, hit.position, hit.normal, &taken->pass);
    vec3 ambient = {0, 0, 0};
    float sun = 0;
    for (int path = 0; path < paths; path++) {
        ambient = add_scaled(ambient, ambient_light(hit, random), 1);
        sun += sun_in_view(hit, random);
    }
    const float sums[OUTPUT_COUNT] = {ambient.x, ambient.y, ambient.z, sun};
    for (size_t j = 0; j < OUTPUT_COUNT; j++) {
        taken->errors[j] = taken->pass.values[LAYER_COUNT][j] - (sums[j] / (float)paths);
    }
}

/* ---- The fit ------------------------------------------------------------------------------- */

/* Adds the gradient of half the sample's squared error. */
static void add_gradient(const float *parameters, const sample *taken, float *restrict gradient)
{
    float blame[LAYER_COUNT + 1][HIDDEN_WIDTH] = {{0}}; /* The derivative by each of its values. */
    for (size_t j = 0; j < OUTPUT_COUNT; j++) {
        blame[LAYER_COUNT][j] = taken->errors[j];
    }
    for (size_t l = LAYER_COUNT; l-- > 0;) {
        const network_layer layer = network_layer_at(l);
        for (size_t j = 0; j < layer.outputs; j++) {
            const float of_sum = blame[l + 1][j] * taken->pass.slopes[l][j];
            const size_t row = layer.weights + (j * layer.inputs);
            gradient[layer.biases + j] += of_sum;
            for (size_t i = 0; i < layer.inputs; i++) {
                gradient[row + i] += of_sum * taken->pass.values[l][i];
                blame[l][i] += of_sum * parameters[row + i];
            }
        }
    }
}

static void fit(float *parameters, uint32_t steps)
{
    uint64_t random = 1;
    for (size_t l = 0; l < LAYER_COUNT; l++) {
        const network_layer layer = network_layer_at(l);
        for (size_t i = layer.weights; i < layer.biases; i++) {
            parameters[i] = ((2 * random_unit(&random)) - 1) * sqrtf(3 / (float)layer.inputs);
        }
    }
    static float gradient[PARAMETER_COUNT];
    static float mean[PARAMETER_COUNT];
    static float mean_square[PARAMETER_COUNT];
    for (uint32_t step = 0; step < steps; step++) {
        for (int i = 0; i < BATCH; i++) {
            sample taken;
            take_sample(parameters, PATHS, &random, &taken);
            add_gradient(parameters, &taken, gradient);
        }
        const float rate = 0.004F * (1 + cosf(pi * (float)step / (float)steps));
        for (size_t i = 0; i < PARAMETER_COUNT; i++) {
            mean[i] += 0.1F * (gradient[i] - mean[i]);
            mean_square[i] += 0.01F * ((gradient[i] * gradient[i]) - mean_square[i]);
            parameters[i] -= rate * mean[i] / (sqrtf(mean_square[i]) + 1e-6F);
            gradient[i] = 0;
        }
    }
}

/* Root mean square, at points that the fit has not seen. */
static double test_error(const float *parameters)
{
    uint64_t random = 2;
    double sum = 0;
    for (int i = 0; i < TEST_POINTS; i++) {
        sample taken;
        take_sample(parameters, TEST_PATHS, &random, &taken);
        for (size_t j = 0; j < OUTPUT_COUNT; j++) {
            sum += taken.errors[j] * taken.errors[j];
        }
    }
    return sqrt(sum / TEST_POINTS / OUTPUT_COUNT);
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3) {
        fail("usage: fit_lighting OUTPUT [STEPS]");
    }
    static float parameters[PARAMETER_COUNT];
    fit(parameters, argc == 3 ? parse_number("STEPS", argv[2], 0, 10000000) : DEFAULT_STEPS);
    round_to_f16(parameters, PARAMETER_COUNT);
    printf("The error is %.4f\n", test_error(parameters));

    uint16_t *halves = converted(TG_TYPE_F32, parameters, TG_TYPE_F16, PARAMETER_COUNT);
    FILE *file = fopen(argv[1], "wb");
    if (file == NULL || fwrite(halves, sizeof *halves, PARAMETER_COUNT, file) != PARAMETER_COUNT ||
        fclose(file) != 0) {
        fail("cannot write %s", argv[1]);
    }
    free(halves);
    return 0;
}
