// Gives each pixel that the scene covers a row of the network's input. The backdrop needs no light.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "pixel.glsl"

layout(binding = BIND_ROW_RANGE) buffer row_range
{
    uint first_row, end_row; // Tilegemm's offsets for one group. Both start the frame at 0.
};
layout(binding = BIND_ROWS) writeonly buffer row_of_each_pixel
{
    uint rows[];
};
layout(binding = BIND_FEATURES) writeonly buffer feature_matrix
{
    uint features[]; // Pairs of f16.
};
#include "features.glsl"

void main()
{
    if (is_outside() || is_backdrop(pixel())) {
        return;
    }
    uint row = atomicAdd(end_row, 1);
    rows[pixel_index()] = row;
    encode(row, imageLoad(positions, pixel()).xyz, imageLoad(normals, pixel()).xyz);
}
