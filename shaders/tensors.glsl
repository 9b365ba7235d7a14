// A workgroup's matrices, and how VK_NV_cooperative_matrix2 moves them. The driver stages them in
// shared memory of its own.

#extension GL_KHR_cooperative_matrix : require
#extension GL_NV_cooperative_matrix2 : require

#define MATRIX_ALIGNMENT VECTOR_BYTES
#include "elements.glsl"

#define MatrixA coopmat<Element, SCOPE, TILE_M, TILE_K, gl_MatrixUseA>
#define MatrixB coopmat<Element, SCOPE, TILE_K, TILE_N, gl_MatrixUseB>
#define TileOf(Type) coopmat<Type, SCOPE, TILE_M, TILE_N, gl_MatrixUseAccumulator>

// The tile as it is stored in one piece, where D has its type.
#if defined(ROUNDS_TO_F16)
#define StoredTile TileOf(float16_t)
const uint STORED_BYTES = 2;
#elif defined(ROUNDS_TO_BF16) // No device lists accumulators of bf16, but they can become a factor.
#define StoredTile coopmat<bfloat16_t, SCOPE, TILE_M, TILE_N, gl_MatrixUseA>
const uint STORED_BYTES = 2;
#else
#define StoredTile TileOf(MatrixSum)
const uint STORED_BYTES = WORD_BYTES;
#endif

// What lies outside a tensor: either nothing may, or it loads as zero and is never stored.
#define UNBOUNDED gl_CooperativeMatrixClampModeUndefinedNV
#define BOUNDED gl_CooperativeMatrixClampModeConstantNV

// The part of a tensor that one matrix covers. Pairs are in memory order: rows, then elements along
// them. A window is only ever a few tiles wide, so that its offsets are within_reach.
struct Window {
    Address start; // A multiple of VECTOR_BYTES.
    uvec2 extent;
    uint stride; // In elements; at least extent.y.
    uvec2 first, span;
};

// The driver moves whole vectors only where it can prove their alignment, so this spells it out.
// The rounding changes nothing unless there is one row, whose leading dimension is given as 0.
uint aligned_stride(const uint leading_dimension, const uint row_length, const uint vector_elements)
{
    const uint low_bits = vector_elements - 1;
    return (max(leading_dimension, row_length) + low_bits) & ~low_bits;
}

// The first parameter of a function that GATHER calls. Ours find their elements without it.
layout(buffer_reference, std430, buffer_reference_align = ELEMENT_BYTES) readonly
    restrict buffer InputElement
{
    Element value;
};

// That of one that DECODE calls.
layout(buffer_reference, std430, buffer_reference_align = WORD_BYTES) readonly
    restrict buffer InputWord
{
    uint value;
};

// clang-format off
// The tests' build replaces these two, and the extension's functions.
#ifdef CHECKED
#include "checked/tensors.glsl"
#else
#define SCOPE gl_ScopeWorkgroup
#define Layout(bounds) tensorLayoutNV<2, bounds>
#endif

// The bounds are part of a layout's type, so these cannot be functions.
// A stride counts blocks, which are `block` adjacent elements of a row.
#define DECLARE_LAYOUT(tensor, window, bounds) DECLARE_BLOCKS(tensor, window, bounds, 1)
#define DECLARE_BLOCKS(tensor, window, bounds, block)                                              \
    Layout(bounds) tensor = createTensorLayoutNV(2, bounds);                                       \
    tensor = setTensorLayoutBlockSizeNV(tensor, 1, block);                                         \
    tensor = setTensorLayoutDimensionNV(tensor, window.extent.x, window.extent.y);                 \
    tensor = setTensorLayoutStrideNV(tensor, window.stride / (block), 1);                          \
    tensor = sliceTensorLayoutNV(tensor, window.first.x, window.span.x, window.first.y, window.span.y)
#define TRANSPOSED createTensorViewNV(2, false, 1, 0)

#define LOAD(matrix, window, bounds, row_major) {                                                  \
    DECLARE_LAYOUT(tensor, window, bounds);                                                        \
    if (row_major) {                                                                               \
        coopMatLoadTensorNV(matrix, Words(window.start).at, 0, tensor);                            \
    } else {                                                                                       \
        coopMatLoadTensorNV(matrix, Words(window.start).at, 0, tensor, TRANSPOSED);                \
    }                                                                                              \
}

// Touches no memory itself, and asks `element_at` for each element by its place in the window.
#define GATHER(matrix, window, row_major, element_at) {                                            \
    DECLARE_LAYOUT(tensor, window, UNBOUNDED);                                                     \
    if (row_major) {                                                                               \
        coopMatLoadTensorNV(matrix, Words(window.start).at, 0, tensor, element_at);                \
    } else {                                                                                       \
        coopMatLoadTensorNV(matrix, Words(window.start).at, 0, tensor, TRANSPOSED, element_at);    \
    }                                                                                              \
}

// For a column-major matrix. Gives `element_in` the word that holds each element, of `block`.
#define DECODE(matrix, window, bounds, block, element_in) {                                        \
    DECLARE_BLOCKS(tensor, window, bounds, block);                                                 \
    coopMatLoadTensorNV(matrix, Words(window.start).at, 0, tensor, TRANSPOSED, element_in);        \
}

#define STORE(matrix, window, bounds) {                                                            \
    DECLARE_LAYOUT(tensor, window, bounds);                                                        \
    coopMatStoreTensorNV(matrix, OutputWords(window.start).at, 0, tensor);                         \
}
// clang-format on
