// The main loop of a kernel that stages its inputs in shared memory. A tile keeps the layout that
// it has in memory, with padded rows, and whatever lies outside the matrix arrives as zero. Narrow
// types are dequantised on their way in, and scales of blocks travel with their tiles.
// Operands move along K as it goes, so each starts at the tile that is being fetched.

// How much of a tile's K has the same scales: a block, or all of it.
layout(constant_id = TG_ID_SPAN_K) const uint SPAN_K = 16;
const uint SPANS = TILE_K / SPAN_K;

// The next tiles wait in registers while the current ones are multiplied. Only a shader that may
// have too few for that has the other order too, since drivers are slow to discard a copy of the
// fetches.
#ifdef MAY_FETCH_LATE
layout(constant_id = TG_ID_FETCHES_AHEAD) const bool FETCHES_AHEAD = true;
#else
const bool FETCHES_AHEAD = true;
#endif

#include "staged_scales.glsl"

// Each slice takes so many adjacent spans of every tile.
const uint SLICE_SPANS = SPANS / SLICES;
uint own_slice();

// Adds the product of SPAN_K from `k` of the staged tiles to the sums. `stage` is the word at which
// the stage starts.
void multiply_span(const Operand a, const Operand b, const uint stage, const uint k);

// Moves the sums into the totals. Each operand's scales start at the word given, one for each line.
void finish_staged_block(const Operand a, const Operand b, const uint a_first, const uint b_first);

uvec4 fetched[A_FETCHES + B_FETCHES];
// No vector of weights is in two blocks.
Decoding fetched_decodings[A_FETCHES + B_FETCHES];

// One of the vectors that a thread moves.
struct Fetch {
    uint line, k;
    bool exists; // False for threads left over when the tile does not divide among them.
};

uint fetch_elements(const Operand x)
{
    return x.fetch_bytes * BYTE_BITS / stored_bits(x.type);
}

uint row_vectors(const Operand x)
{
    return (x.k_contiguous ? TILE_K : x.tile_lines) / fetch_elements(x);
}

Fetch locate_fetch(const Operand x, const uint index)
{
    const uint elements = fetch_elements(x), in_row = row_vectors(x);
    const uint vectors = x.tile_lines * TILE_K / elements;
    const uint vector = index * THREADS + gl_LocalInvocationIndex;
    const uint major = vector / in_row;
    const uint minor = vector % in_row * elements;
    return Fetch(x.k_contiguous ? major : minor, x.k_contiguous ? minor : major,
                 (index + 1) * THREADS <= vectors || vector < vectors);
}

bool is_aligned(const Operand x)
{
    return ALIGNED || is_weights(x.type);
}

uint load_element(const Operand x, const Address from, const uint index)
{
    return load_input(add(from, index * stored_bytes(x)), stored_bytes(x)).x;
}

uvec4 load_vector(const Operand x, const Address from)
{
    if (is_aligned(x)) {
        return gather_input(from, x.fetch_bytes);
    }
    uvec4 vector = uvec4(0);
    [[unroll]] for (uint i = 0; i < fetch_elements(x); i++) {
        const uint bit = i * stored_bits(x.type);
        vector[bit / WORD_BITS] |= load_element(x, from, i) << (bit % WORD_BITS);
    }
    return vector;
}

Address fetch_offset(const Operand x, const uint index)
{
    const Fetch fetch = locate_fetch(x, index);
    return offset_in(x, fetch.line, fetch.k);
}

// When the threads cover whole rows, a thread's fetches lie a distance apart that is the same for
// all threads, so one offset serves them all.
Address fetch_address(const Operand x, const uint index)
{
    if (!FETCHES_AHEAD || THREADS % row_vectors(x) != 0) {
        return add(x.start, fetch_offset(x, index));
    }
    const uint rows = index * THREADS / row_vectors(x);
    return add(add(x.start, offset_in_memory(x, rows, 0)), fetch_offset(x, 0));
}

// Whether the tile's lines are all inside the matrix, and near enough for offsets of 32 bits, which
// cost a fraction of 64-bit ones.
bool fetches_whole(const Operand x)
{
    return x.origin != MATRIX ||
           (x.lines_left >= x.tile_lines &&
            (!is_aligned(x) || within_reach(x.k_contiguous ? x.tile_lines : TILE_K,
                                            x.leading_dimension, stored_bytes(x))));
}

uint near_offset(const Operand x, const uint index)
{
    const Fetch fetch = locate_fetch(x, index);
    const uvec2 at = in_memory_order(x, fetch.line, fetch.k);
    return (at.x * (x.leading_dimension / fetch_elements(x)) + at.y / fetch_elements(x)) *
           x.fetch_bytes;
}

