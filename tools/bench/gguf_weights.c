#include "bench/gguf_weights.h"

#include "cli/kinds.h"

#include <limits.h>
#include <string.h>

/* The f16s are 1 or 1.5 sixteenths, or 1/64 where integers multiply them, with either sign. */
#define ONE_LEVEL 0x8200, 0x2C00
#define TWO_LEVELS 0x8000, 0x2400

/* clang-format off */
static const gguf_format formats[] = {
    {"q4_0",    2,  32,  18, {{  0, 2, ONE_LEVEL}}},
    {"q4_1",    3,  32,  20, {{  0, 4, ONE_LEVEL}}},
    {"q5_0",    6,  32,  22, {{  0, 2, ONE_LEVEL}}},
    {"q5_1",    7,  32,  24, {{  0, 4, ONE_LEVEL}}},
    {"q8_0",    8,  32,  34, {{  0, 2, ONE_LEVEL}}},
    {"q2_k",   10, 256,  84, {{ 80, 4, TWO_LEVELS}}},
    {"q3_k",   11, 256, 110, {{108, 2, TWO_LEVELS}}},
    {"q4_k",   12, 256, 144, {{  0, 4, TWO_LEVELS}}},
    {"q5_k",   13, 256, 176, {{  0, 4, TWO_LEVELS}}},
    {"q6_k",   14, 256, 210, {{208, 2, TWO_LEVELS}, {192, 16, 0x3F3F, 0}}}, /* Multipliers to 63. */
    {"iq4_nl", 20,  32,  18, {{  0, 2, ONE_LEVEL}}},
    {"iq4_xs", 23, 256, 136, {{  0, 2, TWO_LEVELS}, {2, 2, 0, 0xAAAA}}},    /* And here to 15. */
    {"mxfp4",  39,  32,  17, {{  0, 1, 1, 124}}},                           /* 1/8 or 1/4. */
    {"nvfp4",  40,  64,  36, {{  0, 4, 0x0C0C, 0x2020}}},                   /* 1/8 to 3/8. */
};
/* clang-format on */

const gguf_format *gguf_format_of(const tg_problem *problem)
{
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        const tg_weights_source source = {sizeof source, .format = formats[i].name};
        tg_problem its = TG_PROBLEM_INIT;
        if (tg_weights_describe(&source, &its, NULL) == TG_OK && its.b_type == problem->b_type &&
            its.b_offset_type == problem->b_offset_type &&
            memcmp(&its.b_scaling, &problem->b_scaling, sizeof its.b_scaling) == 0) {
            return type_is_wide_float(problem->a_type) ? &formats[i] : NULL;
        }
    }
    return NULL;
}

static void apply_patch(gguf_patch patch, uint8_t *block)
{
    for (uint32_t i = 0; i < patch.bytes; i++) {
        uint8_t *byte = &block[patch.first_byte + i];
        const uint32_t shift = i % 2 * CHAR_BIT;
        *byte = (uint8_t)((*byte & patch.kept >> shift) | patch.set >> shift);
    }
}

void gguf_draw_blocks(const gguf_format *format, uint64_t count, uint8_t *to, random_source *source)
{
    for (uint64_t block = 0; block < count; block++, to += format->bytes) {
        uint64_t bits = 0;
        for (uint32_t i = 0; i < format->bytes; i++, bits >>= CHAR_BIT) {
            bits = i % sizeof bits == 0 ? random_bits(source) : bits;
            to[i] = (uint8_t)bits;
        }
        apply_patch(format->patches[0], to);
        apply_patch(format->patches[1], to);
    }
}
