// What the passes that train share. The push constants are a `lesson` of main.c.
#include "constants.h"

layout(local_size_x = WORKGROUP_SIZE) in;
layout(push_constant) uniform lesson
{
    uint batch, frame;
    float learning_rate;
};
