/* Which element of the tensor a load puts at each place in the buffer, by the host reference. */
#ifndef TILEGEMM_TRANSFER_IMAGE_H
#define TILEGEMM_TRANSFER_IMAGE_H

#include "cli/report.h"

#include <tilegemm/transfer.h>

enum { IMAGE_FILL = -1, IMAGE_UNTOUCHED = -2 };

/* A cell is an element, unless padding splits elements or they are smaller than a byte. */
typedef struct transfer_image {
    int64_t *cells; /* The element's offset in the tensor, or one of the values above. */
    size_t cell_count;
    size_t cell_bytes;
    uint64_t address; /* Of the first cell. */
} transfer_image;

/* `lowering` is the transfer's own. The caller frees the cells, whatever the outcome. */
cli_exit transfer_image_trace(const tg_transfer *transfer, tg_target target,
                              const tg_lowering *lowering, transfer_image *image);

#endif
