/* Stands in for libFuzzer in ordinary builds: gives a target each file that it is passed. */
#include "files/input.h"
#include "fuzz/target.h"

enum { MAX_SEED_BYTES = 1 << 16 };

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        puts(argv[i]);
        char *bytes = NULL;
        size_t size = 0;
        REQUIRE(input_read(argv[i], "a seed", MAX_SEED_BYTES, &bytes, &size) == CLI_SUCCESS);
        uint8_t *exact = realloc(bytes, size > 0 ? size : 1);
        REQUIRE(exact != NULL);
        LLVMFuzzerTestOneInput(exact, size);
        free(exact);
    }
    return EXIT_SUCCESS;
}
