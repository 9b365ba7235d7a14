#include "bench/contender.h"

#include <stdlib.h>
#include <string.h>

void contender_append(contender **list, contender *entrant)
{
    while (*list != NULL) {
        list = &(*list)->next;
    }
    *list = entrant;
}

void contender_destroy_all(contender *list)
{
    while (list != NULL) {
        contender *next = list->next;
        list->functions->destroy(list);
        list = next;
    }
}

void contender_transpose(size_t lines, size_t k, size_t size, const char *from, char *to)
{
    enum { AT_A_TIME = 32 }; /* Lines whose cache lines stay in use while K is walked. */
    for (size_t first = 0; first < lines; first += AT_A_TIME) {
        for (size_t i = 0; i < k; i++) {
            for (size_t line = first; line < lines && line < first + AT_A_TIME; line++) {
                memcpy(to + (((i * lines) + line) * size), from + (((line * k) + i) * size), size);
            }
        }
    }
}

static cli_exit write_transposed(contender *entrant, tg_operand operand)
{
    const tg_operand_shape *shape = &entrant->work->shapes[operand];
    const char *values = entrant->work->values[operand];
    char *bytes = malloc(shape->size);
    if (bytes == NULL) {
        return CLI_REFUSE("out of host memory for a transposed input");
    }
    const size_t k = (size_t)entrant->work->shape.k;
    for (size_t at = 0; at < shape->size; at += shape->size / (size_t)shape->matrices) {
        contender_transpose((size_t)shape->batch_stride / k, k, type_bytes(shape->type),
                            values + at, bytes + at);
    }
    const cli_exit status = entrant->functions->write(entrant, operand, bytes);
    free(bytes);
    return status;
}

cli_exit contender_upload(contender *entrant)
{
    const workload *work = entrant->work;
    const bool is_transposed[TG_OPERAND_COUNT] = {
        [TG_OPERAND_A] = entrant->layout.a != work->problem.a_layout,
        [TG_OPERAND_B] = entrant->layout.b != work->problem.b_layout};
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        if (is_transposed[operand]) {
            CLI_TRY(write_transposed(entrant, operand));
        } else if (workload_has_input(work, operand)) {
            CLI_TRY(entrant->functions->write(entrant, operand, work->values[operand]));
        }
    }
    return CLI_SUCCESS;
}
