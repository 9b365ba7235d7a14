// Stands in for OpFDot2MixAcc32VALVE, which no CPU driver has.
float add_f16_dot_product(f16vec2 a, f16vec2 b, float sum)
{
    return dot(vec2(a), vec2(b)) + sum;
}
