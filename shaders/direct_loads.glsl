// The main loop of a register tile that reads its inputs straight from memory.

#ifdef TAKES_IMAGES
// Each tap is a leg, along which every line lies in one pixel.
Pixel line_windows[PART_M];

void find_windows(const Operand a)
{
    [[unroll]] for (uint line = 0; line < PART_M && a.origin == IMAGES; line++) {
        line_windows[line] = window_of(a, line_in_tile(a, owner.m, line));
    }
}

uint end_of_direct_leg(const Operand a, const uint k, const uint k_end)
{
    return a.origin == IMAGES && k < k_end ? min(k_end, (k / channels() + 1) * channels()) : k_end;
}

// Makes the offsets of lines lead to the leg's tap, whatever its k. A line that is in the padding
// reads the first pixel, so that no load has a condition.
void aim_lines_at_tap(const Operand a, const Tile leg)
{
    if (a.origin != IMAGES) {
        return;
    }
    const uint number = leg.k_begin / channels();
    const Pixel tap = tap_at(number);
    const Address back = add(~offset_along_k(a, number * channels()), 1); // Negated.
    [[unroll]] for (uint line = 0; line < PART_M; line++) {
        line_masks[line] = is_in_image(line_windows[line], tap) ? ~0u : 0;
        line_offsets[A_LINES + line] =
            add(offset_in(a, line_windows[line].number + tap.number & line_masks[line], 0), back);
    }
}
#else
#define find_windows(a)
#define aim_lines_at_tap(a, leg)
#define end_of_direct_leg(a, k, k_end) end_of_leg(k, k_end)
#endif

// Lines beyond the edge of the matrix reread the last group, so that the main loop checks no
// bounds. Their sums are never stored.
Source direct_source(const Operand x, const uint first_line, const uint owner_index, const uint k)
{
    const uint group = group_lines(x);
    const uint last_group = (x.lines_left - 1) / group * group;
    [[unroll]] for (uint line = 0; line < x.part_lines && x.origin == MATRIX; line += group) {
        line_offsets[first_line + line] =
            offset_in(x, min(line_in_tile(x, owner_index, line), last_group), 0);
    }
    return Source(x, first_line, owner_index, x.origin == RESIDENT, 0, k,
                  add(x.start, offset_along_k(x, k)));
}

// Whether the tile's last run of lines sticks out into the padding, which the last k does not have.
bool overhangs(const Operand x)
{
    return x.lines_left < x.tile_lines && x.lines_left % group_lines(x) != 0;
}

void load_single_k(const Operand x, const uint first_line, const uint owner_index, const uint k)
{
    const uint skipped = is_weights(x.type) ? k % (WORD_BITS / stored_bits(x.type)) : 0;
    const Address at_k = add(x.start, offset_along_k(x, k - skipped));
    [[unroll]] for (uint line = 0; line < x.part_lines; line++) {
        const uint inside = min(line_in_tile(x, owner_index, line), x.lines_left - 1);
        const uint slot = first_line + line;
#ifdef NETWORK
        if (x.origin == RESIDENT) {
            const uint at = staged_word(x, line_in_tile(x, owner_index, line), k);
            keep_element(slot, 0, uintBitsToFloat(scratch[to_read(at)]));
            continue;
        }
#endif
        const Address offset = x.origin == IMAGES ? line_offsets[slot] : offset_in(x, inside, 0);
        const uint word =
            load_input(add(at_k, offset), is_weights(x.type) ? WORD_BYTES : stored_bytes(x)).x &
            (x.origin == IMAGES ? line_masks[line] : ~0u);
        if (high_bits(x.type) != 0) {
            decodings[slot].extra = load_extra(x, inside, k - skipped);
        }
        keep_element(slot, 0, stored_element_of(x, uvec4(word), skipped, decodings[slot]));
    }
}

