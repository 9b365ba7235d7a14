// From sums to D: activation(alpha * sum + beta * C + bias).

#include "formats.glsl"

// a * b + c. GLSL cannot stop a compiler from splitting or regrouping fma, only a product and a
// sum.
float multiply_add(float a, float b, float c)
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

float value_of(Sum sum)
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
uint canonical(float x)
{
    const uint F32_NAN = 0x7FC00000;
    const uint bits = floatBitsToUint(x);
    return is_nan(x) ? F32_NAN : bits == F32_SIGN ? 0 : bits;
}

// C and bias are bits of their own types; absent ones are zero.
float before_activation(Sum sum, uint c, uint bias)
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

uint bits_of_result(float y)
{
    return INVARIANT ? canonical(y) : floatBitsToUint(y);
}

// One element of D, as the bits of an f32, or of an s32 if that is D's type.
uint finish_unrounded(Sum sum, uint c, uint bias)
{
#ifdef INTEGER_SUMS
    if (D_TYPE == TG_TYPE_S32) {
        const int total = int(sum + c + bias);
        return uint(ACTIVATION == TG_ACTIVATION_RELU ? max(total, 0) : total);
    }
#endif
    return bits_of_result(activate(before_activation(sum, c, bias)));
}

uint round_to_d(uint bits)
{
    return type_bytes(D_TYPE) == WORD_BYTES ? bits : encode(D_TYPE, uintBitsToFloat(bits));
}

uint finish(Sum sum, uint c, uint bias)
{
    return round_to_d(finish_unrounded(sum, c, bias));
}

// A row-major matrix that is read or written a quad at a time.
struct Output {
    Address start;
    uint leading_dimension;
    uint element_bytes;
};

// The matrix of this workgroup's place along z: a batch, or a batch's share of a split K.
Output output_at(Address first, Address stride, uint leading_dimension, uint type)
{
    return Output(add(first, multiply(stride, gl_WorkGroupID.z)), leading_dimension,
                  type_bytes(type));
}

Output matrix_c()
{
    return output_at(address_of(C), stride_of(C), leading_dimension_of(C), C_TYPE);
}

Output matrix_d()
{
    return output_at(address_of(D), stride_of(D), leading_dimension_of(D), D_TYPE);
}

uint own_group = 0; // locate_tile sets it.

Output matrix_bias()
{
    const Address skipped = offset_of(own_group, 0, rows_of(BIAS), type_bytes(BIAS_TYPE));
    return Output(add(address_of(BIAS), skipped), 0, type_bytes(BIAS_TYPE));
}

Address address_in(const Output matrix, uint row, uint column)
{
    return add(matrix.start,
               offset_of(row, column, matrix.leading_dimension, matrix.element_bytes));
}

bool has_aligned_quads(const Output matrix)
{
    return rows_are_aligned(matrix.start, matrix.leading_dimension, matrix.element_bytes,
                            QUAD * matrix.element_bytes);
}

// The first `count` elements are real; the rest repeat the last, so no load needs a condition.
uvec4 gather_quad(const Output matrix, uint row, uint column, uint count)
{
    const Address first = address_in(matrix, row, column);
    uvec4 quad;
    [[unroll]] for (uint i = 0; i < QUAD; i++) {
        quad[i] =
            load(add(first, min(i, count - 1) * matrix.element_bytes), matrix.element_bytes).x;
    }
    return quad;
}

uvec4 load_quad(const Output matrix, uint row, uint column, uint count)
{
    if (count < QUAD || !has_aligned_quads(matrix)) {
        return gather_quad(matrix, row, column, count);
    }
    const uvec4 bits = load(address_in(matrix, row, column), QUAD * matrix.element_bytes);
    return matrix.element_bytes == WORD_BYTES ? bits
                                              : bits.xxyy >> uvec4(0, HALF_BITS, 0, HALF_BITS);
}

void store_quad(const Output matrix, uint row, uint column, uint count, uvec4 quad)
{
    const Address first = address_in(matrix, row, column);
    if (count == QUAD && has_aligned_quads(matrix)) {
        store(first, QUAD * matrix.element_bytes,
              matrix.element_bytes == WORD_BYTES ? quad : quad.xzxz | (quad.ywyw << HALF_BITS));
        return;
    }
    [[unroll]] for (uint i = 0; i < QUAD; i++) {
        if (i < count) {
            store(add(first, i * matrix.element_bytes), matrix.element_bytes, uvec4(quad[i]));
        }
    }
}

// Finishes and stores 1 to QUAD adjacent elements, all inside D. If there are QUAD of them,
// `column` is a multiple of QUAD. If GATED, they are pairs.
void finish_quad(uint row, uint column, uint count, Sum4 sums)
{
    uvec4 c = uvec4(0);
    if (reads_c()) {
        c = load_quad(matrix_c(), row, column, count);
    }
    uvec4 bias = uvec4(0);
    if (BIAS_TYPE != TG_TYPE_NONE) {
        // Never one conditional load: every lane may have the same address, and lavapipe makes such
        // loads even in a branch that no lane takes.
        bias = gather_quad(matrix_bias(), 0, column, count);
    }
    uvec4 d = uvec4(0);
    if (GATED) {
        [[unroll]] for (uint i = 0; i < QUAD; i += 2) {
            precise const float gated = activate(before_activation(sums[i], 0, bias[i])) *
                                        before_activation(sums[i + 1], 0, bias[i + 1]);
            d[i / 2] = round_to_d(bits_of_result(gated));
        }
        store_quad(matrix_d(), row, column / 2, min(count, QUAD) / 2, d);
        return;
    }
    [[unroll]] for (uint i = 0; i < QUAD; i++) {
        d[i] = finish(sums[i], c[i], bias[i]);
    }
    store_quad(matrix_d(), row, column, count, d);
}
