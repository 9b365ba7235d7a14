/* Elements on their way from a file to a device, or back, through conversions on the host. */
#ifndef TILEGEMM_MATMUL_STAGING_H
#define TILEGEMM_MATMUL_STAGING_H

#include "matmul/types.h"

/* Each step replaces the elements. The caller frees `owned`, even after a failure. */
typedef struct staged_elements {
    const char *name;
    element_span span;
    void *owned; /* NULL while they still lie in their file. */
} staged_elements;

cli_exit staging_allocate(const char *name, size_t size, void **memory);

/* Values that overflow or vanish are counted in a note if `may_lose`, and otherwise refused. */
cli_exit staging_convert(staged_elements *staged, tg_type type, bool may_lose);

/* Lays a view of the elements out in row-major order. */
cli_exit staging_pack(staged_elements *staged, const matrix_view *view);

/* Packs a view of bytes, which lies in its layout, as weights of that type. */
cli_exit staging_pack_weights(staged_elements *staged, tg_type type, const matrix_view *view);

#endif
