#include "network.h"

#include "support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert((FEATURE_COUNT | HIDDEN_WIDTH) * sizeof(uint16_t) % TG_FAST_ALIGNMENT == 0,
               "Other widths would leave padding between a layer's columns");

tg_problem network_problem(void)
{
    tg_problem problem = tg_problem_of(TG_TYPE_F16, OUTPUT_COUNT, FEATURE_COUNT);
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.d_type = problem.bias_type = TG_TYPE_F16;
    problem.hidden_count = HIDDEN_COUNT;
    for (int i = 0; i < HIDDEN_COUNT; i++) {
        problem.hidden[i] = (tg_hidden_layer){HIDDEN_WIDTH, HIDDEN_ACTIVATION};
    }
    return problem;
}

tg_layer_place network_layer(uint32_t layer)
{
    const tg_problem problem = network_problem();
    tg_layer_place place;
    CHECK_TG(tg_problem_layer(&problem, layer, &place, &error));
    place.bias += WEIGHT_COUNT;
    return place;
}

uint16_t *network_untrained(void)
{
    static float parameters[PARAMETER_COUNT];
    uint64_t random = 1;
    for (uint32_t i = 0; i < LAYER_COUNT; i++) {
        const tg_layer_place layer = network_layer(i);
        const float limit = sqrtf(3 / (float)layer.inputs); /* A sum varies as one input does. */
        for (int64_t j = 0; j < layer.inputs * layer.outputs; j++) {
            parameters[layer.weights + j] = ((2 * random_unit(&random)) - 1) * limit;
        }
    }
    return converted(TG_TYPE_F32, parameters, TG_TYPE_F16, PARAMETER_COUNT);
}

/* ---- Files --------------------------------------------------------------------------------- */

/* A file is these runs of the parameters, one after another. */
enum { RUN_COUNT = 2 * LAYER_COUNT };

typedef struct run {
    int64_t first, count;
} run;

static run run_at(uint32_t index)
{
    const tg_layer_place layer = network_layer(index / 2);
    return index % 2 == 0 ? (run){layer.weights, layer.inputs * layer.outputs}
                          : (run){layer.bias, layer.outputs};
}

uint16_t *network_read(const char *path)
{
    size_t size = WHOLE_FILE;
    uint16_t *values = read_file(path, 0, &size);
    if (size != PARAMETER_COUNT * sizeof *values) {
        fail("%s has %zu bytes, but the network has %zu", path, size,
             PARAMETER_COUNT * sizeof *values);
    }
    return values;
}

uint16_t *network_load(const char *path)
{
    uint16_t *values = network_read(path);
    uint16_t *parameters = allocate(PARAMETER_COUNT, sizeof *parameters);
    const uint16_t *next = values;
    for (uint32_t i = 0; i < RUN_COUNT; i++) {
        const run part = run_at(i);
        memcpy(parameters + part.first, next, (size_t)part.count * sizeof *next);
        next += part.count;
    }
    free(values);
    return parameters;
}

void network_save(const char *path, const uint16_t *parameters)
{
    FILE *file = fopen(path, "wb");
    size_t written = 0;
    for (uint32_t i = 0; file != NULL && i < RUN_COUNT && !ferror(file); i++) {
        const run part = run_at(i);
        written += fwrite(parameters + part.first, sizeof *parameters, (size_t)part.count, file);
    }
    if (file == NULL || fclose(file) != 0 || written != PARAMETER_COUNT) {
        fail("cannot write %s", path);
    }
}
