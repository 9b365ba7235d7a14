// Shades each pixel with the light that the network found for it.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "pixel.glsl"

layout(binding = BIND_ROWS) readonly buffer row_of_each_pixel
{
    uint rows[];
};
layout(binding = BIND_LIGHT) readonly buffer light_matrix
{
    uvec2 lights[]; // Four f16: the ambient colour, and how much of the sun is in view.
};
layout(binding = BIND_PICTURE) writeonly buffer picture
{
    uint colours[]; // RGBA8.
};

vec3 shade(vec3 albedo)
{
    vec3 position = imageLoad(positions, pixel()).xyz;
    // The highlight's exponent would magnify f16's error in the normal's length.
    vec3 normal = normalize(imageLoad(normals, pixel()).xyz);
    float gloss = imageLoad(normals, pixel()).w;
    uvec2 halves = lights[rows[pixel_index()]];
    vec4 light = vec4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y));

    vec3 sun = vec3(SUN_COLOUR) * clamp(light.w, 0, 1) * max(dot(normal, vec3(SUN_DIRECTION)), 0);
    vec3 halfway = normalize(normalize(eye - position) + vec3(SUN_DIRECTION));
    float highlight = gloss * pow(max(dot(normal, halfway), 0), GLOSS_EXPONENT);
    return albedo * (max(light.rgb, 0) + sun) + highlight * sun;
}

void main()
{
    if (is_outside()) {
        return;
    }
    vec3 colour = vec3(BACKDROP_COLOUR);
    if (!is_backdrop(pixel())) {
        vec4 albedo = imageLoad(albedos, pixel());
        colour = mix(colour, shade(albedo.rgb), albedo.a);
    }
    colours[pixel_index()] = packUnorm4x8(vec4(sqrt(1 - exp(-EXPOSURE * colour)), 1));
}
