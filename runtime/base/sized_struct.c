#include "base/sized_struct.h"

#include "base/arithmetic.h"
#include "base/error.h"

#include <string.h>

/* Far beyond any future struct: a larger size is uninitialised memory, and unsafe to follow. */
enum { LARGEST_PLAUSIBLE_SIZE = 4096 };

tg_status tg_sized_struct_check(const void *theirs, size_t first_size, size_t our_size,
                                const char *name, tg_error *error)
{
    if (theirs == NULL) {
        return TG_FAIL_NULL(error, name);
    }
    const uint32_t their_size = *(const uint32_t *)theirs;
    if (their_size < first_size || their_size > LARGEST_PLAUSIBLE_SIZE) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "struct_size", their_size, first_size,
                             "%s.struct_size is %u, not %zu; start from its TG_*_INIT macro", name,
                             their_size, our_size);
    }
    return TG_OK;
}

tg_status tg_sized_struct_read(const void *theirs, void *ours, size_t our_size, size_t first_size,
                               const char *name, tg_error *error)
{
    TG_TRY(tg_sized_struct_check(theirs, first_size, our_size, name, error));
    const uint32_t their_size = *(const uint32_t *)theirs;
    const unsigned char *bytes = theirs;
    for (size_t offset = our_size; offset < their_size; offset++) {
        if (bytes[offset] != 0) {
            return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "struct_size", their_size, our_size,
                                 "%s sets byte %zu, but this version of the library knows only %zu",
                                 name, offset, our_size);
        }
    }
    const size_t shared = TG_MIN(their_size, our_size);
    memcpy(ours, theirs, shared);
    memset((unsigned char *)ours + shared, 0, our_size - shared);
    return TG_OK;
}

void tg_sized_struct_write(void *theirs, size_t their_size, const void *ours, size_t our_size)
{
    const uint32_t size = (uint32_t)their_size;
    if (theirs != NULL && their_size >= sizeof size && their_size <= LARGEST_PLAUSIBLE_SIZE) {
        memset(theirs, 0, their_size);
        memcpy(theirs, ours, TG_MIN(their_size, our_size));
        memcpy(theirs, &size, sizeof size);
    }
}
