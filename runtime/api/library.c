#include <stdlib.h>
#include <tilegemm/tilegemm.h>

#define TEXT_OF(number) #number
#define VERSION_TEXT(major, minor, patch) TEXT_OF(major) "." TEXT_OF(minor) "." TEXT_OF(patch)

const char *tg_version(void)
{
    return VERSION_TEXT(TG_VERSION_MAJOR, TG_VERSION_MINOR, TG_VERSION_PATCH);
}

void tg_free(void *memory)
{
    free(memory);
}
