// The kernel for VK_NV_cooperative_matrix2. The whole tile is one matrix, and the driver shares it
// among the subgroups and pipelines its loads. Aligned operands move as tensors. All else moves an
// element at a time: unaligned operands, the remainder of K, and rows gigabytes apart.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_memory_scope_semantics : require

#include "constants.glsl"

#define OUTPUT_QUALIFIER nonprivate // Or the barrier in finish_tile would not order them.
#include "memory.glsl"

#include "epilogue.glsl"
#include "operands.glsl"
#include "tensors.glsl"

#ifdef ROUNDS_TO_F16
// GLSL has no words for these execution modes, which make the driver's conversion match to_f16.
#extension GL_EXT_spirv_intrinsics : require
// clang-format off
spirv_execution_mode(capabilities = [4467], 4462, 16); // RoundingModeRTE, for 16 bits
spirv_execution_mode(capabilities = [4464], 4459, 16); // DenormPreserve
// clang-format on
#define Stored float16_t
const uint STORED_BYTES = 2;
#else
#define Stored MatrixSum
const uint STORED_BYTES = WORD_BYTES;
#endif

// How much of K one trip of the main loop takes; a multiple of TILE_K. The driver overlaps one
// tile's loads with another's products only within a trip.
layout(constant_id = TG_ID_STEP_K) const uint STEP_K = 16;

// The functions that the driver calls back read these. All but `accumulators` are the same in every
// thread.
Tile tile;
Operand a, b; // Each starts at the first k that is not yet summed,
uint k_left;  // of which this leg has this many.
TileOf(MatrixSum) accumulators;

void move_along_k(uint k)
{
    a = along_k(a, k);
    b = along_k(b, k);
    k_left -= k;
}

bool moves_as_tensor(Operand x)
{
    return ALIGNED &&
           within_reach(x.k_contiguous ? x.tile_lines : STEP_K, x.leading_dimension, ELEMENT_BYTES);
}

// The tile at k, of those in the next `depth` of K. Only its lines can cross the edge.
Window window_at(Operand x, uint k, uint depth)
{
    const uvec2 extent = in_memory_order(x, min(x.lines_left, x.tile_lines), depth);
    return Window(x.start, extent, aligned_stride(x.leading_dimension, extent.y, ELEMENT_BYTES),
                  in_memory_order(x, 0, k), in_memory_order(x, x.tile_lines, TILE_K));
}

// Sums `depth` of K at a time, for as long as there is that much.
#define MULTIPLY_TENSORS(depth, bounds)                                                            \
    [[dont_unroll]] while (k_left >= depth) {                                                      \
        [[unroll]] for (uint k = 0; k < depth; k += TILE_K) {                                      \
            const Window from_a = window_at(a, k, depth);                                          \
            const Window from_b = window_at(b, k, depth);                                          \
            MatrixA a_matrix;                                                                      \
            MatrixB b_matrix;                                                                      \
            LOAD(a_matrix, from_a, bounds, A_K_CONTIGUOUS);                                        \
            LOAD(b_matrix, from_b, bounds, !B_K_CONTIGUOUS);                                       \
            accumulators = coopMatMulAdd(a_matrix, b_matrix, accumulators);                        \
        }                                                                                          \
        move_along_k(depth);                                                                       \
    }

void multiply_tensors()
{
    if (is_interior(tile)) {
        MULTIPLY_TENSORS(STEP_K, UNBOUNDED);
    } else {
        MULTIPLY_TENSORS(STEP_K, BOUNDED);
    }
    if (STEP_K > TILE_K) {
        MULTIPLY_TENSORS(TILE_K, BOUNDED);
    }
}

// Lines beyond the edge reread the last one; their sums are never stored.
Element element_at(Operand x, uint row, uint column)
{
    const uint line = min(x.k_contiguous ? row : column, x.lines_left - 1);
    const uint k = x.k_contiguous ? column : row;
    const Address at = add(x.start, offset_in(x, line, min(k, k_left - 1)));
    const Element element = InputElement(at).value;
    return k < k_left ? element : Element(0);
}

Element element_of_a(const in InputElement unused, const in uint at[2], const in uint in_block[2])
{
    return element_at(a, at[0], at[1]);
}

Element element_of_b(const in InputElement unused, const in uint at[2], const in uint in_block[2])
{
    return element_at(b, at[0], at[1]);
}

// It describes no memory. Its order tells the driver which elements neighbours should gather.
Window gathered_window(Operand x)
{
    const uvec2 span = in_memory_order(x, x.tile_lines, TILE_K);
    return Window(x.start & Address(~(VECTOR_BYTES - 1), ~0u), span, span.y, uvec2(0), span);
}

