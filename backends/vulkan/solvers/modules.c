#include "vulkan/solvers/modules.h"

#include "vulkan/solvers/program.h"

#include <stdio.h>
#include <stdlib.h>

enum { NAME_SIZE = 96 };

static uint32_t passes_of(const tg_schedule *schedule, uint32_t kernel,
                          tg_program passes[TG_MAX_PASSES])
{
    return tg_kernel_programs(&schedule->profile, &schedule->product, &schedule->kernels[kernel],
                              passes);
}

static bool is_run_before(const tg_schedule *schedule, uint32_t kernel, const tg_program *program)
{
    for (uint32_t i = 0; i < kernel; i++) {
        tg_program passes[TG_MAX_PASSES];
        for (uint32_t pass = passes_of(schedule, i, passes); pass-- > 0;) {
            if (tg_programs_equal(&passes[pass], program)) {
                return true;
            }
        }
    }
    return false;
}

/* Counts the distinct programs, and gives the one that has that index. */
static uint32_t find_distinct(const tg_schedule *schedule, uint32_t index, tg_program *found)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < schedule->kernel_count; i++) {
        tg_program passes[TG_MAX_PASSES];
        const uint32_t pass_count = passes_of(schedule, i, passes);
        for (uint32_t pass = 0; pass < pass_count; pass++) {
            if (!is_run_before(schedule, i, &passes[pass]) && count++ == index) {
                *found = passes[pass];
            }
        }
    }
    return count;
}

uint32_t tg_vulkan_module_count(const tg_schedule *schedule)
{
    tg_program first;
    return find_distinct(schedule, 0, &first);
}

tg_status tg_vulkan_spirv(const tg_schedule *schedule, uint32_t index, char **name,
                          uint32_t **words, size_t *word_count, tg_error *error)
{
    tg_program program = {0};
    const uint32_t count = find_distinct(schedule, index, &program);
    if (index >= count) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "index", index, count - 1,
                             "index is %u, but the schedule has %u modules", index, count);
    }
    const uint32_t *constants = program.constants;

    char *text = malloc(NAME_SIZE);
    if (text == NULL) {
        return TG_FAIL_MEMORY(error, "a module's name");
    }
    const tg_status status =
        tg_spirv_specialise(program.module, constants, words, word_count, error);
    if (status != TG_OK) {
        free(text);
        return status;
    }
    const bool is_fallback = constants[TG_ID_TILE_K] != 0 && !constants[TG_ID_ALIGNED];
    snprintf(text, NAME_SIZE, "%02u-%s-%ux%u%s", index, program.module->name,
             constants[TG_ID_TILE_M], constants[TG_ID_TILE_N], is_fallback ? "-unaligned" : "");
    *name = text;
    return TG_OK;
}
