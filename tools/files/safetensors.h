/* The safetensors format. */
#ifndef TILEGEMM_FILES_SAFETENSORS_H
#define TILEGEMM_FILES_SAFETENSORS_H

#include "files/array.h"

#define SAFETENSORS_OUTPUT_TENSOR "D"

enum {
    SAFETENSORS_MAX_HEADER_BYTES = 32 << 20,
    SAFETENSORS_HEADER_SIZE = 256 /* Of those that we write, with its length. */
};

/* Finds a tensor in a file's contents, looking only at the header; NULL stands for the file's only
 * tensor. The array points into `contents` and at `name`. */
cli_exit safetensors_parse(const char *name, text contents, const char *tensor, file_array *array);

/* What precedes the elements in a file whose one tensor is SAFETENSORS_OUTPUT_TENSOR. */
cli_exit safetensors_format_header(const element_type *type, const array_shape *shape,
                                   char header[SAFETENSORS_HEADER_SIZE]);

#endif
