/* Reading public structs that begin with their own size. */
#ifndef TG_BASE_SIZED_STRUCT_H
#define TG_BASE_SIZED_STRUCT_H

#include <tilegemm/tilegemm.h>

/* The size that a struct had when `member` was its last. */
#define TG_SIZE_THROUGH(type, member) (offsetof(type, member) + sizeof(((type *)NULL)->member))

/* Copies the caller's struct, built against any release, into ours. Members that the caller does
 * not know become zero; members that we do not know must be zero. `first_size` is the size of the
 * struct in the release that introduced it, and `name` is the argument's name, for errors. */
tg_status tg_sized_struct_read(const void *theirs, void *ours, size_t our_size, size_t first_size,
                               const char *name, tg_error *error);

#endif
