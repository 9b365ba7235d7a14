/* The shape of a tile in its buffer. Dimensions count from the outermost, as in tg_transfer, and
 * the transfer's lists must have passed the verifier. */
#ifndef TG_TRANSFER_GEOMETRY_H
#define TG_TRANSFER_GEOMETRY_H

#include "base/arithmetic.h"
#include "transfer/vocabulary.h"

enum { TG_GATHERED_ROWS = 4 };

static inline bool tg_mode_is_wide(tg_transfer_mode mode)
{
    return mode == TG_MODE_IM2COL_W || mode == TG_MODE_IM2COL_W_128;
}

static inline bool tg_mode_is_im2col(tg_transfer_mode mode)
{
    return mode == TG_MODE_IM2COL || tg_mode_is_wide(mode);
}

static inline bool tg_transfer_stores(const tg_transfer *transfer)
{
    return transfer->direction == TG_DIRECTION_STORE;
}

static inline bool tg_transfer_pads(const tg_transfer *transfer)
{
    return transfer->padding.interval != 0 || transfer->padding.amount != 0;
}

static inline bool tg_transfer_iterates(const tg_transfer *transfer)
{
    const tg_iteration *iteration = &transfer->iteration;
    return (iteration->global_increment | iteration->shared_increment | iteration->count) != 0;
}

static inline bool tg_transfer_has_barrier(const tg_transfer *transfer)
{
    return transfer->barrier_space != TG_MEMORY_NONE;
}

/* The least that TG_TRANSFER_NESTED_STRIDES allows outside a dimension. Saturates. */
static inline int64_t tg_nested_stride(int64_t inner_size, int64_t inner_stride)
{
    const uint64_t span = tg_saturating_multiply((uint64_t)inner_size, (uint64_t)inner_stride);
    return (int64_t)TG_MIN(span, (uint64_t)INT64_MAX);
}

/* An entry of an optional list. */
static inline int64_t tg_list_value_or(const tg_list *list, int index, int64_t absent)
{
    return list->count == 0 ? absent : list->values[index];
}

/* How many values the mode takes in each list. */
int tg_corner_count(const tg_transfer *transfer);
int tg_coordinate_count(const tg_transfer *transfer);
int tg_offset_count(const tg_transfer *transfer);

/* The tensor dimension that a corner's first value applies to. The last applies to W. */
static inline int tg_first_corner_dimension(const tg_transfer *transfer)
{
    return (int)transfer->sizes.count - 1 - tg_corner_count(transfer);
}

/* Along a dimension of the tile, the buffer holds ceil(extent / step) + extra elements. A step of 0
 * means that the extent has no say. */
typedef struct tg_delivery {
    int64_t step, extra;
} tg_delivery;

tg_delivery tg_tile_delivery(const tg_transfer *transfer, int dimension);

/* What arrives in the buffer. Every count saturates. */
typedef struct tg_footprint {
    uint64_t rows;
    uint64_t row_bytes; /* As read from the tensor. */
    uint64_t row_pitch; /* Bytes from one row to the next in the buffer, before TDM's padding. */
    uint64_t moved_bytes, buffer_bytes; /* As in tg_lowering. */
} tg_footprint;

/* All that a footprint depends on but the tile's extents, which may be open. */
typedef struct tg_tile_layout {
    bool is_known; /* False when interleaved: the footprint is then all zero. */
    int outer_rank;
    tg_delivery deliveries[TG_MAX_RANK - 1];
    const tg_element_format *format;
    uint64_t swizzle_span;
    tg_padding padding;
    uint64_t repeats;
    uint64_t buffer_step; /* Bytes from one repeat to the next. */
} tg_tile_layout;

tg_tile_layout tg_lay_out_tile(const tg_transfer *transfer, const tg_element_format *format);
tg_footprint tg_measure_tile(const tg_tile_layout *layout, const int64_t *tile);

/* Where TDM's padding puts the byte that would otherwise be at `offset`. */
uint64_t tg_padded_offset(const tg_padding *padding, uint64_t offset);

#endif
