#ifndef RENDERER_VECTOR_H
#define RENDERER_VECTOR_H

#include <math.h>

typedef struct vec3 {
    float x, y, z;
} vec3;

/* a + b * scale */
static inline vec3 add_scaled(vec3 a, vec3 b, float scale)
{
    return (vec3){a.x + (b.x * scale), a.y + (b.y * scale), a.z + (b.z * scale)};
}

static inline vec3 scaled(vec3 a, float scale)
{
    return (vec3){a.x * scale, a.y * scale, a.z * scale};
}

static inline vec3 times(vec3 a, vec3 b)
{
    return (vec3){a.x * b.x, a.y * b.y, a.z * b.z};
}

static inline float dot(vec3 a, vec3 b)
{
    return (a.x * b.x) + (a.y * b.y) + (a.z * b.z);
}

static inline vec3 cross(vec3 a, vec3 b)
{
    return (vec3){(a.y * b.z) - (a.z * b.y), (a.z * b.x) - (a.x * b.z), (a.x * b.y) - (a.y * b.x)};
}

static inline vec3 normalised(vec3 a)
{
    return scaled(a, 1 / sqrtf(dot(a, a)));
}

#endif
