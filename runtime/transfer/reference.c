/* The host reference. Every mode is a walk over rows of the tensor, which land one after another in
 * the buffer before a swizzle or padding moves their bytes. */
#include "transfer/verify.h"

#include <inttypes.h>

/* The walk along one outer dimension. Past `last` it goes back to `restart`, and carries. */
typedef struct axis {
    int64_t position, restart, last, step;
    int64_t shift; /* im2col's filter offset, added to every position. */
} axis;

typedef struct walk {
    const tg_transfer *transfer;
    const tg_swizzle_pattern *swizzle;
    tg_tile_layout layout;
    tg_footprint footprint;
    uint64_t element_bits;
    int outer_rank;
    axis axes[TG_MAX_RANK - 1];

    /* In bytes from the start of a row of the tensor: where the tile starts, which may be negative,
     * and the part of the tile that is inside the row. */
    int64_t tile_start, inside_start, inside_end;
} walk;

static void refuse_undocumented(tg_verifier *v, const tg_footprint *footprint)
{
    const tg_transfer *t = &v->transfer;
    const tg_rule rule = TG_RULE_layout_not_documented;
    if (t->interleave != TG_INTERLEAVE_NONE) {
        tg_refuse(v, rule, TG_MEMBER(v, interleave), TG_INTERLEAVE_NONE, "is not none");
    } else if (v->format->is_converted || tg_element_is_padded(v->format)) {
        tg_refuse(v, rule, TG_MEMBER(v, element), 0, "is %s", v->format->name);
    } else if (t->swizzle == TG_SWIZZLE_128_ATOM_32_FLIP_8) {
        tg_refuse(v, rule, TG_MEMBER(v, swizzle), TG_SWIZZLE_128_ATOM_32, "is %s",
                  tg_swizzles[t->swizzle].name);
    } else if (tg_mode_is_wide(t->mode) && tg_list_value_or(&t->offsets, 0, 0) != 0) {
        tg_refuse(v, rule, TG_ENTRY(v, offsets, 0), 0, "asks for a halo");
    } else if (footprint->rows > 1 && footprint->row_bytes < footprint->row_pitch) {
        tg_refuse(v, rule, v->tile[t->tile.count - 1],
                  (int64_t)(footprint->row_pitch * 8 / v->format->bits),
                  "makes rows of %" PRIu64 " bytes, narrower than the swizzle's %" PRIu64,
                  footprint->row_bytes, footprint->row_pitch);
    }
}

static axis start_axis(const tg_transfer *t, int dimension)
{
    const int64_t first = tg_list_value_or(&t->coordinates, dimension, 0);
    const int64_t step = tg_list_value_or(&t->steps, dimension, 1);
    if (!tg_mode_is_im2col(t->mode)) {
        return (axis){first, first, first + t->tile.values[dimension] - 1, step, 0};
    }
    if (dimension == 0) { /* N has no box, and no step. */
        return (axis){first, first, INT64_MAX, 1, 0};
    }
    const int corner = dimension - tg_first_corner_dimension(t);
    if (corner < 0) { /* The wide modes hold D and H still. */
        return (axis){first, first, first, 1, 0};
    }
    const int64_t lower = tg_list_value_or(&t->lower_corner, corner, 0);
    const int64_t upper = tg_list_value_or(&t->upper_corner, corner, 0);
    return (axis){
        .position = tg_list_value_or(&t->coordinates, dimension, lower),
        .restart = lower,
        .last = t->sizes.values[dimension] - 1 + upper,
        .step = step,
        .shift = tg_list_value_or(&t->offsets, tg_mode_is_wide(t->mode) ? 1 : corner, 0),
    };
}

static walk start_walk(const tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    walk w = {
        .transfer = t,
        .swizzle = &tg_swizzles[t->swizzle],
        .layout = tg_lay_out_tile(t, v->format),
        .element_bits = v->format->bits,
        .outer_rank = v->rank - 1,
    };
    w.footprint = tg_measure_tile(&w.layout, t->tile.values);
    for (int dimension = 0; dimension < w.outer_rank; dimension++) {
        w.axes[dimension] = start_axis(t, dimension);
    }
    const int64_t column = tg_list_value_or(&t->coordinates, tg_coordinate_count(t) - 1, 0);
    uint64_t tensor_row_bytes = (uint64_t)t->sizes.values[w.outer_rank] * w.element_bits / 8;
    if (tg_transfer_stores(t) && v->target != TG_TARGET_GFX1250) {
        tensor_row_bytes = tg_round_up(tensor_row_bytes, 16);
    }
    w.tile_start = column * (int64_t)w.element_bits / 8;
    w.inside_start = TG_MAX(w.tile_start, 0);
    w.inside_end = TG_MIN(w.tile_start + (int64_t)w.footprint.row_bytes, (int64_t)tensor_row_bytes);
    return w;
}

static void advance(walk *w, uint64_t next_row)
{
    if (w->transfer->mode == TG_MODE_TILE_GATHER4) {
        w->axes[0].position = tg_list_value_or(&w->transfer->coordinates, (int)next_row, 0);
        return;
    }
    for (int dimension = w->outer_rank - 1; dimension >= 0; dimension--) {
        axis *along = &w->axes[dimension];
        along->position += along->step;
        if (along->position <= along->last) {
            return;
        }
        along->position = along->restart;
    }
}

