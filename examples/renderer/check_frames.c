/* Draws the renderer's frames again on the CPU, by casting rays, and compares its PNGs with them.
 */
#include "network.h"
#include "scene.h"
#include "support.h"

#include <stb_image.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Of 255. Rounding to a byte takes half a level, and the G-buffer and the layers hold f16. */
enum { TOLERANCE = 2 };

static void encode(vec3 position, vec3 normal, float features[FEATURE_COUNT])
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

/* Turns the features into the light, in f32. The parameters are in a file's order. */
static void run_network(const float *parameters, float values[HIDDEN_WIDTH])
{
    size_t inputs = FEATURE_COUNT;
    for (int layer = 0; layer < LAYER_COUNT; layer++) {
        const bool is_hidden = layer < HIDDEN_COUNT;
        const size_t outputs = is_hidden ? HIDDEN_WIDTH : OUTPUT_COUNT;
        const float *biases = parameters + (outputs * inputs);
        float results[HIDDEN_WIDTH];
        for (size_t j = 0; j < outputs; j++) {
            float sum = biases[j];
            for (size_t i = 0; i < inputs; i++) {
                sum += parameters[(j * inputs) + i] * values[i];
            }
            results[j] = is_hidden ? sum / (1 + expf(-sum)) : sum;
        }
        memcpy(values, results, outputs * sizeof *values);
        parameters = biases + outputs;
        inputs = outputs;
    }
}

static vec3 shade(const float *parameters, vec3 eye, scene_hit hit)
{
    if (hit.shape == NULL) {
        return (vec3){BACKDROP_COLOUR};
    }
    float light[HIDDEN_WIDTH];
    encode(hit.position, hit.normal, light);
    run_network(parameters, light);
    const vec3 ambient = {fmaxf(light[0], 0), fmaxf(light[1], 0), fmaxf(light[2], 0)};

    const vec3 to_sun = {SUN_DIRECTION};
    const vec3 sun = scaled((vec3){SUN_COLOUR},
                            fminf(fmaxf(light[3], 0), 1) * fmaxf(dot(hit.normal, to_sun), 0));
    const vec3 to_eye = normalised(add_scaled(eye, hit.position, -1));
    const vec3 halfway = normalised(add_scaled(to_eye, to_sun, 1));
    const float highlight = powf(fmaxf(dot(hit.normal, halfway), 0), GLOSS_EXPONENT);
    const vec3 colour = add_scaled(times(hit.shape->albedo, add_scaled(ambient, sun, 1)), sun,
                                   hit.shape->gloss * highlight);

    const float beyond = hypotf(hit.position.x, hit.position.z) - FLOOR_SOLID_RADIUS;
    const float t =
        hit.shape->radius == 0 ? fmaxf(beyond, 0) / (FLOOR_RADIUS - FLOOR_SOLID_RADIUS) : 0;
    const float fade = t * t * (3 - (2 * t));
    return add_scaled(scaled(colour, 1 - fade), (vec3){BACKDROP_COLOUR}, fade);
}

static float difference(vec3 colour, const uint8_t *pixel)
{
    const float channels[3] = {colour.x, colour.y, colour.z};
    float most = 0;
    for (int i = 0; i < 3; i++) {
        const float level = 255 * sqrtf(1 - expf(-EXPOSURE * channels[i]));
        most = isnan(level) ? INFINITY : fmaxf(most, fabsf(level - (float)pixel[i]));
    }
    return most;
}

/* Within half a pixel of an outline, triangles and rays may find different shapes. */
static bool is_on_outline(const scene_camera *camera, float x, float y, float width, float height)
{
    const scene_shape *shape = scene_look(camera, x / width, y / height).shape;
    return scene_look(camera, (x + 1) / width, y / height).shape != shape ||
           scene_look(camera, x / width, (y + 1) / height).shape != shape ||
           scene_look(camera, (x + 1) / width, (y + 1) / height).shape != shape;
}

static bool check_frame(const float *parameters, int frame)
{
    char path[32];
    snprintf(path, sizeof path, "frame-%d.png", frame);
    int columns = 0;
    int rows = 0;
    uint8_t *pixels = stbi_load(path, &columns, &rows, NULL, 3);
    if (pixels == NULL) {
        fail("cannot read %s: %s", path, stbi_failure_reason());
    }
    const float width = (float)columns;
    const float height = (float)rows;
    const scene_camera camera = scene_camera_at((float)frame, width / height);
    const uint8_t *pixel = pixels;
    float most = 0;
    int compared = 0;
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++, pixel += 3) {
            const float x = (float)column;
            const float y = (float)row;
            if (!is_on_outline(&camera, x, y, width, height)) {
                const scene_hit hit = scene_look(&camera, (x + 0.5F) / width, (y + 0.5F) / height);
                most = fmaxf(most, difference(shade(parameters, camera.eye, hit), pixel));
                compared++;
            }
        }
    }
    stbi_image_free(pixels);
    printf("%s: %d of %d pixels compared; the largest difference is %.1f of 255: %s\n", path,
           compared, columns * rows, most, most <= TOLERANCE ? "right" : "WRONG");
    return most <= TOLERANCE;
}

int main(int argc, char **argv)
{
    if (argc > 2) {
        fail("usage: check_frames [WEIGHTS]");
    }
    uint16_t *halves = network_read(argc == 2 ? argv[1] : DEFAULT_WEIGHTS);
    float *parameters = converted(TG_TYPE_F16, halves, TG_TYPE_F32, PARAMETER_COUNT);
    int wrong = 0;
    for (int frame = 0; frame < FRAME_COUNT; frame++) {
        wrong += !check_frame(parameters, frame);
    }
    free(parameters);
    free(halves);
    return wrong > 0;
}
