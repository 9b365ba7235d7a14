// Stands in for workgroup scope and tensor addressing, which no CPU driver has, and checks what
// SPV_NV_cooperative_matrix2 asks of each access. Every subgroup holds a copy of the whole matrix,
// so each per-element function is called more than once for an element, as a driver may.

#extension GL_KHR_shader_subgroup_basic : require

#include "report.glsl"

#define SCOPE gl_ScopeSubgroup

// lavapipe does not promise to round to f16 as the shader asks, though it does round that way.
#define spirv_execution_mode(capabilities, mode, bits)

// coopmat2 has no use for this constant, so a test can spoil every stride through it.
const uint INJECTED_STRIDE = A_PITCH;

// ---- Layouts and views, of two dimensions

struct TensorLayout {
    uint clamp_mode;
    uvec2 dimension, stride, offset, span, block;
};

struct TensorView {
    uvec2 permutation;
};

struct TensorBuffer {
    Address at;
};

#define Layout(bounds) TensorLayout
#define Words TensorBuffer
#define OutputWords TensorBuffer
#define createTensorLayoutNV(dimensions, mode)                                                     \
    TensorLayout(mode, uvec2(0), uvec2(0), uvec2(0), uvec2(0), uvec2(1))
#define createTensorViewNV(dimensions, has_dimensions, p0, p1) TensorView(uvec2(p0, p1))
#define setTensorLayoutBlockSizeNV(t, b0, b1)                                                      \
    TensorLayout(t.clamp_mode, t.dimension, t.stride, t.offset, t.span, uvec2(b0, b1))
#define setTensorLayoutDimensionNV(t, d0, d1)                                                      \
    TensorLayout(t.clamp_mode, uvec2(d0, d1), uvec2(d1, 1), uvec2(0), uvec2(d0, d1), t.block)
#define setTensorLayoutStrideNV(t, s0, s1)                                                         \
    TensorLayout(t.clamp_mode, t.dimension, uvec2(s0 + INJECTED_STRIDE, s1), t.offset, t.span,     \
                 t.block)
#define sliceTensorLayoutNV(t, offset0, span0, offset1, span1)                                     \
    TensorLayout(t.clamp_mode, t.dimension, t.stride, t.offset + uvec2(offset0, offset1),          \
                 uvec2(span0, span1), t.block)

const TensorView NO_VIEW = TensorView(uvec2(0, 1));

// The tensor's coordinates of a matrix element, which is given as row * columns + column.
uvec2 coordinates_of(TensorLayout t, TensorView view, uint index)
{
    uvec2 at;
    for (int dimension = 1; dimension >= 0; dimension--) {
        const uint i = view.permutation[dimension];
        at[i] = index % t.span[i];
        index /= t.span[i];
    }
    return t.offset + at;
}

bool check_tensor(Address start, TensorLayout t)
{
    return require(start.x % VECTOR_BYTES == 0, FAULT_MISALIGNED) &&
           require(t.stride.x * t.block.y >= t.stride.y * t.dimension.y, FAULT_BAD_TENSOR);
}

// Returns whether the element is to be accessed.
bool locate(Address start, TensorLayout t, uvec2 at, uint bytes, out Address address)
{
    const Address offset =
        offset_of(at.x / t.block.x, at.y / t.block.y * t.stride.y, t.stride.x, bytes);
    address = add(start, offset);
    if (any(greaterThanEqual(at, t.dimension))) {
        require(t.clamp_mode == gl_CooperativeMatrixClampModeConstantNV, FAULT_OUT_OF_RANGE);
        return false;
    }
    return require(offset.y == 0 && int(offset.x) >= 0, FAULT_BAD_TENSOR) &&
           require(is_inside_an_operand(address, Address(bytes, 0)), FAULT_OUT_OF_RANGE);
}

// ---- Loads

// GLSL cannot pass a function, so the names of the shader's three become numbers where they are
// arguments, and other names where they are defined.
const uint NO_DECODER = 0;
const uint element_of_a = 1;
const uint element_of_b = 2;
const uint weight_in_word = 3;
#define element_of_a(pointer, at, in_block) decode_a(pointer, at, in_block)
#define element_of_b(pointer, at, in_block) decode_b(pointer, at, in_block)
#define weight_in_word(pointer, at, in_block) decode_weight(pointer, at, in_block)
Element decode_weight(const in InputWord pointer, const in uint at[2], const in uint in_block[2]);
Element decode_a(const in InputElement pointer, const in uint at[2], const in uint in_block[2]);
Element decode_b(const in InputElement pointer, const in uint at[2], const in uint in_block[2]);

shared Element arriving[(TILE_M + TILE_N) * TILE_K]; // Row-major and packed.

Element element_in(Address start, TensorLayout t, uvec2 at, uint decoder)
{
    if (decoder == element_of_a) {
        return decode_a(InputElement(start), uint[](at.x, at.y), uint[](0, 0));
    }
    if (decoder == element_of_b) {
        return decode_b(InputElement(start), uint[](at.x, at.y), uint[](0, 0));
    }
    Address from;
    if (!locate(start, t, at, decoder == weight_in_word ? WORD_BYTES : ELEMENT_BYTES, from)) {
        return Element(0);
    }
#ifdef DEQUANTISES
    if (decoder == weight_in_word) {
        const uvec2 block = at / t.block, within = at % t.block;
        return decode_weight(InputWord(from), uint[](block.x, block.y), uint[](within.x, within.y));
    }
#endif
    return InputElement(from).value;
}

