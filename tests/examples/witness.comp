// To the validation layer, which reads the code, this touches all that a product does. It is
// dispatched with one thread, so it touches nothing.
#version 460

layout(binding = 0) readonly buffer a_operand
{
    uint a;
};
layout(binding = 1) readonly buffer b_operand
{
    uint b;
};
layout(binding = 2) readonly buffer c_operand
{
    uint c;
};
layout(binding = 3) readonly buffer bias_operand
{
    uint bias;
};
layout(binding = 4) readonly buffer scales_operand
{
    uint scales;
};
layout(binding = 5) readonly buffer offsets_operand
{
    uint offsets;
};
layout(binding = 6) readonly buffer groups_operand
{
    uint groups;
};
layout(binding = 7) readonly buffer read_pre_activation_operand
{
    uint read_pre_activation;
};
layout(binding = 8) writeonly buffer d_operand
{
    uint d;
};
layout(binding = 9) writeonly buffer workspace_operand
{
    uint workspace;
};
layout(binding = 10) writeonly buffer kept_pre_activation_operand
{
    uint kept_pre_activation;
};
layout(binding = 11) writeonly buffer bias_gradient_operand
{
    uint bias_gradient;
};

void main()
{
    if (gl_GlobalInvocationID.x > 0) {
        d = workspace = kept_pre_activation = bias_gradient =
            a + b + c + bias + scales + offsets + groups + read_pre_activation;
    }
}
