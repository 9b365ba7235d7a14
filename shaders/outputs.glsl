// The matrices that the epilogue reads and writes, a quad at a time.

struct Output {
    Address start;
    uint leading_dimension;
    uint element_bytes;
    bool is_transposed;
};

// The matrix of this workgroup's place along z: a batch, or a batch's share of a split K.
Output output_at(const Address first, const Address stride, const uint leading_dimension,
                 const uint type, const bool is_transposed)
{
    return Output(add(first, multiply(stride, gl_WorkGroupID.z)), leading_dimension,
                  type_bytes(type), is_transposed);
}

Output matrix_c()
{
    return output_at(address_of(C), stride_of(C), leading_dimension_of(C), C_TYPE, D_TRANSPOSED);
}

Output matrix_d()
{
    return output_at(address_of(D), stride_of(D), leading_dimension_of(D), D_TYPE, D_TRANSPOSED);
}

Output matrix_kept()
{
    return output_at(address_of(PRE_ACTIVATION), stride_of(PRE_ACTIVATION),
                     leading_dimension_of(PRE_ACTIVATION), PRE_ACTIVATION_TYPE, D_TRANSPOSED);
}

// The workspace, if SUMS_COLUMNS.
Output matrix_of_column_sums()
{
    return output_at(address_of(WORKSPACE), stride_of(WORKSPACE), leading_dimension_of(WORKSPACE),
                     TG_TYPE_F32, false);
}

uint own_group = 0;  // locate_tile sets it.
uint first_bias = 0; // A network moves it on from layer to layer.

Output matrix_bias()
{
    const Address skipped = offset_of(own_group, first_bias, rows_of(BIAS), type_bytes(BIAS_TYPE));
    return Output(add(address_of(BIAS), skipped), 0, type_bytes(BIAS_TYPE), false);
}

Address address_in(const Output matrix, const uint row, const uint column)
{
    const uvec2 at = matrix.is_transposed ? uvec2(column, row) : uvec2(row, column);
    return add(matrix.start, offset_of(at.x, at.y, matrix.leading_dimension, matrix.element_bytes));
}

// The element so many columns on.
Address beside(const Output matrix, const Address element, const uint columns)
{
    const uint bytes = columns * matrix.element_bytes;
    return add(element, matrix.is_transposed ? multiply(matrix.leading_dimension, bytes)
                                             : Address(bytes, 0));
}

bool has_aligned_quads(const Output matrix)
{
    return !matrix.is_transposed &&
           rows_are_aligned(matrix.start, matrix.leading_dimension, matrix.element_bytes,
                            QUAD * matrix.element_bytes);
}

// The first `count` elements are real; the rest repeat the last, so no load needs a condition.
uvec4 gather_quad(const Output matrix, const uint row, const uint column, const uint count)
{
    const Address first = address_in(matrix, row, column);
    uvec4 quad;
    [[unroll]] for (uint i = 0; i < QUAD; i++) {
        quad[i] = load(beside(matrix, first, min(i, count - 1)), matrix.element_bytes).x;
    }
    return quad;
}

uvec4 load_quad(const Output matrix, const uint row, const uint column, const uint count)
{
    if (count < QUAD || !has_aligned_quads(matrix)) {
        return gather_quad(matrix, row, column, count);
    }
    const uvec4 bits = load(address_in(matrix, row, column), QUAD * matrix.element_bytes);
    return matrix.element_bytes == WORD_BYTES ? bits
                                              : bits.xxyy >> uvec4(0, HALF_BITS, 0, HALF_BITS);
}

void store_quad(const Output matrix, const uint row, const uint column, const uint count,
                const uvec4 quad)
{
    const Address first = address_in(matrix, row, column);
    if (count == QUAD && has_aligned_quads(matrix)) {
        store(first, QUAD * matrix.element_bytes,
              matrix.element_bytes == WORD_BYTES ? quad : quad.xzxz | (quad.ywyw << HALF_BITS));
        return;
    }
    [[unroll]] for (uint i = 0; i < QUAD; i++) {
        if (i < count) {
            store(beside(matrix, first, i), matrix.element_bytes, uvec4(quad[i]));
        }
    }
}
