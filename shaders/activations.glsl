// Activations, written so that no intermediate value overflows. Drivers' tanh is avoided: some
// build it from exponentials, and return infinity over infinity for large arguments. Results are
// precise, so that every pipeline rounds them alike.

layout(constant_id = TG_ID_SLOPE) const uint SLOPE_BITS = 0;

// Beyond this magnitude an activation that levels off is exactly 0, 1 or x in f32.
const float SATURATED = 128.0;

// x * sigmoid(gate), where gate has the sign of x.
float sigmoid_weighted(float x, float gate)
{
    const float decay = exp(-abs(gate));
    precise const float y = (x < 0.0 ? max(x, -SATURATED) * decay : x) / (1.0 + decay);
    return y;
}

// The probability that a standard normal variable exceeds x >= 0, as t * P(t) * exp(-x^2 / 2) with
// t = 1 / (1 + SCALE * x). P is a minimax fit whose relative error is 1.2e-7 up to x = 14.5,
// where the result underflows.
float normal_tail(float x)
{
    const float SCALE = 0.3;
    const float P[] = {0.00499954587, 0.0129228951, -0.113448329, 0.160042942, -0.0242626574,
                       0.117103562,   0.102579124,  0.12041574,   0.119647212};

    precise const float t = 1.0 / multiply_add(SCALE, x, 1.0);
    float polynomial = P[0];
    [[unroll]] for (int i = 1; i < P.length(); i++) {
        polynomial = multiply_add(polynomial, t, P[i]);
    }
    precise const float exponent = -0.5 * x * x;
    precise const float tail = t * polynomial * exp(exponent);
    return tail;
}

float gelu(float x)
{
    const float magnitude = min(abs(x), SATURATED);
    precise const float y = max(x, 0.0) - magnitude * normal_tail(magnitude);
    return y;
}

// Uses (1 + tanh(u)) / 2 = sigmoid(2u).
float gelu_tanh(float x)
{
    const float TWICE_ROOT_OF_TWO_OVER_PI = 1.5957691216;
    const float CUBIC_WEIGHT = 0.044715;

    const float bounded = clamp(x, -SATURATED, SATURATED);
    precise const float weighted = CUBIC_WEIGHT * bounded;
    precise const float gate =
        TWICE_ROOT_OF_TWO_OVER_PI * bounded * multiply_add(weighted, bounded, 1.0);
    return sigmoid_weighted(x, gate);
}

float sigmoid(float x)
{
    const float decay = exp(-min(abs(x), SATURATED));
    precise const float y = (x < 0.0 ? decay : 1.0) / (1.0 + decay);
    return y;
}

// Near zero the exponentials would cancel. There it is Lambert's continued fraction, cut short at
// 9, whose relative error is under 5e-9.
float hyperbolic_tangent(float x)
{
    const float FRACTION_BELOW = 0.75;
    const vec3 NUMERATOR = vec3(1.0, 105.0, 945.0), DENOMINATOR = vec3(15.0, 420.0, 945.0);

    const float magnitude = min(abs(x), SATURATED);
    precise const float square = magnitude * magnitude;
    precise const float ratio =
        multiply_add(multiply_add(NUMERATOR[0], square, NUMERATOR[1]), square, NUMERATOR[2]) /
        multiply_add(multiply_add(DENOMINATOR[0], square, DENOMINATOR[1]), square, DENOMINATOR[2]);
    const float decay = exp(-2.0 * magnitude);
    precise const float beyond = (1.0 - decay) / (1.0 + decay);
    precise const float y = magnitude < FRACTION_BELOW ? x * ratio : x < 0.0 ? -beyond : beyond;
    return y;
}

#if TG_ACTIVATION_COUNT != 8
#error An activation with no branch below would be taken for none.
#endif

float activate(float x)
{
    float y = x;
    if (ACTIVATION == TG_ACTIVATION_RELU) {
        y = max(x, 0.0);
    } else if (ACTIVATION == TG_ACTIVATION_GELU) {
        y = gelu(x);
    } else if (ACTIVATION == TG_ACTIVATION_GELU_TANH) {
        y = gelu_tanh(x);
    } else if (ACTIVATION == TG_ACTIVATION_SILU) {
        y = sigmoid_weighted(x, clamp(x, -SATURATED, SATURATED));
    } else if (ACTIVATION == TG_ACTIVATION_SIGMOID) {
        y = sigmoid(x);
    } else if (ACTIVATION == TG_ACTIVATION_TANH) {
        y = hyperbolic_tangent(x);
    } else if (ACTIVATION == TG_ACTIVATION_LEAKY_RELU) {
        precise const float leaked = uintBitsToFloat(SLOPE_BITS) * x;
        y = x < 0.0 ? leaked : x;
    }
    return is_nan(x) ? x : y; // min and max may drop a NaN.
}
