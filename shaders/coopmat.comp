// The cooperative-matrix kernel. Each subgroup sums a block of matrices, over its slice of every
// staged tile's K. Nothing here depends on the matrix shape, the subgroup size, or which lane holds
// which element.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_basic : require

#include "constants.glsl"

#include "memory.glsl"

#include "epilogue.glsl"
#include "operands.glsl"
#include "scaling.glsl"
#include "scratch.glsl"

#ifdef DEQUANTISES
#define TAKES_OFFSETS
#endif
#include "matrices.glsl"
#include "staging.glsl"
#include "subtiles.glsl"

const uint MATRICES_M = PART_M / MATRIX_M;
const uint MATRICES_N = PART_N / MATRIX_N;

// Drivers find a matrix's rows with 32-bit offsets. Beyond this leading dimension, which leaves
// room for 128 rows of words, matrices do not touch device memory directly.
const uint MAX_MATRIX_STRIDE = 1 << 22;

RunningSums accumulators[MATRICES_M * MATRICES_N];
Accumulator totals[MATRICES_M * MATRICES_N];  // Of finished blocks, or what legs have carried.
Accumulator results[MATRICES_M * MATRICES_N]; // Whichever of those the epilogue takes.
RunningSums row_sums[MATRICES_M]; // If SUMS_ROWS: those of A in this block, in every column.
MatrixB b_matrices[MATRICES_N];

uint own_slice()
{
    return gl_SubgroupID / (OWNERS_M * OWNERS_N) % SLICES;
}

uint owner_m()
{
    return gl_SubgroupID / OWNERS_N % OWNERS_M;
}

// Where, in the tile, the subgroup's matrices start.
uint matrix_row(const uint i)
{
    return owned_line(owner_m(), i * MATRIX_M, MATRIX_M, OWNERS_M);
}

uint matrix_column(const uint j)
{
    return owned_line(gl_SubgroupID % OWNERS_N, j * MATRIX_N, MATRIX_N, OWNERS_N);
}

// A network's narrower layers leave the last of each row of matrices unused.
void accumulate_row(const Operand b, const uint i, const MatrixA a_matrix)
{
    [[unroll]] for (uint j = 0; j < b.part_lines / MATRIX_N; j++) {
        accumulators[i * MATRICES_N + j] =
            matrix_multiply_add(a_matrix, b_matrices[j], accumulators[i * MATRICES_N + j]);
    }
#ifdef TAKES_OFFSETS
    if (SUMS_ROWS) {
        row_sums[i] = matrix_multiply_add(a_matrix, MatrixB(Element(1.0)), row_sums[i]);
    }
#endif
}

void multiply_staged_matrices(const Operand a, const Operand b, const uint stage, const uint k)
{
    [[unroll]] for (uint j = 0; j < b.part_lines / MATRIX_N; j++) {
        const uint first = stage + staged_word(b, matrix_column(j), k);
        LOAD_FROM_SCRATCH(b_matrices[j], first, B_PITCH, !B_K_CONTIGUOUS);
    }
    [[unroll]] for (uint i = 0; i < MATRICES_M; i++) {
        const uint first = stage + staged_word(a, matrix_row(i), k);
        MatrixA a_matrix;
        LOAD_FROM_SCRATCH(a_matrix, first, a.pitch, A_K_CONTIGUOUS);
        accumulate_row(b, i, a_matrix);
    }
}

void multiply_span(const Operand a, const Operand b, const uint stage, const uint first_k)
{
    if (MATRICES_M * MATRICES_N * (SPAN_K / MATRIX_K) <= TG_MOST_UNROLLED_PRODUCTS) {
        [[unroll]] for (uint k = 0; k < SPAN_K; k += MATRIX_K) {
            multiply_staged_matrices(a, b, stage, first_k + k);
        }
    } else {
        [[dont_unroll]] for (uint k = 0; k < SPAN_K; k += MATRIX_K) {
            multiply_staged_matrices(a, b, stage, first_k + k);
        }
    }
}

// Accumulators all spread over the lanes in the same way, whatever that is, so they combine element
// by element. A stride of zero repeats B's scales in every row of one, or A's in every column.
Accumulator load_scales(const Operand x, const uint first, const bool are_of_b)
{
    Accumulator scales = Accumulator(0);
    if (has_block_scales(x)) {
        LOAD_FROM_SCRATCH(scales, first, 0, are_of_b);
    }
    return scales;
}