// These are the same for every tile along K, and compilers would not move them out of the loop.
bool are_tiles_whole;
uint first_near_offsets[2]; // Of this thread's first vector of A, and of B.
#define first_near_offset(x) first_near_offsets[min(x.first_fetch, 1)]

Address near_address(const Operand x, const uint index)
{
    if (THREADS % row_vectors(x) != 0) {
        return add(x.start, near_offset(x, index));
    }
    const uint rows = index * THREADS / row_vectors(x);
    return add(x.start, first_near_offset(x) +
                            rows * (x.leading_dimension / fetch_elements(x)) * x.fetch_bytes);
}

void fetch_whole_tile(const Operand x)
{
    [[unroll]] for (uint i = 0; i < x.fetches && x.origin == MATRIX; i++) {
        if (locate_fetch(x, i).exists) {
            fetched[x.first_fetch + i] =
                load_vector(x, is_aligned(x) ? near_address(x, i) : fetch_address(x, i));
        }
    }
}

// How many of a vector's elements may be read. The padding of weights may: any bits there
// dequantise to something finite (if prescaled in 16 bits, within the limit on scales), and meet a
// zero of A.
uint count_inside(const Operand x, const Fetch fetch, const uint k_left)
{
    const bool starts_inside = fetch.exists && fetch.line < x.lines_left && fetch.k < k_left;
    const uint to_edge = x.k_contiguous ? k_left - fetch.k : x.lines_left - fetch.line;
    return !starts_inside       ? 0
           : is_weights(x.type) ? fetch_elements(x)
                                : min(to_edge, fetch_elements(x));
}

// Leaves the vectors that the edge cuts short to stage_cut_vectors.
void fetch_edge_tile(const Operand x, const uint k_left)
{
    [[unroll]] for (uint i = 0; i < x.fetches && x.origin == MATRIX; i++) {
        const uint slot = x.first_fetch + i;
        fetched[slot] = uvec4(0);
        if (count_inside(x, locate_fetch(x, i), k_left) == fetch_elements(x)) {
            fetched[slot] = load_vector(x, fetch_address(x, i));
        }
    }
}

#ifdef TAKES_IMAGES
Pixel fetched_windows[A_FETCHES];

// An aligned vector lies within one tap. Otherwise each element finds its own.
void fetch_from_images(const Operand x, const uint k_left)
{
    const uint piece = ALIGNED ? fetch_elements(x) : 1;
    [[unroll]] for (uint element = 0; element < fetch_elements(x); element += piece) {
        [[unroll]] for (uint i = 0; i < x.fetches; i++) {
            const Fetch fetch = locate_fetch(x, i);
            const uint k = x.k + fetch.k + element;
            const uint tap_number = k / channels();
            const Pixel tap = tap_at(tap_number);
            uvec4 bits = uvec4(0);
            if (fetch.exists && fetch.k + element < k_left &&
                is_in_image(fetched_windows[i], tap)) {
                const Address offset = offset_in(x, fetched_windows[i].number + tap.number,
                                                 k - tap_number * channels());
                bits = gather_input(add(x.start, offset), piece * ELEMENT_BYTES);
            }
            if (element == 0) {
                fetched[i] = bits;
            } else {
                fetched[i][element / WORD_ELEMENTS] |= bits.x
                                                       << (element % WORD_ELEMENTS * ELEMENT_BITS);
            }
        }
    }
}
#endif

#ifdef NETWORK
// A layer's columns are padded to whole vectors, so every load can be one. Lines past the edge
// repeat the last.
void fetch_layer(const Operand x, const uint k_left)
{
    const uint last_k = (k_left - 1) / fetch_elements(x) * fetch_elements(x);
    [[unroll]] for (uint i = 0; i < x.fetches; i++) {
        const Fetch fetch = locate_fetch(x, i);
        const uint element =
            min(fetch.line, x.lines_left - 1) * x.leading_dimension + min(fetch.k, last_k);
        const Address from = add(x.start, element * ELEMENT_BYTES);
        fetched[x.first_fetch + i] = k_left > 0 ? gather_input(from, x.fetch_bytes) : uvec4(0);
    }
}

// The padding may hold NaN.
void clear_layer_past_k(const Operand x, const uint k_left)
{
    [[unroll]] for (uint i = 0; i < x.fetches; i++) {
        [[unroll]] for (uint word = 0; word < VECTOR_BYTES / WORD_BYTES; word++) {
            const int inside = int(k_left - locate_fetch(x, i).k - word * WORD_ELEMENTS);
            fetched[x.first_fetch + i][word] =
                bitfieldExtract(fetched[x.first_fetch + i][word], 0,
                                clamp(inside, 0, int(WORD_ELEMENTS)) * int(ELEMENT_BITS));
        }
    }
}
#endif

