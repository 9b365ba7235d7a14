/* Elements on their way from a file to a device, or back, through conversions on the host. */
#ifndef TILEGEMM_MATMUL_STAGING_H
#define TILEGEMM_MATMUL_STAGING_H

#include "matmul/request.h"

/* Each step replaces the elements. The caller frees `owned`, even after a failure. */
typedef struct staged_elements {
    const char *name;
    element_span span;
    void *owned; /* NULL while they still lie in their file. */
} staged_elements;

/* Zeroed memory, or a refusal that names what needed it. */
cli_exit staging_allocate(const char *name, size_t size, void **memory);

/* Values that overflow or vanish are counted in a note if `may_lose`, and otherwise refused. */
cli_exit staging_convert(staged_elements *staged, tg_type type, bool may_lose);

/* Packs a view of the elements in its layout, unless they lie so already. */
cli_exit staging_lay_out(staged_elements *staged, const matrix_view *view);

/* Gives an operand's elements the type and layout that the device takes, and fills `buffer`. */
cli_exit staging_upload(const product_request *request, tg_operand id, tg_buffer *buffer);

#endif
