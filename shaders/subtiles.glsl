// Writes a tile out through shared memory, a subtile at a time. Whichever thread or lane held
// a sum, D is then written in adjacent quads, and one copy of the epilogue serves the whole tile.
//
// A subtile takes OWNER_SUBTILE_ROWS rows from each owner's part, once for each slice of K that
// no subgroup has added to another. With LONG_SUMS, the sums' second words follow as so many more.

// The tile's columns that D may have. Only a network's last layer has fewer than all.
layout(constant_id = TG_ID_RESULT_N) const uint RESULT_N = 16;

const uint OWNER_SUBTILE_ROWS = SUBTILE_ROWS / OWNERS_M;
const uint STORED_SLICES = SLICES / SUBGROUP_SLICES;

// Stores this owner's rows of the subtile at subtile_index.
void store_subtile(const uint subtile);

// The word of scratch memory for row `part_row` of a part, and a column of the tile.
uint subtile_index(const uint slice, const uint owner_m, const uint part_row, const uint column)
{
    const uint row = owner_m * OWNER_SUBTILE_ROWS + part_row % OWNER_SUBTILE_ROWS;
    return (slice * SUBTILE_ROWS + row) * SUBTILE_PITCH + column;
}

// One thread adds up at most so many slices of a sum. Any more are first folded onto those.
const uint MOST_SERIAL_SLICES = 16;
const uint SERIAL_SLICES = STORED_SLICES < MOST_SERIAL_SLICES ? STORED_SLICES : MOST_SERIAL_SLICES;

// The whole workgroup calls this. `first` is the word at which the first slice starts.
void fold_slices(const uint first)
{
    const uint slice_words = SUBTILE_ROWS * SUBTILE_PITCH;
    const uint kept_words = SERIAL_SLICES * slice_words;
    [[dont_unroll]] for (uint word = gl_LocalInvocationIndex; word < kept_words; word += THREADS) {
        Sum sum = sum_from_bits(scratch[to_read(first + word)]);
        for (uint other = word + kept_words; other < STORED_SLICES * slice_words;
             other += kept_words) {
            sum = add_slices(sum, sum_from_bits(scratch[to_read(first + other)]));
        }
        scratch[to_write(first + word)] = sum_to_bits(sum);
    }
}

// Adds up the slices, always in the same order.
Sum4 read_subtile(const uint first, const uint width)
{
    Sum4 sums = Sum4(0);
    for (uint slice = 0; slice < SERIAL_SLICES; slice++) {
        [[unroll]] for (uint i = 0; i < width; i++) {
            const uint word = slice * SUBTILE_ROWS * SUBTILE_PITCH + first + i;
            sums[i] = add_slices(sums[i], sum_from_bits(scratch[to_read(word)]));
        }
    }
    return sums;
}

void finish_subtile(const Tile tile, const uint subtile, const uint row_group)
{
    const uint width = RESULT_N % QUAD == 0 ? QUAD : GATED ? 2 : 1;
    const uint row_quads = RESULT_N / width;
    [[dont_unroll]] for (uint quad = gl_LocalInvocationIndex; quad < SUBTILE_ROWS * row_quads;
                         quad += THREADS) {
        // Neighbouring threads take neighbours in D.
        const uint subtile_row = D_TRANSPOSED ? quad % SUBTILE_ROWS : quad / row_quads;
        const uint subtile_column = (D_TRANSPOSED ? quad / SUBTILE_ROWS : quad % row_quads) * width;
        const uint part_row = subtile * OWNER_SUBTILE_ROWS + subtile_row % OWNER_SUBTILE_ROWS;
        const uint row =
            tile.row + owned_line(subtile_row / OWNER_SUBTILE_ROWS, part_row, row_group, OWNERS_M);
        const uint column = tile.column + subtile_column;
        // Clamped, because lavapipe may load the bias for a quad that no lane finishes.
        const uint safe_column = min(column, call.n - 1);
        const uint safe_row = BIAS_PER_ROW ? min(row, tile.row_end - 1) : row;
        const uint first = subtile_row * SUBTILE_PITCH + subtile_column;
        uvec4 finished = uvec4(0);
        if (row < tile.row_end && column < call.n) {
            const uint count = min(width, call.n - safe_column);
            Sum4 sums = read_subtile(first, width);
            if (LONG_SUMS) {
                const Sum4 highs =
                    read_subtile(STORED_SLICES * SUBTILE_ROWS * SUBTILE_PITCH + first, width);
                [[unroll]] for (uint i = 0; i < width; i++) {
                    sums[i] = round_total(highs[i], sums[i]);
                }
            }
            // An empty sum is zero whatever its scales, and with a K of 0 there are none to read.
            if (SCALED && tile.k_begin < tile.k_end) {
                sums = scale_results(tile, row - tile.row, subtile_column, width, count, sums);
            }
            finished = finish_quad(safe_row, safe_column, count, sums);
        }
        [[unroll]] for (uint i = 0; i < width && SUMS_COLUMNS; i++) {
            scratch[to_write(first + i)] = finished[i];
        }
    }
}

// Adds the finished subtile's columns to the tile's row of the workspace. Each has one thread
// throughout.
void sum_columns(const Tile tile, const uint subtile)
{
    const uint columns = min(TILE_N, call.n - tile.column);
    for (uint column = gl_LocalInvocationIndex; column < columns; column += THREADS) {
        const Address at = address_in(matrix_of_column_sums(), tile.row / TILE_M,
                                      tile.column + min(column, columns - 1));
        precise float sum = subtile > 0 ? uintBitsToFloat(load(at, WORD_BYTES).x) : 0.0;
        for (uint row = 0; row < SUBTILE_ROWS; row++) {
            sum += uintBitsToFloat(scratch[to_read(row * SUBTILE_PITCH + column)]);
        }
        store(at, WORD_BYTES, uvec4(floatBitsToUint(sum)));
    }
}

// The whole workgroup calls this. `row_group` is the `group` of owned_line for the rows of a part.
void write_tile_in_subtiles(const Tile tile, const uint row_group)
{
    const uint subtile_count = TILE_M / SUBTILE_ROWS;
    uint subtile = 0;
    [[dont_unroll]] do {
        store_subtile(subtile);
        barrier();
#ifdef HAS_MANY_SLICES
        if (STORED_SLICES > SERIAL_SLICES) {
            fold_slices(0);
            if (LONG_SUMS) {
                fold_slices(STORED_SLICES * SUBTILE_ROWS * SUBTILE_PITCH);
            }
            barrier();
        }
#endif
        finish_subtile(tile, subtile, row_group);
        if (SUMS_COLUMNS) {
            barrier();
            sum_columns(tile, subtile);
        }
        if (subtile_count > 1) {
            barrier();
        }
    } while (subtile_count > 1 &&
             ++subtile < subtile_count); // A lone one frees the sums' registers.
}