void fetch_for_blocks(const Operand x)
{
    [[unroll]] for (uint i = 0; i < x.fetches; i++) {
        const Fetch fetch = locate_fetch(x, i);
        const uint k = x.k + fetch.k;
        fetched_decodings[x.first_fetch + i] =
            with_scales(load_extra(x, fetch.line, k), x, fetch.line, k, PRESCALES);
    }
}

// The branches for whole tiles and for edges must leave their vectors in the same registers, so one
// of them may have to copy its own, and wait for their loads. RADV spares the first branch, and NVK
// the second.
layout(constant_id = TG_ID_EDGE_COMES_FIRST) const bool EDGE_COMES_FIRST = false;

// What only some threads use comes first. Otherwise RADV makes the others wait for all their loads,
// in case an old one lands in the same register.
void fetch_tiles(const Operand a, const Operand b, const uint k_left)
{
    fetch_scales(a, A_SCALES);
#ifdef TAKES_OFFSETS
    if (SUMS_ROWS) {
        fetch_scales(offsets_of(b), A_SCALES);
    }
#endif
    fetch_scales(b, B_SCALES);
#ifdef TAKES_IMAGES
    if (a.origin == IMAGES) {
        fetch_from_images(a, k_left);
    }
#endif
#ifdef NETWORK
    fetch_layer(b, k_left);
#endif
    const bool is_whole = are_tiles_whole && k_left >= TILE_K;
    if (!EDGE_COMES_FIRST && is_whole) {
        fetch_whole_tile(a);
        fetch_whole_tile(b);
    } else if (!EDGE_COMES_FIRST || !is_whole) {
        fetch_edge_tile(a, k_left);
        fetch_edge_tile(b, k_left);
    } else {
        fetch_whole_tile(a);
        fetch_whole_tile(b);
    }
    // Any sooner, RADV loads these while the last ones are in use, into a register of a vector.
    fetch_for_blocks(b);
}

#ifdef QUANTISES
#include "quantising.glsl"
#define word_to_stage(type, vector, index, how) weight_bytes(type, vector, index)
#else
#define word_to_stage multiplied_word
#endif

// Fills in cut vectors an element at a time, over the zeros that this same thread staged for them.
// They are rare, and going straight to shared memory lets these loops stay rolled.
void stage_cut_vectors(const Operand x, const uint stage, const uint k_left)
{
    [[dont_unroll]] for (uint i = 0; i < x.fetches; i++) {
        const Fetch fetch = locate_fetch(x, i);
        const uint count = count_inside(x, fetch, k_left) % fetch_elements(x);
        const Address from = add(x.start, offset_in(x, fetch.line, fetch.k));
        const uint first = stage + staged_word(x, fetch.line, fetch.k);
        const Decoding how = with_scales(0, x, fetch.line, x.k + fetch.k, PRESCALES);
        [[dont_unroll]] for (uint j = 0; j < count; j++) {
            const uint element = word_to_stage(x.type, uvec4(load_element(x, from, j)), 0, how);
            const uint word = first + j / WORD_ELEMENTS;
            scratch[to_write(word)] =
                bitfieldInsert(scratch[to_read(word)], element,
                               int(j % WORD_ELEMENTS * ELEMENT_BITS), int(ELEMENT_BITS));
        }
    }
}

// What lies past the end of K may decode to an infinity, which A's zeros would not cancel.
void clear_past_k(const Operand x, const uint stage, const uint k_left)
{
    [[dont_unroll]] for (uint i = 0; i < x.fetches * fetch_elements(x); i++) {
        const Fetch fetch = locate_fetch(x, i / fetch_elements(x));
        const uint k = fetch.k + i % fetch_elements(x);
        if (fetch.exists && k >= k_left) {
            scratch[to_write(stage + staged_word(x, fetch.line, k))] = 0;
        }
    }
}

// The word of a stage at which a vector starts.
uint staged_word_of(const Operand x, const Fetch fetch)
{
    uint line = fetch.line;
#ifdef NETWORK
    if (x.paired_lines != 0) {
        const uint within = line % (2 * x.paired_lines);
        line += within % 2 * x.paired_lines + within / 2 - within;
    }
#endif
    return staged_word(x, line, fetch.k);
}

