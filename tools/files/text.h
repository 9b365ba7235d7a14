/* Stretches of a file's bytes, which need not end in NUL or be valid in any encoding. */
#ifndef TILEGEMM_FILES_TEXT_H
#define TILEGEMM_FILES_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF" /* Of UTF-8. Windows programs write one. */

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read as the host stores them");

typedef struct text {
    const char *begin, *end;
} text;

text text_of(const char *string);

static inline size_t text_size(text piece)
{
    return (size_t)(piece.end - piece.begin);
}

bool text_equals(text piece, const char *string);

/* Whether it is one of the words that spaces part in `list`. */
bool text_is_among(text word, const char *list);

/* Drops `prefix` from the front, and says whether it was there. */
bool text_take(text *rest, const char *prefix);

/* Drops from the front every character that is in `set`, and returns what it dropped. */
text text_skip(text *rest, const char *set);

/* Takes everything before the first character that is in `set`, or all that is left. */
text text_take_until(text *rest, const char *set);

/* Takes an unsigned integer of `size` bytes, at most 8, unless fewer are left. */
bool text_take_little_endian(text *rest, size_t size, uint64_t *value);

typedef struct excerpt {
    char string[160];
} excerpt;

/* A copy that is safe to print in a message: short, and free of control characters. */
excerpt text_excerpt(text piece);

#endif
