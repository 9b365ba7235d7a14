/* The element types that files hold, which are more than the library's, and how they convert. */
#ifndef TILEGEMM_FILES_ELEMENTS_H
#define TILEGEMM_FILES_ELEMENTS_H

#include "cli/report.h"
#include "files/text.h"

typedef enum element_kind {
    ELEMENT_FLOAT,
    ELEMENT_SIGNED,
    ELEMENT_UNSIGNED,
    ELEMENT_BOOL
} element_kind;

typedef struct element_type {
    const char *name;
    const char *npy_name; /* Without its byte order; NULL where NumPy has no such type. */
    const char *safetensors_name;
    size_t size;
    element_kind kind;
    tg_type type; /* TG_TYPE_NONE where the library has no such type. */
} element_type;

/* These return NULL where there is no such type. */
const element_type *element_type_of(tg_type type);
const element_type *element_type_named(text name, bool as_npy); /* Or else as safetensors. */

/* Packed elements, at any alignment, in memory that belongs to someone else. */
typedef struct element_span {
    const element_type *type;
    bool is_big_endian;
    const unsigned char *bytes;
    size_t count;
} element_span;

double element_at(const element_span *elements, size_t index);

typedef struct value_range {
    double least, most;
} value_range;

typedef struct element_census {
    value_range range; /* The smallest that holds 0 and every finite element. */
    size_t not_finite, zeros;
    double smallest; /* Of the magnitudes above 0; infinite if there is none. */
} element_census;

element_census elements_census(const element_span *elements);

/* Refuses an element that is not a whole number in that range. The message starts with
 * `name`, and calls the elements `what`. */
cli_exit elements_check_whole(const char *name, const element_span *elements, value_range allowed,
                              const char *what);

/* How many finite values, other than 0, a conversion to a float type did not keep the size of. */
typedef struct conversion_losses {
    size_t overflowed, vanished;
    size_t faded; /* They were rounded to f32's subnormals, which a device may take for 0. */
} conversion_losses;

/* Fills `to`, rounding each element once to nearest even. A value that an integer type cannot hold
 * exactly is refused, in a message that starts with `name`. */
cli_exit elements_convert(const char *name, const element_span *elements, tg_type type, void *to,
                          conversion_losses *losses);

#endif
