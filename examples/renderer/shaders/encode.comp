// Writes each pixel's row of the network's input, as network_encode does.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "pixel.glsl"

layout(binding = 3) writeonly buffer feature_matrix
{
    uint pairs[]; // Of f16.
};

void main()
{
    if (is_outside()) {
        return;
    }
    vec3 position = imageLoad(positions, pixel()).xyz;
    vec3 normal = imageLoad(normals, pixel()).xyz;
    int at = row() * (FEATURE_COUNT / 2);
    pairs[at++] = packHalf2x16(position.xy * POSITION_SCALE);
    pairs[at++] = packHalf2x16(vec2(position.z, length(position)) * POSITION_SCALE);
    pairs[at++] = packHalf2x16(normal.xy);
    pairs[at++] = packHalf2x16(vec2(normal.z, dot(normal, vec3(SUN_DIRECTION))));
    for (int octave = 0; octave < OCTAVE_COUNT; octave++) {
        for (int axis = 0; axis < 3; axis++) {
            float angle = position[axis] * (1 << octave);
            pairs[at++] = packHalf2x16(vec2(sin(angle), cos(angle)));
        }
    }
}
