#include "transfer/image.h"

#include <inttypes.h>
#include <string.h>

#include "cli/host.h"

/* Bytes. Every offset in the tensor has to fit the four digits that trace it. */
enum { LARGEST_BUFFER = 1 << 20, LARGEST_REACH = 1 << 28 };

/* Bytes that no fill contains. */
enum { FROM_TENSOR = 0x01, NEVER_WRITTEN = 0x02 };

typedef struct tracer {
    const tg_transfer *transfer;
    tg_target target;
    unsigned char *tensor, *buffer;
    size_t tensor_bytes, buffer_bytes;
} tracer;

static tg_status load(const tracer *t, tg_error *error)
{
    return tg_transfer_emulate(t->transfer, t->target, t->tensor, t->tensor_bytes, t->buffer,
                               t->buffer_bytes, error);
}

/* Allocates only as much of the tensor as the tile reaches, which a refusal's limit tells. */
static cli_exit allocate(tracer *t, transfer_image *image)
{
    /* One more, because an interleaved tile has no known size until the load refuses it. */
    image->cells = host_allocate(image->cell_count + 1, sizeof *image->cells);
    t->buffer = host_allocate(t->buffer_bytes + 1, 1);
    t->tensor = host_allocate(1, 1);
    tg_error error = TG_ERROR_INIT;
    const tg_status status = load(t, &error);
    if (strcmp(error.rule, "tensor_memory_too_small") != 0) {
        return cli_check(status, &error);
    }
    if (error.limit > LARGEST_REACH) {
        return CLI_REFUSE("--image follows a tile at most %d bytes into its tensor, not %" PRId64,
                          LARGEST_REACH, error.limit);
    }
    t->tensor_bytes = (size_t)error.limit;
    t->tensor = host_resize(t->tensor, t->tensor_bytes, 1);
    return CLI_SUCCESS;
}

/* One load shows which cells come from the tensor. In each of four more, every byte of the tensor
 * holds one base-256 digit of its own offset. */
static cli_exit trace(const tracer *t, transfer_image *image)
{
    memset(t->tensor, FROM_TENSOR, t->tensor_bytes);
    memset(t->buffer, NEVER_WRITTEN, t->buffer_bytes);
    CLI_TRY_TG(load(t, &error));
    for (size_t i = 0; i < image->cell_count; i++) {
        const unsigned char mark = t->buffer[i * image->cell_bytes];
        if (mark != FROM_TENSOR) {
            image->cells[i] = mark == NEVER_WRITTEN ? IMAGE_UNTOUCHED : IMAGE_FILL;
        }
    }
    for (int shift = 0; shift < 32; shift += 8) {
        for (size_t offset = 0; offset < t->tensor_bytes; offset++) {
            t->tensor[offset] = (unsigned char)(offset >> shift);
        }
        CLI_TRY_TG(load(t, &error));
        for (size_t i = 0; i < image->cell_count; i++) {
            if (image->cells[i] >= 0) {
                image->cells[i] |= (int64_t)t->buffer[i * image->cell_bytes] << shift;
            }
        }
    }
    for (size_t i = 0; i < image->cell_count; i++) {
        if (image->cells[i] >= 0) {
            image->cells[i] = image->cells[i] * 8 / tg_element_bits(t->transfer->element);
        }
    }
    return CLI_SUCCESS;
}

cli_exit transfer_image_trace(const tg_transfer *transfer, tg_target target,
                              const tg_lowering *lowering, transfer_image *image)
{
    if (transfer->direction != TG_DIRECTION_LOAD) {
        return CLI_REFUSE("--image shows a load; a store reads the buffer in the same layout");
    }
    if (lowering->buffer_bytes > LARGEST_BUFFER) {
        return CLI_REFUSE("--image shows a buffer of at most %d bytes, not %" PRIu64,
                          LARGEST_BUFFER, lowering->buffer_bytes);
    }
    const size_t element_bytes = (tg_element_bits(transfer->element) + 7) / 8;
    const bool splits_elements = element_bytes == 8 && transfer->padding.amount % 2 != 0;
    image->cell_bytes = splits_elements ? 4 : element_bytes;
    image->cell_count = lowering->buffer_bytes / image->cell_bytes;
    image->address = transfer->shared_address;

    tracer t = {.transfer = transfer, .target = target, .buffer_bytes = lowering->buffer_bytes};
    cli_exit status = allocate(&t, image);
    status = status ? status : trace(&t, image);
    free(t.tensor);
    free(t.buffer);
    return status;
}
