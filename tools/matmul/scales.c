#include "matmul/scales.h"

#include "inspect/recipe.h"

#include <inttypes.h>

enum { LARGEST_BLOCK = 128, SMALLEST_BLOCK = 32, NO_SIDE = -1 };

/* An input that is to be scaled. Its lines are the rows of A or the columns of B. */
typedef struct scaled_input {
    bool is_a, is_weights, is_transposed;
    int64_t matrices, lines, k;
    int64_t block; /* --scale-block, or 0. */
} scaled_input;

/* One way to read a file: its axes, and the sides of a block, as in tg_scaling, that they imply. */
typedef struct reading {
    view_axis batch, across, along; /* Across the lines, and along K. */
    int64_t lines, depth;
} reading;

/* ---- Blocks -------------------------------------------------------------------------------- */

static bool gives_count(int64_t size, int64_t side, int64_t count)
{
    return side > 0 && (size + side - 1) / side == count;
}

static int64_t find_side(int64_t size, int64_t count, int64_t asked)
{
    if (count == 1 || (count == 0 && size == 0)) {
        return TG_WHOLE;
    }
    if (gives_count(size, asked, count)) {
        return asked;
    }
    for (int64_t side = LARGEST_BLOCK; side >= SMALLEST_BLOCK; side /= 2) {
        if (gives_count(size, side, count)) {
            return side;
        }
    }
    return count > 0 && size > 0 && size % count == 0 ? size / count : NO_SIDE;
}

/* The largest of the library's sides that divides this one, so that repeated scales express it. */
static int64_t fit_lines(const scaled_input *input, int64_t lines)
{
    if (lines == TG_WHOLE) {
        return TG_WHOLE;
    }
    return !input->is_a && lines % LARGEST_BLOCK == 0 ? LARGEST_BLOCK : 1;
}

static int64_t fit_depth(const scaled_input *input, int64_t depth)
{
    const int64_t least = input->is_weights ? SMALLEST_BLOCK : LARGEST_BLOCK;
    for (int64_t side = LARGEST_BLOCK; side >= least && depth > 0; side /= 2) {
        if (depth % side == 0) {
            return side;
        }
    }
    return depth == TG_WHOLE ? TG_WHOLE : NO_SIDE;
}

/* Of two sides that the library has. */
static int64_t finer(int64_t side, int64_t other)
{
    return side == TG_WHOLE || (other != TG_WHOLE && other < side) ? other : side;
}

/* ---- Reading a file ------------------------------------------------------------------------ */

static reading read_as(const scaled_input *input, view_axis batch, view_axis across,
                       view_axis along)
{
    reading read = {batch, across, along, find_side(input->lines, across.size, input->block),
                    find_side(input->k, along.size, input->block)};
    if (input->block != 0 && read.depth != TG_WHOLE && read.depth != input->block) {
        read.depth = NO_SIDE;
    }
    return read;
}

static bool is_usable(const scaled_input *input, const reading *read)
{
    return read->lines != NO_SIDE && fit_depth(input, read->depth) != NO_SIDE;
}

static bool needs_no_repeats(const scaled_input *input, const reading *read)
{
    return fit_lines(input, read->lines) == read->lines &&
           fit_depth(input, read->depth) == read->depth;
}

static cli_exit refuse_reading(const scaled_input *input, const file_array *file,
                               const reading *read)
{
    const shape_text shape = shape_to_text(&file->shape);
    if (read->lines == NO_SIDE || read->depth == NO_SIDE) {
        const bool across = read->lines == NO_SIDE;
        const char *lines_name = input->is_a ? "M" : "N";
        return CLI_REFUSE(
            "%s: its shape %s gives no block size: it is read as %s, and %s = %" PRId64
            " does not make %" PRId64 " blocks%s",
            file->name, shape.string, input->is_a ? "M x K" : "K x N", across ? lines_name : "K",
            across ? input->lines : input->k, across ? read->across.size : read->along.size,
            input->block != 0 ? " of --scale-block" : "");
    }
    return CLI_REFUSE("%s: its shape %s, read as %s, gives blocks of %" PRId64
                      " along K, but those "
                      "of %s must be a multiple of %d, or all of K",
                      file->name, shape.string, input->is_a ? "M x K" : "K x N", read->depth,
                      input->is_weights ? "weights" : "8-bit inputs",
                      input->is_weights ? SMALLEST_BLOCK : LARGEST_BLOCK);
}

/* A vector has a value for each line, or else for each matrix, or else runs along a single line. */
static cli_exit read_vector(const scaled_input *input, const file_array *file, reading *read)
{
    const view_axis single = {1, 0, 1};
    const view_axis axis = view_of(file, false).columns;
    if (axis.size == 1 || axis.size == input->lines) {
        *read = read_as(input, single, axis, single);
    } else if (axis.size == input->matrices) {
        *read = read_as(input, axis, single, single);
    } else if (input->lines == 1) {
        *read = read_as(input, single, single, axis);
    } else {
        return CLI_REFUSE("%s: has shape %s, but a vector needs a value for each of the %" PRId64
                          " %s; blocks need rank 2",
                          file->name, shape_to_text(&file->shape).string, input->lines,
                          input->is_a ? "rows of A" : "columns of B");
    }
    return is_usable(input, read) ? CLI_SUCCESS : refuse_reading(input, file, read);
}

/* The file lies as the operand does. Only if that makes no sense may it lie as a transposed
 * input's own file, as checkpoints have it. */
