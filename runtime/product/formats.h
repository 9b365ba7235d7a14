/* How an operand's elements are stored. The number formats themselves are in base/types.h. */
#ifndef TG_PRODUCT_FORMATS_H
#define TG_PRODUCT_FORMATS_H

#include "base/arithmetic.h"
#include "base/types.h"

#include <limits.h>

/* The first three are those of one matrix product. A kernel walks those and the batch; the further
 * batch axes are always peeled off by slicing. Each of a dispatch's two batch axes becomes two
 * where B's matrices repeat along it. */
typedef enum tg_axis {
    TG_AXIS_M = 0,
    TG_AXIS_N = 1,
    TG_AXIS_K = 2,
    TG_AXIS_BATCH = 3,
    TG_AXIS_COUNT = TG_AXIS_BATCH + 4
} tg_axis;

enum {
    TG_MATRIX_AXES = TG_AXIS_BATCH,
    TG_BATCH_LEVELS = TG_AXIS_COUNT - TG_MATRIX_AXES,
    TG_LEAST_BLOCK_SIDE = 16, /* Of a block of scales, other than a single line. */
    TG_SCALE_BLOCK = 128      /* The side that all kernels which take scales are made for. */
};

/* Every operand is a stack of matrices, stored a line at a time. An input's code stands for
 * (value - zero) * scale + offset, where those three are operands with one element for each block.
 * All is 0 for an operand that the product lacks. */
typedef struct tg_format {
    tg_type type;
    tg_axis outer, inner; /* Lines follow one another along the first, and run along the second. */
    /* How much of M, N and K shares one element: 1, a block's side, or TG_WHOLE where the operand
     * does not vary. */
    uint32_t block[TG_MATRIX_AXES];
    uint32_t grain; /* Elements that lines are padded to, and addresses and strides aligned to. */
    uint32_t fixed_length; /* 0, or the length of a line that follows no axis. */
} tg_format;

static inline bool tg_is_present(const tg_format *format)
{
    return format->type != TG_TYPE_NONE;
}

static inline bool tg_is_k_contiguous(const tg_format *format)
{
    return format->inner == TG_AXIS_K;
}

/* Of an input: the channels of images, and otherwise 0. */
static inline uint32_t tg_pixel_length(const tg_format *format)
{
    return format->outer == TG_AXIS_M ? format->fixed_length : 0;
}

/* Elements that cover so much of an axis. */
static inline uint64_t tg_elements_over(const tg_format *format, tg_axis axis, uint64_t size)
{
    const uint32_t block = format->block[axis];
    if (block <= 1) { /* Spares a dispatch its divisions. */
        return block == TG_WHOLE ? 1 : size;
    }
    return tg_tiles_over(size, block);
}

/* The element that serves this place on an axis. */
static inline uint32_t tg_element_at(const tg_format *format, tg_axis axis, uint32_t place)
{
    return (uint32_t)tg_elements_over(format, axis, (uint64_t)place + 1) - 1;
}

/* The least stride of lines that have `length` elements, in those elements. */
static inline uint64_t tg_width_of(const tg_format *format, uint64_t length)
{
    if (format->type == TG_TYPE_S8_F16) {
        const uint32_t blocks = TG_SUPERBLOCK / format->block[TG_AXIS_K];
        return tg_divide_up(length, blocks) * (sizeof(uint16_t) + blocks);
    }
    const uint64_t least =
        tg_high_bits(format->type) > 0 ? tg_weights_width(format->type, length) : length;
    return (least + format->grain - 1) & -(uint64_t)format->grain;
}

/* Saturates. Narrower elements than bytes count as nibbles, which come in pairs. */
static inline uint64_t tg_bytes_of(const tg_format *format, uint64_t elements)
{
    const uint32_t bits = tg_type_bits(format->type);
    return bits < CHAR_BIT ? elements / 2 : tg_saturating_multiply(elements, bits / CHAR_BIT);
}

#endif
