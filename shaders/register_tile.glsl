// A thread's part of a tile, summed in registers with ordinary arithmetic.
//
// Each step takes STEP_K elements from every line of the part, in passes of PASS_K. In a pass, one
// operand's lines are all loaded first and held; the other's stream past them a group at a time. A
// group is the lines that one load touches: one if K is contiguous, and otherwise a run of them.

layout(constant_id = TG_ID_STEP_K) const uint STEP_K = 8;

// Less than STEP_K where a run would take too many registers if it were all dequantised at once.
layout(constant_id = TG_ID_PASS_K) const uint PASS_K = 8;

// What one multiply-add takes from each operand: a float, or for a dot product a word of elements.
#if defined(INTEGER_SUMS) || defined(F16_DOTS)
#define HAS_DOT_PRODUCTS
#define Factor uint
const uint FACTOR_K = WORD_ELEMENTS;
#include "dot_products.glsl"
#else
#define Factor float
const uint FACTOR_K = 1;
#define add_product multiply_add
#endif
const uint PASS_FACTORS = PASS_K / FACTOR_K;

struct Owner {
    uint m, n, slice;
};

Owner owner;
Sum accumulators[PART_M * PART_N];
Sum totals[PART_M * PART_N]; // Of the blocks that are finished, or what legs have carried.

// These hold the lines of A's part, and then those of B's.
const uint A_LINES = 0;
const uint B_LINES = PART_M;
const uint LINES = PART_M + PART_N;
uvec4 runs[LINES];
Factor factors[LINES * PASS_FACTORS];
Decoding decodings[LINES];
uint scales[LINES];          // As a stage holds them: the bits of an f32, or a header if QUANTISES.
Address line_offsets[LINES]; // From Operand.start.
uint line_masks[PART_M]; // Of images: 0 where the tap lies in the padding, and otherwise all bits.

#if defined(INTEGER_SUMS) && !defined(QUANTISES)
#define HAS_ZERO_POINTS
#endif

// Of each line's elements: in this leg where the other input has zero points, or in this block
// where it has offsets.
Sum line_sums[LINES];

void clear_line_sums()
{
    [[unroll]] for (uint line = 0; line < LINES; line++) {
        line_sums[line] = Sum(0);
    }
}

// An operand as this thread reads it.
struct Source {
    Operand x;
    uint first_line; // A_LINES or B_LINES.
    uint owner;
    bool staged;
    uint stage;     // If staged: the word at which the stage starts.
    uint k;         // The step's first, in that stage or in the matrix.
    Address cursor; // If not staged: the tile's first line at that k.
};

uint group_lines(const Operand x)
{
    return x.k_contiguous ? 1 : x.run;
}

uint line_in_tile(const Operand x, const uint owner_index, const uint index)
{
    return owned_line(owner_index, index, group_lines(x), x.tile_lines / x.part_lines);
}

// Element `index` of a run, as a factor whose other elements are zero.
Factor element_of(const uvec4 run, const uint index)
{
    const uint word = run[index / WORD_ELEMENTS];
    const uint place = index % WORD_ELEMENTS;
#if defined(HAS_DOT_PRODUCTS)
    return bitfieldExtract(word, int(place * ELEMENT_BITS), int(ELEMENT_BITS));
#elif defined(INPUT_F32)
    return uintBitsToFloat(word);
#elif defined(INPUT_F16)
    return unpackHalf2x16(word)[place];
#else
    return uintBitsToFloat(place == 0 ? word << HALF_BITS : word & ~LOW_HALF);
#endif
}

// The same for a run that came straight from memory.
Factor stored_element_of(const Operand x, const uvec4 run, const uint index, const Decoding how)
{
#if defined(DEQUANTISES) && defined(HAS_DOT_PRODUCTS)
    const uint word = multiplied_word(x.type, run, index / FACTOR_K, how);
    return element_of(uvec4(word), index % FACTOR_K);
#elif defined(DEQUANTISES)
    if (is_dequantised(x.type)) {
        return decoded_value(x.type, run[index / word_elements(x.type)], index, how);
    }
#endif
    return element_of(run, index);
}

Address run_address(const Source from, const uint line, const uint k)
{
    return add(add(from.cursor, offset_along_k(from.x, k)), line_offsets[from.first_line + line]);
}

