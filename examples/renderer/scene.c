#include "scene.h"

#include <stddef.h>

const scene_shape scene_shapes[SHAPE_COUNT] = {
    {{0, 0, 0}, 0, {0.62F, 0.60F, 0.58F}, 0},
    {{0, 0.85F, -0.3F}, 0.85F, {0.85F, 0.83F, 0.80F}, 0.8F},
    {{-1.45F, 0.55F, 0.1F}, 0.55F, {0.80F, 0.07F, 0.04F}, 0.8F},
    {{1.5F, 0.6F, 0.2F}, 0.6F, {0.02F, 0.32F, 0.50F}, 0.8F},
    {{0.45F, 0.32F, 1.0F}, 0.32F, {0.90F, 0.48F, 0.03F}, 0.8F},
    {{-0.65F, 0.22F, 1.25F}, 0.22F, {0.10F, 0.45F, 0.12F}, 0.8F},
    {{-2.45F, 0.3F, -0.5F}, 0.3F, {0.90F, 0.48F, 0.03F}, 0.8F},
    {{2.2F, 0.24F, 1.15F}, 0.24F, {0.80F, 0.07F, 0.04F}, 0.8F},
    {{-1.9F, 0.18F, 1.1F}, 0.18F, {0.02F, 0.32F, 0.50F}, 0.8F},
};

scene_camera scene_camera_at(float frame, float aspect_ratio)
{
    const float angle = 0.2F * (frame - (FRAME_COUNT - 1));
    const float half_height = 0.2F;
    const vec3 target = {0, 0.45F, 0};
    const vec3 eye = {7 * sinf(angle), 3, 7 * cosf(angle)};
    const vec3 forward = normalised(add_scaled(target, eye, -1));
    const vec3 right = normalised(cross(forward, (vec3){0, 1, 0}));
    return (scene_camera){eye, scaled(right, half_height * aspect_ratio),
                          scaled(cross(right, forward), half_height), forward};
}

/* Not positive if the ray misses. */
static float distance_to(const scene_shape *shape, vec3 origin, vec3 direction)
{
    if (shape->radius == 0) {
        const float distance = direction.y < 0 ? -origin.y / direction.y : 0;
        const vec3 landing = add_scaled(origin, direction, distance);
        return dot(landing, landing) < FLOOR_RADIUS * FLOOR_RADIUS ? distance : 0;
    }
    const vec3 to_centre = add_scaled(shape->centre, origin, -1);
    const float along = dot(to_centre, direction);
    const vec3 aside = add_scaled(to_centre, direction, -along);
    const float half_chord_squared = (shape->radius * shape->radius) - dot(aside, aside);
    return half_chord_squared > 0 ? along - sqrtf(half_chord_squared) : 0;
}

static scene_hit trace(vec3 origin, vec3 unit_direction)
{
    scene_hit hit = {.normal = {0, 1, 0}};
    float nearest = 0;
    for (const scene_shape *shape = scene_shapes; shape < scene_shapes + SHAPE_COUNT; shape++) {
        const float distance = distance_to(shape, origin, unit_direction);
        if (distance > 0 && (hit.shape == NULL || distance < nearest)) {
            hit.shape = shape;
            nearest = distance;
        }
    }
    hit.position = add_scaled(origin, unit_direction, nearest);
    if (hit.shape != NULL && hit.shape->radius > 0) {
        hit.normal = normalised(add_scaled(hit.position, hit.shape->centre, -1));
    }
    return hit;
}

scene_hit scene_look(const scene_camera *camera, float x, float y)
{
    const vec3 across = add_scaled(camera->forward, camera->right, (2 * x) - 1);
    return trace(camera->eye, normalised(add_scaled(across, camera->up, 1 - (2 * y))));
}
