// One step of Adam. Each thread moves two of the f32 parameters, and rounds them to a pair of f16
// for the products. Weights and biases are all alike to it.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "lesson.glsl"

layout(binding = BIND_GRADIENTS) readonly buffer gradient_array
{
    vec2 gradients[]; // Summed over the batch.
};
layout(binding = BIND_MOMENTS) buffer moment_array
{
    vec4 moments[]; // The running means of two gradients, and of their squares.
};
layout(binding = BIND_MASTERS) buffer master_array
{
    vec2 masters[];
};
layout(binding = BIND_PARAMETERS) writeonly buffer parameter_array
{
    uint parameters[];
};

const vec4 forgetting = vec4(0.1, 0.1, 0.01, 0.01); // 1 - beta, for each of those means.
const float epsilon = 1e-8;

void main()
{
    uint pair = gl_GlobalInvocationID.x;
    if (pair >= masters.length()) {
        return;
    }
    vec2 gradient = gradients[pair] / batch;
    vec4 means = mix(moments[pair], vec4(gradient, gradient * gradient), forgetting);
    moments[pair] = means;
    masters[pair] -= learning_rate * means.xy / (sqrt(means.zw) + epsilon);
    parameters[pair] = packHalf2x16(masters[pair]);
}