#ifdef TAKES_OFFSETS
void add_offsets(const Operand b, const uint first)
{
    [[unroll]] for (uint j = 0; j < MATRICES_N; j++) {
        const Accumulator offsets = load_scales(b, first + matrix_column(j), true);
        [[unroll]] for (uint i = 0; i < MATRICES_M; i++) {
            [[unroll]] for (int e = 0; e < offsets.length(); e++) {
                totals[i * MATRICES_N + j][e] =
                    multiply_add(row_sums[i][e], offsets[e], totals[i * MATRICES_N + j][e]);
            }
        }
    }
    [[unroll]] for (uint i = 0; i < MATRICES_M; i++) {
        row_sums[i] = RunningSums(0);
    }
}
#endif

void finish_staged_block(const Operand a, const Operand b, const uint a_first, const uint b_first)
{
    [[unroll]] for (uint j = 0; j < MATRICES_N; j++) {
        const Accumulator of_b = load_scales(b, b_first + matrix_column(j), true);
        [[unroll]] for (uint i = 0; i < MATRICES_M; i++) {
            const Accumulator of_a = load_scales(a, a_first + matrix_row(i), false);
            const uint at = i * MATRICES_N + j;
            [[unroll]] for (int e = 0; e < of_a.length(); e++) {
                totals[at][e] =
                    MatrixSum(add_block(Sum(totals[at][e]), Sum(accumulators[at][e]),
                                        scaled_value(Sum(of_a[e])), scaled_value(Sum(of_b[e]))));
            }
            accumulators[at] = RunningSums(0);
        }
    }
#ifdef TAKES_OFFSETS
    if (SUMS_ROWS) {
        add_offsets(b, b_first - B_SCALES_START + A_SCALES_START);
    }
#endif
}

// Whether each of the tile's matrices is wholly inside the operand or wholly outside it.
bool loads_directly(const Operand x, const uint matrix_lines)
{
    return x.leading_dimension <= MAX_MATRIX_STRIDE &&
           (x.lines_left >= x.tile_lines || x.lines_left % matrix_lines == 0);
}

// A matrix beyond the edge rereads the last one inside it. Its sums are never stored.
Address direct_matrix(const Operand x, const uint line, const uint matrix_lines, const uint k)
{
    return add(x.start, offset_in(x, min(line, x.lines_left - matrix_lines), k));
}

// Sums as much of [k, k_end) as whole matrices cover, straight from memory. Returns where it
// stopped.
uint multiply_directly(const Operand a, const Operand b, uint k, const uint k_end)
{
    if (k_end - k < MATRIX_K || !loads_directly(a, MATRIX_M) || !loads_directly(b, MATRIX_N)) {
        return k;
    }
    do {
        [[unroll]] for (uint j = 0; j < MATRICES_N; j++) {
            const Address from = direct_matrix(b, matrix_column(j), MATRIX_N, k);
            LOAD_FROM_MEMORY(b_matrices[j], Words, from, leading_dimension_of(B) / WORD_ELEMENTS,
                             !B_K_CONTIGUOUS);
        }
        [[unroll]] for (uint i = 0; i < MATRICES_M; i++) {
            const Address from = direct_matrix(a, matrix_row(i), MATRIX_M, k);
            MatrixA a_matrix;
            LOAD_FROM_MEMORY(a_matrix, Words, from, leading_dimension_of(A) / WORD_ELEMENTS,
                             A_K_CONTIGUOUS);
            accumulate_row(b, i, a_matrix);
        }
        k += MATRIX_K;
    } while (k_end - k >= MATRIX_K);
    return k;
}

void store_subtile(const uint subtile)
{
    [[unroll]] for (uint i = 0; i < MATRICES_M; i++) {
        if (i * MATRIX_M / OWNER_SUBTILE_ROWS == subtile) {
            [[unroll]] for (uint j = 0; j < RESULT_N / OWNERS_N / MATRIX_N; j++) {
                const uint first =
                    subtile_index(own_slice(), owner_m(), i * MATRIX_M, matrix_column(j));
                STORE_TO_SCRATCH(results[i * MATRICES_N + j], first, SUBTILE_PITCH);
                if (LONG_SUMS) {
                    const uint second = first + SLICES * SUBTILE_ROWS * SUBTILE_PITCH;
                    STORE_TO_SCRATCH(totals[i * MATRICES_N + j], second, SUBTILE_PITCH);
                }
            }
        }
    }
}

// When D, C and bias all have the type of the sums, they can move as accumulator matrices.
#ifdef INTEGER_SUMS
const uint SUM_TYPE = TG_TYPE_S32;
#else
const uint SUM_TYPE = TG_TYPE_F32;
#endif