static cli_exit read_matrices(const scaled_input *input, const file_array *file, reading *read)
{
    const matrix_view view = view_of(file, !input->is_a);
    const reading turned = read_as(input, view.batch, view.columns, view.rows);
    *read = read_as(input, view.batch, view.rows, view.columns);
    if (!input->is_transposed || !is_usable(input, &turned) ||
        view.rows.size * view.columns.size <= 1) {
        return is_usable(input, read) ? CLI_SUCCESS : refuse_reading(input, file, read);
    }
    const char *own = input->is_a ? "M x K" : "K x N";
    const char *other = input->is_a ? "K x M" : "N x K";
    if (!is_usable(input, read)) {
        cli_say("note: %s: is read as %s, like its input's file", file->name, other);
        *read = turned;
    } else if (needs_no_repeats(input, &turned) && !needs_no_repeats(input, read)) {
        return CLI_REFUSE("%s: its shape %s gives blocks of %" PRId64
                          " along K if it is %s, and of %" PRId64
                          " if it is %s; say which with --scale-block",
                          file->name, shape_to_text(&file->shape).string,
                          read->depth != TG_WHOLE ? read->depth : input->k, own,
                          turned.depth != TG_WHOLE ? turned.depth : input->k, other);
    } else if (needs_no_repeats(input, &turned)) {
        cli_say("note: %s: is read as %s, though its input's file is %s", file->name, own, other);
    }
    return CLI_SUCCESS;
}

static void note_ragged(const file_array *file, const char *name, int64_t size, int64_t count,
                        int64_t side)
{
    if (count > 1 && size % count == 0 && size / count != side &&
        size / count % SMALLEST_BLOCK == 0) {
        cli_say("note: %s: its blocks are %" PRId64
                " along %s, with a ragged last one; --scale-block %" PRId64 " makes them equal",
                file->name, side, name, size / count);
    }
}

/* Says how a file was read where its writer may have meant something else. */
static void note_doubts(const scaled_input *input, const file_array *file, const reading *read)
{
    if (input->block == 0) {
        note_ragged(file, "K", input->k, read->along.size, read->depth);
        note_ragged(file, input->is_a ? "M" : "N", input->lines, read->across.size, read->lines);
    }
    if (file->shape.rank == 2 && input->matrices > 1 && read->along.size > 1) {
        cli_say("note: %s: is %" PRId64 " blocks along K that all %" PRId64
                " matrices share; values for each matrix need rank 3",
                file->name, read->along.size, input->matrices);
    }
}

static cli_exit read_blocks(const scaled_input *input, const file_array *file, reading *read)
{
    CLI_TRY(file->shape.rank < 2 ? read_vector(input, file, read)
                                 : read_matrices(input, file, read));
    if (read->batch.size != 1 && read->batch.size != input->matrices) {
        return CLI_REFUSE("%s: has shape %s, but the number of matrices in %s is %" PRId64,
                          file->name, shape_to_text(&file->shape).string, input->is_a ? "A" : "B",
                          input->matrices);
    }
    note_doubts(input, file, read);
    return CLI_SUCCESS;
}

/* ---- The library's layout ------------------------------------------------------------------ */

/* An axis of the file, whose blocks have `own_side`, stretched to blocks of `side`. */
static view_axis repeat(view_axis axis, int64_t own_side, int64_t size, uint32_t side)
{
    return own_side == TG_WHOLE
               ? (view_axis){block_count(size, side), 0, 1}
               : (view_axis){block_count(size, side), axis.stride, own_side / side};
}

static matrix_view view_as(const scaled_input *input, const reading *read,
                           const tg_scaling *scaling)
{
    return (matrix_view){
        .batch = {input->matrices, read->batch.size > 1 ? read->batch.stride : 0, 1},
        .rows = repeat(read->across, read->lines, input->lines, scaling->lines),
        .columns = repeat(read->along, read->depth, input->k, scaling->depth),
        .needs_copy = true,
    };
}

cli_exit scales_resolve(const file_array *const arrays[OPERAND_COUNT], const product_types *types,
                        operand_id id, int64_t block, product_geometry *geometry,
                        tg_scaling *scaling)
{
    const bool is_a = id == OPERAND_A;
    const operand_id scales_id = is_a ? OPERAND_A_SCALES : OPERAND_B_SCALES;
    const file_array *zeros_file = is_a ? NULL : arrays[OPERAND_B_ZEROS];
    *scaling = (tg_scaling){0};
    if (arrays[scales_id] == NULL) {
        return CLI_SUCCESS;
    }
    const matrix_view *view = &geometry->views[id];
    const scaled_input input = {.is_a = is_a,
                                .is_weights = types_have_weights(types),
                                .is_transposed = view->is_transposed,
                                .matrices = view->batch.size,
                                .lines = is_a ? view->rows.size : view->columns.size,
                                .k = geometry->shape.k,
                                .block = block};
    reading scales;
    reading zeros = {.lines = TG_WHOLE, .depth = TG_WHOLE};
    CLI_TRY(read_blocks(&input, arrays[scales_id], &scales));
    CLI_TRY(zeros_file ? read_blocks(&input, zeros_file, &zeros) : CLI_SUCCESS);

    /* A folded batch is one matrix, so a scale for each of its own is one for each row. */
    const bool differs_by_row = is_a && geometry->is_folded && scales.batch.size > 1;
    *scaling = (tg_scaling){
        types->operands[scales_id].device,
        zeros_file ? types->operands[OPERAND_B_ZEROS].device : TG_TYPE_NONE,
        differs_by_row
            ? 1
            : (uint32_t)finer(fit_lines(&input, scales.lines), fit_lines(&input, zeros.lines)),
        (uint32_t)finer(fit_depth(&input, scales.depth), fit_depth(&input, zeros.depth)),
    };
    geometry->views[scales_id] = view_as(&input, &scales, scaling);
    if (zeros_file != NULL) {
        geometry->views[OPERAND_B_ZEROS] = view_as(&input, &zeros, scaling);
    }
    return CLI_SUCCESS;
}
