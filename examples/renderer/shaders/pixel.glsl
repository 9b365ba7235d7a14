// What the two compute passes share. Each runs once for each pixel.
#include "constants.h"
#include "push.glsl"

layout(local_size_x = WORKGROUP_SIDE, local_size_y = WORKGROUP_SIDE) in;
layout(binding = 0, rgba32f) uniform readonly image2D positions;
layout(binding = 1, rgba16f) uniform readonly image2D normals;
layout(binding = 2, rgba16f) uniform readonly image2D albedos;

ivec2 pixel()
{
    return ivec2(gl_GlobalInvocationID);
}

bool is_outside()
{
    return any(greaterThanEqual(pixel(), imageSize(positions)));
}

// The pixel's row in the network's matrices.
int row()
{
    return pixel().y * imageSize(positions).x + pixel().x;
}
