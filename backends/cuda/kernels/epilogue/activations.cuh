// Activations, written so that no intermediate value overflows, and so that a NaN stays one.
#pragma once

#include "cuda/kernels/ptx/basics.cuh"

// Beyond this magnitude every activation here is exactly 0 or x in f32.
constexpr float SATURATED = 128.0F;
constexpr float LOG2_E = 1.44269504089F;

// x * sigmoid(gate), where gate has the sign of x.
TG_DEVICE float sigmoid_weighted(float x, float gate)
{
    const float decay = ptx::exp2(-LOG2_E * fabsf(gate));
    return (x < 0 ? fmaxf(x, -SATURATED) * decay : x) * ptx::reciprocal(1 + decay);
}

// The probability that a standard normal variable exceeds x >= 0, by the fit that is described in
// shaders/activations.glsl.
TG_DEVICE float normal_tail(float x)
{
    constexpr float SCALE = 0.3F;
    constexpr float P[] = {0.00499954587F, 0.0129228951F,  -0.113448329F,
                           0.160042942F,   -0.0242626574F, 0.117103562F,
                           0.102579124F,   0.12041574F,    0.119647212F};

    const float t = ptx::reciprocal(fmaf(SCALE, x, 1));
    float polynomial = P[0];
#pragma unroll
    for (uint32_t i = 1; i < sizeof P / sizeof *P; i++) {
        polynomial = fmaf(polynomial, t, P[i]);
    }
    return t * polynomial * ptx::exp2(-LOG2_E / 2 * x * x);
}

// Every activation of the public header needs a definition here, or no kernel compiles.
template <tg_activation> TG_DEVICE float activate(float x, float parameter) = delete;

template <> TG_DEVICE float activate<TG_ACTIVATION_RELU>(float x, float)
{
    return ptx::max_or_nan(x, 0);
}

template <> TG_DEVICE float activate<TG_ACTIVATION_GELU>(float x, float)
{
    const float magnitude = fminf(fabsf(x), SATURATED);
    return fmaf(-magnitude, normal_tail(magnitude), ptx::max_or_nan(x, 0));
}

// Uses (1 + tanh(u)) / 2 = sigmoid(2u). The hardware's tanh has only 11 good bits.
template <> TG_DEVICE float activate<TG_ACTIVATION_GELU_TANH>(float x, float)
{
    constexpr float TWICE_ROOT_OF_TWO_OVER_PI = 1.5957691216F;
    constexpr float CUBIC_WEIGHT = 0.044715F;

    const float magnitude = fminf(fabsf(x), SATURATED);
    return sigmoid_weighted(x, TWICE_ROOT_OF_TWO_OVER_PI * magnitude *
                                   fmaf(CUBIC_WEIGHT * magnitude, magnitude, 1));
}

template <> TG_DEVICE float activate<TG_ACTIVATION_SILU>(float x, float)
{
    return sigmoid_weighted(x, x);
}
