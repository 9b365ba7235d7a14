// Checks each matrix load and store, and leaves out one that is unsound.

// Rows, columns, and the bytes of an element.
uvec3 size_of(MatrixA matrix)
{
    return uvec3(MATRIX_M, MATRIX_K, ELEMENT_BYTES);
}

uvec3 size_of(MatrixB matrix)
{
    return uvec3(MATRIX_K, MATRIX_N, ELEMENT_BYTES);
}

uvec3 size_of(Accumulator matrix)
{
    return uvec3(MATRIX_M, MATRIX_N, WORD_BYTES);
}

// A matrix as it lies in memory, in words.
struct Footprint {
    uint rows, row_words, stride;
};

Footprint footprint_of(uvec3 size, uint stride, bool row_major)
{
    const uvec2 sides = row_major ? size.xy : size.yx;
    return Footprint(sides.x, sides.y * size.z / WORD_BYTES, stride);
}

// VUID-RuntimeSpirv-OpCooperativeMatrixLoadKHR-08986
bool require_aligned(Footprint x, uint first_byte)
{
    const uint alignment = min(VECTOR_BYTES, x.row_words * WORD_BYTES);
    return require((first_byte | x.stride * WORD_BYTES) % alignment == 0, FAULT_MISALIGNED);
}

bool check_in_scratch(Footprint x, uint first, bool writes)
{
    const uint end = first + (x.rows - 1) * x.stride + x.row_words;
    if (!require_aligned(x, first * WORD_BYTES) ||
        !require(first < end && end <= SCRATCH_WORDS, FAULT_OUT_OF_RANGE)) {
        return false;
    }
    for (uint i = gl_SubgroupInvocationID; i < x.rows * x.row_words; i += gl_SubgroupSize) {
        note_access(first + i / x.row_words * x.stride + i % x.row_words, SOME_THREAD, writes);
    }
    return true;
}

bool check_in_memory(Footprint x, Address first)
{
    const Address size = offset_of(x.rows - 1, x.row_words, x.stride, WORD_BYTES);
    return require_aligned(x, first.x) &&
           require(is_inside_an_operand(first, size), FAULT_OUT_OF_RANGE);
}

#define LOAD_FROM_SCRATCH(matrix, first, stride, row_major)                                        \
    if (check_in_scratch(footprint_of(size_of(matrix), stride, row_major), first, false)) {        \
        LOAD_EITHER_WAY(matrix, scratch, first, stride, row_major)                                 \
    }
#define LOAD_FROM_MEMORY(matrix, Pointer, from, stride, row_major)                                 \
    if (check_in_memory(footprint_of(size_of(matrix), stride, row_major), from)) {                 \
        LOAD_EITHER_WAY(matrix, Pointer(from).at, 0, stride, row_major)                            \
    }
#define STORE_TO_SCRATCH(matrix, first, stride)                                                    \
    if (check_in_scratch(footprint_of(size_of(matrix), stride, true), first, true)) {              \
        matrix_store(matrix, scratch, first, stride, ROW_MAJOR);                                   \
    }
#define STORE_TO_MEMORY(matrix, to, stride)                                                        \
    if (check_in_memory(footprint_of(size_of(matrix), stride, true), to)) {                        \
        matrix_store(matrix, OutputWords(to).at, 0, stride, ROW_MAJOR);                            \
    }
