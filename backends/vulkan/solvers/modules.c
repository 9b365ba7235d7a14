#include "vulkan/solvers/modules.h"

#include "vulkan/solvers/program.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_PROGRAMS = TG_MAX_INTERVALS * TG_MAX_PASSES, NAME_SIZE = 96 };

static uint32_t list_distinct(const tg_schedule *schedule, tg_program distinct[MAX_PROGRAMS])
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < schedule->interval_count; i++) {
        tg_program passes[TG_MAX_PASSES];
        const uint32_t pass_count = tg_kernel_programs(&schedule->profile, &schedule->product,
                                                       &schedule->intervals[i].kernel, passes);
        for (uint32_t pass = 0; pass < pass_count; pass++) {
            uint32_t seen = 0;
            while (seen < count && !tg_programs_equal(&distinct[seen], &passes[pass])) {
                seen++;
            }
            if (seen == count) {
                distinct[count++] = passes[pass];
            }
        }
    }
    return count;
}

uint32_t tg_vulkan_module_count(const tg_schedule *schedule)
{
    tg_program programs[MAX_PROGRAMS];
    return list_distinct(schedule, programs);
}

tg_status tg_vulkan_spirv(const tg_schedule *schedule, uint32_t index, char **name,
                          uint32_t **words, size_t *word_count, tg_error *error)
{
    tg_program programs[MAX_PROGRAMS];
    const uint32_t count = list_distinct(schedule, programs);
    if (index >= count) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "index", index, count - 1,
                             "index is %u, but the schedule has %u modules", index, count);
    }
    const tg_program *program = &programs[index];
    const uint32_t *constants = program->constants;

    char *text = malloc(NAME_SIZE);
    if (text == NULL) {
        return TG_FAIL_MEMORY(error, "a module's name");
    }
    const tg_status status = tg_spirv_freeze(program->module, constants, words, word_count, error);
    if (status != TG_OK) {
        free(text);
        return status;
    }
    const bool is_fallback = constants[TG_ID_TILE_K] != 0 && !constants[TG_ID_ALIGNED];
    snprintf(text, NAME_SIZE, "%02u-%s-%ux%u%s", index, program->module->name,
             constants[TG_ID_TILE_M], constants[TG_ID_TILE_N], is_fallback ? "-unaligned" : "");
    *name = text;
    return TG_OK;
}
