#include "compatibility/stored.h"

#include "support/testing.h"

#include <stdio.h>

stored_file stored(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", RELEASES_FOLDER, name);
    stored_file read = {0};
    FILE *file = fopen(path, "rb");
    if (file != NULL) {
        read.size = fread(read.bytes, 1, sizeof read.bytes, file);
        fclose(file);
    }
    assert_true(read.size > 0 && read.size < sizeof read.bytes);
    return read;
}
