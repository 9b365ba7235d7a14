// The main loop of a kernel that stages its inputs in shared memory. A tile keeps the layout that
// it has in memory, with padded rows, and whatever lies outside the matrix arrives as zero.

// Adds the product of the staged tiles to the sums. `stage` is the word at which the stage starts.
void multiply_stage(Operand a, Operand b, uint stage);

// The next tiles wait in registers while the current ones are multiplied.
uvec4 fetched[A_FETCHES + B_FETCHES];
Address fetch_offsets[A_FETCHES + B_FETCHES]; // From the tile's corner.

// One of the vectors that a thread moves.
struct Fetch {
    uint line, k;
    bool exists; // False for threads left over when the tile does not divide among them.
};

Fetch locate_fetch(Operand x, uint index)
{
    const uint vectors = x.tile_lines * TILE_K / VECTOR_ELEMENTS;
    const uint row_vectors = (x.k_contiguous ? TILE_K : x.tile_lines) / VECTOR_ELEMENTS;
    const uint vector = index * THREADS + gl_LocalInvocationIndex;
    const uint major = vector / row_vectors;
    const uint minor = vector % row_vectors * VECTOR_ELEMENTS;
    return Fetch(x.k_contiguous ? major : minor, x.k_contiguous ? minor : major,
                 (index + 1) * THREADS <= vectors || vector < vectors);
}

uvec4 load_vector(Address from)
{
    if (ALIGNED) {
        return load(from, VECTOR_BYTES);
    }
    uvec4 vector = uvec4(0);
    [[unroll]] for (uint i = 0; i < VECTOR_ELEMENTS; i++) {
        vector[i / WORD_ELEMENTS] |= load(add(from, i * ELEMENT_BYTES), ELEMENT_BYTES).x
                                     << (i % WORD_ELEMENTS * ELEMENT_BITS);
    }
    return vector;
}

// A vector that the edge of the matrix cuts short. These are rare, so the loop stays rolled.
uvec4 load_partial_vector(Address from, uint count)
{
    const uvec4 WORD_INDICES = uvec4(0, 1, 2, 3);

    uvec4 vector = uvec4(0);
    [[dont_unroll]] for (uint i = 0; i < count; i++) {
        const uint bits = load(add(from, i * ELEMENT_BYTES), ELEMENT_BYTES).x
                          << (i % WORD_ELEMENTS * ELEMENT_BITS);
        vector |= mix(uvec4(0), uvec4(bits), equal(WORD_INDICES, uvec4(i / WORD_ELEMENTS)));
    }
    return vector;
}

void prepare_fetches(Operand x)
{
    [[unroll]] for (uint i = 0; i < x.fetches; i++) {
        const Fetch fetch = locate_fetch(x, i);
        fetch_offsets[x.first_fetch + i] = offset_in(x, fetch.line, fetch.k);
    }
}

void fetch_whole_tile(Operand x, Address corner)
{
    [[unroll]] for (uint i = 0; i < x.fetches; i++) {
        const uint slot = x.first_fetch + i;
        if (locate_fetch(x, i).exists) {
            fetched[slot] = load_vector(add(corner, fetch_offsets[slot]));
        }
    }
}

void fetch_edge_tile(Operand x, Address corner, uint k_left)
{
    [[unroll]] for (uint i = 0; i < x.fetches; i++) {
        const uint slot = x.first_fetch + i;
        const Fetch fetch = locate_fetch(x, i);
        const bool inside = fetch.exists && fetch.line < x.lines_left && fetch.k < k_left;
        const uint count = x.k_contiguous ? k_left - fetch.k : x.lines_left - fetch.line;
        const Address from = add(corner, fetch_offsets[slot]);
        if (inside && count >= VECTOR_ELEMENTS) {
            fetched[slot] = load_vector(from);
        } else {
            fetched[slot] = load_partial_vector(from, inside ? count : 0);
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

void stage_fetched_tile(Operand x, uint stage)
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
}

// Sums over [k, k_end). The whole workgroup calls it, and may then reuse the scratch memory.
void multiply_staged(Operand a, Operand b, uint k, uint k_end)
{
    if (k >= k_end) {
        return;
    }
    prepare_fetches(a);
    prepare_fetches(b);
    fetch_tiles(a, b, k, k_end);
    uint stage = 0;
    do {
        stage_fetched_tile(a, stage * STAGE_WORDS);
        stage_fetched_tile(b, stage * STAGE_WORDS);
        barrier();
        k += TILE_K;
        if (k < k_end) {
            fetch_tiles(a, b, k, k_end);
        }
        multiply_stage(a, b, stage * STAGE_WORDS);
        // With a second stage, the next step's barrier comes before this one is overwritten.
        if (STAGES > 1) {
            stage = stage + 1 == STAGES ? 0 : stage + 1;
        } else {
            barrier();
        }
    } while (k < k_end);
    if (STAGES > 1) {
        barrier();
    }
}
