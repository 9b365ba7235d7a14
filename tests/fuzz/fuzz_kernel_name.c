/* The input has three lines: the name of a profile, a problem, and the kernel to force. */
#include "fuzz/planning.h"
#include "fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = string_of(data, size);
    char *rest = NULL;
    const char *name = strtok_r(text, "\n", &rest);
    const char *numbers = strtok_r(NULL, "\n", &rest);
    const tg_profile *profile = numbers ? builtin_profile(name) : NULL;
    if (profile != NULL) {
        tg_problem problem = problem_from((const uint8_t *)numbers, strlen(numbers));
        problem.kernel = strtok_r(NULL, "\n", &rest);
        try_schedule(profile, &problem);
    }
    free(text);
    return 0;
}
