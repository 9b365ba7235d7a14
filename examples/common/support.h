/* What the larger examples share. They end at the first failure, having said why. */
#ifndef EXAMPLES_SUPPORT_H
#define EXAMPLES_SUPPORT_H

#include <tilegemm/tilegemm.h>

#ifdef __GNUC__
__attribute__((format(printf, 1, 2)))
#endif
_Noreturn void fail(const char *format, ...);

/* Makes a call of the library whose last argument is &error. */
#define CHECK_TG(call)                                                                             \
    do {                                                                                           \
        tg_error error = TG_ERROR_INIT;                                                            \
        if ((call) != TG_OK) {                                                                     \
            fail("%s", error.message);                                                             \
        }                                                                                          \
    } while (0)

/* These three return memory for free(), and never NULL. The first fills it with zeros. */
void *allocate(size_t count, size_t size);
void *converted(tg_type from_type, const void *from, tg_type to_type, size_t count);
void *read_file(const char *path, uint64_t offset, size_t *size);
#define WHOLE_FILE SIZE_MAX /* As that size, which is then set. */

/* A command-line argument, which must be a whole number in this range. */
uint32_t parse_number(const char *name, const char *text, uint32_t least, uint32_t most);

/* Uniform in [0, 1), and the same on every machine. Any state is a seed. */
float random_unit(uint64_t *state);

#endif
