// The kernel for VK_NV_cooperative_matrix2. The whole tile is one matrix, and the driver shares it
// among the subgroups and pipelines its loads. Aligned operands move as tensors, and weights are
// decoded on the way. All else moves an element at a time: unaligned operands, the remainder of K,
// and rows gigabytes apart.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_memory_scope_semantics : require

#include "constants.glsl"

#define OUTPUT_QUALIFIER nonprivate // Or the barrier in finish_tile would not order them.
#include "memory.glsl"

#include "epilogue.glsl"
#include "operands.glsl"
#include "scaling.glsl"
#include "tensors.glsl"

#ifdef ROUNDS_TO_F16
// GLSL has no words for these execution modes, which make the driver's conversion match to_f16.
#extension GL_EXT_spirv_intrinsics : require
// clang-format off
spirv_execution_mode(capabilities = [4467], 4462, 16); // RoundingModeRTE, for 16 bits
spirv_execution_mode(capabilities = [4464], 4459, 16); // DenormPreserve
// clang-format on
#endif

// How much of K one trip of the main loop takes; a multiple of TILE_K. The driver overlaps one
// tile's loads with another's products only within a trip.
layout(constant_id = TG_ID_STEP_K) const uint STEP_K = 16;

// The functions that the driver calls back read these. All but the matrices are the same in every
// thread.
Tile tile;
Operand a, b; // Each starts at the first k that is not yet summed,
uint k_left;  // of which this leg has this many.
TileOf(RunningSum) accumulators;
TileOf(MatrixSum) results;

void move_along_k(const uint k)
{
    a = along_k(a, k);
    b = along_k(b, k);
    k_left -= k;
}

bool moves_as_tensor(const Operand x)
{
    return ALIGNED && within_reach(x.k_contiguous ? x.tile_lines : STEP_K, x.leading_dimension,
                                   stored_bytes(x));
}

// The tile at k, of those in the next `depth` of K. Only its lines can cross the edge.
Window window_at(const Operand x, const uint k, const uint depth)
{
    const uvec2 extent = in_memory_order(x, min(x.lines_left, x.tile_lines), depth);
    return Window(x.start, extent,
                  aligned_stride(x.leading_dimension, extent.y, vector_elements(x)),
                  in_memory_order(x, 0, k), in_memory_order(x, x.tile_lines, TILE_K));
}

#ifdef DEQUANTISES
const uint WORD_WEIGHTS =
    B_TYPE == TG_TYPE_S4 || B_TYPE == TG_TYPE_U4 ? 2 * WORD_BYTES : WORD_BYTES;

// `word` holds the weight, and `k` counts from where B starts.
Element weight_at(const uint word, const uint line, const uint k)
{
    const float weight = weight_of(B_TYPE, word, k % WORD_WEIGHTS, load_zero(b, line, b.k + k));
    if (!PRESCALES) {
        return Element(weight);
    }
    const uint scale = load_scale(b, line, b.k + k);
#ifdef INPUT_F16
    precise const Element scaled = Element(weight) * unpackFloat2x16(scale).x;
    return scaled;
#else
    precise const float scaled = weight * scale_of(b, scale);
    return Element(decode(TG_TYPE_BF16, to_bf16(scaled)));
#endif
}

Element weight_in_word(const in InputWord word, const in uint at[2], const in uint in_word[2])
{
    return weight_at(word.value, at[0], at[1] * WORD_WEIGHTS + in_word[1]);
}

#define LOAD_B(matrix, window, bounds) DECODE(matrix, window, bounds, WORD_WEIGHTS, weight_in_word)
#else
#define LOAD_B(matrix, window, bounds) LOAD(matrix, window, bounds, !B_K_CONTIGUOUS)
#endif

RunningSum scale_sum(const in uint row, const in uint column, const in RunningSum sum,
                     const in uint k)
{
    return RunningSum(float(sum) * scale_of(b, load_scale(b, column, k)));
}

