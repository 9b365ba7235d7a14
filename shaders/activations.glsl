// Activations, written so that no intermediate value overflows. Drivers' tanh is avoided: some
// build it from exponentials, and return infinity over infinity for large arguments. Results are
// precise, so that every pipeline rounds them alike.

// The values of tg_activation.
const uint RELU = 1, GELU = 2, GELU_TANH = 3, SILU = 4;

// Beyond this magnitude every activation here is exactly 0 or x in f32.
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

float activate(float x)
{
    float y = x;
    if (ACTIVATION == RELU) {
        y = max(x, 0.0);
    } else if (ACTIVATION == GELU) {
        y = gelu(x);
    } else if (ACTIVATION == GELU_TANH) {
        y = gelu_tanh(x);
    } else if (ACTIVATION == SILU) {
        y = sigmoid_weighted(x, clamp(x, -SATURATED, SATURATED));
    }
    return is_nan(x) ? x : y; // min and max may drop a NaN.
}
