/* Writes a GGUF file with one small block of seeded weights, for running with no download. */
#include "support.h"

#include <stdio.h>
#include <string.h>

enum { WIDTH = 96, HIDDEN_WIDTH = 256, ALIGNMENT = 32, SCALE = 0x1400 /* 2^-10 in f16. */ };

/* Any bytes make a block, so all but its f16 scales are random. */
static const struct tensor {
    const char *name;
    uint32_t k, n;
    uint32_t type, codes, bytes, scale_count; /* A block starts with the scales. */
} tensors[] = {
    {"blk.0.ffn_gate.weight", WIDTH, HIDDEN_WIDTH, 6, 32, 22, 1}, /* Q5_0 */
    {"blk.0.ffn_up.weight", WIDTH, HIDDEN_WIDTH, 6, 32, 22, 1},
    {"blk.0.ffn_down.weight", HIDDEN_WIDTH, WIDTH, 12, 256, 144, 2}, /* Q4_K */
};
enum { TENSOR_COUNT = sizeof tensors / sizeof *tensors };

static void put(FILE *file, uint64_t number, size_t size)
{
    fwrite(&number, size, 1, file); /* Little-endian, like every GPU's host. */
}

static void put_header(FILE *file)
{
    fputs("GGUF", file);
    put(file, 3, sizeof(uint32_t));
    put(file, TENSOR_COUNT, sizeof(uint64_t));
    put(file, 0, sizeof(uint64_t));
    uint64_t offset = 0;
    for (const struct tensor *x = tensors; x < tensors + TENSOR_COUNT; x++) {
        put(file, strlen(x->name), sizeof(uint64_t));
        fputs(x->name, file);
        put(file, 2, sizeof(uint32_t));
        put(file, x->k, sizeof(uint64_t));
        put(file, x->n, sizeof(uint64_t));
        put(file, x->type, sizeof(uint32_t));
        put(file, offset, sizeof(uint64_t));
        offset += (uint64_t)x->n * x->k / x->codes * x->bytes; /* N keeps it aligned. */
    }
    for (long at = ftell(file); at % ALIGNMENT != 0; at++) {
        put(file, 0, 1);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fail("usage: make_model OUTPUT.gguf");
    }
    FILE *file = fopen(argv[1], "wb");
    if (file == NULL) {
        fail("cannot write %s", argv[1]);
    }
    put_header(file);
    uint64_t random = 1;
    for (const struct tensor *x = tensors; x < tensors + TENSOR_COUNT; x++) {
        for (uint32_t at = 0; at < x->n * x->k / x->codes * x->bytes; at += 2) {
            const uint16_t drawn = (uint16_t)(random_unit(&random) * 0x1p16F);
            put(file, at % x->bytes / 2 < x->scale_count ? SCALE : drawn, sizeof drawn);
        }
    }
    if (ferror(file) || fclose(file) != 0) {
        fail("cannot write %s", argv[1]);
    }
    return 0;
}
