// Activations, written so that no intermediate value overflows. Drivers' tanh is avoided: some
// build it from exponentials, and return infinity over infinity for large arguments. Results are
// precise, so that every pipeline rounds them alike.

layout(constant_id = TG_ID_SLOPE) const uint SLOPE_BITS = 0;

// Beyond this magnitude an activation that levels off is exactly 0, 1 or x in f32.
const float SATURATED = 128.0;

// x * sigmoid(gate), where gate has the sign of x.
float sigmoid_weighted(const float x, const float gate)
{
    const float decay = exp(-abs(gate));
    precise const float y = (x < 0.0 ? max(x, -SATURATED) * decay : x) / (1.0 + decay);
    return y;
}

// The probability that a standard normal variable exceeds x >= 0, as t * P(t) * exp(-x^2 / 2) with
// t = 1 / (1 + SCALE * x). P is a minimax fit whose relative error is 1.2e-7 up to x = 14.5,
// where the result underflows.
float normal_tail(const float x)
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

float gelu(const float x)
{
    const float magnitude = min(abs(x), SATURATED);
    precise const float y = max(x, 0.0) - magnitude * normal_tail(magnitude);
    return y;
}

const float TWICE_ROOT_OF_TWO_OVER_PI = 1.5957691216;
const float CUBIC_WEIGHT = 0.044715;

// Of GELU's tanh form, which uses (1 + tanh(u)) / 2 = sigmoid(2u).
float cubic_gate(const float bounded)
{
    precise const float weighted = CUBIC_WEIGHT * bounded;
    precise const float gate =
        TWICE_ROOT_OF_TWO_OVER_PI * bounded * multiply_add(weighted, bounded, 1.0);
    return gate;
}

float sigmoid(const float x)
{
    const float decay = exp(-min(abs(x), SATURATED));
    precise const float y = (x < 0.0 ? decay : 1.0) / (1.0 + decay);
    return y;
}

// Near zero the exponentials would cancel. There it is Lambert's continued fraction, cut short at
// 9, whose relative error is under 5e-9.
float hyperbolic_tangent(const float x)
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

float activate(const uint activation, const float x)
{
    float y = x;
    if (activation == TG_ACTIVATION_RELU) {
        y = max(x, 0.0);
    } else if (activation == TG_ACTIVATION_GELU) {
        y = gelu(x);
    } else if (activation == TG_ACTIVATION_GELU_TANH) {
        y = sigmoid_weighted(x, cubic_gate(clamp(x, -SATURATED, SATURATED)));
    } else if (activation == TG_ACTIVATION_SILU) {
        y = sigmoid_weighted(x, clamp(x, -SATURATED, SATURATED));
    } else if (activation == TG_ACTIVATION_SIGMOID) {
        y = sigmoid(x);
    } else if (activation == TG_ACTIVATION_TANH) {
        y = hyperbolic_tangent(x);
    } else if (activation == TG_ACTIVATION_LEAKY_RELU) {
        precise const float leaked = uintBitsToFloat(SLOPE_BITS) * x;
        y = x < 0.0 ? leaked : x;
    }
    return is_nan(x) ? x : y; // min and max may drop a NaN.
}

float sigmoid_slope(const float x)
{
    const float decay = exp(-min(abs(x), SATURATED));
    precise const float slope = decay / ((1.0 + decay) * (1.0 + decay));
    return slope;
}

// Of ACTIVATION, if it is smooth.
float slope_at(const float z)
{
    const float ROOT_OF_ONE_OVER_TWO_PI = 0.3989422804;
    const float bounded = clamp(z, -SATURATED, SATURATED);
    precise float slope = 1.0;
    if (ACTIVATION == TG_ACTIVATION_GELU) {
        const float tail = normal_tail(abs(bounded));
        slope = (z > 0.0 ? 1.0 - tail : tail) +
                ROOT_OF_ONE_OVER_TWO_PI * bounded * exp(-0.5 * bounded * bounded);
    } else if (ACTIVATION == TG_ACTIVATION_GELU_TANH) {
        const float gate = cubic_gate(bounded);
        slope = sigmoid(gate) + TWICE_ROOT_OF_TWO_OVER_PI * bounded * sigmoid_slope(gate) *
                                    (1.0 + 3.0 * CUBIC_WEIGHT * bounded * bounded);
    } else if (ACTIVATION == TG_ACTIVATION_SILU) {
        slope = sigmoid(bounded) + bounded * sigmoid_slope(bounded);
    } else if (ACTIVATION == TG_ACTIVATION_SIGMOID) {
        slope = sigmoid_slope(bounded);
    } else if (ACTIVATION == TG_ACTIVATION_TANH) {
        slope = 4.0 * sigmoid_slope(2.0 * bounded); // tanh(z) = 2 sigmoid(2z) - 1
    }
    return is_nan(z) ? z : slope;
}

// x times the slope of ACTIVATION at z. A NaN counts as PyTorch has it.
float times_slope(const float x, const float z)
{
    if (ACTIVATION == TG_ACTIVATION_NONE) {
        return x;
    }
    if (ACTIVATION == TG_ACTIVATION_RELU) {
        return z > 0.0 || is_nan(z) ? x : 0.0;
    }
    const float leak = z > 0.0 && !is_nan(z) ? 1.0 : uintBitsToFloat(SLOPE_BITS);
    precise const float y = x * (ACTIVATION == TG_ACTIVATION_LEAKY_RELU ? leak : slope_at(z));
    return y;
}
