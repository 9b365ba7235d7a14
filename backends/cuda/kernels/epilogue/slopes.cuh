// The slopes of the activations, for a gradient. The smooth ones are within 2^-19, finite at an
// infinity, and NaN at a NaN.
#pragma once

#include "cuda/kernels/epilogue/activations.cuh"

static_assert(TG_ACTIVATION_COUNT == TG_ACTIVATION_LEAKY_RELU + 1, "A new one needs a slope here.");

// Keeps a NaN.
TG_DEVICE float saturate(float z)
{
    return fabsf(z) > SATURATED ? copysignf(SATURATED, z) : z;
}

TG_DEVICE float gelu_slope(float z)
{
    constexpr float DENSITY_AT_ZERO = 0.398942280401F;
    const float tail = normal_tail(fabsf(z));
    return fmaf(DENSITY_AT_ZERO * z, ptx::exp2(-LOG2_E / 2 * z * z), z < 0 ? tail : 1 - tail);
}

// The other smooth activations are made of sigmoid(gate), where gate = linear z + cubic z^3. So one
// piece of code serves them all.
struct SigmoidForm {
    float linear, cubic;
    bool weights_z; // The activation is z sigmoid(gate), or else linear sigmoid(gate) + a constant.

    TG_DEVICE explicit SigmoidForm(tg_activation activation)
        : linear(activation == TG_ACTIVATION_TANH ? 2 : 1), cubic(0),
          weights_z(activation == TG_ACTIVATION_SILU || activation == TG_ACTIVATION_GELU_TANH)
    {
        if (activation == TG_ACTIVATION_GELU_TANH) {
            linear = TWICE_ROOT_OF_TWO_OVER_PI;
            cubic = TWICE_ROOT_OF_TWO_OVER_PI * GELU_CUBIC_WEIGHT;
        }
    }

    TG_DEVICE float slope(float z) const
    {
        const float bend = cubic * z * z;
        const float decay = ptx::exp2(-LOG2_E * fabsf(z) * (linear + bend));
        const float upper = ptx::reciprocal(1 + decay), lower = decay * upper;
        const float rise = upper * lower * fmaf(3, bend, linear); // Of the sigmoid, along z.
        return weights_z ? fmaf(z, rise, z < 0 ? lower : upper) : linear * rise;
    }
};

// Replaces values of Z by their slopes, for any activation but ReLU. Many kernels have this code,
// so it is kept short: a few values at a time take turns at the front.
template <uint32_t COUNT>
TG_DEVICE void find_slopes(tg_activation activation, float parameter, float (&z)[COUNT])
{
    if (activation == TG_ACTIVATION_LEAKY_RELU) {
#pragma unroll
        for (float &value : z) {
            value = value > 0 ? 1 : parameter;
        }
        return;
    }
    constexpr uint32_t TOGETHER = 4;
    static_assert(COUNT % TOGETHER == 0);
    const SigmoidForm form(activation);
#pragma unroll 1
    for (uint32_t done = 0; done < COUNT; done += TOGETHER) {
        float slopes[TOGETHER];
        with_constant<2>(activation == TG_ACTIVATION_GELU, [&](auto is_gelu) {
#pragma unroll
            for (uint32_t i = 0; i < TOGETHER; i++) {
                slopes[i] = is_gelu ? gelu_slope(saturate(z[i])) : form.slope(saturate(z[i]));
            }
        });
#pragma unroll
        for (uint32_t i = 0; i < COUNT; i++) {
            z[i] = i + TOGETHER < COUNT ? z[(i + TOGETHER) % COUNT] : slopes[i % TOGETHER];
        }
    }
}
