#version 460
#extension GL_GOOGLE_include_directive : require
#include "constants.h"
#include "push.glsl"

layout(location = 0) in vec3 on_triangle;
layout(location = 0) out vec4 position;
layout(location = 1) out vec4 normal_and_gloss;
layout(location = 2) out vec4 albedo_and_coverage;

void main()
{
    if (radius == 0) {
        float fade = smoothstep(FLOOR_SOLID_RADIUS, FLOOR_RADIUS, length(on_triangle));
        position = vec4(on_triangle, 0);
        normal_and_gloss = vec4(0, 1, 0, gloss);
        albedo_and_coverage = vec4(albedo, 1 - fade);
        return;
    }
    // The triangles lie just inside the sphere, so step back along the ray to its surface.
    vec3 ray = normalize(on_triangle - eye);
    vec3 aside = on_triangle - centre - ray * dot(on_triangle - centre, ray);
    vec3 from_centre = aside - ray * sqrt(max(radius * radius - dot(aside, aside), 0));
    position = vec4(centre + from_centre, 0);
    normal_and_gloss = vec4(from_centre / radius, gloss);
    albedo_and_coverage = vec4(albedo, 1);
}