void fill_arriving(Address start, TensorLayout t, TensorView view, uint decoder, uint count)
{
    if (check_tensor(start, t)) {
        [[dont_unroll]] for (uint i = gl_LocalInvocationIndex; i < count; i += THREADS) {
            arriving[i] = element_in(start, t, coordinates_of(t, view, i), decoder);
        }
    }
}

// clang-format off
#define LOAD_PARAMETERS Address start, uint first_word, TensorLayout t
#define DEFINE_LOADS(Matrix, rows, columns)                                                        \
    void load_tensor(out Matrix m, LOAD_PARAMETERS, TensorView view, uint decoder) {               \
        fill_arriving(add(start, first_word * WORD_BYTES), t, view, decoder, rows * columns);      \
        barrier();                                                                                 \
        coopMatLoad(m, arriving, 0, columns, gl_CooperativeMatrixLayoutRowMajor);                  \
        barrier();                                                                                 \
    }                                                                                              \
    void load_tensor(out Matrix m, LOAD_PARAMETERS, TensorView view) {                             \
        load_tensor(m, start, first_word, t, view, NO_DECODER);                                    \
    }                                                                                              \
    void load_tensor(out Matrix m, LOAD_PARAMETERS, uint decoder) {                                \
        load_tensor(m, start, first_word, t, NO_VIEW, decoder);                                    \
    }                                                                                              \
    void load_tensor(out Matrix m, LOAD_PARAMETERS) {                                              \
        load_tensor(m, start, first_word, t, NO_VIEW, NO_DECODER);                                 \
    }
DEFINE_LOADS(MatrixA, TILE_M, TILE_K)
DEFINE_LOADS(MatrixB, TILE_K, TILE_N)
#define coopMatLoadTensorNV load_tensor
// clang-format on

// ---- Stores

shared uint leaving[TILE_M * TILE_N]; // Likewise.

void store_leaving(Address start, TensorLayout t, uint bytes)
{
    if (!check_tensor(start, t)) {
        return;
    }
    [[dont_unroll]] for (uint i = gl_LocalInvocationIndex; i < TILE_M * TILE_N; i += THREADS) {
        Address to;
        if (locate(start, t, coordinates_of(t, NO_VIEW, i), bytes, to)) {
            const uint first_bit = i * bytes * BYTE_BITS;
            store(to, bytes, uvec4(leaving[first_bit / WORD_BITS] >> first_bit % WORD_BITS));
        }
    }
}

void store_tensor(StoredTile matrix, Address start, uint first_word, TensorLayout t)
{
    coopMatStore(matrix, leaving, 0, TILE_N * STORED_BYTES / WORD_BYTES,
                 gl_CooperativeMatrixLayoutRowMajor);
    barrier();
    store_leaving(add(start, first_word * WORD_BYTES), t, STORED_BYTES);
}
#define coopMatStoreTensorNV store_tensor

// ---- Functions of each element

// lavapipe would compile a copy of the function for each element, which takes it gigabytes. So each
// subgroup walks its own copy of the matrix. The names become numbers, as those of decoders do.
const uint scale_sum = 0;
const uint finish_element = 0;
const uint store_element = 0;
#define scale_sum(row, column, sum, k) scale_at(row, column, sum, k)
#define finish_element(row, column, sum, has_c) finish_at(row, column, sum, has_c)
#define store_element(row, column, result) store_at(row, column, result)
RunningSum scale_at(const in uint row, const in uint column, const in RunningSum sum,
                    const in uint k);
MatrixSum finish_at(const in uint row, const in uint column, const in MatrixSum sum,
                    const in bool has_c);
MatrixSum store_at(const in uint row, const in uint column, const in MatrixSum result);

const uint SUBGROUPS = 2; // The test gives a workgroup no more.
shared RunningSum visited_sums[SUBGROUPS * TILE_M * TILE_N];
shared MatrixSum visited_results[SUBGROUPS * TILE_M * TILE_N];

// Not a workgroup's barrier, which would stand in for one that the shader lacked.
void wait_for_subgroup()
{
    controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared,
                   gl_SemanticsAcquireRelease);
}

// clang-format off
#define VISIT(visited, value)                                                                      \
    const uint first = gl_SubgroupID * TILE_M * TILE_N;                                            \
    coopMatStore(from, visited, first, TILE_N, gl_CooperativeMatrixLayoutRowMajor);                \
    wait_for_subgroup();                                                                           \
    [[dont_unroll]] for (uint i = gl_SubgroupInvocationID; i < TILE_M * TILE_N;                    \
                         i += gl_SubgroupSize) {                                                   \
        visited[first + i] = value;                                                                \
    }                                                                                              \
    wait_for_subgroup();                                                                           \
    coopMatLoad(to, visited, first, TILE_N, gl_CooperativeMatrixLayoutRowMajor);                   \
    wait_for_subgroup();
// clang-format on

void per_element(out TileOf(RunningSum) to, TileOf(RunningSum) from, uint name, uint k)
{
    VISIT(visited_sums, scale_at(i / TILE_N, i % TILE_N, visited_sums[first + i], k));
}

void per_element(out TileOf(MatrixSum) to, TileOf(MatrixSum) from, uint name, bool has_c)
{
    VISIT(visited_results, finish_at(i / TILE_N, i % TILE_N, visited_results[first + i], has_c));
}

void per_element(out TileOf(MatrixSum) to, TileOf(MatrixSum) from, uint name)
{
    VISIT(visited_results, store_at(i / TILE_N, i % TILE_N, visited_results[first + i]));
}
#define coopMatPerElementNV per_element
