#include "base/sized_struct.h"

#include <stdlib.h>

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

void tg_error_init(tg_error *error, size_t size)
{
    tg_sized_struct_write(error, size, &(tg_error)TG_ERROR_INIT, sizeof *error);
}

void tg_problem_init(tg_problem *problem, size_t size)
{
    tg_sized_struct_write(problem, size, &(tg_problem)TG_PROBLEM_INIT, sizeof *problem);
}

void tg_dispatch_init(tg_dispatch *dispatch, size_t size)
{
    tg_sized_struct_write(dispatch, size, &(tg_dispatch)TG_DISPATCH_INIT, sizeof *dispatch);
}