void multiply_gathered()
{
    if (k_left == 0) {
        return;
    }
    [[dont_unroll]] do {
        const Window from_a = gathered_window(a);
        const Window from_b = gathered_window(b);
        MatrixA a_matrix;
        MatrixB b_matrix;
        GATHER(a_matrix, from_a, A_K_CONTIGUOUS, element_of_a);
        GATHER(b_matrix, from_b, !B_K_CONTIGUOUS, element_of_b);
        accumulators = coopMatMulAdd(a_matrix, b_matrix, accumulators);
        move_along_k(min(k_left, TILE_K));
    } while (k_left > 0);
}

// Sums the tile's share of K. With LONG_SUMS, that leaves the bits of f32 values.
void multiply_legs()
{
    TileOf(MatrixSum) highs = TileOf(MatrixSum)(0);
    accumulators = TileOf(MatrixSum)(0);
    do {
        k_left = end_of_leg(a.k, tile.k_end) - a.k;
        if (moves_as_tensor(a) && moves_as_tensor(b)) {
            multiply_tensors();
        }
        multiply_gathered();
        [[unroll]] for (int i = 0; i < accumulators.length() && LONG_SUMS; i++) {
            highs[i] = MatrixSum(carried(Sum(highs[i]), Sum(accumulators[i])));
            accumulators[i] = MatrixSum(uncarried(Sum(accumulators[i])));
        }
    } while (LONG_SUMS && a.k < tile.k_end);
    [[unroll]] for (int i = 0; i < accumulators.length() && LONG_SUMS; i++) {
        accumulators[i] = MatrixSum(round_total(Sum(highs[i]), Sum(accumulators[i])));
    }
}

// Beyond the edge, this rereads the nearest element inside it.
uint load_element(Output matrix, uint row, uint column)
{
    const Address at = address_in(matrix, min(tile.row + row, tile.row_end - 1),
                                  min(tile.column + column, call.n - 1));
    return load(at, matrix.element_bytes).x;
}

// The result has the 32 bits of finish_unrounded, whatever the type of the sums.
MatrixSum finish_element(const in uint row, const in uint column, const in MatrixSum sum,
                         const in bool has_c)
{
    const uint c = has_c ? load_element(matrix_c(), row, column) : 0;
    const uint bias = BIAS_TYPE != TG_TYPE_NONE ? load_element(matrix_bias(), row, column) : 0;
    return MatrixSum(sum_from_bits(finish_unrounded(Sum(sum), c, bias)));
}

MatrixSum store_element(const in uint row, const in uint column, const in MatrixSum result)
{
    const Output d = matrix_d();
    if (row < tile.row_end - tile.row && column < call.n - tile.column) {
        store(address_in(d, tile.row + row, tile.column + column), d.element_bytes,
              uvec4(round_to_d(sum_to_bits(Sum(result)))));
    }
    return result;
}

// The driver may call back more than once for an element, from any thread. C may be D, so all of C
// is read before any of D is written.
void finish_tile()
{
    if (reads_c()) {
        coopMatPerElementNV(accumulators, accumulators, finish_element, true);
        controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer,
                       gl_SemanticsAcquireRelease);
    } else {
        coopMatPerElementNV(accumulators, accumulators, finish_element, false);
    }
}

void write_tile()
{
    const Output d = matrix_d();
    const uvec2 span = uvec2(TILE_M, TILE_N);
    const uvec2 extent = min(uvec2(tile.row_end - tile.row, call.n - tile.column), span);
    const Window to =
        Window(address_in(d, tile.row, tile.column), extent,
               aligned_stride(leading_dimension_of(D), extent.y, d.element_bytes), uvec2(0), span);
    if (d.element_bytes != STORED_BYTES ||
        !rows_are_aligned(to.start, leading_dimension_of(D), d.element_bytes, VECTOR_BYTES) ||
        !within_reach(TILE_M, leading_dimension_of(D), d.element_bytes)) {
        coopMatPerElementNV(accumulators, accumulators, store_element);
    } else if (is_interior(tile)) {
        STORE(TileOf(Stored)(accumulators), to, UNBOUNDED);
    } else {
        STORE(TileOf(Stored)(accumulators), to, BOUNDED);
    }
}

void main()
{
    tile = locate_tile();
    if (is_idle(tile)) {
        return;
    }
    a = along_k(operand_a(tile), tile.k_begin);
    b = along_k(operand_b(tile), tile.k_begin);
    multiply_legs();
    finish_tile();
    write_tile();
}
