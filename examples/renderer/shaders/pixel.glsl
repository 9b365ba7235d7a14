// What the passes that run once for each pixel share.
#include "constants.h"
#include "g_buffer.glsl"
#include "push.glsl"

layout(local_size_x = WORKGROUP_SIDE, local_size_y = WORKGROUP_SIDE) in;

ivec2 pixel()
{
    return ivec2(gl_GlobalInvocationID);
}

bool is_outside()
{
    return any(greaterThanEqual(pixel(), imageSize(positions)));
}

int pixel_index()
{
    return pixel().y * imageSize(positions).x + pixel().x;
}
