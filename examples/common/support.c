#include "support.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count > 0 ? count : 1, size);
    if (memory == NULL) {
        fail("out of memory");
    }
    return memory;
}

void *converted(tg_type from_type, const void *from, tg_type to_type, size_t count)
{
    void *to = allocate(count, tg_type_bits(to_type) / 8);
    CHECK_TG(tg_convert(from_type, from, to_type, to, count, &error));
    return to;
}

void *read_file(const char *path, uint64_t offset, size_t *size)
{
    FILE *file = fopen(path, "rb");
    const long length = file != NULL && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    if (length < 0) {
        fail("cannot open %s: %s", path, strerror(errno));
    }
    *size = *size == WHOLE_FILE ? (size_t)length : *size;
    if (offset > (uint64_t)length || *size > (uint64_t)length - offset) {
        fail("%s is cut short", path);
    }
    void *bytes = allocate(*size, 1);
    if (fseek(file, (long)offset, SEEK_SET) != 0 || fread(bytes, 1, *size, file) != *size) {
        fail("cannot read %s", path);
    }
    fclose(file);
    return bytes;
}

uint32_t parse_number(const char *name, const char *text, uint32_t least, uint32_t most)
{
    char *end = NULL;
    const long long number = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || number < least || number > most) {
        fail("%s is '%s', but must be from %u to %u", name, text, least, most);
    }
    return (uint32_t)number;
}

/* The top 24 bits of Knuth's 64-bit linear congruential generator. */
float random_unit(uint64_t *state)
{
    *state = (*state * 6364136223846793005U) + 1442695040888963407U;
    return (float)(*state >> 40) * 0x1p-24F;
}
