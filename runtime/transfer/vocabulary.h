/* Facts about elements and swizzles. */
#ifndef TG_TRANSFER_VOCABULARY_H
#define TG_TRANSFER_VOCABULARY_H

#include <stdbool.h>
#include <tilegemm/transfer.h>

typedef struct tg_element_format {
    tg_element element;
    uint32_t data_type; /* The CUtensorMapDataType that moves it. */
    uint32_t bits;      /* In the tensor. */
    uint32_t buffer_bits;
    bool takes_nan_fill;
    bool is_converted; /* The hardware may change its bits on the way. */
    const char *name;  /* NULL where the name follows from `element`. */
} tg_element_format;

/* NULL for an element that no target moves. Two spellings of one element give the same row. */
const tg_element_format *tg_find_element(tg_element element);

static inline bool tg_element_is_packed(const tg_element_format *format)
{
    return format->bits < 8;
}

static inline bool tg_element_is_padded(const tg_element_format *format)
{
    return format->buffer_bits != format->bits;
}

/* A swizzle sends shared address a to a ^ ((a >> shift) & mask). */
typedef struct tg_swizzle_pattern {
    const char *name;
    uint32_t span; /* Bytes; 0 for no swizzle. */
    uint32_t shift, mask;
} tg_swizzle_pattern;

extern const tg_swizzle_pattern tg_swizzles[]; /* By tg_swizzle. */

#endif
