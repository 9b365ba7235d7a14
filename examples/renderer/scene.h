/* Some spheres on a floor, and a camera that circles them. */
#ifndef RENDERER_SCENE_H
#define RENDERER_SCENE_H

#include "shaders/constants.h"
#include "vector.h"

enum { FRAME_COUNT = 6 };

/* These two are push constants, in which a vec3 starts on a multiple of 16 bytes. */
typedef struct scene_camera {
    _Alignas(16) vec3 eye;
    _Alignas(
        16) vec3 right; /* With `up`, from the picture's centre to its edges, one unit ahead. */
    _Alignas(16) vec3 up;
    _Alignas(16) vec3 forward;
} scene_camera;

typedef struct scene_shape {
    vec3 centre;
    float radius; /* 0 for the floor. */
    vec3 albedo;
    float gloss;
} scene_shape;

extern const scene_shape scene_shapes[SHAPE_COUNT];

scene_camera scene_camera_at(float frame, float aspect_ratio);

/* The rest is for the check, which casts rays where the renderer rasterises. */
typedef struct scene_hit {
    const scene_shape *shape; /* NULL if the ray left the scene. */
    vec3 position, normal;
} scene_hit;

/* What the camera sees at x and y, which go from 0 at the top left to 1. */
scene_hit scene_look(const scene_camera *camera, float x, float y);

#endif
