// Activations, written so that no intermediate value overflows, and so that a NaN stays one.
#pragma once

#include "cuda/kernels/ptx/basics.cuh"

// Beyond this magnitude, an activation that levels off is exactly 0, 1 or x in f32.
constexpr float SATURATED = 128.0F;
constexpr float LOG2_E = 1.44269504089F;
constexpr float TWICE_ROOT_OF_TWO_OVER_PI = 1.5957691216F, GELU_CUBIC_WEIGHT = 0.044715F;

// The coefficients start with the highest power's.
template <uint32_t COUNT> TG_DEVICE float polynomial(const float (&coefficients)[COUNT], float x)
{
    float value = coefficients[0];
#pragma unroll
    for (uint32_t i = 1; i < COUNT; i++) {
        value = fmaf(value, x, coefficients[i]);
    }
    return value;
}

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
    return t * polynomial(P, t) * ptx::exp2(-LOG2_E / 2 * x * x);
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
    const float magnitude = fminf(fabsf(x), SATURATED);
    return sigmoid_weighted(x, TWICE_ROOT_OF_TWO_OVER_PI * magnitude *
                                   fmaf(GELU_CUBIC_WEIGHT * magnitude, magnitude, 1));
}

template <> TG_DEVICE float activate<TG_ACTIVATION_SILU>(float x, float)
{
    return sigmoid_weighted(x, x);
}

// Far below zero the result is about exp(x), which would magnify the rounding of x * LOG2_E. So
// what that rounding lost is found, and put back to first order.
template <> TG_DEVICE float activate<TG_ACTIVATION_SIGMOID>(float x, float)
{
    constexpr float LN_2 = 0.693147182F, REST_OF_LN_2 = -1.90465432e-9F;

    const float exponent = ptx::max_or_nan(-fabsf(x), -SATURATED), binary = exponent * LOG2_E;
    const float lost = fmaf(binary, -REST_OF_LN_2, fmaf(binary, -LN_2, exponent));
    const float rough = ptx::exp2(binary), decay = fmaf(rough, lost, rough);
    return (x < 0 ? decay : 1) * ptx::reciprocal(1 + decay);
}

// Near zero 1 - 2 * sigmoid(-2x) would cancel. There it is x + x^3 P(x^2), where P is the minimax
// fit whose relative error is 0.62 * 2^-24.
template <> TG_DEVICE float activate<TG_ACTIVATION_TANH>(float x, float)
{
    constexpr float FITTED_BELOW = 0.55F;
    constexpr float P[] = {0.0164374951F, -0.0526717678F, 0.133207247F, -0.333329469F};

    const float magnitude = fabsf(x), square = x * x;
    const float decay = ptx::exp2(-2 * LOG2_E * magnitude);
    const float near_zero = fmaf(square * polynomial(P, square), magnitude, magnitude);
    const float beyond = fmaf(-2 * decay, ptx::reciprocal(1 + decay), 1);
    return copysignf(magnitude < FITTED_BELOW ? near_zero : beyond, x);
}

template <> TG_DEVICE float activate<TG_ACTIVATION_LEAKY_RELU>(float x, float slope)
{
    return x < 0 ? slope * x : x;
}
