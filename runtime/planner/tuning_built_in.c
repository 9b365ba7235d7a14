/* The tunings that are built into the library. */
#include "planner/tuning.h"

#include <string.h>

static tg_status add_file(const tg_embedded_file *file, tg_tuning **tuning, tg_error *error)
{
    tg_tuning *read = NULL;
    TG_TRY(tg_tuning_read((const char *)file->words, file->size, &read, error));
    for (size_t i = 0; i < read->count; i++) {
        read->entries[i].standing = TG_STANDING_BUILT_IN;
    }
    tg_tuning *earlier = *tuning;
    const tg_status status = tg_tuning_merge(earlier, read, tuning, error);
    tg_tuning_destroy(earlier);
    tg_tuning_destroy(read);
    return status;
}

/* The library keeps no state, so the files are read for each schedule; only those that name the
 * device are parsed. An entry would force matrices on a driver where they are in doubt. */
tg_status tg_tuning_built_in(const tg_profile *profile, tg_tuning **tuning, tg_error *error)
{
    *tuning = NULL;
    tg_status status = TG_OK;
    for (const tg_embedded_file *file = tg_builtin_tunings; file->name && status == TG_OK; file++) {
        if (profile->matrix_doubt[0] == '\0' && strstr((const char *)file->words, profile->name)) {
            status = add_file(file, tuning, error);
        }
    }
    if (status != TG_OK) {
        tg_tuning_destroy(*tuning);
        *tuning = NULL;
    }
    return status;
}