#ifdef DECODES_TO_F32
// A thread that takes every block in turn loads the f16 of an s8-f16 once for its record, and the
// bytes two at a time. The second waits in the top of `bits`.
void advance_two_levels(const Source from, const Operand x, const uint k, inout uint bits[LINES])
{
    const uint block = block_of(k % SUPERBLOCK, x.blocks.depth);
    if (block % 2 == 1) {
        [[unroll]] for (uint slot = B_LINES; slot < LINES; slot++) {
            bits[slot] = bitfieldInsert(bits[slot] >> BYTE_BITS, bits[slot], 0, int(HALF_BITS));
        }
        return;
    }
    [[unroll]] for (uint slot = B_LINES; slot < LINES; slot++) {
        const Address record = record_of(x, x.blocks.scales, TG_TYPE_S8_F16,
                                         line_in_tile(x, from.owner, slot - B_LINES), k);
        if (block == 0) {
            bits[slot] = load_input(record, 2).x;
        }
        bits[slot] = bits[slot] & LOW_HALF | load_input(add(record, 2 + block), 2).x << HALF_BITS;
    }
}

uint two_level_scales[LINES], two_level_offsets[LINES];

void open_next_block(const Source from, const uint k)
{
    advance_two_levels(from, from.x, k, two_level_scales);
    if (B_OFFSET_TYPE != TG_TYPE_NONE) {
        advance_two_levels(from, offsets_of(from.x), k, two_level_offsets);
    }
    [[unroll]] for (uint slot = B_LINES; slot < LINES; slot++) {
        decodings[slot] = Decoding(0, two_level_scales[slot], two_level_offsets[slot]);
    }
}
#endif

// Starts the loads of what the block that holds `k` needs.
void open_block(const Source from, const uint k)
{
#ifdef DECODES_TO_F32
    if (SLICES == 1 && from.x.blocks.scale_type == TG_TYPE_S8_F16 &&
        (B_OFFSET_TYPE == TG_TYPE_NONE || B_OFFSET_TYPE == TG_TYPE_S8_F16)) {
        open_next_block(from, k);
        return;
    }
#endif
    [[unroll]] for (uint line = 0; line < from.x.part_lines; line++) {
        const uint tile_line = line_in_tile(from.x, from.owner, line);
        decodings[from.first_line + line] =
            with_scales(load_zero(from.x, tile_line, k), from.x, tile_line, k,
                        PRESCALES || has_block_scales(from.x));
    }
}

void close_block(const Operand a, const Operand b)
{
    [[unroll]] for (uint line = 0; line < LINES; line++) {
        scales[line] = floatBitsToUint(line < B_LINES ? scale_of(a, decodings[line].scale)
                                                      : scale_of(b, decodings[line].scale));
    }
    finish_block();
#ifdef DECODES_TO_F32
    [[unroll]] for (uint i = 0; i < PART_M * PART_N && SUMS_ROWS; i++) {
        const float offset = scale_of(offsets_of(b), decodings[B_LINES + i % PART_N].offset);
        totals[i] = multiply_add(line_sums[A_LINES + i / PART_N], offset, totals[i]);
    }
    clear_line_sums();
#endif
}

// What is left of a thread's share of K: whole steps, and then the rest an element at a time.
struct Share {
    uint steps, step_k;
    uint single_k;
};

const uint STRIDE = STEP_K * SLICES;

// All slices take as many steps, which keeps their loop uniform. But a round of steps through
// weights is so long that the elements after the last would take as long as many rounds.
Share share_of(const Operand a, const Operand b, const Tile tile)
{
    const bool has_last_k = tile.k_begin < call.k && tile.k_end == call.k;
    const uint spared = has_last_k && (overhangs(a) || overhangs(b)) ? 1 : 0;
    const uint depth = tile.k_end - tile.k_begin - spared;
    const uint first_k = tile.k_begin + owner.slice * STEP_K;
    if (is_weights(b.type)) {
        return Share((depth / STEP_K + SLICES - 1 - owner.slice) / SLICES, first_k,
                     tile.k_begin + depth / STEP_K * STEP_K + owner.slice);
    }
    return Share(depth / STRIDE, first_k, tile.k_begin + depth / STRIDE * STRIDE + owner.slice);
}

bool same_block(const uint k, const uint other_k)
{
    return block_of(k, STORED_BLOCK_K) == block_of(other_k, STORED_BLOCK_K);
}

