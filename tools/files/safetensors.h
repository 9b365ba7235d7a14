/* The safetensors format. */
#ifndef TILEGEMM_FILES_SAFETENSORS_H
#define TILEGEMM_FILES_SAFETENSORS_H

#include "files/array.h"

#define SAFETENSORS_OUTPUT_TENSOR "D"

enum {
    SAFETENSORS_MAX_HEADER_BYTES = 32 << 20, /* And of an index. */
    SAFETENSORS_HEADER_SIZE = 256            /* Of those that we write, with its length. */
};

/* Finds a tensor in a file's contents, looking only at the header; NULL stands for the file's only
 * tensor. The array points into `contents` and at `name`. */
cli_exit safetensors_parse(const char *name, text contents, const char *tensor, file_array *array);

/* Looks a tensor up in the index of a sharded checkpoint, and fills `shard`, which has room for
 * `size` bytes, with the path of its file from the index's folder. */
cli_exit safetensors_find_shard(const char *name, text index, const char *tensor, char *shard,
                                size_t size);

/* Whether the header is sound, and lists no tensor but SAFETENSORS_OUTPUT_TENSOR. */
bool safetensors_holds_only_output(text contents);

/* What precedes the elements in a file whose one tensor is SAFETENSORS_OUTPUT_TENSOR. */
void safetensors_format_header(const element_type *type, const array_shape *shape,
                               char header[SAFETENSORS_HEADER_SIZE]);

#endif
