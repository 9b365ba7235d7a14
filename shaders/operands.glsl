// One description that lets the same code load A and B.

#include "tile.glsl"

#include "dequantise.glsl"

// An operand's scales, zeros and offsets. All but the addresses are constants.
struct Blocks {
    uint scale_type;
    bool has_zeros;
    uint lines, depth; // Of a block; either may be WHOLE.
    uint stage_start;  // Word at which the tile's scales start within a stage.
    Address scales, zeros, offsets;
};

// Where an operand's elements come from.
const uint MATRIX = 0;
const uint IMAGES = 1;   // See images.glsl. `start` stays at the first pixel.
const uint RESIDENT = 2; // A layer's results, which lie in scratch memory from stage_start on.
const uint LAYER = 3;    // A layer's weights, where they are staged.

#ifdef TAKES_IMAGES
layout(constant_id = TG_ID_WINDOW_Y) const uint WINDOW_Y = 0; // 0 unless A is images.
const uint A_ORIGIN = WINDOW_Y != 0 ? IMAGES : MATRIX;
#else
const uint A_ORIGIN = MATRIX;
#endif

struct Operand {
    // Constants, which fold once the functions that take an Operand are inlined.
    uint origin;
    uint type; // As it is stored.
    bool k_contiguous;
    uint tile_lines;
    uint part_lines;
    uint run;          // Elements in each load that feeds a part.
    uint pitch;        // Words between the rows of a staged tile, as it lies in memory.
    uint stage_start;  // Word at which its tile starts within a stage.
    uint fetches;      // Vectors that each thread moves into a stage.
    uint fetch_bytes;  // In each. They are short where that spreads the work of dequantising.
    uint paired_lines; // 0, or each two so many lines are staged as the even and then the odd ones.
    uint first_fetch;  // Where those start among the thread's fetches of both operands.

    Address start; // The element at `line` and `k`.
    uint leading_dimension;
    uint line;       // The tile's first.
    uint k;          // 0 unless along_k has moved it.
    uint lines_left; // From the tile's first line to the edge of the matrix; at least 1.
    Blocks blocks;
};

// Of an element, rounded up.
uint stored_bytes(const Operand x)
{
    return max(stored_bits(x.type) / BYTE_BITS, 1);
}

uint vector_elements(const Operand x)
{
    return VECTOR_BITS / stored_bits(x.type);
}

// Weights of 4 bits are only ever located by whole words.
Address offset_in_memory(const Operand x, const uint major, const uint minor)
{
    const uint bits = stored_bits(x.type);
    const uint per_byte = bits < BYTE_BITS ? 2 : 1;
    return offset_of(major, minor / per_byte, x.leading_dimension / per_byte,
                     bits * per_byte / BYTE_BITS);
}

Address offset_in(const Operand x, const uint line, const uint k)
{
    const bool is_k_minor = x.k_contiguous;
    return offset_in_memory(x, is_k_minor ? line : k, is_k_minor ? k : line);
}

// The same for the first line. NVK would multiply that 0 by the leading dimension on every trip.
Address offset_along_k(const Operand x, const uint k)
{
    const uint element = stored_bits(x.type) < BYTE_BITS ? k / 2 : k;
    return x.k_contiguous ? in_bytes(Address(element, 0), stored_bytes(x))
                          : offset_in_memory(x, k, 0);
}

// The same operand, starting further along K.
Operand along_k(Operand x, uint k)
{
    x.start = add(x.start, offset_along_k(x, x.origin == MATRIX || x.origin == LAYER ? k : 0));
    x.k += k;
    return x;
}

// The row, and the place along it, of an element as it lies in memory.
uvec2 in_memory_order(const Operand x, const uint line, const uint k)
{
    return x.k_contiguous ? uvec2(line, k) : uvec2(k, line);
}

// The word of a stage that holds an element of the tile.
uint staged_word(const Operand x, const uint line, const uint k)
{
    const uint major = x.k_contiguous ? line : k;
    const uint minor = x.k_contiguous ? k : line;
    return x.stage_start + major * x.pitch + minor / WORD_ELEMENTS;
}

// The block that holds a line, or a k.
uint block_of(const uint index, const uint side)
{
    return side == WHOLE ? 0 : index / side;
}

