/* Arrays on disk, in whichever format. */
#ifndef TILEGEMM_FILES_ARRAY_FILE_H
#define TILEGEMM_FILES_ARRAY_FILE_H

#include "files/array.h"

/* The file is mapped, so only the header and the elements that are used are ever read. */
typedef struct array_file {
    file_array array;
    text mapping;
} array_file;

/* Opens "FILE.npy", "FILE.safetensors:TENSOR", "FILE.gguf:TENSOR" or "INDEX.json:TENSOR"; either
 * part may hold colons. The array keeps `operand` as its name. Close the file even after a failure;
 * a zeroed one may be closed too. */
cli_exit array_file_open(const char *operand, array_file *file);
void array_file_close(array_file *file);

/* Refuses a path that array_file_write could not write elements of this type to, and a file that
 * holds anything but one array of the kind that it writes. */
cli_exit array_file_check_output(const char *path, tg_type type);

/* Writes elements in C order: as safetensors if the path ends in .safetensors, or else as .npy. */
cli_exit array_file_write(const char *path, tg_type type, const array_shape *shape,
                          const void *elements);

#endif
