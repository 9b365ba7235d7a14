#include "safetensors.h"

#include "support.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HEADER_BYTES = 100000000, MAX_SIDE = 1 << 20 };

static json_t *read_header(const char *path, uint64_t *data_start)
{
    uint64_t *size =
        read_file(path, 0, &(size_t){sizeof *size}); /* Little-endian, like every GPU's host. */
    char *text = *size <= MAX_HEADER_BYTES ? read_file(path, sizeof *size, &(size_t){*size}) : NULL;
    json_t *header = text != NULL ? json_loadb(text, *size, 0, NULL) : NULL;
    *data_start = sizeof *size + *size;
    free(text);
    free(size);
    if (header == NULL) {
        fail("%s is not a safetensors file", path);
    }
    return header;
}

static tg_type type_of(const char *tensor, const char *dtype)
{
    const char *const names[] = {"F32", "F16", "BF16"};
    const tg_type types[] = {TG_TYPE_F32, TG_TYPE_F16, TG_TYPE_BF16};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (strcmp(dtype, names[i]) == 0) {
            return types[i];
        }
    }
    fail("%s is %s, but must be F32, F16 or BF16", tensor, dtype);
}

float *safetensors_read(const char *path, const char *prefix, const char *name, size_t rank,
                        size_t *shape)
{
    char tensor[512];
    snprintf(tensor, sizeof tensor, "%s.%s", prefix, name);
    uint64_t data_start = 0;
    json_t *header = read_header(path, &data_start);
    const char *dtype = NULL;
    json_t *sides = NULL;
    json_int_t begin = 0;
    json_int_t end = 0;
    if (json_unpack(header, "{s:{s:s, s:o, s:[II]}}", tensor, "dtype", &dtype, "shape", &sides,
                    "data_offsets", &begin, &end) != 0) {
        fail("%s has no tensor named %s", path, tensor);
    }
    const tg_type type = type_of(tensor, dtype);
    size_t count = 1;
    for (size_t i = 0; i < rank; i++) {
        shape[i] = (size_t)json_integer_value(json_array_get(sides, i));
        if (json_array_size(sides) != rank || shape[i] < 1 || shape[i] > MAX_SIDE) {
            fail("%s must have rank %zu, and sides from 1 to %d", tensor, rank, MAX_SIDE);
        }
        count *= shape[i];
    }
    size_t size = count * tg_type_bits(type) / 8;
    if (begin < 0 || end < begin || (uint64_t)(end - begin) != size) {
        fail("the offsets of %s do not fit its shape", tensor);
    }
    json_decref(header);

    void *stored = read_file(path, data_start + (uint64_t)begin, &size);
    float *values = converted(type, stored, TG_TYPE_F32, count);
    free(stored);
    return values;
}
