/* Every reading of a file's shape is listed, and unless they are all one the file is refused. */
#include "matmul/scales.h"

#include <stdio.h>
#include <string.h>

enum { NO_SIDE = -1, MAX_READINGS = 5 * 2 * 2 };

/* Sides of blocks. The first is the one that kernels are tuned for. */
enum { LARGEST_BLOCK = 128, USUAL_WEIGHT_BLOCK = 32, SMALLEST_BLOCK = 16 };

/* An input's axes: its matrices, its lines, which are A's rows or B's columns, and K. */
enum { OUTER, BATCH, ACROSS, ALONG, AXIS_COUNT };

typedef struct scaled_input {
    bool is_a, is_weights, is_transposed;
    int rank;
    int64_t sizes[AXIS_COUNT];
    scale_wishes wishes;
} scaled_input;

typedef struct reading {
    view_axis axes[AXIS_COUNT]; /* The file's. A value repeats over that side of its block. */
    scales_order order;         /* Unsaid where the file lacks one of a matrix's axes. */
    int64_t block;              /* The --scale-block that it needs, or 0; NO_SIDE if none does. */
} reading;

typedef struct reading_list {
    reading all[MAX_READINGS];
    int count;
} reading_list;

/* The largest of the library's sides that divides the block's: repeated values then express it. */
static int64_t library_side(const scaled_input *input, const reading *read, int axis)
{
    const int64_t least = axis == ALONG ? SMALLEST_BLOCK : LARGEST_BLOCK;
    if (read->axes[axis].size <= 1) {
        return TG_WHOLE;
    }
    for (int64_t side = LARGEST_BLOCK; side >= least; side /= 2) {
        if (read->axes[axis].repeats % side == 0 && (axis == ALONG || !input->is_a)) {
            return side;
        }
    }
    return axis == ACROSS ? 1 : NO_SIDE;
}

/* The sides that cut `size` into `count` blocks: the one that was asked for, or else an even cut
 * and a power of two with a ragged last block. Returns how many there are. */
static int find_sides(int64_t size, int64_t count, uint32_t asked, int64_t sides[2])
{
    if (count <= 1 || size == 0 || (asked != 0 && block_count(size, asked) == count)) {
        sides[0] = count > 1 ? asked : size + (size == 0);
        return count == 1 || (count == 0) == (size == 0);
    }
    sides[0] = size / count;
    int found = size % count == 0;
    for (uint32_t side = 2; side < size && found < 2; side *= 2) {
        if (block_count(size, side) == count && side * count != size) {
            sides[found++] = side;
        }
    }
    return found;
}

/* One option gives the side along K, and also the other side wherever it fits that count. */
static int64_t block_that_selects(const scaled_input *input, const reading *read,
                                  bool width_is_open, bool depth_is_open)
{
    if (!width_is_open && !depth_is_open) {
        return 0;
    }
    const view_axis across = read->axes[ACROSS];
    const view_axis along = read->axes[ALONG];
    const int64_t block = along.size > 1 ? along.repeats : across.repeats;
    const bool gives_width =
        across.size > 1 && block_count(input->sizes[ACROSS], (uint32_t)block) == across.size;
    const bool settles_width = gives_width ? block == across.repeats : !width_is_open;
    return settles_width ? block : NO_SIDE;
}

/* Checkpoints' scales are N x K/32 and the like. Read the other way round they often make fine
 * blocks a few lines wide, which nobody writes, and which must not make the file ambiguous. */
static bool is_credible(const scaled_input *input, const reading *read)
{
    const view_axis across = read->axes[ACROSS];
    const int64_t side = library_side(input, read, ALONG);
    const bool is_fine =
        side != TG_WHOLE && side < (input->is_weights ? USUAL_WEIGHT_BLOCK : LARGEST_BLOCK);
    const bool is_narrow = across.size > 1 && across.repeats > 1 && across.repeats < SMALLEST_BLOCK;
    return side != NO_SIDE && !(is_fine && is_narrow);
}

static bool broadcasts(const scaled_input *input, const reading *read, int axis)
{
    return read->axes[axis].size == 1 || read->axes[axis].size == input->sizes[axis];
}

/* Adds the readings that take the file's axes so, if a product could have any of them. */
static void add_readings(const scaled_input *input, reading read, reading_list *list)
{
    const scale_wishes asked = input->wishes;
    if (!broadcasts(input, &read, OUTER) || !broadcasts(input, &read, BATCH) ||
        (input->is_transposed && asked.order && read.order && read.order != asked.order)) {
        return;
    }
    int64_t widths[2];
    int64_t depths[2];
    const int across =
        find_sides(input->sizes[ACROSS], read.axes[ACROSS].size, asked.block, widths);
    const int along = find_sides(input->sizes[ALONG], read.axes[ALONG].size, asked.block, depths);
    const bool cuts_k = read.axes[ALONG].size > 1;
    if (asked.block != 0 && cuts_k && along > 0 && depths[0] != asked.block) {
        return;
    }
    bool is_any_credible = false;
    for (int i = 0; i < across * along; i++) {
        read.axes[ACROSS].repeats = widths[i / along];
        read.axes[ALONG].repeats = depths[i % along];
        read.block = block_that_selects(input, &read, across > 1, along > 1);
        list->all[list->count + i] = read;
        is_any_credible |= is_credible(input, &read);
    }
    list->count += is_any_credible ? across * along : 0;
}

