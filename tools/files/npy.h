/* NumPy's .npy format, versions 1 to 3. */
#ifndef TILEGEMM_FILES_NPY_H
#define TILEGEMM_FILES_NPY_H

#include "files/array.h"

#define NPY_MAGIC "\x93NUMPY"

enum { NPY_HEADER_SIZE = 128 }; /* Of those that we write. */

/* Finds the array in a file's contents, and allocates nothing. The array points into `contents`
 * and at `name`. */
cli_exit npy_parse(const char *name, text contents, file_array *array);

/* Whether a second file follows this .npy file, as when numpy.save writes to one stream twice. */
bool npy_holds_several(text contents);

/* What precedes little-endian elements in C order. The type must have an npy_name. */
void npy_format_header(const element_type *type, const array_shape *shape,
                       char header[NPY_HEADER_SIZE]);

#endif
