/* The embedded SPIR-V modules, and reading them. They are our own and have passed spirv-val, so
 * nothing here defends against malformed code. */
#ifndef TG_SPIRV_MODULE_H
#define TG_SPIRV_MODULE_H

#include "base/embedded.h"
#include "planner/profile.h"

extern const tg_embedded_file tg_spirv_modules[];

enum { TG_SPIRV_ID_BOUND_WORD = 3, TG_SPIRV_HEADER_WORDS = 5 };

/* An instruction's first word holds its length in words above its opcode. */
static inline uint32_t tg_spirv_opcode(const uint32_t *instruction)
{
    return instruction[0] & 0xFFFF;
}

static inline uint32_t tg_spirv_length(const uint32_t *instruction)
{
    return instruction[0] >> 16;
}

/* The device features that a module's capabilities need. */
tg_features tg_spirv_features(const tg_embedded_file *module);

/* Returns a copy of the module in which every specialisation constant, and every expression of
 * them, is a plain constant; but for the length of an NV matrix, which only a driver knows.
 * `values` is indexed by constant id. Release `words` with free. */
tg_status tg_spirv_freeze(const tg_embedded_file *module, const uint32_t *values, uint32_t **words,
                          size_t *word_count, tg_error *error);

/* Takes out, in place, the calls that a frozen module's constants show are never made. */
tg_status tg_spirv_prune(uint32_t *words, size_t *word_count, tg_error *error);

/* Freezes and prunes, which gives the module that a driver compiles. */
tg_status tg_spirv_specialise(const tg_embedded_file *module, const uint32_t *values,
                              uint32_t **words, size_t *word_count, tg_error *error);

#endif