/* The current row's byte offset in the tensor, which saturates. False if it is all outside. */
static bool locate_row(const walk *w, uint64_t *offset)
{
    *offset = 0;
    for (int dimension = 0; dimension < w->outer_rank; dimension++) {
        const int64_t index = w->axes[dimension].position + w->axes[dimension].shift;
        if (index < 0 || index >= w->transfer->sizes.values[dimension]) {
            return false;
        }
        const uint64_t stride =
            (uint64_t)w->transfer->strides.values[dimension] * w->element_bits / 8;
        *offset = tg_saturating_add(*offset, tg_saturating_multiply((uint64_t)index, stride));
    }
    return w->inside_start < w->inside_end;
}

/* Bytes from the start of the tensor through the last that one tile touches. */
static uint64_t tensor_reach(walk w)
{
    uint64_t reach = 0;
    for (uint64_t row = 0; row < w.footprint.rows; advance(&w, ++row)) {
        uint64_t offset = 0;
        if (locate_row(&w, &offset)) {
            reach = TG_MAX(reach, tg_saturating_add(offset, (uint64_t)w.inside_end));
        }
    }
    return reach;
}

static uint64_t buffer_offset(const walk *w, uint64_t plain_offset)
{
    /* A swizzle depends on the address itself, not on the offset within the tile. */
    const uint64_t base = w->transfer->shared_address;
    const uint64_t address = base + tg_padded_offset(&w->transfer->padding, plain_offset);
    return (address ^ ((address >> w->swizzle->shift) & w->swizzle->mask)) - base;
}

static unsigned char fill_byte(tg_fill fill, uint64_t offset)
{
    /* 0x7FF7 over and over is a NaN in f16, bf16, f32 and f64. */
    static const unsigned char nan[2] = {0xF7, 0x7F};
    return fill == TG_FILL_NAN ? nan[offset % 2] : 0;
}

static void move_tile(walk w, uint64_t tensor_start, uint64_t buffer_start,
                      const unsigned char *from, unsigned char *to)
{
    for (uint64_t row = 0; row < w.footprint.rows; advance(&w, ++row)) {
        uint64_t row_offset = 0;
        const bool row_is_inside = locate_row(&w, &row_offset);
        for (uint64_t byte = 0; byte < w.footprint.row_bytes; byte++) {
            const int64_t in_row = w.tile_start + (int64_t)byte;
            const bool is_inside =
                row_is_inside && in_row >= w.inside_start && in_row < w.inside_end;
            const uint64_t in_tensor = tensor_start + row_offset + (uint64_t)in_row;
            const uint64_t in_buffer =
                buffer_start + buffer_offset(&w, (row * w.footprint.row_pitch) + byte);
            if (w.transfer->direction == TG_DIRECTION_LOAD) {
                to[in_buffer] = is_inside ? from[in_tensor] : fill_byte(w.transfer->fill, byte);
            } else if (is_inside) {
                to[in_tensor] = from[in_buffer];
            }
        }
    }
}

/* Returns the verifier's status, so an earlier refusal ends the call too. */
static tg_status require_memory(tg_verifier *v, tg_rule rule, tg_field size, uint64_t needed)
{
    /* A count that saturated is too much for any memory. */
    if ((uint64_t)size.value < needed || needed > INT64_MAX) {
        tg_refuse(v, rule, size, (int64_t)TG_MIN(needed, (uint64_t)INT64_MAX),
                  "is %" PRIu64 ", but must be at least %" PRIu64, (uint64_t)size.value, needed);
    }
    return v->status;
}

tg_status tg_transfer_emulate(const tg_transfer *transfer, tg_target target, const void *from,
                              size_t from_size, void *to, size_t to_size, tg_error *error)
{
    TG_REQUIRE(from, error);
    TG_REQUIRE(to, error);
    tg_verifier v;
    TG_TRY(tg_verify_static(&v, transfer, target, error));
    const walk w = start_walk(&v);
    refuse_undocumented(&v, &w.footprint);

    const uint64_t repeats = w.layout.repeats;
    const uint64_t tensor_step =
        (uint64_t)v.transfer.iteration.global_increment * w.element_bits / 8;

    /* The buffer goes first: its size bounds the number of rows that the walk has to visit. */
    const bool is_load = v.transfer.direction == TG_DIRECTION_LOAD;
    const tg_field source = TG_NAMED("from_size", from_size);
    const tg_field destination = TG_NAMED("to_size", to_size);
    TG_TRY(require_memory(&v, TG_RULE_buffer_memory_too_small, is_load ? destination : source,
                          w.footprint.buffer_bytes));
    const uint64_t reach = tensor_reach(w);
    TG_TRY(require_memory(&v, TG_RULE_tensor_memory_too_small, is_load ? source : destination,
                          reach ? tg_saturating_add(reach, (repeats - 1) * tensor_step) : 0));

    for (uint64_t i = 0; i < repeats; i++) {
        move_tile(w, i * tensor_step, i * w.layout.buffer_step, from, to);
    }
    return TG_OK;
}
