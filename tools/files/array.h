/* An array as a file stores it. */
#ifndef TILEGEMM_FILES_ARRAY_H
#define TILEGEMM_FILES_ARRAY_H

#include "files/elements.h"

enum { ARRAY_MAX_RANK = 4 };

typedef struct array_shape {
    int rank;
    int64_t sizes[ARRAY_MAX_RANK]; /* Outermost first; each from 0 to TG_MAX_SIZE. */
} array_shape;

typedef struct file_array {
    const char *name; /* How messages refer to it. */
    array_shape shape;
    bool is_fortran_order;
    element_span elements;
    /* NULL, or the GGUF type whose blocks run along the last axis. The elements are their bytes. */
    const char *block_format;
} file_array;

/* Adds an innermost axis, unless that would pass a limit. */
cli_exit array_add_axis(file_array *array, uint64_t size);

/* Gives an array that has its shape and type the `size` bytes of its elements, unless the shape
 * calls for another amount. */
cli_exit array_attach(file_array *array, const char *bytes, size_t size);

/* The bytes that a shape takes, or SIZE_MAX where they are too many to count. */
size_t shape_bytes(const array_shape *shape, size_t element_size);

/* As Python writes a tuple: "()", "(3,)" or "(2, 3)". */
cli_text shape_to_text(const array_shape *shape);

/* The sizes as a JSON array that the caller owns. */
json_t *shape_to_json(const array_shape *shape);

#endif