uvec4 load_run(const Source from, const uint line, const uint k)
{
    if (!from.staged) {
        const Address at = run_address(from, line, k);
        const uint stored = from.x.run * stored_bits(from.x.type) / BYTE_BITS;
        const bool is_shared = from.x.tile_lines == from.x.part_lines && SLICES == 1;
        const uvec4 run = is_shared ? load_input(at, stored) : gather_input(at, stored);
        return from.x.origin == IMAGES ? run & line_masks[line] : run;
    }
    const uint bytes = from.x.run * ELEMENT_BYTES;
    const uint tile_line = line_in_tile(from.x, from.owner, line);
    const uint first = from.stage + staged_word(from.x, tile_line, from.k + k);
    uvec4 run = uvec4(scratch[to_read(first)], 0, 0, 0);
    [[unroll]] for (uint word = 1; word < bytes / WORD_BYTES; word++) {
        run[word] = scratch[to_read(first + word)];
    }
    if (bytes < WORD_BYTES) { // Only runs of lines are this short.
        run.x >>= tile_line % WORD_ELEMENTS * ELEMENT_BITS;
    }
    return run;
}

// Files an element under its line and its k in the pass, which must arrive in ascending order.
void keep_element(const uint line, const uint k, const Factor element)
{
    const uint slot = line * PASS_FACTORS + k / FACTOR_K;
#ifdef HAS_DOT_PRODUCTS
    factors[slot] =
        k % FACTOR_K == 0 ? element : factors[slot] | element << (k % FACTOR_K * ELEMENT_BITS);
#else
    factors[slot] = element;
#endif
}

// Fills `factors` for the group of lines that starts at `line`, and the pass that starts at
// `pass_k`.
void load_group(const Source from, const uint line, const uint pass_k)
{
    const uint slot = from.first_line + line;
    const bool along_k = from.x.k_contiguous;
    const uint run_k = along_k ? from.x.run : 1;
    [[unroll]] for (uint k = 0; k < PASS_K; k += run_k) {
        const uint skipped = (pass_k + k) % run_k; // By earlier passes.
        if (skipped == 0) {
            runs[slot] = load_run(from, line, pass_k + k);
            if (!from.staged && high_bits(from.x.type) != 0) {
                const uint first_k = from.k + pass_k + k;
                decodings[slot].extra = load_high_bits(
                    from.x.type, run_address(from, line, pass_k + k), first_k, first_k, run_k);
            }
        }
#ifdef HAS_DOT_PRODUCTS
        if (run_k >= FACTOR_K) { // Its words are factors, once they are dequantised.
            [[unroll]] for (uint i = 0; i < min(run_k, PASS_K) / FACTOR_K; i++) {
                const uint word = skipped / FACTOR_K + i;
                factors[slot * PASS_FACTORS + k / FACTOR_K + i] =
                    from.staged ? runs[slot][word]
                                : multiplied_word(from.x.type, runs[slot], word, decodings[slot]);
            }
            continue;
        }
#endif
        [[unroll]] for (uint i = 0; i < (along_k ? min(run_k, PASS_K) : from.x.run); i++) {
            keep_element(along_k ? slot : slot + i, along_k ? k + i : k,
                         from.staged
                             ? element_of(runs[slot], i)
                             : stored_element_of(from.x, runs[slot], skipped + i, decodings[slot]));
        }
    }
}

void accumulate(const uint row, const uint column, const uint factor)
{
    const uint index = row * PART_N + column;
    const Factor of_a = factors[(A_LINES + row) * PASS_FACTORS + factor];
    const Factor of_b = factors[(B_LINES + column) * PASS_FACTORS + factor];
    accumulators[index] = add_product(of_a, of_b, accumulators[index]);
#ifdef HAS_ZERO_POINTS
    const uint ONES = 0x01010101;
    if (B_HAS_ZEROS && column == 0) {
        line_sums[A_LINES + row] = add_product(of_a, ONES, line_sums[A_LINES + row]);
    }
    if (A_HAS_ZEROS && row == 0) {
        line_sums[B_LINES + column] = add_product(ONES, of_b, line_sums[B_LINES + column]);
    }
#elif defined(DECODES_TO_F32)
    if (SUMS_ROWS && column == 0) {
        line_sums[A_LINES + row] += of_a;
    }
#endif
}

void stream_past(const Source held, const Source streamed, const uint pass_k)
{
    const bool streams_a = streamed.first_line == A_LINES;
    [[unroll]] for (uint line = 0; line < held.x.part_lines; line += group_lines(held.x)) {
        load_group(held, line, pass_k);
    }
    [[unroll]] for (uint line = 0; line < streamed.x.part_lines; line++) {
        if (line % group_lines(streamed.x) == 0) {
            load_group(streamed, line, pass_k);
        }
        [[unroll]] for (uint factor = 0; factor < PASS_FACTORS; factor++) {
            [[unroll]] for (uint other = 0; other < held.x.part_lines; other++) {
                accumulate(streams_a ? line : other, streams_a ? other : line, factor);
            }
        }
    }
}

