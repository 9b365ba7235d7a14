/* Writes elements as tilegemm.h lays them out, and leaves every other bit as it was. */
#ifndef TILEGEMM_CONFORMANCE_ENCODING_H
#define TILEGEMM_CONFORMANCE_ENCODING_H

#include "conformance/subcase.h"

/* Element `at` of a line of `length`, as near to the value as the type allows. The value of a code
 * that picks from a table is the code itself. */
void encode_element(tg_type type, unsigned char *line, int64_t length, int64_t at, double value);

/* A block of a line of s8-f16. `upper` is shared with the other blocks of its record. */
void encode_in_two_levels(unsigned char *line, int64_t depth, int64_t block, double upper,
                          int8_t lower);

#endif
