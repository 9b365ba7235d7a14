// Conversions between f32 and the bits of the other formats. Narrowing is done in integers, because
// Vulkan lets a driver's own conversion round toward zero.

const uint HALF_BITS = 16;
const uint LOW_HALF = 0xFFFF;
const uint F32_SIGN = 0x80000000u;
const uint F32_INFINITY = 0x7F800000;
const uint F32_FRACTION_BITS = 23;
const uint F32_BIAS = 127;
const uint F16_FRACTION_BITS = 10;
const uint F16_BIAS = 15;

// Of C, D or a bias.
uint type_bytes(const uint type)
{
    return type == TG_TYPE_F16 || type == TG_TYPE_BF16 ? 2 : WORD_BYTES;
}

// By its bits, which a driver that assumes there are no NaNs cannot optimise away.
bool is_nan(const float x)
{
    return (floatBitsToUint(x) & ~F32_SIGN) > F32_INFINITY;
}

uint shift_right_to_nearest_even(const uint value, const uint shift)
{
    const uint just_under_half = (1u << (shift - 1)) - 1;
    return (value + just_under_half + ((value >> shift) & 1)) >> shift;
}

uint to_bf16(const float x)
{
    const uint BF16_NAN = 0x7FC0;
    return is_nan(x) ? BF16_NAN : shift_right_to_nearest_even(floatBitsToUint(x), HALF_BITS);
}

uint to_f16(const float x)
{
    const uint F16_NAN = 0x7E00;
    const uint F16_INFINITY = 0x7C00;
    const uint LEAST_NORMAL_EXPONENT = F32_BIAS - F16_BIAS + 1;
    const uint LONGEST_SHIFT = 31;

    const uint bits = floatBitsToUint(x);
    const uint exponent = (bits & ~F32_SIGN) >> F32_FRACTION_BITS;
    const uint significand =
        bitfieldInsert(1u << F32_FRACTION_BITS, bits, 0, int(F32_FRACTION_BITS));
    const uint subnormal_shift = LEAST_NORMAL_EXPONENT - min(exponent, LEAST_NORMAL_EXPONENT);
    const uint rounded = shift_right_to_nearest_even(
        significand, min(F32_FRACTION_BITS - F16_FRACTION_BITS + subnormal_shift, LONGEST_SHIFT));
    // The implicit one, and any carry out of the rounding, add themselves to the exponent.
    const uint magnitude =
        rounded + ((exponent + subnormal_shift - LEAST_NORMAL_EXPONENT) << F16_FRACTION_BITS);
    return is_nan(x) ? F16_NAN : ((bits & F32_SIGN) >> HALF_BITS) | min(magnitude, F16_INFINITY);
}

// The value of to_f16(x), in half the instructions. Scaling by a power of two is exact.
float nearest_f16(const float x)
{
    const float LARGEST = 65504.0;
    const uint LEAST_NORMAL = (F32_BIAS - F16_BIAS + 1) << F32_FRACTION_BITS;
    const uint last_place = max(floatBitsToUint(x) & F32_INFINITY, LEAST_NORMAL) -
                            (F16_FRACTION_BITS << F32_FRACTION_BITS);
    const uint inverse = (2 * F32_BIAS << F32_FRACTION_BITS) - last_place;
    precise const float y = roundEven(x * uintBitsToFloat(inverse)) * uintBitsToFloat(last_place);
    return abs(y) > LARGEST ? uintBitsToFloat(floatBitsToUint(x) & F32_SIGN | F32_INFINITY) : y;
}

uint encode(const uint type, const float x)
{
    return type == TG_TYPE_F16 ? to_f16(x) : type == TG_TYPE_BF16 ? to_bf16(x) : floatBitsToUint(x);
}

// A 16-bit element is the low half of `bits`.
float decode(const uint type, const uint bits)
{
    return type == TG_TYPE_F16    ? unpackHalf2x16(bits).x
           : type == TG_TYPE_BF16 ? uintBitsToFloat(bits << HALF_BITS)
                                  : uintBitsToFloat(bits);
}

// A scale or an offset of any type. An s8-f16 has its byte above its f16.
float decode_scale(const uint type, const uint bits)
{
    const uint E8M0_NAN = 0xFF, E4M3_NAN = 0x7F, F32_NAN = 0x7FC00000;
    if (type == TG_TYPE_S8_F16) {
        return unpackHalf2x16(bits).x *
               float(bitfieldExtract(int(bits), int(HALF_BITS), int(BYTE_BITS)));
    }
    if (type == TG_TYPE_E8M0) { // The least is a subnormal f32.
        return uintBitsToFloat(bits == E8M0_NAN
                                   ? F32_NAN
                                   : max(bits << F32_FRACTION_BITS, 1u << (F32_FRACTION_BITS - 1)));
    }
    if (type == TG_TYPE_E4M3 || type == TG_TYPE_UE4M3) {
        const uint FRACTION_BITS = 3, BIAS = 7;
        const float LEAST = 1.0 / 512;
        const uint magnitude = bits & E4M3_NAN;
        const uint normal = (magnitude << (F32_FRACTION_BITS - FRACTION_BITS)) +
                            ((F32_BIAS - BIAS) << F32_FRACTION_BITS);
        const uint finite =
            magnitude < 1u << FRACTION_BITS ? floatBitsToUint(float(magnitude) * LEAST) : normal;
        if (type == TG_TYPE_UE4M3) {
            return uintBitsToFloat(finite);
        }
        return uintBitsToFloat((magnitude == E4M3_NAN ? F32_NAN : finite) |
                               bits << (WORD_BITS - BYTE_BITS) & F32_SIGN);
    }
    return decode(type, bits);
}