// Holding the operand with fewer lines takes fewer registers.
void multiply_step(const Source a, const Source b)
{
    [[unroll]] for (uint pass_k = 0; pass_k < STEP_K; pass_k += PASS_K) {
        if (PART_N <= PART_M) {
            stream_past(b, a, pass_k);
        } else {
            stream_past(a, b, pass_k);
        }
    }
}

// Moves the accumulators into the totals, by `scales`.
void finish_block()
{
    [[unroll]] for (uint i = 0; i < PART_M * PART_N; i++) {
        totals[i] =
            add_block(totals[i], accumulators[i], uintBitsToFloat(scales[A_LINES + i / PART_N]),
                      uintBitsToFloat(scales[B_LINES + i % PART_N]));
        accumulators[i] = Sum(0);
    }
}

#ifdef HAS_ZERO_POINTS
uint zero_point(const Operand x, const uint owner_index, const uint line)
{
    const uint byte = load_zero(x, line_in_tile(x, owner_index, line), 0);
    return x.type == TG_TYPE_S8 ? uint(bitfieldExtract(int(byte), 0, int(BYTE_BITS))) : byte;
}

// (a - za)(b - zb) = ab - za b - zb (a - za). The first slice takes all of the leg's za zb.
void remove_zero_points(const Operand a, const Operand b, const Tile leg)
{
    const uint depth = owner.slice == 0 ? leg.k_end - leg.k_begin : 0;
    [[unroll]] for (uint i = 0; i < PART_M * PART_N; i++) {
        const uint of_a = zero_point(a, owner.m, i / PART_N);
        const uint of_b = zero_point(b, owner.n, i % PART_N);
        accumulators[i] -= of_a * line_sums[B_LINES + i % PART_N] +
                           of_b * (line_sums[A_LINES + i / PART_N] - depth * of_a);
    }
    clear_line_sums();
}
#endif

// Moves on to the next leg of the tile's K. Returns false if there is none.
bool finish_leg(const Operand a, const Operand b, const Tile tile, inout Tile leg)
{
#ifdef HAS_ZERO_POINTS
    if ((A_HAS_ZEROS || B_HAS_ZEROS) && leg.k_begin < leg.k_end) {
        remove_zero_points(a, b, leg);
    }
#endif
    [[unroll]] for (uint i = 0; i < PART_M * PART_N && LONG_SUMS; i++) {
        totals[i] = carried(totals[i], accumulators[i]);
        accumulators[i] = uncarried(accumulators[i]);
    }
    leg.k_begin = leg.k_end;
    return (LONG_SUMS || (a.origin == IMAGES && STAGES == 0)) && leg.k_begin < tile.k_end;
}

void clear_sums()
{
    [[unroll]] for (uint i = 0; i < PART_M * PART_N; i++) {
        accumulators[i] = totals[i] = Sum(0);
    }
#if defined(HAS_ZERO_POINTS) || defined(DECODES_TO_F32)
    clear_line_sums();
#endif
}

void store_subtile(const uint subtile)
{
    const uint column_group = B_K_CONTIGUOUS ? 1 : B_RUN;
    const uint slice = owner.slice / SUBGROUP_SLICES;
    if (owner.slice % SUBGROUP_SLICES != 0) {
        return;
    }
    // Registers cannot be indexed, so each subtile has its own copy of these stores.
    [[unroll]] for (uint first = 0; first < PART_M; first += OWNER_SUBTILE_ROWS) {
        if (first == subtile * OWNER_SUBTILE_ROWS) {
            [[unroll]] for (uint i = 0; i < OWNER_SUBTILE_ROWS * PART_N; i++) {
                const uint column = owned_line(owner.n, i % PART_N, column_group, OWNERS_N);
                const uint index = first * PART_N + i;
                if (i % PART_N * OWNERS_N >= RESULT_N) {
                    continue;
                }
                scratch[to_write(subtile_index(slice, owner.m, i / PART_N, column))] =
                    sum_to_bits(BLOCK_K != WHOLE ? totals[index] : accumulators[index]);
                if (LONG_SUMS) {
                    scratch[to_write(subtile_index(STORED_SLICES + slice, owner.m, i / PART_N,
                                                   column))] = sum_to_bits(totals[index]);
                }
            }
        }
    }
}
