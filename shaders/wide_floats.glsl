// Numbers with the digits of an f32 and any exponent. They round as an f32 does, and come from and
// go back to one by its bits, so a device that flushes subnormals loses none here.

struct Wide {
    float fraction; // From 1 up to 2 in size, unless it is zero or not finite.
    int exponent;
};

// Whether f32 arithmetic cannot have lost `x`, or a part of it that matters. A block whose scales
// underflow loses under 2^-87, which is less than a rounding of the least such number.
bool is_sound(const float x)
{
    const uint LEAST_EXPONENT = F32_BIAS - 60, MOST_EXPONENT = F32_BIAS + 126;
    const uint exponent = (floatBitsToUint(x) & ~F32_SIGN) >> F32_FRACTION_BITS;
    return exponent - LEAST_EXPONENT <= MOST_EXPONENT - LEAST_EXPONENT;
}

bool is_zero_or_not_finite(const float x)
{
    return (floatBitsToUint(x) & ~F32_SIGN) - 1 >= F32_INFINITY - 1;
}

Wide widen(const float x, int exponent)
{
    const int BELOW_ALL = -4096; // So that a sum is never aligned to a zero.
    const uint bits = floatBitsToUint(x);
    const uint size = bits & ~F32_SIGN;
    const int shift = max(int(F32_FRACTION_BITS) - findMSB(size), 0);
    const uint fraction = bitfieldInsert(bits & F32_SIGN | F32_BIAS << F32_FRACTION_BITS,
                                         size << shift, 0, int(F32_FRACTION_BITS));
    exponent += int(max(size >> F32_FRACTION_BITS, 1) - F32_BIAS) - shift;
    return is_zero_or_not_finite(x) ? Wide(x, BELOW_ALL)
                                    : Wide(uintBitsToFloat(fraction), exponent);
}

Wide widen(const float x)
{
    return widen(x, 0);
}

Wide times(const Wide x, const Wide y)
{
    precise const float product = x.fraction * y.fraction;
    return widen(product, x.exponent + y.exponent);
}

Wide plus(const Wide x, const Wide y)
{
    const int NEGLIGIBLE = -64;
    const int top = max(x.exponent, y.exponent);
    const ivec2 powers = max(ivec2(x.exponent, y.exponent) - top, NEGLIGIBLE) + int(F32_BIAS);
    const vec2 units = intBitsToFloat(powers << F32_FRACTION_BITS);
    precise const float sum = x.fraction * units.x + y.fraction * units.y;
    return widen(sum, top);
}

float narrow(const Wide x)
{
    const int MOST_EXPONENT = int(F32_INFINITY >> F32_FRACTION_BITS), LONGEST_SHIFT = 31;
    const uint bits = floatBitsToUint(x.fraction);
    const uint significand =
        bitfieldInsert(1u << F32_FRACTION_BITS, bits, 0, int(F32_FRACTION_BITS));
    const int exponent = min(x.exponent + int(F32_BIAS), MOST_EXPONENT);
    const uint size =
        exponent > 0
            ? min(significand + (uint(exponent - 1) << F32_FRACTION_BITS), F32_INFINITY)
            : shift_right_to_nearest_even(significand, uint(min(1 - exponent, LONGEST_SHIFT)));
    return is_zero_or_not_finite(x.fraction) ? x.fraction : uintBitsToFloat(bits & F32_SIGN | size);
}
