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
layout(binding = 6) writeonly buffer d_operand
{
    uint d;
};
layout(binding = 7) writeonly buffer workspace_operand
{
    uint workspace;
};

void main()
{
    if (gl_GlobalInvocationID.x > 0) {
        d = workspace = a + b + c + bias + scales + offsets;
    }
}
