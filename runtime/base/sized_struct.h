/* Reading public structs that begin with their own size. */
#ifndef TG_BASE_SIZED_STRUCT_H
#define TG_BASE_SIZED_STRUCT_H

#include <tilegemm/tilegemm.h>

/* The size that a struct had when `member` was its last. */
#define TG_SIZE_THROUGH(type, member) (offsetof(type, member) + sizeof(((type *)NULL)->member))

/* Refuses NULL, and a size that no release could have. `first_size` is the size of the struct in
 * the release that introduced it, and `name` is the argument's name, for errors. */
tg_status tg_sized_struct_check(const void *theirs, size_t first_size, size_t our_size,
                                const char *name, tg_error *error);

/* The same for a struct that we fill only as far as we know it, so that any larger size will do.
 * Inline, for the calls that a dispatch makes. */
static inline tg_status tg_sized_struct_fits(const void *theirs, size_t first_size,
                                             const char *name, tg_error *error)
{
    if (theirs != NULL && *(const uint32_t *)theirs >= first_size) {
        return TG_OK;
    }
    tg_sized_struct_check(theirs, first_size, first_size, name, error); /* Words the refusal. */
    return TG_INVALID_ARGUMENT;
}

/* Checks the caller's struct, built against any release, and copies it into ours. Members that the
 * caller does not know become zero; members that we do not know must be zero. */
tg_status tg_sized_struct_read(const void *theirs, void *ours, size_t our_size, size_t first_size,
                               const char *name, tg_error *error);

/* The reverse: copies ours into a caller's struct of `their_size` bytes, and gives it that size.
 * Members that we do not know become zero. Does nothing to NULL, or if no size fits there. */
void tg_sized_struct_write(void *theirs, size_t their_size, const void *ours, size_t our_size);

#endif
