// From sums to D: activation(alpha * sum + beta * C + bias).

#include "formats.glsl"

// a * b + c. GLSL cannot stop a compiler from splitting or regrouping fma, only a product and a
// sum.
float multiply_add(const float a, const float b, const float c)
{
    if (INVARIANT) {
        precise const float fixed_order = a * b + c;
        return fixed_order;
    }
    return fma(a, b, c);
}

#include "activations.glsl"

bool reads_c()
{
    return C_TYPE != TG_TYPE_NONE && call.beta != 0.0;
}

float value_of(const Sum sum)
{
#ifdef INTEGER_SUMS
    return float(int(sum));
#else
    return sum;
#endif
}

// Once it is scaled, or rounded from a long total, any sum is an f32. Its bits keep the type Sum,
// and so need no other registers, matrices or path to D.
#define scaled_value(sum) uintBitsToFloat(sum_to_bits(sum))
#define scaled_sum(value) sum_from_bits(floatBitsToUint(value))

#include "long_sums.glsl"

// Kernels that sum alike may still differ in two ways. One that pads K with zeros turns a sum of -0
// into +0, and which of two NaNs an instruction keeps depends on the order of its operands.
uint canonical(const float x)
{
    const uint F32_NAN = 0x7FC00000;
    const uint bits = floatBitsToUint(x);
    return is_nan(x) ? F32_NAN : bits == F32_SIGN ? 0 : bits;
}

// C and bias are bits of their own types; absent ones are zero.
float before_activation(const Sum sum, const uint c, const uint bias)
{
    const float product = SCALED || LONG_SUMS ? scaled_value(sum) : value_of(sum);
    // Precise, so that every path to D rounds alike. A scaled product has had its alpha.
    precise float x = SCALED ? product : call.alpha * product;
    if (C_TYPE != TG_TYPE_NONE) {
        x += call.beta * decode(C_TYPE, c);
    }
    if (BIAS_TYPE != TG_TYPE_NONE) {
        x += decode(BIAS_TYPE, bias);
    }
    return x;
}

uint bits_of_result(const float y)
{
    return INVARIANT ? canonical(y) : floatBitsToUint(y);
}

// One element of D, as the bits of an f32, or of an s32 if that is D's type.
uint finish_unrounded(const Sum sum, const uint c, const uint bias)
{
#ifdef INTEGER_SUMS
    if (D_TYPE == TG_TYPE_S32) {
        const int total = int(sum + c + bias);
        return uint(ACTIVATION == TG_ACTIVATION_RELU ? max(total, 0) : total);
    }
#endif
    return bits_of_result(activate(ACTIVATION, before_activation(sum, c, bias)));
}

uint round_to_d(const uint bits)
{
    return type_bytes(D_TYPE) == WORD_BYTES ? bits : encode(D_TYPE, uintBitsToFloat(bits));
}

uint finish(const Sum sum, const uint c, const uint bias)
{
    return round_to_d(finish_unrounded(sum, c, bias));
}

#include "outputs.glsl"

uvec4 load_bias(const uint row, const uint column, const uint count)
{
    if (BIAS_PER_ROW) {
        return uvec4(load(address_in(matrix_bias(), 0, row), type_bytes(BIAS_TYPE)).x);
    }
    // Never one conditional load: every lane may have the same address, and lavapipe makes such
    // loads even in a branch that no lane takes.
    return gather_quad(matrix_bias(), 0, column, count);
}

// As finish_unrounded does, for a quad that has a pre-activation in memory.
uvec4 finish_beside_kept(const uint row, const uint column, const uint count, const Sum4 sums,
                         const uvec4 c, const uvec4 bias)
{
    uvec4 kept = TAKES_GRADIENT ? load_quad(matrix_kept(), row, column, count) : uvec4(0);
    uvec4 finished;
    [[unroll]] for (uint i = 0; i < QUAD; i++) {
        const float x = before_activation(sums[i], c[i], bias[i]);
        finished[i] =
            bits_of_result(TAKES_GRADIENT ? times_slope(x, decode(PRE_ACTIVATION_TYPE, kept[i]))
                                          : activate(ACTIVATION, x));
        kept[i] = encode(PRE_ACTIVATION_TYPE, uintBitsToFloat(bits_of_result(x)));
    }
    if (!TAKES_GRADIENT) {
        store_quad(matrix_kept(), row, column, count, kept);
    }
    return finished;
}

// Finishes and stores 1 to QUAD adjacent elements, all inside D. If there are QUAD of them,
// `column` is a multiple of QUAD. If GATED, they are pairs; if not, it returns them unrounded.
uvec4 finish_quad(const uint row, const uint column, const uint count, const Sum4 sums)
{
    uvec4 c = uvec4(0);
    if (reads_c()) {
        c = load_quad(matrix_c(), row, column, count);
    }
    uvec4 bias = uvec4(0);
    if (BIAS_TYPE != TG_TYPE_NONE) {
        bias = load_bias(row, column, count);
    }
    uvec4 d = uvec4(0);
    if (GATED) {
        [[unroll]] for (uint i = 0; i < QUAD; i += 2) {
            precise const float gated =
                activate(ACTIVATION, before_activation(sums[i], 0, bias[i])) *
                before_activation(sums[i + 1], 0, bias[i + 1]);
            d[i / 2] = round_to_d(bits_of_result(gated));
        }
        store_quad(matrix_d(), row, column / 2, min(count, QUAD) / 2, d);
        return d;
    }
    uvec4 finished;
    if (PRE_ACTIVATION_TYPE != TG_TYPE_NONE) {
        finished = finish_beside_kept(row, column, count, sums, c, bias);
    }
    [[unroll]] for (uint i = 0; i < QUAD; i++) {
        if (PRE_ACTIVATION_TYPE == TG_TYPE_NONE) {
            finished[i] = finish_unrounded(sums[i], c[i], bias[i]);
        }
        d[i] = round_to_d(finished[i]);
    }
    store_quad(matrix_d(), row, column, count, d);
    return finished;
}