/* The file's last axis has a value for each line of a matrix, or for each block of K. */
static void add_row_for_each(const scaled_input *input, view_axis outer, view_axis batch,
                             view_axis last, reading_list *list)
{
    if (batch.size != input->sizes[BATCH]) {
        return;
    }
    add_readings(input, (reading){.axes = {outer, batch, last, SINGLE_AXIS}}, list);
    if (outer.size * batch.size > 1 && last.size > 1) {
        add_readings(input, (reading){.axes = {outer, batch, SINGLE_AXIS, last}}, list);
    }
}

static reading_list list_readings(const scaled_input *input, const file_array *file)
{
    const view_axis one = SINGLE_AXIS;
    const matrix_view own = view_of(file, false);
    const matrix_view view = view_of(file, !input->is_a); /* Its rows are the input's lines. */
    const view_axis last = own.columns;
    const int rank = file->shape.rank;
    reading_list list = {.count = 0};
    if (rank < 2) {
        if (input->sizes[ACROSS] == 1 && input->sizes[OUTER] * input->sizes[BATCH] <= 1) {
            add_readings(input, (reading){.axes = {one, one, one, last}}, &list); /* A vector's. */
        } else if (last.size == input->sizes[ACROSS]) {
            add_readings(input, (reading){.axes = {one, one, last, one}}, &list);
        }
        add_readings(input, (reading){.axes = {one, last, one, one}}, &list);
        if (last.size > 1) {
            add_readings(input, (reading){.axes = {last, one, one, one}}, &list);
        }
        return list;
    }
    add_readings(input,
                 (reading){{own.outer, own.batch, view.rows, view.columns}, SCALES_AS_OPERAND, 0},
                 &list);
    if (input->is_transposed) {
        add_readings(input,
                     (reading){{own.outer, own.batch, view.columns, view.rows}, SCALES_AS_FILE, 0},
                     &list);
    }
    if (rank < input->rank && own.batch.size == (rank == 3 ? input->sizes[OUTER] : 1)) {
        add_row_for_each(input, own.batch, own.rows, last, &list);
    }
    if (rank == 2 && own.rows.size > 1 && last.size == input->sizes[BATCH]) {
        add_readings(input, (reading){.axes = {own.rows, last, one, one}}, &list);
    }
    return list;
}

/* Whether they have the same blocks, with the same value in each. */
static bool agree(const element_span *values, const reading *a, const reading *b)
{
    const size_t size = values->type->size;
    bool is_same = true;
    for (int64_t i = 0; i < (int64_t)values->count && is_same; i++) {
        int64_t other = 0;
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            const view_axis ours = a->axes[axis];
            is_same &= ours.size == b->axes[axis].size && ours.repeats == b->axes[axis].repeats;
            other += ours.size > 1 ? i / ours.stride % ours.size * b->axes[axis].stride : 0;
        }
        is_same = is_same && memcmp(values->bytes + ((size_t)i * size),
                                    values->bytes + ((size_t)other * size), size) == 0;
    }
    return is_same;
}

static void say_reading(const scaled_input *input, const reading *read, bool needs_rank)
{
    const view_axis rows = read->axes[input->is_a ? ACROSS : ALONG];
    const view_axis columns = read->axes[input->is_a ? ALONG : ACROSS];
    const bool as_file = read->order == SCALES_AS_FILE;
    array_shape shape = {.rank = 0};
    if (input->rank == ARRAY_MAX_RANK) {
        shape.sizes[shape.rank++] = read->axes[OUTER].size;
    }
    shape.sizes[shape.rank++] = read->axes[BATCH].size;
    shape.sizes[shape.rank++] = (as_file ? columns : rows).size;
    shape.sizes[shape.rank++] = (as_file ? rows : columns).size;
    fprintf(stderr, "  a value for each %" PRId64 " x %" PRId64 " of %s%s%s:", rows.repeats,
            columns.repeats, input->is_a ? "M x K" : "K x N",
            read->axes[OUTER].size * read->axes[BATCH].size > 1 ? " in each matrix" : "",
            as_file ? ", saved transposed" : "");
    if (library_side(input, read, ALONG) == NO_SIDE || read->block == NO_SIDE) {
        fputs(read->block == NO_SIDE ? " repeat it for each line\n" : " no kernel has that\n",
              stderr);
        return;
    }
    fprintf(stderr, needs_rank ? " save it as %s" : "", shape_to_text(&shape).string);
    fprintf(stderr, input->is_transposed ? " --scales-as %s" : "", as_file ? "file" : "operand");
    fprintf(stderr, read->block ? " --scale-block %" PRId64 "\n" : "\n", read->block);
}