// Of a scale, a zero or an offset. An s8-f16 has its f16 elsewhere.
uint block_bytes(const uint type)
{
    return type == TG_TYPE_F32 ? WORD_BYTES : type == TG_TYPE_F16 || type == TG_TYPE_BF16 ? 2 : 1;
}

// In a row of them, where the record or the element that serves `k` starts.
uint record_at(const uint type, const uint depth, const uint k)
{
    return type == TG_TYPE_S8_F16 ? k / SUPERBLOCK * (2 + block_of(SUPERBLOCK, depth))
                                  : block_of(k, depth) * block_bytes(type);
}

uint block_row_bytes(const uint type, const uint depth)
{
    return record_at(type, depth, call.k - 1) +
           (type == TG_TYPE_S8_F16 ? record_at(type, depth, SUPERBLOCK) : block_bytes(type));
}

Operand at_tile(Operand x, const Address matrix_offset)
{
    x.start = add(add(x.start, matrix_offset), offset_in(x, x.origin == MATRIX ? x.line : 0, 0));
    x.lines_left -= x.line;
    return x;
}

// The scales, zeros or offsets that follow so many rows of them for each earlier matrix.
Address blocks_of_matrix(const Address first, const uint rows, const uint matrix, const uint depth,
                         const uint type)
{
    return add(first, multiply(multiply(rows, matrix), block_row_bytes(type, depth)));
}

Operand operand_a(const Tile tile)
{
    const Address scales = blocks_of_matrix(address_of(A_SCALES), rows_of(A_SCALES), tile.batch,
                                            A_BLOCK_K, A_SCALE_TYPE);
    const Address zeros =
        blocks_of_matrix(address_of(A_ZEROS), rows_of(A_ZEROS), tile.batch, A_BLOCK_K, TG_TYPE_U8);
    const Blocks blocks = Blocks(A_SCALE_TYPE, A_HAS_ZEROS, A_BLOCK_LINES, A_BLOCK_K,
                                 A_SCALES_START, scales, zeros, Address(0));
    const Operand a = Operand(A_ORIGIN, A_TYPE, A_K_CONTIGUOUS, TILE_M, PART_M, A_RUN, A_PITCH, 0,
                              A_FETCHES, A_FETCH_BYTES, 0, 0, address_of(A),
                              leading_dimension_of(A), tile.row, 0, tile.row_end, blocks);
    return at_tile(a, multiply(stride_of(A), tile.batch));
}

Operand operand_b(const Tile tile)
{
    const uint matrix = GROUPED ? tile.group : tile.batch;
    const Address scales =
        blocks_of_matrix(address_of(B_SCALES), rows_of(B_SCALES), matrix, B_BLOCK_K, B_SCALE_TYPE);
    const Address zeros =
        blocks_of_matrix(address_of(B_ZEROS), rows_of(B_ZEROS), matrix, B_BLOCK_K, TG_TYPE_U8);
    const Address offsets = blocks_of_matrix(address_of(B_OFFSETS), rows_of(B_OFFSETS), matrix,
                                             B_BLOCK_K, B_OFFSET_TYPE);
    const Blocks blocks = Blocks(B_SCALE_TYPE, B_HAS_ZEROS, B_BLOCK_LINES, B_BLOCK_K,
                                 B_SCALES_START, scales, zeros, offsets);
    const Operand b = Operand(MATRIX, B_TYPE, B_K_CONTIGUOUS, TILE_N, PART_N, B_RUN, B_PITCH,
                              B_START, B_FETCHES, B_FETCH_BYTES, 0, A_FETCHES, address_of(B),
                              leading_dimension_of(B), tile.column, 0, call.n, blocks);
    return at_tile(b, multiply(stride_of(B), matrix));
}

// B with its offsets in the place of its scales. A then has no scales, so they take its place in a
// stage.
Operand offsets_of(Operand b)
{
    b.blocks.scale_type = B_OFFSET_TYPE;
    b.blocks.scales = b.blocks.offsets;
    b.blocks.stage_start = A_SCALES_START;
    return b;
}

// The line of the tile that is line `index` of an owner's part. Owners take turns, `group` adjacent
// lines each, so that neighbouring owners touch neighbouring memory.
uint owned_line(const uint owner, const uint index, const uint group, const uint owners)
{
    return (index / group * owners + owner) * group + index % group;
}

#ifdef TAKES_IMAGES
#include "images.glsl"
#endif