void stage_tile(const Operand x, const uint stage, const uint k_left)
{
    [[unroll]] for (uint i = 0; i < x.fetches; i++) {
        const Fetch fetch = locate_fetch(x, i);
        const uint first = stage + staged_word_of(x, fetch);
        const uint slot = x.first_fetch + i;
        if (fetch.exists) {
            [[unroll]] for (uint word = 0; word < fetch_elements(x) / WORD_ELEMENTS; word++) {
                scratch[to_write(first + word)] =
                    word_to_stage(x.type, fetched[slot], word, fetched_decodings[slot]);
            }
        }
    }
    const uint row_length = x.k_contiguous ? min(k_left, TILE_K) : min(x.lines_left, x.tile_lines);
    if (x.origin == MATRIX && !is_weights(x.type) && row_length % fetch_elements(x) != 0) {
        stage_cut_vectors(x, stage, k_left);
    }
#ifdef DECODES_TO_F32
    if (PRESCALES && stored_bits(x.type) <= BYTE_BITS && k_left < TILE_K) {
        clear_past_k(x, stage, k_left);
    }
#endif
}

void stage_tiles(const Operand a, const Operand b, const uint stage, const uint k_left)
{
#ifdef QUANTISES
    stage_tile(b, stage, k_left);
    stage_blocks_of_weights(b, stage, k_left);
    stage_quantised(a, stage, k_left);
#else
#ifdef NETWORK
    if (k_left < TILE_K) {
        clear_layer_past_k(b, k_left);
    }
#endif
    stage_tile(a, stage, k_left);
    stage_tile(b, stage, k_left);
    stage_scales(a, A_SCALES, stage, k_left);
#ifdef TAKES_OFFSETS
    if (SUMS_ROWS) {
        stage_scales(offsets_of(b), A_SCALES, stage, k_left);
    }
#endif
    stage_scales(b, B_SCALES, stage, k_left);
#endif
}

// The operands have already moved on to the next tiles, and `k_left` counts from there.
void multiply_stage(Operand a, const Operand b, const uint stage, const uint k_left)
{
    a.stage_start += a.origin == RESIDENT ? (a.k - TILE_K) / WORD_ELEMENTS : 0;
    uint taken = 0;
    do {
        const uint span = own_slice() * SLICE_SPANS + taken;
        multiply_span(a, b, stage, span * SPAN_K);
        if (BLOCK_K != WHOLE &&
            (SPAN_K == BLOCK_K || SLICES > 1 || a.k % BLOCK_K == 0 || k_left == 0)) {
            finish_staged_block(a, b, stage + staged_scale(a, span), stage + staged_scale(b, span));
        }
    } while (SLICE_SPANS > 1 && ++taken < SLICE_SPANS);
}

// Sums over [k, k_end). The whole workgroup calls it, and may then reuse the scratch memory.
void multiply_staged(Operand a, Operand b, const uint k, const uint k_end)
{
    if (k >= k_end) {
        return;
    }
    a = along_k(a, k);
    b = along_k(b, k);
    are_tiles_whole = fetches_whole(a) && fetches_whole(b);
    first_near_offset(a) = near_offset(a, 0);
    first_near_offset(b) = near_offset(b, 0); // Last: it takes the place of an A with no fetches.
#ifdef TAKES_IMAGES
    [[unroll]] for (uint i = 0; i < a.fetches && a.origin == IMAGES; i++) {
        fetched_windows[i] = window_of(a, locate_fetch(a, i).line);
    }
#endif
    uint k_left = k_end - k;
    if (FETCHES_AHEAD) {
        fetch_tiles(a, b, k_left);
    }
    uint stage = 0;       // Not in words, so that compilers see each vector's alignment.
    [[dont_unroll]] do {  // A network's count is a constant.
        if (STAGES > 1) { // The last step's barrier came after every read of the next stage.
            stage = stage == STAGES - 1 ? 0 : stage + 1;
        }
#ifdef MAY_FETCH_LATE
        if (!FETCHES_AHEAD) {
            fetch_tiles(a, b, k_left);
        }
#endif
        stage_tiles(a, b, stage * STAGE_WORDS, k_left);
        barrier();
        a = along_k(a, TILE_K);
        b = along_k(b, TILE_K);
        k_left -= min(k_left, TILE_K);
        if (FETCHES_AHEAD) {
            fetch_tiles(a, b, k_left); // After the last tiles it is all edge, and reads no input.
        }
        multiply_stage(a, b, stage * STAGE_WORDS, k_left);
        if (STAGES <= 1) {
            barrier();
        }
    } while (k_left > 0);
    if (STAGES > 1) {
        barrier();
    }
}
