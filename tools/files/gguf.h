/* The GGUF format, in versions 2 and 3 and either byte order. */
#ifndef TILEGEMM_FILES_GGUF_H
#define TILEGEMM_FILES_GGUF_H

#include "files/array.h"

enum {
    GGUF_MAX_HEADER_BYTES = 256 << 20, /* A large vocabulary takes about 15 MiB. */
    GGUF_MAX_TENSORS = 1 << 16,
    GGUF_MAX_NESTING = 8 /* Of arrays in the metadata. */
};

/* Finds a tensor in a file's contents, looking only at the header; NULL stands for the file's only
 * tensor. The array has NumPy's order of axes, and points into `contents` and at `name`. */
cli_exit gguf_parse(const char *name, text contents, const char *tensor, file_array *array);

#endif
