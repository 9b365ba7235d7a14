#include "transfer/geometry.h"

enum { DWORD_BYTES = 4 };

/* TG_MODE_IM2COL_W_128 delivers its pixels in runs, each with a halo. */
enum { WIDE_RUNS = 4, WIDE_RUN_PIXELS = 32 };

int tg_corner_count(const tg_transfer *transfer)
{
    if (transfer->mode == TG_MODE_IM2COL) {
        return (int)transfer->sizes.count - 2;
    }
    return tg_mode_is_wide(transfer->mode) ? 1 : 0;
}

int tg_coordinate_count(const tg_transfer *transfer)
{
    return transfer->mode == TG_MODE_TILE_GATHER4 ? TG_GATHERED_ROWS + 1
                                                  : (int)transfer->sizes.count;
}

int tg_offset_count(const tg_transfer *transfer)
{
    if (tg_transfer_stores(transfer)) {
        return 0;
    }
    return tg_mode_is_wide(transfer->mode) ? 2 : tg_corner_count(transfer);
}

tg_delivery tg_tile_delivery(const tg_transfer *transfer, int dimension)
{
    const bool is_innermost = dimension == transfer->tile.count - 1;
    const bool ignores_step = tg_mode_is_im2col(transfer->mode) ||
                              (is_innermost && transfer->interleave == TG_INTERLEAVE_NONE);
    const int64_t step = ignores_step ? 1 : tg_list_value_or(&transfer->steps, dimension, 1);
    if (is_innermost) {
        return (tg_delivery){step, 0};
    }
    const int64_t halo = tg_list_value_or(&transfer->offsets, 0, 0);
    switch (transfer->mode) {
    case TG_MODE_IM2COL_W: return (tg_delivery){1, halo};
    case TG_MODE_IM2COL_W_128: return (tg_delivery){0, WIDE_RUNS * (WIDE_RUN_PIXELS + halo)};
    case TG_MODE_TILE_GATHER4: return (tg_delivery){0, TG_GATHERED_ROWS};
    default: return (tg_delivery){step, 0};
    }
}

uint64_t tg_padded_offset(const tg_padding *padding, uint64_t offset)
{
    if (padding->interval == 0) {
        return offset;
    }
    const uint64_t pads = offset / ((uint64_t)padding->interval * DWORD_BYTES);
    return tg_saturating_add(offset,
                             tg_saturating_multiply(pads, (uint64_t)padding->amount * DWORD_BYTES));
}

tg_tile_layout tg_lay_out_tile(const tg_transfer *transfer, const tg_element_format *format)
{
    tg_tile_layout layout = {
        .is_known = transfer->interleave == TG_INTERLEAVE_NONE,
        .outer_rank = (int)transfer->tile.count - 1,
        .format = format,
        .swizzle_span = tg_swizzles[transfer->swizzle].span,
        .padding = transfer->padding,
        .repeats = (uint64_t)TG_MAX(transfer->iteration.count, 1),
        .buffer_step = (uint64_t)transfer->iteration.shared_increment * format->bits / 8,
    };
    for (int dimension = 0; dimension < layout.outer_rank; dimension++) {
        layout.deliveries[dimension] = tg_tile_delivery(transfer, dimension);
    }
    return layout;
}

tg_footprint tg_measure_tile(const tg_tile_layout *layout, const int64_t *tile)
{
    if (!layout->is_known) {
        return (tg_footprint){0};
    }
    uint64_t rows = 1; /* At most four extents of 16 bits, so it cannot wrap. */
    for (int dimension = 0; dimension < layout->outer_rank; dimension++) {
        const uint32_t extent = (uint32_t)tile[dimension];
        const uint32_t step = (uint32_t)layout->deliveries[dimension].step;
        const uint32_t taken = step > 1 ? (extent + step - 1) / step : extent * step;
        rows *= taken + (uint64_t)layout->deliveries[dimension].extra;
    }
    const uint64_t columns = (uint64_t)tile[layout->outer_rank];
    const uint64_t row_bytes = columns * layout->format->bits / 8;
    /* A row narrower than its swizzle's span may be spread over all of it. */
    const uint64_t row_pitch =
        TG_MAX(layout->swizzle_span, columns * layout->format->buffer_bits / 8);
    const uint64_t last_start = (layout->repeats - 1) * layout->buffer_step;
    const uint64_t last_byte =
        tg_padded_offset(&layout->padding, tg_saturating_multiply(rows, row_pitch) - 1);
    return (tg_footprint){
        .rows = rows,
        .row_bytes = row_bytes,
        .row_pitch = row_pitch,
        .moved_bytes = tg_saturating_multiply(rows, row_bytes * layout->repeats),
        .buffer_bytes = tg_saturating_add(last_byte, last_start + 1),
    };
}
