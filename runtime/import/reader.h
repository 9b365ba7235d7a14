/* A reader knows one family of other projects' formats of weights, a column at a time. */
#ifndef TG_IMPORT_READER_H
#define TG_IMPORT_READER_H

#include "base/error.h"

#include <stdbool.h>

typedef struct tg_reader {
    tg_weights_source source;
    const void *format; /* The family's own. */

    /* What holds the weights exactly. */
    tg_type b_type, offset_type;
    tg_scaling scaling;

    uint64_t code_bytes, scale_bytes, zero_bytes; /* That the source's arrays must have. */

    /* Writes a column of B as tg_weights_pack takes it, or a row of its scales, zeros or offsets.
     */
    void (*read)(const struct tg_reader *self, tg_operand operand, uint64_t column, uint8_t *to);
} tg_reader;

/* Each completes a reader that has only its source, whose format is in lower case. If that is not
 * the family's, it succeeds and leaves `read` NULL. */
tg_status tg_open_gguf_blocks(tg_reader *reader, const char *format, tg_error *error);
tg_status tg_open_checkpoint(tg_reader *reader, const char *format, tg_error *error);

/* Append the families' formats to a message. */
void tg_list_gguf_blocks(char *text, size_t size);
void tg_list_checkpoints(char *text, size_t size);

tg_status tg_check_multiple(const char *field, int64_t value, int64_t unit, const char *format,
                            tg_error *error);

#endif