static cli_exit read_file(const scaled_input *input, const file_array *file, reading *read)
{
    const reading_list list = list_readings(input, file);
    const cli_text shape = shape_to_text(&file->shape);
    bool is_open = false;
    bool needs_rank = false;
    for (int i = 0; i < list.count; i++) {
        is_open |= i > 0 && !agree(&file->elements, &list.all[0], &list.all[i]);
        needs_rank |= list.all[i].order == SCALES_UNSAID;
    }
    if (is_open) {
        cli_say("%s: its shape %s can be read in several ways; choose one:", file->name,
                shape.string);
        for (int i = 0; i < list.count; i++) {
            say_reading(input, &list.all[i], needs_rank);
        }
        return CLI_REFUSED;
    }
    *read = list.all[0];
    if (list.count == 0 || library_side(input, read, ALONG) == NO_SIDE) {
        return CLI_REFUSE(
            "%s: its shape %s does not cut %s, a batch of %" PRId64 " with %s = %" PRId64
            " and K = %" PRId64 ", into blocks%s; along K a block is all of it or a multiple of %d",
            file->name, shape.string, input->is_a ? "A" : "B",
            input->sizes[OUTER] * input->sizes[BATCH], input->is_a ? "M" : "N",
            input->sizes[ACROSS], input->sizes[ALONG],
            input->wishes.block || input->wishes.order ? " as the options have them" : "",
            SMALLEST_BLOCK);
    }
    return CLI_SUCCESS;
}

static uint32_t finer_side(uint32_t side, int64_t other)
{
    return side == TG_WHOLE || (other != TG_WHOLE && other < side) ? (uint32_t)other : side;
}

/* An axis of the file, stretched to the library's blocks of `side`. */
static view_axis repeat(const scaled_input *input, const reading *read, int axis, uint32_t side)
{
    const view_axis own = read->axes[axis];
    const int64_t count = block_count(input->sizes[axis], side);
    return own.size > 1 ? (view_axis){count, own.stride, own.repeats / side}
                        : (view_axis){count, 0, 1};
}

static int64_t lines_of(const product_geometry *geometry, tg_operand id)
{
    return id == TG_OPERAND_A ? geometry->views[TG_OPERAND_A].rows.size
                              : geometry->views[TG_OPERAND_B].columns.size;
}

cli_exit scales_resolve(const file_array *const arrays[TG_OPERAND_COUNT],
                        const type_choice types[TG_OPERAND_COUNT], tg_operand id,
                        scale_wishes wishes, product_geometry *geometry, tg_scaling *scaling)
{
    const bool is_a = id == TG_OPERAND_A;
    const matrix_view *view = &geometry->views[id];
    const scaled_input input = {
        is_a,
        types_have_weights(types),
        view->is_transposed,
        arrays[id]->shape.rank,
        {view->outer.size, view->batch.size, lines_of(geometry, id), geometry->shape.k},
        wishes};
    *scaling = (tg_scaling){types[is_a ? TG_OPERAND_A_SCALES : TG_OPERAND_B_SCALES].device,
                            types[is_a ? TG_OPERAND_A_ZEROS : TG_OPERAND_B_ZEROS].device, TG_WHOLE,
                            TG_WHOLE};
    reading reads[TG_OPERAND_COUNT];
    for (tg_operand part = 0; part < TG_OPERAND_COUNT; part++) {
        if (arrays[part] == NULL || scaled_input_of(part) != id) {
            continue;
        }
        const reading *read = &reads[part];
        CLI_TRY(read_file(&input, arrays[part], &reads[part]));
        scaling->lines = finer_side(scaling->lines, library_side(&input, read, ACROSS));
        scaling->depth = finer_side(scaling->depth, library_side(&input, read, ALONG));
        /* A folded batch is one matrix, so a scale for each of its own is one for each row. */
        if (is_a && geometry->is_folded && read->axes[OUTER].size * read->axes[BATCH].size > 1) {
            scaling->lines = 1;
        }
    }
    for (tg_operand part = 0; part < TG_OPERAND_COUNT; part++) {
        if (arrays[part] != NULL && scaled_input_of(part) == id) {
            const reading *read = &reads[part];
            geometry->views[part] =
                (matrix_view){repeat(&input, read, OUTER, 1), repeat(&input, read, BATCH, 1),
                              repeat(&input, read, ACROSS, scaling->lines),
                              repeat(&input, read, ALONG, scaling->depth), .layout = TG_ROW_MAJOR};
        }
    }
    return CLI_SUCCESS;
}

static void refine_axis(view_axis *axis, int64_t size, uint32_t from, uint32_t to)
{
    axis->size = block_count(size, to);
    axis->repeats *= from != TG_WHOLE ? from / to : 1;
}

void scales_refine(tg_operand id, uint32_t lines, uint32_t depth, product_geometry *geometry,
                   tg_scaling *scaling)
{
    for (tg_operand part = 0; part < TG_OPERAND_COUNT; part++) {
        if (scaled_input_of(part) == id) {
            matrix_view *view = &geometry->views[part];
            refine_axis(&view->rows, lines_of(geometry, id), scaling->lines, lines);
            refine_axis(&view->columns, geometry->shape.k, scaling->depth, depth);
        }
    }
    scaling->lines = lines;
    scaling->depth = depth;
}
