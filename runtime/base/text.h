#ifndef TG_BASE_TEXT_H
#define TG_BASE_TEXT_H

#include "base/error.h"

/* Adds to the string in a buffer of `size` bytes, dropping what does not fit. */
void tg_append(char *text, size_t size, const char *format, ...) TG_PRINTF(3, 4);

#endif
