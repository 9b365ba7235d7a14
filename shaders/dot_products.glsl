// add_product for factors that are words: it adds the dot product of their elements to a sum.

#ifdef INTEGER_SUMS
#extension GL_EXT_integer_dot_product : require

#ifdef QUANTISES
const bool A_IS_SIGNED = true, B_IS_SIGNED = true;
#else
const bool A_IS_SIGNED = A_TYPE == TG_TYPE_S8, B_IS_SIGNED = B_TYPE == TG_TYPE_S8;
#endif

// The accumulating form of the instruction saturates, and sums must wrap.
Sum add_product(const uint a, const uint b, const Sum sum)
{
    if (A_IS_SIGNED) {
        return sum +
               uint(B_IS_SIGNED ? dotPacked4x8EXT(int(a), int(b)) : dotPacked4x8EXT(int(a), b));
    }
    return sum + (B_IS_SIGNED ? uint(dotPacked4x8EXT(a, int(b))) : dotPacked4x8EXT(a, b));
}

#else
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

#ifdef CHECKED
#include "checked/dot_products.glsl"
#else
// GLSL has no word for OpFDot2MixAcc32VALVE, which needs DotProductFloat16AccFloat32VALVE.
#extension GL_EXT_spirv_intrinsics : require
// clang-format off
spirv_instruction(extensions = ["SPV_VALVE_mixed_float_dot_product"], capabilities = [6912], id = 6916)
float add_f16_dot_product(f16vec2 a, f16vec2 b, const float sum);
// clang-format on
#endif

Sum add_product(const uint a, const uint b, const Sum sum)
{
    return add_f16_dot_product(unpackFloat2x16(a), unpackFloat2x16(b), sum);
}
#endif
