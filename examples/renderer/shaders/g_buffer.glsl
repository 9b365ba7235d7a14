// The G-buffer, as the compute passes read it.
layout(binding = 0, rgba32f) uniform readonly image2D positions;
layout(binding = 1, rgba16f) uniform readonly image2D normals; // And the gloss.
layout(binding = 2, rgba16f) uniform readonly image2D albedos; // And the coverage.

bool is_backdrop(ivec2 pixel)
{
    return imageLoad(albedos, pixel).a <= 0;
}