bool moves_as_matrices(const Output matrix)
{
    return matrix.leading_dimension <= MAX_MATRIX_STRIDE && has_aligned_quads(matrix);
}

bool writes_as_matrices(const Tile tile)
{
    // A copy of a long activation for every element would cost more than the trip through a
    // subtile. Scaling has to know each element's row and column, and slices have to meet.
    if (D_TYPE != SUM_TYPE || ACTIVATION > TG_ACTIVATION_RELU || SCALED || SLICES > 1 || GATED) {
        return false;
    }
    if (BIAS_PER_ROW || PRE_ACTIVATION_TYPE != TG_TYPE_NONE || SUMS_COLUMNS) {
        return false;
    }
    const bool c_fits = !reads_c() || (C_TYPE == SUM_TYPE && moves_as_matrices(matrix_c()));
    const bool bias_fits =
        BIAS_TYPE == TG_TYPE_NONE || (BIAS_TYPE == SUM_TYPE && moves_as_matrices(matrix_bias()));
    return is_interior(tile) && moves_as_matrices(matrix_d()) && c_fits && bias_fits;
}

// The bias has a leading dimension of zero, which repeats it in every row.
Accumulator load_accumulator(const Output matrix, const uint row, const uint column)
{
    Accumulator loaded;
    const Address from = address_in(matrix, row, column);
    LOAD_FROM_MEMORY(loaded, OutputWords, from, matrix.leading_dimension, true);
    return loaded;
}

void write_matrix(Accumulator matrix, const uint row, const uint column)
{
    Accumulator c = Accumulator(0);
    if (reads_c()) {
        c = load_accumulator(matrix_c(), row, column);
        // C may be D, and the lane that loads an element need not be the one that stores it.
        controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsBuffer,
                       gl_SemanticsAcquireRelease);
    }
    Accumulator bias = Accumulator(0);
    if (BIAS_TYPE != TG_TYPE_NONE) {
        bias = load_accumulator(matrix_bias(), row, column);
    }
    [[unroll]] for (int i = 0; i < matrix.length(); i++) {
        const uint d = finish(Sum(matrix[i]), sum_to_bits(Sum(c[i])), sum_to_bits(Sum(bias[i])));
        matrix[i] = MatrixSum(sum_from_bits(d));
    }
    const Address to = address_in(matrix_d(), row, column);
    STORE_TO_MEMORY(matrix, to, leading_dimension_of(D));
}

// Accumulators that enter the main loop as the results of matrix instructions are in registers that
// suit them. Zeros are anywhere, and NVK then spends up to a dozen moves on each instruction of the
// loop. Each has its own factor, or a compiler would keep only one.
layout(constant_id = TG_ID_MULTIPLIES_ZEROS) const bool MULTIPLIES_ZEROS = false;

void clear_sums()
{
    [[unroll]] for (uint i = 0; i < MATRICES_M * MATRICES_N; i++) {
        accumulators[i] = RunningSums(0);
        totals[i] = Accumulator(0);
        row_sums[i / MATRICES_N] = RunningSums(0);
        if (MULTIPLIES_ZEROS) {
            accumulators[i] = matrix_multiply_add(MatrixA(Element(0.0)), MatrixB(Element(float(i))),
                                                  accumulators[i]);
        }
    }
}

void carry_sums()
{
    [[unroll]] for (uint i = 0; i < MATRICES_M * MATRICES_N; i++) {
        [[unroll]] for (int e = 0; e < accumulators[i].length(); e++) {
            totals[i][e] = MatrixSum(carried(Sum(totals[i][e]), Sum(accumulators[i][e])));
            accumulators[i][e] = RunningSum(uncarried(Sum(accumulators[i][e])));
        }
    }
}

#ifdef NETWORK
#include "network.glsl"

layout(constant_id = TG_ID_STAGED_BIAS_START) const uint STAGED_BIAS_START = 0;

const uint GRANULE = MATRIX_N * OWNERS_N; // Columns: a matrix for each subgroup.

// A hidden layer's matrices come in pairs, of its even and its odd columns. The two then combine,
// element by element, into one matrix of whole words of the next layer's A.
Operand weights_of(Operand b, const Layer layer)
{
    b.origin = LAYER;
    b.paired_lines = layer.is_hidden ? GRANULE : 0;
    return weights_in_granules(b, layer, layer.is_hidden ? 2 * MATRIX_N : MATRIX_N);
}

