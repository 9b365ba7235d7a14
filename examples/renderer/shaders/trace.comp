// Makes a batch of samples to learn from. Each is a pixel drawn at random, with the light that a
// few paths find there. That is noisy, but the noise averages out over the frames.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "g_buffer.glsl"
#include "lesson.glsl"

struct shape { // As scene_shape.
    vec3 centre;
    float radius;
    vec3 albedo;
    float gloss;
};
layout(binding = BIND_SHAPES) readonly buffer scene
{
    shape shapes[];
};
layout(binding = BIND_SAMPLE_FEATURES) writeonly buffer feature_matrix
{
    uint features[]; // Pairs of f16.
};
layout(binding = BIND_TRUE_LIGHT) writeonly buffer light_matrix
{
    uvec2 lights[]; // Four f16: the ambient colour, and how much of the sun is in view.
};
#include "features.glsl"

const int path_count = 8;
const int bounce_count = 3;
const int most_draws = 16; // In search of a pixel that is not the backdrop.
const vec3 sky_colour = vec3(0.36, 0.46, 0.66);
const float sun_radius = 0.1;  // In radians. A large sun casts soft shadows.
const float clearance = 1e-3;  // So that a ray does not hit the surface that it leaves.
const float under_one = 0.999; // So that a random direction never cancels the normal.
const float pi = 3.14159265;

// ---- Chance ----------------------------------------------------------------------------------

uint random_state;

// O'Neill's 32-bit PCG, RXS-M-XS.
uint random_bits()
{
    random_state = random_state * 747796405u + 2891336453u;
    uint word = ((random_state >> ((random_state >> 28) + 4)) ^ random_state) * 277803737u;
    return (word >> 22) ^ word;
}

// In [0, 1), from as many bits as a float holds.
float random_unit()
{
    return float(random_bits() >> 8) / float(1 << 24);
}

vec3 random_direction()
{
    float height = 2 * random_unit() - 1;
    float angle = 2 * pi * random_unit();
    float across = sqrt(1 - height * height);
    return vec3(across * cos(angle), height, across * sin(angle));
}

ivec2 random_pixel()
{
    return ivec2(uvec2(random_bits(), random_bits()) % uvec2(imageSize(positions)));
}

// ---- Rays ------------------------------------------------------------------------------------

struct surface {
    vec3 position, normal, albedo;
};

// Not positive if the ray misses.
float distance_to(shape target, vec3 origin, vec3 direction)
{
    if (target.radius == 0) {
        float travel = direction.y < 0 ? -origin.y / direction.y : 0;
        return length(origin + direction * travel) < FLOOR_RADIUS ? travel : 0;
    }
    float along = dot(target.centre - origin, direction);
    vec3 aside = target.centre - origin - direction * along;
    float half_chord_squared = target.radius * target.radius - dot(aside, aside);
    return half_chord_squared > 0 ? along - sqrt(half_chord_squared) : 0;
}

// Moves `at` to the surface that it sees in that direction. Returns false if it sees the sky.
bool follow(inout surface at, vec3 direction)
{
    vec3 origin = at.position + at.normal * clearance;
    direction = normalize(direction);
    float nearest = 0;
    for (int i = 0; i < SHAPE_COUNT; i++) {
        float travel = distance_to(shapes[i], origin, direction);
        if (travel > 0 && (nearest == 0 || travel < nearest)) {
            nearest = travel;
            at.position = origin + direction * travel;
            at.normal =
                shapes[i].radius == 0 ? vec3(0, 1, 0) : normalize(at.position - shapes[i].centre);
            at.albedo = shapes[i].albedo;
        }
    }
    return nearest > 0;
}

float sun_in_view(surface at)
{
    return follow(at, vec3(SUN_DIRECTION) + sun_radius * random_direction()) ? 0 : 1;
}

// The light along one path, whose directions are weighted by the cosine.
vec3 ambient_light(surface at)
{
    vec3 light = vec3(0);
    vec3 kept = vec3(1);
    for (int bounce = 0; bounce < bounce_count; bounce++) {
        if (!follow(at, at.normal + under_one * random_direction())) {
            return light + kept * sky_colour;
        }
        kept *= at.albedo;
        float facing = max(dot(at.normal, vec3(SUN_DIRECTION)), 0);
        light += kept * vec3(SUN_COLOUR) * facing * sun_in_view(at);
    }
    return light;
}

void main()
{
    uint row = gl_GlobalInvocationID.x;
    if (row >= batch) {
        return;
    }
    random_state = frame;
    random_state = random_bits() + row;
    random_state = random_bits();

    ivec2 pixel = random_pixel();
    for (int draws = 1; draws < most_draws && is_backdrop(pixel); draws++) {
        pixel = random_pixel();
    }
    surface at = surface(imageLoad(positions, pixel).xyz, imageLoad(normals, pixel).xyz, vec3(1));
    encode(row, at.position, at.normal);

    vec4 light = vec4(0);
    for (int path = 0; path < path_count; path++) {
        light += vec4(ambient_light(at), sun_in_view(at)) / path_count;
    }
    lights[row] = uvec2(packHalf2x16(light.xy), packHalf2x16(light.zw));
}
