// The main loop of a kernel that stages its inputs in shared memory. A tile keeps the layout that
// it has in memory, with padded rows, and whatever lies outside the matrix arrives as zero.

// Adds the product of the staged tiles to the sums. `stage` is the word at which the stage starts.
void multiply_stage(Operand a, Operand b, uint stage);

// The next tiles wait in registers while the current ones are multiplied.
uvec4 fetched[A_FETCHES + B_FETCHES];

// One of the vectors that a thread moves.
struct Fetch {
    uint line, k;
    bool exists; // False for threads left over when the tile does not divide among them.
};

uint row_vectors(Operand x)
{
    return (x.k_contiguous ? TILE_K : x.tile_lines) / VECTOR_ELEMENTS;
}

Fetch locate_fetch(Operand x, uint index)
{
    const uint vectors = x.tile_lines * TILE_K / VECTOR_ELEMENTS;
    const uint vector = index * THREADS + gl_LocalInvocationIndex;
    const uint major = vector / row_vectors(x);
    const uint minor = vector % row_vectors(x) * VECTOR_ELEMENTS;
    return Fetch(x.k_contiguous ? major : minor, x.k_contiguous ? minor : major,
                 (index + 1) * THREADS <= vectors || vector < vectors);
}

// Element `index` of the vector at `from`, shifted to its place in its word.
uint load_element_in_place(Address from, uint index)
{
    const uint bits = load_input(add(from, index * ELEMENT_BYTES), ELEMENT_BYTES).x;
    return bits << (index % WORD_ELEMENTS * ELEMENT_BITS);
}

uvec4 load_vector(Address from)
{
    if (ALIGNED) {
        return load_input(from, VECTOR_BYTES);
    }
    uvec4 vector = uvec4(0);
    [[unroll]] for (uint i = 0; i < VECTOR_ELEMENTS; i++) {
        vector[i / WORD_ELEMENTS] |= load_element_in_place(from, i);
    }
    return vector;
}

Address fetch_offset(Operand x, uint index)
{
    const Fetch fetch = locate_fetch(x, index);
    return offset_in(x, fetch.line, fetch.k);
}

// When the threads cover whole rows, a thread's fetches lie a distance apart that is the same for
// all threads, so one offset serves them all.
Address fetch_address(Operand x, Address corner, uint index)
{
    if (THREADS % row_vectors(x) != 0) {
        return add(corner, fetch_offset(x, index));
    }
    const uint rows = index * THREADS / row_vectors(x);
    return add(add(corner, offset_of(rows, 0, x.leading_dimension, ELEMENT_BYTES)),
               fetch_offset(x, 0));
}

void fetch_whole_tile(Operand x, Address corner)
{
    [[unroll]] for (uint i = 0; i < x.fetches; i++) {
        const uint slot = x.first_fetch + i;
        if (locate_fetch(x, i).exists) {
            fetched[slot] = load_vector(fetch_address(x, corner, i));
        }
    }
}

// How many of a vector's elements are inside the matrix.
uint count_inside(Operand x, Fetch fetch, uint k_left)
{
    const bool starts_inside = fetch.exists && fetch.line < x.lines_left && fetch.k < k_left;
    const uint to_edge = x.k_contiguous ? k_left - fetch.k : x.lines_left - fetch.line;
    return starts_inside ? min(to_edge, VECTOR_ELEMENTS) : 0;
}

// Leaves the vectors that the edge cuts short to stage_cut_vectors.
void fetch_edge_tile(Operand x, Address corner, uint k_left)
{
    [[unroll]] for (uint i = 0; i < x.fetches; i++) {
        const uint slot = x.first_fetch + i;
        fetched[slot] = uvec4(0);
        if (count_inside(x, locate_fetch(x, i), k_left) == VECTOR_ELEMENTS) {
            fetched[slot] = load_vector(fetch_address(x, corner, i));
        }
    }
}

void fetch_tiles(Operand a, Operand b, uint k, uint k_end)
{
    const Address a_corner = add(a.start, offset_in(a, 0, k));
    const Address b_corner = add(b.start, offset_in(b, 0, k));
    if (a.lines_left >= TILE_M && b.lines_left >= TILE_N && k_end - k >= TILE_K) {
        fetch_whole_tile(a, a_corner);
        fetch_whole_tile(b, b_corner);
    } else {
        fetch_edge_tile(a, a_corner, k_end - k);
        fetch_edge_tile(b, b_corner, k_end - k);
    }
}

// Fills in cut vectors an element at a time, over the zeros that this same thread staged for them.
// They are rare, and going straight to shared memory lets these loops stay rolled.
void stage_cut_vectors(Operand x, uint stage, uint k, uint k_left)
{
    [[dont_unroll]] for (uint i = 0; i < x.fetches; i++) {
        const Fetch fetch = locate_fetch(x, i);
        const uint count = count_inside(x, fetch, k_left) % VECTOR_ELEMENTS;
        const Address from = add(x.start, offset_in(x, fetch.line, k + fetch.k));
        const uint first = stage + staged_word(x, fetch.line, fetch.k);
        [[dont_unroll]] for (uint j = 0; j < count; j++) {
            scratch[first + j / WORD_ELEMENTS] |= load_element_in_place(from, j);
        }
    }
}

void stage_tile(Operand x, uint stage, uint k, uint k_left)
{
    [[unroll]] for (uint i = 0; i < x.fetches; i++) {
        const Fetch fetch = locate_fetch(x, i);
        const uint first = stage + staged_word(x, fetch.line, fetch.k);
        if (fetch.exists) {
            [[unroll]] for (uint word = 0; word < VECTOR_WORDS; word++) {
                scratch[first + word] = fetched[x.first_fetch + i][word];
            }
        }
    }
    const uint row_length = x.k_contiguous ? min(k_left, TILE_K) : min(x.lines_left, x.tile_lines);
    if (row_length % VECTOR_ELEMENTS != 0) {
        stage_cut_vectors(x, stage, k, k_left);
    }
}

// Stages the tiles that were fetched at k, and starts on the next ones. Returns their k.
uint advance(Operand a, Operand b, uint stage, uint k, uint k_end)
{
    stage_tile(a, stage, k, k_end - k);
    stage_tile(b, stage, k, k_end - k);
    barrier();
    if (k + TILE_K < k_end) {
        fetch_tiles(a, b, k + TILE_K, k_end);
    }
    return k + TILE_K;
}

// Sums over [k, k_end). The whole workgroup calls it, and may then reuse the scratch memory.
//
// The product comes first in the loop. Only then can NVK's compiler keep the accumulators in place;
// otherwise it spends four moves or more on each matrix instruction to gather them.
void multiply_staged(Operand a, Operand b, uint k, uint k_end)
{
    if (k >= k_end) {
        return;
    }
    uint stage = 0;
    fetch_tiles(a, b, k, k_end);
    k = advance(a, b, stage, k, k_end);
    while (true) {
        multiply_stage(a, b, stage);
        if (k >= k_end) {
            break;
        }
        if (STAGES > 1) { // The last step's barrier came after every read of the next stage.
            stage = stage == (STAGES - 1) * STAGE_WORDS ? 0 : stage + STAGE_WORDS;
        } else {
            barrier();
        }
        k = advance(a, b, stage, k, k_end);
    }
    barrier();
}