// Adds the product of the tiles at `k`. No tile is in two blocks of scales.
void accumulate(const MatrixA a_matrix, const MatrixB b_matrix, const uint k)
{
    if (BLOCK_K == WHOLE) {
        accumulators = coopMatMulAdd(a_matrix, b_matrix, accumulators);
    } else {
        TileOf(RunningSum) sums = coopMatMulAdd(a_matrix, b_matrix, TileOf(RunningSum)(0));
        coopMatPerElementNV(sums, sums, scale_sum, b.k + k);
        accumulators = accumulators + sums;
    }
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
            LOAD_B(b_matrix, from_b, bounds);                                                      \
            accumulate(a_matrix, b_matrix, k);                                                     \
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
Element element_at(const Operand x, const uint row, const uint column)
{
    const uint line = min(x.k_contiguous ? row : column, x.lines_left - 1);
    const uint k = x.k_contiguous ? column : row;
    const uint inside = min(k, k_left - 1);
#ifdef DEQUANTISES
    if (is_weights(x.type)) { // Any beyond the end of K meets a zero of A.
        const Address at = add(x.start, offset_in(x, line, inside - inside % WORD_WEIGHTS));
        return weight_at(load_input(at, WORD_BYTES).x, line, inside);
    }
#endif
    const Element element = InputElement(add(x.start, offset_in(x, line, inside))).value;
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
Window gathered_window(const Operand x)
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
        accumulate(a_matrix, b_matrix, 0);
        move_along_k(min(k_left, TILE_K));
    } while (k_left > 0);
}

// Sums the tile's share of K into the results, which with LONG_SUMS are the bits of f32 values.
void multiply_legs()
{
    TileOf(MatrixSum) highs = TileOf(MatrixSum)(0);
    accumulators = TileOf(RunningSum)(0);
    do {
        k_left = end_of_leg(a.k, tile.k_end) - a.k;
        if (moves_as_tensor(a) && moves_as_tensor(b)) {
            multiply_tensors();
        }
        multiply_gathered();
        [[unroll]] for (int i = 0; i < accumulators.length() && LONG_SUMS; i++) {
            highs[i] = MatrixSum(carried(Sum(highs[i]), Sum(accumulators[i])));
            accumulators[i] = RunningSum(uncarried(Sum(accumulators[i])));
        }
    } while (LONG_SUMS && a.k < tile.k_end);
    results = TileOf(MatrixSum)(accumulators);
    [[unroll]] for (int i = 0; i < results.length() && LONG_SUMS; i++) {
        results[i] = MatrixSum(round_total(Sum(highs[i]), Sum(results[i])));
    }
}

// Beyond the edge, this rereads the nearest element inside it.
uint load_element(const Output matrix, const uint row, const uint column)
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
    Sum product = Sum(sum);
    if (SCALED && tile.k_begin < tile.k_end) {
        product = scale_results(tile, min(row, a.lines_left - 1), min(column, b.lines_left - 1), 1,
                                1, Sum4(product))
                      .x;
    }
    uint bits = finish_unrounded(product, c, bias);
#ifdef ROUNDS_TO_BF16 // Or the driver might truncate.
    bits = round_to_d(bits) << HALF_BITS;
#endif
    return MatrixSum(sum_from_bits(bits));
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
        coopMatPerElementNV(results, results, finish_element, true);
        controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer,
                       gl_SemanticsAcquireRelease);
    } else {
        coopMatPerElementNV(results, results, finish_element, false);
    }
}

void write_tile()
{
    const Output d = matrix_d();
    const uvec2 span = uvec2(TILE_M, TILE_N);
    const uvec2 extent = min(uvec2(tile.row_end - tile.row, call.n - tile.column), span);
    const Window to =
        Window(address_in(d, tile.row, tile.column), extent,
               aligned_stride(leading_dimension_of(D), extent.y, VECTOR_BYTES / d.element_bytes),
               uvec2(0), span);
    if (d.element_bytes != STORED_BYTES ||
        !rows_are_aligned(to.start, leading_dimension_of(D), d.element_bytes, VECTOR_BYTES) ||
        !within_reach(TILE_M, leading_dimension_of(D), d.element_bytes)) {
        coopMatPerElementNV(results, results, store_element);
    } else if (is_interior(tile)) {
        STORE(StoredTile(results), to, UNBOUNDED);
    } else {
        STORE(StoredTile(results), to, BOUNDED);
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
