// Wraps a grid around a sphere, or lays it flat for the floor.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "constants.h"
#include "push.glsl"

layout(location = 0) out vec3 position;

const float pi = 3.14159265;
const float near_plane = 0.5;
const ivec2 corners[6] = {{0, 0}, {1, 0}, {0, 1}, {0, 1}, {1, 0}, {1, 1}};

void main()
{
    int quad = gl_VertexIndex / 6;
    ivec2 point = ivec2(quad % GRID_SIDE, quad / GRID_SIDE) + corners[gl_VertexIndex % 6];
    if (radius == 0) {
        position = vec3(point.x * 2.0 / GRID_SIDE - 1, 0, point.y * 2.0 / GRID_SIDE - 1);
        position *= FLOOR_RADIUS;
    } else {
        float around = 2 * pi * (point.x % GRID_SIDE) / GRID_SIDE;
        float down = pi * point.y / GRID_SIDE;
        position =
            centre + radius * vec3(sin(down) * cos(around), cos(down), sin(down) * sin(around));
    }
    vec3 ray = position - eye;
    float depth = dot(ray, forward);
    gl_Position = vec4(dot(ray, right) / dot(right, right), -dot(ray, up) / dot(up, up),
                       depth - near_plane, depth);
}
