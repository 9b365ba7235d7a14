/* What the targets for array files share. */
#ifndef TG_TESTS_FUZZ_ARRAYS_H
#define TG_TESTS_FUZZ_ARRAYS_H

#include "files/array.h"

typedef cli_exit array_parser(text contents, file_array *array);

/* Checks that the parser refuses the file, or finds an array inside it that can all be read. */
void try_file(array_parser *parse, const uint8_t *data, size_t size);

/* A mutation that lengthens a header would spoil the length before it. So this builds a file from
 * `magic`, the first line's length in `length_bytes`, and the input, whose first line is a header.
 */
void try_framed(array_parser *parse, text magic, size_t length_bytes, const uint8_t *data,
                size_t size);

#endif