void take_steps(inout Source a, inout Source b, inout Share share)
{
    const bool shares_blocks = STORED_BLOCK_K == WHOLE || STRIDE < STORED_BLOCK_K;
    const uint first_k = share.step_k;
    const Address a_step = offset_along_k(a.x, STRIDE);
    const Address b_step = offset_along_k(b.x, STRIDE);
    [[dont_unroll]] do { // A network's count is a constant.
        multiply_step(a, b);
        a.cursor = add(a.cursor, a_step);
        b.cursor = add(b.cursor, b_step);
        share.step_k += STRIDE;
        a.k = b.k = share.step_k;
    } while (--share.steps > 0 && shares_blocks && same_block(share.step_k, first_k));
}

void take_steps_of_rows(inout Source a, inout Source b, inout Share share, const uint rows)
{
    Source shortened = a;
    shortened.x.part_lines = min(rows, PART_M);
    take_steps(shortened, b, share);
    a.cursor = shortened.cursor;
}

// In a grouped product the last tile of every group is partly empty. Where all threads have the
// same rows, a tall part has a copy of the loop for each quarter of them. A test in one loop costs
// lavapipe as much as it saves, and a loop over the copies is half as slow again as these branches.
void take_steps_in_rows(inout Source a, inout Source b, inout Share share)
{
#ifdef NETWORK
    take_steps(a, b, share);
#else
    const uint COPIES = 4;
    const uint LEAST_ROWS = 8;
    const bool shortens = GROUPED && OWNERS_M == 1 && SLICES == 1;
    const uint granule = shortens ? max((PART_M + COPIES - 1) / COPIES, LEAST_ROWS) : PART_M;
    if (!shortens || granule >= PART_M || a.x.lines_left <= granule) {
        take_steps_of_rows(a, b, share, granule);
    } else if (2 * granule >= PART_M || a.x.lines_left <= 2 * granule) {
        take_steps_of_rows(a, b, share, 2 * granule);
    } else if (3 * granule >= PART_M || a.x.lines_left <= 3 * granule) {
        take_steps_of_rows(a, b, share, 3 * granule);
    } else {
        take_steps_of_rows(a, b, share, PART_M);
    }
#endif
}

void take_singles(const Operand a, const Operand b, inout Share share, const uint k_end)
{
    const uint first_k = share.single_k;
    [[dont_unroll]] do {
        load_single_k(a, A_LINES, owner.m, share.single_k);
        load_single_k(b, B_LINES, owner.n, share.single_k);
        [[unroll]] for (uint i = 0; i < PART_M * b.part_lines; i++) {
            accumulate(i / b.part_lines, i % b.part_lines, 0);
        }
        share.single_k += SLICES;
    } while (share.single_k < k_end && same_block(share.single_k, first_k));
}

// Sums over the tile's share of K, a block at a time.
//
// Every loop tests at the bottom. lavapipe runs the rest of a loop's body once more after a test at
// the top fails, and makes the loads whose address is the same in every lane. It also runs this a
// fifth slower if the function assigns to `a`.
void multiply_directly(const Operand a, const Operand b, const Tile tile)
{
    Share share = share_of(a, b, tile);
    if (share.steps == 0 && share.single_k >= tile.k_end) {
        return;
    }
    aim_lines_at_tap(a, tile);
    Source from_a = direct_source(a, A_LINES, owner.m, share.step_k);
    Source from_b = direct_source(b, B_LINES, owner.n, share.step_k);
    do {
        const uint k = share.steps > 0 ? share.step_k : share.single_k;
        open_block(from_a, k);
        open_block(from_b, k);
        if (share.steps > 0) {
            take_steps_in_rows(from_a, from_b, share);
        }
        if (share.steps == 0 && share.single_k < tile.k_end && same_block(share.single_k, k)) {
            take_singles(a, b, share, tile.k_end);
        }
        if (BLOCK_K != WHOLE) {
            close_block(a, b);
        }
    } while (STORED_BLOCK_K != WHOLE && (share.steps > 0 || share.single_k < tile.k_end));
}
