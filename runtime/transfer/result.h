/* Checking a struct that the caller gives us to fill. It may be of any release: bytes beyond the
 * members that we know are left as they are. */
#ifndef TG_TRANSFER_RESULT_H
#define TG_TRANSFER_RESULT_H

#include "base/error.h"

/* `first_size` is the size of the struct in the release that introduced it. */
static inline tg_status tg_result_check(const void *theirs, size_t first_size, const char *name,
                                        tg_error *error)
{
    if (theirs == NULL) {
        return TG_FAIL_NULL(error, name);
    }
    const uint32_t their_size = *(const uint32_t *)theirs;
    if (their_size < first_size) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "struct_size", their_size, first_size,
                             "%s.struct_size is %u, not %zu; start from its TG_*_INIT macro", name,
                             their_size, first_size);
    }
    return TG_OK;
}

#endif