void multiply_layer(const Operand a, const Operand b, const uint inputs)
{
    clear_sums();
    multiply_staged(a, b, 0, inputs);
}

void stage_biases(const Operand b, const Layer layer)
{
    for (uint line = gl_LocalInvocationIndex; line < b.tile_lines; line += THREADS) {
        const uint column =
            line / (2 * GRANULE) * (2 * GRANULE) + line % GRANULE * 2 + line / GRANULE % 2;
        scratch[to_write(STAGED_BIAS_START + line)] = floatBitsToUint(hidden_bias(layer, column));
    }
}

uint packed_pair(const float even, const float odd)
{
    return A_TYPE == TG_TYPE_F16 ? packHalf2x16(vec2(even, odd))
                                 : floatBitsToUint(even) >> HALF_BITS | floatBitsToUint(odd);
}

// The next layer multiplies whole tiles of K, and its weights' zeros would not cancel a NaN.
void clear_resident_past(const uint outputs)
{
    const uint words = round_up(outputs, TILE_K) / WORD_ELEMENTS - outputs / WORD_ELEMENTS;
    for (uint i = gl_LocalInvocationIndex; i < TILE_M * words; i += THREADS) {
        const uint word = i / words * RESIDENT_PITCH + outputs / WORD_ELEMENTS + i % words;
        const bool is_half_inside = outputs % WORD_ELEMENTS != 0 && i % words == 0;
        scratch[to_write(word)] = is_half_inside ? scratch[to_read(word)] & LOW_HALF : 0;
    }
}

void run_hidden_layer(const Operand a, const Operand b, const Layer layer)
{
    if (BIAS_TYPE != TG_TYPE_NONE) {
        stage_biases(b, layer);
    }
    multiply_layer(a, b, layer.inputs);
    [[unroll]] for (uint j = 0; j < b.part_lines / MATRIX_N; j += 2) {
        Accumulator even_bias = Accumulator(0), odd_bias = Accumulator(0);
        if (BIAS_TYPE != TG_TYPE_NONE) {
            LOAD_FROM_SCRATCH(even_bias, STAGED_BIAS_START + matrix_column(j), 0, true);
            LOAD_FROM_SCRATCH(odd_bias, STAGED_BIAS_START + matrix_column(j + 1), 0, true);
        }
        [[unroll]] for (uint i = 0; i < MATRICES_M; i++) {
            const uint even = i * MATRICES_N + j;
            Accumulator words;
            [[unroll]] for (int e = 0; e < words.length(); e++) {
                words[e] = uintBitsToFloat(
                    packed_pair(hidden_value(layer, accumulators[even][e], even_bias[e]),
                                hidden_value(layer, accumulators[even + 1][e], odd_bias[e])));
            }
            STORE_TO_SCRATCH(words, matrix_row(i) * RESIDENT_PITCH + matrix_column(j / 2),
                             RESIDENT_PITCH);
        }
    }
    barrier();
    if (layer.outputs % TILE_K != 0) {
        clear_resident_past(layer.outputs); // The next stage's barrier comes before it is read.
    }
}
#endif

void main()
{
    const Tile tile = locate_tile();
    if (is_idle(tile)) {
        return;
    }
    const Operand a = operand_a(tile);
    const Operand b = operand_b(tile);

#ifdef NETWORK
    run_network(a, b);
#else
    clear_sums();
    uint k = tile.k_begin;
    do {
        const uint leg_end = end_of_leg(k, tile.k_end);
        if (STAGES == 0 && ALIGNED) {
            k = multiply_directly(a, b, k, leg_end);
        }
        // With direct loads, only the ragged edges are left.
        multiply_staged(a, b, k, leg_end);
        if (LONG_SUMS) {
            carry_sums();
        }
        k = leg_end;
    } while (LONG_SUMS && k < tile.k_end);
#endif
    [[unroll]] for (uint i = 0; i < MATRICES_M * MATRICES_N; i++) {
        if (BLOCK_K != WHOLE) {
            results[i] = totals[i];
        } else {
            results[i] = Accumulator(accumulators[i]);
        }
    }

    if (writes_as_matrices(tile)) {
        [[unroll]] for (uint i = 0; i < MATRICES_M * MATRICES_N; i++) {
            write_matrix(results[i], tile.row + matrix_row(i / MATRICES_N),
                         tile.column + matrix_column(i % MATRICES_N));
        }
    } else {
        write_tile_in_subtiles(tile, MATRIX_M);
    }
}
