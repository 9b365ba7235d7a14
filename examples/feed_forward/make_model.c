/* Writes a small block of seeded weights under BERT's names, for running with no download. */
#include "support.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 96, HIDDEN_WIDTH = 352 };

/* Lists the next tensor, which has one side if `columns` is 0, and counts its values. */
static void add_tensor(json_t *header, const char *name, int rows, int columns, int *count)
{
    json_t *shape = columns > 0 ? json_pack("[ii]", rows, columns) : json_pack("[i]", rows);
    const int begin = *count * (int)sizeof(float);
    *count += columns > 0 ? rows * columns : rows;
    json_t *entry = json_pack("{s:s, s:o, s:[ii]}", "dtype", "F32", "shape", shape, "data_offsets",
                              begin, *count * (int)sizeof(float));
    if (json_object_set_new(header, name, entry) != 0) {
        fail("out of memory");
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fail("usage: make_model OUTPUT.safetensors");
    }
    json_t *header = json_object();
    int count = 0;
    add_tensor(header, "encoder.layer.0.intermediate.dense.weight", HIDDEN_WIDTH, WIDTH, &count);
    add_tensor(header, "encoder.layer.0.intermediate.dense.bias", HIDDEN_WIDTH, 0, &count);
    add_tensor(header, "encoder.layer.0.output.dense.weight", WIDTH, HIDDEN_WIDTH, &count);
    add_tensor(header, "encoder.layer.0.output.dense.bias", WIDTH, 0, &count);
    char *text = json_dumps(header, JSON_COMPACT);
    FILE *file = fopen(argv[1], "wb");
    if (text == NULL || file == NULL) {
        fail("cannot write %s", argv[1]);
    }
    const uint64_t size = strlen(text);
    fwrite(&size, sizeof size, 1, file);
    fputs(text, file);
    uint64_t random = 1;
    for (int i = 0; i < count; i++) {
        const float value = 0.5F * (random_unit(&random) - 0.5F);
        fwrite(&value, sizeof value, 1, file);
    }
    if (ferror(file) || fclose(file) != 0) {
        fail("cannot write %s", argv[1]);
    }
    free(text);
    json_decref(header);
    return 0;
}
