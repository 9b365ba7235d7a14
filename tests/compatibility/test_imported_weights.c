/* Weights that version 1.1 imported and a program saved are still laid out as the library wants. */
#include "compatibility/stored.h"
#include "support/testing.h"

#include <stdio.h>
#include <tilegemm/tilegemm.h>

enum { K = 512, N = 3 };

/* Each file holds B, its scales and its offsets, one after another. */
static void imports_give_the_stored_bytes(void **state)
{
    (void)state;
    static const struct {
        const char *format;
        size_t column_bytes;
    } sources[] = {{"q5_0", 352},   {"q5_k", 352},  {"q6_k", 420},
                   {"iq4_xs", 272}, {"mxfp4", 272}, {"nvfp4", 288}};
    static const tg_operand operands[] = {TG_OPERAND_B, TG_OPERAND_B_SCALES, TG_OPERAND_B_OFFSETS};
    uint8_t blocks[N * K];
    for (size_t i = 0; i < sizeof blocks; i++) {
        blocks[i] = (uint8_t)((i * i * 31) + (i * 7) + (i >> 5));
    }
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
        tg_weights_source source = TG_WEIGHTS_SOURCE_INIT;
        source.format = sources[i].format;
        source.k = K;
        source.n = N;
        source.codes = (tg_bytes){blocks, N * sources[i].column_bytes};
        tg_problem problem = TG_PROBLEM_INIT;
        assert_int_equal(tg_weights_describe(&source, &problem, NULL), TG_OK);
        stored_file now = {0};
        for (size_t j = 0; j < sizeof operands / sizeof *operands; j++) {
            tg_operand_shape shape = TG_OPERAND_SHAPE_INIT;
            assert_int_equal(tg_problem_operand(&problem, operands[j], 1, 1, &shape, NULL), TG_OK);
            assert_int_equal(tg_weights_import(&source, operands[j], now.bytes + now.size, NULL),
                             TG_OK);
            now.size += shape.size;
        }
        char name[64];
        snprintf(name, sizeof name, "1.1/weights-%s.bin", sources[i].format);
        const stored_file then = stored(name);
        assert_int_equal(now.size, then.size);
        assert_memory_equal(now.bytes, then.bytes, then.size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(imports_give_the_stored_bytes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
